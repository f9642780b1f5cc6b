"""Make sparse rows shorter and narrower."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse
from firth.runtime import twins


def largest(matrix: Sparse, k: int) -> Sparse:
    """Each row's `k` highest values above zero, in their order. Early ones win ties."""
    if not twins.worth_a_kernel(len(matrix.values)):
        return plain_largest(matrix, k)
    from firth.features.kernels import keep_largest

    return keep_largest(matrix, k)


def plain_largest(matrix: Sparse, k: int) -> Sparse:
    rows, ranks = matrix.pattern.rows, np.empty(len(matrix.values), np.int64)
    ranks[np.lexsort((-matrix.values, rows))] = np.arange(len(rows)) - matrix.starts[rows]
    return matrix.where((ranks < k) & (matrix.values > 0))


def unit_rows(matrix: Sparse) -> Sparse:
    rows, values = matrix.pattern.rows, matrix.values.astype(np.float64)
    lengths = np.sqrt(np.bincount(rows, values * values) + 1e-30)
    return matrix._replace(values=(values / lengths[rows]).astype(np.float32))


def compacted(matrix: Sparse, width: int) -> tuple[Sparse, int]:
    """Without its empty columns, and how many are left."""
    used = np.zeros(width, np.bool_)
    used[matrix.columns] = True
    numbers: NDArray[Any] = np.cumsum(used, dtype=np.int32)
    return matrix._replace(columns=numbers[matrix.columns] - 1), int(used.sum())
