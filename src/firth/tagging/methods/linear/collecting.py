"""Collect the blocks' weights into one table, keeping the largest where they are too many."""

import numpy as np

from firth.ragged import Integers, Sparse
from firth.tagging.methods.linear.solver import Solved
from firth.tagging.methods.linear.weights import weights_table
from firth.tagging.product import Table

# Smaller weights beyond these make no difference on a part of tibsid's train split.
MOST_WEIGHTS, MOST_PER_TAG = 24_000_000, 120


class WeightCollector:
    def __init__(self, tags: int) -> None:
        self._most = max(MOST_WEIGHTS, MOST_PER_TAG * tags)
        self._tags: list[Integers] = []
        self._parts: list[Solved] = []
        self._sizes = np.zeros(2**15, np.int64)  # how many weights of each size there were
        self._held = self._least = 0

    def add(self, tags: Integers, solved: Solved) -> None:
        sizes = np.bincount(np.abs(solved.steps.values))
        self._sizes[: len(sizes)] += sizes
        self._tags.append(tags)
        self._parts.append(self._pruned(solved))
        self._held += len(self._parts[-1].steps.values)
        if self._held > 1.25 * self._most:
            self._prune()

    def table(self, features: int) -> Table:
        """This empties the collector."""
        self._prune()
        order, bias = np.argsort(np.concatenate(self._tags)), [part.bias for part in self._parts]
        by_tag, self._parts = Sparse.joined([part.steps for part in self._parts]), []
        by_tag = Sparse.of_scipy(by_tag.to_scipy(features)[order])
        return weights_table(by_tag.transposed(features), np.concatenate(bias)[order])

    def _prune(self) -> None:
        self._least = int((self._sizes[::-1].cumsum() > self._most).sum())
        for at, part in enumerate(self._parts):
            self._parts[at] = self._pruned(part)
        self._held = int(self._sizes[self._least :].sum())

    def _pruned(self, solved: Solved) -> Solved:
        if not self._least:
            return solved
        return solved._replace(steps=solved.steps.where(np.abs(solved.steps.values) >= self._least))
