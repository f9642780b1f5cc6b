"""A training set's vectors by an encoder, and the two sources that are made of them."""

from typing import NamedTuple, Self

import numpy as np

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.hashing import Hashes, word_keys
from firth.features.sentence_vectors import DocumentEncoder, Steps
from firth.features.store import RowStore
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.tagging.linear import memory
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.method import Setup, TagSet
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.reranking.centroids import Centroids, Moments
from firth.tagging.reranking.examples import MOST_EXAMPLES, Examples
from firth.tagging.reranking.names import names_of
from firth.text import markup

_CAPTION_LETTERS = 80
_NAMES = 3  # a tag's name, and its first alternatives
_AT_ONCE = 32  # texts for one task: few enough for Ctrl-C, and to keep every thread busy
_CAPTIONS_AT_ONCE = 5_000


class Earlier(NamedTuple):
    """What an earlier model has of its own documents."""

    columns: Integers
    """The new column of each of its tags."""
    centroids: Centroids
    examples: Examples | None


class Encoded(NamedTuple):
    """Each new document is encoded once. Its row is that in the training set."""

    store: RowStore
    tagged: Ragged
    names: Steps
    name_hashes: Hashes
    sample: Integers
    """The rows that become examples."""
    captions: list[str]
    earlier: Earlier | None
    fewest: int
    """The documents that a centroid needs; one document's would give that away."""

    @classmethod
    def of(
        cls, data: TrainingSet, encoder: DocumentEncoder, model: LinearModel | None, setup: Setup,
        pool: Pool,
    ) -> Self:  # fmt: skip
        """`model` is the one that is being updated."""
        earlier = None
        model = model.unquoted() if model and not setup.quote_documents else model
        if model and (stage := model.second_stage) and (centroids := stage.source(Centroids)):
            columns = data.tags.columns_of(model.tags.names)
            earlier = Earlier(columns, centroids, stage.source(Examples))
        store = RowStore(setup.workspace, memory.ENCODED, pool)
        with progress("Encoding", data.new, "documents") as advance:
            for vectors in pool.map(encoder.vectors, data.texts.runs(_AT_ONCE)):
                # Every row has every column, so those needn't be numbered.
                store.append(Sparse.of_rows(np.zeros(vectors.shape, np.uint8), vectors))
                advance(len(vectors))
        names = encode_names(encoder, data.tags, earlier.centroids if earlier else None, pool)
        sample = data.order[: -(-MOST_EXAMPLES * data.new // data.tags.documents)]
        captions = _captions(data, sample) if setup.quote_documents else [""] * len(sample)
        tagged = data.tagged.take(np.arange(data.new))
        fewest = FEWEST_HOLDING if setup.forget_documents else 1
        return cls(store, tagged, *names, sample, captions, earlier, fewest)

    def vectors(self, rows: Integers) -> Steps:
        return self.store.take(rows).values.reshape(len(rows), self.names.shape[1])

    def centroids(self, held: Integers) -> Centroids:
        """Without the `held` rows."""
        moments = Moments.zeros(*self.names.shape)
        tagged = self.tagged.where(~np.isin(self.tagged.rows, held))
        for first, chunk in self.store.numbered_chunks():
            rows = first + np.arange(chunk.height)
            moments.add(chunk.values.reshape(len(rows), -1), tagged.take(rows))
        if self.earlier:
            self.earlier.centroids.add_to(moments, self.earlier.columns)
        few = moments.counts < self.fewest
        moments.counts[few] = moments.sums[few] = 0
        return Centroids.of(moments, self.names, self.name_hashes)

    def examples(self, held: Integers, centroids: Centroids) -> Examples:
        """Without the `held` rows. Earlier examples fill the room that is left."""
        places = np.flatnonzero(~np.isin(self.sample, held))
        vectors, tagged = self.vectors(self.sample[places]), self.tagged.take(self.sample[places])
        captions = [self.captions[place] for place in places.tolist()]
        if self.earlier and (old := self.earlier.examples):
            room = min(len(old.captions), MOST_EXAMPLES - len(self.sample))
            kept = np.linspace(0, len(old.captions) - 1, room).astype(np.intp)
            vectors = np.vstack([vectors, old.vectors[kept]])
            tagged = Ragged.joined([tagged, old.tagged.take(kept).mapped(self.earlier.columns)])
            captions += [old.captions[place] for place in kept.tolist()]
        return Examples(vectors, tagged, captions, len(self.names), centroids.whitening)


def _captions(data: TrainingSet, rows: Integers) -> list[str]:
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


def encode_names(
    encoder: DocumentEncoder, tags: TagSet, earlier: Centroids | None, pool: Pool
) -> tuple[Steps, Hashes]:
    """The vector of each tag's names and description, and a hash of that text."""
    texts = []
    for tag, names in zip(tags.names, names_of(tags), strict=True):
        description = tags.labels.description_of(tag) if tags.labels else None
        texts.append(": ".join(filter(None, [", ".join(names[:_NAMES]), description])))
    texts = [text.replace("-", " ").replace("_", " ") for text in texts]
    hashes, vectors = word_keys(texts), np.zeros((len(texts), encoder.encoder.width), np.int16)
    known = {key: row for row, key in enumerate(earlier.name_hashes.tolist())} if earlier else {}
    rows = np.array([known.get(key, -1) for key in hashes.tolist()])
    if earlier:
        vectors[rows >= 0] = earlier.names[rows[rows >= 0]]
    new = np.flatnonzero(rows < 0)
    runs = np.split(new, range(_AT_ONCE, len(new), _AT_ONCE))
    found = pool.map(lambda run: encoder.of_strings([texts[at] for at in run.tolist()]), runs)
    with progress("Encoding the tags' names", len(new), "tags") as advance:
        for run, part in zip(runs, found, strict=True):
            vectors[run] = part
            advance(len(run))
    return vectors, hashes
