"""How much each training document counts."""

import numpy as np
from numpy.typing import NDArray

LEAST_IMPORTANCE = 1e-6
"""The solver divides by a row's weight."""


def relative_weights(given: NDArray[np.float32]) -> NDArray[np.float32]:
    """Divided by their mean, so that their unit doesn't change how strongly a fit is penalised."""
    relative = given / given.mean(dtype=np.float64)
    return np.asarray(np.maximum(relative, LEAST_IMPORTANCE), np.float32)
