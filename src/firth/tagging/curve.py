"""One strictly increasing curve from logits to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_PIECES = 8
_CASES_PER_PIECE = 200
_LEAST_SLOPE = 0.01
_FAR = 50.0  # beyond the asinh of any sum of PMI


@dataclass(frozen=True, eq=False)
class Curve:
    """The log-odds are piecewise linear in asinh(logit), which tames long documents' sums."""

    knots: Floats
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, logits: Floats, right: NDArray[np.bool_]) -> Self:
        from scipy.optimize import minimize

        pieces = min(_MOST_PIECES, 1 + len(logits) // _CASES_PER_PIECE)
        knots = np.quantile(np.arcsinh(logits), np.arange(1, pieces) / pieces)
        runs = _runs(np.arcsinh(logits), knots)
        # Platt's targets keep a few separable cases from giving certainty.
        targets = np.where(right, 1 - 1 / (right.sum() + 2), 1 / ((~right).sum() + 2))

        def loss(values: Floats) -> tuple[float, Floats]:
            odds = values[0] + (values[1:, None] * runs).sum(axis=0)
            errors = _sigmoid(odds) - targets
            stray = values[1:] - 1  # with little evidence, slopes stay near 1
            total = (np.logaddexp(0, odds) - targets * odds).sum() + (stray**2).sum() / 2
            return total, np.append(errors.sum(), (runs * errors).sum(axis=1) + stray)

        bounds = [(-np.inf, np.inf)] + [(_LEAST_SLOPE, np.inf)] * pieces
        best = minimize(loss, np.ones(1 + pieces), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(knots, best[1:], float(best[0]))

    def __call__(self, logits: Floats) -> Floats:
        corners = np.array([-_FAR, *self.knots, _FAR])
        odds = self.intercept + (self.slopes[:, None] * _runs(corners, self.knots)).sum(axis=0)
        return _sigmoid(np.asarray(np.interp(np.arcsinh(logits), corners, odds)))


def _runs(values: Floats, knots: Floats) -> Floats:
    """Pieces × values: how far each value reaches along each piece, counted from zero."""
    low, high = np.append(-_FAR, knots)[:, None], np.append(knots, _FAR)[:, None]
    runs: Floats = np.clip(values, low, high) - np.clip(0, low, high)
    return runs


def _sigmoid(odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(odds, -700)))
    return probabilities
