"""The best columns of a product, by the kernel and by its twin, against dense NumPy."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.sparse import csr_array

from firth.arrays.ragged import Ragged, Sparse
from firth.features.product import InvertedIndex, spare_thread
from firth.features.product_kernels import cells_at
from firth.runtime import twins


@pytest.mark.parametrize("k", [0, 1, 5, 60, 64, 300])
@pytest.mark.parametrize("largest", [3, 9000], ids=["many ties", "exact sums"])
def test_every_route_agrees_with_a_stable_sort(k, largest):
    random = np.random.default_rng(1)
    # Early features have few cells and early documents few features, so each route is taken.
    fullness = np.linspace(0, 1, 30)[:, None] ** 4
    steps = random.integers(-largest, largest, (30, 300)) * (random.random((30, 300)) < fullness)
    values = np.tril(random.integers(0, largest * 100, (31, 30)) // 100, -1)
    bias = random.integers(-2, 1, 300).astype(np.float32)
    table = InvertedIndex(Sparse.of_scipy(csr_array(steps.astype(np.int16))), bias, 2.0**-10)
    documents = Sparse.of_scipy(csr_array(values.astype(np.int32)))
    asked = Ragged.of_lengths([2] * 31, random.integers(0, 300, 62).astype(np.int32))
    expected = values @ steps / 2**10 + bias
    order = np.argsort(-expected, axis=1, kind="stable")[:, :k]
    twins.load_kernels()
    for best in (table.best(documents, k, asked), table.plain_best(documents, k, asked)):
        assert np.array_equal(best.columns, order)
        assert np.array_equal(best.values, np.take_along_axis(expected, order, axis=1))
        assert np.array_equal(best.asked, expected[asked.rows, asked.values])
    assert np.array_equal(
        table.cells(np.array([29, 9]), np.array([7, 2])), steps[[29, 9]][:, [7, 2]]
    )


@pytest.mark.parametrize("k", [0, 1, 30, 63, 500])
@pytest.mark.parametrize("largest", [2, 9000], ids=["many ties", "few ties"])
def test_a_wide_sparse_table_with_barred_columns_agrees_with_its_twin(k, largest):
    random = np.random.default_rng(2)
    steps = random.integers(-largest, largest, (40, 2000)) * (random.random((40, 2000)) < 0.01)
    bias = random.choice([0, 0, -1, -np.inf], 2000).astype(np.float32)
    table = InvertedIndex(Sparse.of_scipy(csr_array(steps.astype(np.int16))), bias)
    documents = Sparse.of_scipy(csr_array(np.tri(41, 40, -1, np.int32)))
    asked = Ragged.of_rows(random.integers(0, 2000, (41, 3)).astype(np.int32))
    twins.load_kernels()
    found, expected = table.best(documents, k, asked), table.plain_best(documents, k, asked)
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("room", [0, 700, 10**6], ids=["no heads", "a few", "all"])
def test_rows_that_thin_out_agree_with_the_twin_in_any_order(room, monkeypatch):
    monkeypatch.setattr("firth.features.product_kernels._MOST_DENSE_BYTES", room)
    random = np.random.default_rng(4)
    is_held = random.random((30, 333)) < random.random((30, 1)) * 2 - np.linspace(0, 1, 333)
    rows = Sparse.of_scipy(csr_array(random.integers(-(2**15), 2**15, (30, 333)) * is_held))
    random.shuffle(rows.columns[: rows.starts[1]])
    table = InvertedIndex.of(rows, 333)
    values = random.integers(-(2**31), 2**31, (9, 30), np.int32) * (random.random((9, 30)) < 0.5)
    documents, asked = Sparse.of_scipy(csr_array(values)), Ragged.empty(9)
    twins.load_kernels()
    found, expected = table.best(documents, 333, asked), table.plain_best(documents, 333, asked)
    assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("height", [1, 7])
def test_a_spare_thread_takes_half_and_changes_nothing(height):
    random = np.random.default_rng(3)
    table = InvertedIndex.of(Sparse.of_scipy(csr_array(random.integers(-3, 4, (5000, 9)))), 9)
    documents = Sparse.of_scipy(csr_array(random.integers(1, 9, (height, 5000), np.int32)))
    asked = Ragged.of_lengths(np.arange(height), np.arange(sum(range(height)), dtype=np.int32) % 9)
    twins.load_kernels()
    with ThreadPoolExecutor(1) as thread:
        context, spare = Context(), Mock(wraps=thread)
        context.run(spare_thread.set, spare)
        found = context.run(table.best, documents, 3, asked)
    assert spare.submit.call_count == 1
    assert all(map(np.array_equal, found, table.plain_best(documents, 3, asked)))


def test_single_cells_are_found_as_in_the_dense_table():
    random = np.random.default_rng(0)
    dense = random.integers(-9, 9, (40, 30)) * (random.random((40, 30)) < random.random((40, 1)))
    dense[0] = 0
    table = InvertedIndex.of(Sparse.of_scipy(csr_array(dense)), 30)
    features, columns = np.indices(dense.shape, np.int32).reshape(2, -1)
    assert np.array_equal(table.plain_at(features, columns), dense.ravel())
    assert np.array_equal(cells_at(table.rows, features, columns), dense.ravel())
