"""What can be asked of vectors."""

from collections.abc import Iterable, Sequence, Sized
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth.arrays.dense import Floats, unit_rows
from firth.errors import (
    FirthError,
    check_bool,
    check_choice,
    check_int,
    check_iterable,
    converted,
    listed,
    warn,
)
from firth.options import PathLike
from firth.results import tabled
from firth.vectors import evaluation
from firth.vectors.choices import TOP_WORDS, AnalogyMethod
from firth.vectors.search import Query, Terms, search, terms_of
from firth.vectors.table import VectorTable
from firth.vectors.texts import embed_texts, texts_of

if TYPE_CHECKING:
    from firth.corpus import Documents


class Neighbour(NamedTuple):
    """A word, and the cosine between its vector and the query's."""

    word: str
    cosine: float


class VectorQueries(VectorTable):
    """The part of `Vectors` that answers questions."""

    @tabled
    def similar(
        self,
        query: str | Sequence[str],
        k: int = 10,
        *,
        min_count: int = 0,
        guess: bool = False,
        fold: bool = False,
    ) -> list[Neighbour]:
        """Return the `k` words nearest to `query`, nearest first, without the query's own.

        `query` is a word, a sum such as "king - man + woman", or a list of words to add. Words
        that occurred fewer than `min_count` times are not listed. An unknown word raises
        FirthError, which lists the nearest spellings; with `guess`, its letters stand in for it.
        With `fold`, all the `forms` of a word take one place, which goes to the nearest of them.

        >>> from firth import Vectors
        >>> Vectors(["tea", "chai", "stone"], [[1, 0], [2, 0], [0, 1]]).similar("tea", k=1)
        [Neighbour(word='chai', cosine=1.0)]
        """
        return self.similar_many([query], k, min_count=min_count, guess=guess, fold=fold)[0]

    @tabled
    def similar_many(
        self,
        queries: Iterable[str | Sequence[str]],
        k: int = 10,
        *,
        min_count: int = 0,
        guess: bool = False,
        fold: bool = False,
    ) -> list[list[Neighbour]]:
        """Return `similar` for each of `queries`, from one matrix product.

        `k`, `min_count`, `guess` and `fold` are as there.

        >>> from firth import Vectors
        >>> Vectors(["hot", "cold"], [[1], [-1]]).similar_many(["hot", "cold"])
        [[Neighbour(word='cold', cosine=-1.0)], [Neighbour(word='hot', cosine=-1.0)]]
        """
        asked = [self._query(terms_of(query, self), guess) for query in listed("queries", queries)]
        return self._answers(asked, k, min_count=min_count, fold=fold)

    @tabled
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

    @tabled
    def analogy(
        self,
        a: str,
        b: str,
        c: str,
        k: int = 10,
        *,
        method: AnalogyMethod = "3cosadd",
        guess: bool = False,
    ) -> list[Neighbour]:
        """`a` is to `b` as `c` is to what? Return `k` answers, each with its cosine to b - a + c.

        `method` ranks them: "3cosadd" by that cosine, "3cosmul" by a product of cosines.
        An unknown word raises FirthError, unless `guess` is true.

        >>> from firth import Vectors
        >>> matrix = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]]
        >>> vectors = Vectors(["man", "king", "woman", "queen", "child"], matrix)
        >>> vectors.analogy("man", "king", "woman")[0].word
        'queen'
        """
        return self.analogy_many([(a, b, c)], k, method=method, guess=guess)[0]

    @tabled
    def analogy_many(
        self,
        questions: Iterable[Sequence[str]],
        k: int = 10,
        *,
        method: AnalogyMethod = "3cosadd",
        guess: bool = False,
    ) -> list[list[Neighbour]]:
        """Return `analogy(a, b, c, k, method=method, guess=guess)` for each of `questions`.

        >>> from firth import Vectors
        >>> Vectors(list("abcd"), [[1], [2], [3], [4]]).analogy_many([("a", "b", "c")])
        [[Neighbour(word='d', cosine=1.0)]]
        """
        check_choice("method", method, get_args(AnalogyMethod))
        queries = []
        for question in check_iterable("questions", questions):
            if isinstance(question, str) or not isinstance(question, Sized) or len(question) != 3:
                raise FirthError(f"An analogy takes three words, not {question!r}.")
            queries.append(self._query(list(zip(question, (-1, 1, 1), strict=True)), guess))
        return self._answers(queries, k, method)

    def cosines(
        self, words: Iterable[str], others: Iterable[str] | None = None, *, guess: bool = False
    ) -> Floats:
        """Return a matrix with a row for each of `words` and a column for each of `others`.

        By default, `others` are the words themselves. An unknown word raises FirthError, unless
        `guess` is true.

        >>> from firth import Vectors
        >>> Vectors(["hot", "cold"], [[1, 0], [-2, 0]]).cosines(["hot"], ["hot", "cold"]).tolist()
        [[1.0, -1.0]]
        """
        rows = self._units(listed("words", words), guess)
        columns = rows if others is None else self._units(listed("others", others), guess)
        table: Floats = np.clip(rows @ columns.T, -1, 1)
        return table

    def embed(self, texts: "str | Iterable[str] | Documents", *, guess: bool = False) -> Floats:
        """Return a unit vector for one text, or a row for each of several `texts`.

        A data frame, or a corpus from `firth.read`, gives a row for each document. Unknown words
        are left out unless `guess` is true, and a text with no other gets zeros. A text that is
        no string raises FirthError.

        >>> from firth import Vectors
        >>> Vectors(["tea", "stone"], [[3, 0], [0, 1]]).embed(["Some tea?", "No."]).tolist()
        [[1.0, 0.0], [0.0, 0.0]]
        """
        matrix = embed_texts(self, texts_of(texts), check_bool("guess", guess))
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
        self, path: PathLike, *, top_words: int = TOP_WORDS, guess: bool = False
    ) -> evaluation.PairScores:
        """Return how cosines correlate with the ratings in the `word word rating` lines at `path`.

        Only the first `top_words` words are known, and a pair with another is left out unless
        `guess` is true. Raises FirthError unless two pairs differ in rating and in cosine.

        >>> import firth, pathlib
        >>> vectors = firth.Vectors(["tea", "chai", "stone"], [[1, 0], [2, 1], [0, 1]])
        >>> _ = pathlib.Path("pairs").write_text("tea chai 9\\ntea stone 1")
        >>> round(vectors.evaluate_pairs("pairs").spearman, 2)
        1.0
        """
        return evaluation.score_pairs(self, evaluation.read_pairs(path), top_words, guess)

    def _query(self, terms: Terms, guess: bool) -> Query:
        found = [self._term(word, guess) for word, _ in terms]
        signs = np.array([[sign] for _, sign in terms], np.float32)
        vectors = np.array([vector for vector, _ in found], np.float32).reshape(-1, self.dim)
        return Query(vectors * signs.reshape(-1, 1), [row for _, rows in found for row in rows])

    def _units(self, words: Iterable[str], guess: bool) -> Floats:
        return self._query([(word, 1) for word in words], guess).terms

    def _term(self, word: str, guess: bool) -> tuple[Floats, list[int]]:
        """A typed word's unit vector, and the rows that it is made of."""
        check_bool("guess", guess)
        if (row := self.index.find(word)) >= 0:
            return self.unit[row], [row]
        parts = self.index.parts(word)
        # Signs may be part of a word, as in ".net", but not the punctuation that ends it.
        is_whole = len(parts) > 1 or [word.rstrip(".,;:!?").lower()] == parts
        is_changed = parts != [word.lower()]
        if is_whole and is_changed and (guess or all(part in self for part in parts)):
            warn(f"{word!r} is read as {' + '.join(parts)}, as the corpus was.")
            vectors, rows = self._query([(part, 1) for part in parts], guess)
            return unit_rows(vectors.sum(axis=0, keepdims=True))[0], list(rows)
        if not guess:
            raise self._refusal(word, "--guess makes a vector from its letters.")
        if not (vector := self.guess(word)).any():
            raise self._refusal(word, "It shares too few letters with the known words for a guess.")
        sources = ", ".join(self.words[row] for row in self._guesser.alike(word)[0][:3])
        warn(f"{word!r} has no vector, so it is guessed from words spelled like it: {sources}.")
        return unit_rows(vector[None])[0], []

    def _rarer_than(self, min_count: int) -> NDArray[np.intp] | None:
        if not check_int("min_count", min_count, 0):
            return None
        if self.counts is None:
            raise FirthError("--min-count needs the words' counts, and these vectors have none.")
        return np.flatnonzero(self.counts < min_count)

    def _answers(
        self,
        queries: list[Query],
        k: int,
        method: AnalogyMethod = "3cosadd",
        min_count: int = 0,
        fold: bool = False,
    ) -> list[list[Neighbour]]:
        families = self._families if check_bool("fold", fold) else None
        found = search(
            self.unit, queries, check_int("k", k, 1), method, self._rarer_than(min_count), families
        )
        return [[Neighbour(self.words[row], cosine) for row, cosine in best] for best in found]
