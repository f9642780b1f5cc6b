"""A calibration curve for each form of document, fitted on documents that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.features.passages import Form
from firth.features.product import Best
from firth.storage import Stored
from firth.tagging.calibration import Curve
from firth.tagging.options import SHOWN

# The hinge packs unlikely tags just above -1, where the odds therefore fall fastest. The slopes
# are those that cooking, arxiv and mathse have, roughly.
_KNOTS = np.array([-1.2, -1.0, -0.8, -0.6, -0.3, 0.1, 0.6])
_USUAL = Curve(_KNOTS, np.append(0.0, np.log([4, 6, 6, 4.5, 3.5, 2.8, 2.2, 1.6])))
# Scores matter most for the tags that are shown, but the others must not add up to many tags.
_UNSHOWN_WEIGHT = 0.05
# How firmly a fit keeps to its start: the usual curve, the pooled one, and an earlier model's.
_TO_USUAL, _TO_POOLED, _TO_EARLIER = 1.0, 4.0, 8.0
_FARTHEST = 4


class Judged(NamedTuple):
    """The best margins of held-out documents, and which are of their true tags."""

    margins: Doubles
    right: NDArray[np.bool_]
    forms: Integers
    rewritten: NDArray[np.bool_]
    """True for a document that was put into another form than its own."""
    weights: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class FormCurves:
    parameters: Doubles
    """A row for each `Form`."""
    knots: Doubles

    @classmethod
    def fit(
        cls, parts: Sequence[Judged], earlier: Self | None = None, new_share: float = 1.0,
        picked_share: float = 0.0,
    ) -> "FormCurves":  # fmt: skip
        """A rewritten document stands in only for a form in which few came by themselves.

        An update moves the `earlier` curves as far as its share of all the documents warrants.
        Those that were picked for being hard move them only below a margin of 0. Their high
        margins are where two fits disagree, and are wrong far more often than an easy row's.
        """
        if not parts:
            return earlier or USUAL_CURVES
        judged = Judged(*map(np.concatenate, zip(*parts, strict=True)))
        natural = ~judged.rewritten
        pooled, rows = _fitted(_USUAL, judged, natural, _TO_USUAL), []
        for form in Form:
            used = judged.forms == form
            if (used & natural).sum() * 5 >= natural.sum():
                used &= natural
            start, firmness = (earlier.of(form), _TO_EARLIER) if earlier else (pooled, _TO_POOLED)
            rows.append(_fitted(start, judged, used, firmness).parameters)
        if earlier is None:
            return cls(np.array(rows), _KNOTS)
        is_upper = np.hstack([True, False, earlier.knots > 0])  # the level at 0, and those slopes
        shares = new_share - picked_share * is_upper
        move = np.minimum(1, 2 * shares) ** 2 * (rows - earlier.parameters)
        return cls(earlier.parameters + move, earlier.knots)

    def of(self, form: int) -> Curve:
        return self._curves[form]

    def applied(self, margins: Best, forms: Integers, asked: Ragged | None) -> Best:
        """The same tags, with logits for their margins."""
        others = margins.asked if asked is None else self._logits(margins.asked, forms[asked.rows])
        return Best(margins.columns, self._logits(margins.values, forms), others)

    def _logits(self, margins: Doubles, forms: Integers) -> Doubles:
        """`forms` has the form of each row of `margins`."""
        logits, present = np.empty(margins.shape), np.flatnonzero(np.bincount(forms)).tolist()
        if len(present) == 1:
            return self.of(present[0])(margins)
        for form in present:
            logits[forms == form] = self.of(form)(margins[forms == form])
        return logits

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"calibration": self.parameters, "calibration.knots": self.knots}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        knots = stored.tensor("calibration.knots", np.float64, None)
        parameters = stored.tensor("calibration", np.float64, len(Form), len(knots) + 2)
        in_range = np.abs(np.append(parameters, knots)).max() < 100 and (np.diff(knots) > 0).all()
        stored.require(in_range, "its calibration is out of range")
        return cls(parameters, knots)

    @cached_property
    def _curves(self) -> list[Curve]:
        return [Curve(self.knots, row) for row in self.parameters]


USUAL_CURVES = FormCurves(np.tile(_USUAL.parameters, (len(Form), 1)), _KNOTS)


def _fitted(start: Curve, judged: Judged, used: NDArray[np.bool_], firmness: float) -> Curve:
    margins = judged.margins[used].clip(-_FARTHEST, _FARTHEST)
    weights = np.full(margins.shape, _UNSHOWN_WEIGHT)
    weights[:, :SHOWN] = 1
    weights *= judged.weights[used, None]
    right = judged.right[used].astype(np.float64)
    return start.fitted(margins.ravel(), right.ravel(), weights.ravel(), firmness)
