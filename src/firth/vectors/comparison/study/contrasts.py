"""The ways in which groups are set against each other."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Longs

_LEAST_SHARE = 0.05
"""Of the text, what the earlier groups and the later must each have. Set by hand: in a catalogue,
the oddities of a few old records would otherwise lead every list."""
_SPELLS_WEIGHT = 0.1  # all together, beside the other contrasts; set by hand


class Contrasts(NamedTuple):
    """Each has two sides: the groups from `firsts` up to `stops`, and all the others."""

    firsts: Longs
    stops: Longs

    @classmethod
    def of(cls, sizes: Longs, is_ordered: bool) -> "Contrasts":
        """Each group against the rest; and if they have an order, the earlier against the later,
        and each spell against what came before and after.

        >>> np.column_stack(Contrasts.of(np.array([9, 9, 9, 9]), True)).tolist()
        [[0, 1], [1, 2], [2, 3], [3, 4], [0, 2], [1, 3]]
        """
        groups, shares = len(sizes), sizes.cumsum() / sizes.sum()
        is_even = np.minimum(shares, 1 - shares) >= _LEAST_SHARE
        runs = [(group, group + 1) for group in range(1 if groups == 2 else groups)]
        runs += [(0, stop) for stop in range(2, groups - 1) if is_ordered and is_even[stop - 1]]
        # Spells start and stop at steps of the least share, or there would be too many.
        steps = np.unique(shares.searchsorted(np.arange(_LEAST_SHARE, 1, _LEAST_SHARE)))
        cuts = steps[is_even[steps] & is_ordered] + 1
        runs += [(first, stop) for first, stop in combinations(cuts, 2) if stop - first > 1]
        return cls(*np.array(runs, np.int64).T)

    @property
    def size(self) -> int:
        return len(self.firsts)

    @property
    def is_spell(self) -> NDArray[np.bool_]:
        """A spell is several periods in a row, with others before and after."""
        return (self.firsts > 0) & (self.stops - self.firsts > 1)

    @property
    def weights(self) -> Doubles:
        """Each one's share of the risk of a false finding. The many spells get little."""
        spells = int(self.is_spell.sum())
        each = _SPELLS_WEIGHT * max(self.size - spells, 1) / max(spells, 1)
        weights = np.where(self.is_spell, each, 1.0)
        shares: Doubles = weights / weights.sum()
        return shares

    def where(self, kept: NDArray[np.bool_]) -> "Contrasts":
        return Contrasts(self.firsts[kept], self.stops[kept])

    def sums(self, by_group: NDArray[Any]) -> NDArray[Any]:
        """From (..., group) to (side, ..., contrast)."""
        so_far = np.cumulative_sum(by_group, axis=-1, include_initial=True)
        inside = so_far[..., self.stops] - so_far[..., self.firsts]
        return np.array([inside, so_far[..., -1:] - inside])

    def have(self, by_group: NDArray[Any], least: int) -> NDArray[np.bool_]:
        """Whether each has so many on both sides."""
        marks: NDArray[np.bool_] = self.sums(by_group).min(axis=0) >= least
        return marks

    def sides(self, contrast: int, groups: int) -> NDArray[np.bool_]:
        """For each of its two sides, which groups are on it."""
        inside = np.zeros(groups, np.bool_)
        inside[self.firsts[contrast] : self.stops[contrast]] = True
        return np.array([inside, ~inside])
