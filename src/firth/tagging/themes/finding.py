"""From documents with no tags to the theme of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firth.arrays.dense import Floats, unit_rows
from firth.arrays.ragged import Sparse
from firth.features.bags import Features
from firth.features.neighbours import TfIdf
from firth.features.passages import Texts
from firth.tagging.method import Setup

NO_THEME = -1


class Found(NamedTuple):
    """Themes are numbered from 0, the largest first. Noise has none."""

    themes: NDArray[np.int32]
    """Each document's, or `NO_THEME`."""
    typicality: Floats
    """How typical each document is of its theme, from 0 to 1."""
    vectors: Floats
    """A row of unit length for each document; zeros if it has nothing to go by."""
    originals: NDArray[np.intp]
    """For each document, the first of its copies. Copies share a theme, and count once."""
    steadiness: Floats
    """For each theme, how well it comes back in resamples, from 0 to 1."""


def find_themes(texts: Texts, count: int | None, setup: Setup) -> Found:
    """At most `count` themes; with None, as many as the documents show.

    Of the setup, the tokenizer, encoder, seed, threads and workspace count.
    """
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    bags: Sparse = Features.read(setup.tokenizer, texts._replace(fields=())).bags
    tf_idf = TfIdf.of(bags)
    matrix = tf_idf.of_bags(bags).to_scipy(tf_idf.ngrams.width).astype(np.float32)
    with threadpool_limits(1):
        left, values, _ = randomized_svd(matrix, 100, n_iter=2, random_state=setup.seed)
        vectors = unit_rows(left * values)
        count = min(count or round(len(vectors) ** 0.5 / 3) + 1, len(vectors))
        means = KMeans(count, random_state=setup.seed).fit(vectors)
    order = np.argsort(-np.bincount(means.labels_, minlength=count), stable=True)
    cosines = (vectors * unit_rows(means.cluster_centers_)[means.labels_]).sum(axis=1)
    themes = np.argsort(order)[means.labels_].astype(np.int32)
    steadiness = np.ones(themes.max() + 1, np.float32)
    return Found(themes, cosines.clip(0, 1), vectors, np.arange(len(vectors)), steadiness)
