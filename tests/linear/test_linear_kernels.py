"""Each tuned routine of the linear method against a plain one."""

from copy import deepcopy

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

import firth
from firth.arrays.ragged import Ragged, Sparse
from firth.features.bags import Features
from firth.features.hashing import families_of, word_keys
from firth.features.ngrams import VALUE_STEPS
from firth.features.passages import Texts
from firth.runtime.simd import LANES
from firth.tagging.calibration import sigmoid
from firth.tagging.linear.curves import FormCurves, Judged
from firth.tagging.linear.fitting import kernels, scaling
from firth.tagging.linear.fitting.solver import plain_descend, plain_pmi
from firth.tagging.linear.fitting.sums import group_products
from firth.tagging.linear.fitting.tuning import Tuning
from firth.tagging.reranking.additive import plain_newton_sums
from firth.tagging.reranking.fitting import KNOTS
from firth.tagging.reranking.newton import add_gradient, add_hessian
from samples import topic_documents


def test_rows_are_scaled_by_expected_pmi(monkeypatch):
    monkeypatch.setattr(scaling, "tuning_for", lambda *_: Tuning())
    documents, truth = topic_documents(60), np.eye(3)[np.arange(60) % 3]
    truth[:7, 0] = 1
    texts = [document["text"] for document in documents]
    tags = [[str(tag) for tag in np.flatnonzero(row)] for row in truth]
    tagger = firth.Tagger.train([{"text": a, "tags": b} for a, b in zip(texts, tags, strict=True)])
    ngrams, batch = (
        tagger._model.first_stage.ngrams,
        Features.read(tagger.tokenizer, Texts([""] * 60, texts)),
    )
    keys = ngrams.keys

    counts = ngrams.index.counts(batch.bags).to_scipy(len(keys)).toarray().astype(int)
    holding = (counts > 0).sum(axis=0)
    assert np.array_equal(ngrams.documents, holding)
    prior, together = truth.sum(axis=0) / truth.sum(), (counts > 0).T @ truth
    given_word = (together + 10 * prior) / (together.sum(axis=1, keepdims=True) + 10)
    expected = np.sqrt((given_word * np.log(given_word / prior)).sum(axis=1).clip(0))
    expected *= Tuning().family_weights[families_of(keys)]
    expected[expected < 0.55 * np.average(expected, weights=holding)] = 0
    assert np.allclose(ngrams.scales, expected, rtol=2e-3)
    assert not expected[np.searchsorted(keys, word_keys(["the"]))]

    values = np.where(counts, 1 + np.log(counts.clip(1)), 0) * expected
    found = ngrams.rows(batch.bags).matrix.to_scipy(len(keys)).toarray() / VALUE_STEPS
    assert np.allclose(found, values / np.linalg.norm(values, axis=1, keepdims=True), atol=2e-3)


def random_rows(random, height, width, density, most):
    dense = random.integers(-most, most, (height, width)) * (
        random.random((height, width)) < density
    )
    return dense, Sparse.of_scipy(csr_array(dense.astype(np.int16)))


def marks_of(matrix, rows, width):
    marks = np.zeros(width // 32 + 1, np.int64)
    kernels.mark_columns(matrix, rows.astype(np.int32), marks)
    return marks, kernels.marked_columns(marks)


def test_sums_take_only_the_columns_of_the_marked_rows():
    random = np.random.default_rng(0)
    dense, matrix = random_rows(random, 30, 200, np.linspace(0.4, 0, 30)[:, None], 90)
    marks, columns = marks_of(matrix, np.arange(2), 200)
    assert np.array_equal(columns, np.flatnonzero(dense[:2].any(axis=0)))
    rows, factors = random.permutation(30).astype(np.int32), random.random(30, np.float32)
    kept, found = dense[rows][:, columns], np.zeros(len(columns), np.float32)
    kernels.add_values(matrix, rows, factors, marks, found)
    assert np.allclose(found, factors @ kept, atol=1e-3)

    tags = random.integers(0, 2**16, 30).astype(np.uint16)
    together = np.zeros((len(columns), LANES), np.float32)
    kernels.count_together(matrix, rows, tags, marks, together)
    assert np.array_equal(together, (kept != 0).T @ (tags[:, None] >> np.arange(LANES) & 1))


def test_weights_start_at_zero_and_hold_their_gains():
    random = np.random.default_rng(0)
    together = (random.geometric(0.3, (50, LANES)) - 1).astype(np.float32) ** 3
    shares, positives = random.random(50, np.float32) ** 4, 50 * random.random(LANES, np.float32)
    table, repeated, least = together.copy(), np.empty_like(together), np.full(50, 10, np.float32)
    kernels.start_weights(table, shares, positives, least, 40.0, repeated)
    pmi = plain_pmi(together, shares, positives)
    assert np.abs(table).max() < 1e-12 and (10 + 40 * pmi).max() > 255
    assert np.allclose(table.view(np.int32) & 255, np.minimum(10 + 40 * pmi, 255), atol=0.8)
    assert np.allclose(repeated, pmi * (together > 1), atol=0.01)


def test_descent_follows_its_twin_to_the_minimum_of_the_squared_hinge():
    random = np.random.default_rng(0)
    steps, matrix = random_rows(random, 40, 12, 0.4, 2**14)
    some = Sparse.of_scipy(csr_array(np.int16([np.arange(12) % 4 > 0])))
    marks, columns = marks_of(some, np.arange(1), 12)
    dense = steps[:, columns] / kernels.ROW_STEPS
    lost = 0.3 * np.square(steps[:, ::4] / kernels.ROW_STEPS).sum(axis=1)
    tags = random.integers(0, 2**16, 40).astype(np.uint16)
    signs = 2 * (tags[:, None] >> np.arange(LANES) & 1) - 1
    goals = signs.astype(np.float32)
    goals[:25] *= random.uniform(0.5, 1, (25, LANES))
    ridges, ones = random.uniform(1, 1.3, 40).astype(np.float32), np.ones(LANES, np.float32)
    codes, start = random.integers(10, 60, (9, LANES), np.int32), random.normal(size=(9, LANES))
    weights = (start.astype(np.float32).view(np.int32) & -256 | codes).view(np.float32)
    model = kernels.Lanes(marks, weights, ones / 32, -ones, 0.1, 2 * ones, 0.3)
    active = np.zeros(40, np.bool_)
    state = kernels.Duals(tags, ridges, active, 0 * goals, 0 * goals, goals[:25], 0.7)
    # To the twin, the columns that are left out are part of each row's ridge.
    plain = deepcopy((state._replace(ridges=ridges + lost / 2, goals=goals), model))
    for _ in range(40):
        order = random.permutation(40)
        kernels.descend(matrix, order.astype(np.int32), order, state, model, 0.0)
        plain_descend(dense, order, *plain, codes / 32)
        assert np.allclose(weights, plain[1].weights, atol=2e-3)
    assert np.array_equal(weights.view(np.int32) & 255, codes)
    assert np.array_equal(active, state.duals.max(axis=1) > 0.7) and 0 < active.sum() < 40

    def objective(values, lane):
        errors = np.maximum(0, signs[:, lane] * (goals[:, lane] - dense @ values[:-1] - values[-1]))
        moves = (values[:-1] - start[:, lane]) ** 2 / (codes[:, lane] / 32)
        losses = errors**2 / (2 * ridges + lost)
        return (moves.sum() + (values[-1] + 1) ** 2 / 0.1 + losses.sum()) / 2

    for lane in (0, 7, 15):
        best = minimize(objective, np.zeros(10), lane).x
        assert np.allclose(np.append(weights[:, lane], model.bias[lane]), best, atol=2e-3)
    margins = kernels.margins_of(matrix, np.arange(40, dtype=np.int32), model)
    assert np.allclose(margins, dense @ weights + model.bias, atol=1e-5)


def test_large_weights_are_listed_by_tag():
    random = np.random.default_rng(0)
    weights, extra = (random.integers(-64, 64, (2, 30, LANES)) / 8).astype(np.float32)
    factors, columns = np.arange(LANES, dtype=np.float32), np.arange(0, 60, 2, dtype=np.int32)
    found = kernels.large_weights(weights, extra, factors, columns, 3.0, 1024.0)
    both = weights + extra * factors
    expected = np.where(np.abs(both) > 3, (1024 * both).clip(-32767, 32767), 0)
    assert np.array_equal(found.to_scipy(60).toarray()[:, ::2], expected.T)


def test_products_stay_within_each_group():
    random = np.random.default_rng(0)
    dense = random.random((20, 30), np.float32) * (random.random((20, 30)) < 0.3)
    groups = Ragged.of_lengths([8, 1, 11], random.permutation(20))
    amounts = random.integers(-1, 2, 20).astype(np.float32)
    found = group_products(Sparse.of_scipy(csr_array(dense)), groups, amounts, 30)
    points = dense[groups.values]
    assert np.allclose(found, points @ points.T * (groups.rows[:, None] == groups.rows) @ amounts)


def test_calibration_recovers_each_form_s_odds():
    random = np.random.default_rng(2)
    margins = random.uniform(-1.3, 1, (9000, 5)).astype(np.float32)
    forms = np.arange(9000) % 2
    odds = np.where(forms[:, None], 4 * margins + 1, np.minimum(5 * margins + 0.9, 2 * margins))
    right = random.random(margins.shape) < sigmoid(odds)
    judged = Judged(margins, right, forms, np.zeros(9000, np.bool_), np.ones(9000))
    curves = FormCurves.fit([judged])
    for form in (0, 1):
        found = curves.of(form)(margins[forms == form])
        errors = sigmoid(found) - sigmoid(odds[forms == form])
        assert np.abs(errors).max() < 0.03


def test_calibration_rises_even_where_the_margins_mislead():
    margins = np.tile(np.float32([-2, 2]), (500, 1))
    judged = Judged(margins, margins < 0, np.zeros(500, int), np.zeros(500, np.bool_), np.ones(500))
    for curve in map(FormCurves.fit([judged]).of, range(3)):
        assert (np.diff(curve(np.linspace(-5, 5, 50))) > 0).all()


def test_the_sums_of_a_newton_step_equal_their_twin():
    random = np.random.default_rng(0)
    inputs, pairs = random.random((4, 200)), random.integers(0, 4, (3, 2))
    inputs[:, :60] = random.choice(np.linspace(0, 1, KNOTS), (4, 60))
    errors, variances = random.normal(size=200), random.random(200)
    gradient, hessian = np.zeros(3 * KNOTS**2), np.zeros((3 * KNOTS**2,) * 2, np.float32)
    add_gradient(inputs, pairs, KNOTS, errors, gradient)
    add_hessian(inputs, pairs, KNOTS, variances, hessian)
    found = gradient, np.triu(hessian)
    assert all(map(np.allclose, found, plain_newton_sums(inputs, pairs, KNOTS, errors, variances)))
