"""The rows that best answer a sum of vectors, or an analogy."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, best_rows, unit_rows
from firth.vectors.choices import AnalogyMethod

# Queries share one matrix product until its result would pass 256 MB.
_CELLS_PER_PRODUCT = 2**26
# Keeps 3CosMul's quotient finite; gensim's value.
_EPSILON = np.float32(1e-6)


class Query(NamedTuple):
    """The vectors to add, such as -a, b and c for an analogy; and the rows that can't answer."""

    terms: Floats
    left_out: Collection[int]


def search(
    unit: Floats,
    queries: Sequence[Query],
    k: int,
    method: AnalogyMethod,
    barred: NDArray[np.intp] | None = None,
) -> Iterator[list[tuple[int, float]]]:
    """For each query, the best `k` rows of `unit`, each with its cosine to the query's sum.

    The rows in `barred` answer none of them.
    """
    adding = method == "3cosadd"
    size = max(1, _CELLS_PER_PRODUCT // (len(unit) * (1 if adding else 3)))
    for start in range(0, len(queries), size):
        batch = queries[start : start + size]
        goals = unit_rows(np.array([query.terms.sum(axis=0) for query in batch]))
        asked = goals if adding else np.concatenate([query.terms for query in batch])
        products = (asked @ unit.T).reshape(len(batch), -1, len(unit))
        for query, goal, to in zip(batch, goals, products, strict=True):
            scores = to[0] if adding else analogy_scores(-to[0], to[1], to[2], method)
            if barred is not None:
                scores[barred] = -np.inf
            rows = best_rows(scores, k, query.left_out) if goal.any() else []
            cosines = scores[rows] if adding else unit[rows] @ goal
            yield list(zip(rows, np.clip(cosines, -1, 1).tolist(), strict=True))


def analogy_scores(to_a: Floats, to_b: Floats, to_c: Floats, method: AnalogyMethod) -> Floats:
    """Score each word as "a is to b as c is to ?", by its cosines (Levy and Goldberg, 2014)."""
    if method == "3cosadd":
        scores = to_b - to_a
        scores += to_c
        return scores
    scores = (to_b + 1) * (to_c + 1)
    scores /= 2 * (to_a + 1) + 4 * _EPSILON
    return scores
