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
from firth.runtime.simd.quads import item, totals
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
# The logistic function from -8 to 8, in steps of 1/64.
_STEPS, _MIDDLE = 64, 512
_LOGISTIC = (1 / (1 + np.exp((_MIDDLE - 0.5 - np.arange(2 * _MIDDLE)) / _STEPS))).astype(np.float32)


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

    def visit(tile: Tile, rate: float, key: int) -> None:
        expected = tile.pairs["log"] + np.log(scale)
        np.exp(expected, out=expected)
        train(tile._replace(pairs=draw(tile, expected, key + tile.first_i)), model, rate)

    random = np.random.default_rng([seed, 0])
    turns = np.concatenate([random.permutation(len(tiles.rounds)) for _ in range(passes)])
    with progress("Refitting", len(turns), "rounds") as advance:
        for done, turn in enumerate(turns.tolist()):
            rate = RATE * (1 - done / len(turns))
            tiles.rounds[turn].visit(pool, visit, rate, int(random.integers(2**62)))
            advance(1)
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
        steps, batches = np.empty((BATCH, BATCH), np.float32), len(drawn) // BATCH
        for batch in range(batches):
            at, side = batch * BATCH, 2 * batch // batches
            first_w, first_c = (first_j, first_i) if side else (first_i, first_j)
            for coming in range(at + BATCH, min(at + 2 * BATCH, len(drawn))):
                for k in range(0, width, LANES):
                    prefetch(words, (first_w + drawn[coming, side]) * width + k)
                    prefetch(contexts, (first_c + drawn[coming, 1 - side]) * width + k)
            ws, cs = _rows(drawn, at, side, first_w), _rows(drawn, at, 1 - side, first_c)
            _dot_products(words, contexts, ws, cs, width, steps)
            _to_steps(steps, negatives, cs, np.float32(rate))
            _update(words, contexts, ws, cs, width, steps)

    return kernel(train_batches)


@inlined
def _rows(drawn: Any, at: int, side: int, first: int) -> FourRows:
    a, b, c, d = drawn[at, side], drawn[at + 1, side], drawn[at + 2, side], drawn[at + 3, side]
    return first + a, first + b, first + c, first + d


@inlined
def _dot_products(
    words: Floats, contexts: Floats, ws: FourRows, cs: FourRows, width: int, dots: Floats
) -> None:
    for w in range(BATCH):
        for c in (0, 2):
            one = other = splat(0)
            for k in range(0, width, LANES):
                word = load(words, ws[w] * width + k)
                one = muladd(word, load(contexts, cs[c] * width + k), one)
                other = muladd(word, load(contexts, cs[c + 1] * width + k), other)
            both = totals(one, other)
            dots[w, c], dots[w, c + 1] = item(both, 0), item(both, 1)


@inlined
def _to_steps(dots: Floats, negatives: Floats, cs: FourRows, rate: np.float32) -> None:
    """Replace each dot product by -rate * gradient."""
    for w in range(BATCH):
        for c in range(BATCH):
            place = dots[w, c] * np.float32(_STEPS) + np.float32(_MIDDLE + OFFSET * _STEPS)
            chance = _LOGISTIC[np.uint32(min(max(int(place), 0), 2 * _MIDDLE - 1))]
            miss = np.float32(1) - chance if w == c else -chance * negatives[np.uint64(cs[c])]
            dots[w, c] = rate * miss


@inlined
def _update(
    words: Floats, contexts: Floats, ws: FourRows, cs: FourRows, width: int, steps: Floats
) -> None:
    for k in range(0, width, LANES):
        old_words = _load_rows(words, ws, width, k)
        old_contexts = _load_rows(contexts, cs, width, k)
        for n in range(BATCH):
            # Read again, since a word may come twice in one batch.
            word, context = load(words, ws[n] * width + k), load(contexts, cs[n] * width + k)
            for m in range(BATCH):
                word = muladd(splat(steps[n, m]), old_contexts[m], word)
                context = muladd(splat(steps[m, n]), old_words[m], context)
            store(words, ws[n] * width + k, word)
            store(contexts, cs[n] * width + k, context)


@inlined
def _load_rows(array: Floats, rows: FourRows, width: int, k: int) -> Any:
    a, b, c, d = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    return load(array, a + k), load(array, b + k), load(array, c + k), load(array, d + k)
