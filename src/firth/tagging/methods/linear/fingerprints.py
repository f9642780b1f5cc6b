"""A hash of each training document and one of its tags, by which an update knows a correction."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.features.hashing import Hashes, word_keys
from firth.ragged import Ragged, Sparse
from firth.storage import Stored


def document_hashes(bags: Sparse) -> Hashes:
    hashes, worded = np.zeros(bags.height, np.uint64), bags.pattern.lengths > 0
    hashes[worded] = np.add.reduceat(bags.columns, bags.starts[:-1][worded])
    return hashes


class Fingerprints(NamedTuple):
    documents: Hashes = np.zeros(0, np.uint64)
    tags: NDArray[np.uint16] = np.zeros(0, np.uint16)

    @classmethod
    def of(cls, documents: Hashes, tagged: Ragged, names: list[str]) -> Self:
        sums = np.add.reduceat(word_keys(names)[tagged.values], tagged.starts[:-1])
        return cls(documents, sums.astype(np.uint16))

    def joined(self, other: Self) -> "Fingerprints":
        documents = np.append(self.documents, other.documents)
        tags = np.append(self.tags, other.tags)
        order = np.lexsort((tags, documents))
        return Fingerprints(documents[order], tags[order])

    def corrections(self, earlier: Self) -> int:
        """How many of these documents the `earlier` ones hold only with other tags."""
        return int((np.isin(self.documents, earlier.documents) & ~self.among(earlier)).sum())

    def among(self, earlier: Self) -> NDArray[np.bool_]:
        """Which of these documents the `earlier` ones hold with the same tags."""
        return np.isin(self.documents + self.tags, earlier.documents + earlier.tags)

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"fingerprints.documents": self.documents, "fingerprints.tags": self.tags}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        if "fingerprints.tags" not in stored.tensors:  # format version 1
            return cls()
        tags = stored.tensor("fingerprints.tags", np.uint16, None)
        return cls(stored.tensor("fingerprints.documents", np.uint64, len(tags)), tags)
