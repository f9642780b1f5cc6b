"""Hashes of the documents that a model has learned, so that an update learns none twice."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse, starts_of
from firth.arrays.splitmix import splitmix64
from firth.features.bags import Batch
from firth.features.hashing import Hashes, word_keys
from firth.features.passages import Texts
from firth.storage import Stored
from firth.tagging.options import FEWEST_HOLDING
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl


def document_hashes(bags: Sparse) -> Hashes:
    hashes, worded = np.zeros(bags.height, np.uint64), bags.pattern.lengths > 0
    hashes[worded] = np.add.reduceat(bags.columns, bags.starts[:-1][worded])
    return hashes


class Hashed(NamedTuple):
    """Tagged documents, in the order of their input."""

    documents: Hashes = np.zeros(0, np.uint64)
    tags: NDArray[np.uint16] = np.zeros(0, np.uint16)
    decided: NDArray[np.int64] = np.zeros(0, np.int64)
    """The number of each one's decision, or 0."""

    @classmethod
    def of(cls, batch: "pl.DataFrame", bags: Sparse) -> Self:
        starts = starts_of(batch["tags"].list.len().to_numpy())[:-1]
        tags = np.add.reduceat(word_keys(batch["tags"].explode().to_list()), starts)
        decided = batch["decided"].to_numpy() if "decided" in batch else np.zeros(len(tags), int)
        return cls(document_hashes(bags), tags.astype(np.uint16), decided.astype(np.int64))

    @classmethod
    def read(cls, tokenizer: Tokenizer, batches: Iterable["pl.DataFrame"]) -> "Hashed":
        filled = (batch for batch in batches if batch.height)
        return cls.joined([cls.of(b, Batch.read(tokenizer, Texts.of(b)).bags) for b in filled])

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
