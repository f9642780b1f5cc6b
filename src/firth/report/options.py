"""What a user can say about a report. `firth --help` loads this, so it imports little."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from firth.errors import FirthError, check_strings
from firth.options import ThreadsOption, number, option
from firth.tagging.options import CountUntagged

if TYPE_CHECKING:
    from firth.corpus import Documents
    from firth.tagging import Evaluation

_MOST_CHOSEN = 100


def _chosen(name: str, given: Iterable[str]) -> list[str]:
    items = check_strings(f"--{name}", given)
    if len(items) > _MOST_CHOSEN:
        raise FirthError(
            f"--{name} names {len(items):,}, and a figure has room for {_MOST_CHOSEN}. Give fewer."
        )
    return items


@dataclass(frozen=True, kw_only=True)
class ReportOptions(CountUntagged, ThreadsOption):
    """The keywords of `write_report`, and the flags of `firth report`."""

    words: Iterable[str] | None = option(
        None,
        "The words to show. Counts compare them two by two.",
        _chosen,
        flag=list[str] | None,
        metavar="WORD,...",
        shown="telling ones",
    )
    tags: Iterable[str] | None = option(
        None,
        "The tags to show, by id or name. On the command line, write \\, for a comma inside one.",
        _chosen,
        flag=list[str] | None,
        metavar="TAG,...",
        shown="the commonest",
    )
    probe: Iterable[str] | None = option(
        None,
        "For counts: the words to test against each pair of words.",
        _chosen,
        flag=list[str] | None,
        metavar="WORD,...",
        shown="those that best tell the pair apart",
    )
    test: "Documents | Evaluation | None" = option(
        None,
        "Tagged documents that the tagger has not seen, for the accuracy figures.",
        flag=list[str] | None,
        metavar="INPUT",
    )
    threshold: float | None = option(
        None,
        "In the test, the score from which a tag counts as suggested.",
        number(0, 1),
        shown="the one with the best F1",
    )
    known_tags: bool = option(
        False, "In the test, drop the tags that the model lacks, then the documents left with none."
    )
    label_language: str | None = option(
        None, "Show the tags' names in this language.", metavar="CODE"
    )
    title: str | None = option(None, "The page's heading.", metavar="TEXT")
