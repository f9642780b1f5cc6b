"""Evaluation against cases worked by hand, and against scikit-learn."""

import tracemalloc
from math import log2

import numpy as np
import pytest
from sklearn import metrics

from firth import FirthError, FirthWarning, Tagger, Tokenizer
from tagging.samples import TOPICS, labelled, make_documents


@pytest.fixture(scope="module")
def two_tags():
    return Tagger.train(labelled(*[("apple", "a")] * 30, *[("berry", "b")] * 20), method="pmi")


def test_an_entirely_wrong_prediction_has_an_f1_of_zero(two_tags):
    result = two_tags.evaluate(labelled(("berry", "a"), ("apple", "b")))
    assert result["micro_f1"] == result["macro_f1"] == result["precision_at_1"] == 0
    assert [tuple(row) for row in result.per_tag] == [("a", 1, 1, 0, 0, 0), ("b", 1, 1, 0, 0, 0)]
    assert sorted(result.confusions) == [("a", "b", 1), ("b", "a", 1)]


def test_unseen_tags_and_unknown_texts_are_misses(two_tags):
    documents = labelled(("apple", "a new"), ("berry", "new"), ("zzqx", "a"), ("apple", "b"))
    result = two_tags.evaluate(documents)
    assert (result.documents, result.unseen_tags, result.unanswered) == (4, {"new": 2}, 1)
    assert result.metrics == pytest.approx(
        result.metrics
        | {
            "precision_at_1": 1 / 4,
            "precision_at_3": 2 / 12,
            "hit_at_3": 2 / 4,
            "recall_at_5": (1 / 2 + 1) / 4,
            "ndcg_at_3": (1 / (1 + 1 / log2(3)) + 1 / log2(3)) / 4,
            "f1_at_1": (2 / 3) / 4,
            "f1_at_5": (2 / 4 + 2 / 3) / 4,  # there are only two tags to suggest
            "micro_f1": 2 * 1 / (3 + 5),
            "macro_f1": (1 / 2 + 0 + 0) / 3,
        }
    )
    assert result.baseline["precision_at_1"] == 2 / 4
    assert result.baseline.keys() == result.metrics.keys()
    with pytest.warns(FirthWarning, match="left out 1 of 4"):
        known = two_tags.evaluate(documents, known_tags=True)
    assert (known.documents, known.unseen_tags, known["recall_at_1"]) == (3, {}, 1 / 3)


def test_common_middling_and_rare_tags_are_measured_apart():
    sizes = {"apple": 100, "berry": 99, "cherry": 10, "date": 9}
    rows = [(tag, tag) for tag, size in sizes.items() for _ in range(size)]
    result = Tagger.train(labelled(*rows), method="pmi").evaluate(
        labelled(("apple", "apple berry"), ("date", "date new"), ("zzqx", "cherry"))
    )
    assert [tuple(row.values()) for row in result.to_json()["by_frequency"]] == [
        ("common", 100, None, 1, 1, 2, 1 / 2, 1, 2 / 3),
        ("middling", 10, 99, 2, 2, 4, 1 / 4, 1 / 2, 2 / 6),
        ("rare", 0, 9, 2, 2, 2, 1 / 2, 1 / 2, 1 / 2),
    ]


def test_measures_agree_with_scikit_learn(tagger):
    documents = make_documents(600, seed=4)
    for document, other in zip(documents[:200], make_documents(200, seed=5), strict=True):
        document["tags"] = other["tags"]
    found = [{s.tag: s.score for s in row} for _, row in tagger.suggest_many(documents)]
    scores = np.array([[row[tag] for tag in TOPICS] for row in found])
    truth = np.array([[tag in document["tags"] for tag in TOPICS] for document in documents])
    result = tagger.evaluate(documents, k=2, threshold=0.333)

    def f1(threshold, average="micro"):
        return metrics.f1_score(truth, scores >= threshold, average=average)

    assert result["ndcg_at_2"] == pytest.approx(metrics.ndcg_score(truth, scores, k=2), abs=2e-3)
    first_two = np.array([[tag in list(row)[:2] for tag in TOPICS] for row in found])
    assert result["f1_at_2"] == pytest.approx(metrics.f1_score(truth, first_two, average="samples"))
    assert result["micro_f1"] == pytest.approx(f1(0.333))
    assert result["macro_f1"] == pytest.approx(f1(0.333, "macro"))
    assert {row.tag: row.f1 for row in result.per_tag} == pytest.approx(
        dict(zip(TOPICS, f1(0.333, None), strict=True))
    )
    assert result["best_micro_f1"] == pytest.approx(f1(result["best_threshold"]))
    for row in result.thresholds[::11]:
        assert result["best_micro_f1"] >= row.f1 == pytest.approx(f1(row.threshold))
        assert row.recall == pytest.approx((scores >= row.threshold)[truth].mean())
    bins = np.minimum(scores * 10, 9).astype(int)
    gaps = [abs((scores - truth)[bins == at].sum()) for at in range(10)]
    assert result["calibration_error"] == pytest.approx(sum(gaps) / scores.size, abs=1e-6)
    assert sum(row.suggestions for row in result.reliability) == scores.size


def test_scores_are_calibrated_on_new_documents(tagger):
    assert tagger.evaluate(make_documents(1000, seed=6))["calibration_error"] < 0.04


def test_examples_hold_the_true_and_the_suggested_tags(tagger):
    documents = {document["id"]: document for document in make_documents(40, seed=7)}
    examples = tagger.evaluate(list(documents.values()), examples=3).examples
    assert len({example.id for example in examples}) == 3
    for example in examples:
        assert example.tags == documents[example.id]["tags"]
        assert example.suggestions[0].tag in example.tags


def test_known_tags_that_leave_nothing_are_refused(two_tags):
    with pytest.raises(FirthError, match="no document has a tag that the model knows"):
        two_tags.evaluate(labelled(("apple", "A")), known_tags=True)


@pytest.mark.parametrize("threshold", [0, 1e-12])
def test_a_threshold_that_every_tag_reaches_never_holds_documents_by_tags(threshold):
    tags, tests = 12_000, 500
    documents = [{"text": f"word{n % 50}x", "tags": [f"t{n}"]} for n in range(tags)]
    tagger = Tagger.train(documents, method="pmi", tokenizer=Tokenizer())
    tagger.evaluate(documents[:tests])  # loads the kernels
    tracemalloc.start()
    result = tagger.evaluate(documents[:tests], threshold=threshold, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {row.suggested for row in result.per_tag} == {tests}
    assert result["micro_f1"] == result.baseline["micro_f1"] == pytest.approx(2 / (tags + 1))
    assert peak < 16 * tags * tests
