"""Which suggestions can be accepted unread, if a given share of them must be right."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.options import SHOWN

MOST_DOCUMENTS = 6_000
NO_TAG = -50.0
"""The logit of a place in a ranking that no tag fills."""
# A document is unlike the training documents if it is less familiar than all but this share of
# the held-out ones, and also less than the second figure. Both were chosen by hand.
_UNFAMILIAR_SHARE, _FAMILIAR = 0.01, 0.7
_TOLERANCE, _Z = 0.03, 1.28  # a promise is to hold within 3 points, 9 times in 10


class Rule(NamedTuple):
    """What must be reached, and how many held-out documents did."""

    precision: float
    one_each: bool
    least_confidence: float
    least_familiarity: float
    documents: int
    accepted: int
    right: float = 0
    """The share of their accepted tags that was right."""

    @property
    def is_promised(self) -> bool:
        """By the lower end of Wilson's interval (1927)."""
        n, p = self.accepted, self.right
        spread = _Z * math.sqrt(n * p * (1 - p) + _Z**2 / 4)
        return n > 0 and (n * p + _Z**2 / 2 - spread) / (n + _Z**2) >= self.precision - _TOLERANCE

    def is_familiar(self, familiarity: NDArray[Any]) -> NDArray[np.bool_]:
        return (familiarity >= self.least_familiarity) & (familiarity >= 0)

    def accepts(self, logits: Floats, familiarity: NDArray[Any]) -> NDArray[np.bool_]:
        """For the first places of each document's ranking."""
        reached = confidences(logits, self.one_each) >= self.least_confidence
        return reached & self.is_familiar(familiarity)[:, None]


def confidences(logits: NDArray[Any], one_each: bool) -> Floats:
    """Where a document has one tag, the first's lead over the second. Else each one's logit."""
    if not one_each:
        return logits[:, :SHOWN].astype(np.float64)
    second = logits[:, 1:2] if logits.shape[1] > 1 else NO_TAG
    return np.asarray(logits[:, :1] - second, np.float64)


class TrackRecord(NamedTuple):
    """The first suggestions for documents that the fit had not seen, and which were right."""

    logits: NDArray[np.float32] = np.zeros((0, SHOWN), np.float32)
    right: NDArray[np.uint8] = np.zeros((0, SHOWN), np.uint8)
    familiarity: NDArray[np.float32] = np.zeros(0, np.float32)

    def followed_by(self, older: Self) -> "TrackRecord":
        pairs: Any = zip(self, older, strict=True)
        return TrackRecord(*(np.concatenate(pair)[:MOST_DOCUMENTS] for pair in pairs))

    def rule(self, precision: float, one_each: bool) -> Rule:
        """The lowest confidence from which the suggestions were right that often.

        One more wrong suggestion is counted in, so that a handful of right ones proves nothing.
        """
        if not len(self.logits):
            return Rule(precision, one_each, math.inf, 0, 0, 0)
        floor = min(float(np.quantile(self.familiarity, _UNFAMILIAR_SHARE)), _FAMILIAR)
        rule = Rule(precision, one_each, math.inf, floor, len(self.logits), 0)
        familiar = rule.is_familiar(self.familiarity)
        sure = confidences(self.logits[familiar], one_each)
        order = np.argsort(-sure, axis=None, kind="stable")
        levels, right = sure.ravel()[order], self.right[familiar, : sure.shape[1]].ravel()[order]
        is_last_of_level = np.diff(levels, append=-np.inf) < 0
        met = is_last_of_level & (right.cumsum() >= precision * (np.arange(len(right)) + 2))
        if not met.any():
            return rule
        last = np.flatnonzero(met)[-1]
        accepted, share = int((sure[:, 0] >= levels[last]).sum()), float(right[: last + 1].mean())
        return rule._replace(least_confidence=float(levels[last]), accepted=accepted, right=share)

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {f"track_record.{name}": array for name, array in self._asdict().items()}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        if "track_record.logits" not in stored.tensors:  # format version 1
            return cls()
        familiarity = stored.tensor("track_record.familiarity", np.float32, None)
        return cls(
            stored.tensor("track_record.logits", np.float32, len(familiarity), SHOWN),
            stored.tensor("track_record.right", np.uint8, len(familiarity), SHOWN),
            familiarity,
        )
