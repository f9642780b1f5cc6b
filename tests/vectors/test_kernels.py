"""The SVD's and negative sampling's kernels, against plain NumPy."""

import numpy as np
import pytest

from firth import Counts
from firth.counts.counts import table_of
from firth.runtime.parallel import Pool
from firth.runtime.simd import aligned_zeros
from firth.runtime.workspace import Workspace
from firth.vectors.training import negative_sampling
from firth.vectors.training.blend import principal_components
from firth.vectors.training.marginals import Marginals
from firth.vectors.training.svd import plain_svd, randomised_svd
from firth.vectors.training.tiles import PAIR, Layout, Tile
from firth.vectors.training.tiling import LossWeights, make_tiles
from samples import zipf_lines


@pytest.mark.parametrize("blocks", [1, 4])
def test_the_svd_agrees_with_a_dense_one(blocks):
    counts = Counts.build(zipf_lines(40, 30), window=3, min_count=1)
    kept = np.linspace(0.2, 1, 30)
    table = counts.matrix().toarray() * np.outer(kept, kept)
    totals, expected = table.sum(1), plain_svd(table, 20_000, 8)

    weighting = LossWeights(counts.settings.scale, 10, 0.75, kept.astype(np.float32))
    with Pool(2) as pool:
        tiles = make_tiles(
            table_of(counts).shards(), Layout(30, blocks), weighting, 0, pool, Workspace.of()
        )
        marginals = Marginals.of(tiles, 20_000, pool)
        found = randomised_svd(marginals, 8, 0, pool, 3)
    assert marginals.totals[tiles.layout.rows()] == pytest.approx(totals, rel=1e-5)
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-3)


def test_negative_sampling_agrees_with_its_plain_twin():
    random = np.random.default_rng(0)
    vectors = aligned_zeros(2, 12, 16)
    vectors[:] = random.normal(0, 0.5, vectors.shape)
    drawn = random.integers(0, 6, (18, 2)).astype(np.uint16)
    negatives = random.uniform(0.5, 2, 12).astype(np.float32)

    expected = vectors.astype(np.float64)
    for number, (i, j) in enumerate(
        (drawn[:16] + np.array([0, 6])).reshape(4, 4, 2).swapaxes(1, 2)
    ):
        w, c = (i, j) if number < 2 else (j, i)
        negative_sampling.plain_step(negative_sampling.SkipGram(*expected, negatives), w, c, 0.05)

    assert np.abs(expected - vectors).max() > 0.1
    model = negative_sampling.SkipGram(*vectors, negatives)
    negative_sampling.trainer(16)(Tile(drawn, 0, 6), model, 0.05)
    assert vectors == pytest.approx(expected, abs=2e-3)


def test_pairs_are_drawn_as_often_as_they_were_counted():
    pairs = np.zeros(3, PAIR)
    pairs["i"], pairs["j"] = [0, 1, 2], [2, 0, 1]
    counts = np.float32([0.5, 2, 5.3])
    draws = [negative_sampling.draw(Tile(pairs, 0, 3), counts, key) for key in range(500)]
    found, repeats = np.unique(np.concatenate(draws), axis=0, return_counts=True)
    assert found.tolist() == [[0, 2], [1, 0], [2, 1]]
    assert repeats / 500 == pytest.approx([0.5, 2, 5.3], abs=0.08)
    assert {drawn[0, 0] for drawn in draws} == {0, 1, 2}


def test_joining_finds_what_two_turned_copies_share():
    random = np.random.default_rng(0)
    one = random.normal(size=(50, 6)).astype(np.float32)
    turned = one @ np.linalg.qr(random.normal(size=(6, 6)))[0].astype(np.float32)
    counts = np.arange(50, 0, -1)
    with Pool(1) as pool:
        alone = principal_components([(one, 1)], counts, 0, pool)
        both = principal_components([(one, 0.6), (turned, 0.8)], counts, 0, pool)
        white = principal_components([(one, 1)], counts, 1, pool)
    assert both @ both.T == pytest.approx(alone @ alone.T, abs=1e-4)
    spread = (white.T * np.sqrt(counts + 1)) @ white
    assert spread / spread[0, 0] == pytest.approx(np.eye(6), abs=1e-4)
