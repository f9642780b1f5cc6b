"""Cluster documents: smooth their vectors, choose a number, and run k-means on many resamples."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Floats, unit_rows
from firth.arrays.kmeans import k_means, nearest_centres, silhouette
from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.document_vectors import Embedded
from firth.features.neighbours import nearest_rows
from firth.features.product import highest
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.tagging.themes.consensus import consensus, steadiness
from firth.tagging.themes.self_training import Profiles


class Trust(NamedTuple):
    """How far the vectors are relied on. An encoder's neighbours share a theme more often."""

    smoothing_rounds: int
    vector_weight: float


# All tuned on the train splits of banking and arxiv, and on stackoverflow's even ids.
IN_WORDS, IN_ENCODER = Trust(1, 0.0), Trust(3, 1.5)
_NEIGHBOURS = 15
_DOCUMENTS_PER_NEIGHBOUR = 20
_OWN_SHARE = 0.3
_RESAMPLE = 0.8
_SURPLUS, _PRUNING_ROUNDS = 2, 3
_SHORT_LIST, _COST_OF_DOUBLING = 20, 0.05
"""More themes than a short list must raise the silhouette by this much each time they double."""

_MOST_THEMES, _SMALLEST_MEAN = 150, 25
_DOCUMENTS_TO_CHOOSE_BY, _TRIES = 5000, 3
_MOST_RUNS, _FEWEST_RUNS, _MOST_CLUSTERS = 40, 4, 4000
"""The consensus compares every two clusters of all runs, so many themes get fewer runs."""


class Clusters(NamedTuple):
    members: Integers
    """Each document's cluster."""
    profiles: Profiles
    steadiness: Floats


def cluster(
    documents: Embedded, count: int | None, trust: Trust, seed: int, pool: Pool, memory: int
) -> Clusters:
    smooth = smoothed(documents.vectors, trust, pool)
    count = min(count or chosen_count(smooth, pool), len(smooth) // 2)
    randoms = np.random.default_rng(seed).spawn(
        min(max(_MOST_CLUSTERS // count, _FEWEST_RUNS), _MOST_RUNS)
    )
    # A run holds a few numbers for each cell, and for each theme and document or n-gram.
    each = 40 * documents.tf_idf.nnz + 20 * _SURPLUS * count * sum(documents.tf_idf.shape)
    at_once, runs = min(max(memory // 2 // each, 1), 2 * pool.threads), []
    with progress("Finding themes", len(randoms), "resamples") as advance:
        for run in pool.map(partial(_run, documents, smooth, count, trust), randoms, at_once):
            runs.append(run)
            advance(1)
    members = consensus(runs, count)
    profiles = Profiles.of(documents, members, count, trust.vector_weight)
    return Clusters(members, profiles, steadiness(members, runs, count))


def smoothed(vectors: Floats, trust: Trust, pool: Pool) -> Floats:
    """Each vector averaged with those of its neighbours, and of those whose neighbour it is."""
    k = int(np.clip(len(vectors) // _DOCUMENTS_PER_NEIGHBOUR, 2, _NEIGHBOURS))
    near, cosines = nearest_rows(vectors, 2 * k, pool)
    # A hub is near to everything, so its cosines count for less (Conneau and others, 2018).
    hubness = cosines[:, :k].mean(axis=1)
    near = np.take_along_axis(near, highest(cosines - hubness[near] / 2, k), 1)
    graph = Sparse.of_ones(Ragged.of_rows(near), np.float32).to_scipy(len(vectors))
    graph = graph + graph.T
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(trust.smoothing_rounds):
        vectors = _OWN_SHARE * vectors + (1 - _OWN_SHARE) * (graph @ vectors) / degrees
    return unit_rows(vectors)


def chosen_count(vectors: Floats, pool: Pool) -> int:
    """The number of clusters with the best silhouette. It doesn't depend on the seed."""
    most = min(_MOST_THEMES, max(len(vectors) // _SMALLEST_MEAN, int(len(vectors) ** 0.5)))
    counts = np.unique(np.rint(2 ** np.arange(1, np.log2(most) + 0.01, 1 / 6))).astype(int).tolist()
    rows = vectors[np.random.default_rng(0).permutation(len(vectors))[:_DOCUMENTS_TO_CHOOSE_BY]]

    def merit(count: int) -> float:
        random = np.random.default_rng(count)
        tries = (nearest_centres(rows, k_means(rows, count, random)) for _ in range(_TRIES))
        cost = _COST_OF_DOUBLING * max(np.log2(count / _SHORT_LIST), 0)
        return float(np.mean([silhouette(rows, groups) for groups in tries]) - cost)

    return int(counts[np.argmax(pool.run(merit, counts))])


def _run(
    documents: Embedded, smooth: Floats, count: int, trust: Trust, random: np.random.Generator
) -> Integers:
    """Each document's cluster, as learned from a random part of them.

    k-means often splits one theme and joins two others. So it makes too many clusters, and each
    round of self-training drops some.
    """
    drawn = random.permutation(len(smooth)) < _RESAMPLE * len(smooth)
    steps = np.linspace(_SURPLUS * count, count, _PRUNING_ROUNDS + 1).astype(int).tolist()
    clusters = nearest_centres(smooth, k_means(smooth[drawn], steps[0], random))
    for before, after in pairwise([*steps, count]):
        own = np.where(drawn, clusters, -1)
        profiles = Profiles.of(documents, own, before, trust.vector_weight)
        clusters = _best_among(profiles.scores(documents, own), after)
    return clusters


def _best_among(scores: Floats, count: int) -> Integers:
    """Each row's best column, of `count` that are left after dropping those that are missed least."""
    left = np.isfinite(scores[0])
    best, margins = _best_and_margin(scores)
    while left.sum() > count:
        dropped = np.where(left, np.bincount(best[:, 0], margins, len(left)), np.inf).argmin()
        left[dropped], scores[:, dropped] = False, -np.inf
        moved = (best == dropped).any(axis=1)
        best[moved], margins[moved] = _best_and_margin(scores[moved])
    return np.asarray(left.cumsum()[best[:, 0]] - 1)


def _best_and_margin(scores: Floats) -> tuple[Integers, Floats]:
    """Each row's two best columns, and how far the first is ahead."""
    best = highest(scores, 2)
    values = np.take_along_axis(scores, best, 1)
    return best, values[:, 0] - values[:, -1]
