"""A source can be added or improved, and stored taggers keep their scores."""

from typing import NamedTuple

import numpy as np
import pytest

from firth import Tagger
from firth.tagging.linear import curves
from firth.tagging.method import Evidence
from firth.tagging.reranking import fitting, stage
from firth.tagging.reranking.names import Names
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.source import Found
from reranking.samples import LABELS, records

UNSEEN = records(20, 3)


def scores(tagger):
    return [[each.score for each in found] for _, found in tagger.suggest_many(UNSEEN)]


@pytest.fixture
def later_release(monkeypatch):
    monkeypatch.setattr(Names, "TERMS", [("letters", "logit"), ("repeats", "words")])
    monkeypatch.setitem(Neighbours.SCALES, "nearest", (0.3, 0.8))
    monkeypatch.setitem(stage.BASE_SCALES, "logit", (-7, 5))
    monkeypatch.setattr(fitting, "KNOTS", 5)
    monkeypatch.setattr(curves, "_KNOTS", curves._KNOTS + 0.1)


def test_a_stored_tagger_keeps_its_own_terms_and_scales(tagger, path, request):
    before, updated = scores(tagger), scores(Tagger.load(path).update(records(100, 1)))
    request.getfixturevalue("later_release")
    stored = Tagger.load(path)
    assert scores(stored) == before
    assert scores(stored.update(records(100, 1))) == updated
    assert scores(Tagger.train(records(1200), labels=LABELS, threads=1)) != before


class Lengths(NamedTuple):
    """Each tag's usual number of words, which a row of unit length hides from the first stage."""

    means: np.ndarray

    KIND = "length"
    NEEDS = ()
    SCALES = {"length_fit": (-20, 0)}  # noqa: RUF012
    TERMS = (("length_fit", "logit"),)

    @classmethod
    def prepare(cls, data, earlier):
        words = np.array([len(text.split()) for run in data.texts.runs(99) for text in run.bodies])

        def fit(fold):
            rows = data.rows_without(fold.held, replayed=False)
            tags = data.tagged.take(rows).values
            return cls(np.bincount(tags, words[rows]) / np.bincount(tags))

        return fit

    def search(self, features):
        return Found(np.zeros((features.bags.height, 0), np.int32), features.passages.ids.lengths)

    def inputs(self, found, candidates):
        return {
            "length_fit": -abs(found.details[candidates.rows] - self.means[candidates.tags.values])
        }

    def evidence(self, found, candidates, tag, tags, weight):
        return [Evidence("its length", weight, kind=self.KIND)]

    def tensors(self):
        return {"lengths.means": self.means}

    @classmethod
    def restore(cls, stored, tags, ngrams):
        return cls(stored.tensor("lengths.means", np.float64, tags))


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_a_new_source_is_one_class_and_one_line(monkeypatch, tmp_path):
    random = np.random.default_rng(0)

    def document(number):
        words = random.integers(0, 3000, 20 + 4 * (number % 6))
        return {"text": " ".join(f"w{word}" for word in words), "tags": [f"urn:{number % 6}"]}

    training, test = list(map(document, range(900))), list(map(document, range(120)))
    without = Tagger.train(training).evaluate(test)["precision_at_1"]
    monkeypatch.setitem(stage.SOURCES, Lengths.KIND, Lengths)
    Tagger.train(training).save(tmp_path / "tagger")
    tagger = Tagger.load(tmp_path / "tagger")
    assert without < 0.5 and tagger.evaluate(test)["precision_at_1"] > 0.95
    best = tagger.suggest(test[0]["text"], explain=True)[0]
    assert "length" in {part.kind for part in best.evidence}
    assert best.bias + sum(part.weight for part in best.evidence) == pytest.approx(best.logit)
