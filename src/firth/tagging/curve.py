"""One strictly increasing curve from logits to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_PIECES = 8
_CASES_PER_PIECE = 200
_LEAST_SLOPE = 0.01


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
        runs = np.array(_runs(logits, knots))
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
        odds = np.full(logits.shape, self.intercept)
        for slope, run in zip(self.slopes, _runs(logits, self.knots), strict=True):
            odds += slope * run
        return _sigmoid(odds)


def _runs(logits: Floats, knots: Floats) -> list[Floats]:
    """How far each logit reaches along each piece, counted from zero."""
    squeezed = np.arcsinh(logits)
    return [
        np.clip(squeezed, low, high) - min(max(low, 0), high)
        for low, high in zip([-np.inf, *knots], [*knots, np.inf], strict=True)
    ]


def _sigmoid(odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(odds, -700)))
    return probabilities
