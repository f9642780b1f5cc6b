"""How sure an answer is: the same question, put to the vectors of each resample."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, best_rows, unit_rows
from firth.errors import FirthError, FirthWarning, check_int, listed, warn
from firth.results import tabled
from firth.vectors.queries import VectorQueries
from firth.vectors.search import Query, search, terms_of

_CONFIDENCE = 0.95
# Tuned on samples of arxiv's and mathse's train splits. A mean that is this many standard
# deviations from 0 is halved. Two samples differ by √2 standard deviations, and a little more,
# since resamples vary less than new samples do.
_HALVED_AT, _BETWEEN_SAMPLES = 2, 1.5
_TYPICAL_WORDS = 300


class NeighbourInterval(NamedTuple):
    """A neighbour, and the share of resamples that list it too.

    In another sample of as many documents, its cosine lies from `low` to `high` 95 times in 100.
    """

    word: str
    cosine: float
    low: float
    high: float
    recurs: float


class Position(NamedTuple):
    """A word's cosine with an axis. `low` and `high`, its 95% interval, need resamples."""

    word: str
    position: float
    low: float | None = None
    high: float | None = None


class VectorIntervals(VectorQueries):
    """The part of `Vectors` whose answers come with intervals."""

    @tabled
    def similar_intervals(
        self,
        query: str | Sequence[str],
        k: int = 10,
        *,
        min_count: int = 0,
        guess: bool = False,
        fold: bool = False,
    ) -> list[NeighbourInterval]:
        """Return `similar(query, k, min_count=, guess=, fold=)`, with intervals.

        Raises FirthError unless the vectors were trained with `bootstrap`.

        >>> from firth import Vectors
        >>> matrix = [[1, 0], [1, 0], [0, 1]]
        >>> vectors = Vectors(["tea", "chai", "stone"], matrix, resamples=[matrix] * 3)
        >>> vectors.similar_intervals("tea", k=1)
        [NeighbourInterval(word='chai', cosine=1.0, low=1.0, high=1.0, recurs=1.0)]
        """
        found = self.similar(query, k, min_count=min_count, guess=guess, fold=fold)
        rows, terms = [self.index.exact[word] for word, _ in found], terms_of(query, self)
        barred, lists = self._rarer_than(min_count), []
        families = self._families if fold else np.arange(len(self))

        def cosines(resample: VectorQueries) -> Floats:
            asked = resample._query(terms, guess)
            if asked.terms.any(axis=1).all():
                [best] = search(resample.unit, [asked], k, "3cosadd", barred, families)
                lists.append(np.isin(families[rows], families[[row for row, _ in best]]))
            return _cosines(_direction(asked), resample.unit[rows]).ravel()

        lows, highs = self._interval([word for word, _ in found], cosines)
        recurs = np.sum([np.zeros(len(rows)), *lists], axis=0) / len(self._resamples())
        figures = zip(found, lows.tolist(), highs.tolist(), recurs.tolist(), strict=True)
        return [NeighbourInterval(*neighbour, *rest) for neighbour, *rest in figures]

    def cosine_intervals(
        self, words: Iterable[str], others: Iterable[str] | None = None, *, guess: bool = False
    ) -> tuple[Floats, Floats]:
        """Return the low and high ends of the 95% intervals of `cosines(words, others, guess=)`.

        Raises FirthError unless the vectors were trained with `bootstrap`.

        >>> from firth import Vectors
        >>> vectors = Vectors(["hot", "cold"], [[1], [-1]], resamples=[[[1], [-1]], [[1], [1]]])
        >>> [end.item() for end in vectors.cosine_intervals("hot", "cold")]
        [-1.0, 1.0]
        """
        rows = list(listed("words", words))
        columns = rows if others is None else list(listed("others", others))
        self.cosines(rows, columns, guess=guess)  # It refuses an unknown word.
        return self._interval(
            [f"{row} with {column}" for row in rows for column in columns],
            lambda each: _cosines(each._units(rows, guess), each._units(columns, guess)),
        )

    @tabled
    def axis(
        self,
        from_words: Iterable[str],
        to_words: Iterable[str],
        words: Iterable[str] | None = None,
        k: int = 10,
        *,
        min_count: int = 0,
        guess: bool = False,
    ) -> list[Position]:
        """Place words on the axis that runs from the mean of some words to the mean of others.

        Args:
            from_words, to_words: The words at its negative and its positive end.
            words: The words to place. Default: those that lie furthest towards each end.
            k: With no `words`, how many to find for each end.
            min_count: With no `words`, leave out those that occurred fewer times.
            guess: Let an unknown word's letters stand in for it.

        Returns:
            Each word's cosine with the axis, from the lowest to the highest.

        Raises:
            FirthError: A word is unknown, or the two ends are the same.

        Example:
            >>> from firth import Vectors
            >>> vectors = Vectors(["cold", "hot", "fire", "ice"], [[-1], [1], [2], [-3]])
            >>> [(each.word, each.position) for each in vectors.axis("cold", "hot")]
            [('ice', -1.0), ('fire', 1.0)]
        """
        ends = list(listed("from_words", from_words)), list(listed("to_words", to_words))
        if not all(ends):
            raise FirthError("An axis needs at least one word at each end.")
        axis = _axis(self, ends, guess)
        if not (direction := _direction(axis)).any() or set(ends[0]) == set(ends[1]):
            raise FirthError("The two ends of the axis are the same, or one has only zeros.")
        if words is None:
            words = self._furthest(direction[0], axis, check_int("k", k, 1), min_count)
        placed = list(listed("words", words))
        figures = [np.clip(self._units(placed, guess) @ direction[0], -1, 1)]
        if self.resamples is not None:
            figures += self._interval(
                placed,
                lambda each: _cosines(
                    _direction(_axis(each, ends, guess)), each._units(placed, guess)
                )[0],
            )
        positions = map(Position, placed, *(each.tolist() for each in figures))
        return sorted(positions, key=lambda each: each.position)

    def _furthest(self, direction: Floats, axis: Query, k: int, min_count: int) -> list[str]:
        cosines = self.unit @ direction
        if (barred := self._rarer_than(min_count)) is not None:
            cosines[barred] = 0
        sides = (np.where(side > 0, side, -np.inf) for side in (-cosines, cosines))
        return [self.words[row] for side in sides for row in best_rows(side, k, axis.left_out)]

    def _interval(
        self, names: list[str], measure: Callable[[VectorQueries], Floats]
    ) -> tuple[Floats, Floats]:
        """Where a cosine would lie in another sample, also one that was chosen for being high.

        Most pairs of words are unrelated, so a high cosine that varies much is mostly luck, and
        its mean over the resamples is shrunk toward 0. Its own deviation rests on few documents,
        so it is pooled with that of a typical pair.

        `measure` gives NaN where a resample lacks a word. With under two values, nothing is known.
        """
        from scipy.special import stdtrit

        as_vectors = partial(VectorQueries, self.words, tokenizer=self.tokenizer)
        with warnings.catch_warnings(action="ignore", category=FirthWarning):  # already given
            values = np.ma.masked_invalid([measure(as_vectors(each)) for each in self._resamples()])
        if len(unsure := np.flatnonzero(values.count(axis=0) < len(values))):
            warn(
                f"Trust neither figure nor interval for {', '.join(names[at] for at in unsure[:5])}"
                f"{' and others' * (len(unsure) > 5)}. They rest on so few documents that some of "
                f"the {len(values)} resamples lack a word."
            )
        t = stdtrit(np.maximum(values.count(axis=0) - 1, 1), (1 + _CONFIDENCE) / 2)
        mean, deviation = values.mean(axis=0), values.std(axis=0, ddof=1)
        centres = np.ma.filled(mean**3 / (mean**2 + (_HALVED_AT * deviation) ** 2), 0)
        pooled = np.ma.sqrt(deviation * self._typical_deviation)
        margins = np.ma.filled(t * _BETWEEN_SAMPLES * pooled, 2)
        return np.clip(centres - margins, -1, 1), np.clip(centres + margins, -1, 1)

    @cached_property
    def _typical_deviation(self) -> float:
        """How much the cosine of two words varies over the resamples, as a root mean square."""
        resamples = self.resamples
        if resamples is None:  # a property that raises would break `inspect` and debuggers
            return 0.0
        known = np.flatnonzero(resamples[0].any(axis=1))
        rows = known[:: 1 + len(known) // _TYPICAL_WORDS]
        units = (unit_rows(each[rows].astype(np.float32)) for each in resamples)
        pairs = np.triu_indices(len(rows), 1)
        values = np.ma.masked_invalid([_cosines(unit, unit)[pairs] for unit in units])
        variances = values.var(axis=0, ddof=1).compressed()
        return float(np.sqrt(variances.mean())) if len(variances) else 0.0

    def _resamples(self) -> NDArray[np.float16]:
        if self.resamples is None:
            raise FirthError("Intervals need resamples. Train the vectors with --bootstrap 20.")
        return self.resamples


def _axis(vectors: VectorQueries, ends: tuple[list[str], list[str]], guess: bool) -> Query:
    """Its terms are the two ends' means, the first with a minus."""
    start, end = (vectors._query([(word, 1) for word in words], guess) for words in ends)
    means = [each.terms.sum(axis=0) / max(each.terms.any(axis=1).sum(), 1) for each in (start, end)]
    return Query(np.array([-means[0], means[1]], np.float32), [*start.left_out, *end.left_out])


def _direction(query: Query) -> Floats:
    """One row, which is zeros if a term is."""
    total = query.terms.sum(axis=0, keepdims=True)
    return unit_rows(total * query.terms.any(axis=1).all())


def _cosines(rows: Floats, columns: Floats) -> Floats:
    known = np.outer(rows.any(axis=1), columns.any(axis=1))
    return np.where(known, rows @ columns.T, np.float32("nan"))
