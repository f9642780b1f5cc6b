"""Find documents by their words and by their vectors together."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from firth.arrays.dense import Floats, best_rows, unit_rows
from firth.arrays.ragged import Sparse
from firth.corpus import Document, read
from firth.corpus.corpus import no_documents
from firth.errors import FirthError, FirthWarning, check_float, check_int, check_string, warn
from firth.features.bags import Features
from firth.features.hashing import Family, families_of, word_keys
from firth.features.neighbours import NeighbourIndex, TfIdf
from firth.features.passages import Texts
from firth.options import PathLike
from firth.results import tabled
from firth.runtime.parallel import Pool
from firth.text import Tokenizer
from firth.vectors import Vectors
from firth.vectors.texts import whole_texts

if TYPE_CHECKING:
    from firth.corpus import Documents

# The vectors' share of a score. Tuned on parts of the train splits of arxiv and mathse.
VECTOR_WEIGHT = 0.1
_SHARED_WORDS = 5


@dataclass(frozen=True)
class Hit:
    """A document that was found.

    Attributes:
        score: The weighted mean of `by_words` and `by_vectors`.
        by_words: The cosine between its TF-IDF and the query's.
        by_vectors: The cosine between its vector and the query's.
        words: The query's words that it has, those that count most first.
    """

    document: Document
    score: float
    by_words: float
    by_vectors: float
    words: list[str]


class Search:
    """An index of documents, held in memory.

    Args:
        documents: Anything that `firth.read` takes.
        vectors: Word vectors, or their file. Default: quick ones are learned from the documents.
        vector_weight: The vectors' share of a score. At 0, words alone count.

    Raises:
        FirthError: An argument or the input is not valid.

    Example:
        >>> search = Search(["Green tea", "Black tea", "Rye loaf"], vector_weight=0)
        >>> [(hit.document.text, hit.words) for hit in search.find("a loaf of bread")]
        [('Rye loaf', ['loaf'])]
        >>> search.like("1")[0].document.text
        'Black tea'
    """

    def __init__(
        self,
        documents: "Documents",
        vectors: Vectors | PathLike | None = None,
        *,
        vector_weight: float = VECTOR_WEIGHT,
    ) -> None:
        self._weight = check_float("vector_weight", vector_weight, 0, 1)
        given = (
            vectors if vectors is None or isinstance(vectors, Vectors) else Vectors.load(vectors)
        )
        corpus = read(documents)
        if not (batches := list(corpus.batches())):
            raise no_documents(corpus)
        self._name, self._table = corpus.name, pl.concat(batches)
        self._tokenizer = Tokenizer()
        with Pool() as pool:
            bags = pool.run(self._bags, map(Texts.of, batches))
            self._tf_idf = tf_idf = TfIdf.of(Sparse.joined(bags))
            rows = Sparse.joined(pool.run(tf_idf.of_bags, bags))
        self._index = NeighbourIndex.of(rows, tf_idf.ngrams.width, tf_idf.steps).postings
        self._vectors = (given or self._learned()) if self._weight else None
        if self._vectors is not None:
            matrix = self._vectors.embed(whole_texts(self._table))
            # What all documents share would swamp what tells them apart.
            self._centre = matrix.mean(axis=0)
            self._embedded = self._centred(matrix)

    @tabled
    def find(self, query: str, k: int = 10) -> list[Hit]:
        """Return the `k` documents that best match `query`, a few words or a whole text.

        Only those with a score above 0 are listed. See `Search` for an example.
        """
        return self._hits("", check_string("query", query), k, [])

    @tabled
    def like(self, id: str | int, k: int = 10) -> list[Hit]:
        """Return the `k` documents most like the one with this `id`, or raise FirthError.

        See `Search` for an example.
        """
        rows = (self._table["id"] == str(id)).arg_true().to_list()
        if not rows:
            example = self._table["id"][0]
            raise FirthError(
                f"{self._name} has no document with the id {id!r}. One is {example!r}."
            )
        if len(rows) > 1:
            warn(f"{len(rows):,} documents have the id {id!r}. The first is taken.")
        return self._hits(self._table["title"][rows[0]], self._table["text"][rows[0]], k, rows[:1])

    def _hits(self, title: str, text: str, k: int, left_out: list[int]) -> list[Hit]:
        text = text.encode(errors="replace").decode()
        query = self._tf_idf.of_bags(self._bags(Texts([title], [text])))
        by_words = self._index.values(query).clip(max=1)
        by_vectors, weight = np.zeros_like(by_words), 0.0
        if self._vectors is not None:
            vector = self._centred(self._vectors.embed([f"{title}\n\n{text}"]))[0]
            by_vectors, weight = self._embedded @ vector, self._weight
        scores = (1 - weight) * by_words + weight * by_vectors
        rows = best_rows(np.where(scores > 0, scores, -np.inf), check_int("k", k, 1), left_out)
        words = list(dict.fromkeys(self._tokenizer.words(f"{title}\n\n{text}")))
        shared = self._shared(words, query, rows)
        documents = self._table[rows].select("id", "title", "text", "tags").rows()
        return [
            Hit(
                Document(*document),
                float(scores[row]),
                float(by_words[row]),
                float(by_vectors[row]),
                own,
            )
            for row, document, own in zip(rows, documents, shared, strict=True)
        ]

    def _shared(self, words: list[str], query: Sparse, rows: list[int]) -> list[list[str]]:
        columns = self._tf_idf.ngrams.index.find(word_keys(words))
        known, columns = [words[at] for at in np.flatnonzero(columns >= 0)], columns[columns >= 0]
        own = dict(zip(query.columns.tolist(), query.values.tolist(), strict=True))
        terms = self._index.cells(columns, np.array(rows, np.int64)).T * [own[c] for c in columns]
        orders = np.argsort(-terms, kind="stable")[:, :_SHARED_WORDS]
        return [
            [known[at] for at in order if row[at]] for row, order in zip(terms, orders, strict=True)
        ]

    def _bags(self, texts: Texts) -> Sparse:
        """Words, stems and pairs. A query has no lead to match a document's."""
        bags = Features.read(self._tokenizer, texts._replace(fields=())).bags
        return bags.where(families_of(bags.columns) <= Family.PAIR)

    def _centred(self, matrix: Floats) -> Floats:
        return unit_rows((matrix - self._centre) * matrix.any(axis=1, keepdims=True))

    def _learned(self) -> Vectors | None:
        try:
            with warnings.catch_warnings(action="ignore", category=FirthWarning):
                return Vectors.train(self._table.select("title", "text"), method="svd")
        except FirthError:
            warn(f"{self._name} is too short to learn vectors from, so words alone count.")
            return None
