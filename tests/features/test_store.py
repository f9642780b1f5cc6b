"""A store gives the same rows and sums from memory and from disk."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from firth.arrays.ragged import Ragged, Sparse
from firth.features.group_sums import group_sums
from firth.features.store import RowStore
from firth.runtime.parallel import Pool
from firth.runtime.workspace import Workspace

RANDOM = np.random.default_rng(0)
DENSE = (random_array((300, 500), density=0.4, rng=RANDOM).toarray() * 7).astype(np.int32) % 5 - 2


@pytest.fixture(params=[10**9, 300_000, 100], ids=["in memory", "in waves", "row by row"])
def store(request, tmp_path):

    with Pool(2) as pool:
        store = RowStore(Workspace(request.param, tmp_path), 1, pool)
        for rows in np.split(DENSE, [1, 90, 200]):
            store.append(Sparse.of_scipy(csr_array(rows)))
        yield store


def dense(matrix):
    return matrix.to_scipy(500).toarray()


def test_rows_come_back(store):
    assert np.array_equal(dense(Sparse.joined(list(store.chunks()))), DENSE)
    assert np.array_equal(dense(store.take(np.arange(0, 300, 7))), DENSE[::7])
    order = RANDOM.permutation(300)
    assert np.array_equal(dense(store.take(order[:50])), DENSE[order[:50]])
    by_column = store.transposed(order, 500, np.uint16)
    assert np.array_equal(by_column.to_scipy(300).toarray(), DENSE[order].T)
    runs = [RANDOM.permutation(300)[:size] for size in (5, 40, 0, 300, 40, 40)]
    for run, (matrix, places) in zip(runs, store.gather(runs), strict=True):
        assert np.array_equal(dense(matrix)[places], DENSE[run])


@pytest.mark.parametrize("only_count", [False, True])
def test_group_sums_agree_with_numpy(store, only_count):
    members = [RANDOM.integers(0, 300, size).astype(np.int32) for size in (3, 0, 12_000, 50, 2)]
    groups = Ragged.of_lengths(list(map(len, members)), np.concatenate(members))
    with Pool(2) as pool:
        runs = group_sums(store, groups, 500, lambda _, sums: sums, pool, only_count=only_count)
        found = dense(Sparse.joined(list(runs)))
    values = DENSE != 0 if only_count else DENSE
    assert np.array_equal(found, [values[rows].sum(axis=0) for rows in members])
