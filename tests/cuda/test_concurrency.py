"""The GPU's schedule, emulated on the CPU with every warp in the middle of a pair at all times.

For real counts: python tests/cuda/test_concurrency.py COUNTS DIM EPOCHS WARPS
"""

import sys

import numba
import numpy as np
import pytest

from firth import Counts
from firth.counts.counts import table_of
from firth.runtime.parallel import Pool
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.cuda.pairs import CHUNK, batch_sizes, batches, most_warps
from firth.vectors.training.glove.kernel import STATE
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.tiles import Layout
from firth.vectors.training.tiling import LossWeights, make_tiles


@numba.njit(fastmath=True, error_model="numpy")
def step(own, other, log, weight, rates, side):
    """Rows are w, c and the scalars. Both are changed in place."""
    rate, vector_growth, bias_growth, most_cut = rates
    width, facing = (len(own) - STATE) // 2, 1 - side
    a, b = own[side * width : (side + 1) * width], other[facing * width : (facing + 1) * width]
    of_a, of_b = own[2 * width + side :], other[2 * width + facing :]
    dot = norm_a = norm_b = np.float32(0)
    for k in range(width):
        dot, norm_a, norm_b = dot + a[k] * b[k], norm_a + a[k] * a[k], norm_b + b[k] * b[k]
    error = dot + of_a[6] + of_b[6] - log
    g = weight * error
    reach = norm_b / np.sqrt(of_a[0]) + norm_a / np.sqrt(of_b[0])
    reach += 1 / np.sqrt(of_a[2]) + 1 / np.sqrt(of_b[2])
    rate /= min(max(weight * rate * reach, 1), most_cut)
    step_a, step_b = rate * g / np.sqrt(of_a[0]), rate * g / np.sqrt(of_b[0])
    for k in range(width):
        a[k], b[k] = a[k] - step_a * b[k], b[k] - step_b * a[k]
    for scalars, norm in ((of_a, norm_b), (of_b, norm_a)):
        scalars[6] -= rate * g / np.sqrt(scalars[2])
        scalars[0] += g * g * norm * vector_growth
        scalars[2] += g * g * bias_growth
    return g * error


@numba.njit
def take(row, held):
    for k in range(len(row)):
        held[0, k] = held[1, k] = row[k]


@numba.njit
def give(row, held, adding):
    for k in range(len(row)):
        row[k] = held[0, k] + (row[k] - held[1, k] if adding else np.float32(0))


@numba.njit
def interleaved(starts, pairs, rows, rates, warps, adding):
    """At its turn a warp writes its last pair's step, and works out the next one's."""
    own = np.zeros((warps, 2, rows.shape[1]), np.float32)
    other, places = own.copy(), np.full((warps, 4), -1)
    loss, taken, busy = 0.0, 0, True
    while busy:
        busy = False
        for warp in range(warps):
            place, stop, i, j = places[warp]
            if j != i:
                give(rows[j], other[warp], adding)
            if i >= 0 and (place == stop or pairs[place].i != i):
                give(rows[i], own[warp], adding)
                i = -1
            if place == stop:
                if taken == len(starts) - 1:
                    places[warp] = -1
                    continue
                place, stop, taken = starts[taken], starts[taken + 1], taken + 1
            pair, busy = pairs[place], True
            if i < 0:
                take(rows[pair.i], own[warp])
            take(rows[pair.j], other[warp])
            for side in range(2):
                term = step(own[warp, 0], other[warp, 0], pair.log, pair.weight, rates, side)
                loss += term if side == 0 or pair.i != pair.j else 0
            places[warp, 0], places[warp, 1] = place + 1, stop
            places[warp, 2], places[warp, 3] = pair.i, pair.j
    return loss


def tiled(counts, dim, pool):
    weighting = LossWeights(counts.settings.scale, 10, 0.75)
    layout = Layout.of(len(counts.words), dim)
    tiles = make_tiles(table_of(counts).shards(), layout, weighting, 0, pool, Workspace.of())
    return tiles, list(batches(tiles, 0, pool, lambda _: None))


def orders(tiles, epochs):
    for number in range(epochs):
        yield number + 1, np.random.default_rng(number).permutation(len(tiles.rounds)).tolist()


def on_cpu(tiles, dim, epochs, pool, rate=0.05):
    model = GloveModel(tiles, dim, 0, pool)
    return [model.epoch(o, model.rates(rate, n), lambda _: None) for n, o in orders(tiles, epochs)]


def emulated(tiles, arranged, dim, epochs, warps, rate=0.05, adding=True):
    model = GloveModel(tiles, dim, 0, pool=None)
    vectors, state = model.parameters()
    rows = np.hstack([vectors.reshape(len(state), -1), state])
    for epoch, order in orders(tiles, epochs):
        rates = tuple(map(np.float32, model.rates(rate, epoch)))
        chosen = (arranged[number] for number in order if number < len(arranged))
        total = sum(interleaved(*batch, rows, rates, warps, adding) for batch in chosen)
        yield total / 2 / tiles.pairs


@pytest.fixture(scope="module")
def zipf():
    from samples import zipf_lines

    with Pool(1) as pool:
        tiles, arranged = tiled(Counts.build(zipf_lines(2500, 2500)), 16, pool)
        return tiles, arranged, on_cpu(tiles, 16, 5, pool)


def test_the_most_warps_allowed_keep_the_loss_within_two_percent(zipf):
    tiles, arranged, expected = zipf
    assert most_warps(tiles) > 200
    losses = list(emulated(tiles, arranged, 16, 5, most_warps(tiles)))
    assert losses[-1] == pytest.approx(expected[-1], rel=0.02)


def test_storing_rows_in_place_of_adding_to_them_would_not(zipf):
    tiles, arranged, expected = zipf
    losses = list(emulated(tiles, arranged, 16, 5, most_warps(tiles), adding=False))
    assert losses[-1] > 1.02 * expected[-1]


def test_batches_hold_each_pair_of_the_tiles_once(zipf):
    tiles, arranged, _ = zipf
    expected = [
        (*sorted((first_i + i, first_j + j)), log, weight)
        for each in tiles.rounds
        for tile, (first_i, first_j) in enumerate(each.firsts.tolist())
        for i, j, log, weight in each.take(tile, tile + 1).values.tolist()
    ]
    pairs = np.concatenate([batch.values for batch in arranged])
    found = [(*sorted((i, j)), log, weight) for i, j, log, weight in pairs.tolist()]
    assert sorted(found) == sorted(expected)
    assert [len(batch.values) for batch in arranged] == batch_sizes(tiles)


def test_a_run_has_one_warp_and_is_led_by_its_rarer_word(zipf):
    tiles, arranged, _ = zipf
    for starts, pairs in arranged:
        leads = np.append(True, pairs["i"][1:] != pairs["i"][:-1])
        assert (starts[0], starts[-1]) == (0, len(pairs))
        assert leads[starts[:-1]].all() and (np.diff(starts)[:-1] >= CHUNK).all()
        assert leads[pairs["i"] == pairs["j"]].all()
        assert (pairs["i"] % tiles.layout.block_rows >= pairs["j"] % tiles.layout.block_rows).all()


if __name__ == "__main__":
    dim, epochs, warps = map(int, sys.argv[2:])
    with Pool() as pool:
        tiles, arranged = tiled(Counts.load(sys.argv[1]), dim, pool)
        expected = on_cpu(tiles, dim, epochs, pool)
    warps = min(warps, most_warps(tiles))
    for cpu, gpu in zip(expected, emulated(tiles, arranged, dim, epochs, warps), strict=True):
        print(f"CPU {cpu:.5f}, {warps} warps {gpu:.5f}: {gpu / cpu - 1:+.1%}", flush=True)
