"""The `Vectors` class: words, their vectors, and what can be asked of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth import storage
from firth.errors import FirthError, check_choice, check_int
from firth.options import PathLike
from firth.text import Tokenizer
from firth.text.lookup import WordIndex
from firth.vectors import evaluation, formats
from firth.vectors.epoch import Epoch
from firth.vectors.search import ANALOGY_METHODS, Floats, analogy_scores, best_rows, unit_rows
from firth.vectors.stored import Snapshots, load_vectors, save_vectors
from firth.vectors.sums import terms_of
from firth.vectors.texts import embed_texts

if TYPE_CHECKING:
    from firth.counts import Counts

# Queries share one matrix product until its result would pass 256 MB.
_CELLS_PER_PRODUCT = 2**26
Terms = list[tuple[int, int]]


class Neighbour(NamedTuple):
    word: str
    cosine: float


class Vectors:
    """One vector for each word: `matrix[i]` belongs to `words[i]`, commonest word first.

    Wherever a word is asked for, its exact spelling wins; failing that, letter case is ignored.
    """

    def __init__(
        self,
        words: Iterable[str],
        matrix: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        settings: Mapping[str, Any] | None = None,
        loss: Iterable[float] = (),
        snapshots: Snapshots | None = None,
    ) -> None:
        self.words = list(words)
        self.matrix = _checked_matrix(self.words, matrix)
        self.counts = None if counts is None else _checked_counts(self.words, counts)
        self.tokenizer = tokenizer
        self.settings = dict(settings or {})
        self.loss = [float(value) for value in loss]
        self.snapshots = snapshots
        self.index = WordIndex(self.words, tokenizer, "has no vector")
        if len(rows := self.index.exact) < len(self.words):
            repeated = next(word for row, word in enumerate(self.words) if rows[word] != row)
            raise FirthError(f"The word {repeated!r} has two vectors. Keep one of them.")

    @classmethod
    def train(
        cls,
        documents: Any,
        *,
        method: str | None = None,
        dim: int | None = None,
        epochs: int | None = None,
        x_max: float | None = None,
        alpha: float = 0.75,
        learning_rate: float | None = None,
        schedule: str = "constant",
        early_stop: float | None = None,
        patience: int = 2,
        callback: Callable[[Epoch], object] | None = None,
        checkpoint: PathLike | None = None,
        init: "Vectors | PathLike | None" = None,
        hold: float | None = None,
        watch: Iterable[str] = (),
        window: int | None = None,
        weighting: str | None = None,
        min_count: int | None = None,
        vocab: "Counts | PathLike | Iterable[str] | None" = None,
        phrases: bool = False,
        subsample: float | None = None,
        tokenizer: Tokenizer | None = None,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
        memory: int | str | None = None,
        tmp: PathLike | None = None,
        cluster: str | None = None,
    ) -> "Vectors":
        """Train on anything that `firth.read` takes, or on `Counts` or their folder.

        `method` is "blend" (the default), "glove" or "svd". An option left at None follows the
        method and the size of the corpus; `settings` records what was used.
        """
        from firth.options import ClusterOptions
        from firth.resources import Resources
        from firth.vectors.options import TrainOptions
        from firth.vectors.training import train

        options = TrainOptions(
            method=method,
            dim=dim,
            epochs=epochs,
            x_max=x_max,
            alpha=alpha,
            learning_rate=learning_rate,
            schedule=schedule,
            early_stop=early_stop,
            patience=patience,
            callback=callback,
            checkpoint=checkpoint,
            init=init,
            hold=hold,
            watch=tuple(_listed(watch)),
            window=window,
            weighting=weighting,
            min_count=min_count,
            vocab=vocab,
            phrases=phrases,
            subsample=subsample,
            tokenizer=tokenizer,
            seed=seed,
            device=device,
        )
        allowed = ClusterOptions(threads=threads, memory=memory, tmp=tmp, cluster=cluster)
        with Resources.of(allowed) as resources:
            return train(documents, options, resources)

    @classmethod
    def load(cls, path: PathLike, *, format: str | None = None) -> "Vectors":
        """Read firth's own file, or word2vec, GloVe or fastText `.vec`, compressed or not."""
        if format is not None:
            check_choice("format", format, formats.FORMATS)
        if storage.stored_kind(path) is not None:
            return load_vectors(path, cls)
        return cls(*formats.read_vectors(path, format))

    def save(self, path: PathLike) -> None:
        """Write firth's own file, which also keeps the counts, tokeniser and settings."""
        save_vectors(self, path)

    def export(self, path: PathLike, *, format: str = "word2vec") -> None:
        """Write "word2vec", "word2vec-binary", "glove" or "projector" files for other tools."""
        formats.write_vectors(path, format, self.words, self.matrix, self.counts)

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def unit(self) -> Floats:
        """The vectors at length 1."""
        return _read_only(unit_rows(self.matrix))

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.index.find(word) >= 0

    def __getitem__(self, word: str) -> Floats:
        vector: Floats = self.matrix[self.index.row(word)]
        return vector

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.dim} dimensions>"

    def rows(self, words: Iterable[str]) -> NDArray[np.int64]:
        """Each word's row in `matrix`, or -1 where it has none."""
        return np.array([self.index.token_row(word) for word in _listed(words)], np.int64)

    def similar(self, query: str | Sequence[str], k: int = 10) -> list[Neighbour]:
        """The words nearest to a word, a sum ("king - man + woman"), or a list of words to add."""
        return self.similar_many([query], k)[0]

    def similar_many(
        self, queries: Iterable[str | Sequence[str]], k: int = 10
    ) -> list[list[Neighbour]]:
        """`similar` for each query, in one matrix product."""
        k = check_int("k", k, 1)
        sums = [
            [(self.index.row(word), sign) for word, sign in terms_of(query, self)]
            for query in _listed(queries)
        ]
        found = []
        for batch in self._batches(sums, 1):
            goals = self._directions(batch)
            for terms, goal, cosines in zip(batch, goals, goals @ self.unit.T, strict=True):
                rows = best_rows(cosines, k, {row for row, _ in terms}) if goal.any() else []
                found.append(self._neighbours(rows, cosines[rows]))
        return found

    def nearest(self, vector: ArrayLike, k: int = 10) -> list[Neighbour]:
        """The words nearest to any vector, such as a text's. Zeros are near to none."""
        k = check_int("k", k, 1)
        point = np.asarray(vector, np.float32)
        if point.shape != (self.dim,) or not np.isfinite(point).all():
            raise FirthError(f"The vector must be {self.dim} finite numbers in one row.")
        cosines = self.unit @ unit_rows(point[None])[0]
        rows = best_rows(cosines, k, ()) if point.any() else []
        return self._neighbours(rows, cosines[rows])

    def analogy(
        self, a: str, b: str, c: str, k: int = 10, *, method: str = "3cosadd"
    ) -> list[Neighbour]:
        """`a` is to `b` as `c` is to what? Each answer comes with its cosine to b - a + c.

        `method` ranks the answers: "3cosadd" by that cosine, "3cosmul" by a product of cosines.
        """
        return self.analogy_many([(a, b, c)], k, method=method)[0]

    def analogy_many(
        self, questions: Iterable[Sequence[str]], k: int = 10, *, method: str = "3cosadd"
    ) -> list[list[Neighbour]]:
        """`analogy` for each (a, b, c), in one matrix product."""
        k = check_int("k", k, 1)
        check_choice("method", method, ANALOGY_METHODS)
        sums = [self._analogy_terms(question) for question in questions]
        found = []
        for batch in self._batches(sums, 3):
            given = np.array([[row for row, _ in terms] for terms in batch])
            cosines = (self.unit[given.ravel()] @ self.unit.T).reshape(len(batch), 3, -1)
            for asked, (a, b, c), goal in zip(given, cosines, self._directions(batch), strict=True):
                scores = analogy_scores(a, b, c, method)
                rows = best_rows(scores, k, asked.tolist()) if goal.any() else []
                found.append(self._neighbours(rows, self.unit[rows] @ goal))
        return found

    def cosines(self, words: Iterable[str], others: Iterable[str] | None = None) -> Floats:
        """The cosine of each of `words` with each of `others` (by default, with each other)."""
        rows = [self.index.row(word) for word in _listed(words)]
        columns = rows if others is None else [self.index.row(word) for word in _listed(others)]
        table: Floats = np.clip(self.unit[rows] @ self.unit[columns].T, -1, 1)
        return table

    def embed(self, texts: str | Iterable[str]) -> Floats:
        """A unit vector for a text, or a row for each of several; zeros where no word is known."""
        matrix = embed_texts(self, self.index, _listed(texts))
        return matrix[0] if isinstance(texts, str) else matrix

    def evaluate_analogies(
        self, path: PathLike, *, method: str = "3cosadd", top_words: int = evaluation.TOP_WORDS
    ) -> evaluation.AnalogyScores:
        """Score a file of `a b c d` lines, as gensim does, among the `top_words` first words."""
        return evaluation.score_analogies(self, evaluation.read_analogies(path), method, top_words)

    def evaluate_pairs(
        self, path: PathLike, *, top_words: int = evaluation.TOP_WORDS
    ) -> evaluation.PairScores:
        """Correlate cosines with people's ratings in a file of `word word rating` lines."""
        return evaluation.score_pairs(self, evaluation.read_pairs(path), top_words)

    def _analogy_terms(self, question: Sequence[str]) -> Terms:
        if isinstance(question, str) or len(question) != 3:
            raise FirthError(f"An analogy takes three words, not {question!r}.")
        return list(zip(map(self.index.row, question), (-1, 1, 1), strict=True))

    def _batches(self, sums: list[Terms], rows_each: int) -> Iterator[list[Terms]]:
        size = max(1, _CELLS_PER_PRODUCT // (rows_each * len(self)))
        return (sums[start : start + size] for start in range(0, len(sums), size))

    def _directions(self, sums: list[Terms]) -> Floats:
        totals = [sum(sign * self.unit[row] for row, sign in terms) for terms in sums]
        return unit_rows(np.array(totals, np.float32))

    def _neighbours(self, rows: list[int], cosines: Floats) -> list[Neighbour]:
        values = np.clip(cosines, -1, 1).tolist()
        return [Neighbour(self.words[row], value) for row, value in zip(rows, values, strict=True)]


def _listed(items: Iterable[Any]) -> Iterable[Any]:
    """A lone string is one item, not its letters."""
    return [items] if isinstance(items, str) else items


def _read_only(array: Floats) -> Floats:
    """Queries keep a copy at unit length, which a change in place would leave behind."""
    view = array.view()
    view.flags.writeable = False
    return view


def _checked_matrix(words: list[str], matrix: ArrayLike) -> Floats:
    if not words or not all(isinstance(word, str) for word in words):
        raise FirthError("Vectors need at least one word, and every word must be a string.")
    try:
        array = np.ascontiguousarray(matrix, np.float32)
    except (TypeError, ValueError) as error:
        raise FirthError(f"The matrix must be a table of numbers: {error}") from error
    if array.ndim != 2 or len(array) != len(words) or array.size == 0:
        raise FirthError(
            f"The matrix has shape {array.shape}; it needs a row of numbers for each of the "
            f"{len(words):,} words."
        )
    finite = np.isfinite(array).all(axis=1)
    if not finite.all():
        raise FirthError(f"The vector of {words[finite.argmin()]!r} is not finite.")
    return _read_only(array)


def _checked_counts(words: list[str], counts: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(counts, np.int64)
    if array.shape != (len(words),) or array.min() < 0:
        raise FirthError(f"counts needs a number, 0 or more, for each of the {len(words):,} words.")
    return array
