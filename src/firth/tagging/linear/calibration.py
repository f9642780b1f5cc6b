"""Platt's scaling: the slope and intercept that turn a margin into log-odds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.tagging.linear.passages import Form

Floats = NDArray[np.float64]

USUAL = np.array([2.5, 0.0])
"""Where a fit starts, and stays when there are few documents to say otherwise."""

_LEAST_SLOPE = 0.1
_NEWTON_STEPS = 30


class Trials(NamedTuple):
    """The best margins of documents that the fit did not see, and which were for true tags."""

    margins: Floats
    right: NDArray[np.bool_]
    forms: NDArray[np.int64]
    recast: NDArray[np.bool_]


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(logits, -700)))
    return probabilities


def calibrate(trials: Trials, earlier: Floats | None) -> Floats:
    """A slope and an intercept for each form of document.

    A recast document stands in only for a form in which few came by themselves.
    """
    natural = ~trials.recast
    pooled = _fit(trials.margins[natural], trials.right[natural], USUAL, 0.5)
    lines = []
    for form in Form:
        used = trials.forms == form
        if (used & natural).sum() * 5 >= natural.sum():
            used &= natural
        start, firmness = (pooled, 1.0) if earlier is None else (earlier[form], 20.0)
        lines.append(_fit(trials.margins[used], trials.right[used], start, firmness))
    return np.array(lines)


def _fit(margins: Floats, right: NDArray[np.bool_], start: Floats, firmness: float) -> Floats:
    """Logistic regression by damped Newton steps, drawn toward `start`."""
    inputs, line = np.stack([margins.ravel(), np.ones(margins.size)]), start
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(line[0] * inputs[0] + line[1])
        slope = (inputs * (chances - right.ravel())).sum(axis=1) + firmness * (line - start)
        bend = (inputs[:, None] * inputs * chances * (1 - chances)).sum(axis=2)
        step = np.linalg.solve(bend + firmness * np.eye(2), slope)
        line = line - step / max(1, 2 * np.abs(step).max())
        line[0] = max(line[0], _LEAST_SLOPE)
    return line
