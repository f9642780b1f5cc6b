"""Bring similar tags together in groups of sixteen."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of
from firth.runtime.parallel import Executor
from firth.runtime.simd import LANES
from firth.tagging.linear.fitting.sums import group_products

_STEPS = 4  # of 2-means, for each halving
_TAGS_PER_JOB = 4_000  # this only shares out the work, and changes no result


def balanced_clusters(
    centroids: Sparse, width: int, random: np.random.Generator, executor: Executor
) -> Ragged:
    """Halve the tags by 2-means, and all the halves again, until each fills at most one block."""
    groups = Ragged.of_lengths([centroids.height], np.arange(centroids.height))
    while (sizes := groups.lengths).max() > LANES:
        halves = np.minimum(LANES * -(-sizes // (2 * LANES)), sizes)
        shuffled = np.lexsort((random.random(centroids.height), groups.rows))
        groups = groups._replace(values=groups.values[shuffled])
        jobs = [
            (groups.take(np.arange(run.start, run.stop)), halves[run])
            for run in runs_of(sizes, _TAGS_PER_JOB)
        ]
        tags = np.concatenate(executor.run(partial(_by_side, centroids, width), jobs))
        groups = Ragged(np.union1d(groups.starts, groups.starts[:-1] + halves), tags)
    return groups


def _by_side(centroids: Sparse, width: int, job: tuple[Ragged, Integers]) -> NDArray[np.intp]:
    """Each group's tags in order from one mean to the other. Its first two tags start the means."""
    (groups, halves), rows = job, job[0].rows
    turns, halves = np.arange(len(rows)) - groups.starts[rows], halves[rows]
    amounts = (turns == 1).astype(np.float32) - (turns == 0)
    sides = np.where(turns < halves, -1 / halves, 1 / (groups.lengths[rows] - halves).clip(1))
    for _ in range(_STEPS):
        order = np.lexsort((group_products(centroids, groups, amounts, width), rows))
        amounts[order] = sides
    return np.asarray(groups.values[order])
