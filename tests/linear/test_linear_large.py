"""Many tags, little memory and a cluster. None of them may change a byte."""

from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

from firth import Tagger
from firth.arrays.ragged import Sparse
from firth.features.store import RowStore
from firth.runtime.parallel import OwnThread, Pool
from firth.runtime.workspace import Workspace
from firth.tagging.linear.fitting import blocks, kernels, tuning
from firth.tagging.linear.fitting.clustering import balanced_clusters
from firth.tagging.linear.fitting.solver import Solved
from firth.tagging.linear.fitting.weights import WeightCollector, Weights, most_weights
from workers import exit_codes, kill_a_worker_once

DOCUMENTS, TAGS = 4_500, 4_000


def subject_documents(count, tags, seed):
    """Each has two tags, and words that begin with their numbers. The names give nothing away."""
    random = np.random.default_rng(seed)
    for number in range(count):
        own = [number % tags, int(tags ** random.random()) - 1]
        words = [f"{tag}x{word}" for tag in own for word in random.choice(3, 2, replace=False)]
        yield {"text": " ".join(words), "tags": [f"urn:{tag}" for tag in own]}


def saved(tagger, folder):
    tagger.save(folder / "tagger.firth")
    return (folder / "tagger.firth").read_bytes()


@pytest.fixture(scope="module")
def documents():
    return list(subject_documents(DOCUMENTS, TAGS, seed=0))


@pytest.fixture(scope="module")
def tagger(documents):
    return Tagger.train(documents, threads=2)


def test_blocks_that_learn_from_their_rivals_find_rare_tags(tagger):
    assert DOCUMENTS * len(tagger.tags) / 16 > blocks.EVERY_ROW_VISITS
    assert tagger.evaluate(subject_documents(500, TAGS, seed=1))["recall_at_3"] > 0.9


@pytest.fixture
def widths(monkeypatch):
    """How many features each block has weights for."""
    found, start_weights = [], kernels.start_weights

    def noted(table, *others):
        found.append(len(table))
        start_weights(table, *others)

    monkeypatch.setattr(kernels, "start_weights", noted)
    return found


def test_blocks_with_rivals_weigh_only_their_own_features(widths, monkeypatch):
    monkeypatch.setattr(blocks, "EVERY_ROW_VISITS", 0)
    tagger = Tagger.train(subject_documents(600, 600, seed=0))
    assert np.median(widths) < tagger._model.first_stage.ngrams.width / 4


@pytest.mark.parametrize(
    ("tags", "balance", "skips"), [(16, False, False), (40, True, False), (40, False, True)]
)
def test_a_large_corpus_skips_features_only_among_many_tags_that_weigh_alike(
    widths, monkeypatch, tags, balance, skips
):
    monkeypatch.setattr(tuning, "_FEW_DOCUMENTS", 0)
    tagger = Tagger.train(subject_documents(200, tags, seed=0), balance=balance)
    assert (min(widths) < tagger._model.first_stage.ngrams.width) == skips


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.usefixtures("tiny_allowances")
def test_little_memory_gives_the_same_bytes(documents, tagger, tmp_path, threads):
    small = Tagger.train(documents, memory="2MB", threads=threads, tmp=tmp_path)
    assert not list(tmp_path.iterdir())
    assert saved(small, tmp_path) == saved(tagger, tmp_path)


@pytest.mark.usefixtures("tiny_allowances")
def test_workers_give_the_same_bytes_even_if_one_is_killed(documents, tagger, tmp_path, running):
    address, workers = running
    (shared := tmp_path / "shared").mkdir()
    kill_a_worker_once(address, shared, "*.npy")
    spread = Tagger.train(documents, cluster=address, tmp=shared)
    assert exit_codes(workers) == {9, None}
    assert saved(spread, tmp_path) == saved(tagger, tmp_path)

    # With so little memory, the worker reads the matrix in waves.
    more = list(subject_documents(300, TAGS + 50, seed=2))
    updated = tagger.update(more, cluster=address, tmp=shared, memory="1MB")
    assert saved(updated, tmp_path) == saved(tagger.update(more), tmp_path)
    assert not list(shared.iterdir())


def clusters(centroids, width, random):
    groups = balanced_clusters(centroids, width, random, OwnThread())
    return list(map(groups.row, range(groups.height)))


@pytest.mark.parametrize("count", [1, 16, 17, 100])
def test_clusters_hold_each_tag_once_in_the_fewest_blocks(count):
    random = np.random.default_rng(0)
    points = random.random((count, 30), np.float32) * (random.random((count, 30)) < 0.1)
    centroids = Sparse.of_scipy(csr_array(points))
    groups = clusters(centroids, 30, random)
    assert sorted(np.concatenate(groups)) == list(range(count))
    assert max(map(len, groups)) <= 16 and len(groups) == -(-count // 16)


def test_clusters_bring_similar_tags_together():
    random = np.random.default_rng(0)
    topics = random.permutation(32) % 2
    points = random.random((32, 20), np.float32) + 2 * (np.arange(20) % 2 == topics[:, None])
    centroids = Sparse.of_scipy(csr_array(points.astype(np.float32)))
    groups = clusters(centroids, 20, random)
    assert sorted(topics[group].sum() for group in groups) == [0, 16]


@pytest.mark.parametrize("most", [10**6, 1_000, 40])
@pytest.mark.parametrize("memory", [10**9, 500], ids=["in memory", "on disk"])
def test_the_largest_weights_are_kept(tmp_path, most, memory):
    random = np.random.default_rng(0)
    steps = (random.integers(-300, 300, (70, 90)) * (random.random((70, 90)) < 0.5)).astype("i2")
    bias = random.random(70, np.float32)
    with Pool(1) as pool:
        new_store = partial(RowStore, Workspace(memory, tmp_path), 1, pool)
        collector = WeightCollector(most, new_store)
        for tags in np.array_split(random.permutation(70), 5):
            # As the solver may, this leaves out what is known to be too small.
            large = steps[tags] * (np.abs(steps[tags]) >= collector.least)
            solved = Solved(Sparse.of_scipy(csr_array(large)), bias[tags])
            collector.add(Weights.of(tags, [solved], new_store().keep))
        table = collector.index(90)
    largest_dropped = np.sort(np.abs(steps).ravel())[::-1][min(most, steps.size - 1)]
    expected = np.where(np.abs(steps) > largest_dropped, steps, 0)
    assert np.array_equal(table.cells(np.arange(90), np.arange(70)), expected.T)
    assert np.array_equal(table.bias, bias) and 0 < len(table.rows.values) <= most


def test_few_documents_with_many_tags_get_few_weights():
    assert most_weights(tags=10_000, cells=100_000) < most_weights(tags=10_000, cells=10**7) / 4
