"""Vectors in two or three dimensions, with the frames of a timeline aligned."""

import importlib
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, unit_rows
from firth.errors import check_choice, check_int
from firth.runtime.blas import one_blas_thread

Projection = Literal["pca", "tsne"]
METHODS = {"pca": "PCA", "tsne": "t-SNE"}
_LEAST_FOR_TSNE, _MOST_EXACT = 4, 400

Points = NDArray[np.float64]


def check_projection(method: str, dimensions: int) -> None:
    check_choice("method", method, METHODS)
    check_int("dimensions", dimensions, 2, 3)


def project(frames: Floats, method: str, dimensions: int) -> Points:
    """Frames × words × dimensions. The last is laid out first, and each earlier follows it."""
    importlib.import_module("sklearn.manifold")  # first, so that the limit reaches its libraries
    with one_blas_thread():
        spaces = [_centred(unit_rows(frame).astype(np.float64)) for frame in frames[::-1]]
        for at in range(1, len(spaces)):
            spaces[at] = _procrustes(spaces[at], spaces[at - 1])
        axes = _principal_axes(spaces[0], dimensions)
        places = [space @ axes for space in spaces]
        if method == "tsne" and len(spaces[0]) >= _LEAST_FOR_TSNE:
            places = list(_tsne(spaces, places[0]))
    return np.array(places[::-1])


def _tsne(spaces: Sequence[Points], start: Points) -> Iterator[Points]:
    """Each layout starts from the one before, in small steps. Its settings are chosen by hand."""
    from sklearn.manifold import TSNE

    # The jitter parts words that have one vector, which t-SNE could not tell apart.
    start = 1e-4 * start + np.random.default_rng(0).normal(0, 1e-7, start.shape)
    for at, space in enumerate(spaces):
        layout = TSNE(
            start.shape[1],
            perplexity=min(30, max(len(space) / 2.5, 2)),
            early_exaggeration=1 if at else 4,
            learning_rate=0.3 if at else max(10, len(space) / 16),
            max_iter=300 if at else 750,
            init=start,
            method="exact" if len(space) <= _MOST_EXACT else "barnes_hut",
        )
        start = _procrustes(_centred(layout.fit_transform(space).astype(np.float64)), start)
        yield start / (np.linalg.norm(start, axis=1).max() or 1)


def _centred(points: Points) -> Points:
    centred: Points = points - points.mean(axis=0)
    return centred


def _procrustes(points: Points, goal: Points) -> Points:
    """The rotation or mirror image nearest to `goal`, which keeps every distance."""
    left, _, right = np.linalg.svd(points.T @ goal)
    turned: Points = points @ left @ right
    return turned


def _principal_axes(points: Points, dimensions: int) -> Points:
    """Columns of zeros stand in for the axes that few words or dimensions lack."""
    found = np.linalg.svd(points, full_matrices=False).Vh[:dimensions]
    axes = np.zeros((points.shape[1], dimensions))
    for at, axis in enumerate(found):
        axes[:, at] = axis * np.sign(axis[np.abs(axis).argmax()])
    return axes
