"""How much each training document counts."""

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged

LEAST_IMPORTANCE = 1e-6
"""The solver divides by a row's weight."""


def relative_weights(given: NDArray[np.float32]) -> NDArray[np.float32]:
    """Divided by their mean, so that their unit doesn't change how strongly a fit is penalised."""
    relative = given / given.mean(dtype=np.float64)
    return np.asarray(np.maximum(relative, LEAST_IMPORTANCE), np.float32)


def balanced(weights: NDArray[np.float32], tagged: Ragged, counts: Integers) -> NDArray[np.float32]:
    """Times the mean of 1 / n over a document's tags, where n documents have the tag."""
    rarity = np.bincount(tagged.rows, 1 / counts[tagged.values], tagged.height) / tagged.lengths
    return relative_weights((weights * rarity).astype(np.float32))
