"""Vectors from a truncated SVD of positive PMI, which is computed as the tiles go by.

    M[i, j] = s[i] s[j] max(0, ln X[i, j] − ln X[i, ·] − ln P(j)),    P(j) ∝ X[·, j]^0.75

s is below 1 for rare words, whose PMI is mostly noise. A word's vector is its row of U √Σ.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.parallel import Pool
from firth.progress import progress
from firth.simd import LANES, aligned_zeros, kernel, load, muladd, padded, prefetch, splat, store
from firth.vectors.algebra import orthonormalise, principal_axes, transform
from firth.vectors.glove.tiles import Tiles
from firth.vectors.marginals import Marginals, visit_tiles
from firth.vectors.search import Floats

CONTEXT_SMOOTHING = 0.75
TRUSTED_COUNT, TRUST_POWER = 2000, 0.2
_AHEAD = 6


def search_width(dim: int) -> int:
    """A randomised SVD finds the last of its directions badly, so it looks for more."""
    return padded(dim + max(dim // 4, LANES))


def ppmi_svd(
    tiles: Tiles,
    marginals: Marginals,
    dim: int,
    seed: int,
    pool: Pool,
    iterations: int = 3,
) -> Floats:
    """A row for each word. Where M has a rank below `dim`, the last columns are zeros."""
    with np.errstate(divide="ignore"):
        as_word = np.log(marginals.totals / marginals.kept).astype(np.float32)
        as_context = np.log(marginals.smoothed(CONTEXT_SMOOTHING) / marginals.kept)
    as_context = as_context.astype(np.float32)
    trust = (np.minimum(marginals.evidence() / TRUSTED_COUNT, 1) ** TRUST_POWER).astype(np.float32)
    words, contexts = (aligned_zeros(len(trust), search_width(dim)) for _ in range(2))
    np.random.default_rng(seed).standard_normal(dtype=np.float32, out=contexts)
    add_product = _multiplier(search_width(dim))
    passes = 2 * iterations + 1
    with progress("Factorising", passes * tiles.pairs, "pairs") as advance:

        def multiply(of_row: Floats, of_column: Floats, source: Floats, product: Floats) -> None:
            product[:] = 0
            terms = np.stack([of_row, of_column, trust], axis=1)
            for each in tiles.rounds:
                visit_tiles(each, lambda *tile: add_product(*tile, terms, source, product), pool)
                advance(2 * len(each.pairs))

        multiply(as_word, as_context, contexts, words)
        for _ in range(iterations):
            orthonormalise(words, pool)
            multiply(as_context, as_word, words, contexts)
            orthonormalise(contexts, pool)
            multiply(as_word, as_context, contexts, words)
    values, axes = principal_axes(words, pool)
    transform(words, axes / np.sqrt(values), pool)
    return words[tiles.layout.rows(), :dim]


@cache
def _multiplier(width: int) -> Callable[..., None]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def add_product(
        pairs: NDArray[Any],
        first_i: int,
        first_j: int,
        terms: Floats,
        source: Floats,
        product: Floats,
    ) -> None:
        """product += M @ source, for a tile's cells and their mirror images.

        A row of `terms` is what a word takes from ln X as a row, the same as a column, and s.
        """
        zero = np.float32(0)
        for place in range(len(pairs)):
            coming = pairs[np.uint64(min(place + _AHEAD, len(pairs) - 1))]
            for k in range(0, width, LANES):
                for start in ((first_i + coming.i) * width, (first_j + coming.j) * width):
                    prefetch(source, start + k)
                    prefetch(product, start + k)
            pair = pairs[np.uint64(place)]
            i, j = np.uint32(first_i + pair.i), np.uint32(first_j + pair.j)
            weight = terms[i, 2] * terms[j, 2]
            cell = weight * max(pair.log - terms[i, 0] - terms[j, 1], zero)
            mirror = weight * max(pair.log - terms[j, 0] - terms[i, 1], zero) if i != j else zero
            for k in range(0, width, LANES):
                at_i, at_j = i * width + k, j * width + k
                store(product, at_i, muladd(splat(cell), load(source, at_j), load(product, at_i)))
                store(product, at_j, muladd(splat(mirror), load(source, at_i), load(product, at_j)))

    return kernel(add_product)
