"""The capital of both i and Turkish ı is found by what the model has met."""

from dataclasses import replace

import pytest

from firth import Counts, Tagger, Vectors
from firth.counts.counts import table_of
from firth.text.turkish import respelled

DOCUMENTS = [
    {"text": "istanbul vapur iskele", "tags": ["şehir"]},
    {"text": "istanbul köprü meydan", "tags": ["şehir"]},
    {"text": "ırmak balık kıyı", "tags": ["doğa"]},
    {"text": "ırmak kıyı orman", "tags": ["doğa"]},
]
FORMS = {
    "Irmak": "ırmak",
    "IRMAK": "ırmak",
    "KIYI": "kıyı",
    "İstanbul": "istanbul",
    "I\u0307stanbul": "istanbul",
    "Istanbul": "istanbul",
}


@pytest.mark.parametrize("method", ["linear", "pmi"])
def test_a_tagger(method, tmp_path):
    Tagger.train(DOCUMENTS, method=method).save(tmp_path / "tagger")
    tagger = Tagger.load(tmp_path / "tagger")
    for typed, word in FORMS.items():
        best, plain = (tagger.suggest(text, explain=True)[0] for text in (typed, word))
        assert (best.tag, best.score) == (plain.tag, plain.score)
        assert (best.evidence[0].word, best.evidence[0].places[0].end) == (word, len(typed))
        assert tagger.table(typed) == tagger.table(word)
    assert next(tagger.suggest_many(["Irmak"])).suggestions == tagger.suggest("ırmak")


@pytest.mark.parametrize("method", ["linear", "pmi"])
def test_a_tagger_stored_without_the_setting_answers_as_it_did(method, tmp_path):
    model = Tagger.train(DOCUMENTS, method=method)._model
    Tagger(method, replace(model, dotless_i=False)).save(tmp_path / "tagger")
    assert b"dotless_i" not in (tmp_path / "tagger").read_bytes()
    assert Tagger.load(tmp_path / "tagger").suggest("Irmak") == []


def test_counts_and_vectors():
    counts = Counts.build(DOCUMENTS, min_count=1)
    vectors = Vectors.train(DOCUMENTS, min_count=1, method="glove", dim=8)
    for typed, word in FORMS.items():
        assert table_of(counts).index.spelling(typed) == vectors.index.spelling(typed) == word
        assert vectors.embed(typed).tolist() == vectors.embed(word).tolist()


def test_markup_keeps_its_capitals():
    text = r"<DIV>DIV</DIV> &Iuml; \Im"
    changed = respelled(text, lambda words: ["ı" in word for word in words])
    assert changed == r"<DIV>DıV</DIV> &Iuml; \Im"
