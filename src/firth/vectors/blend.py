"""The blend: an SVD's vectors, refitted to the counts, joined with GloVe's and reduced again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firth.parallel import Pool
from firth.vectors import defaults
from firth.vectors.algebra import principal_axes, row_blocks, transform
from firth.vectors.glove.tiles import Tiles
from firth.vectors.marginals import Marginals
from firth.vectors.refit import refit
from firth.vectors.search import Floats, unit_rows
from firth.vectors.svd import ppmi_svd

# More of GloVe helps analogies and costs word similarity; more whitening does the opposite.
GLOVE_WEIGHT = 0.35
WHITENING = 0.5
_SCARCE_SVD_WEIGHT = 0.7
# The SVD is mainly where the refit starts, so a rough one serves.
_START_ITERATIONS, _START_WHITENING, _START_LENGTH = 2, 0.75, 1.5
_DOUBTFUL_COUNT, _FEWEST_DIM_FOR_DOUBT = 8, 32


def blend(
    glove: Floats,
    tiles: Tiles,
    marginals: Marginals,
    draws: int,
    seed: int,
    pool: Pool,
) -> Floats:
    dim, counts = glove.shape[1], marginals.evidence()[tiles.layout.rows()]
    svd = ppmi_svd(tiles, marginals, dim, seed, pool, _START_ITERATIONS)
    vectors = unit_rows(joined([(svd, 1)], counts, _START_WHITENING, pool))
    vectors *= _START_LENGTH
    # On little text the refit also fits noise, so the SVD keeps a say and less is whitened.
    scarce = defaults.scarcity(marginals.tokens)
    others = [(glove, GLOVE_WEIGHT), *([(svd, scarce * _SCARCE_SVD_WEIGHT)] if scarce else [])]
    del svd
    vectors = refit(tiles, marginals, vectors, draws, seed, pool)
    vectors = joined([(vectors, 1), *others], counts, WHITENING * (1 - scarce / 2), pool)
    # Centring leaves nothing where every word points the same way, as one word alone does.
    if not vectors.any():
        return glove
    if dim >= _FEWEST_DIM_FOR_DOUBT:
        # Noise makes a rare word's cosines too low. An axis that rare words share makes up for it.
        vectors[:, -1] = 0
        vectors = unit_rows(vectors)
        vectors[:, -1] = np.sqrt(_DOUBTFUL_COUNT / np.maximum(counts, 3 * _DOUBTFUL_COUNT))
    return unit_rows(vectors)


def joined(
    parts: Sequence[tuple[Floats, float]], counts: NDArray[np.float64], whitening: float, pool: Pool
) -> Floats:
    """The leading principal components of several vectors for each word, each with its weight.

    Words count by the root of their counts, or the many rare ones would choose the axes. With
    `whitening` at 1, every axis ends with the same spread.
    """
    words, dim = parts[0][0].shape
    weights = np.sqrt(counts + 1)
    weights = (weights / weights.sum()).astype(np.float32)
    both = np.empty((words, dim * len(parts)), np.float32)
    for (vectors, weight), columns in zip(parts, np.hsplit(both, len(parts)), strict=True):
        columns[:] = unit_rows(vectors)
        columns -= weights @ columns
        for rows in row_blocks(columns):
            columns[rows] = weight * unit_rows(columns[rows])
    both -= weights @ both
    spreads, axes = principal_axes(both, pool, weights)
    scales = (spreads / spreads.max(initial=0)) ** -whitening
    transform(both, (axes * scales)[:, :dim], pool)
    return both[:, :dim].copy()
