"""One clustering from many runs, and how steadily each of its groups comes back in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from firth.arrays.dense import Floats
from firth.arrays.kmeans import one_hot
from firth.arrays.ragged import Integers

_ROUNDS = 8


def consensus(runs: Sequence[Integers], count: int) -> Integers:
    """Each document's group, of at most `count`.

    The runs' clusters are themselves clustered, by the documents that they share (Strehl and Ghosh,
    2002), with Ward's linkage. k-means on who fell together then settles the documents.
    """
    members = sparse.hstack([one_hot(run, count) for run in runs], format="csr")
    members = members[:, members.sum(axis=0) > 0]
    kinds = fcluster(linkage(_distances(members), "ward"), count, "maxclust") - 1
    groups: Integers = (members @ one_hot(kinds, count)).toarray().argmax(axis=1)
    for _ in range(_ROUNDS):
        sizes = np.bincount(groups, minlength=count).clip(1).astype(np.float32)
        centres = (members.T @ one_hot(groups, count)).toarray() / sizes
        groups = (members @ centres - np.square(centres).sum(axis=0) / 2).argmax(axis=1)
    return groups


def _distances(members: Any) -> Floats:
    """Between every two columns at unit length, in SciPy's condensed form."""
    unit = members @ sparse.diags_array(members.sum(axis=0) ** -0.5)
    cosines = squareform((unit.T @ unit).toarray(), checks=False)
    return np.asarray(np.sqrt(np.maximum(2 - 2 * cosines, 0)))


def steadiness(groups: Integers, runs: Sequence[Integers], count: int) -> Floats:
    """Each group's Jaccard similarity with its best match in a run, on average (Hennig, 2007)."""
    members, best = one_hot(groups, count).T, []
    for run in runs:
        shared = (members @ one_hot(run, count)).toarray()
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        best.append((shared / either.clip(1)).max(axis=1))
    return np.asarray(np.mean(best, axis=0), np.float32)
