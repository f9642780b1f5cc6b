"""Each tuned routine of the linear method against a plain one."""

from copy import deepcopy

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

import firth
from firth.arrays.ragged import Sparse
from firth.features.bags import Features
from firth.features.hashing import families_of, word_keys
from firth.features.ngrams import VALUE_STEPS
from firth.features.passages import Texts
from firth.runtime.simd import LANES
from firth.tagging.calibration import sigmoid
from firth.tagging.linear.curves import FormCurves, Judged
from firth.tagging.linear.fitting import kernels, scaling
from firth.tagging.linear.fitting.solver import plain_descend
from firth.tagging.linear.fitting.tuning import Tuning
from firth.tagging.reranking.additive import plain_newton_sums
from firth.tagging.reranking.fitting import KNOTS
from firth.tagging.reranking.kernels import newton_sums
from samples import topic_documents


def test_rows_are_scaled_by_expected_pmi(monkeypatch):
    monkeypatch.setattr(scaling, "tuning_for", lambda tags: Tuning())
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


def test_cutting_out_keeps_the_columns_of_the_marked_rows():
    random = np.random.default_rng(0)
    dense = (random.integers(-90, 90, (30, 200)) * (random.random((30, 200)) < 0.1)).astype(
        np.int32
    )
    matrix, bits = Sparse.of_scipy(csr_array(dense)), np.zeros(4, np.uint64)
    kernels.mark_columns(matrix, np.arange(5), bits)
    columns, before = kernels.marked_columns(bits)
    assert np.array_equal(columns, np.flatnonzero(dense[:5].any(axis=0)))
    rows, lost = random.permutation(30), np.zeros(30, np.float32)
    cut = kernels.cut_out(matrix, rows, bits, before, 0.5, lost)
    kept = cut._replace(columns=cut.columns[: len(cut.values)]).to_scipy(len(columns)).toarray()
    assert np.array_equal(kept, dense[rows][:, columns] / 2)
    assert np.allclose(lost, np.square(np.delete(dense[rows], columns, axis=1) / 2).sum(axis=1))

    marks = random.integers(0, 2**16, 30).astype(np.uint16)
    together = np.zeros((len(columns), LANES), np.float32)
    kernels.count_together(cut, marks, together)
    assert np.array_equal(together, (kept != 0).T @ (marks[:, None] >> np.arange(LANES) & 1))


def test_descent_follows_its_twin_to_the_minimum_of_the_squared_hinge():
    random = np.random.default_rng(0)
    dense = (random.random((40, 9)) * (random.random((40, 9)) < 0.4)).astype(np.float32)
    run, rows = Sparse.of_scipy(csr_array(dense)), np.arange(40)
    run = run._replace(columns=np.append(run.columns, [0] * 64).astype(np.uint32))
    marks = random.integers(0, 2**16, 40).astype(np.uint16)
    signs = 2 * (marks[:, None] >> np.arange(LANES) & 1) - 1
    goals = (signs * random.uniform(0.5, 1, (40, LANES))).astype(np.float32)
    ridges = random.uniform(1, 1.3, 40).astype(np.float32)
    gains = random.uniform(0.3, 2, (9, LANES)).astype(np.float32)
    start = random.normal(size=(9, LANES)).astype(np.float32)
    model = kernels.Lanes(start.copy(), gains, np.full(LANES, -1, np.float32), 0.1)
    state = kernels.Duals(marks, ridges, np.zeros(40, np.bool_), goals, 0 * goals, 0 * goals)
    plain_state, plain_model = deepcopy((state, model))
    for _ in range(100):
        order = random.permutation(rows)
        kernels.descend(run, order, state, model, 0.0)
        plain_descend(dense, order, plain_state, plain_model)
        assert np.allclose(model.weights, plain_model.weights, atol=1e-4)

    def objective(values, lane):
        errors = np.maximum(0, signs[:, lane] * (goals[:, lane] - dense @ values[:-1] - values[-1]))
        moves = (values[:-1] - start[:, lane]) ** 2 / gains[:, lane]
        return (moves.sum() + (values[-1] + 1) ** 2 / 0.1 + (errors**2 / ridges).sum()) / 2

    found = model.weights
    for lane in (0, 7, 15):
        best = minimize(objective, np.zeros(10), lane).x
        assert np.allclose(np.append(found[:, lane], model.bias[lane]), best, atol=1e-3)
    assert np.allclose(kernels.products_of(run, rows, found), dense @ found, atol=1e-5)
    assert np.array_equal(kernels.large_cells(found, 0.5), np.flatnonzero(np.abs(found) >= 0.5))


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
    found = newton_sums(inputs, pairs, KNOTS, errors, variances)
    assert all(map(np.allclose, found, plain_newton_sums(inputs, pairs, KNOTS, errors, variances)))
