"""Collect the blocks' weights into one table, keeping the largest where they are too many."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.product import Table, column_type
from firth.features.store import RowStore
from firth.tagging.linear.solver import Solved
from firth.tagging.linear.weights import weights_table

# Smaller weights beyond these add nothing to speak of on a part of tibsid's train split.
MOST_WEIGHTS, MOST_PER_TAG = 20_000_000, 120
MOST_PER_CELL = 5
"""A few documents with hundreds of tags each would otherwise give a huge model. Small parts of
banking, cooking, mathse and tibsid have 0.5 to 1.3 weights for each cell of their matrix."""
_FEW_WEIGHTS = 2_000_000  # 8 MB: not worth pruning
_SLACK = 1.25  # pruning copies every weight, so it waits until there are this many times too many


def most_weights(tags: int, cells: int) -> int:
    """For a model that learns from a matrix of this many cells."""
    return max(min(MOST_WEIGHTS, MOST_PER_CELL * cells), MOST_PER_TAG * tags, _FEW_WEIGHTS)


class WeightCollector:
    """Keeps the `most` largest weights. Those of one size stay or go together, in any order."""

    def __init__(self, most: int, new_store: Callable[[], RowStore]) -> None:
        self._most, self._new_store = most, new_store
        self._steps = new_store()  # a row for each of `_tags`
        self._tags: list[Integers] = []
        self._biases: list[NDArray[np.float32]] = []
        self._sizes = np.zeros(2**15, np.int64)  # how many weights of each size there were
        self._held = self._least = 0

    def add(self, tags: Integers, solved: Solved) -> None:
        sizes = np.bincount(np.abs(solved.steps.values))
        self._sizes[: len(sizes)] += sizes
        self._tags.append(tags)
        self._biases.append(solved.bias)
        self._steps.append(self._pruned(solved.steps))
        self._held += int(sizes[self._least :].sum())
        if self._held > _SLACK * self._most:
            self._prune()

    def table(self, features: int) -> Table:
        """This empties the collector."""
        if self._held > self._most:
            self._prune()
        order, steps = np.argsort(np.concatenate(self._tags)), self._steps
        self._steps = self._new_store()
        by_feature = steps.transposed(order, features, column_type(len(order)))
        return weights_table(by_feature, np.concatenate(self._biases)[order])

    def _prune(self) -> None:
        self._least = int((self._sizes[::-1].cumsum() > self._most).sum())
        earlier, self._steps = self._steps, self._new_store()
        for steps in earlier.chunks(drain=True):
            self._steps.append(self._pruned(steps))
        self._held = int(self._sizes[self._least :].sum())

    def _pruned(self, steps: Sparse) -> Sparse:
        return steps.where(np.abs(steps.values) >= self._least) if self._least else steps
