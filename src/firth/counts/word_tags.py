"""How many documents hold each word together with each tag, and the PMI that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.storage import Stored, pack_strings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class WordTagCounts:
    """A sparse words × tags table by rows. Its columns are numbered by the caller.

    Word w's cells are `starts[w]:starts[w + 1]` of `columns` (rising) and `counts`.
    """

    words: list[str]
    word_documents: NDArray[np.int64]
    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    counts: NDArray[np.int64]
    width: int

    @classmethod
    def count(
        cls,
        words: list[str],
        word_ids: Integers,
        word_starts: Integers,
        tag_ids: Integers,
        tag_starts: Integers,
        width: int,
    ) -> Self:
        """Count documents, given as runs of ids. A word or tag counts once in each."""
        holds = marks(word_ids, word_starts, len(words))
        table = holds.T.tocsr() @ marks(tag_ids, tag_starts, width)
        return cls._of(words, np.bincount(holds.indices, minlength=len(words)), table)

    @classmethod
    def total(cls, parts: Sequence[Self], columns: Sequence[Integers], width: int) -> Self:
        """Add tables, matching words by spelling. `columns[i]` renumbers the tags of `parts[i]`."""
        from scipy.sparse import coo_array

        index: dict[str, int] = {}
        rows = [
            np.array([index.setdefault(word, len(index)) for word in part.words], np.int32)
            for part in parts
        ]
        documents = np.zeros(len(index), np.int64)
        for part, at in zip(parts, rows, strict=True):
            documents[at] += part.word_documents
        cells = (
            np.concatenate([at[part.rows] for part, at in zip(parts, rows, strict=True)]),
            np.concatenate([to[part.columns] for part, to in zip(parts, columns, strict=True)]),
        )
        counts = np.concatenate([part.counts for part in parts])
        table = coo_array((counts, cells), shape=(len(index), width)).tocsr()
        return cls._of(list(index), documents, table)

    @classmethod
    def _of(cls, words: list[str], documents: Integers, table: "csr_array[Any]") -> Self:
        table.sort_indices()
        return cls(
            words,
            documents.astype(np.int64),
            table.indptr.astype(np.int64),
            table.indices.astype(np.int32),
            table.data.astype(np.int64),
            table.shape[1],
        )

    def commonest(self, size: int | None, among: NDArray[np.bool_] | None = None) -> Self:
        """Keep the words that the most documents hold; ties go to the first in spelling."""
        documents = self.word_documents if among is None else self.word_documents * among
        least = 1 if size is None or size >= len(documents) else max(np.sort(documents)[-size], 1)
        counts = documents.tolist()
        rows = np.flatnonzero(documents >= least).tolist()
        rows.sort(key=lambda row: (-counts[row], self.words[row]))
        kept = np.array(rows[:size], np.int64)
        cells, lengths = cells_of(self.starts, kept)
        return type(self)(
            [self.words[row] for row in rows[:size]],
            self.word_documents[kept],
            starts_of(lengths),
            self.columns[cells],
            self.counts[cells],
            self.width,
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @property
    def rows(self) -> NDArray[np.int32]:
        """The word of each cell."""
        return np.repeat(np.arange(len(self.words), dtype=np.int32), np.diff(self.starts))

    @cached_property
    def tag_totals(self) -> NDArray[np.float64]:
        return np.bincount(self.columns, self.counts, self.width).astype(np.float64)

    @cached_property
    def pmi(self) -> NDArray[np.float64]:
        """Each cell's log(C[w, t] · Σn / (n[w] · Σ_w C[w, t])). An absent cell's PMI is 0."""
        expected = self.word_documents[self.rows] * self.tag_totals[self.columns]
        values: NDArray[np.float64] = np.log(
            self.counts * float(self.word_documents.sum()) / expected
        )
        return values

    def pmi_of(self, row: int) -> NDArray[np.float64]:
        """One word's PMI with every tag."""
        cells = slice(self.starts[row], self.starts[row + 1])
        values = np.zeros(self.width)
        values[self.columns[cells]] = self.pmi[cells]
        return values

    def of_tag(self, column: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Every word's PMI with one tag, and its count."""
        cells = np.flatnonzero(self.columns == column)
        pmi, counts = np.zeros(len(self.words)), np.zeros(len(self.words), np.int64)
        rows = self.rows[cells]
        pmi[rows], counts[rows] = self.pmi[cells], self.counts[cells]
        return pmi, counts

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "word_tags.words": pack_strings(self.words),
            "word_tags.documents": self.word_documents,
            "word_tags.starts": self.starts,
            "word_tags.columns": self.columns,
            "word_tags.counts": self.counts,
        }

    @classmethod
    def restore(cls, stored: Stored, width: int) -> Self:
        words = stored.strings("word_tags.words")
        documents = stored.tensor("word_tags.documents", np.int64, len(words))
        starts, columns = stored_runs(stored, "word_tags.starts", "word_tags.columns", width)
        counts = stored.tensor("word_tags.counts", np.int64, len(columns))
        stored.require(len(starts) == len(words) + 1, "its words and their rows differ in number")
        stored.require(len(set(words)) == len(words), "a word is repeated")
        stored.require(
            counts.min(initial=1) > 0 and (documents >= (np.diff(starts) > 0)).all(),
            "a count is not positive",
        )
        return cls(words, documents, starts, columns, counts, width)


def marks(ids: Integers, starts: Integers, width: int) -> "csr_array[Any]":
    """A matrix with a row for each run of ids, and a one where the run holds the column."""
    from scipy.sparse import csr_array

    runs = csr_array((np.ones(len(ids), np.int32), ids, starts), shape=(len(starts) - 1, width))
    # By columns and back sorts each row in linear time, and leaves the caller's ids alone.
    columns = runs.tocsc()
    columns.sum_duplicates()
    columns.data[:] = 1
    return columns.tocsr()


def starts_of(lengths: Integers) -> NDArray[np.int64]:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def cells_of(starts: Integers, rows: Integers) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The positions of the cells of these rows, end to end, and how many each row has."""
    lengths = (starts[rows + 1] - starts[rows]).astype(np.int64)
    packed = starts_of(lengths)
    return np.arange(packed[-1]) + np.repeat(starts[rows] - packed[:-1], lengths), lengths


def stored_runs(
    stored: Stored, starts_name: str, ids_name: str, width: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Read runs of ids below `width`, and check that they are safe to index with."""
    starts = stored.tensor(starts_name, np.int64, None)
    ids = stored.tensor(ids_name, np.int32, None)
    stored.require(
        len(starts)
        and starts[0] == 0
        and starts[-1] == len(ids)
        and (starts[1:] >= starts[:-1]).all(),
        f"{starts_name} is out of order",
    )
    stored.require(
        ids.min(initial=0) >= 0 and ids.max(initial=-1) < width, f"{ids_name} is out of range"
    )
    return starts, ids
