"""The words that stand near one word more often than by chance, ranked by association."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.counts.intervals import lowest_share
from firth.counts.table import CountTable

Measure = Literal["logdice", "log-likelihood", "pmi"]

# χ² with one degree of freedom at p = 0.001.
_SIGNIFICANT = 10.83


@dataclass(frozen=True)
class Collocate:
    """A word that stands near another more often than by chance.

    Attributes:
        score: The strength of their association, by the measure that was asked for.
        observed: The two words' cell of X. With harmonic weights it is less than their meetings.
        expected: What that cell would hold if the two had nothing to do with each other.
        count: How often the word occurs in the corpus.
    """

    word: str
    score: float
    observed: float
    expected: float
    count: int


class Contingency(NamedTuple):
    """Some cells of one row of X, with the sums of that row, of their columns, and of all X."""

    observed: Doubles
    row: float
    columns: Doubles
    total: float

    @property
    def expected(self) -> Doubles:
        return self.row * self.columns / self.total


def log_dice(table: Contingency) -> Doubles:
    """14 + log₂(2·O / (R + C)) (Rychlý, 2008). It doesn't grow with the corpus."""
    return 14 + np.log2(2 * table.observed / (table.row + table.columns))


def log_likelihood(table: Contingency) -> Doubles:
    """G² = 2 · Σ O · ln(O / E), over the four cells of the 2 × 2 table (Dunning, 1993)."""
    from scipy.special import rel_entr

    def cells(both: Doubles) -> Doubles:
        row, column = table.row - both, table.columns - both
        # Rounding may leave an empty cell just below zero.
        return np.maximum([both, row, column, table.total - both - row - column], 0)

    return np.asarray(2 * rel_entr(cells(table.observed), cells(table.expected)).sum(axis=0))


def lowest_pmi(table: Contingency) -> Doubles:
    """The lower end of the 95% interval of log₂(O / E) (Church and Hanks, 1990)."""
    share = lowest_share(table.observed, table.row - table.observed)
    return np.log2(share * table.row / table.expected)


MEASURES: dict[Measure, Callable[[Contingency], Doubles]] = {
    "logdice": log_dice,
    "log-likelihood": log_likelihood,
    "pmi": lowest_pmi,
}


def collocates_of(counts: CountTable, word: str, measure: Measure, k: int) -> list[Collocate]:
    own = counts.index.row(word)
    [row], sums = counts.rows([own]), counts.row_sums

    def contingency(others: NDArray[np.intp]) -> Contingency:
        return Contingency(row[others], sums[own], sums[others], sums.sum())

    # One meeting adds at most 1.
    others = np.flatnonzero((row > 1) & (np.arange(len(row)) != own))
    table = contingency(others)
    others = others[(table.observed > table.expected) & (log_likelihood(table) >= _SIGNIFICANT)]
    table = contingency(others)
    scores, expected = MEASURES[measure](table), table.expected
    return [
        Collocate(
            counts.words[others[at]],
            float(scores[at]),
            float(table.observed[at]),
            float(expected[at]),
            int(counts.vocabulary.counts[others[at]]),
        )
        for at in np.argsort(-scores, kind="stable")[:k]
    ]
