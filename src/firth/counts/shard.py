"""A range of rows of the co-occurrence matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import lcm

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import Sparse

# Weights up to this distance are exact: lcm(1…20) is about 2^28, which leaves sums 35 bits.
EXACT_WINDOW = 20
# About 100 MB, chosen by hand. Another value would change the stored files, and seeded vectors.
_CELLS_PER_SHARD = 8_000_000


@dataclass(frozen=True)
class Shard:
    """Rows from `first` on, up to the diagonal: the matrix is symmetric, so that is all of it.

    Row `first + r` has `sums[starts[r] : starts[r + 1]]` in those `columns`, which ascend.
    """

    first: int
    starts: Longs
    columns: NDArray[np.int32]
    sums: Longs

    @property
    def stop(self) -> int:
        return self.first + len(self.starts) - 1

    @property
    def cells(self) -> Sparse:
        return Sparse(self.starts, self.columns, self.sums)

    @property
    def pairs(self) -> int:
        """The cells of the whole matrix that this stands for."""
        filled = np.flatnonzero(np.diff(self.starts))
        on_diagonal = self.columns[self.starts[filled + 1] - 1] == self.first + filled
        return 2 * len(self.columns) - int(on_diagonal.sum())

    def rows(self) -> NDArray[np.int32]:
        return np.repeat(np.arange(self.first, self.stop, dtype=np.int32), np.diff(self.starts))

    def is_well_formed(self) -> bool:
        starts, columns = self.starts, self.columns
        if starts[0] != 0 or starts[-1] != len(columns) or (starts[1:] < starts[:-1]).any():
            return False
        filled = np.flatnonzero(np.diff(starts))
        ascending = np.ones(len(columns), bool)
        ascending[1:] = columns[1:] > columns[:-1]
        ascending[starts[filled]] = columns[starts[filled]] >= 0
        within = columns[starts[filled + 1] - 1] <= self.first + filled
        return bool(ascending.all() and within.all() and self.sums.min(initial=1) > 0)


def scale_of(window: int, weighting: str) -> int:
    """The integer that stands for a weight of 1."""
    return 1 if weighting == "flat" else lcm(*range(1, min(window, EXACT_WINDOW) + 1))


def distance_weights(window: int, weighting: str) -> Longs:
    """The scaled weight of each distance from 1 to `window`."""
    if weighting == "flat":
        return np.ones(window, np.int64)
    distances = np.arange(1, window + 1, dtype=np.int64)
    return (scale_of(window, weighting) + distances // 2) // distances


def row_ranges(word_counts: Longs, window: int) -> list[tuple[int, int]]:
    """Where shards begin and end. It follows the counts alone, never the memory or the threads."""
    visits = 2 * window * word_counts
    cells = np.minimum(visits, np.arange(1, len(word_counts) + 1))
    # The commonest words have few cells and much work, and a shard should take a moment.
    marks = np.cumsum(np.maximum(cells, np.minimum(visits // 4, _CELLS_PER_SHARD)))
    edges = [0, *(np.flatnonzero(np.diff(marks // _CELLS_PER_SHARD)) + 1).tolist(), len(cells)]
    return list(pairwise(edges))


def likely_cells(word_counts: Longs, window: int, ranges: Iterable[tuple[int, int]]) -> list[int]:
    """How many cells each range would have if words fell at random. Real text has fewer."""
    counts = word_counts.astype(np.float64)
    # Words of about the same count stand in for each other, which keeps the table small.
    classes = np.unique(np.log2(counts + 1) // 0.25, return_inverse=True)[1]
    sizes = np.bincount(classes)
    means = np.bincount(classes, counts) / sizes
    meets = -np.expm1(-2 * window * np.outer(means, means) / max(counts.sum(), 1))
    cells = ((np.triu(meets, 1) + np.diag(meets.diagonal()) / 2) @ sizes)[classes]
    return [int(cells[first:stop].sum()) for first, stop in ranges]
