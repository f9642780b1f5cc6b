"""The increasing curve that turns a margin into log-odds, fitted on unseen documents."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.tagging.linear.passages import Form
from firth.tagging.ranking import SHOWN, best_columns, rows_at_once

Floats = NDArray[np.float64]

# The hinge packs unlikely tags just above -1, where the odds therefore fall fastest.
KNOTS = np.array([-1.2, -1.0, -0.8, -0.6, -0.3, 0.1, 0.6])
_EDGES = np.array([-1e3, *KNOTS, 1e3])

USUAL = np.append(0.0, np.log([4, 6, 6, 4.5, 3.5, 2.8, 2.2, 1.6]))
"""A curve is its log-odds at margin 0, then the logarithm of each piece's slope."""

# Scores matter most for the tags that are shown, but the others must not add up to many tags.
_UNSHOWN_WEIGHT = 0.05
_BINS_PER_UNIT = 50
_FARTHEST = 4
_STEPS = 40


class Trials(NamedTuple):
    """The margins of documents that the fit did not see, and their true tags."""

    margins: NDArray[np.float32]
    right: NDArray[np.bool_]
    forms: NDArray[np.int64]
    recast: NDArray[np.bool_]


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(logits, -700)))
    return probabilities


def log_odds(curve: Floats, margins: Floats) -> Floats:
    heights = curve[0] + (_EDGE_RUNS * np.exp(curve[1:])).sum(axis=1)
    return np.asarray(np.interp(margins, _EDGES, heights))


def calibrate(trials: Trials, earlier: Floats | None = None, new_share: float = 1.0) -> Floats:
    """A curve for each form of document.

    A recast document stands in only for a form in which few came by themselves. An
    update moves the `earlier` curves as far as its share of all the documents warrants.
    """
    natural = ~trials.recast
    pooled = _fit(*_histogram(trials, natural), USUAL, 1.0)
    curves = []
    for form in Form:
        used = trials.forms == form
        if (used & natural).sum() * 5 >= natural.sum():
            used &= natural
        start, firmness = (pooled, 4.0) if earlier is None else (earlier[form], 8.0)
        curves.append(_fit(*_histogram(trials, used), start, firmness))
    fitted = np.array(curves)
    return fitted if earlier is None else earlier + min(1, 2 * new_share) ** 2 * (fitted - earlier)


def _runs(margins: Floats) -> Floats:
    """How far each margin reaches along each piece, counted from zero."""
    low, high = _EDGES[:-1], _EDGES[1:]
    return np.asarray(np.clip(margins[:, None], low, high) - np.clip(0, low, high))


_EDGE_RUNS = _runs(_EDGES)


def _histogram(trials: Trials, used: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The weight of these rows' margins in each bin, and of those that were right."""
    size = 2 * _FARTHEST * _BINS_PER_UNIT + 1
    cases, hits = np.zeros(size), np.zeros(size)
    rows, step = np.flatnonzero(used), rows_at_once(trials.margins.shape[1])
    for first in range(0, len(rows), step):
        some = rows[first : first + step]
        margins, right = trials.margins[some], trials.right[some]
        weights = np.full(margins.shape, _UNSHOWN_WEIGHT)
        np.put_along_axis(weights, best_columns(margins, SHOWN), 1, axis=1)
        bins = np.rint((margins.clip(-_FARTHEST, _FARTHEST) + _FARTHEST) * _BINS_PER_UNIT)
        places = bins.astype(np.intp)
        cases += np.bincount(places.ravel(), weights.ravel(), size)
        hits += np.bincount(places[right], weights[right], size)
    return cases, hits


def _fit(cases: Floats, hits: Floats, start: Floats, firmness: float) -> Floats:
    """Logistic regression on a histogram, drawn toward the shape of `start`."""
    runs = _runs(np.arange(len(cases)) / _BINS_PER_UNIT - _FARTHEST)

    # Neighbouring pieces are held to a like change more firmly than all are to none.
    bends = np.diff(np.eye(len(start))[1:], axis=0)
    pull = firmness * (0.5 * np.eye(len(start)) + 4 * bends.T @ bends)
    curve = start
    for _ in range(_STEPS):
        inputs = np.column_stack([np.ones(len(runs)), runs * np.exp(curve[1:])])
        chances = sigmoid(curve[0] + inputs[:, 1:].sum(axis=1))
        slope = np.einsum("ij,i->j", inputs, cases * chances - hits) + pull @ (curve - start)
        bend = np.einsum("ij,ik,i->jk", inputs, inputs, cases * chances * (1 - chances))
        step = np.linalg.solve(bend + pull, slope)
        curve = curve - step / max(1.5, 3 * np.abs(step).max())
    return curve
