"""Evidence from an encoder: how near a document is to a tag's centroid, and to its name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Batch
from firth.features.hashing import Hashes
from firth.features.ngrams import NGrams
from firth.features.sentence_vectors import LENGTH, Steps
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled
from firth.tagging.reranking.whitening import Whitening, are_set, cosines, highest

PROPOSED = 8
NAME_DOCUMENTS = 1.5
"""A name counts as this many documents; tuned on parts of banking, cooking, arxiv and mathse."""
_CENTRE_DOCUMENTS = 20  # or the first few documents would be the centre; chosen by hand


class Moments(NamedTuple):
    """All that is needed of the documents' vectors. Each counts once for each of its tags."""

    counts: NDArray[np.int64]
    sums: Floats
    """Tags × width."""
    squares: Floats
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
    TERMS: ClassVar = [
        ("cosine", "cosine_lead"),
        ("cosine_lead", "logit"),
        ("cosine", "frequency"),
        ("name_cosine", "frequency"),
    ]

    counts: NDArray[np.int64]
    means: Steps
    """Of each tag's documents."""
    squares: Floats
    names: Steps
    """Zeros for a tag with no name."""
    name_hashes: Hashes
    """They tell an update which names it needn't encode again."""
    whitening: Whitening

    @classmethod
    def of(cls, moments: Moments, names: Steps, name_hashes: Hashes) -> Self:
        counts, sums, squares = moments
        sizes, centroids = _with_names(counts, sums, names)
        with threadpool_limits(1):  # so that no result depends on the threads
            wide = names.astype(np.float64)
            scatter = squares + NAME_DOCUMENTS * wide.T @ wide - (centroids.T * sizes) @ centroids
        centre = sums.sum(axis=0) / (counts.sum() + _CENTRE_DOCUMENTS)
        means = np.rint(sums / np.maximum(counts, 1)[:, None]).astype(np.int16)
        whitening = Whitening.of(centre, scatter, int(counts.sum()))
        return cls(counts, means, squares, names, name_hashes, whitening)

    def add_to(self, moments: Moments, columns: Integers) -> None:
        """`columns` has the place there of each of these tags."""
        moments.counts[columns] += self.counts
        moments.sums[columns] += self.means * self.counts[:, None]
        moments.squares[:] += self.squares

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        documents = self.whitening(batch.vectors)
        found = cosines(documents, self._centroids)
        return Found(highest(found, PROPOSED), (documents, found))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        (documents, every), rows, tags = found.details, candidates.rows, candidates.tags.values
        best, second = found.proposed[rows, 0], found.proposed[:, :2][rows, -1]
        own = every[rows, tags].astype(np.float64)
        rival = every[rows, np.where(tags == best, second, best)]
        by_name = np.einsum("ij,ij->i", documents[rows], self._names[tags]).astype(np.float64)
        return {
            "cosine": scaled(own, 0, 1),
            "cosine_lead": scaled(own - rival, -0.4, 0.2) * are_set(documents)[rows],
            "name_cosine": scaled(by_name / LENGTH**2, 0, 1),
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        return [Evidence("its meaning, beside the other tags'", weight, kind=self.KIND)]

    def token_parts(self, tokens: Floats, tags: Integers) -> Floats:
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


def _with_names(counts: Integers, sums: NDArray[Any], names: Steps) -> tuple[Floats, Floats]:
    """Each tag's size and centroid, with its name among its documents."""
    sizes = counts + NAME_DOCUMENTS * are_set(names)
    return sizes, (sums + NAME_DOCUMENTS * names) / np.maximum(sizes, 1)[:, None]
