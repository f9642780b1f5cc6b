"""The blend: an SVD, trained on by negative sampling, joined with GloVe's vectors and reduced.

Last, spelling is let in.
"""

from collections.abc import Sequence

import numpy as np

from firth.arrays.dense import Doubles, Floats, unit_rows
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Pool
from firth.runtime.simd import padded
from firth.vectors.options import VectorOptions
from firth.vectors.training import glove, negative_sampling
from firth.vectors.training.algebra import principal_axes, transform
from firth.vectors.training.glove.fitting import Trainer
from firth.vectors.training.marginals import Marginals
from firth.vectors.training.run import Run
from firth.vectors.training.spelling import with_spelling
from firth.vectors.training.svd import iterations_for, randomised_svd

# Tuned. More of GloVe helps analogies and costs word similarity; more whitening does the opposite.
GLOVE_WEIGHT, WHITENING = 0.35, 0.5
# Chosen by hand. The SVD is mainly where negative sampling starts.
_START_ITERATIONS = 2
# The most matrices of words × dim that are held at once.
_MATRICES = 7


def check(options: VectorOptions) -> None:
    options.refuse_init()
    glove.check(options)


def values_per_word(dim: int) -> int:
    return _MATRICES * padded(dim)


def train(run: Run) -> Floats:
    trainer = Trainer(run, epochs=run.scaled(8, -0.3, 5, 50))  # tuned
    marginals = Marginals.counted(run)
    evidence = marginals.evidence()[marginals.tiles.layout.rows()]
    by_glove = trainer.fit(marginals.tiles)
    with one_blas_thread():
        vectors = _blended(run, marginals, evidence, by_glove)
    # Centring leaves nothing where every word points the same way, as one word alone does.
    if not vectors.any():
        return by_glove
    del by_glove, marginals
    vectors = unit_rows(vectors)
    run.settings["letters"] = weight = 1.0 if run.options.letters is None else run.options.letters
    return with_spelling(run.vocabulary.words, vectors, run.counts, weight) if weight else vectors


def _blended(run: Run, marginals: Marginals, counts: Doubles, by_glove: Floats) -> Floats:
    seed, pool = run.options.seed, run.pool
    svd = randomised_svd(marginals, run.dim, seed, pool, iterations_for(run, _START_ITERATIONS))
    svd = unit_rows(svd)
    draws = run.settings["refit_pairs"] = run.scaled(250e6, 0.9, 1e5, 2e9)  # tuned
    refitted = negative_sampling.fit(marginals, svd, draws, seed, pool)
    return joined(refitted, by_glove, svd, counts, smallness(run.tokens), pool)


def joined(
    refitted: Floats, by_glove: Floats, svd: Floats, counts: Doubles, small: float, pool: Pool
) -> Floats:
    """On little text negative sampling also fits noise, so the SVD has a say, with no whitening."""
    parts = [(refitted, 1), (by_glove, GLOVE_WEIGHT), (svd, small)]
    return principal_components(
        [part for part in parts if part[1]], counts, WHITENING * (1 - small), pool
    )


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
        columns *= weight
    both -= weights @ both
    spreads, axes = principal_axes(both, pool, weights)
    scales = (spreads / spreads.max(initial=0)) ** -whitening
    transform(both, (axes * scales)[:, :dim], pool)
    return both[:, :dim].copy()
