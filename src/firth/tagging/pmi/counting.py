"""Count the documents that hold each word together with each tag, within a memory allowance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.group_sums import group_sums
from firth.features.product import column_type
from firth.features.store import RowStore
from firth.runtime.parallel import Executor
from firth.runtime.workspace import Workspace
from firth.tagging import memory
from firth.tagging.word_tags import WordTagCounts


class WordTagCounter:
    """The table's words keep their order."""

    def __init__(
        self, words: list[str], stop_words: list[str], workspace: Workspace, pool: Executor
    ) -> None:
        self.words, self._plain = words + stop_words, len(words)
        self._workspace, self._pool = workspace, pool
        self._held = RowStore(workspace, memory.WORD_TABLE, pool)
        self._lengths: list[Integers] = []

    def add(self, held: Ragged) -> None:
        """Each document's distinct words, as places in `words`."""
        self._held.append(Sparse.of_ones(held, np.uint8))
        self._lengths.append(held.where(held.values < self._plain).lengths)

    @property
    def lengths(self) -> Integers:
        """Each document's words, apart from stop words."""
        return np.concatenate(self._lengths)

    def table(self, tagged: Ragged, rows: Integers, width: int) -> WordTagCounts:
        """From these rising rows."""
        rows, size = rows.astype(np.int32), len(self.words)
        [(_, words, counts)] = self._sums(Ragged.of_rows(rows[None]))
        documents = np.bincount(words, counts, size).astype(np.int64)
        by_tag = Sparse.of_ones(tagged.take(rows), np.int8).transposed(width).pattern.mapped(rows)
        sums, narrow = (
            RowStore(self._workspace, memory.WORD_TABLE, self._pool),
            np.min_scalar_type(len(rows)),
        )
        for part in self._sums(by_tag):
            sums.append(part._replace(values=part.values.astype(narrow)))
        by_word = sums.transposed(np.arange(width), size, column_type(width))
        plain, stopped = (
            WordTagCounts(self.words[own], documents[own], by_word.part(own), width)
            for own in (slice(0, self._plain), slice(self._plain, size))
        )
        return replace(plain, stop_words=stopped.commonest(None))

    def _sums(self, groups: Ragged) -> Iterator[Sparse]:
        """How many of each group's rows hold each word, for a run of groups at a time."""
        size = len(self.words)
        return group_sums(
            self._held, groups, size, lambda _, sums: sums, self._pool, only_count=True
        )
