"""While a person tags: a steady figure for how much of the rest could be accepted."""

import math
from collections.abc import Mapping
from statistics import median

import numpy as np

from firth.tagging.predictions import FEWEST_CHECKED

# All were set by hand.
_EXAMPLES = 10  # of a typical row's tag
_STEP, _GROWTH, _LATEST = 10, 0.1, 3


class Estimate:
    """With few rows, one more can move `apply`'s share from most to none. So the share is measured
    only once there are enough, then each time that they have grown by a tenth, and the figure is
    the median of the latest three."""

    def __init__(self) -> None:
        self.rows = 0
        """Those that the tagger has learned, and that a person has read."""
        self.enough = FEWEST_CHECKED
        """The rows that it takes to measure."""
        self._due, self._measured_at = FEWEST_CHECKED, 0
        self._shares: list[float] = []

    @property
    def share(self) -> float | None:
        return median(self._shares[-_LATEST:]) if self._shares else None

    @property
    def rows_needed(self) -> int:
        """About how many more it takes to measure, or to measure again."""
        return max(self._due - self.rows, 1)

    def is_due(self, documents: int, tags: Mapping[str, int], unread: int) -> bool:
        """For a tagger with these `documents` and `tags`. `unread` were tagged in bulk."""
        self.rows = max(documents - unread, 0)
        if self.rows < (1 - _GROWTH) * self._measured_at:  # much has been undone
            self._shares, self._measured_at = [], 0
        if documents:
            counts = np.array(list(tags.values()), np.float64)
            typical = (counts**2).sum() / counts.sum()
            enough = max(FEWEST_CHECKED, _EXAMPLES * documents / typical - unread)
            self.enough = _STEP * math.ceil(enough / _STEP)
        self._due = self._due if self._shares else self.enough
        return self.rows >= self._due

    def add(self, share: float) -> None:
        self._shares.append(share)
        self._measured_at = self.rows
        self._due = self.rows + max(_STEP, math.ceil(_GROWTH * self.rows))
