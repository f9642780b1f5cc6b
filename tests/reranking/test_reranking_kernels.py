"""The second stage's routines against plain ones."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.sparse import csr_array

from firth.arrays.ragged import Ragged, Sparse
from firth.features.kernels import keep_largest
from firth.features.product import plain_largest
from firth.tagging.calibration import sigmoid
from firth.tagging.reranking import kernels
from firth.tagging.reranking.additive import plain_interpolate
from firth.tagging.reranking.fitting import KNOTS, Cases, fit_tables
from firth.tagging.reranking.letters import (
    EARLY_WORDS,
    GRAMS,
    MOST_REPEATS,
    SpeltNames,
    Sum,
    plain_gram_sums,
)


@pytest.fixture(params=range(4))
def random(request):
    return np.random.default_rng(request.param)


def ragged(random, height, longest, values):
    """Its first row is empty."""
    lengths = random.integers(0, longest + 1, height) * (np.arange(height) > 0)
    return Ragged.of_lengths(lengths, random.choice(values, lengths.sum()).astype(np.int32))


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_largest_keeps_the_highest_in_order_and_the_early_of_equals(random, dtype):
    dense = random.integers(-3, 6, (30, 40)) * (np.arange(30) / 29 > random.random((30, 40)).T).T
    matrix = Sparse.of_scipy(csr_array(dense.astype(dtype)))
    for k in (1, 3, 17, 40):
        ranks = np.argsort(np.argsort(-dense, kind="stable"))
        expected = Sparse.of_scipy(csr_array(dense * ((ranks < k) & (dense > 0))))
        for largest in (keep_largest, plain_largest):
            assert all(map(np.array_equal, largest(matrix, k), expected))


def test_gram_sums_equal_their_twin(random):
    runs = np.append(random.integers(0, GRAMS, 60), [0, GRAMS - 1])
    grams, ids = ragged(random, 40, 5, runs), ragged(random, 12, 4 * EARLY_WORDS, 40)
    leads = random.integers(0, ids.lengths.clip(max=8) + 1)
    firsts = ragged(random, 20, 3, 1).starts
    spelt = ragged(random, firsts[-1], 9, runs)
    names = SpeltNames(firsts, spelt, random.integers(1, 256, len(spelt.values), np.uint8))
    given = ids, leads, grams, ragged(random, 12, 15, 20), names
    expected = plain_gram_sums(*given)
    assert expected.any(axis=1).all() and np.array_equal(kernels.gram_sums(*given), expected)


@pytest.mark.parametrize("gram_sums", [kernels.gram_sums, plain_gram_sums])
def test_gram_sums_are_those_of_the_name_that_is_found_best(gram_sums):
    # Word w is the one run of letters w. Word 0 is the lead, and word 2 comes late and often.
    ids = Ragged.of_rows(np.int32([[0, 1, *[4] * (EARLY_WORDS - 1), *[2] * 300]]))
    grams, tags = Ragged.of_rows(np.arange(5, dtype=np.int32)[:, None]), np.int32([[0]])
    spelt = Ragged.of_lengths([2, 4], np.int32([1, 3, 0, 1, 2, 3]))
    names = SpeltNames(np.array([0, 2]), spelt, np.uint8([1, 9, 1, 10, 100, 20]))
    sums = gram_sums(ids, np.array([1]), grams, Ragged.of_rows(tags), names)
    assert dict(zip(Sum, sums[:, 0], strict=True)) == {
        Sum.ALL: 131,
        Sum.IN_TEXT: 111,
        Sum.IN_LEAD: 1,
        Sum.EARLY: 11,
        Sum.REPEATED: 11 + 100 * MOST_REPEATS,
    }


def test_interpolation_is_bilinear_and_equals_its_twin_to_the_bit(random):
    inputs, knots = random.random((4, 200)), np.linspace(0, 1, KNOTS)
    inputs[:, :60] = random.choice(knots, (4, 60))
    pairs, tables = random.integers(0, 4, (9, 2)), random.normal(size=(9, KNOTS, KNOTS))
    expected = sum(
        RegularGridInterpolator((knots, knots), table)(inputs[pair].T)
        for pair, table in zip(pairs, tables, strict=True)
    )
    found = plain_interpolate(inputs, pairs, tables)
    assert np.allclose(found, expected)
    assert np.array_equal(kernels.interpolate(inputs, pairs, tables), found)


def test_tables_recover_what_the_first_logits_lack():
    random = np.random.default_rng(0)
    first, second, logits = random.random((3, 40_000))
    lacking = 3 * first * second - 1
    inputs = {"logit": first, "frequency": second, "form": np.zeros(40_000)}
    right = random.random(40_000) < sigmoid(logits + lacking)
    cases = Cases(inputs, logits, right, np.ones(40_000), np.arange(40_000), np.zeros(40_000, int))
    model = fit_tables(cases, [], None, 4)
    assert np.abs(model(inputs) - lacking).mean() < 0.08


@pytest.mark.parametrize("longest", [0, 8])
def test_find_looks_only_in_the_row_of_the_same_number(random, longest):
    ids = [0, 1, 2, 3, 5, 2**31 - 1]
    own, wanted = ragged(random, 20, longest, ids), ragged(random, 20, 6, [*ids, -1])
    for row, id, place in zip(wanted.rows, wanted.values, own.find(wanted), strict=True):
        assert place in (np.flatnonzero((own.rows == row) & (own.values == id)).tolist() or [-1])
