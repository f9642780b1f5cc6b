"""Evidence from an encoder: how near a document is to a tag's centroid, and to its name."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.features.bags import Features
from firth.features.hashing import Hashes, word_keys
from firth.features.ngrams import NGrams
from firth.features.product import highest
from firth.features.sentence_vectors import (
    AT_ONCE,
    LENGTH,
    DocumentEncoder,
    Steps,
    are_set,
    cosines,
)
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Executor
from firth.runtime.progress import progress
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.reranking.source import Candidates, Fitter, Fold, Found, Inputs, Source
from firth.tagging.reranking.whitening import Whitening

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

PROPOSED = 8
NAME_DOCUMENTS = 1.5
"""A name counts as this many documents; tuned on parts of banking, cooking, arxiv and mathse."""
_CENTRE_DOCUMENTS = 20  # or the first few documents would be the centre; chosen by hand
_NAMES = 3  # a tag's name, and its first alternatives


class Moments(NamedTuple):
    """All that is needed of the documents' vectors. Each counts once for each of its tags."""

    counts: NDArray[np.int64]
    sums: Doubles
    """Tags × width."""
    squares: Doubles
    """The sum of the vectors' outer products."""

    @classmethod
    def zeros(cls, tags: int, width: int) -> Self:
        return cls(np.zeros(tags, np.int64), np.zeros((tags, width)), np.zeros((width, width)))

    def add(self, vectors: Steps, tagged: Ragged) -> None:
        tagged = tagged.where(are_set(vectors)[tagged.rows])
        wide = vectors.astype(np.float64)
        np.add.at(self.counts, tagged.values, 1)
        np.add.at(self.sums, tagged.values, wide[tagged.rows])
        self.squares[:] += (wide.T * tagged.lengths) @ wide


@dataclass(frozen=True, eq=False)
class Centroids:
    KIND: ClassVar = "encoder"
    NEEDS: ClassVar[tuple[str, ...]] = ()
    SCALES: ClassVar = {"cosine": (0.0, 1.0), "cosine_lead": (-0.4, 0.2), "name_cosine": (0, 1)}
    TERMS: ClassVar = [
        ("cosine", "cosine_lead"),
        ("cosine_lead", "logit"),
        ("cosine", "frequency"),
        ("name_cosine", "frequency"),
    ]

    counts: NDArray[np.int64]
    means: Steps
    """Of each tag's documents."""
    squares: Doubles
    names: Steps
    """Zeros for a tag with no name."""
    name_hashes: Hashes
    """They tell an update which names it needn't encode again."""
    whitening: Whitening

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        if not (store := data.encoded) or not (encoder := data.setup.encoder):
            return None
        names, hashes = encode_names(encoder, data.tags, earlier, data.executor)

        def fit(fold: Fold) -> Source:
            moments = Moments.zeros(*names.shape)
            tagged = data.tagged.where(~np.isin(data.tagged.rows, fold.held))
            for first, chunk in store.numbered_chunks():
                rows = first + np.arange(chunk.height)
                moments.add(chunk.values.reshape(len(rows), -1), tagged.take(rows))
            if earlier:
                earlier._add_to(moments, data.earlier_columns)
            if data.setup.forget_documents:  # one document's centroid would give it away
                few = moments.counts < FEWEST_HOLDING
                moments.counts[few] = moments.sums[few] = 0
            return cls.of(moments, names, hashes)

        return fit

    @classmethod
    def of(cls, moments: Moments, names: Steps, name_hashes: Hashes) -> Self:
        counts, sums, squares = moments
        sizes, centroids = _with_names(counts, sums, names)
        with one_blas_thread():
            wide = names.astype(np.float64)
            scatter = squares + NAME_DOCUMENTS * wide.T @ wide - (centroids.T * sizes) @ centroids
        centre = sums.sum(axis=0) / (counts.sum() + _CENTRE_DOCUMENTS)
        means = np.rint(sums / np.maximum(counts, 1)[:, None]).astype(np.int16)
        whitening = Whitening.of(centre, scatter, int(counts.sum()))
        return cls(counts, means, squares, names, name_hashes, whitening)

    def _add_to(self, moments: Moments, columns: Integers) -> None:
        """`columns` has the place there of each of these tags."""
        moments.counts[columns] += self.counts
        moments.sums[columns] += self.means * self.counts[:, None]
        moments.squares[:] += self.squares

    def search(self, features: Features) -> Found:
        documents = self.whitening(features.encoded)
        found = cosines(documents, self._centroids)
        return Found(highest(found, PROPOSED), (documents, found))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        (documents, every), rows, tags = found.details, candidates.rows, candidates.tags.values
        best, second = found.proposed[rows, 0], found.proposed[:, :2][rows, -1]
        own = every[rows, tags].astype(np.float64)
        rival = every[rows, np.where(tags == best, second, best)]
        by_name = np.einsum("ij,ij->i", documents[rows], self._names[tags]).astype(np.float64)
        return {
            "cosine": own,
            "cosine_lead": np.where(are_set(documents)[rows], own - rival, -np.inf),
            "name_cosine": by_name / LENGTH**2,
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        return [Evidence("its meaning, beside the other tags'", weight, kind=self.KIND)]

    def token_parts(self, tokens: Doubles, tags: Integers) -> Doubles:
        """What each token of a document adds to its cosine with each of these tags' centroids."""
        return self.whitening.cosine_parts(tokens, self._centroids[tags])

    def tensors(self) -> dict[str, NDArray[Any]]:
        own = ("counts", "means", "squares", "names", "name_hashes")
        return {f"centroids.{name}": getattr(self, name) for name in own} | self.whitening.tensors()

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        whitening = Whitening.restore(stored)
        width, counts = len(whitening.centre), stored.tensor("centroids.counts", np.int64, tags)
        stored.require(counts.min() >= 0, "centroids.counts is out of range")
        return cls(
            counts,
            stored.tensor("centroids.means", np.int16, tags, width),
            stored.tensor("centroids.squares", np.float64, width, width),
            stored.tensor("centroids.names", np.int16, tags, width),
            stored.tensor("centroids.name_hashes", np.uint64, tags),
            whitening,
        )

    @cached_property
    def _centroids(self) -> NDArray[np.float32]:
        _, centroids = _with_names(self.counts, self.means * self.counts[:, None], self.names)
        return self.whitening(np.rint(centroids).astype(np.int16))

    @cached_property
    def _names(self) -> NDArray[np.float32]:
        return self.whitening(self.names)


def _with_names(counts: Integers, sums: NDArray[Any], names: Steps) -> tuple[Doubles, Doubles]:
    """Each tag's size and centroid, with its name among its documents."""
    sizes = counts + NAME_DOCUMENTS * are_set(names)
    return sizes, (sums + NAME_DOCUMENTS * names) / np.maximum(sizes, 1)[:, None]


def encode_names(
    encoder: DocumentEncoder, tags: TagSet, earlier: Centroids | None, pool: Executor
) -> tuple[Steps, Hashes]:
    """The vector of each tag's names and description, and a hash of that text."""
    texts = []
    for tag, names in zip(tags.names, tags.written_names, strict=True):
        description = tags.labels.description_of(tag) if tags.labels else None
        texts.append(": ".join(filter(None, [", ".join(names[:_NAMES]), description])))
    texts = [text.replace("-", " ").replace("_", " ") for text in texts]
    hashes, vectors = word_keys(texts), np.zeros((len(texts), encoder.encoder.width), np.int16)
    known = {key: row for row, key in enumerate(earlier.name_hashes.tolist())} if earlier else {}
    rows = np.array([known.get(key, -1) for key in hashes.tolist()])
    if earlier:
        vectors[rows >= 0] = earlier.names[rows[rows >= 0]]
    new = np.flatnonzero(rows < 0)
    runs = np.split(new, range(AT_ONCE, len(new), AT_ONCE))
    found = pool.map(lambda run: encoder.of_strings([texts[at] for at in run.tolist()]), runs)
    with progress("Encoding the tags' names", len(new), "tags") as advance:
        for run, part in zip(runs, found, strict=True):
            vectors[run] = part
            advance(len(run))
    return vectors, hashes
