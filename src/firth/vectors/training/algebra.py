"""Products of tall matrices in fixed blocks of rows, so that threads never change a result.

Callers hold BLAS to one thread.
"""

import numpy as np

from firth.arrays.dense import Doubles, Floats
from firth.runtime.parallel import Pool

# About 2 MB. It decides the order of sums, so changing it changes the last bits of a result.
_VALUES_PER_BLOCK = 2**19
# Below this share of the largest, an eigenvalue of float32 data is rounding error.
_NOISE = 1e-6


def row_blocks(matrix: Floats) -> list[slice]:
    rows = max(1, _VALUES_PER_BLOCK // matrix.shape[1])
    return [slice(start, start + rows) for start in range(0, len(matrix), rows)]


def principal_axes(
    matrix: Floats, pool: Pool, weights: Floats | None = None
) -> tuple[Doubles, Doubles]:
    """The singular values that are not zero, largest first, and their axes as columns."""

    def gram(rows: slice) -> Floats:
        block = matrix[rows] if weights is None else matrix[rows] * np.sqrt(weights[rows, None])
        return block.T @ block

    total = sum(pool.map(gram, row_blocks(matrix)), np.zeros((matrix.shape[1],) * 2))
    squares, axes = np.linalg.eigh(total)
    kept = np.flatnonzero(squares > max(squares[-1], 0) * _NOISE)[::-1]
    return np.sqrt(squares[kept]), axes[:, kept]


def transform(matrix: Floats, by: Doubles, pool: Pool) -> None:
    """Replace `matrix` by `matrix @ by`, with zeros in any columns that are left over."""
    factor = by.astype(np.float32)

    def multiply(rows: slice) -> None:
        matrix[rows, : factor.shape[1]] = matrix[rows] @ factor
        matrix[rows, factor.shape[1] :] = 0

    pool.run(multiply, row_blocks(matrix))


def orthonormalise(matrix: Floats, pool: Pool) -> None:
    values, axes = principal_axes(matrix, pool)
    transform(matrix, axes / values, pool)
