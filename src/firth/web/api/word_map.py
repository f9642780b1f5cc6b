"""Lay a word and its neighbours out in a plane, with near words close together."""

import numpy as np
from numpy.typing import NDArray

_STEPS = 100


def lay_out(cosines: NDArray[np.floating]) -> NDArray[np.float64]:
    """An (x, y) from -1 to 1 for each row: principal components, refined by SMACOF.

    Among a word's neighbours all distances are much alike, and keeping them would draw a ring.
    So their ranks are kept instead, and those of near words count for more.
    """
    size = len(cosines)
    centring = np.eye(size) - 1 / size
    points: NDArray[np.float64] = np.zeros((size, 2))
    points[:, : min(size, 2)] = np.linalg.eigh(centring @ cosines @ centring)[1][:, :-3:-1]

    ranks = np.argsort(np.argsort(-cosines, kind="stable"))
    wanted = np.sqrt((ranks + ranks.T) / 2)
    weights = (1 - np.eye(size)) / np.maximum(wanted, 1) ** 2
    inverse = np.linalg.pinv(_laplacian(weights), 1e-9)
    for _ in range(_STEPS):
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        points = inverse @ _laplacian(weights * wanted / np.maximum(apart, 1e-9)) @ points

    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points /= np.abs(points).max() or 1
    return points


def _laplacian(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    laplacian: NDArray[np.float64] = np.diag(weights.sum(axis=1)) - weights
    return laplacian
