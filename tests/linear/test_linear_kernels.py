"""Each tuned routine of the linear method against a plain one."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csc_array, csr_array

from firth.parallel import Pool
from firth.simd import LANES
from firth.tagging.linear import calibration, kernels, matrix, weights
from firth.tagging.linear.embedding import Embedding
from firth.tagging.linear.features import Bags, Family, families_of, keys_of, word_keys
from firth.tagging.linear.hashing import Spellings, paired
from firth.tagging.linear.passages import Form, Passages
from firth.tagging.linear.space import Cells
from firth.text import Tokenizer
from samples import topic_documents

MASK = 2**64 - 1
WORDS = st.text("abé日", min_size=1, max_size=8)


def plain_mixed(value):
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


def plain_hash(text):
    terms = (plain_mixed(ord(sign)) * 0x9E3779B97F4A7C15**at for at, sign in enumerate(text))
    return np.array([plain_mixed(sum(terms) & MASK)], np.uint64)


def passages_of(titles, texts, rules="whitespace"):
    frame = pl.DataFrame({"title": titles, "text": texts}, {"title": pl.String, "text": pl.String})
    return Passages.read(Tokenizer(rules=rules), frame)


def plain_bag(title, text):
    whole = {word: plain_hash(f" {word} ") for word in title + text}
    found = []
    for at, word in enumerate(title + text):
        found += [(Family.WORD, whole[word]), (Family.STEM, plain_hash(word[:5]))]
        if at < len(title or text):
            found += [(Family.LEAD_WORD, whole[word]), (Family.LEAD_STEM, plain_hash(word[:5]))]
            parts = [f" {word} "[start : start + 4] for start in range(len(word) - 1)]
            found += [(Family.LEAD_PART, plain_hash(part)) for part in parts]
    for field in (title, text):
        pairs = pairwise(field)
        found += [(Family.PAIR, paired(whole[a], whole[b])) for a, b in pairs]
    return Counter(int(keys_of(family, hashed)[0]) for family, hashed in found)


def bags_as_counters(bags):
    keys, lengths = bags.features()
    found = [Counter() for _ in range(bags.size)]
    for key, row, count in zip(np.repeat(keys, lengths), bags.documents, bags.counts, strict=True):
        found[row][int(key)] = int(count)
    return found


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_a_hash_does_not_depend_on_the_other_words(words):
    assert Spellings(words).whole().tolist() == [plain_hash(f" {word} ")[0] for word in words]


@given(st.lists(st.tuples(*[st.lists(WORDS, max_size=6)] * 2), min_size=1, max_size=4))
def test_features_agree_with_a_plain_count(documents):
    titles, texts = ([" ".join(words) for words in field] for field in zip(*documents, strict=True))
    found = bags_as_counters(Bags.of(passages_of(titles, texts)))
    assert found == [plain_bag(title, text) for title, text in documents]


@pytest.mark.parametrize(
    ("title", "text", "lead", "form"),
    [
        ("a b", "c d e", 2, Form.TITLED),
        ("", "a b c\n\nd e", 3, Form.TITLED),
        ("", "\n a b? c d", 2, Form.TITLED),
        ("", "word " * 100, 12, Form.UNTITLED),
        ("", "word " * 20, 20, Form.SHORT),
        ("a b", "", 2, Form.SHORT),
        ("", "", 0, Form.SHORT),
    ],
)
def test_the_lead_is_the_title_or_the_opening(title, text, lead, form):
    passages = passages_of([title], [text], "words")
    assert (passages.leads[0], passages.forms[0]) == (lead, form)


def test_rows_are_scaled_by_expected_pmi():
    documents = topic_documents(60)
    bags = Bags.of(passages_of([""] * 60, [document["text"] for document in documents]))
    truth = np.eye(3)[np.arange(60) % 3]
    truth[:7, 0] = 1
    keys, holding = matrix.choose_features([bags], np.zeros(0, np.uint64), None)
    with Pool(1) as pool:
        rows = matrix.Matrix.of([bags], keys, holding, Embedding.of(None, Tokenizer()), pool)
        scales = rows.scales(csc_array(truth), None, np.zeros(0, np.intp), pool)
        rows.rescale(scales, pool)

    counts = np.array([[bag[key] for key in keys.tolist()] for bag in bags_as_counters(bags)])
    prior, together = truth.sum(axis=0) / truth.sum(), (counts > 0).T @ truth
    given_word = (together + 10 * prior) / (together.sum(axis=1, keepdims=True) + 10)
    expected = np.sqrt((given_word * np.log(given_word / prior)).sum(axis=1).clip(0))
    expected *= matrix.FAMILY_WEIGHTS[families_of(keys)]
    expected[expected < 0.55 * np.average(expected, weights=holding)] = 0
    assert np.allclose(scales.values[rows.numbers], expected, rtol=2e-3)
    assert not expected[np.searchsorted(keys, word_keys(["the"]))]

    values = np.where(counts, 1 + np.log(counts.clip(1)), 0) * expected
    found = np.zeros(values.shape)
    for row, (start, end) in enumerate(rows.spans):
        found[row, rows.features[start:end]] = rows.values[start:end]
    unit = values / np.linalg.norm(values, axis=1, keepdims=True)
    assert np.allclose(found[:, rows.numbers], unit, atol=2e-3)

    some = np.arange(0, 60, 3)
    scratch = np.zeros(len(keys), np.int32)
    features, held = kernels.co_occurring(rows.spans, rows.features, some, scratch)
    assert np.array_equal(np.bincount(features, held, len(keys)), (found[some] > 0).sum(axis=0))
    assert not scratch.any()


def test_descent_reaches_the_minimum_of_the_squared_hinge():
    random = np.random.default_rng(0)
    dense = (random.random((40, 9)) * (random.random((40, 9)) < 0.4)).astype(np.float32)
    sparse, rows = csr_array(dense), np.arange(40)
    spans = np.column_stack([sparse.indptr[:-1], sparse.indptr[1:]]).astype(np.int64)
    arrays = spans, np.append(sparse.indices, [0] * 64).astype(np.uint32), sparse.data
    signs = random.choice([-1, 1], (40, LANES)).astype(np.float32)
    targets = random.uniform(0.5, 1, (40, LANES)).astype(np.float32)
    gains = random.uniform(0.3, 2, (9, LANES)).astype(np.float32)
    start = random.normal(size=(9, LANES)).astype(np.float32)
    found, bias = start.copy(), np.full(LANES, -1, np.float32)
    state = np.zeros_like(signs), np.zeros_like(signs), np.zeros(40, np.bool_)
    for _ in range(100):
        order = random.permutation(rows)
        kernels.descend(*arrays, order, signs, targets, gains, 0.5, 0.1, 0.0, found, bias, *state)

    def objective(values, lane):
        losses = (
            np.maximum(0, targets[:, lane] - signs[:, lane] * (dense @ values[:-1] + values[-1]))
            ** 2
        )
        moves = (values[:-1] - start[:, lane]) ** 2 / gains[:, lane]
        return (moves.sum() + (values[-1] + 1) ** 2 / 0.1) / 2 + 0.5 * losses.sum()

    for lane in (0, 7, 15):
        best = minimize(objective, np.zeros(10), lane).x
        assert np.allclose(np.append(found[:, lane], bias[lane]), best, atol=1e-3)
    for least in (0.0, 0.5):
        plain = dense @ np.where(np.abs(found) >= least, found, 0)
        assert np.allclose(kernels.margins_of(*arrays, rows, found, least), plain, atol=1e-5)
    assert np.array_equal(kernels.large_weights(found, 0.5), np.flatnonzero(np.abs(found) >= 0.5))


@pytest.mark.parametrize("advantage", [0, 2, 10**9])
@pytest.mark.parametrize("scipy_from", [-1, 10**9])
def test_margins_are_exact_by_every_route(monkeypatch, advantage, scipy_from):
    monkeypatch.setattr(weights, "_WORTH_SCIPY", scipy_from)
    monkeypatch.setattr(weights, "_DENSE_ADVANTAGE", advantage)
    monkeypatch.setattr(weights, "_DENSE_CELLS_AT_ONCE", 1)
    random = np.random.default_rng(1)
    fullness = np.linspace(0, 1, 30)[:, None]
    steps = random.integers(-9000, 9000, (30, 11)) * (random.random((30, 11)) < fullness)
    values = random.integers(1, 2**20, (30, 20)) * (random.random((30, 20)) < fullness)
    table, held = csr_array(steps.astype(np.int16)), csr_array(values.astype(np.float64))
    bias = np.full(11, -1, np.float32)
    model = weights.Weights(table.indptr, table.indices.astype(np.uint16), table.data, bias)
    cells = Cells(np.arange(30), np.diff(held.indptr), held.indices, held.data, 20)
    assert np.array_equal(model.margins(cells), values.T @ steps * weights.UNIT - 1)


def test_calibration_recovers_each_form_s_odds():
    random = np.random.default_rng(2)
    margins = random.uniform(-1.3, 1, (9000, 5)).astype(np.float32)
    forms = np.arange(9000) % 2
    odds = np.where(forms[:, None], 4 * margins + 1, np.minimum(5 * margins + 0.9, 2 * margins))
    right = random.random(margins.shape) < calibration.sigmoid(odds)
    trials = calibration.Trials(margins, right, forms, np.zeros(9000, np.bool_))
    curves = calibration.calibrate(trials, None)
    for form in (0, 1):
        found = calibration.log_odds(curves[form], margins[forms == form])
        errors = calibration.sigmoid(found) - calibration.sigmoid(odds[forms == form])
        assert np.abs(errors).max() < 0.03


def test_calibration_rises_even_where_the_margins_mislead():
    margins = np.tile(np.float32([-2, 2]), (500, 1))
    trials = calibration.Trials(margins, margins < 0, np.zeros(500, int), np.zeros(500, np.bool_))
    for curve in calibration.calibrate(trials, None):
        assert (np.diff(calibration.log_odds(curve, np.linspace(-5, 5, 50))) > 0).all()
