"""Rank candidates by their first logit plus one term for each pair of inputs."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.errors import FirthError
from firth.features.bags import Features
from firth.features.ngrams import NGrams
from firth.features.passages import Form
from firth.features.product import Best
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.additive import Additive
from firth.tagging.reranking.catalogue.profiles import Profiles
from firth.tagging.reranking.catalogue.related import Related
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.names import Names
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.other_tags import OtherTags
from firth.tagging.reranking.source import (
    AnySource,
    Candidates,
    Found,
    Inputs,
    Scales,
    Source,
    source_among,
)

SOURCES: dict[str, type[Source]] = {
    kind.KIND: kind
    for kind in (Names, Neighbours, OtherTags, Profiles, Related, Centroids, Examples)
}
BASE_SCALES: Scales = {"logit": (-9, 3), "frequency": (0, 9), "form": (0, max(Form).value)}
_TAG_INPUTS = ("frequency", "coherence")
"""They describe the tag's training documents, whatever the text. An explanation joins them."""
BASE_TERMS = [("logit", "frequency"), ("logit", "form")]
_SPARE = "spare_tables"


class Proposals(NamedTuple):
    """The tags that the sources want among each document's candidates."""

    found: list[Found]
    columns: NDArray[np.int32]
    """Side by side, with repeats and gaps."""
    is_distinct: NDArray[np.bool_]

    @property
    def tags(self) -> Ragged:
        return Ragged.of_lengths(self.is_distinct.sum(axis=1), self.columns[self.is_distinct])


class Shortlist(NamedTuple):
    """Each document's `columns` are the first stage's best, then the sources' proposals."""

    columns: NDArray[np.int32]
    logits: Doubles
    """The first stage's; -inf for a tag that stands in the row twice."""
    listed: NDArray[np.bool_]
    """Which are candidates."""
    candidates: Candidates
    inputs: Inputs
    """From 0 to 1."""


class Reranked(NamedTuple):
    """A tag that is no candidate keeps its first logit, lowered to stay behind all that are."""

    shortlist: Shortlist
    logits: Doubles
    """Of the candidates."""
    lowering: Doubles
    """For each document."""

    def best(self, k: int) -> tuple[NDArray[np.int32], Doubles, NDArray[np.float32]]:
        """Each document's best tags, their logits, and its nearness."""
        found = self.shortlist
        logits = found.logits + self.lowering[:, None]
        logits[found.listed] = self.logits
        order = np.argsort(-logits, axis=1, kind="stable")[:, :k]
        rows = np.arange(len(order))[:, None]
        columns = found.columns[rows, order]
        firsts = found.candidates.tags.find(Ragged.of_rows(columns[:, :1]))
        return columns, logits[rows, order], nearness(found.inputs, firsts)

    def logits_of(self, tags: Ragged, first_logits: Doubles) -> Doubles:
        places = self.shortlist.candidates.tags.find(tags)
        return np.where(places >= 0, self.logits[places], first_logits + self.lowering[tags.rows])


def nearness(inputs: Inputs, firsts: Integers) -> NDArray[np.float32]:
    """For the candidates at these places, the encoder's cosine with the nearest training document,
    or with the tag's centroid in a model that has forgotten those. 0 with no encoder."""
    cosines = inputs.get("nearest_example", inputs.get("cosine"))
    return (np.zeros(len(firsts)) if cosines is None else cosines[firsts]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SecondStage:
    """Its steps are `search`, `shortlist`, and then `rerank` or `explain`."""

    sources: list[Source]
    depth: int
    """How many of the first stage's best become candidates."""
    additive: Additive
    total_count: int | None = None
    """What the tags' counts added up to where the tables were fitted."""
    spare: Additive | None = None
    """Tables that were fitted without `Neighbours`, for an update that forgets the documents.
    The others lean on it, and would give wrong chances."""

    def on_spare_tables(self) -> Self:
        if self.spare is None:
            return self
        kinds = without_neighbours([source.KIND for source in self.sources])
        sources = [source for source in self.sources if source.KIND in kinds]
        return replace(self, sources=sources, additive=self.spare, spare=None)

    def source(self, kind: type[AnySource]) -> AnySource | None:
        return source_among(self.sources, kind)

    def search(self, features: Features) -> Proposals:
        found = [source.search(features) for source in self.sources]
        none = np.zeros((features.bags.height, 0), np.int32)
        columns = np.sort(np.hstack([none, *(each.proposed for each in found)]), axis=1)
        is_distinct = columns >= 0
        is_distinct[:, 1:] &= columns[:, 1:] != columns[:, :-1]
        return Proposals(found, columns, is_distinct)

    def shortlist(
        self, proposals: Proposals, first: Best, forms: Integers, tag_counts: Integers
    ) -> Shortlist:
        """`first` has the first stage's best, `depth` or more, and the proposals' logits."""
        depth, width, (rows, slots) = (
            self.depth,
            first.columns.shape[1],
            proposals.is_distinct.nonzero(),
        )
        columns = np.hstack([first.columns, proposals.columns])
        logits, listed = np.full(columns.shape, -np.inf), np.zeros(columns.shape, np.bool_)
        logits[:, :width], listed[:, : min(depth, width)] = first.values, True
        logits[rows, width + slots], listed[rows, width + slots] = first.asked, True
        # A tag that stands twice keeps its first place if that is a candidate's, else its second.
        twice, ranks = (first.columns[rows] == proposals.columns[rows, slots, None]).nonzero()
        dropped = rows[twice], np.where(ranks < depth, width + slots[twice], ranks)
        logits[dropped], listed[dropped] = -np.inf, False

        tags = Ragged.of_lengths(listed.sum(axis=1), columns[listed])
        tops = first.columns[:, :depth], first.values[:, :depth]
        by_kind = dict(zip((each.KIND for each in self.sources), proposals.found, strict=True))
        inputs: Inputs = {}
        candidates = Candidates(
            tags, tags.rows, logits[listed], *tops, tag_counts,
            sources=self.sources, found=by_kind, inputs=inputs, used=self.additive.scales,
        )  # fmt: skip
        inputs |= {
            "logit": candidates.logits,
            "frequency": np.log1p(self._as_fitted(tag_counts, tags.values)),
            "form": forms[candidates.rows],
        }
        for source, found in zip(self.sources, proposals.found, strict=True):
            inputs |= source.inputs(found, candidates)
        scaled = self.additive.scaled(inputs)
        return Shortlist(columns, logits, listed, candidates, scaled)

    def _as_fitted(self, tag_counts: Integers, tags: Integers) -> Doubles:
        """These tags' counts in a corpus of the size that the tables know.

        The tables read a count as a share of the documents, so more documents would make every tag
        seem commoner. A tag has its first document in a corpus of any size.
        """
        growth = max(tag_counts.sum() / self.total_count, 1) if self.total_count else 1
        counts = tag_counts[tags]
        return np.asarray(np.minimum(counts, 1 + (counts - 1) / growth))

    def rerank(self, shortlist: Shortlist) -> Reranked:
        candidates = shortlist.candidates
        logits = candidates.logits + self.additive(shortlist.inputs)
        lowest = np.minimum.reduceat(logits, candidates.tags.starts[:-1])
        lowering = np.minimum(lowest - candidates.best_logits[:, -1] - 1e-9, 0)
        return Reranked(shortlist, logits, lowering)

    def explain(
        self, found: Shortlist, tags: TagSet, columns: Integers, biases: Doubles, words: Doubles
    ) -> tuple[Doubles, Doubles, list[list[Evidence]]]:
        """For one document's tags: their biases and what their words add, which come in as the
        first stage has them, and the other parts of their logits.

        A source's part is what the logit gains when it is heard after those before it.
        """
        places = found.candidates.tags.find(Ragged.of_rows(columns[None]))
        lowering = float(self.rerank(found).lowering[0])
        inputs = {name: values[places] for name, values in found.inputs.items()}
        always = *BASE_SCALES, *_TAG_INPUTS

        def heard(*names: str) -> Inputs:
            return {name: each * (name in (*always, *names)) for name, each in inputs.items()}

        rest = self.additive(heard())
        # The tables stretch the words' part too, unless that would turn it round.
        wordless = heard() | self.additive.scaled({"logit": biases})
        stretch = rest - self.additive(wordless)
        stretch *= words * (words + stretch) > 0
        # What a tag gets with no words and no training documents belongs to its bias.
        offsets = self.additive(wordless | dict.fromkeys(_TAG_INPUTS, np.zeros(len(biases))))
        frequency = rest - stretch - offsets
        # A name and a profile overlap. Heard after the name, a profile that matches would seem
        # to count against its tag.
        sources = sorted(self.sources, key=lambda source: source.KIND != Profiles.KIND)
        so_far = accumulate(list(source.SCALES) for source in sources)
        parts = np.diff([rest, *(self.additive(heard(*names)) for names in so_far)], axis=0)
        results = []
        for at, tag in enumerate(columns.tolist()):
            if places[at] < 0:
                results.append([Evidence("not a candidate", lowering, kind="tags")])
                continue
            evidence = []
            for source, part in zip(sources, parts, strict=True):
                each = found.candidates.found[source.KIND]
                evidence += source.evidence(each, found.candidates, tag, tags, float(part[at]))
            common = f"on {tags.counts[tag]:,} of {tags.documents:,} training documents"
            evidence.append(Evidence(common, float(frequency[at]), kind="frequency"))
            results.append(evidence)
        return biases + offsets * (places >= 0), words + stretch * (places >= 0), results

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, tensors = self.additive.contents("second_stage")
        for source in self.sources:
            tensors |= source.tensors()
        own = {"sources": [source.KIND for source in self.sources], "depth": self.depth}
        own |= {"total_count": self.total_count} if self.total_count else {}
        settings = {"second_stage": settings | own}
        if self.spare:
            settings[_SPARE], spare = self.spare.contents(_SPARE)
            tensors |= spare
        return settings, tensors

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self | None:
        if (settings := stored.settings.get("second_stage")) is None:
            return None
        kinds, depth = settings["sources"], settings["depth"]
        additive = Additive.restore(stored, "second_stage")
        spare = Additive.restore(stored, _SPARE) if _SPARE in stored.settings else None
        if unknown := {*kinds, *additive.scales} - {*SOURCES, *scales_of(list(SOURCES))}:
            raise FirthError(
                f"this firth has no source {min(unknown)!r}. Upgrade firth to open it."
            )
        are_given = all(
            {*BASE_SCALES} <= {*tables.scales} <= {*scales_of(own)}
            for tables, own in ((additive, kinds), (spare, without_neighbours(kinds)))
            if tables
        )
        is_whole = (
            are_given and len({*kinds}) == len(kinds) and isinstance(depth, int) and depth > 0
        )
        is_whole = is_whole and supported(kinds) == kinds
        total = settings.get("total_count")
        is_count = total is None or (isinstance(total, int) and 0 < total < 2**63)
        stored.require(is_whole and is_count, "its second stage doesn't fit together")
        sources = [SOURCES[kind].restore(stored, tags, ngrams) for kind in kinds]
        return cls(sources, depth, additive, total, spare)


def supported(kinds: list[str]) -> list[str]:
    """Without those that need a source which is not among them."""
    return [kind for kind in kinds if {*SOURCES[kind].NEEDS} <= {*kinds}]


def without_neighbours(kinds: list[str]) -> list[str]:
    return supported([kind for kind in kinds if kind != Neighbours.KIND])


def scales_of(kinds: list[str]) -> Scales:
    return BASE_SCALES | {
        name: scale for kind in kinds for name, scale in SOURCES[kind].SCALES.items()
    }
