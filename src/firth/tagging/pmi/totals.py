"""Add up word-tag counts within a memory allowance."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firth.arrays.ragged import Sparse
from firth.runtime.workspace import SpilledArray, Workspace
from firth.storage import unpack_strings
from firth.tagging.method import TagSet
from firth.tagging.word_tags import WordTagCounts

# At their peak, while tables are being added.
_BYTES_PER_CELL = 60
_BYTES_PER_WORD = 150


class Counted(NamedTuple):
    """The counts of some documents."""

    table: WordTagCounts
    tags: TagSet

    @property
    def size(self) -> int:
        return (
            len(self.table.counts.values) * _BYTES_PER_CELL
            + len(self.table.words) * _BYTES_PER_WORD
        )


class Totals:
    """Sums counts, and keeps the `vocab_size` commonest words, or with None every word in order.

    Which words are commonest is known only at the end. Until then, sums that outgrow their
    share of the allowance go to disk, and only each word's number of documents stays.
    """

    def __init__(self, vocab_size: int | None, workspace: Workspace) -> None:
        self._vocab_size, self._workspace = vocab_size, workspace
        self._file = workspace.spill_file(0)
        self._parts: list[Counted] = []
        self._spilled: list[tuple[list[SpilledArray], TagSet]] = []
        self._word_documents: Counter[str] = Counter()

    def add(self, part: Counted) -> None:
        self._parts.append(part)
        # Adding up only when the backlog outweighs the sum so far keeps the work linear.
        if sum(part.size for part in self._parts[1:]) > self._parts[0].size:
            self._parts = [total(self._parts)]
        if self._vocab_size is None:
            self._checked(self._parts[0])
        elif self._parts[0].size > self._workspace.memory // 4:
            self._spill()

    def result(self) -> Counted:
        if self._vocab_size is None:
            return self._checked(total(self._parts))
        if self._spilled:
            self._spill()
            for part in self._spilled_commonest(self._vocab_size):
                self._parts = [self._checked(total([*self._parts, part]))]
        table, tags = total(self._parts)
        return Counted(table.commonest(self._vocab_size), tags)

    def _spill(self) -> None:
        for table, tags in self._parts:
            self._spilled.append((list(map(self._file.keep, table.tensors().values())), tags))
            counts = zip(table.words, table.word_documents.tolist(), strict=True)
            self._word_documents.update(dict(counts))
        self._parts = []
        self._workspace.without(
            len(self._word_documents) * _BYTES_PER_WORD,
            f"The {len(self._word_documents):,} distinct words read so far",
            "fix the words with --vocab",
        )

    def _spilled_commonest(self, size: int) -> Iterator[Counted]:
        counts = self._word_documents
        chosen = set(heapq.nsmallest(size, counts, key=lambda word: (-counts[word], word)))
        counts.clear()
        for kept, tags in self._spilled:
            packed, documents, *cells = (array.get() for array in kept)
            words = unpack_strings(packed)
            table = WordTagCounts(words, documents, Sparse(*cells), len(tags.names))
            among = np.array([word in chosen for word in words], np.bool_)
            yield Counted(table.commonest(None, among), tags)

    def _checked(self, part: Counted) -> Counted:
        advice = "use fewer words (--vocab-size) or tags (--top-tags)"
        self._workspace.without(part.size, "The table of words and tags", advice)
        return part


def total(parts: list[Counted]) -> Counted:
    """Add counts up, and put the commonest tags first."""
    tags = TagSet.total([part.tags for part in parts])
    columns = [tags.columns_of(part.tags.names) for part in parts]
    return Counted(
        WordTagCounts.total([part.table for part in parts], columns, len(tags.names)), tags
    )
