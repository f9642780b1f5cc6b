"""Spherical k-means: rows of unit length, grouped by their cosines with the groups' centres.

Callers hold BLAS to one thread, so that its sums have one order.
"""

from typing import Any

import numpy as np

from firth.arrays.dense import Floats, unit_rows
from firth.arrays.ragged import Integers, Ragged, Sparse

_ROUNDS = 7
_ROWS_PER_CENTRE, _FEWEST_ROWS = 8, 500  # to draw the first centres from
_TRIES = 4


def k_means(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    """The centres, by Lloyd's algorithm. One that loses all its rows becomes zeros."""
    drawn = random.permutation(len(rows))[: _ROWS_PER_CENTRE * count + _FEWEST_ROWS]
    centres = _far_apart(rows[drawn], count, random)
    for _ in range(_ROUNDS):
        centres = unit_rows(one_hot(nearest_centres(rows, centres), count).T @ rows)
    return centres


def nearest_centres(rows: Floats, centres: Floats) -> Integers:
    return np.asarray((rows @ centres.T).argmax(axis=1))


def one_hot(groups: Integers, count: int) -> Any:
    """A SciPy matrix of rows × groups. A row whose group is negative has none."""
    cells = Ragged.of_rows(groups[:, None]).where(groups >= 0)
    return Sparse.of_ones(cells, np.float32).to_scipy(count)


def _far_apart(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    chosen, distances = [], np.full(len(rows), 2, np.float32)
    for _ in range(count):
        totals = distances.cumsum(dtype=np.float64)
        tried = totals.searchsorted(random.random(_TRIES) * totals[-1])
        after = np.minimum(distances, np.maximum(1 - rows[tried] @ rows.T, 0))
        best = after.sum(axis=1).argmin()
        chosen.append(tried[best])
        distances = after[best]
    return rows[chosen]
