"""Dense arrays: a name for each width of number, rows at unit length, and the best rows."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Longs = NDArray[np.int64]


def unit_rows(matrix: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays one."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    lengths[lengths == 0] = 1
    unit = np.empty(matrix.shape, np.float32)
    np.divide(matrix, lengths[:, None], out=unit)
    return unit


def best_rows(scores: NDArray[Any], k: int, left_out: Collection[int]) -> list[int]:
    """The `k` rows that score highest, best first; the earlier row wins a tie."""
    wanted = min(k + len(left_out), len(scores))
    lowest = np.partition(scores, -wanted)[-wanted]
    rows = np.flatnonzero((scores >= lowest) & (scores > -np.inf))
    ranked = rows[np.argsort(-scores[rows], kind="stable")[:wanted]]
    return [row for row in ranked.tolist() if row not in left_out][:k]
