"""A sparse matrix times a dense one. SciPy's product, the plain twin, waits on memory."""

import numpy as np

from firth.parallel import Pool
from firth.ragged import Sparse, runs_of
from firth.simd import LANES, aligned_zeros, kernel, load, muladd, padded, prefetch, splat, store
from firth.vectors.search import Floats

# Chosen by hand, and change no result.
_AHEAD, _CELLS_PER_CALL = 6, 100_000


def widened(matrix: Floats) -> Floats:
    """A copy with zeros added to each row, as `product` needs."""
    wide = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    wide[:, : matrix.shape[1]] = matrix
    return wide


def product(
    sparse: Sparse, dense: Floats, pool: Pool | None = None, out: Floats | None = None
) -> Floats:
    """`dense` must be `widened`. The columns of `sparse` are int32, and its values float32."""
    result = aligned_zeros(sparse.height, dense.shape[1]) if out is None else out

    def multiply(rows: slice) -> None:
        _multiply(sparse.part(rows), dense, result[rows])

    runs = runs_of(sparse.pattern.lengths, _CELLS_PER_CALL)
    list(pool.map(multiply, runs) if pool else map(multiply, runs))
    return result


@kernel
def _multiply(sparse: Sparse, dense: Floats, out: Floats) -> None:
    (starts, columns, values), width = sparse, dense.shape[1]
    for row in range(len(starts) - 1):
        for k in range(0, width, LANES):
            store(out, row * width + k, splat(0))
        for cell in range(starts[row], starts[row + 1]):
            coming = np.int64(columns[min(cell + _AHEAD, len(columns) - 1)]) * width
            source, value = np.int64(columns[cell]) * width, splat(values[cell])
            for k in range(0, width, LANES):
                prefetch(dense, coming + k)
                at = row * width + k
                store(out, at, muladd(value, load(dense, source + k), load(out, at)))
