"""Evidence from the training documents that are nearest by an encoder.

Their votes come from kernel ridge regression among them alone (Bottou and Vapnik, 1992), so that
near copies share one vote.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.features.bags import Features
from firth.features.ngrams import NGrams
from firth.features.product import highest
from firth.features.sentence_vectors import LENGTH, Steps, are_set, cosines
from firth.storage import Stored, pack_strings
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.source import (
    Candidates,
    Fitter,
    Fold,
    Found,
    Inputs,
    Source,
    Voters,
    source_among,
    spread_evenly,
)
from firth.tagging.reranking.whitening import Whitening
from firth.text import markup

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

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
_CAPTION_LETTERS, _CAPTIONS_AT_ONCE = 80, 5_000


class _Nearest(NamedTuple):
    """Documents × `NEAREST`."""

    examples: NDArray[np.int32]
    cosines: Doubles
    votes: Doubles
    """A row adds up to 1, and some may be negative."""


@dataclass(frozen=True, eq=False)
class Examples:
    KIND: ClassVar = "examples"
    NEEDS: ClassVar[tuple[str, ...]] = ()
    SCALES: ClassVar = {"example_vote": (0.0, 1.0), "nearest_example": (0, 1)}
    TERMS: ClassVar = [
        ("example_vote", "nearest_example"),
        ("example_vote", "logit"),
        ("example_vote", "frequency"),
    ]

    vectors: Steps
    voters: Voters
    captions: list[str]
    """How each is named in an explanation; empty unless the user asked for quotations."""
    whitening: Whitening

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        if not data.encoded or data.setup.forget_documents:
            return None
        sample = data.sample(MOST_EXAMPLES)
        quoted = _captions(data, sample) if data.setup.quote_documents else [""] * len(sample)

        def fit(fold: Fold) -> Source:
            places = np.flatnonzero(~np.isin(sample, fold.held))
            vectors, tagged = data.encoded_rows(sample[places]), data.tagged.take(sample[places])
            captions = [quoted[place] for place in places.tolist()]
            if earlier:
                kept = spread_evenly(len(earlier.captions), MOST_EXAMPLES - len(sample))
                vectors = np.vstack([vectors, earlier.vectors[kept]])
                old_tags = earlier.voters.tagged.take(kept).mapped(data.earlier_columns)
                tagged = Ragged.joined([tagged, old_tags])
                captions += [earlier.captions[place] for place in kept.tolist()]
            centroids = source_among(fold.sources, Centroids)
            assert centroids
            voters = Voters(tagged, len(data.tags.names), _VOTE_STEPS)
            return cls(vectors, voters, captions, centroids.whitening)

        return fit

    def search(self, features: Features) -> Found:
        documents = self.whitening(features.encoded)
        runs = np.split(documents, range(_AT_ONCE, len(documents), _AT_ONCE))
        nearest = _Nearest(*map(np.concatenate, zip(*map(self._nearest, runs), strict=True)))
        votes = self.voters.votes(nearest.examples, nearest.votes)
        return Found(self.voters.winners(votes, PROPOSED), (nearest, votes))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        nearest, votes = found.details
        totals = self.voters.totals(votes, candidates.tags)
        return {
            "example_vote": np.sqrt(totals.clip(0, 1)),
            "nearest_example": nearest.cosines[candidates.rows, 0] * (totals > 0),
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        """The examples that have the tag share the weight as they did the vote."""
        examples, _, votes = (each[0] for each in found.details[0])
        own = self.voters.tagged.take(examples)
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
            "examples.tag_starts": self.voters.tagged.starts,
            "examples.tags": self.voters.tagged.values,
            "examples.captions": pack_strings(self.captions),
        }

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        whitening, captions = Whitening.restore(stored), stored.strings("examples.captions")
        vectors = stored.tensor("examples.vectors", np.int16, len(captions), len(whitening.centre))
        tagged = stored.ragged("examples.tag_starts", "examples.tags", tags)
        stored.require(0 < len(captions) == tagged.height, "its examples and their tags differ")
        return cls(vectors, Voters(tagged, tags, _VOTE_STEPS), captions, whitening)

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


def _kernel(cosines: NDArray[Any]) -> Doubles:
    return np.asarray(np.exp((cosines.astype(np.float64) - 1) / BANDWIDTH))


def _captions(data: "TrainingSet", rows: Integers) -> list[str]:
    return [
        _caption(*fields)
        for run in np.split(rows, range(_CAPTIONS_AT_ONCE, len(rows), _CAPTIONS_AT_ONCE))
        for fields in zip(data.ids.gather(run), *data.texts.take(run)[:2], strict=True)
    ]


def _caption(id: str | None, title: str, text: str) -> str:
    """A document's first words, and its id."""
    words = " ".join(markup.without_html(title or text).split())
    shown = words if len(words) <= _CAPTION_LETTERS else words[: _CAPTION_LETTERS - 1] + "…"
    return f"“{shown}” (id {id[:_CAPTION_LETTERS]})" if id else f"“{shown}”"
