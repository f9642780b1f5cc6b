"""What takes back the effect of a document's guessed tags on its own margins.

A model is surer of a document that it has learned, even if the guess was wrong. So each such
document has a feature of its own, whose weights give it the margins of a fit that lacked it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import KeyIndex
from firth.features.hashing import Hashes
from firth.features.ngrams import VALUE_STEPS
from firth.features.product import InvertedIndex
from firth.storage import Stored
from firth.tagging.learned import document_hashes


class Corrections(NamedTuple):
    documents: Hashes = np.zeros(0, np.uint64)
    """Rising."""
    steps: Sparse = Sparse.of_ones(Ragged.empty(), np.int16)
    """Documents × tags, in the steps of the weights."""

    def features(self, bags: Sparse) -> Sparse:
        """A row for each bag, which is empty unless its document is one of these."""
        places = KeyIndex(self.documents).find(document_hashes(bags))[:, None]
        rows = Sparse.of_rows(places, np.full(len(places), VALUE_STEPS, np.int32))
        return rows.where(rows.columns >= 0)

    def renumbered(self, tags: Integers) -> "Corrections":
        return self._replace(steps=self.steps._replace(columns=tags[self.steps.columns]))

    def without(self, documents: Hashes) -> "Corrections":
        kept = np.flatnonzero(~np.isin(self.documents, documents))
        return Corrections(self.documents[kept], self.steps.take(kept))

    def tensors(self, tags: int) -> dict[str, NDArray[Any]]:
        steps = InvertedIndex.of(self.steps, tags).tensors("corrections")
        return steps | {"corrections.documents": self.documents} if len(self.documents) else {}

    @classmethod
    def restore(cls, stored: Stored, tags: int) -> Self:
        if "corrections.documents" not in stored.tensors:
            return cls()
        documents = stored.tensor("corrections.documents", np.uint64, None)
        stored.require((documents[1:] > documents[:-1]).all(), "its corrections are out of order")
        steps = InvertedIndex.restore(stored, "corrections", len(documents), tags, 1, signed=True)
        return cls(documents, steps.rows)
