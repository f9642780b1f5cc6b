from collections import Counter

import numpy as np
import pytest

from firth import Counts
from firth.arrays.ragged import Ragged
from firth.counts.counts import table_of
from firth.counts.shard import Shard
from firth.runtime.parallel import Pool
from firth.runtime.simd import aligned_zeros, padded
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.kernel import (
    BIASES,
    NORMS,
    STATE,
    SUMS,
    Parameters,
    Rates,
    plain_step,
    trainer,
)
from firth.vectors.training.tiles import PAIR, Layout, LossWeights, make_tiles
from samples import zipf_lines

WORDS, RATE = 6, 0.05


def start(dim):
    random = np.random.default_rng(0)
    vectors, state = aligned_zeros(WORDS, 2, padded(dim)), aligned_zeros(WORDS, STATE)
    vectors[..., :dim] = random.normal(0, 0.3, (WORDS, 2, dim))
    state[:, SUMS], state[:, BIASES] = 1, random.normal(0, 0.3, (WORDS, 2))
    state[:, NORMS] = np.square(vectors).sum(2)
    return vectors, state


def rates(dim, most_cut):
    return Rates(most_cut * RATE, RATE**2 / dim, RATE**2, most_cut)


def tuned(pairs, vectors, state, dim, most_cut=1.0):
    tile = Ragged(np.array([0, len(pairs)]), np.array(pairs, PAIR))
    firsts, losses = np.zeros((1, 2), np.int64), np.empty(1)
    trainer(padded(dim))(tile, firsts, Parameters(vectors, state), rates(dim, most_cut), losses)
    return losses[0]


def plain(pairs, vectors, state, dim, most_cut):
    loss = sum(
        plain_step(Parameters(vectors, state), i, j, log, f, rates(dim, most_cut))
        for first, second, log, f in pairs
        for i, j in {(first, second), (second, first)}
    )
    state[:, NORMS] = np.square(vectors).sum(2)
    return loss


@pytest.mark.parametrize("dim", [1, 16, 100])
@pytest.mark.parametrize("most_cut", [1.0, 5.0])
def test_the_kernel_agrees_with_its_plain_twin(dim, most_cut):
    random = np.random.default_rng(1)
    cells = random.integers(WORDS, size=(300, 2))
    pairs = [(i, j, random.normal(1, 2), random.random()) for i, j in cells]
    vectors, state = start(dim)
    twin_vectors, twin_state = vectors.astype(float), state.astype(float)
    loss = tuned(pairs, vectors, state, dim, most_cut)
    assert loss == pytest.approx(plain(pairs, twin_vectors, twin_state, dim, most_cut), rel=1e-4)
    np.testing.assert_allclose(vectors, twin_vectors, atol=1e-4)
    np.testing.assert_allclose(state, twin_state, rtol=1e-4, atol=1e-4 * most_cut**2)


def test_a_long_step_does_not_overshoot_beside_a_long_vector():
    vectors, state = start(16)
    vectors[1], vectors[4], state[:, BIASES] = 0, 1, 0
    state[:, NORMS] = np.square(vectors).sum(2)
    tuned([(1, 4, 2.0, 1.0)], vectors, state, 16, most_cut=5.0)
    fitted = vectors[1, 0] @ vectors[4, 1] + state[1, BIASES][0] + state[4, BIASES][1]
    assert fitted == pytest.approx(2, rel=1e-5)


def test_a_step_follows_the_numerical_gradient():
    dim, log, f = 5, 1.3, 0.6
    vectors, state = start(dim)

    def parameters():
        return np.concatenate([vectors[..., :dim], state[:, BIASES, None]], 2).astype(float)

    def objective(p):
        cells = (
            p[i, 0, :-1] @ p[j, 1, :-1] + p[i, 0, -1] + p[j, 1, -1] for i, j in [(1, 4), (4, 1)]
        )
        return sum(f * (cell - log) ** 2 for cell in cells) / 2

    before = parameters()
    nudges = 1e-6 * np.eye(before.size).reshape(-1, *before.shape)
    gradient = np.array([objective(before + n) - objective(before - n) for n in nudges]) / 2e-6
    tuned([(1, 4, log, f)], vectors, state, dim)
    expected = -RATE * gradient.reshape(before.shape)
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(parameters() - before, expected, atol=1e-6)


@pytest.mark.parametrize("blocks", [16, 128])
def test_rounds_cover_every_two_blocks_once_and_share_none(blocks):
    rounds = [[frozenset(tile) for tile in each.tolist()] for each in Layout(9, blocks).rounds()]
    tiles = [tile for each in rounds for tile in each]
    assert len(tiles) == len(set(tiles)) == blocks * (blocks + 1) // 2
    for each in rounds:
        assert Counter(block for tile in each for block in tile) == Counter(range(blocks))


def test_rows_within_a_block_fit_in_sixteen_bits():
    assert Layout.of(20_000_000, 1).block_rows <= 2**16


@pytest.mark.usefixtures("tiny_allowances")
def test_tiles_hold_each_cell_once_with_its_weight():
    counts = Counts.build(zipf_lines(2000, 500))
    layout, weighting = (
        Layout.of(len(counts.words), 8),
        LossWeights(counts.settings.scale, 10, 0.75),
    )
    [whole] = table_of(counts).shards()
    shards = [Shard(at, *whole.cells.part(slice(at, at + 100))) for at in range(0, whole.stop, 100)]
    with Pool(2) as pool:
        tiles = make_tiles(shards, layout, weighting, 0, pool, Workspace.of("1MB"))
    word_at = dict(zip(layout.rows().tolist(), range(layout.words), strict=True))
    x, f, seen = np.zeros((layout.words, layout.words)), {}, 0
    for each in tiles.rounds:
        for tile, (first_i, first_j) in enumerate(each.firsts):
            for i, j, log, weight in each.take(tile, tile + 1).values.tolist():
                i, j = word_at[first_i + i], word_at[first_j + j]
                x[i, j] = x[j, i] = np.exp(log)
                f[i, j], seen = weight, seen + 1 + (i != j)
    expected = counts.matrix().toarray()
    assert seen == tiles.pairs == counts.pairs
    np.testing.assert_allclose(x, expected, rtol=1e-5)
    weights = [min(1, (expected[cell] / 10) ** 0.75) for cell in f]
    np.testing.assert_allclose(list(f.values()), weights, rtol=1e-5)
