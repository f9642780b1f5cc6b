"""Score every row. SciPy's product is its twin, and takes longer to import than a round takes."""

import numpy as np

from firth.arrays.dense import Floats
from firth.arrays.ragged import Sparse
from firth.runtime.compiling.decorators import kernel


@kernel
def product(rows: Sparse, weights: Floats) -> Floats:
    scores = np.empty(len(rows.starts) - 1, np.float32)
    for row in range(len(scores)):
        total = np.float32(0)
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            total += rows.values[at] * weights[np.uint32(rows.columns[at])]
        scores[row] = total
    return scores
