"""Each row's tags as the decisions leave them, kept up with the log one entry at a time."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from itertools import chain, takewhile

import numpy as np
import polars as pl

from firth.corpus.decisions import Decision, DocumentKey
from firth.corpus.decisions.matching import Row, match
from firth.web.review.sheet import Sheet

Tags = tuple[str, ...]

_OF_ONE_ID = 3  # rows are enough to show that an id is shared


class State(IntEnum):
    UNTAGGED = 0
    SKIPPED = 1
    DISPUTED = 2
    """The row has changed since its decision."""
    GIVEN = 3
    """It has the tags that it had in the file."""
    BULK = 4
    READ = 5
    CHECKED = 6
    EMPTY = 7
    """It has no word to go by."""


class Annotations:
    def __init__(
        self,
        sheet: Sheet,
        meant: Callable[[str], list[str]],
        column: str,
        changed: float = math.inf,
    ) -> None:
        """`meant` gives the tags that a written one stands for. The file was `changed` then."""
        self._sheet, self._meant, self._column, self._changed = sheet, cache(meant), column, changed
        self._own: list[Tags] = [self.renamed(own) for own in sheet.rows["tags"].to_list()]
        self._start()

    def _start(self) -> None:
        self.tags = self._own.copy()
        self.counts = Counter(chain.from_iterable(self.tags))
        has_tags = np.fromiter(map(bool, self.tags), np.bool_, len(self.tags))
        untagged = np.where(self._sheet.has_text, State.UNTAGGED, State.EMPTY)
        self._first_states = np.where(has_tags, State.GIVEN, untagged).astype(np.uint8)
        self.states = self._first_states.copy()
        self.versions = np.zeros(len(self.tags), np.int64)
        """The number of the last entry about each row."""
        self.drawn: set[int] = set()
        """The rows that were decided as part of a random sample."""
        self.steps: list[list[Decision]] = []
        """What a person did, in order: one decision, or many in bulk."""
        self.undone: set[int] = set()
        self.rows_of: dict[int, list[int]] = {}
        self._history: defaultdict[int, list[Decision]] = defaultdict(list)
        self._disputed: set[tuple[int, int]] = set()
        self._last, self._entries = Decision("undo"), 0

    @property
    def newest(self) -> int:
        return self._last.number

    def renamed(self, tags: Sequence[str]) -> Tags:
        return tuple(dict.fromkeys(chain.from_iterable(map(self._meant, tags)))) if tags else ()

    def spellings(self, tag: str) -> list[str]:
        """How the file writes it."""
        written = self._sheet.rows["tags"].explode().drop_nulls().unique().sort()
        return [each for each in written if self._meant(each) == [tag]]

    def count(self, *states: State) -> int:
        return sum(int(np.count_nonzero(self.states == state)) for state in states)

    def where(self, *states: State) -> np.ndarray:
        return np.flatnonzero(np.isin(self.states, states))

    def history(self, row: int) -> list[Decision]:
        """Its decisions that give tags and were not undone."""
        own = self._history.get(row, ())
        return [each for each in own if each.action == "tag" and each.number not in self.undone]

    def is_confirmed(self, row: int) -> bool:
        """Whether a person has read it when it had these tags already, and left them."""
        *earlier, last = self.history(row)
        before = self.renamed(earlier[-1].answer) if earlier else self._own[row]
        return last.origin != "bulk" and {*before} == {*self.tags[row]}

    def bulk_checked(self) -> tuple[int, int]:
        """The sample's rows that had been tagged in bulk, and those of them that were right."""
        earlier = {row: self.history(row)[-2:-1] for row in self.drawn}
        agreed = [
            {*self.renamed(own[0].answer)} == {*self.tags[row]}
            for row, own in earlier.items()
            if own and own[0].origin == "bulk"
        ]
        return len(agreed), sum(agreed)

    def catch_up(self, log: dict[int, Decision]) -> None:
        new = list(takewhile(lambda each: each.number > self.newest, reversed(log.values())))[::-1]
        is_same = not self._entries or log.get(self.newest) == self._last
        if not is_same or len(log) != self._entries + len(new):  # another file took its place
            self._start()
            new = list(log.values())
        if not new:
            return
        self._last, self._entries = new[-1], len(log)
        about = [
            each
            for each in new
            if each.action != "undo"
            if not self._column or each.tag_column.casefold() in ("", self._column.casefold())
        ]
        for decisions in _layers(about):
            self._find_rows(decisions)
        for each in about:
            last = self.steps[-1][-1] if self.steps else each._replace(time="")
            if each.origin == last.origin == "bulk" and each.time == last.time:
                self.steps[-1].append(each)
            else:
                self.steps.append([each])
            for row in self.rows_of[each.number]:
                self._history[row].append(each)
        self.undone.update(each.undoes for each in new if each.undoes)
        touched = {r: e.number for e in new for r in self.rows_of.get(e.undoes or e.number, ())}
        for row, number in touched.items():
            self.versions[row] = number
            self._settle(row)

    def _settle(self, row: int) -> None:
        standing = [each for each in self._history[row] if each.number not in self.undone]
        is_drawn = any(each.origin == "random" for each in standing)
        (self.drawn.add if is_drawn else self.drawn.discard)(row)
        last = next((each for each in reversed(standing) if each.action == "tag"), None)
        tags, state = self._own[row], self._first_states[row]
        if last is None:
            state = State.SKIPPED if standing and not tags else state
        elif (last.number, row) in self._disputed:
            state = State.DISPUTED
        else:
            tags = self.renamed(last.answer)
            state = (
                State.BULK if last.origin == "bulk" else State.CHECKED if is_drawn else State.READ
            )
        self.counts.subtract(self.tags[row])
        self.counts.update(tags)
        self.tags[row], self.states[row] = tags, state

    def _find_rows(self, decisions: list[Decision]) -> None:
        """By the rule of every command, among the rows that share a text or an id with them."""
        texts = pl.DataFrame([each[2:4] for each in decisions], ["title", "text"], orient="row")
        rows = np.flatnonzero(self._hashes.is_in(texts.hash_rows().implode()).to_numpy())
        ids = pl.Series(
            [each.id.removesuffix(".0") for each in decisions if each.id], dtype=pl.String
        )
        with_id = self._ids.filter(pl.col("id").is_in(ids.implode()))
        with_id = with_id.filter(pl.int_range(pl.len()).over("id") < _OF_ONE_ID)
        rows = np.union1d(rows, with_id["row"].to_numpy())
        positions: defaultdict[Row, list[int]] = defaultdict(list)
        found = self._sheet.rows["own_id", "title", "text", "fields", "tags"][rows].iter_rows()
        for row, (id, title, text, fields, tags) in zip(rows.tolist(), found, strict=True):
            positions[Row(id, title, text, fields, tuple(tags))].append(row)
        self.rows_of |= {each.number: [] for each in decisions}
        matches = match(decisions, ((each, self._changed) for each in positions))
        for each, (decision, is_disputed) in matches.rows.items():
            self.rows_of[decision.number] += positions[each]
            self._disputed.update((decision.number, row) for row in positions[each] if is_disputed)

    @cached_property
    def _hashes(self) -> pl.Series:
        return self._sheet.rows["title", "text"].hash_rows()

    @cached_property
    def _ids(self) -> pl.DataFrame:
        ids = self._sheet.rows.select(id=pl.col("own_id").str.strip_suffix(".0"))
        return ids.with_row_index("row")


def _layers(decisions: list[Decision]) -> Iterator[list[Decision]]:
    """Each document's last decision, then the one before that, and so on."""
    later, layers = Counter[DocumentKey](), defaultdict[int, list[Decision]](list)
    for each in reversed(decisions):
        layers[later[each.key]].append(each)
        later[each.key] += 1
    return (layer[::-1] for layer in layers.values())
