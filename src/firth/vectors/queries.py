"""What can be asked of vectors."""

from collections.abc import Iterable, Sequence, Sized
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from firth.errors import FirthError, check_choice, check_int, check_iterable, converted
from firth.options import PathLike
from firth.vectors import evaluation
from firth.vectors.choices import TOP_WORDS, AnalogyMethod, listed
from firth.vectors.search import Floats, Query, search
from firth.vectors.sums import Terms, terms_of
from firth.vectors.table import VectorTable
from firth.vectors.texts import embed_texts


class Neighbour(NamedTuple):
    """A word, and the cosine between its vector and the query's."""

    word: str
    cosine: float


class VectorQueries(VectorTable):
    """The part of `Vectors` that answers questions."""

    def similar(self, query: str | Sequence[str], k: int = 10) -> list[Neighbour]:
        """Return the `k` words nearest to `query`, nearest first, without the query's own.

        `query` is a word, a sum such as "king - man + woman", or a list of words to add.
        An unknown word raises FirthError, which lists the nearest spellings.

        >>> from firth import Vectors
        >>> Vectors(["tea", "chai", "stone"], [[1, 0], [2, 0], [0, 1]]).similar("tea", k=1)
        [Neighbour(word='chai', cosine=1.0)]
        """
        return self.similar_many([query], k)[0]

    def similar_many(
        self, queries: Iterable[str | Sequence[str]], k: int = 10
    ) -> list[list[Neighbour]]:
        """Return `similar(query, k)` for each of `queries`, from one matrix product.

        >>> from firth import Vectors
        >>> Vectors(["hot", "cold"], [[1], [-1]]).similar_many(["hot", "cold"])
        [[Neighbour(word='cold', cosine=-1.0)], [Neighbour(word='hot', cosine=-1.0)]]
        """
        asked = listed("queries", queries)
        return self._answers([self._query(terms_of(query, self)) for query in asked], k)

    def nearest(self, vector: ArrayLike, k: int = 10) -> list[Neighbour]:
        """Return the `k` words nearest to any `vector`, such as a text's. Zeros are near to none.

        Raises FirthError unless the vector is `dim` finite numbers.

        >>> from firth import Vectors
        >>> Vectors(["tea", "stone"], [[1, 0], [0, 1]]).nearest([0, 5], k=1)
        [Neighbour(word='stone', cosine=1.0)]
        """
        point = converted("vector", vector, lambda given: np.asarray(given, np.float32), "numbers")
        if point.shape != (self.dim,) or not np.isfinite(point).all():
            raise FirthError(f"The vector must be {self.dim} finite numbers in one row.")
        return self._answers([Query(point[None], left_out=())], k)[0]

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, *, method: AnalogyMethod = "3cosadd"
    ) -> list[Neighbour]:
        """`a` is to `b` as `c` is to what? Return `k` answers, each with its cosine to b - a + c.

        `method` ranks them: "3cosadd" by that cosine, "3cosmul" by a product of cosines.
        An unknown word raises FirthError.

        >>> from firth import Vectors
        >>> matrix = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]]
        >>> vectors = Vectors(["man", "king", "woman", "queen", "child"], matrix)
        >>> vectors.analogy("man", "king", "woman")[0].word
        'queen'
        """
        return self.analogy_many([(a, b, c)], k, method=method)[0]

    def analogy_many(
        self, questions: Iterable[Sequence[str]], k: int = 10, *, method: AnalogyMethod = "3cosadd"
    ) -> list[list[Neighbour]]:
        """Return `analogy(a, b, c, k, method=method)` for each (a, b, c) of `questions`.

        >>> from firth import Vectors
        >>> Vectors(list("abcd"), [[1], [2], [3], [4]]).analogy_many([("a", "b", "c")])
        [[Neighbour(word='d', cosine=1.0)]]
        """
        check_choice("method", method, get_args(AnalogyMethod))
        queries = []
        for question in check_iterable("questions", questions):
            if isinstance(question, str) or not isinstance(question, Sized) or len(question) != 3:
                raise FirthError(f"An analogy takes three words, not {question!r}.")
            queries.append(self._query(list(zip(question, (-1, 1, 1), strict=True))))
        return self._answers(queries, k, method)

    def cosines(self, words: Iterable[str], others: Iterable[str] | None = None) -> Floats:
        """Return a matrix with a row for each of `words` and a column for each of `others`.

        By default, `others` are the words themselves. An unknown word raises FirthError.

        >>> from firth import Vectors
        >>> Vectors(["hot", "cold"], [[1, 0], [-2, 0]]).cosines(["hot"], ["hot", "cold"]).tolist()
        [[1.0, -1.0]]
        """
        rows = [self.index.row(word) for word in listed("words", words)]
        columns = rows if others is None else list(map(self.index.row, listed("others", others)))
        table: Floats = np.clip(self.unit[rows] @ self.unit[columns].T, -1, 1)
        return table

    def embed(self, texts: str | Iterable[str]) -> Floats:
        """Return a unit vector for one text, or a row for each of several `texts`.

        A text with no known word gets zeros, and one that is no string raises FirthError.

        >>> from firth import Vectors
        >>> Vectors(["tea", "stone"], [[3, 0], [0, 1]]).embed(["Some tea?", "No."]).tolist()
        [[1.0, 0.0], [0.0, 0.0]]
        """
        matrix = embed_texts(self, listed("texts", texts))
        return matrix[0] if isinstance(texts, str) else matrix

    def evaluate_analogies(
        self, path: PathLike, *, method: AnalogyMethod = "3cosadd", top_words: int = TOP_WORDS
    ) -> evaluation.AnalogyScores:
        """Return the accuracy on the `a b c d` lines at `path`, by section and over all.

        `method` is as for `analogy`. As in gensim, only the first `top_words` words are known, and
        a question with any other is left out. A file with no question raises FirthError.

        >>> import firth, pathlib
        >>> vectors = firth.Vectors(list("abcd"), [[1], [2], [3], [4]])
        >>> _ = pathlib.Path("questions").write_text("a b c d\\na b c unknown")
        >>> scores = vectors.evaluate_analogies("questions")
        >>> scores.accuracy, scores.coverage
        (1.0, 0.5)
        """
        return evaluation.score_analogies(self, evaluation.read_analogies(path), method, top_words)

    def evaluate_pairs(
        self, path: PathLike, *, top_words: int = TOP_WORDS
    ) -> evaluation.PairScores:
        """Return how cosines correlate with the ratings in the `word word rating` lines at `path`.

        Only the first `top_words` words are known. Raises FirthError unless at least two pairs
        are known, and differ in rating and in cosine.

        >>> import firth, pathlib
        >>> vectors = firth.Vectors(["tea", "chai", "stone"], [[1, 0], [2, 1], [0, 1]])
        >>> _ = pathlib.Path("pairs").write_text("tea chai 9\\ntea stone 1")
        >>> round(vectors.evaluate_pairs("pairs").spearman, 2)
        1.0
        """
        return evaluation.score_pairs(self, evaluation.read_pairs(path), top_words)

    def _query(self, terms: Terms) -> Query:
        rows = [self.index.row(word) for word, _ in terms]
        return Query(self.unit[rows] * np.array([[sign] for _, sign in terms], np.float32), rows)

    def _answers(
        self, queries: list[Query], k: int, method: AnalogyMethod = "3cosadd"
    ) -> list[list[Neighbour]]:
        found = search(self.unit, queries, check_int("k", k, 1), method)
        return [[Neighbour(self.words[row], cosine) for row, cosine in best] for best in found]
