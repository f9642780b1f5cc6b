"""Evidence from the nearest training documents, by the cosine of TF-IDF vectors.

A document is looked up twice: by all of its text, and by its lead alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Features
from firth.features.neighbours import BYTE_STEPS, MOST_DOCUMENTS, Nearest, NeighbourIndex, TfIdf
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.source import (
    Candidates,
    Fitter,
    Fold,
    Found,
    Inputs,
    Source,
    Voters,
    spread_evenly,
)

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

# These were tuned on a part of tibsid's train split.
DOCUMENTS_PER_FEATURE = 80
NEAREST = 30
POWER = 3
"""A neighbour's vote is its cosine to this power."""
PROPOSED = 15
_VOTE_STEPS = 2**30


class _Searched(NamedTuple):
    text: Nearest
    lead: Nearest
    votes: tuple[Sparse, Sparse]
    views: tuple[Sparse, Sparse]


@dataclass(frozen=True, eq=False)
class Neighbours:
    KIND: ClassVar = "neighbours"
    NEEDS: ClassVar[tuple[str, ...]] = ()
    SCALES: ClassVar = {
        "vote": (0.0, 1.0),
        "lead_vote": (0, 1),
        "closeness": (0, 1),
        "nearest": (0.1, 1),
        "nearest_lead": (0.1, 1),
    }
    TERMS: ClassVar = [
        ("vote", "nearest"),
        ("vote", "frequency"),
        ("lead_vote", "nearest_lead"),
        ("lead_vote", "closeness"),
    ]

    tf_idf: TfIdf
    index: NeighbourIndex
    voters: Voters

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        if data.setup.forget_documents:
            return None
        rows = data.sample(MOST_DOCUMENTS)
        rows = rows if earlier else data.with_replayed(rows)
        made: dict[NGrams, Self] = {}  # folds that share their features share one index

        def fit(fold: Fold) -> Source:
            if fold.ngrams not in made:
                made[fold.ngrams] = cls._of(data, rows, fold, earlier)
            held = np.flatnonzero(np.isin(rows, fold.held))
            return replace(made[fold.ngrams], index=made[fold.ngrams].index.without(held))

        return fit

    @classmethod
    def _of(cls, data: "TrainingSet", rows: Integers, fold: Fold, earlier: Self | None) -> Self:
        vectors, tagged = fold.tf_idf.take(data.indexed.searchsorted(rows)), data.tagged.take(rows)
        if earlier:
            kept = spread_evenly(earlier.voters.tagged.height, MOST_DOCUMENTS - len(rows))
            vectors = Sparse.joined([vectors, earlier._vectors(kept, fold.ngrams)])
            old_tags = earlier.voters.tagged.take(kept).mapped(data.earlier_columns)
            tagged = Ragged.joined([tagged, old_tags])
        index = NeighbourIndex.of(vectors, 2 * fold.ngrams.width, BYTE_STEPS, DOCUMENTS_PER_FEATURE)
        return cls(TfIdf(fold.ngrams), index, Voters(tagged, len(data.tags.names), _VOTE_STEPS))

    def _vectors(self, rows: Integers, ngrams: NGrams) -> Sparse:
        """With each feature at its place among these other `ngrams`."""
        starts, columns, values = self.index.vectors().take(rows)
        moved = 2 * ngrams.keys.searchsorted(self.tf_idf.ngrams.keys)[columns // 2] + columns % 2
        return Sparse(starts, moved.astype(np.int32), values.astype(np.uint8))

    @cached_property
    def tagged(self) -> Ragged:
        """The tags of the documents in the index. One that is held out has none."""
        tagged = self.voters.tagged
        return tagged.where(np.isfinite(self.index.postings.bias)[tagged.rows])

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """How many of those have each tag."""
        return np.bincount(self.tagged.values, minlength=self.voters.tags)

    def search(self, features: Features) -> Found:
        views = self.tf_idf.views(features.matrix)
        text, lead = (self.index.nearest(view, NEAREST) for view in views)
        votes = self._votes(text), self._votes(lead)
        proposed = self.voters.winners(votes[0].beside(votes[1], 0), PROPOSED)
        return Found(proposed, _Searched(text, lead, votes, views))

    def _votes(self, nearest: Nearest) -> Sparse:
        """Each row adds up to 1."""
        weights = (nearest.cosines / (nearest.cosines[:, :1] + 1e-9)) ** POWER
        weights /= weights.sum(axis=1, keepdims=True) + 1e-9
        return self.voters.votes(nearest.documents, weights)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        text, lead, votes, _ = found.details
        # A sum of fourth powers is close to that of the nearest document that has the tag.
        powers = self.voters.votes(text.documents, np.square(np.square(text.cosines)))
        vote, lead_vote, closeness = (
            np.sqrt(self.voters.totals(each, candidates.tags).clip(0, 1))
            for each in (*votes, powers)
        )
        return {
            "vote": vote,
            "lead_vote": lead_vote,
            "closeness": np.sqrt(np.sqrt(closeness)),
            "nearest": np.sqrt(text.cosines[:, 0])[candidates.rows],
            "nearest_lead": np.sqrt(lead.cosines[:, 0])[candidates.rows],
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        near = np.union1d(*(each.documents[each.cosines > 0] for each in found.details[:2]))
        having = int(np.count_nonzero(self.voters.tagged.take(near).values == tag))
        only = "only " * (weight < 0 < having)
        words = f"on {only}{having} of the {len(near)} nearest training documents"
        return [Evidence(words, weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        starts, tags = self.voters.tagged
        tagged = {"neighbours.tag_starts": starts, "neighbours.tags": tags}
        return self.index.postings.tensors("neighbours") | tagged

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        tagged = stored.ragged("neighbours.tag_starts", "neighbours.tags", tags)
        shape = 2 * ngrams.width, tagged.height
        postings = InvertedIndex.restore(stored, "neighbours", *shape, BYTE_STEPS**-2)
        return cls(TfIdf(ngrams), NeighbourIndex(postings), Voters(tagged, tags, _VOTE_STEPS))
