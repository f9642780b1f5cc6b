"""The features and tags of a sample of documents, which keep an update from forgetting them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.counts.word_tags import stored_runs
from firth.storage import Stored
from firth.tagging.linear.features import MOST_DOCUMENTS, Bags
from firth.tagging.runs import Runs

MEMORY_SIZE = 1_000


@dataclass(frozen=True, eq=False)
class Memory:
    """The documents are in random order, so the first few are a sample too."""

    bags: Bags
    tags: Runs

    def first(self, size: int) -> Self:
        bags = self.bags.first(size)
        return type(self)(bags, self.tags.take(np.arange(bags.size)))

    def mixed_with(self, other: Self) -> Self:
        """Both, each spread evenly, so that the next update drops a like share of each."""
        sizes = self.bags.size, other.bags.size
        turns = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
        order = np.argsort(turns, kind="stable")
        bags = Bags.joined([self.bags, other.bags]).reordered(order)
        return type(self)(bags, self.tags.then(other.tags).take(order))

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "memory.cells": self.bags.cells,
            "memory.counts": self.bags.counts,
            "memory.tag_starts": self.tags.starts,
            "memory.tags": self.tags.ids,
        }

    @classmethod
    def restore(cls, stored: Stored, width: int) -> Self:
        tags = Runs(*stored_runs(stored, "memory.tag_starts", "memory.tags", width))
        cells = stored.tensor("memory.cells", np.uint64, None)
        counts = stored.tensor("memory.counts", np.uint8, len(cells))
        bags = Bags(cells, counts, len(tags.starts) - 1)
        stored.require(
            bags.size <= min(MEMORY_SIZE, MOST_DOCUMENTS)
            and (cells[1:] > cells[:-1]).all()
            and (bags.documents < bags.size).all(),
            "its sample of documents is out of order",
        )
        return cls(bags, tags)
