"""Skip-gram's negative sampling (Mikolov and others, 2013), on pairs drawn from the counts.

GloVe never sees the pairs that did not occur, and an SVD weighs all cells alike. This loss does
neither. Pairs are drawn four at a time, and each word takes the other three contexts as its
negatives, so eight rows serve sixteen terms. It needs vectors to start from, which `blend` gives.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs
from firth.counts.tokens.kernels import random_bits
from firth.runtime.compiling.decorators import inlined, kernel
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.simd import LANES, aligned_zeros, load, muladd, padded, prefetch, splat, store
from firth.runtime.simd.lanes import clipped, divide, sums_of_twos, tiled
from firth.vectors.training.marginals import SMOOTHING, Marginals
from firth.vectors.training.tiles import Tile

FourRows = tuple[int, int, int, int]
BATCH = 4
# As is usual for word2vec: how many negatives the three of a batch weigh as.
NEGATIVES = 5.0
# Chosen by hand: what is added to each logit, the first learning rate, and the fewest passes.
OFFSET, RATE, PASSES = -2.0, 0.03, 6
# Chosen by hand: the most that smoothing may raise a negative's weight, and a visit's mean draws.
_LARGEST_BOOST, _DRAWS_PER_TILE = 8, 2**19
# How many batches ahead rows are prefetched. Chosen by hand.
_AHEAD = 2
# Which of a batch's sixteen terms were seen, and which are chance.
_SEEN = np.eye(BATCH, dtype=np.float32).ravel()
_CHANCE = 1 - _SEEN


class SkipGram(NamedTuple):
    words: Floats
    contexts: Floats
    negatives: Floats
    """Each context's weight as a negative."""


def plain_step(model: SkipGram, w: Longs, c: Longs, rate: float) -> None:
    """The formula, for a batch: `w[n]` was seen with `c[n]`, and the other contexts are chance."""
    words, contexts = model.words[w], model.contexts[c]
    chances = 1 / (1 + np.exp(-(words @ contexts.T + OFFSET)))
    gradient = np.where(np.eye(BATCH), chances - 1, chances * model.negatives[c])
    np.subtract.at(model.words, w, rate * gradient @ contexts)
    np.subtract.at(model.contexts, c, rate * gradient.T @ words)


def fit(marginals: Marginals, start: Floats, draws: int, seed: int, pool: Pool) -> Floats:
    """Begin with `start` as both word and context vectors, and return their mean."""
    tiles, mass = marginals.tiles, marginals.totals.sum()
    rows, dim = tiles.layout.rows(), start.shape[1]
    vectors = aligned_zeros(2, tiles.layout.size, padded(dim))
    vectors[:, rows, :dim] = start
    # A context comes up as often as it occurs, and should weigh as its smoothed chance.
    boosts = marginals.shares(SMOOTHING) / np.maximum(marginals.shares(1), 1e-30)
    negatives = np.minimum(boosts, _LARGEST_BOOST) * NEGATIVES / (BATCH - 1)
    model = SkipGram(vectors[0], vectors[1], negatives.astype(np.float32))
    train = trainer(padded(dim))
    passes = max(PASSES, 2 * draws // (_DRAWS_PER_TILE * tiles.layout.blocks**2))
    # A tile holds each cell once for both of its directions.
    scale = np.float32(2 * draws / passes / mass)

    random = np.random.default_rng([seed, 0])
    order = np.concatenate([random.permutation(len(tiles.rounds)) for _ in range(passes)]).tolist()
    keys = [int(random.integers(2**62)) for _ in order]
    with progress("Refitting", passes * tiles.pairs, "pairs") as advance:

        def visit(tile: Tile, turn: int) -> None:
            expected = tile.pairs["log"] + np.log(scale)
            np.exp(expected, out=expected)
            drawn = draw(tile, expected, keys[turn] + tile.first_i)
            train(tile._replace(pairs=drawn), model, RATE * (1 - turn / len(order)))
            advance(2 * len(tile.pairs))

        tiles.visit(pool, visit, order)
    mean: Floats = (vectors[0, rows, :dim] + vectors[1, rows, :dim]) / 2
    return mean


@kernel
def draw(tile: Tile, expected: Floats, key: int) -> NDArray[np.uint16]:
    """Each pair's (i, j), as often as `expected` on average, in random order."""
    pairs, first_i, first_j = tile
    copies, total = np.empty(len(pairs), np.int32), 0
    for place in range(len(pairs)):
        bits = random_bits(key, place)
        chance = np.float32(np.int32(bits >> np.uint64(41))) * np.float32(2.0**-23)
        copies[place] = expected[place] + chance
        total += copies[place]
    size = 0
    order = np.empty(total + 1, np.uint32)
    for place in range(len(pairs)):
        # Most pairs come once or never, and a branch on which would mispredict.
        order[size] = place
        for copy in range(1, copies[place]):
            order[size + copy] = place
        size += copies[place]
    drawn = np.empty((size, 2), np.uint16)
    for place in range(size):
        bits = random_bits(key, -1 - place)
        other = (bits >> np.uint64(32)) * np.uint64(place + 1) >> np.uint64(32)
        pair = pairs[order[place]]
        drawn[place, 0], drawn[place, 1] = drawn[other, 0], drawn[other, 1]
        # Within one block the rarer word always comes first, which would bias the negatives.
        swap = first_i == first_j and bits & np.uint64(1)
        drawn[other, 0], drawn[other, 1] = (pair.j, pair.i) if swap else (pair.i, pair.j)
    return drawn


@cache
def trainer(width: int) -> Callable[..., None]:
    """`plain_step` for rows of `width` values. With that a constant, its loops are unrolled."""

    def train_batches(tile: Tile, model: SkipGram, rate: float) -> None:
        """The first half of the batches take i as the word, and the second half take j."""
        drawn, first_i, first_j = tile
        words, contexts, negatives = model
        steps, batches = np.empty(LANES, np.float32), len(drawn) // BATCH
        for batch in range(batches):
            side, ahead = np.int64(2 * batch >= batches), min(batch + _AHEAD, batches - 1)
            first_w, first_c = (first_j, first_i) if side else (first_i, first_j)
            ws, cs = _rows(drawn, batch, side, first_w), _rows(drawn, batch, 1 - side, first_c)
            coming = _rows(drawn, ahead, side, first_w), _rows(drawn, ahead, 1 - side, first_c)
            dots = sums_of_twos(
                _dot_products(words, contexts, ws[0], ws[1], cs, width),
                _dot_products(words, contexts, ws[2], ws[3], cs, width),
            )
            store(steps, 0, _steps(dots, negatives, cs, rate))
            _update(words, contexts, (ws, cs), coming, width, steps)

    return kernel(train_batches)


@inlined
def _rows(drawn: Any, batch: int, side: Any, first: int) -> FourRows:
    at, column, one = np.uint64(batch * BATCH), np.uint64(side), np.uint64(1)
    a, b = drawn[at, column], drawn[at + one, column]
    c, d = drawn[at + one + one, column], drawn[at + one + one + one, column]
    return first + a, first + b, first + c, first + d


@inlined
def _dot_products(
    words: Floats, contexts: Floats, one: int, other: int, cs: FourRows, width: int
) -> Any:
    """Of two words with the four contexts, each still in two halves."""
    a = b = c = d = e = f = g = h = splat(0)
    for k in range(0, width, LANES):
        x, y = load(words, one * width + k), load(words, other * width + k)
        p, q, r, s = _load_rows(contexts, cs, width, k)
        a, b, c, d = muladd(x, p, a), muladd(x, q, b), muladd(x, r, c), muladd(x, s, d)
        e, f, g, h = muladd(y, p, e), muladd(y, q, f), muladd(y, r, g), muladd(y, s, h)
    a, c, e, g = sums_of_twos(a, b), sums_of_twos(c, d), sums_of_twos(e, f), sums_of_twos(g, h)
    return sums_of_twos(sums_of_twos(a, c), sums_of_twos(e, g))


@inlined
def _steps(dots: Any, negatives: Floats, cs: FourRows, rate: float) -> Any:
    """-rate × each term's gradient. The odds against are e^(16 x), by a series and four squares."""
    zero, one, seen = splat(0), splat(1), load(_SEEN, 0)
    x = clipped(muladd(dots, splat(-1 / 16), splat(-OFFSET / 16)), splat(-0.5), splat(0.5))
    odds = muladd(muladd(muladd(x, splat(1 / 6), splat(1 / 2)), x, one), x, one)
    for _ in range(3):
        odds = muladd(odds, odds, zero)
    a, b, c, d = np.uint64(cs[0]), np.uint64(cs[1]), np.uint64(cs[2]), np.uint64(cs[3])
    weights = tiled(negatives[a], negatives[b], negatives[c], negatives[d])
    chances = divide(muladd(weights, load(_CHANCE, 0), seen), muladd(odds, odds, one))
    return muladd(chances, splat(-rate), muladd(seen, splat(rate), zero))


@inlined
def _update(
    words: Floats, contexts: Floats, rows: Any, coming: Any, width: int, steps: Floats
) -> None:
    ws, cs = rows
    # Read once, as the compiler can't tell that the stores leave them alone.
    by = _splats(steps, 0), _splats(steps, 4), _splats(steps, 8), _splats(steps, 12)
    for k in range(0, width, LANES):
        old_words = _load_rows(words, ws, width, k)
        old_contexts = _load_rows(contexts, cs, width, k)
        for n in range(BATCH):
            prefetch(words, coming[0][n] * width + k)
            prefetch(contexts, coming[1][n] * width + k)
            # Read again, since a word may come twice in one batch.
            word, context = load(words, ws[n] * width + k), load(contexts, cs[n] * width + k)
            for m in range(BATCH):
                word = muladd(by[n][m], old_contexts[m], word)
                context = muladd(by[m][n], old_words[m], context)
            store(words, ws[n] * width + k, word)
            store(contexts, cs[n] * width + k, context)


@inlined
def _splats(steps: Floats, at: int) -> Any:
    return splat(steps[at]), splat(steps[at + 1]), splat(steps[at + 2]), splat(steps[at + 3])


@inlined
def _load_rows(array: Floats, rows: FourRows, width: int, k: int) -> Any:
    a, b, c, d = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    return load(array, a + k), load(array, b + k), load(array, c + k), load(array, d + k)
