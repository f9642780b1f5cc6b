"""How many documents hold each word together with each tag, and the PMI that follows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.counts.intervals import TAIL, lowest_share
from firth.storage import ANY_WHOLE, Stored, narrowed, pack_strings
from firth.text import Lexicon, Tokenizer, english_stop_words
from firth.text.tokenizer import keeps

PMI_WORDS = 10_000
_STORED, _STORED_STOP_WORDS = "word_tags", "stop_word_tags"


def pmi_tokenizer() -> Tokenizer:
    return Tokenizer(latex=False, stop_words=english_stop_words(), min_letters=2)


def stop_words_among(words: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    """Which of the words that `tokenizer` wrote are English stop words."""
    stopping = replace(tokenizer, stop_words=english_stop_words(), min_letters=0)
    return [word for word in words if not keeps(stopping, word)]


@dataclass(frozen=True, eq=False)
class WordTagCounts:
    """`counts` is words × tags, with rising columns, which the caller numbers.

    `stop_words` is a table like it, which is only looked up: it adds to no total and no score.
    Not every stored tagger has one.
    """

    words: list[str]
    word_documents: NDArray[np.int64]
    counts: Sparse
    width: int
    stop_words: "WordTagCounts | None" = None

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls([], np.zeros(0, np.int64), Sparse.of_ones(Ragged.empty()), width)

    def plus(self, earlier: Self, columns: Integers) -> Self:
        """Match words by spelling. `columns` has the column here of each of `earlier`'s tags."""
        from scipy.sparse import coo_array

        if not earlier.words:
            return self
        lexicon, own, old = Lexicon(), self.counts, earlier.counts
        rows, old_rows = lexicon.add(self.words), lexicon.add(earlier.words)
        cells = (
            np.append(rows[own.pattern.rows], old_rows[old.pattern.rows]),
            np.append(own.columns, columns[old.columns]),
        )
        values = np.concatenate([own.values, old.values], dtype=np.int64)
        table = coo_array((values, cells), (len(lexicon), self.width)).tocsr()
        table.sort_indices()
        documents = np.zeros(len(lexicon), np.int64)
        documents[rows] += self.word_documents
        documents[old_rows] += earlier.word_documents
        # Where the earlier stop words weren't counted, the new counts would not fit the totals.
        stop_words = None
        if self.stop_words and earlier.stop_words:
            stop_words = self.stop_words.plus(earlier.stop_words, columns).commonest(None)
        return type(self)(lexicon.words, documents, Sparse.of_scipy(table), self.width, stop_words)

    def commonest(self, size: int | None, fewest: int = 1) -> Self:
        """Commonest first, and without the words that under `fewest` documents hold."""
        documents = self.word_documents
        kept = commonest_words(self.words, documents * (documents >= fewest), size)
        stop_words = self.stop_words and self.stop_words.commonest(None, fewest)
        # The table may be among a model's largest parts, so it isn't copied for nothing.
        if np.array_equal(kept, np.arange(len(documents))):
            return replace(self, stop_words=stop_words)
        words = [self.words[row] for row in kept.tolist()]
        counts = Sparse.of_scipy(self.counts.to_scipy(self.width)[kept])
        return type(self)(words, documents[kept], counts, self.width, stop_words)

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
        documents = self.word_documents[counts.pattern.rows]
        return counts._replace(values=self._pmi(counts.values, documents, counts.columns))

    def _pmi(self, together: Integers, documents: Integers, tags: Integers) -> NDArray[np.float64]:
        all_words = float(self.word_documents.sum())
        return np.asarray(np.log(together * all_words / (documents * self.tag_totals[tags])))

    def of_stop_word(self, row: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """As `of_word`, for a row of `stop_words`, against the totals of this table."""
        assert self.stop_words
        pmi, (_, together) = np.zeros(self.width), self.stop_words.of_word(row)
        tags = np.flatnonzero(together * self.tag_totals)
        pmi[tags] = self._pmi(together[tags], self.stop_words.word_documents[row : row + 1], tags)
        return pmi, together

    def by_evidence(self, column: int, negative: bool) -> NDArray[np.intp]:
        """The rows of the words whose PMI with a tag is positive, highest lower bound first.

        With `negative`, those whose PMI is negative, lowest upper bound first. Within one tag, PMI
        rises with the share of a word's documents that have the tag, so that share's bound serves.
        """
        pmi, together = self.of_tag(column)
        rows = np.flatnonzero(pmi < 0 if negative else (pmi >= 0) & (together > 0))
        bounds = self.evidence(rows, together[rows], pmi[rows])
        return rows[np.argsort(-bounds, kind="stable")]

    def evidence(
        self, rows: Integers, together: Integers, pmi: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """For some cells, the least share of the word's documents that are on the PMI's side."""
        documents = self.word_documents[rows]
        hits = np.where(pmi < 0, documents - together, together)
        # The bound is slow to find, and most cells repeat another's numbers.
        distinct, places = np.unique(documents << 32 | hits, return_inverse=True)
        hits, documents = distinct & 0xFFFFFFFF, distinct >> 32
        # The best of thousands are picked, so the bounds must hold for all at once (Bonferroni).
        return lowest_share(hits, documents - hits, TAIL / max(len(self.words), 1))[places]

    def lowest_pmi(
        self, pmi: NDArray[np.float64], together: Integers, documents: int
    ) -> NDArray[np.float64]:
        """For one word, the least that each tag's PMI can plausibly be; -inf where they never met.

        The bounds hold for all the tags at once.
        """
        met, bounds = together > 0, np.full(len(pmi), -np.inf)
        shares = lowest_share(together[met], documents - together[met], TAIL / self.width)
        bounds[met] = pmi[met] + np.log(shares * documents / together[met])
        return bounds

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

    def tensors(self, name: str = _STORED) -> dict[str, NDArray[Any]]:
        own: dict[str, NDArray[Any]] = {
            f"{name}.words": pack_strings(self.words),
            f"{name}.documents": self.word_documents,
            f"{name}.starts": self.counts.starts,
            f"{name}.columns": narrowed(self.counts.columns),
            f"{name}.counts": narrowed(self.counts.values),
        }
        return own | (self.stop_words.tensors(_STORED_STOP_WORDS) if self.stop_words else {})

    @classmethod
    def restore(cls, stored: Stored, width: int) -> Self:
        table = cls._restore(stored, width, _STORED)
        if f"{_STORED_STOP_WORDS}.words" not in stored.tensors:
            return table
        return replace(table, stop_words=cls._restore(stored, width, _STORED_STOP_WORDS))

    @classmethod
    def _restore(cls, stored: Stored, width: int, name: str) -> Self:
        words = stored.strings(f"{name}.words")
        documents = stored.tensor(f"{name}.documents", np.int64, len(words))
        columns = stored.ragged(f"{name}.starts", f"{name}.columns", width, ANY_WHOLE)
        counts = stored.tensor(f"{name}.counts", ANY_WHOLE, len(columns.values))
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
