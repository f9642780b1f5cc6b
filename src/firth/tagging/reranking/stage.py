"""Rank candidates by their first logit plus one term for each pair of inputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.errors import FirthError
from firth.features.bags import Batch
from firth.features.ngrams import NGrams
from firth.features.passages import Form
from firth.features.product import Best
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.additive import KNOTS, Additive, Term
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.names import Names
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.other_tags import OtherTags
from firth.tagging.reranking.source import Candidates, Found, Inputs, Source, scaled

SOURCES: dict[str, type[Source]] = {
    kind.KIND: kind for kind in (Names, Neighbours, OtherTags, Centroids, Examples)
}
BASE_TERMS = [("logit", "frequency"), ("logit", "form")]
_BASE_INPUTS = {name for term in BASE_TERMS for name in term}
_LOGITS = -9.0, 3.0
_LOG_DOCUMENTS = 9.0

AnySource = TypeVar("AnySource", bound=Source)
FirstStage = Callable[[int, Ragged], Best]
"""Gives the best k tags of some documents, and the logits of those and of the ones asked for."""


class Shortlist(NamedTuple):
    """Each document's `columns` are the first stage's best, then the sources' proposals."""

    columns: NDArray[np.int32]
    logits: Floats
    """The first stage's; -inf for a tag that stands in the row twice."""
    listed: NDArray[np.bool_]
    """Which are candidates."""
    candidates: Candidates
    found: list[Found]
    inputs: Inputs


def shortlist(
    sources: list[Source], depth: int, k: int, batch: Batch, matrix: Sparse, first: FirstStage,
    tag_counts: NDArray[np.int64],
) -> Shortlist:  # fmt: skip
    """The candidates are the best `depth` and the proposals. Up to `k` tags are kept besides."""
    found = [source.search(batch, matrix) for source in sources]
    proposed = np.hstack([np.zeros((matrix.height, 0), np.int32), *(f.proposed for f in found)])
    proposed.sort(axis=1)
    new = proposed >= 0
    new[:, 1:] &= proposed[:, 1:] != proposed[:, :-1]
    rows, slots = new.nonzero()
    asked = Ragged.of_lengths(new.sum(axis=1), proposed[new])
    best = first(max(depth, k), asked)
    columns, width = np.hstack([best.columns, proposed]), best.columns.shape[1]
    logits, listed = np.full(columns.shape, -np.inf), np.zeros(columns.shape, np.bool_)
    logits[:, :width], listed[:, : min(depth, width)] = best.values, True
    logits[rows, width + slots], listed[rows, width + slots] = best.asked, True
    # A tag that stands twice keeps its first place if that is a candidate's, or else its second.
    twice, ranks = (best.columns[rows] == asked.values[:, None]).nonzero()
    dropped = rows[twice], np.where(ranks < depth, width + slots[twice], ranks)
    logits[dropped], listed[dropped] = -np.inf, False

    tags = Ragged.of_lengths(listed.sum(axis=1), columns[listed])
    tops = best.columns[:, :depth], best.values[:, :depth]
    candidates = Candidates(tags, tags.rows, logits[listed], *tops, tag_counts)
    inputs = {
        "logit": scaled(candidates.logits, *_LOGITS),
        "frequency": scaled(np.log1p(tag_counts[tags.values]), 0, _LOG_DOCUMENTS),
        "form": batch.passages.forms[candidates.rows] / max(Form),
    }
    for source, each in zip(sources, found, strict=True):
        inputs |= source.inputs(each, candidates)
    return Shortlist(columns, logits, listed, candidates, found, inputs)


def nearness(inputs: Inputs, firsts: Integers) -> NDArray[np.float32]:
    """For the candidates at these places, the encoder's cosine with the nearest training document,
    or with the tag's centroid in a model that has forgotten those. 0 with no encoder."""
    cosines = inputs.get("nearest_example", inputs.get("cosine"))
    return (np.zeros(len(firsts)) if cosines is None else cosines[firsts]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SecondStage:
    """A tag that is no candidate keeps its first logit, lowered to stay behind all that are."""

    sources: list[Source]
    depth: int
    additive: Additive

    @classmethod
    def of(cls, sources: list[Source], depth: int, additive: Additive) -> Self:
        """With only these sources' tables."""
        terms = terms_of(source.KIND for source in sources)
        return cls(
            sources, depth, Additive(terms, additive.tables[list(map(additive.terms.index, terms))])
        )

    def source(self, kind: type[AnySource]) -> AnySource | None:
        return next((each for each in self.sources if isinstance(each, kind)), None)

    def best(
        self, batch: Batch, matrix: Sparse, first: FirstStage, tags: TagSet, k: int,
        asked: Ragged | None,
    ) -> tuple[Best, NDArray[np.float32]]:  # fmt: skip
        """Also returns each document's nearness."""
        found = shortlist(self.sources, self.depth, k, batch, matrix, first, tags.counts)
        ours, lowering = self._logits(found)
        logits = found.logits + lowering[:, None]
        logits[found.listed] = ours
        order = np.argsort(-logits, axis=1, kind="stable")[:, : min(k, len(tags.names))]
        rows = np.arange(len(order))[:, None]
        best = Best(found.columns[rows, order], logits[rows, order], np.zeros(0))
        firsts = found.candidates.tags.find(Ragged.of_rows(best.columns[:, :1]))
        near = nearness(found.inputs, firsts)
        if asked is None:
            return best, near
        places = found.candidates.tags.find(asked)
        others = first(0, asked).asked + lowering[asked.rows]
        return best._replace(asked=np.where(places >= 0, ours[places], others)), near

    def explain(
        self, document: Batch, matrix: Sparse, first: FirstStage, tags: TagSet, columns: Ragged,
        biases: Floats,
    ) -> tuple[Floats, Floats, list[list[Evidence]]]:  # fmt: skip
        """For each tag: its bias, what its words add in all, and the other parts of its logit.

        A source's part is what the logit loses when that source has nothing to say.
        """
        found = shortlist(self.sources, self.depth, 0, document, matrix, first, tags.counts)
        places, lowering = found.candidates.tags.find(columns), float(self._logits(found)[1][0])
        inputs = {name: values[places] for name, values in found.inputs.items()}
        silent = {name: values * (name in _BASE_INPUTS) for name, values in inputs.items()}
        rest, words = self.additive(silent), first(0, columns).asked - biases
        # The tables stretch the words' part too, unless that would turn it round.
        wordless = silent | {"logit": scaled(biases, *_LOGITS)}
        stretch = rest - self.additive(wordless)
        stretch *= words * (words + stretch) > 0
        # What a tag gets with no words and no training documents belongs to its bias.
        offsets = self.additive(wordless | {"frequency": np.zeros(len(biases))})
        frequency = rest - stretch - offsets
        parts = [
            self.additive(silent | {name: inputs[name] for term in source.TERMS for name in term})
            - rest
            for source in self.sources
        ]
        results = []
        for at, tag in enumerate(columns.values.tolist()):
            if places[at] < 0:
                results.append([Evidence("not a candidate", lowering, kind="tags")])
                continue
            evidence = []
            for source, each, part in zip(self.sources, found.found, parts, strict=True):
                evidence += source.evidence(each, found.candidates, tag, tags, float(part[at]))
            common = f"on {tags.counts[tag]:,} of {tags.documents:,} training documents"
            evidence.append(Evidence(common, float(frequency[at]), kind="frequency"))
            results.append(evidence)
        return biases + offsets * (places >= 0), words + stretch * (places >= 0), results

    def _logits(self, found: Shortlist) -> tuple[Floats, Floats]:
        """The candidates' logits, and how far each document's other tags are lowered."""
        candidates = found.candidates
        logits = candidates.logits + self.additive(found.inputs)
        lowest = np.minimum.reduceat(logits, candidates.tags.starts[:-1])
        return logits, np.minimum(lowest - candidates.best_logits[:, -1] - 1e-9, 0)

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        kinds = [source.KIND for source in self.sources]
        settings = {
            "sources": kinds,
            "depth": self.depth,
            "terms": list(map(" × ".join, self.additive.terms)),
        }
        tensors = {"second_stage.tables": self.additive.tables}
        for source in self.sources:
            tensors |= source.tensors()
        return {"second_stage": settings}, tensors

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self | None:
        if (settings := stored.settings.get("second_stage")) is None:
            return None
        for kind in settings["sources"]:
            if kind not in SOURCES:
                raise FirthError(f"this firth has no source {kind!r}. Upgrade firth to open it.")
        sources = [SOURCES[kind].restore(stored, tags, ngrams) for kind in settings["sources"]]
        terms, depth = terms_of(settings["sources"]), settings["depth"]
        known = list(map(" × ".join, terms)) == settings["terms"]
        stored.require(
            known and isinstance(depth, int) and depth > 0, "its second stage is unknown"
        )
        tables = stored.tensor("second_stage.tables", np.float64, len(terms), KNOTS, KNOTS)
        stored.require(np.abs(tables).max() < 100, "its second stage is out of range")
        return cls(sources, depth, Additive(terms, tables))


def terms_of(kinds: Iterable[str]) -> list[Term]:
    return BASE_TERMS + [term for kind in kinds for term in SOURCES[kind].TERMS]
