"""The blend: an SVD, trained on by negative sampling, joined with GloVe's vectors and reduced.

Last, rarity is taken out and spelling is let in.
"""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from firth.arrays.dense import Doubles, Floats, Longs, unit_rows
from firth.runtime.parallel import Pool
from firth.runtime.simd import padded
from firth.vectors.letters import smoothed
from firth.vectors.options import VectorOptions
from firth.vectors.training import glove, negative_sampling
from firth.vectors.training.algebra import principal_axes, row_blocks, transform
from firth.vectors.training.glove.fitting import Trainer
from firth.vectors.training.marginals import Marginals
from firth.vectors.training.run import Run
from firth.vectors.training.svd import iterations_for, randomised_svd

# Tuned. More of GloVe helps analogies and costs word similarity; more whitening does the opposite.
GLOVE_WEIGHT, WHITENING = 0.35, 0.5
# The SVD's weight on a few million tokens, where the blend otherwise lost to it on analogies.
_SMALL_CORPUS_SVD_WEIGHT = 0.7
# Chosen by hand. The SVD is mainly where negative sampling starts.
_START_ITERATIONS, _START_WHITENING, _START_LENGTH = 2, 0.75, 1.5
# Tuned. Overlapping bands of counts, centred on these powers of ten. Among commoner words,
# frequency helps analogies. A band of few words has only part of its mean taken away.
_RARE_DECADES, _FEW_WORDS = (1.0, 1.5, 2.0), 10
# The most matrices of words × dim that are held at once.
_MATRICES = 7


def check(options: VectorOptions) -> None:
    options.refuse_init()
    glove.check(options)


def train(run: Run) -> Floats:
    run.reserve_vectors(_MATRICES * padded(run.dim))
    trainer = Trainer(run, epochs=run.scaled(8, -0.3, 5, 50))  # tuned
    marginals = Marginals.counted(run)
    evidence = marginals.evidence()[marginals.tiles.layout.rows()]
    by_glove = trainer.fit(marginals.tiles)
    with threadpool_limits(1):
        vectors = _blended(run, marginals, evidence, by_glove)
    # Centring leaves nothing where every word points the same way, as one word alone does.
    if not vectors.any():
        return by_glove
    del by_glove, marginals
    with threadpool_limits(1):
        vectors = without_rarity(unit_rows(vectors), run.counts)
    run.settings["letters"] = weight = 1.0 if run.options.letters is None else run.options.letters
    if not weight:
        return vectors
    return smoothed(run.vocabulary.words, vectors, run.counts, weight, run.pool)


def without_rarity(unit: Floats, counts: Longs) -> Floats:
    """Rare words share a direction, whatever they mean. Take away the mean of each one's peers."""
    decades = np.log10(np.maximum(counts, 10 ** _RARE_DECADES[0]))
    bands = (1 - 2 * np.abs(decades[:, None] - _RARE_DECADES)).clip(0).astype(np.float32)
    means = bands.T @ unit / (bands.sum(axis=0)[:, None] + _FEW_WORDS)
    return unit_rows(unit - bands @ means)


def _blended(run: Run, marginals: Marginals, counts: Doubles, by_glove: Floats) -> Floats:
    seed, pool = run.options.seed, run.pool
    svd = randomised_svd(marginals, run.dim, seed, pool, iterations_for(run, _START_ITERATIONS))
    vectors = unit_rows(principal_components([(svd, 1)], counts, _START_WHITENING, pool))
    vectors *= _START_LENGTH
    # On little text negative sampling also fits noise, so the SVD keeps a say and less is whitened.
    small, others = smallness(run.tokens), [(by_glove, GLOVE_WEIGHT)]
    if small:
        others.append((svd, small * _SMALL_CORPUS_SVD_WEIGHT))
    del svd
    draws = run.settings["refit_pairs"] = run.scaled(250e6, 0.9, 1e5, 2e9)  # tuned
    vectors = negative_sampling.fit(marginals, vectors, draws, seed, pool)
    return principal_components([(vectors, 1), *others], counts, WHITENING * (1 - small / 2), pool)


def smallness(tokens: int) -> float:
    """1 for a corpus of up to 4 million tokens, falling to 0 at 12 million."""
    return min(max((12e6 - tokens) / 8e6, 0), 1)


def principal_components(
    parts: Sequence[tuple[Floats, float]], counts: Doubles, whitening: float, pool: Pool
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
