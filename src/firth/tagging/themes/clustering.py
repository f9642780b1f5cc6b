"""Cluster documents: smooth over their neighbours, choose a number, and let many resamples vote.

k-means often splits one theme and joins two others. So a run starts with far too many clusters, and
each round of self-training drops those that are missed least.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles, Floats, unit_rows
from firth.arrays.kmeans import k_means, nearest_centres
from firth.arrays.ragged import Integers, Sparse
from firth.features.document_vectors import WIDTH, Embedded
from firth.features.neighbours import nearest_rows
from firth.features.product import highest
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.tagging.themes.consensus import consensus, steadiness
from firth.tagging.themes.self_training import Profiles


class Recipe(NamedTuple):
    """What an encoder changes: its vectors and their neighbours are relied on more."""

    walk_weight: float
    vector_weight: float
    """In self-training, beside the n-grams."""
    least_worth: float
    """With no count given, rounds go on until nearly every cluster is worth this much."""


# All tuned on the train splits of banking and arxiv, and on stackoverflow's even ids.
BY_WORDS, BY_ENCODER = Recipe(0.3, 0.3, 0.33), Recipe(0.6, 1.5, 0.22)
_NEIGHBOURS, _STEPS, _STAY = 20, 14, 1 / 3
_RESAMPLE = 0.8
_FIRST_CLUSTERS, _FIRST_SIZE, _SMALLEST_MEAN = 100, 12, 4
_DROPPED, _DROPPED_WHILE_CHOOSING = 0.25, 0.1
_SIZE_POWER = 0.3
"""At 0, themes come out too equal in size. At 1, turns of phrase become small themes."""
_WEAKEST_SHARE, _NEARLY = 0.1, 0.9

# Runs are many where they are cheap. The consensus compares every two of all their clusters.
_FEWEST_RUNS, _MOST_RUNS, _DOCUMENTS_IN_ALL_RUNS, _CLUSTERS_IN_ALL_RUNS = 4, 80, 240_000, 6000
_RUNS_TO_CHOOSE, _DOCUMENTS_TO_CHOOSE_BY, _MOST_CHOSEN = 3, 8000, 150


class Clusters(NamedTuple):
    members: Integers
    """Each document's cluster."""
    profiles: Profiles
    """With no walks, so that they serve other documents too."""
    steadiness: Floats


def cluster(
    documents: Embedded, count: int | None, recipe: Recipe, seed: int, pool: Pool, memory: int
) -> Clusters:
    total = len(documents.vectors)
    walked = documents._replace(vectors=with_walks(documents.vectors, recipe.walk_weight, pool))
    runner = _Runner(walked, recipe)
    # A run holds a few numbers for each cell, and for each cluster and document or n-gram.
    width = 2 * max(count or 0, _FIRST_CLUSTERS)
    each = 40 * documents.tf_idf.nnz + 16 * width * sum(documents.tf_idf.shape)
    at_once = min(1 + 3 * memory // 4 // each, 2 * pool.threads)
    if count is None:  # with seeds of its own, so that another seed gives as many themes
        fixed = np.random.default_rng(0)
        rows = np.sort(fixed.permutation(total)[:_DOCUMENTS_TO_CHOOSE_BY])
        chooser = _Runner(Embedded(walked.tf_idf[rows], walked.vectors[rows]), recipe)
        counts = pool.map(chooser.natural_count, fixed.spawn(_RUNS_TO_CHOOSE), at_once)
        count = int(np.median(list(counts)))
    wanted = min(count, max(total // _SMALLEST_MEAN, 2))

    affordable = min(_MOST_RUNS, _DOCUMENTS_IN_ALL_RUNS // total, _CLUSTERS_IN_ALL_RUNS // wanted)
    randoms, runs = np.random.default_rng(seed).spawn(max(affordable, _FEWEST_RUNS)), []
    with progress("Finding themes", len(randoms), "resamples") as advance:
        for run in pool.map(lambda random: runner.run(wanted, random), randoms, at_once):
            runs.append(run)
            advance(1)
    members = consensus(runs, wanted)
    members = runner.scores(members, wanted).argmax(axis=1)
    profiles = Profiles.of(documents, members, wanted, recipe.vector_weight)
    return Clusters(members, profiles, steadiness(members, runs, wanted))


def with_walks(vectors: Floats, weight: float, pool: Pool) -> Floats:
    """Each vector, beside a sketch of where a random walk over near neighbours leads from it.

    The sketch is random numbers, smoothed over the graph (Chen and others, 2019). It parts two
    dense groups that lie close together, which the vectors alone would join.
    """
    k = min(_NEIGHBOURS, int(len(vectors) ** 0.5 / 2))
    near, cosines = nearest_rows(vectors, 2 * k, pool)
    # A hub is near to everything, so its cosines count for less (Conneau and others, 2018).
    hubness = cosines[:, :k].mean(axis=1)
    near = np.take_along_axis(near, highest(cosines - hubness[near] / 2, k), 1)
    by_rank = np.broadcast_to(1 / np.arange(2, k + 2, dtype=np.float32), near.shape)
    graph = Sparse.of_rows(near, by_rank).to_scipy(len(vectors))
    graph = graph + graph.T
    scales = graph.sum(axis=1)[:, None] ** -0.5
    walks = np.random.default_rng(0).standard_normal((len(vectors), WIDTH), np.float32)
    for _ in range(_STEPS):
        walks = _STAY * walks + (1 - _STAY) * scales * (graph @ (scales * walks))
    walks = unit_rows(walks)
    return unit_rows(np.hstack([vectors, weight * unit_rows(walks - walks.mean(axis=0))]))


class _Runner(NamedTuple):
    documents: Embedded
    recipe: Recipe

    def run(self, count: int, random: np.random.Generator) -> Integers:
        """Each document's cluster, as learned from a random part of them."""
        first = max(2 * count, min(_FIRST_CLUSTERS, len(self.documents.vectors) // _FIRST_SIZE))
        rounds = self._rounds(first, count, _DROPPED, random)
        return next(choices for choices in rounds if choices.count <= count).clusters()

    def natural_count(self, random: np.random.Generator) -> int:
        """The most clusters of which nearly all would be missed, and that part nearly as clearly
        as any fewer would."""
        total, margins = len(self.documents.vectors), dict[int, float]()
        first = min(_MOST_CHOSEN, max(total // _FIRST_SIZE, int(total**0.5)))
        for choices in self._rounds(first, 2, _DROPPED_WHILE_CHOOSING, random):
            worth = np.quantile(
                choices.losses()[choices.left] / choices.mean_gain(), _WEAKEST_SHARE
            )
            if margins or worth >= self.recipe.least_worth or choices.count <= 2:
                # Scores are centred, so with few clusters a second choice is below zero.
                margins[choices.count] = choices.margins().mean() * (1 - 1 / choices.count)
            if choices.count <= 2:
                break
        clearest = max(margins.values())
        return max(count for count, margin in margins.items() if margin >= _NEARLY * clearest)

    def scores(self, clusters: Integers, count: int) -> Floats:
        profiles = Profiles.of(self.documents, clusters, count, self.recipe.vector_weight)
        return profiles.scores(self.documents, clusters)

    def _rounds(
        self, count: int, fewest: int, dropped: float, random: np.random.Generator
    ) -> Iterator["_Choices"]:
        vectors = self.documents.vectors
        drawn = random.permutation(len(vectors)) < _RESAMPLE * len(vectors)
        clusters = nearest_centres(vectors, k_means(vectors[drawn], count, random))
        while True:
            yield (choices := _Choices(self.scores(np.where(drawn, clusters, -1), count)))
            count = max(choices.count - max(int(choices.count * dropped), 1), fewest)
            while choices.count > count:
                choices.drop(int(choices.losses().argmin()))
            clusters = choices.clusters()


class _Choices:
    """Each document's two best clusters, among those that are left."""

    def __init__(self, scores: Floats) -> None:
        self._scores, self.left = scores, np.isfinite(scores[0])
        self._best, self._values = _two_best(scores)

    @property
    def count(self) -> int:
        return int(self.left.sum())

    def clusters(self) -> Integers:
        return np.asarray(self.left.cumsum()[self._best[:, 0]] - 1)

    def margins(self) -> Floats:
        """What each document would lose by going to its second choice."""
        return self._values[:, 0] - self._values[:, 1]

    def losses(self) -> Doubles:
        """What each cluster's documents would lose without it."""
        firsts, width = self._best[:, 0], len(self.left)
        margins = np.bincount(firsts, self.margins(), width)
        sizes = np.bincount(firsts, minlength=width).clip(1)
        return np.where(self.left, margins / sizes**_SIZE_POWER, np.inf)

    def mean_gain(self) -> float:
        """What a cluster of the mean size would lose with no second choice."""
        size = len(self._best) / self.count
        return float(max(self._values[:, 0].mean(), 1e-6) * size ** (1 - _SIZE_POWER))

    def drop(self, dropped: int) -> None:
        self.left[dropped], self._scores[:, dropped] = False, -np.inf
        moved = (self._best == dropped).any(axis=1)
        self._best[moved], self._values[moved] = _two_best(self._scores[moved])


def _two_best(scores: Floats) -> tuple[Integers, Floats]:
    """Their columns and values. Two passes are several times faster than a partition."""
    rows, first = np.arange(len(scores)), scores.argmax(axis=1)
    top = scores[rows, first]
    scores[rows, first] = -np.inf
    second = scores.argmax(axis=1)
    values = np.column_stack([top, scores[rows, second]])
    scores[rows, first] = top
    return np.column_stack([first, second]), values
