"""Find the rows that each decision is about.

A decision is about the rows with its id and its text, or with its text if it has no id. Ids start
again and repeat, so an id alone counts only if one row has it, that row is an edit of the text, and
other decisions show that the file has kept its ids. Without that proof, the row is disputed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import polars as pl

from firth.corpus.decisions.log import Decision
from firth.corpus.document import JOINER

# All were set by hand.
_SAME_WORD = 0.8  # difflib's ratio, from which a word may be another's corrected spelling
_MOST_RESPELLED = 5
_FEWEST_UNCHANGED = 3  # rows with a decision's id and text, to prove that the ids are the same


Text = tuple[str, str]
"""A title and a text."""


class Row(NamedTuple):
    """A document as its file has it."""

    id: str | None
    title: str
    text: str
    fields: str
    tags: tuple[str, ...]


class Match(NamedTuple):
    decision: Decision
    is_disputed: bool
    """The row has changed since the decision, which may no longer hold."""


class Matches(NamedTuple):
    rows: dict[Row, Match]
    unmet: list[Decision]
    """Those about no row, in the order of their making."""
    taken_ids: set[str]
    """The decisions' ids that some row has."""


def rows_of(batch: pl.DataFrame, has_ids: bool) -> Iterator[Row]:
    fields = pl.col("fields") if "fields" in batch else pl.lit("")
    for id, title, text, own, tags in batch.select("id", "title", "text", fields, "tags").rows():
        yield Row(id if has_ids else None, title, text, own, tuple(tags))


def match(decisions: Sequence[Decision], rows: Iterable[tuple[Row, float]]) -> Matches:
    """Each row comes with the time at which its file was last changed."""
    ids = {_plain(each.id) for each in decisions if each.id}
    texts = {(each.title, each.text) for each in decisions}
    by_id: defaultdict[str | None, dict[Text, set[Row]]] = defaultdict(dict)
    by_text: defaultdict[Text, set[Row]] = defaultdict(set)
    changed: dict[Row, float] = {}
    for row, time in rows:
        id, text = _plain(row.id), (row.title, row.text)
        # Two texts are enough to show that an id is shared.
        if id in ids and (text in texts or len(by_id[id]) < 2):
            by_id[id].setdefault(text, set()).add(row)
            changed[row] = time
        if text in texts:
            by_text[text].add(row)
            changed[row] = time

    with_id = [each for each in decisions if _plain(each.id) in by_id]
    unchanged = sum((each.title, each.text) in by_id[_plain(each.id)] for each in with_id)
    trusts_ids = unchanged >= max(_FEWEST_UNCHANGED, len(with_id) / 2)
    found, unmet = dict[Row, Match](), list[Decision]()
    for each in decisions:
        text, fields, is_sure = (each.title, each.text), JOINER.join(each.fields), True
        if not each.id:
            own = {r for r in by_text[text] if r.fields == fields or not (r.fields and fields)}
        elif len(texts_of_id := by_id.get(_plain(each.id), {})) != 1 or text in texts_of_id:
            own = texts_of_id.get(text, set())
        else:
            [(now, own)] = texts_of_id.items()
            is_sure = _words(now) == _words(text) or (trusts_ids and _is_edit(text, now))
            own = own if _is_edit(text, now) or _is_edit(now, text) else set()
        # Of several copies, one that has tags of its own is not the one that was decided.
        fitting = [row for row in own if is_sure and _replaces_tags(each, row, changed[row])]
        found |= {row: Match(each, not fitting) for row in fitting or own}
        if not own:
            unmet.append(each)
    return Matches(found, _latest_edits(unmet), {each.id for each in with_id if each.id})


def _plain(id: str | None) -> str | None:
    """pandas saves 7 as 7.0 once its column has a gap."""
    return id and id.removesuffix(".0")


def _is_edit(before: Text, after: Text) -> bool:
    """Whether all the words are still there, a few perhaps respelled, and at most about as many
    again. Any looser rule takes two messages with one footer for the same."""
    old, new = set(_words(before)), set(_words(after))
    gone, added = old - new, new - old
    if not old or len(new) > 2 * (len(old) + 1) or len(gone) > _MOST_RESPELLED:
        return False
    return all(word.isalpha() and get_close_matches(word, added, 1, _SAME_WORD) for word in gone)


def _words(text: Text) -> list[str]:
    return re.findall(r"\w+", " ".join(text).casefold())


def _replaces_tags(decision: Decision, row: Row, changed: float) -> bool:
    """A decision replaces only tags that were there before it."""
    if not row.tags or set(row.tags) == set(decision.answer):
        return True
    if decision.seen is None:
        return changed < decision.timestamp
    return set(row.tags) == set(decision.seen)


def _latest_edits(decisions: list[Decision]) -> list[Decision]:
    """Without those whose document was edited and decided again."""
    last = {each.id: each for each in decisions if each.id}
    return [
        each
        for each in decisions
        if (later := last.get(each.id or "", each)) is each
        or not _is_edit((each.title, each.text), (later.title, later.text))
    ]
