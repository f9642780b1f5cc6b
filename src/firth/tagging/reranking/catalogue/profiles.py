"""Evidence from all of a tag's training documents: how well their words match the text's.

The nearest documents favour common tags, and often miss a rare tag's only one. Here every document
that shares a feature with the text counts, as far as the neighbours' index lists it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse, runs_of
from firth.features.bags import Features
from firth.features.neighbours import BYTE_STEPS
from firth.features.ngrams import NGrams
from firth.runtime import twins
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.catalogue.products import SHARE_STEPS, plain_profile_sums
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.source import (
    MANY_TAGS,
    Candidates,
    Fitter,
    Fold,
    Found,
    Inputs,
    needed,
)

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Profiles:
    """A tag's profile is the sum of its documents' TF-IDF vectors."""

    KIND: ClassVar = "profile"
    NEEDS: ClassVar[tuple[str, ...]] = (Neighbours.KIND,)
    # The terms were chosen on a part of tibsid's train split.
    SCALES: ClassVar = {
        "profile": (0.0, 1.0),
        "lead_profile": (0, 1),
        "word_share": (0, 1.4),
        "coherence": (0, 1),
    }
    TERMS: ClassVar = [
        ("profile", "letters"),
        ("profile", "coherence"),
        ("profile", "lead_profile"),
        ("lead_profile", "coherence"),
        ("coherence", "frequency"),
        ("word_share", "logit"),
        ("word_share", "frequency"),
    ]

    lengths: NDArray[np.float32]
    """Of each tag's profile, which is longer the more alike its documents are."""

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        return cls._of if len(data.tags.names) > MANY_TAGS or earlier else None

    @classmethod
    def _of(cls, fold: Fold) -> Self:
        neighbours = needed(fold.sources, Neighbours)
        postings, tags = neighbours.index.postings.rows, neighbours.voters.tags
        tagged, squares = Sparse.of_ones(neighbours.tagged).to_scipy(tags), np.zeros(tags)
        for run in runs_of(postings.pattern.lengths, _CELLS_AT_ONCE):
            sums = postings.part(run).to_scipy(tagged.shape[0]) @ tagged
            squares += np.bincount(sums.indices, np.square(sums.data, dtype=np.float64), tags)
        return cls((np.sqrt(squares) / BYTE_STEPS).astype(np.float32))

    def search(self, features: Features) -> Found:
        return Found(np.zeros((features.bags.height, 0), np.int32), None)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        neighbours, tags = needed(candidates.sources, Neighbours), candidates.tags
        views, find = candidates.found[Neighbours.KIND].details.views, plain_profile_sums
        if twins.worth_a_kernel(len(views[0].values)):
            from firth.tagging.reranking.catalogue.kernels import profile_sums as find
        (text, shares), (lead, _) = (
            find(view, neighbours.index.postings.rows, neighbours.tagged, tags, len(self.lengths))
            for view in views
        )
        sizes = neighbours.sizes[tags.values] + 1
        return {
            "profile": np.sqrt(text / np.sqrt(sizes)) / BYTE_STEPS,
            "lead_profile": np.sqrt(lead / np.sqrt(sizes)) / BYTE_STEPS,
            "word_share": np.sqrt(shares / (SHARE_STEPS * BYTE_STEPS)),
            "coherence": self.lengths[tags.values] / sizes,
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        words = f"{'little' if weight < 0 else 'words'} in common with the tag's documents"
        return [Evidence(words, weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"profiles.lengths": self.lengths}

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        return cls(stored.tensor("profiles.lengths", np.float32, tags))
