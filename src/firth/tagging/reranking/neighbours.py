"""Evidence from the nearest training documents, by the cosine of TF-IDF vectors.

A document is looked up twice: by all of its text, and by its lead alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Batch
from firth.features.hashing import FAMILY_WEIGHTS, Family, families_of
from firth.features.ngrams import NGrams
from firth.features.product import Table
from firth.features.pruning import largest, unit_rows
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled

# On a part of tibsid's train split, three times as many features and documents add 0.2 points of
# nDCG@5, and 40 MB.
TEXT_FEATURES, LEAD_FEATURES = 64, 32
"""A document's strongest are kept, in the index and in a query."""
DOCUMENTS_PER_FEATURE = 80
NEAREST = 30
POWER = 3
"""A neighbour's vote is its cosine to this power."""
PROPOSED = 15
MOST_DOCUMENTS = 100_000
_STEPS, _VOTE_STEPS = 255, 2**30


class TfIdf(NamedTuple):
    """What turns each of the first stage's values into TF-IDF, for the text and for the lead."""

    text: NDArray[np.float32]
    lead: NDArray[np.float32]

    @classmethod
    def of(cls, ngrams: NGrams) -> Self:
        families, scales = families_of(ngrams.keys), ngrams.scales.astype(np.float32)
        factors = np.zeros(ngrams.width + 1, np.float32)  # the last serves all later features
        wanted = FAMILY_WEIGHTS[families] * ngrams.idf(ngrams.documents)
        np.divide(wanted, scales, factors[:-1], where=scales > 0)
        return cls(factors, factors * np.append(families >= Family.LEAD_WORD, False))

    def views(self, matrix: Sparse) -> list[Sparse]:
        """The documents' texts and their leads. Feature f becomes 2f and 2f + 1 in these."""
        found = []
        for view, (factors, k) in enumerate(zip(self, (TEXT_FEATURES, LEAD_FEATURES), strict=True)):
            values = factors.take(matrix.columns, mode="clip")
            np.multiply(values, matrix.values, values, dtype=np.float32)
            starts, columns, values = unit_rows(largest(matrix._replace(values=values), k))
            found.append(
                Sparse(starts, 2 * columns + view, np.ceil(values * _STEPS).astype(np.int32))
            )
        return found

    def indexed(self, matrix: Sparse) -> Sparse:
        """Documents as the index keeps them."""
        text, lead = self.views(matrix)
        both = text.beside(lead, 0)
        return both._replace(values=both.values.astype(np.uint8))


class _Nearest(NamedTuple):
    documents: NDArray[np.int32]
    cosines: Floats

    def votes(self) -> Sparse:
        """Each row adds up to 1."""
        weights = (self.cosines / (self.cosines[:, :1] + 1e-9)) ** POWER
        return self.weighted(weights / (weights.sum(axis=1, keepdims=True) + 1e-9))

    def weighted(self, weights: Floats) -> Sparse:
        return Sparse.of_rows(self.documents, np.rint(weights * _VOTE_STEPS).astype(np.int32))


@dataclass(frozen=True, eq=False)
class Neighbours:
    KIND: ClassVar = "neighbours"
    TERMS: ClassVar = [
        ("vote", "nearest"),
        ("vote", "logit"),
        ("vote", "frequency"),
        ("lead_vote", "nearest_lead"),
        ("lead_vote", "logit"),
        ("lead_vote", "closeness"),
    ]

    index: Table
    """Features × documents."""
    tagged: Ragged
    tags: int
    tf_idf: TfIdf

    @classmethod
    def of(cls, documents: Sparse, tagged: Ragged, tags: int, ngrams: NGrams) -> Self:
        """From what `TfIdf.indexed` gave."""
        rows = largest(documents.transposed(2 * ngrams.width), DOCUMENTS_PER_FEATURE)
        return cls(Table.of(rows, documents.height, _STEPS**-2), tagged, tags, TfIdf.of(ngrams))

    def documents(self, rows: Integers, places: Integers) -> Sparse:
        """These documents as `TfIdf.indexed` gave them, with n-gram f moved to `places[f]`."""
        starts, columns, values = self.index.rows.transposed(self.index.width).take(rows)
        moved = 2 * places[columns // 2] + columns % 2
        return Sparse(starts, moved.astype(np.int32), values.astype(np.uint8))

    def without(self, documents: Integers) -> Self:
        bias = np.zeros(self.index.width, np.float32)
        bias[documents] = -np.inf
        return replace(self, index=replace(self.index, bias=bias))

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        found = (self.index.best(view, NEAREST) for view in self.tf_idf.views(matrix))
        text, lead = (_Nearest(each.columns, each.values.clip(0, 1)) for each in found)
        votes = text.votes(), lead.votes()
        best = self._tags.best(votes[0].beside(votes[1], 0), PROPOSED)
        return Found(np.where(best.values > 0, best.columns, np.int32(-1)), (text, lead, votes))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        text, lead, votes = found.details
        # A sum of fourth powers is close to that of the nearest document that has the tag.
        vote, lead_vote, closeness = (
            np.sqrt(self._tags.best(each, 0, candidates.tags).asked.clip(0, 1))
            for each in (*votes, text.weighted(np.square(np.square(text.cosines))))
        )
        return {
            "vote": vote,
            "lead_vote": lead_vote,
            "closeness": np.sqrt(np.sqrt(closeness)),
            "nearest": scaled(np.sqrt(text.cosines[:, 0]), 0.1, 1)[candidates.rows],
            "nearest_lead": scaled(np.sqrt(lead.cosines[:, 0]), 0.1, 1)[candidates.rows],
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        near = np.union1d(*(each.documents[each.cosines > 0] for each in found.details[:2]))
        having = np.count_nonzero(self.tagged.take(near).values == tag)
        words = f"on {having} of the {len(near)} nearest training documents"
        return [Evidence(words, weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        starts, tags = self.tagged
        tagged = {"neighbours.tag_starts": starts, "neighbours.tags": tags}
        return self.index.tensors("neighbours") | tagged

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        tagged = stored.ragged("neighbours.tag_starts", "neighbours.tags", tags)
        index = Table.restore(stored, "neighbours", 2 * ngrams.width, tagged.height, _STEPS**-2)
        return cls(index, tagged, tags, TfIdf.of(ngrams))

    @cached_property
    def _tags(self) -> Table:
        return Table.of(Sparse.of_ones(self.tagged), self.tags, 1 / _VOTE_STEPS)
