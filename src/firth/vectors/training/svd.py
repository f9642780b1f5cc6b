"""Vectors from a truncated SVD of positive PMI (Levy, Goldberg and Dagan, 2015).

`plain_svd` is the formula. `randomised_svd` (Halko, Martinsson and Tropp, 2011) needs only products
with the PMI matrix, so it computes each cell as the tiles go by.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from firth.arrays.dense import Doubles, Floats
from firth.errors import FirthError
from firth.runtime.blas import one_blas_thread
from firth.runtime.compiling.decorators import kernel
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.simd import (
    LANES,
    aligned_zeros,
    load,
    local_floats,
    muladd,
    padded,
    prefetch,
    splat,
    store,
)
from firth.vectors.options import VectorOptions
from firth.vectors.training.algebra import orthonormalise, principal_axes, transform
from firth.vectors.training.marginals import SMOOTHING, Marginals
from firth.vectors.training.run import Run
from firth.vectors.training.tiles import Tile, rarer_side, row_at

# Chosen by hand. A rarer word's PMI is noisy, so it is scaled by (count / this count)^this power.
TRUSTED_COUNT, TRUST_POWER = 2000, 0.2
# How many pairs ahead rows are prefetched. Chosen by hand.
_AHEAD = 4


def check(options: VectorOptions) -> None:
    options.refuse_init()
    options.refuse_epochs()


def values_per_word(dim: int) -> int:
    return 2 * _search_width(dim) + dim


def train(run: Run) -> Floats:
    marginals = Marginals.counted(run)
    with one_blas_thread():
        matrix = randomised_svd(
            marginals, run.dim, run.options.seed, run.pool, iterations_for(run, 3)
        )
    if not matrix.any():
        raise FirthError(
            "No two words stand together more often than by chance, so svd has nothing to "
            "factorise. Bring more text, or use --method glove."
        )
    run.settings |= {"dim": run.dim, "seed": run.options.seed}
    return matrix


def iterations_for(run: Run, fewest: int) -> int:
    """Rounds of power iteration. More make the result depend less on the seed, and a small corpus
    can afford them. Tuned on 7,000 arXiv abstracts."""
    return run.scaled(fewest, -0.6, fewest, 12)


def plain_svd(counts: Doubles, tokens: int, dim: int) -> Doubles:
    """Each word's row of U √Σ, from a dense table of counts."""
    totals = counts.sum(axis=1)
    contexts = totals**SMOOTHING / (totals**SMOOTHING).sum()
    ppmi = np.log(np.maximum(counts / np.outer(totals, contexts), 1))
    trust = np.minimum(tokens * totals / totals.sum() / TRUSTED_COUNT, 1) ** TRUST_POWER
    u, sigma, _ = np.linalg.svd(ppmi * np.outer(trust, trust))
    return np.asarray(u * np.sqrt(sigma))[:, :dim]


def randomised_svd(
    marginals: Marginals, dim: int, seed: int, pool: Pool, iterations: int
) -> Floats:
    """A row for each word. Where the matrix has a rank below `dim`, the last columns are zeros."""
    tiles, width = marginals.tiles, _search_width(dim)
    add_product = _multiplier(width)
    with np.errstate(divide="ignore"):
        as_word = np.log(marginals.totals)
        as_context = np.log(marginals.shares(SMOOTHING))
    trust = np.minimum(marginals.evidence() / TRUSTED_COUNT, 1) ** TRUST_POWER
    words, contexts = aligned_zeros(len(trust), width), aligned_zeros(len(trust), width)
    np.random.default_rng(seed).standard_normal(dtype=np.float32, out=contexts)
    with progress("Factorising", (2 * iterations + 1) * tiles.pairs, "pairs") as advance:

        def multiply(of_row: Doubles, of_column: Doubles, source: Floats, product: Floats) -> None:
            product[:] = 0
            terms = np.stack([of_row, of_column, trust], axis=1, dtype=np.float32)

            def add(tile: Tile, _: int) -> None:
                add_product(tile, terms, source, product)
                advance(2 * len(tile.pairs))

            tiles.visit(pool, add)

        multiply(as_word, as_context, contexts, words)
        for _ in range(iterations):
            orthonormalise(words, pool)
            multiply(as_context, as_word, words, contexts)
            orthonormalise(contexts, pool)
            multiply(as_word, as_context, contexts, words)
    values, axes = principal_axes(words, pool)
    transform(words, axes / np.sqrt(values), pool)
    return words[tiles.layout.rows(), :dim]


def _search_width(dim: int) -> int:
    """A randomised SVD finds the last of its directions badly, so it looks for more."""
    return padded(dim + max(dim // 4, LANES))


@cache
def _multiplier(width: int) -> Callable[..., None]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def add_product(tile: Tile, terms: Floats, source: Floats, product: Floats) -> None:
        """product += PPMI @ source, for a tile's cells and their mirror images.

        A row of `terms` is what a word takes from ln X as a row, as a column, and its trust.
        """
        (pairs, first_i, first_j), zero, place = tile, np.float32(0), 0
        # The source and the product of a run's word stay in registers.
        held, total = local_floats(width), local_floats(width)
        while place < len(pairs):
            side = rarer_side(pairs, place)
            first, first_other = (first_j, first_i) if side else (first_i, first_j)
            word = row_at(pairs, place, side)
            i = np.uint32(first + word)
            for k in range(0, width, LANES):
                prefetch(source, (i + 2) * width + k)
                prefetch(product, (i + 2) * width + k)
                store(held, k, load(source, i * width + k))
                store(total, k, load(product, i * width + k))
            as_row, as_column, trust = terms[i, 0], terms[i, 1], terms[i, 2]
            while place < len(pairs) and row_at(pairs, place, side) == word:
                coming = first_other + row_at(pairs, min(place + _AHEAD, len(pairs) - 1), 1 - side)
                j = np.uint32(first_other + row_at(pairs, place, 1 - side))
                log, weight = pairs[np.uint64(place)].log, trust * terms[j, 2]
                cell = splat(weight * max(log - as_row - terms[j, 1], zero))
                mirror = splat(weight * max(log - terms[j, 0] - as_column, zero))
                for k in range(0, width, LANES):
                    prefetch(source, coming * width + k)
                    prefetch(product, coming * width + k)
                    at = j * width + k
                    store(total, k, muladd(cell, load(source, at), load(total, k)))
                    store(product, at, muladd(mirror, load(held, k), load(product, at)))
                place += 1
            # This also undoes the mirror of a word paired with itself.
            for k in range(0, width, LANES):
                store(product, i * width + k, load(total, k))

    return kernel(add_product)
