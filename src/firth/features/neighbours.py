"""Documents as TF-IDF vectors, and the search for nearest neighbours, sparse or dense."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats
from firth.arrays.kmeans import k_means, nearest_centres
from firth.arrays.ragged import Integers, Sparse
from firth.features.hashing import FAMILY_WEIGHTS, Family, families_of
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex, highest, largest
from firth.runtime.parallel import Pool

# On a part of tibsid's train split, three times as many features and documents add 0.2 points of
# nDCG@5, and 40 MB.
TEXT_FEATURES, LEAD_FEATURES = 64, 32
"""A tagger keeps this many of a document's strongest, in its index and in a query."""
MOST_DOCUMENTS = 100_000
BYTE_STEPS, FINE_STEPS = 255, 2**15 - 1
"""A vector's length, where its values must fit a byte, and where they may take two."""
_CELL, _CANDIDATES = 128, 4096


@dataclass(frozen=True, eq=False)
class TfIdf:
    """A value is (1 + ln count) · family weight · IDF, and a vector is `steps` long."""

    ngrams: NGrams
    steps: int = BYTE_STEPS
    least_idf: float = 0
    """With 1, common words count too. That finds more of like category on arxiv's train split."""

    @classmethod
    def of(cls, bags: Sparse) -> Self:
        """With every n-gram of these documents."""
        keys, documents = np.unique(bags.columns, return_counts=True)
        return cls(NGrams(keys, np.ones(len(keys), np.float16), documents), FINE_STEPS, 1)

    def of_bags(self, bags: Sparse) -> Sparse:
        return self._vectors(self.ngrams.scaled(self.ngrams.index.counts(bags)), self._factors)

    def views(self, rows: Sparse) -> tuple[Sparse, Sparse]:
        """The texts and the leads of rows that `ngrams` scaled, cut to their strongest features.

        Feature f becomes 2f and 2f + 1 in them, so that one index holds both.
        """
        text = self._vectors(rows, self._factors, TEXT_FEATURES)
        lead = self._vectors(rows, self._lead_factors, LEAD_FEATURES)
        return text._replace(columns=2 * text.columns), lead._replace(columns=2 * lead.columns + 1)

    def both_views(self, rows: Sparse) -> Sparse:
        text, lead = self.views(rows)
        both = text.beside(lead, 0)
        return both._replace(values=both.values.astype(np.min_scalar_type(self.steps)))

    def _vectors(self, rows: Sparse, factors: NDArray[np.float32], most: int = 0) -> Sparse:
        values = factors.take(rows.columns, mode="clip")
        np.multiply(values, rows.values, values, dtype=np.float32)
        rows = rows._replace(values=values)
        unit = (largest(rows, most) if most else rows).unit_rows()
        return unit._replace(values=np.ceil(unit.values * self.steps).astype(np.int32))

    @cached_property
    def _factors(self) -> NDArray[np.float32]:
        """They undo each n-gram's own scale. The last, 0, serves any features that follow."""
        ngrams, factors = self.ngrams, np.zeros(self.ngrams.width + 1, np.float32)
        idf = ngrams.idf(ngrams.documents) + self.least_idf
        wanted = FAMILY_WEIGHTS[families_of(ngrams.keys)] * idf
        np.divide(wanted, ngrams.scales.astype(np.float32), factors[:-1], where=ngrams.scales > 0)
        return factors

    @cached_property
    def _lead_factors(self) -> NDArray[np.float32]:
        in_lead = np.append(families_of(self.ngrams.keys) >= Family.LEAD_WORD, False)
        return np.asarray(self._factors * in_lead)


class Nearest(NamedTuple):
    """Queries × k, nearest first."""

    documents: NDArray[np.int32]
    cosines: NDArray[np.float64]


class NeighbourIndex(NamedTuple):
    postings: InvertedIndex
    """Features × documents."""

    @classmethod
    def of(cls, vectors: Sparse, width: int, steps: int, most_per_feature: int = 0) -> Self:
        """With `most_per_feature`, a feature leads only to the documents in which it is strongest.

        The search is then approximate, and its cost doesn't grow with the documents.
        """
        rows = vectors.transposed(width)
        rows = largest(rows, most_per_feature) if most_per_feature else rows
        return cls(InvertedIndex.of(rows, vectors.height, steps**-2))

    def nearest(self, queries: Sparse, k: int) -> Nearest:
        documents, cosines, _ = self.postings.best(queries, k)
        return Nearest(documents, cosines.clip(0, 1))

    def without(self, documents: Integers) -> "NeighbourIndex":
        bias = np.zeros(self.postings.width, np.float32)
        bias[documents] = -np.inf
        return NeighbourIndex(replace(self.postings, bias=bias))

    def vectors(self) -> Sparse:
        """As far as it has kept them."""
        return self.postings.rows.transposed(self.postings.width)


def nearest_rows(vectors: Floats, k: int, pool: Pool) -> Nearest:
    """The `k` others nearest to each dense row of unit length. Callers hold BLAS to one thread.

    k-means cuts the rows into cells, and a cell searches only the rows nearest to its centre. So
    the search is exact for up to `_CANDIDATES` rows, and approximate beyond.
    """
    centres = k_means(vectors, len(vectors) // _CELL + 1, np.random.default_rng(0))
    cells, shape = nearest_centres(vectors, centres), (len(vectors), min(k, len(vectors) - 1))
    found = Nearest(np.empty(shape, np.int32), np.empty(shape))

    def search(cell: int) -> None:
        candidates = np.sort(highest((vectors @ centres[cell])[None], _CANDIDATES)[0])
        members, theirs = np.flatnonzero(cells == cell), vectors[candidates]
        for rows in np.array_split(members, len(members) // _CELL + 1):
            cosines = vectors[rows] @ theirs.T
            cosines[rows[:, None] == candidates] = -np.inf
            best = highest(cosines, shape[1])
            found.documents[rows] = candidates[best]
            found.cosines[rows] = np.take_along_axis(cosines, best, 1)

    pool.run(search, range(len(centres)))
    return found
