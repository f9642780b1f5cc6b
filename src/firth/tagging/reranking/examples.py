"""Evidence from the training documents that are nearest by an encoder.

Their votes come from kernel ridge regression among them alone (Bottou and Vapnik, 1992), so that
near copies share one vote.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.features.bags import Batch
from firth.features.ngrams import NGrams
from firth.features.product import Table
from firth.features.sentence_vectors import LENGTH, Steps
from firth.storage import Stored, pack_strings
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled
from firth.tagging.reranking.whitening import Whitening, are_set, cosines, highest

# These three were tuned on parts of the train splits of banking, cooking, arxiv and mathse.
NEAREST = 48
BANDWIDTH, RIDGE = 0.4, 0.1
"""The kernel is exp((cosine - 1) / bandwidth)."""
PROPOSED = 8
MOST_EXAMPLES = 30_000
NAMED = 3
"""An explanation names this many."""
_VOTE_STEPS = 2**24
_AT_ONCE = 128


class _Nearest(NamedTuple):
    """Documents × `NEAREST`."""

    examples: NDArray[np.int32]
    cosines: Floats
    votes: Floats
    """A row adds up to 1, and some may be negative."""

    def weighted(self, weights: Floats) -> Sparse:
        return Sparse.of_rows(self.examples, np.rint(weights * _VOTE_STEPS).astype(np.int32))


@dataclass(frozen=True, eq=False)
class Examples:
    KIND: ClassVar = "examples"
    TERMS: ClassVar = [
        ("example_vote", "nearest_example"),
        ("example_vote", "logit"),
        ("example_vote", "frequency"),
    ]

    vectors: Steps
    tagged: Ragged
    captions: list[str]
    """How each is named in an explanation; empty unless the user asked for quotations."""
    tags: int
    whitening: Whitening

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        documents = self.whitening(batch.vectors)
        runs = np.split(documents, range(_AT_ONCE, len(documents), _AT_ONCE))
        nearest = _Nearest(*map(np.concatenate, zip(*map(self._nearest, runs), strict=True)))
        best = self._tags.best(nearest.weighted(nearest.votes), PROPOSED)
        return Found(np.where(best.values > 0, best.columns, np.int32(-1)), nearest)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        nearest = found.details
        votes = self._tags.best(nearest.weighted(nearest.votes), 0, candidates.tags).asked
        return {
            "example_vote": np.sqrt(votes.clip(0, 1)),
            "nearest_example": scaled(nearest.cosines[candidates.rows, 0], 0, 1) * (votes > 0),
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        """The examples that have the tag share the weight as they did the vote."""
        examples, _, votes = (each[0] for each in found.details)
        own = self.tagged.take(examples)
        places = own.rows[own.values == tag]
        places = places[np.argsort(-votes[places], kind="stable")[: (votes[places] > 0).sum()]]
        shares = (weight * votes[places] / votes[places].sum()).tolist()
        captions = takewhile(bool, (self.captions[at] for at in examples[places[:NAMED]].tolist()))
        parts = [
            Evidence(f"like {caption}", share, kind=self.KIND)
            for caption, share in zip(captions, shares, strict=False)
        ]
        if rest := shares[len(parts) :]:
            words = f"like {len(rest)}{' more' * bool(parts)} of its examples"
            parts.append(Evidence(words, sum(rest), kind=self.KIND))
        return parts

    def tensors(self) -> dict[str, NDArray[Any]]:
        return self.whitening.tensors() | {
            "examples.vectors": self.vectors,
            "examples.tag_starts": self.tagged.starts,
            "examples.tags": self.tagged.values,
            "examples.captions": pack_strings(self.captions),
        }

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        whitening, captions = Whitening.restore(stored), stored.strings("examples.captions")
        vectors = stored.tensor("examples.vectors", np.int16, len(captions), len(whitening.centre))
        tagged = stored.ragged("examples.tag_starts", "examples.tags", tags)
        stored.require(0 < len(captions) == tagged.height, "its examples and their tags differ")
        return cls(vectors, tagged, captions, tags, whitening)

    def _nearest(self, documents: NDArray[np.float32]) -> _Nearest:
        every = cosines(documents, self._whitened)
        examples = highest(every, NEAREST)
        near, vectors = np.take_along_axis(every, examples, 1), self._whitened[examples]
        among = _kernel(vectors @ vectors.transpose(0, 2, 1) / LENGTH**2)
        among += RIDGE * np.eye(examples.shape[1])
        votes = np.linalg.solve(among, _kernel(near)[:, :, None])[:, :, 0]
        votes *= are_set(documents)[:, None] / np.maximum(votes.sum(axis=1, keepdims=True), 1e-3)
        return _Nearest(examples, near.astype(np.float64), votes.astype(np.float64))

    @cached_property
    def _whitened(self) -> NDArray[np.float32]:
        return self.whitening(self.vectors)

    @cached_property
    def _tags(self) -> Table:
        return Table.of(Sparse.of_ones(self.tagged), self.tags, 1 / _VOTE_STEPS)


def _kernel(cosines: NDArray[Any]) -> Floats:
    return np.asarray(np.exp((cosines.astype(np.float64) - 1) / BANDWIDTH))
