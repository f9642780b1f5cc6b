"""Documents as short dense vectors, made with no tags: from their words, and any encoder's vectors.

Callers hold BLAS to one thread, so that its sums have one order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from firth.arrays.dense import Floats, unit_rows
from firth.arrays.ragged import Sparse, runs_of
from firth.features.bags import Features
from firth.features.hashing import families_of
from firth.features.ngrams import NGrams
from firth.features.passages import Texts
from firth.features.product import largest
from firth.features.sentence_vectors import Steps
from firth.runtime.parallel import Pool
from firth.text import Tokenizer

# All tuned on the train splits of banking and arxiv, and on stackoverflow's even ids.
WIDTH = 128
_FAMILY_WEIGHTS = np.array([1, 1, 0.6, 0, 0, 0.7, 0])
"""A question's first words tell less of its theme than the rest, so the lead adds only parts."""
_STRONGEST = 96
_WORDS_BESIDE_ENCODER = 0.25

_MOST_NGRAMS = 40_000
_CHARACTERS_AT_ONCE = 300_000


class Embedded(NamedTuple):
    """Some documents, each as two rows of unit length, or of zeros if nothing of it is known."""

    tf_idf: Any
    """A SciPy matrix of their strongest n-grams."""
    vectors: Floats


@dataclass(frozen=True, eq=False)
class DocumentSpace:
    """Latent semantic analysis beside the encoder's vector, centred and cut to `WIDTH` by PCA."""

    tokenizer: Tokenizer
    ngrams: NGrams
    word_axes: Floats
    centre: Floats
    axes: Floats

    @classmethod
    def fit(
        cls, tokenizer: Tokenizer, texts: Texts, encoded: Steps, pool: Pool
    ) -> tuple[Self, Embedded]:
        """`encoded` has the encoder's vectors, and no columns if there is none."""
        empty = np.zeros((0, 0), np.float32)
        space = cls(tokenizer, _shared_ngrams(tokenizer, texts, pool), empty, empty, empty)
        tf_idf = space._tf_idf(texts, pool)
        word_axes = np.zeros((1, 0), np.float32)  # for documents that share nothing
        if space.ngrams.width:
            # The SVD is the same from any start but for its last digits, so no seed is asked for.
            word_axes = randomized_svd(tf_idf, WIDTH, n_oversamples=32, n_iter=3, random_state=0)[2]
        space = replace(space, word_axes=np.ascontiguousarray(word_axes.T))
        joined = space._joined(tf_idf, encoded)
        centre = joined.mean(axis=0)
        joined -= centre
        axes = np.linalg.eigh(joined.T @ joined)[1][:, ::-1][:, :WIDTH].copy()
        space = replace(space, centre=centre, axes=axes)
        return space, space._embedded(tf_idf, encoded)

    def embed(self, texts: Texts, encoded: Steps, pool: Pool) -> Embedded:
        return self._embedded(self._tf_idf(texts, pool), encoded)

    def _embedded(self, tf_idf: Any, encoded: Steps) -> Embedded:
        joined = self._joined(tf_idf, encoded)
        joined[joined.any(axis=1)] -= self.centre
        return Embedded(tf_idf, unit_rows(joined @ self.axes))

    def _joined(self, tf_idf: Any, encoded: Steps) -> Floats:
        words = unit_rows(tf_idf @ self.word_axes) * np.float32(_WORDS_BESIDE_ENCODER)
        return np.hstack([words, unit_rows(encoded.astype(np.float32))])

    def _tf_idf(self, texts: Texts, pool: Pool) -> Any:
        def strongest(run: range) -> Sparse:
            rows = self.ngrams.rows(_bags(self.tokenizer, texts.take(run))).matrix
            # A kernel and its twin order a row's cells differently, and ties and sums follow that.
            order = np.argsort(rows.pattern.rows.astype(np.int64) << 32 | rows.columns)
            rows = Sparse(rows.starts, rows.columns[order], rows.values[order].astype(np.float32))
            return largest(rows, _STRONGEST).unit_rows()

        return Sparse.joined(pool.run(strongest, batches_of(texts))).to_scipy(self.ngrams.width)


def batches_of(texts: Texts) -> Iterator[range]:
    """Runs of documents that are each a short task for a thread."""
    sizes = np.array([len(title) + len(text) + 100 for title, text, _ in texts.rows()], np.int64)
    return (range(run.start, run.stop) for run in runs_of(sizes, _CHARACTERS_AT_ONCE))


def _bags(tokenizer: Tokenizer, texts: Texts) -> Sparse:
    bags = Features.read(tokenizer, texts._replace(fields=())).bags
    return bags.where(_FAMILY_WEIGHTS[families_of(bags.columns)] > 0)


def _shared_ngrams(tokenizer: Tokenizer, texts: Texts, pool: Pool) -> NGrams:
    """The commonest of those that two documents have, scaled by IDF."""
    parts = map(texts.take, batches_of(texts))
    counted = pool.run(lambda part: np.unique_counts(_bags(tokenizer, part).columns), parts)
    keys, places = np.unique_inverse(np.concatenate([each.values for each in counted]))
    documents = np.bincount(places, np.concatenate([each.counts for each in counted])).astype(int)
    kept = np.sort(np.argsort(-documents, stable=True)[:_MOST_NGRAMS])
    kept = kept[documents[kept] > 1]
    idf = 1 + np.log(len(texts.titles) / documents[kept])
    scales = _FAMILY_WEIGHTS[families_of(keys[kept])] * idf
    return NGrams(keys[kept], scales.astype(np.float16), documents[kept])
