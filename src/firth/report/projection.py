"""Vectors in two or three dimensions, with the frames of a timeline aligned."""

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from firth.errors import check_choice, check_int
from firth.vectors.search import Floats, unit_rows

METHODS = {"pca": "PCA", "tsne": "t-SNE"}
_LEAST_FOR_TSNE = 4

Points = NDArray[np.float64]


def check_projection(method: str, dimensions: int) -> None:
    check_choice("method", method, METHODS)
    check_int("dimensions", dimensions, 2, 3)


def project(frames: Floats, method: str, dimensions: int) -> Points:
    """Frames × words × dimensions. The last is laid out first, and each earlier follows it."""
    # Imported before the threads are limited, so that the limit reaches their libraries too.
    from sklearn.manifold import TSNE

    with threadpool_limits(1):
        spaces = [_centred(unit_rows(frame).astype(np.float64)) for frame in frames[::-1]]
        for at in range(1, len(spaces)):
            spaces[at] = _turned(spaces[at], spaces[at - 1])
        axes = _principal_axes(spaces[0], dimensions)
        places = [space @ axes for space in spaces]
        words = len(spaces[0])
        if method == "tsne" and words >= _LEAST_FOR_TSNE:
            # The jitter parts words that have one vector, which t-SNE could not tell apart.
            start = 1e-4 * places[0] + np.random.default_rng(0).normal(0, 1e-7, places[0].shape)
            for at, space in enumerate(spaces):
                # Small steps from the later frame keep clusters where they were.
                layout = TSNE(
                    dimensions,
                    perplexity=min(30, max(words / 2.5, 2)),
                    early_exaggeration=1 if at else 4,
                    learning_rate=0.3 if at else 10,
                    max_iter=300 if at else 750,
                    init=start,
                    method="exact",
                )
                start = _turned(_centred(layout.fit_transform(space).astype(np.float64)), start)
                places[at] = start / (np.linalg.norm(start, axis=1).max() or 1)
    return np.array(places[::-1])


def _centred(points: Points) -> Points:
    centred: Points = points - points.mean(axis=0)
    return centred


def _turned(points: Points, goal: Points) -> Points:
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
