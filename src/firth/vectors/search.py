"""Cosines and the best rows among them."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ANALOGY_METHODS = ("3cosadd", "3cosmul")
# Keeps 3CosMul's quotient finite; gensim's value.
_EPSILON = np.float32(1e-6)


def unit_rows(matrix: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays one."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    lengths[lengths == 0] = 1
    unit = np.empty(matrix.shape, np.float32)
    np.divide(matrix, lengths[:, None], out=unit)
    return unit


def analogy_scores(to_a: Floats, to_b: Floats, to_c: Floats, method: str) -> Floats:
    """Score every word as the answer to "a is to b as c is to ?", from its cosines with them."""
    if method == "3cosadd":
        scores = to_b - to_a
        scores += to_c
        return scores
    scores = (to_b + 1) * (to_c + 1)
    scores /= 2 * (to_a + 1) + 4 * _EPSILON
    return scores


def best_rows(scores: Floats, k: int, left_out: Collection[int]) -> list[int]:
    """The `k` rows that score highest, best first; the earlier row wins a tie."""
    wanted = min(k + len(left_out), len(scores))
    lowest = np.partition(scores, -wanted)[-wanted]
    rows = np.flatnonzero(scores >= lowest)
    ranked = rows[np.argsort(-scores[rows], kind="stable")[:wanted]]
    return [row for row in ranked.tolist() if row not in left_out][:k]
