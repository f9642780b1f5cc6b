"""Refit vectors so that they tell pairs drawn from the counts from pairs met by chance.

GloVe never sees the pairs that did not occur, and an SVD weighs all cells alike. This is the
logistic loss of negative sampling, which does neither. Pairs are drawn from the tiles four at a
time, and each word takes the other three contexts as its negatives, so eight rows serve sixteen
terms.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.counts.stream_kernels import splitmix64
from firth.parallel import Pool
from firth.progress import progress
from firth.simd import LANES, aligned_zeros, kernel, load, muladd, padded, prefetch, splat, store
from firth.simd.quads import item, totals
from firth.vectors.glove.tiles import Tiles
from firth.vectors.marginals import Marginals, visit_tiles
from firth.vectors.search import Floats

Draws = NDArray[np.uint16]

BATCH = 4
NEGATIVES = 5.0
SMOOTHING = 0.75
OFFSET = -2.0
RATE = 0.03
PASSES = 6
_LARGEST_BOOST = 8
_DRAWS_PER_TILE = 2**19
# The logistic function from -8 to 8, in steps of 1/64.
_STEPS, _MIDDLE = 64, 512
_LOGISTIC = (1 / (1 + np.exp((_MIDDLE - 0.5 - np.arange(2 * _MIDDLE)) / _STEPS))).astype(np.float32)


def refit(
    tiles: Tiles, marginals: Marginals, start: Floats, draws: int, seed: int, pool: Pool
) -> Floats:
    """Begin with `start` as both word and context vectors, and return their mean."""
    rows, dim = tiles.layout.rows(), start.shape[1]
    vectors = aligned_zeros(2, len(marginals.kept), padded(dim))
    vectors[:, rows, :dim] = start
    mass = marginals.totals.sum()
    shares = np.maximum(marginals.totals / mass, 1e-30)
    # A context comes up as often as it occurs, and should weigh as its smoothed chance.
    boosts = np.minimum(marginals.smoothed(SMOOTHING) / shares, _LARGEST_BOOST)
    negatives = (boosts * NEGATIVES / (BATCH - 1)).astype(np.float32)
    passes = max(PASSES, 2 * draws // (_DRAWS_PER_TILE * tiles.layout.blocks**2))
    # A tile holds each cell once for both of its directions.
    kept = marginals.kept * np.float32(np.sqrt(2 * draws / passes / mass))
    random, train = np.random.default_rng([seed, 0]), _trainer(padded(dim))
    turns = np.concatenate([random.permutation(len(tiles.rounds)) for _ in range(passes)])
    with progress("Refitting", len(turns), "rounds") as advance:
        for done, turn in enumerate(turns.tolist()):
            rate, key = RATE * (1 - done / len(turns)), int(random.integers(2**62))

            def visit(
                pairs: NDArray[Any], first_i: int, first_j: int, rate: float = rate, key: int = key
            ) -> None:
                counts = np.exp(np.ascontiguousarray(pairs["log"]))
                drawn = _drawn(pairs, counts, first_i, first_j, kept, key + first_i)
                train(drawn, first_i, first_j, vectors[0], vectors[1], negatives, rate)

            visit_tiles(tiles.rounds[turn], visit, pool)
            advance(1)
    mean: Floats = (vectors[0, rows, :dim] + vectors[1, rows, :dim]) / 2
    return mean


@kernel
def _drawn(
    pairs: NDArray[Any], counts: Floats, first_i: int, first_j: int, kept: Floats, key: int
) -> Draws:
    """Each pair kept[i] * kept[j] * count times on average, in random order."""
    copies = np.empty(len(pairs), np.int32)
    for place, pair in enumerate(pairs):
        chance = np.float32(np.int32(splitmix64(key, place) >> np.uint64(41))) * np.float32(
            2.0**-23
        )
        copies[place] = counts[place] * kept[first_i + pair.i] * kept[first_j + pair.j] + chance
    size = 0
    order = np.empty(copies.sum() + 1, np.uint32)
    for place in range(len(pairs)):
        # Most pairs come once or never, and a branch on which would mispredict.
        order[size] = place
        for copy in range(1, copies[place]):
            order[size + copy] = place
        size += copies[place]
    drawn = np.empty((size, 2), np.uint16)
    for place in range(size):
        bits = splitmix64(key, -1 - place)
        other = (bits >> np.uint64(32)) * np.uint64(place + 1) >> np.uint64(32)
        pair = pairs[order[place]]
        drawn[place, 0], drawn[place, 1] = drawn[other, 0], drawn[other, 1]
        # Within one block the rarer word always comes first, which would bias the negatives.
        swap = first_i == first_j and bits & np.uint64(1)
        drawn[other, 0], drawn[other, 1] = (pair.j, pair.i) if swap else (pair.i, pair.j)
    return drawn


@cache
def _trainer(width: int) -> Callable[..., None]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def train_batches(
        drawn: Draws,
        first_i: int,
        first_j: int,
        words: Floats,
        contexts: Floats,
        negatives: Floats,
        rate: float,
    ) -> None:
        """The first half of the batches take i as the word, and the second half take j."""
        steps, step = np.empty((BATCH, BATCH), np.float32), np.float32(rate)
        batches = len(drawn) // BATCH
        for batch in range(batches):
            side = 2 * batch // batches
            first_w, first_c = (first_j, first_i) if side else (first_i, first_j)
            at = batch * BATCH
            for coming in range(at + BATCH, min(at + 2 * BATCH, len(drawn))):
                for k in range(0, width, LANES):
                    prefetch(words, (first_w + drawn[coming, side]) * width + k)
                    prefetch(contexts, (first_c + drawn[coming, 1 - side]) * width + k)
            ws = (
                first_w + drawn[at, side],
                first_w + drawn[at + 1, side],
                first_w + drawn[at + 2, side],
                first_w + drawn[at + 3, side],
            )
            cs = (
                first_c + drawn[at, 1 - side],
                first_c + drawn[at + 1, 1 - side],
                first_c + drawn[at + 2, 1 - side],
                first_c + drawn[at + 3, 1 - side],
            )
            for w in range(BATCH):
                for c in (0, 2):
                    one = other = splat(0)
                    for k in range(0, width, LANES):
                        word = load(words, ws[w] * width + k)
                        one = muladd(word, load(contexts, cs[c] * width + k), one)
                        other = muladd(word, load(contexts, cs[c + 1] * width + k), other)
                    dots = totals(one, other)
                    steps[w, c], steps[w, c + 1] = item(dots, 0), item(dots, 1)
            for w in range(BATCH):
                for c in range(BATCH):
                    place = steps[w, c] * np.float32(_STEPS) + np.float32(_MIDDLE + OFFSET * _STEPS)
                    chance = _LOGISTIC[np.uint32(min(max(int(place), 0), 2 * _MIDDLE - 1))]
                    miss = (
                        np.float32(1) - chance if w == c else -chance * negatives[np.uint64(cs[c])]
                    )
                    steps[w, c] = step * miss
            for k in range(0, width, LANES):
                old_words = (
                    load(words, ws[0] * width + k),
                    load(words, ws[1] * width + k),
                    load(words, ws[2] * width + k),
                    load(words, ws[3] * width + k),
                )
                old_contexts = (
                    load(contexts, cs[0] * width + k),
                    load(contexts, cs[1] * width + k),
                    load(contexts, cs[2] * width + k),
                    load(contexts, cs[3] * width + k),
                )
                for n in range(BATCH):
                    # Read again, since a word may come twice in one batch.
                    word, context = (
                        load(words, ws[n] * width + k),
                        load(contexts, cs[n] * width + k),
                    )
                    for m in range(BATCH):
                        word = muladd(splat(steps[n, m]), old_contexts[m], word)
                        context = muladd(splat(steps[m, n]), old_words[m], context)
                    store(words, ws[n] * width + k, word)
                    store(contexts, cs[n] * width + k, context)

    return kernel(train_batches)
