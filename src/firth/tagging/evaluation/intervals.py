"""How far a measure could move by chance, and whether two taggers differ by more."""

import math

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.tagging.evaluation.results import Difference

_Z = 1.96

Parts = dict[str, tuple[Doubles, Doubles]]
"""For each measure, what each document adds to its numerator and to its denominator."""


class Ratios:
    """Measures that are ratios of sums over documents. A group's documents count as one draw."""

    def __init__(self) -> None:
        self._parts: dict[str, list[NDArray[np.float32]]] = {}
        self._groups: list[NDArray[np.uint64]] = []

    def add(self, parts: Parts, groups: NDArray[np.uint64]) -> None:
        self._groups.append(groups)
        for name, pair in parts.items():
            self._parts.setdefault(name, []).append(np.array(pair, np.float32))

    def intervals(self) -> dict[str, tuple[float, float]]:
        found = {}
        for name, (value, errors) in self._linearised().items():
            # As many independent draws as would give a share this variance.
            variance = float((errors**2).sum())
            draws = value * (1 - value) / variance if variance > 1e-12 else len(errors)
            found[name] = wilson(value, draws)
        return found

    def against(self, other: "Ratios") -> list[Difference]:
        """Of the same documents, so only those on which the two disagree count."""
        found, theirs = [], other._linearised()
        for name, (value, errors) in self._linearised().items():
            other_value, other_errors = theirs[name]
            difference = value - other_value
            # The variance if neither were better, as in McNemar's test.
            uncentred = errors - other_errors + difference / len(errors)
            margin = _Z * math.sqrt((uncentred**2).sum())
            low, high = max(difference - margin, -1), min(difference + margin, 1)
            found.append(Difference(name, other_value, difference, low, high, low > 0 or high < 0))
        return found

    def _linearised(self) -> dict[str, tuple[float, Doubles]]:
        """Each measure, and each group's part in its error, by the delta method."""
        _, groups = np.unique(np.concatenate(self._groups), return_inverse=True)
        found = {}
        for name, parts in self._parts.items():
            above, below = (np.bincount(groups, each) for each in np.hstack(parts))
            value = float(above.sum() / below.sum())
            found[name] = value, (above - value * below) / below.sum()
        return found


def wilson(share: float, draws: float) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927)."""
    spread = _Z * math.sqrt(draws * max(share * (1 - share), 0) + _Z**2 / 4)
    low, high = ((draws * share + _Z**2 / 2 + each) / (draws + _Z**2) for each in (-spread, spread))
    return max(low, 0), min(high, 1)
