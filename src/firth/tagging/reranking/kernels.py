"""The second stage's kernels. Each names its plain twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.ragged import Ragged
from firth.simd import helper, kernel

Array = NDArray[Any]


@kernel
def gram_shares(
    ids: Ragged, leads: Array, grams: Ragged, tags: Ragged, firsts: Array, names: Ragged, size: int
) -> Array:
    """Twin: `names.plain_gram_shares`. Grams are numbers below `size`."""
    shares, held = np.zeros((2, len(tags.values))), np.zeros(size, np.uint8)
    for row in range(len(leads)):
        words = ids.values[ids.starts[row] : ids.starts[row + 1]]
        _mark(words[leads[row] :], grams, held, 1)
        _mark(words[: leads[row]], grams, held, 3)
        for at in range(tags.starts[row], tags.starts[row + 1]):
            for name in range(firsts[tags.values[at]], firsts[tags.values[at] + 1]):
                in_text = in_lead = np.int64(0)
                for place in range(names.starts[name], names.starts[name + 1]):
                    mark = np.int64(held[names.values[place]])
                    in_text, in_lead = in_text + (mark & 1), in_lead + (mark >> 1)
                length = max(names.starts[name + 1] - names.starts[name], 1)
                shares[0, at] = max(shares[0, at], in_text / length)
                shares[1, at] = max(shares[1, at], in_lead / length)
        _mark(words, grams, held, 0)
    return shares


@helper
def _mark(words: Array, grams: Ragged, held: Array, mark: int) -> None:
    for word in words:
        for at in range(np.uint64(grams.starts[word]), np.uint64(grams.starts[word + 1])):
            held[np.uint32(grams.values[at])] = mark


@kernel
def weighted_gram_matrix(columns: Array, values: Array, weights: Array, size: int) -> Array:
    """The upper half of Xᵀ · diag(weights) · X, where row i of X has these rising columns."""
    matrix = np.zeros((size, size))
    for row in range(len(columns)):
        for first in range(columns.shape[1]):
            factor = weights[row] * values[row, first]
            if factor != 0:
                line = matrix[columns[row, first]]
                for second in range(first, columns.shape[1]):
                    line[np.uint32(columns[row, second])] += factor * values[row, second]
    return matrix
