"""What a model keeps of its documents, so that an update learns none twice and forgets few."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, starts_of
from firth.arrays.splitmix import splitmix64
from firth.features.bags import Features
from firth.features.hashing import KEY_BITS, Hashes, word_keys
from firth.features.passages import Texts
from firth.storage import Stored
from firth.tagging.options import FEWEST_HOLDING
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl

REPLAY_SIZE = 1_000
# A stored cell is a key and then its document's number.
_DOCUMENT_BITS = np.uint64(64 - KEY_BITS)


def document_hashes(bags: Sparse) -> Hashes:
    hashes, worded = np.zeros(bags.height, np.uint64), bags.pattern.lengths > 0
    hashes[worded] = np.add.reduceat(bags.columns, bags.starts[:-1][worded])
    return hashes


def tag_hashes(keys: Ragged) -> NDArray[np.uint16]:
    """From the keys of each document's tags, of which it has at least one."""
    return np.asarray(np.add.reduceat(keys.values, keys.starts[:-1]).astype(np.uint16))


class Hashed(NamedTuple):
    """Tagged documents, in the order of their input."""

    documents: Hashes = np.zeros(0, np.uint64)
    tags: NDArray[np.uint16] = np.zeros(0, np.uint16)
    decided: NDArray[np.int64] = np.zeros(0, np.int64)
    """The number of each one's decision, or 0."""

    @classmethod
    def of(cls, batch: "pl.DataFrame", bags: Sparse) -> Self:
        keys = word_keys(batch["tags"].explode().to_list())
        tags = tag_hashes(Ragged.of_lengths(batch["tags"].list.len().to_numpy(), keys))
        decided = batch["decided"].to_numpy() if "decided" in batch else np.zeros(len(tags), int)
        return cls(document_hashes(bags), tags, decided.astype(np.int64))

    @classmethod
    def read(cls, tokenizer: Tokenizer, batches: Iterable["pl.DataFrame"]) -> "Hashed":
        filled = (batch for batch in batches if batch.height)
        return cls.joined([cls.of(b, Features.read(tokenizer, Texts.of(b)).bags) for b in filled])

    @classmethod
    def joined(cls, parts: Sequence["Hashed"]) -> "Hashed":
        return Hashed(*map(np.concatenate, zip(Hashed(), *parts, strict=True)))

    @property
    def keys(self) -> Hashes:
        """A hash of each document together with its tags."""
        return self.documents + self.tags

    def runs(self) -> tuple[Hashes, Integers]:
        """A hash of each few documents in a row, and their places.

        Decisions are taken in the order of their making, which is the same in any input. The
        others are taken as they came, which survives growth, and by hash, which survives sorting.
        """
        order = np.argsort(self.decided, kind="stable")
        given, decided = np.split(order, [np.count_nonzero(self.decided == 0)])
        sequences = given, given[np.argsort(self.documents[given], kind="stable")], decided
        long = (each for each in sequences if len(each) >= FEWEST_HOLDING)
        windows = [sliding_window_view(each, FEWEST_HOLDING) for each in long]
        places = np.vstack([np.zeros((0, FEWEST_HOLDING), np.intp), *windows])
        return splitmix64(splitmix64(self.keys)[places].sum(axis=1)), places


class Fingerprints(NamedTuple):
    """With `--forget-documents` they are of `Hashed.runs`, and so say nothing of one document."""

    documents: Hashes = np.zeros(0, np.uint64)
    tags: NDArray[np.uint16] = np.zeros(0, np.uint16)
    from_decision: NDArray[np.uint8] = np.zeros(0, np.uint8)

    @classmethod
    def of(cls, given: Hashed, *, forgets: bool) -> "Fingerprints":
        documents, tags, decided = given
        if forgets:
            documents, places = given.runs()
            tags, decided = np.zeros(len(places), np.uint16), decided[places[:, 0]]
        return cls().joined(cls(documents, tags, (decided > 0).astype(np.uint8)))

    @property
    def keys(self) -> Hashes:
        return self.documents + self.tags

    def joined(self, other: "Fingerprints") -> "Fingerprints":
        """Sorted, and each once."""
        pairs: Any = zip(self, other, strict=True)
        both = Fingerprints(*map(np.concatenate, pairs))
        return both._at(np.unique(both.keys, return_index=True)[1])

    def without_corrected(self, given: Hashed) -> "Fingerprints":
        """Without the tags that these documents no longer have."""
        is_restated = np.isin(self.keys, given.keys)
        return self._at(np.flatnonzero(is_restated | ~np.isin(self.documents, given.documents)))

    def of_decisions(self) -> "Fingerprints":
        return self._at(np.flatnonzero(self.from_decision))

    def _at(self, places: Integers) -> "Fingerprints":
        return Fingerprints(self.documents[places], self.tags[places], self.from_decision[places])

    def hold(self, given: Hashed) -> NDArray[np.bool_]:
        """Which of these documents were learned with the same tags."""
        own, (runs, places) = self.keys, given.runs()
        held = np.isin(given.keys, own)
        held[places[np.isin(runs, own)]] = True
        return held

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {f"fingerprints.{name}": array for name, array in self._asdict().items()}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        tags = stored.tensor("fingerprints.tags", np.uint16, None)
        from_decision = stored.tensor("fingerprints.from_decision", np.uint8, len(tags))
        documents = stored.tensor("fingerprints.documents", np.uint64, len(tags))
        return cls(documents, tags, from_decision)


class ReplayBuffer(NamedTuple):
    """The bags and tags of a sample of documents, which keep an update from forgetting them.

    They are in random order, so the first few are a sample too.
    """

    bags: Sparse
    tags: Ragged
    weights: NDArray[np.float32]

    @classmethod
    def empty(cls) -> "ReplayBuffer":
        bags = Sparse(np.zeros(1, np.int64), np.zeros(0, np.uint64), np.zeros(0, np.uint8))
        return cls(bags, Ragged.empty(), np.zeros(0, np.float32))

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
