"""Self-training: each document moves to the theme that the other documents predict for it.

Vectors blur the few words that define a theme. This finds them again, by naive Bayes.
"""

from typing import NamedTuple, Self

import numpy as np

from firth.arrays.dense import Floats
from firth.arrays.kmeans import one_hot
from firth.arrays.ragged import Integers, Sparse
from firth.features.document_vectors import Embedded

# Tuned on banking's train split and stackoverflow's even ids.
_PSEUDO_COUNT = 1 / 1500
"""As a share of all the n-grams of a mean theme."""


class Profiles(NamedTuple):
    """What each theme's documents add up to."""

    counts: Floats
    """N-grams × themes, in TF-IDF."""
    shares: Floats
    """Each n-gram's share of all the counts."""
    sizes: Floats
    """Each theme's total of the counts."""
    pseudo_count: float
    weights: Floats
    sums: Floats
    """Themes × the vectors' width."""
    vector_weight: float

    @classmethod
    def of(cls, documents: Embedded, themes: Integers, count: int, vector_weight: float) -> Self:
        """A document whose theme is negative is left out."""
        members = one_hot(themes, count).T.tocsr()
        counts = (members @ documents.tf_idf).T.toarray(order="C")
        sizes = counts.sum(axis=0)
        total = max(float(sizes.sum()), 1)
        shares, pseudo_count = counts.sum(axis=1) / total, _PSEUDO_COUNT * total / count
        weights = _log_ratio(counts, shares[:, None] * sizes, pseudo_count)
        sums = members @ documents.vectors
        return cls(counts, shares, sizes, pseudo_count, weights, sums, vector_weight)

    def scores(self, documents: Embedded, own: Integers | None = None) -> Floats:
        """Documents × themes: their n-grams' mean log ratio, plus the weighted cosine.

        A document that was counted in its `own` theme is taken out of it, or it would never leave.
        """
        masses = documents.tf_idf.sum(axis=1)
        words, products = documents.tf_idf @ self.weights, documents.vectors @ self.sums.T
        squares = np.square(self.sums).sum(axis=1)
        cosines = products / np.sqrt(squares + 1e-6)
        if own is not None:
            rows = np.flatnonzero(own >= 0)
            cells = rows, own[rows]
            words[cells] = self._words_left_out(documents, own, masses)[rows]
            rest = np.maximum(squares[own[rows]] - 2 * products[cells] + 1, 1e-3)
            cosines[cells] = (products[cells] - 1) / np.sqrt(rest)
        scores: Floats = words / (masses[:, None] + 1e-6) + self.vector_weight * cosines
        scores[:, squares == 0] = -np.inf
        return scores

    def _words_left_out(self, documents: Embedded, own: Integers, masses: Floats) -> Floats:
        matrix = Sparse.of_scipy(documents.tf_idf)
        _, ngrams, values = matrix
        rows = matrix.pattern.rows
        observed = self.counts[ngrams, own[rows]] - values
        expected = self.shares[ngrams] * (self.sizes[own] - masses)[rows]
        ratios = _log_ratio(observed.clip(0), expected.clip(0), self.pseudo_count)
        return np.bincount(rows, values * ratios, len(own)).astype(np.float32)


def _log_ratio(observed: Floats, expected: Floats, pseudo_count: float) -> Floats:
    return np.asarray(np.log((observed + pseudo_count) / (expected + pseudo_count)))
