"""The increasing curve that turns a method's raw value into log-odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firth.arrays.dense import Doubles

_FAR = 1e3
_BINS_PER_UNIT = 50
_STEPS = 40


def sigmoid(logits: Doubles) -> Doubles:
    probabilities: Doubles = 1 / (1 + np.exp(-np.maximum(logits, -700)))
    return probabilities


def logit(probabilities: Doubles) -> Doubles:
    inside = probabilities.clip(1e-300, 1 - 1e-16)
    return np.asarray(np.log(inside) - np.log1p(-inside))


@dataclass(frozen=True, eq=False)
class Curve:
    """Linear between its `knots`: Platt's scaling (1999), with a slope for each piece.

    `parameters` are the log-odds at 0, and then the logarithm of each piece's slope.
    """

    knots: Doubles
    parameters: Doubles

    def __call__(self, values: Doubles) -> Doubles:
        return np.asarray(np.interp(values, *self._corners))

    def fitted(self, values: Doubles, right: Doubles, weights: Doubles, firmness: float) -> "Curve":
        """Weighted logistic regression by Newton's method, drawn toward this curve's shape."""
        points, bins = np.unique(np.rint(values * _BINS_PER_UNIT), return_inverse=True)
        cases, hits = (np.bincount(bins, each, len(points)) for each in (weights, weights * right))
        runs, start = self._runs(points / _BINS_PER_UNIT), self.parameters
        # Neighbouring pieces are held to a like change more firmly than all are to none.
        bends = np.diff(np.eye(len(start))[1:], axis=0)
        penalty = firmness * (0.5 * np.eye(len(start)) + 4 * bends.T @ bends)
        found = start
        for _ in range(_STEPS):
            inputs = np.column_stack([np.ones(len(runs)), runs * np.exp(found[1:])])
            chances = sigmoid(found[0] + inputs[:, 1:].sum(axis=1))
            gradient = np.einsum("ij,i->j", inputs, cases * chances - hits)
            hessian = np.einsum("ij,ik,i->jk", inputs, inputs, cases * chances * (1 - chances))
            step = np.linalg.solve(hessian + penalty, gradient + penalty @ (found - start))
            found = found - step / max(1.5, 3 * np.abs(step).max())
        return Curve(self.knots, found)

    @cached_property
    def _corners(self) -> tuple[Doubles, Doubles]:
        edges = np.array([-_FAR, *self.knots, _FAR])
        rises = self._runs(edges) * np.exp(self.parameters[1:])
        return edges, self.parameters[0] + rises.sum(axis=1)

    def _runs(self, values: Doubles) -> Doubles:
        """Values × pieces: how far each value reaches along each piece, counted from zero."""
        low, high = np.append(-_FAR, self.knots), np.append(self.knots, _FAR)
        return np.asarray(np.clip(values[:, None], low, high) - np.clip(0, low, high))
