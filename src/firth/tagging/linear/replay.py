"""The bags and tags of a sample of documents, which keep an update from forgetting them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, starts_of
from firth.features.hashing import KEY_BITS
from firth.storage import Stored

REPLAY_SIZE = 1_000
# A stored cell is a key and then its document's number.
_DOCUMENT_BITS = np.uint64(64 - KEY_BITS)


class ReplayBuffer(NamedTuple):
    """The documents are in random order, so the first few are a sample too."""

    bags: Sparse
    tags: Ragged
    weights: NDArray[np.float32]

    def take(self, documents: Integers) -> "ReplayBuffer":
        return ReplayBuffer(
            self.bags.take(documents), self.tags.take(documents), self.weights[documents]
        )

    def mixed_with(self, new: "ReplayBuffer") -> "ReplayBuffer":
        """`new` and what else fits, each spread evenly so that the next update drops of both."""
        old = self.take(np.arange(min(self.bags.height, REPLAY_SIZE - new.bags.height)))
        sizes = old.bags.height, new.bags.height
        turns = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
        both = ReplayBuffer(
            Sparse.joined([old.bags, new.bags]),
            Ragged.joined([old.tags, new.tags]),
            np.append(old.weights, new.weights),
        )
        return both.take(np.argsort(turns, kind="stable"))

    def tensors(self) -> dict[str, NDArray[Any]]:
        cells = self.bags.columns << _DOCUMENT_BITS | self.bags.pattern.rows.astype(np.uint64)
        order = np.argsort(cells)
        weights = {"memory.weights": self.weights} if (self.weights != 1).any() else {}
        return weights | {
            "memory.cells": cells[order],
            "memory.counts": self.bags.values[order],
            "memory.tag_starts": self.tags.starts,
            "memory.tags": self.tags.values,
        }

    @classmethod
    def restore(cls, stored: Stored, width: int) -> "ReplayBuffer":
        tags = stored.ragged("memory.tag_starts", "memory.tags", width)
        cells = stored.tensor("memory.cells", np.uint64, None)
        counts = stored.tensor("memory.counts", np.uint8, len(cells))
        documents = cells.astype(np.uint16) & ((1 << int(_DOCUMENT_BITS)) - 1)
        stored.require(
            tags.height <= REPLAY_SIZE
            and (cells[1:] > cells[:-1]).all()
            and (documents < tags.height).all(),
            "its sample of documents is out of order",
        )
        weights = np.ones(tags.height, np.float32)
        if "memory.weights" in stored.tensors:
            weights = stored.tensor("memory.weights", np.float32, tags.height)
        stored.require((weights > 0).all(), "a document's weight is out of range")
        order = np.argsort(documents, kind="stable")
        starts = starts_of(np.bincount(documents, minlength=tags.height))
        return cls(Sparse(starts, cells[order] >> _DOCUMENT_BITS, counts[order]), tags, weights)
