"""What a user can say about a comparison. `firth --help` loads this, so it imports little."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from firth.corpus.grouping.options import GroupOptions, Period
from firth.counts.options import CountOptions
from firth.errors import FirthError, check_strings
from firth.options import ClusterOptions, SeedOption, option, whole, with_default

if TYPE_CHECKING:
    from firth.text import Tokenizer


def _strings(name: str, value: Iterable[str]) -> tuple[str, ...]:
    return tuple(check_strings(name, value)) if value else ()


RAREST = 5  # rarer words get no vector, unless --min-count is lower still


@dataclass(frozen=True, kw_only=True)
class StudyOptions(ClusterOptions, SeedOption, GroupOptions):
    """What `compare` and `trend` share."""

    risk: ClassVar[float] = 0.01
    """The chance that a test lists any word at all, where the groups are samples of one corpus."""

    min_count: int = option(20, "Leave out words that occur fewer times on a side.", whole(1))
    window: int = option(5, "How many words on each side are a word's context.", whole(1, 100))
    phrases: bool = with_default(CountOptions, "phrases", False)
    tokenizer: "Tokenizer | None" = with_default(
        CountOptions, "tokenizer", None, "firth.Tokenizer()"
    )
    keep_repeats: bool = option(False, "Count copies and boilerplate as often as they occur.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(StudyOptions):
    """The keywords of `firth.vectors.compare`, and the flags of `firth vectors compare`."""

    k: int = option(20, "How many words to list.", whole(1))
    word: str | Iterable[str] = option(
        (),
        "List this word, whether it stands out or not. Repeat for more.",
        _strings,
        flag=list[str] | None,
        metavar="WORD",
    )
    per: Period | None = with_default(GroupOptions, "per", None, "each value is a group")
    side: str | Iterable[str] = option(
        (),
        "With by: a value to set against the rest. Give two to set them against each other.",
        _strings,
        flag=list[str] | None,
        metavar="VALUE",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.side and self.by is None:
            raise FirthError("--side names a value of the field of --by. Give --by too.")
        if len(tuple(self.side)) > 2:
            raise FirthError("A comparison has two sides. Give --side once or twice.")


@dataclass(frozen=True, kw_only=True)
class TrendOptions(StudyOptions):
    """The keywords of `firth.vectors.trend`, and the flags of `firth vectors trend`."""

    risk: ClassVar[float] = 0.05  # each word has several tests, which would leave little power

    k: int = option(20, "With no word given, how many to list for each kind of change.", whole(1))
    min_count: int = option(
        10, "Test a word's use where it occurs this often on each side.", whole(1)
    )

    def __post_init__(self) -> None:
        if self.by is None:
            raise FirthError(
                "A trend needs groups. Name the field of a date or a category with --by."
            )
        super().__post_init__()
