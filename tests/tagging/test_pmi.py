"""The PMI method against its formula."""

from math import log

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from firth import FirthError, FirthWarning, Tagger
from firth.arrays.ragged import Ragged
from firth.runtime.parallel import Pool
from firth.runtime.workspace import SpillFile, Workspace
from firth.tagging.calibration import Curve, sigmoid
from firth.tagging.method import Setup
from firth.tagging.pmi import model as pmi_model
from firth.tagging.pmi import training
from firth.tagging.pmi.counting import WordTagCounter
from firth.tagging.word_tags import pmi_tokenizer
from tagging.samples import TOPICS, labelled, make_documents

BY_HAND = labelled(
    ("Hot tea, hot water", "drink"),
    ("the <b>hot</b> bread $\\alpha+beta$", "food"),
    ("tea & bread x", "drink food"),
    ("water", "drink"),
)


def plain_pmi(documents):
    """The formula, in loops."""
    held = [(set(document["text"].split()), document["tags"]) for document in documents]
    words = {word for present, _ in held for word in present}
    tags = {tag for _, listed in held for tag in listed}
    n = {w: sum(w in present for present, _ in held) for w in words}
    c = {(w, t): sum(w in ws and t in ts for ws, ts in held) for w in words for t in tags}

    def value(w, t):
        return log(c[w, t] * sum(n.values()) / (n[w] * sum(c[v, t] for v in words)))

    return {w: {t: value(w, t) if c[w, t] else 0 for t in tags} for w in words}


def test_a_case_worked_by_hand():
    # Every word is in 2 documents, so Σn = 8. The drink column adds up to 6, and food to 4.
    tagger = Tagger.train(BY_HAND, method="pmi")
    assert tagger.vocabulary == ["bread", "hot", "tea", "water"]
    assert tagger.table("tea") == pytest.approx({"drink": log(4 / 3), "food": 0})
    assert tagger.table("bread") == pytest.approx({"drink": log(2 / 3), "food": log(2)})
    assert tagger.table("water") == pytest.approx({"drink": log(4 / 3), "food": 0})
    food, drink = tagger.suggest("Bread, bread and tea", explain=True)
    assert (food.tag, food.bias, food.logit) == ("food", 0, pytest.approx(log(2)))
    assert drink.logit == pytest.approx(log(2 / 3) + log(4 / 3))
    assert [word.word for word in tagger.words("drink", k=2)] == ["tea", "water"]
    assert [word.word for word in tagger.words("drink", k=2, negative=True)] == ["bread", "hot"]


WORDS = st.lists(st.sampled_from(["aa", "bb", "cc", "dd", "ee", "ff"]), min_size=1, max_size=6)
TAGS = st.lists(st.sampled_from("pqrs"), min_size=1, unique=True)


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
@settings(max_examples=25)
@given(st.lists(st.tuples(WORDS, TAGS), min_size=1, max_size=12), WORDS)
def test_table_and_logits_agree_with_plain_loops(rows, query):
    documents = [{"text": " ".join(words), "tags": tags} for words, tags in rows]
    tagger, expected = Tagger.train(documents, method="pmi"), plain_pmi(documents)
    assert set(tagger.vocabulary) == set(expected)
    for word, values in expected.items():
        assert tagger.table(word) == pytest.approx(values)
    known = set(query) & set(expected)
    logits = {tag: sum(expected[word][tag] for word in known) for tag in tagger.tags if known}
    assert {s.tag: s.logit for s in tagger.suggest(" ".join(query))} == pytest.approx(logits)


def test_the_stop_words_are_scikit_learns():
    assert pmi_tokenizer().stop_words == ENGLISH_STOP_WORDS


def test_the_vocabulary_is_the_words_in_most_documents():
    documents = labelled(("rare rare rare rare zebra apple", "a"), ("zebra apple mango", "b"))
    assert Tagger.train(documents, method="pmi", vocab_size=3).vocabulary == [
        "apple",
        "zebra",
        "mango",
    ]


def test_a_corpus_of_stop_words_is_refused():
    with pytest.raises(FirthError, match="stop words"):
        Tagger.train(labelled(("the a", "x"), ("of b", "y")), method="pmi")


def test_batches_and_threads_leave_the_bytes_alone(tmp_path, monkeypatch):
    for module in (pmi_model, training):
        monkeypatch.setattr(module, "SAMPLE_SIZE", 50)
    frame = pl.DataFrame(make_documents(200))
    for size, threads in ((200, 1), (7, 3)):
        model = training.train(
            frame.iter_slices(size), Setup(pmi_tokenizer(), threads=threads), None
        )
        Tagger("pmi", model).save(tmp_path / str(size))
    assert (tmp_path / "200").read_bytes() == (tmp_path / "7").read_bytes()


def test_counts_that_go_to_disk_give_the_same_bytes(tmp_path, monkeypatch):
    documents = make_documents(300)
    for number, document in enumerate(documents):
        document["text"] += "".join(f" word{number * step % 211}" for step in range(1, 9))
    frame, spills, keep = pl.DataFrame(documents), [], SpillFile.keep
    monkeypatch.setattr(SpillFile, "keep", lambda *given: spills.append(1) or keep(*given))

    def train(memory, **options):
        workspace = Workspace(memory, tmp_path)
        model = training.train(
            frame.iter_slices(9), Setup(pmi_tokenizer(), workspace=workspace, **options), None
        )
        Tagger("pmi", model).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    roomy = train(10**9, vocab_size=50)
    assert not spills
    assert train(100_000, vocab_size=50) == roomy and spills


def test_an_update_equals_training_on_everything(tmp_path, monkeypatch):
    for module in (pmi_model, training):
        monkeypatch.setattr(module, "SAMPLE_SIZE", 50)
    old, new = make_documents(80, tags=("fish", "bread")), make_documents(200, seed=1)
    Tagger.train(old, method="pmi").save(tmp_path / "old")
    before = Tagger.load(tmp_path / "old")
    before.update(new).save(tmp_path / "updated")
    Tagger.train(old + new, method="pmi", vocab=before.vocabulary).save(tmp_path / "whole")
    assert (tmp_path / "updated").read_bytes() == (tmp_path / "whole").read_bytes()
    assert set(Tagger.load(tmp_path / "updated").tags) == set(TOPICS)


def test_a_listed_word_is_unknown_until_a_document_holds_it():
    tagger = Tagger.train(BY_HAND, method="pmi", vocab=["tea", "bread", "malt"])
    assert tagger.suggest("malt") == []
    assert tagger.update(labelled(("malt", "beer"))).suggest("malt")[0].tag == "beer"


def test_an_update_says_when_a_tag_has_only_new_words():
    with pytest.warns(FirthWarning, match="'beer'.*vocabulary"):
        Tagger.train(BY_HAND, method="pmi").update(labelled(("malt", "beer")))


def test_calibration_does_not_reward_memorising():
    """Each document has words of its own, which predict its tag perfectly and no other's."""
    rows = [(f"own{n}a own{n}b own{n}c shared", "ab"[n % 2]) for n in range(400)]
    tagger = Tagger.train(labelled(*rows), method="pmi")
    assert [s.score for s in tagger.suggest("shared")] == pytest.approx([0.5, 0.5], abs=0.05)


def test_the_curve_rises_and_recovers_known_probabilities():
    random = np.random.default_rng(0)
    logits = random.normal(0, 8, 20_000)
    start, weights = Curve(np.array([-5.0, 0, 5]), np.zeros(5)), np.ones(len(logits))
    curve = start.fitted(logits, random.random(len(logits)) < sigmoid(logits / 4 - 1), weights, 0.2)
    points = np.linspace(-10, 15, 11)
    assert sigmoid(curve(points)) == pytest.approx(sigmoid(points / 4 - 1), abs=0.04)
    falling = start.fitted(logits, logits < 0, weights, 0.2)
    assert (np.diff(falling(np.linspace(-500, 500, 101))) > 0).all()


def test_counting_pairs_each_word_with_each_tag_and_leaves_its_input_alone():
    held = Ragged.of_lengths([2, 1], np.array([1, 0, 1], np.int32))
    tagged = Ragged.of_lengths([2, 1], np.array([0, 1, 1], np.int32))
    with Pool(1) as pool:
        counter = WordTagCounter(["a", "b"], [], Workspace.of(), pool)
        counter.add(held)
        table = counter.table(tagged, np.arange(2), 2)
    assert (table.word_documents.tolist(), table.counts.values.tolist()) == ([1, 2], [1, 1, 1, 2])
    assert held.values.tolist() == [1, 0, 1]
