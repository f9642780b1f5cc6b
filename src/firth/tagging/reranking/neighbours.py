"""Evidence from the nearest training documents, by the cosine of their strongest features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.features.bags import Batch
from firth.features.kind import VALUE_STEPS
from firth.features.pruning import largest
from firth.ragged import Integers, Ragged, Sparse
from firth.storage import Stored
from firth.tagging.method import TagSet
from firth.tagging.product import Table
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled

# These were tuned on a part of tibsid's train split.
NEAREST = 30
FEATURES = 200
"""Of each document, in the index and in a query."""
DOCUMENTS_PER_FEATURE = 200
POWER = 3
"""A neighbour's vote is its cosine to this power."""
PROPOSED = 15
MOST_DOCUMENTS = 100_000
_STEPS = 2**14


def strongest(matrix: Sparse) -> Sparse:
    """Documents as the index keeps them."""
    kept = largest(matrix, FEATURES)
    return kept._replace(values=(kept.values * (_STEPS / VALUE_STEPS)).astype(np.int16))


@dataclass(frozen=True, eq=False)
class Neighbours:
    KIND: ClassVar = "neighbours"
    TERMS: ClassVar = [("vote", "nearest"), ("vote", "logit"), ("vote", "frequency")]

    index: Table
    """Features × documents."""
    tagged: Ragged
    tags: int

    @classmethod
    def of(cls, documents: Sparse, tagged: Ragged, tags: int, features: int) -> Self:
        """From what `strongest` gave."""
        rows = largest(documents.transposed(features), DOCUMENTS_PER_FEATURE)
        return cls(Table.of(rows, documents.height, 1 / (_STEPS * VALUE_STEPS)), tagged, tags)

    def documents(self) -> Sparse:
        return self.index.rows.transposed(self.index.width)

    def without(self, documents: Integers) -> Self:
        bias = np.zeros(self.index.width, np.float32)
        bias[documents] = -np.inf
        return type(self)(Table(self.index.rows, bias, self.index.unit), self.tagged, self.tags)

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        near, cosines, _ = self.index.best(largest(matrix, FEATURES), NEAREST)
        cosines = np.maximum(cosines, 0)
        weights = (cosines / (cosines[:, :1] + 1e-9)) ** POWER
        shares = weights / (weights.sum(axis=1, keepdims=True) + 1e-9)
        votes = Sparse.of_rows(near, np.rint(shares * VALUE_STEPS).astype(np.int32))
        best = self._tags.best(votes, PROPOSED)
        return Found(np.where(best.values > 0, best.columns, np.int32(-1)), (votes, cosines[:, 0]))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        votes, nearest = found.details
        return {
            "vote": scaled(np.sqrt(self._tags.best(votes, 0, candidates.tags).asked), 0, 1),
            "nearest": scaled(np.sqrt(nearest), 0.1, 0.9)[candidates.rows],
        }

    def describe(self, found: Found, candidates: Candidates, tag: int, tags: TagSet) -> str:
        near = found.details[0].columns[found.details[0].values > 0]
        having = np.count_nonzero(self.tagged.take(near).values == tag)
        return f"on {having} of the {len(near)} nearest training documents"

    def tensors(self) -> dict[str, NDArray[Any]]:
        tagged = {
            "neighbours.tag_starts": self.tagged.starts,
            "neighbours.tags": self.tagged.values,
        }
        return self.index.tensors("neighbours") | tagged

    @classmethod
    def restore(cls, stored: Stored, tags: int, features: int) -> Self:
        tagged = stored.ragged("neighbours.tag_starts", "neighbours.tags", tags)
        index = Table.restore(
            stored, "neighbours", features, tagged.height, 1 / (_STEPS * VALUE_STEPS)
        )
        return cls(index, tagged, tags)

    @cached_property
    def _tags(self) -> Table:
        return Table.of(Sparse.of_ones(self.tagged), self.tags, 1 / VALUE_STEPS)
