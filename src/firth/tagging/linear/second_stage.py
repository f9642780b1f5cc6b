"""Make the second stage's sources from a training set, with or without its held-out documents."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.ngrams import NGrams
from firth.tagging.linear.encoded import Encoded
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.method import TagSet
from firth.tagging.reranking import neighbours
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.names import Names
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.other_tags import OtherTags
from firth.tagging.reranking.source import Source
from firth.tagging.reranking.stage import SOURCES, AnySource

# On parts of the train splits of tibsid and mathse, deeper lists changed nothing that is shown.
_FEW_TAGS, _DEPTHS = 5_000, (16, 48)


def depth_for(tags: TagSet) -> int:
    """How many of the first stage's best become candidates."""
    return _DEPTHS[len(tags.names) > _FEW_TAGS]


@dataclass(frozen=True, eq=False)
class SourceMaker:
    data: TrainingSet
    base: LinearModel | None
    """A model whose sources are added to."""
    keeps_documents: bool
    encoded: Encoded | None

    @property
    def kinds(self) -> list[str]:
        useless = {
            Names.KIND: not len(self.data.names.keys),
            Neighbours.KIND: not self.keeps_documents,
            Centroids.KIND: not self.encoded,
            Examples.KIND: not (self.encoded and self.keeps_documents),
        }
        return [kind for kind in SOURCES if not useless.get(kind)]

    @property
    def depth(self) -> int:
        return depth_for(self.data.tags)

    @property
    def indexed(self) -> Integers:
        """The rows that become neighbours, starting with the training set's `order`."""
        data = self.data
        share = -(-neighbours.MOST_DOCUMENTS * data.new // data.tags.documents)
        replayed = np.arange(
            data.new, data.new if self._earlier(Neighbours) else data.tagged.height
        )
        return np.append(data.order[:share], replayed)

    def counts(self, held: Integers) -> NDArray[np.int64]:
        """Each tag's documents. `held` are places in the training set's `order`, as below."""
        tags = self.data.tagged.take(self.data.order[held]).values
        return self.data.tags.counts - np.bincount(tags, minlength=len(self.data.tags.names))

    def sources(
        self, kinds: list[str], held: Integers, ngrams: NGrams, index: Neighbours | None
    ) -> list[Source]:
        data, base = self.data, self.base
        counted = np.ones(data.tagged.height, np.bool_)
        counted[data.order[held]] = False
        made: list[Source] = []
        if Names.KIND in kinds:
            rows = self._own_rows(Names, counted)
            matches, tagged = data.name_matches.take(rows), data.tagged.take(rows)
            made.append(data.names.learned(matches, tagged, ngrams, self._earlier(Names)))
        if Neighbours.KIND in kinds and index:
            made.append(index.without(held[held < len(self.indexed)]) if len(held) else index)
        if OtherTags.KIND in kinds:
            old = base and self._earlier(OtherTags)
            earlier = (old, self._columns(), base.tags.counts) if base and old else None
            tagged = data.tagged.take(self._own_rows(OtherTags, counted))
            made.append(OtherTags.of(tagged, self.counts(held), earlier))
        if self.encoded:
            made.append(centroids := self.encoded.centroids(data.order[held]))
            if Examples.KIND in kinds:
                made.append(self.encoded.examples(data.order[held], centroids))
        return made

    def index(self, documents: Sparse, ngrams: NGrams) -> Neighbours:
        """`documents` are the rows of `indexed`. Earlier neighbours fill the room that is left."""
        tagged = self.data.tagged.take(self.indexed)
        if self.base and (old := self._earlier(Neighbours)):
            room = min(old.tagged.height, neighbours.MOST_DOCUMENTS - documents.height)
            kept = np.linspace(0, old.tagged.height - 1, max(room, 0)).astype(np.intp)
            places = ngrams.keys.searchsorted(self.base.scorer.ngrams.keys)
            documents = Sparse.joined([documents, old.documents(kept, places)])
            tagged = Ragged.joined([tagged, old.tagged.take(kept).mapped(self._columns())])
        return Neighbours.of(documents, tagged, len(self.data.tags.names), ngrams)

    def _earlier(self, kind: type[AnySource]) -> AnySource | None:
        stage = self.base.second_stage if self.base else None
        return stage.source(kind) if stage else None

    def _own_rows(self, kind: type[Source], counted: NDArray[np.bool_]) -> Integers:
        """An earlier source has already counted the replayed rows."""
        return np.flatnonzero(counted[: self.data.new] if self._earlier(kind) else counted)

    def _columns(self) -> Integers:
        return self.data.tags.columns_of(self.base.tags.names if self.base else [])
