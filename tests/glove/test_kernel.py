import time
from collections import Counter, defaultdict

import numpy as np
import pytest

from firth import Counts
from firth.counts.counts import table_of
from firth.counts.shard import Shard
from firth.runtime.parallel import Pool
from firth.runtime.simd import aligned_zeros
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.kernel import (
    BIASES,
    NORMS,
    STATE,
    SUMS,
    Parameters,
    Rates,
    plain_run,
    row_width,
    trainer,
)
from firth.vectors.training.tiles import PAIR, Layout, Tile
from firth.vectors.training.tiling import LossWeights, make_tiles
from samples import zipf_lines

WORDS, RATE = 14, 0.05


def start(dim):
    random, table = np.random.default_rng(0), aligned_zeros(WORDS, row_width(dim))
    vectors, state = Parameters.of(table, dim)
    vectors[:] = random.normal(0, 0.3, (WORDS, 2, dim))
    state[:, SUMS], state[:, BIASES] = 1, random.normal(0, 0.3, (WORDS, 2))
    state[:, NORMS] = np.square(vectors).sum(2)
    return table, vectors, state


def rates(dim, most_cut):
    return Rates(most_cut * RATE, RATE**2 / dim, RATE**2, most_cut)


def tuned(pairs, table, dim, most_cut=1.0, longest_run=64, firsts=(0, 0)):
    tile = Tile(np.array(pairs, PAIR), *firsts)
    return trainer(row_width(dim))(tile, table, rates(dim, most_cut), longest_run)


def plain(runs, table, dim, most_cut):
    model, loss = Parameters.of(table, dim), 0
    mirrored = model._replace(vectors=model.vectors[:, ::-1])
    for i, cells in runs:
        loss += plain_run(model, i, cells, rates(dim, most_cut))
        if cells[0][0] != i:
            model.state[:] = model.state[:, np.arange(STATE) ^ 1]
            loss += plain_run(mirrored, i, cells, rates(dim, most_cut))
            model.state[:] = model.state[:, np.arange(STATE) ^ 1]
        model.state[i, NORMS] = np.square(model.vectors[i]).sum(1)
    return loss


@pytest.mark.parametrize("dim", [1, 16, 100])
@pytest.mark.parametrize(("most_cut", "longest_run"), [(1.0, 1), (1.0, 64), (5.0, 3), (5.0, 64)])
@pytest.mark.parametrize("firsts", [(0, 0), (0, WORDS // 2)])
def test_the_kernel_agrees_with_its_plain_twin(dim, most_cut, longest_run, firsts):
    random, pairs, runs = np.random.default_rng(1), [], []
    for row in [*range(1, WORDS // 2)] * 8:
        side, is_diagonal = random.integers(2), firsts[0] == firsts[1]
        # With column 0 first, no run can be taken for more of the one before.
        columns = [column for column in range(row) if column == 0 or random.random() < 0.8]
        cells = [(column, random.normal(1, 2), random.random()) for column in columns]
        parts = [cells[at : at + longest_run] for at in range(0, len(cells), longest_run)]
        for part in parts + [[(row, 1.5, 0.5)]] * is_diagonal:
            pairs += [(*[row, j][:: 1 - 2 * side], log, f) for j, log, f in part]
            runs.append((firsts[side] + row, [(firsts[1 - side] + j, *xs) for j, *xs in part]))
    table = start(dim)[0]
    twin = table.astype(float)
    loss = tuned(pairs, table, dim, most_cut, longest_run, firsts)
    assert loss == pytest.approx(plain(runs, twin, dim, most_cut), rel=1e-4)
    np.testing.assert_allclose(table, twin, rtol=1e-4, atol=1e-4 * most_cut)


def test_a_long_step_does_not_overshoot_beside_a_long_vector():
    table, vectors, state = start(16)
    vectors[1], vectors[4], state[:, BIASES] = 0, 1, 0
    state[:, NORMS] = np.square(vectors).sum(2)
    tuned([(1, 4, 2.0, 1.0)], table, 16, most_cut=5.0)
    fitted = vectors[1, 0] @ vectors[4, 1] + state[1, BIASES][0] + state[4, BIASES][1]
    assert fitted == pytest.approx(2, rel=1e-5)


def test_a_step_follows_the_numerical_gradient():
    dim, log, f = 5, 1.3, 0.6
    table, vectors, state = start(dim)

    def parameters():
        return np.concatenate([vectors, state[:, BIASES, None]], 2).astype(float)

    def objective(p):
        cells = (
            p[i, 0, :-1] @ p[j, 1, :-1] + p[i, 0, -1] + p[j, 1, -1] for i, j in [(1, 4), (4, 1)]
        )
        return sum(f * (cell - log) ** 2 for cell in cells) / 2

    before = parameters()
    nudges = 1e-6 * np.eye(before.size).reshape(-1, *before.shape)
    gradient = np.array([objective(before + n) - objective(before - n) for n in nudges]) / 2e-6
    tuned([(1, 4, log, f)], table, dim)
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


def tiles_of_zipf(pool):
    counts = Counts.build(zipf_lines(2000, 500))
    weighting = LossWeights(counts.settings.scale, 10, 0.75)
    layout = Layout.of(len(counts.words), 8)
    return make_tiles(table_of(counts).shards(), layout, weighting, 0, pool, Workspace.of())


def test_each_block_sees_its_tiles_in_order_on_any_threads():
    def history(threads):
        seen = defaultdict(list)

        def note(tile, turn):
            time.sleep(tile.first_i % 3 / 5000)
            for block in {tile.first_i, tile.first_j}:
                seen[block].append(turn)
            return turn, len(tile.pairs)

        with Pool(threads) as pool:
            return seen, tiles_of_zipf(pool).visit(pool, note, [15, 3, 3, 0])

    seen, results = history(12)
    assert (seen, results) == history(1) and list(seen.values()) == [[0, 1, 2, 3]] * 16


def test_a_tile_that_fails_ends_the_visit():
    def fail(tile, turn):
        if turn == 2 and not tile.first_j % 2:
            raise MemoryError

    with Pool(4) as pool, pytest.raises(MemoryError):
        tiles_of_zipf(pool).visit(pool, fail)
