"""The chance that a suggestion is right, if its row is like the held-out ones.

This is logistic regression on the held-out table. It knows more than the suggestion's own score:
the runner-up's, how familiar the row is, and how far each tag's scores were borne out.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from firth.arrays.dense import Doubles
from firth.tagging.calibration import sigmoid
from firth.tagging.deciding.regression import posterior_mode
from firth.tagging.options import SHOWN
from firth.tagging.predictions import EMPTY, HeldOutTable, Predictions

# Priors for a constant, and for the slopes on `_inputs`. They are the usual fits on the train
# splits of banking, arxiv and cooking, and on stackoverflow's even ids.
_ONE_EACH, _SEVERAL = np.array([0, 0.8, -0.4, 0, 0]), np.array([0.0, 1, 0, 0, 0])
_DEVIATIONS, _TAG_DEVIATION = np.array([2, 0.3, 0.2, 1, 1]), 0.4
_USUAL_RUNNER_UP, _FARTHEST = -3, 12


class Calibration(NamedTuple):
    places: int
    """How many of a row's suggestions can be accepted: 1 where each row has one tag."""
    uses_nearness: bool
    slopes: Doubles
    offsets: Doubles
    """For each tag, and last for -1."""

    @classmethod
    def fit(cls, table: HeldOutTable, tags: int, one_each: bool) -> Self:
        own, places = table.predictions, 1 if one_each else SHOWN
        filled = own.logits[:, :places] > EMPTY
        uses_nearness = has_nearness(own)
        inputs, right = _inputs(own, places, uses_nearness)[filled], table.right[:, :places][filled]
        met, numbers = np.unique(own.tags[:, :places][filled], return_inverse=True)
        size = inputs.shape[1]

        def loss(found: Doubles) -> tuple[float, Doubles]:
            logits = inputs @ found[:size] + found[size:][numbers]
            errors = sigmoid(logits) - right
            gradient: Any = np.append(errors @ inputs, np.bincount(numbers, errors, len(met)))
            return (np.logaddexp(0, logits) - right * logits).sum(), gradient

        means = np.append(_ONE_EACH if one_each else _SEVERAL, np.zeros(len(met)))
        found = posterior_mode(loss, means, np.append(_DEVIATIONS, _TAG_DEVIATION * (met >= 0)))
        offsets = np.zeros(tags + 1)
        offsets[met] = found[size:]
        return cls(places, uses_nearness, found[:size], offsets)

    def __call__(self, rows: Predictions) -> Doubles:
        """Rows × `places`."""
        logits = (_inputs(rows, self.places, self.uses_nearness) * self.slopes).sum(axis=2)
        chances = sigmoid(logits + self.offsets[rows.tags[:, : self.places]])
        return np.asarray(chances * (rows.logits[:, : self.places] > EMPTY))


def has_nearness(held_out: Predictions) -> bool:
    return is_mostly(held_out.nearness > 0)


def is_mostly(marks: np.ndarray) -> bool:
    """An update may leave a table in which only some rows have every column."""
    return bool(marks.sum() > 0.9 * len(marks))


def _inputs(rows: Predictions, places: int, uses_nearness: bool) -> Doubles:
    logits = rows.logits.astype(np.float64).clip(-_FARTHEST, _FARTHEST)
    runner_up = (logits[:, 1:2] - _USUAL_RUNNER_UP) * (places == 1)
    familiarity, nearness = rows.familiarity.clip(0) - 1, (rows.nearness - 0.5) * uses_nearness
    columns = 1, logits[:, :places], runner_up, familiarity[:, None], nearness[:, None]
    return np.stack(np.broadcast_arrays(*columns), axis=2)
