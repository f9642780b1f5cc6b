"""How many documents hold each word together with each tag, and the PMI that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.ragged import Integers, Ragged, Sparse
from firth.storage import ANY_WHOLE, Stored, narrowed, pack_strings
from firth.text import Lexicon, Tokenizer, english_stop_words

PMI_WORDS = 10_000


def pmi_tokenizer() -> Tokenizer:
    return Tokenizer(latex=False, stop_words=english_stop_words(), min_letters=2)


@dataclass(frozen=True, eq=False)
class WordTagCounts:
    """`counts` is words × tags, with rising columns, which the caller numbers."""

    words: list[str]
    word_documents: NDArray[np.int64]
    counts: Sparse
    width: int

    @classmethod
    def count(cls, words: list[str], held: Ragged, tagged: Ragged, width: int) -> Self:
        """From each document's distinct words and tags."""
        holds = Sparse.of_ones(held).to_scipy(len(words))
        table = holds.T.tocsr() @ Sparse.of_ones(tagged).to_scipy(width)
        return cls.of(words, np.bincount(held.values, minlength=len(words)), table)

    @classmethod
    def total(cls, parts: Sequence[Self], columns: Sequence[Integers], width: int) -> Self:
        """Add tables, matching words by spelling. `columns[i]` renumbers the tags of `parts[i]`."""
        from scipy.sparse import coo_array

        lexicon = Lexicon()
        rows = [lexicon.add(part.words) for part in parts]
        documents = np.zeros(len(lexicon), np.int64)
        for part, at in zip(parts, rows, strict=True):
            documents[at] += part.word_documents
        counts = [part.counts for part in parts]
        cells = (
            np.concatenate([at[each.pattern.rows] for each, at in zip(counts, rows, strict=True)]),
            np.concatenate([to[each.columns] for each, to in zip(counts, columns, strict=True)]),
        )
        values = np.concatenate([each.values for each in counts], dtype=np.int64)
        return cls.of(lexicon.words, documents, coo_array((values, cells), (len(lexicon), width)))

    @classmethod
    def of(cls, words: list[str], documents: Integers, table: Any) -> Self:
        """From a SciPy matrix."""
        table = table.tocsr()
        table.sort_indices()
        starts, columns, counts = Sparse.of_scipy(table)
        cells = Sparse(starts, columns.astype(np.int32), counts.astype(np.int64))
        return cls(words, documents.astype(np.int64), cells, table.shape[1])

    def commonest(self, size: int | None, among: NDArray[np.bool_] | None = None) -> Self:
        documents = self.word_documents if among is None else self.word_documents * among
        kept = commonest_words(self.words, documents, size)
        words = [self.words[row] for row in kept.tolist()]
        return type(self)(
            words,
            self.word_documents[kept],
            Sparse.of_scipy(self.counts.to_scipy(self.width)[kept]),
            self.width,
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def tag_totals(self) -> NDArray[np.float64]:
        return np.bincount(self.counts.columns, self.counts.values, self.width).astype(np.float64)

    @cached_property
    def pmi(self) -> Sparse:
        """Each cell's log(C[w, t] · Σn / (n[w] · Σ_w C[w, t])), after Church and Hanks (1990).

        An absent cell's PMI is 0.
        """
        counts = self.counts
        expected = self.word_documents[counts.pattern.rows] * self.tag_totals[counts.columns]
        all_words = float(self.word_documents.sum())
        return counts._replace(values=np.log(counts.values * all_words / expected))

    def of_word(self, row: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """One word's PMI with every tag, and its count."""
        cells = slice(*self.counts.starts[row : row + 2])
        return self._spread(cells, self.counts.columns[cells], self.width)

    def of_tag(self, column: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Every word's PMI with one tag, and its count."""
        cells = np.flatnonzero(self.counts.columns == column)
        rows = self.counts.starts.searchsorted(cells, side="right") - 1
        return self._spread(cells, rows, len(self.words))

    def _spread(
        self, cells: Integers | slice, places: Integers, size: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        pmi, counts = np.zeros(size), np.zeros(size, np.int64)
        pmi[places], counts[places] = self.pmi.values[cells], self.counts.values[cells]
        return pmi, counts

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "word_tags.words": pack_strings(self.words),
            "word_tags.documents": self.word_documents,
            "word_tags.starts": self.counts.starts,
            "word_tags.columns": narrowed(self.counts.columns),
            "word_tags.counts": narrowed(self.counts.values),
        }

    @classmethod
    def restore(cls, stored: Stored, width: int) -> Self:
        words = stored.strings("word_tags.words")
        documents = stored.tensor("word_tags.documents", np.int64, len(words))
        columns = stored.ragged("word_tags.starts", "word_tags.columns", width, ANY_WHOLE)
        counts = stored.tensor("word_tags.counts", ANY_WHOLE, len(columns.values))
        stored.require(columns.height == len(words), "its words and their rows differ in number")
        stored.require(len(set(words)) == len(words), "a word is repeated")
        stored.require(
            counts.min(initial=1) > 0 and (documents >= (columns.lengths > 0)).all(),
            "a count is not positive",
        )
        return cls(words, documents, Sparse(*columns, counts), width)


def commonest_words(words: list[str], documents: Integers, size: int | None) -> NDArray[np.int64]:
    """The places of the words that the most documents hold; ties go to the first in spelling."""
    least = 1 if size is None or size >= len(documents) else max(np.sort(documents)[-size], 1)
    counts, rows = documents.tolist(), np.flatnonzero(documents >= least).tolist()
    return np.array(sorted(rows, key=lambda row: (-counts[row], words[row]))[:size], np.int64)
