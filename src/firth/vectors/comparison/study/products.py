"""A sparse matrix times a dense one. SciPy's product, the plain twin, waits on memory."""

import numpy as np

from firth.arrays.dense import Floats
from firth.arrays.ragged import Sparse
from firth.runtime.compiling.decorators import kernel
from firth.runtime.simd import LANES, aligned_zeros, load, muladd, padded, prefetch, splat, store

_AHEAD = 6  # how many cells ahead rows are prefetched; chosen by hand


def widened(matrix: Floats) -> Floats:
    """A copy with zeros added to each row, as `product` needs."""
    wide = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    wide[:, : matrix.shape[1]] = matrix
    return wide


def product(sparse: Sparse, dense: Floats) -> Floats:
    """`dense` must be `widened`. The columns of `sparse` are int32, and its values float32."""
    result = aligned_zeros(sparse.height, dense.shape[1])
    _add_product(sparse, dense, result)
    return result


@kernel
def _add_product(sparse: Sparse, dense: Floats, out: Floats) -> None:
    (starts, columns, values), width = sparse, dense.shape[1]
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            coming = np.int64(columns[min(cell + _AHEAD, len(columns) - 1)]) * width
            source, value = np.int64(columns[cell]) * width, splat(values[cell])
            for k in range(0, width, LANES):
                prefetch(dense, coming + k)
                at = row * width + k
                store(out, at, muladd(value, load(dense, source + k), load(out, at)))
