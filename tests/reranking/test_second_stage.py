"""A tagger with a second stage, as users meet it."""

import json
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from firth import Tagger, Vectors, storage
from firth.arrays.ragged import Ragged
from firth.features.bags import Features
from firth.features.passages import Texts
from firth.tagging.linear.model import shortlist
from firth.tagging.reranking.names import Names
from firth.tagging.stored import load_model
from firth.tagging.training import folds
from reranking.samples import LABELS, UNUSED, WORDS, records

SOURCES = ["name", "neighbours", "tags"]
TEST = records(600, seed=1)
# The three forms, names word for word, and next to nothing.
VARIED = [
    *TEST[:4],
    {"text": " ".join(each["text"] for each in TEST[:5])},
    {"text": TEST[5]["title"]},
    {"title": LABELS[UNUSED[0]], "text": " ".join(list(LABELS.values())[:60])},
    {"text": WORDS[0]},
]


@pytest.fixture
def stored(tmp_path):
    def stored(tagger):
        tagger.save(tmp_path / "stored")
        return storage.load(tmp_path / "stored", "tagger")

    return stored


def sources(stored):
    return stored.settings.get("second_stage", {}).get("sources", [])


def ndcg(tagger, documents=TEST):
    return tagger.evaluate(documents)["ndcg_at_5"]


def suggested(tagger, documents=VARIED, **options):
    return [found for _, found in tagger.suggest_many(documents, **options)]


def assert_explanations_add_up(tagger, k=5):
    for found in suggested(tagger, k=k, explain=True):
        assert len(found) == k
        for each in found:
            total = each.bias + sum(part.weight for part in each.evidence)
            assert total == pytest.approx(each.logit, abs=1e-6)


def test_it_ranks_better_than_the_first_stage_alone(tagger, stored, tmp_path):
    whole = stored(tagger)
    assert sources(whole) == SOURCES
    settings = {name: value for name, value in whole.settings.items() if name != "second_stage"}
    storage.save(tmp_path / "first", "tagger", settings, whole.tensors)
    assert ndcg(tagger) > ndcg(Tagger.load(tmp_path / "first")) + 0.05


@pytest.mark.parametrize("form", ["{title}\n{text}", "{title}"])
def test_scores_are_calibrated(tagger, form):
    documents = [{"text": form.format(**each), "tags": each["tags"]} for each in TEST]
    assert tagger.evaluate(documents)["calibration_error"] < 0.04


def test_a_reason_against_a_tag_reads_as_one(tagger, monkeypatch):
    """Every part's weight is turned round, so that each wording is met on both sides."""

    def reasons():
        parts = (
            p for found in suggested(tagger, k=20, explain=True) for s in found for p in s.evidence
        )
        return {
            (re.sub(r"\d+", "N", p.word), p.weight < 0)
            for p in parts
            if p.kind == "name" and p.weight
        }

    found, evidence = reasons(), Names.evidence
    monkeypatch.setattr(Names, "evidence", lambda *given: evidence(*given[:-1], -given[-1]))
    assert found | reasons() == {
        ("its name is in the text", False),
        ("N% of its name is in the text", False),
        ("only N% of its name is in the text", True),
        ("the words give its name too much weight", True),
    }


def test_a_name_that_misleads_says_how_often():
    """Half the records hold the first subject's name, and few of those have the subject."""
    documents = records(1200)
    for document in documents[::2]:
        document["text"] += f" {LABELS['s0']}"
    model = Tagger.train(documents, labels=LABELS, threads=1)._model
    names = model.second_stage.source(Names)
    found = names.search(Features.read(model.tokenizer, Texts([""], [LABELS["s0"]], [""])))
    [part] = names.evidence(found, None, model.tags.index["s0"], model.tags, -0.4)
    right = sum("s0" in document["tags"] for document in documents[::2])
    assert part.word == f"its name meant this tag in only {right} of 600 training texts"


def test_explanations_add_up_for_candidates_and_for_other_tags(tagger):
    assert_explanations_add_up(tagger, k=len(tagger.tags))


def test_each_part_says_its_kind_and_only_words_have_places(tagger):
    found = [each for own in suggested(tagger, explain=True) for each in own]
    parts = [part for each in found for part in each.evidence]
    assert {part.kind for part in parts} == {"word", "frequency", *SOURCES}
    assert all(part.word and bool(part.places) == (part.kind == "word") for part in parts)


def test_a_name_inside_a_compound_speaks_for_its_tag(tagger):
    text = f"{WORDS[0]} {WORDS[1]} x{LABELS['s7']}y"
    found = {each.tag: each for each in tagger.suggest(text, explain=True)}
    [part] = [part for part in found["s7"].evidence if part.kind == "name"]
    assert part.weight > 0.5 and "its name" in part.word


def test_a_tag_with_no_documents_owes_nothing_to_its_frequency(tagger):
    found = tagger.suggest(" ".join(WORDS[:3]), title=LABELS[UNUSED[0]], explain=True)
    [unused] = [each for each in found if each.tag == UNUSED[0]]
    kinds = {part.kind for part in unused.evidence if abs(part.weight) > 1e-9}
    assert "name" in kinds and "frequency" not in kinds


def test_the_terminal_lists_the_other_kinds(run, path):
    out = run("tags", "suggest", path, TEST[0]["text"], "--explain").out
    assert "also" in out and "nearest training documents" in out


def test_fewer_suggestions_are_the_first_of_more(tagger):
    every = suggested(tagger, k=1000)
    for found in every:
        assert sorted(each.tag for each in found) == sorted(tagger.tags)
        assert (np.diff([each.logit for each in found]) <= 0).all()
    for k in (1, 5, 16, 17, 40, 100):
        assert suggested(tagger, k=k) == [found[:k] for found in every]


def test_a_document_scores_the_same_however_it_is_asked_for(tagger, path):
    alone = [tagger.suggest(each["text"], title=each.get("title"), k=30) for each in VARIED]
    for asked, threads in ((tagger, 1), (tagger, 3), (Tagger.load(path), 2)):
        assert suggested(asked, [*TEST, *VARIED], k=30, threads=threads)[len(TEST) :] == alone


def test_the_twins_answer_as_the_kernels_do(tagger, path):
    program = (
        "import json, sys, firth; tagger = firth.Tagger.load(sys.argv[1]);"
        "found = [tagger.suggest(**each, k=30) for each in json.load(sys.stdin)];"
        "print(json.dumps([[each.to_json() for each in own] for own in found]));"
        "assert 'numba' not in sys.modules"
    )
    documents = [{"text": each["text"], "title": each.get("title")} for each in VARIED]
    command = [sys.executable, "-c", program, path]
    printed = subprocess.check_output(command, input=json.dumps(documents), text=True)
    assert json.loads(printed) == [[e.to_json() for e in own] for own in suggested(tagger, k=30)]


def test_a_tag_that_is_asked_for_scores_as_it_does_when_ranked(path):
    _, model = load_model(path)
    texts = Texts([each.get("title", "") for each in VARIED], [each["text"] for each in VARIED])
    every = model.rank(texts, len(model.tags.names))
    assert np.array_equal(
        model.rank(texts, 1, Ragged.of_rows(every.columns)).asked, every.scores.ravel()
    )


@pytest.mark.usefixtures("tiny_allowances")
def test_threads_and_memory_change_no_byte(path, tmp_path):
    Tagger.train(records(1200), labels=LABELS, threads=3, memory="64MB").save(tmp_path / "other")
    assert (tmp_path / "other").read_bytes() == path.read_bytes()


def test_a_source_that_cannot_help_is_dropped(stored):
    """No text holds these names."""
    found = stored(Tagger.train(records(1200), labels={id: f"zz{id}zz" for id in LABELS}))
    assert "name" not in sources(found) and "neighbours" in sources(found)
    assert not [name for name in found.tensors if name.startswith("names.")]


def test_no_source_stays_where_there_is_nothing_to_gain(stored):
    with pytest.warns(match="the only tag"):
        tagger = Tagger.train([each | {"tags": ["only"]} for each in TEST])
    assert sources(stored(tagger)) == []


def test_a_few_documents_get_no_second_stage(stored):
    assert "second_stage" not in stored(Tagger.train(records(60), labels=LABELS)).settings


@pytest.mark.parametrize("when", ["training", "updating"])
def test_forgetting_keeps_no_document_then_or_later(tagger, stored, when):
    if when == "training":
        forgetful = Tagger.train(records(600), labels=LABELS, forget_documents=True)
    else:
        forgetful = tagger.update(records(20, seed=2), forget_documents=True)
    for found in map(stored, (forgetful, forgetful.update(records(20, seed=3)))):
        assert "name" in sources(found) and "neighbours" not in sources(found)
        assert not [name for name in found.tensors if name.startswith("neighbours.")]
        assert not found.tensors["memory.cells"].size and not found.tensors["memory.tags"].size
    assert_explanations_add_up(forgetful)


def test_scores_stay_chances_when_an_update_starts_to_forget(path):
    forgetful = (
        Tagger.load(path)
        .update(records(5, seed=2))
        .update(records(20, seed=3), forget_documents=True)
    )
    found, afresh = (
        each.evaluate(TEST)
        for each in (forgetful, Tagger.train(records(1200), labels=LABELS, forget_documents=True))
    )
    assert found["calibration_error"] < 0.04 and found["ndcg_at_5"] > afresh["ndcg_at_5"] - 0.02


def test_without_spare_tables_forgetting_fits_the_stage_again(tagger, stored, tmp_path):
    whole = stored(tagger)
    settings = {name: value for name, value in whole.settings.items() if name != "spare_tables"}
    storage.save(tmp_path / "older", "tagger", settings, whole.tensors)
    forgetful = Tagger.load(tmp_path / "older").update(records(20, seed=2), forget_documents=True)
    assert sources(stored(forgetful)) == []


def frequencies(model, counts):
    features, _ = model._scaled(Features.read(model.tokenizer, Texts([""], [TEST[0]["text"]])))
    found = shortlist(model.first_stage, model.second_stage, features, counts)
    return found.candidates.tags.values, np.expm1(found.candidates.inputs["frequency"])


def test_more_documents_make_no_tag_seem_commoner(tagger, tmp_path):
    tagger.update(records(600, seed=2)).save(tmp_path / "updated")
    _, model = load_model(tmp_path / "updated")
    growth = model.tags.counts.sum() / tagger._model.tags.counts.sum()
    tags, seen = frequencies(model, model.tags.counts)
    counts = model.tags.counts[tags]
    assert growth > 1.4 and seen[counts > 0] == pytest.approx(1 + (counts[counts > 0] - 1) / growth)
    for count, others in product((0, 1), (0, 1000)):
        counts = np.full_like(model.tags.counts, others)
        counts[tags] = count
        assert frequencies(model, counts)[1] == pytest.approx(count)


def test_where_one_fit_serves_the_tables_know_the_size_of_the_fold(monkeypatch):
    monkeypatch.setattr(folds, "_CALIBRATED", 300)
    monkeypatch.setattr(folds, "_ROWS_FOR_ONE_FIT", 5)
    model = Tagger.train(records(1500), labels=LABELS)._model
    assert model.second_stage.total_count / model.tags.counts.sum() == pytest.approx(0.8, abs=0.02)


def test_a_label_that_no_document_has_is_suggested_by_its_name(tagger):
    for id in UNUSED:
        found = tagger.suggest(" ".join(WORDS[:3]), title=LABELS[id])
        assert tagger.tags[id] == 0 and id in [each.tag for each in found]


def test_a_small_update_keeps_the_second_stage_and_learns_a_new_tag(tagger, stored):
    new = [{"text": f"{word} zebra quagga", "tags": ["horses"]} for word in WORDS[:20]]
    with pytest.warns(match="horses"):
        updated = tagger.update(new + records(20, seed=2))
    assert sources(stored(updated)) == SOURCES and ndcg(updated) > ndcg(tagger) - 0.01
    [best] = updated.suggest("quagga zebra", k=1, explain=True)
    assert best.tag == "horses" and "neighbours" in [part.kind for part in best.evidence]
    assert_explanations_add_up(updated)


def test_a_small_update_of_a_small_model_keeps_the_second_stage(stored):
    small = Tagger.train(records(700), labels=LABELS)
    updated = small.update(records(5, seed=2))
    assert sources(stored(updated)) == sources(stored(small)) == SOURCES
    assert ndcg(updated) > ndcg(small) - 0.01


def test_a_large_update_nearly_equals_training_on_everything(tagger, stored):
    new = records(1300, seed=2)
    updated, whole = tagger.update(new), Tagger.train(records(1200) + new, labels=LABELS)
    assert sources(stored(updated)) == SOURCES and ndcg(updated) > ndcg(whole) - 0.03
    assert updated.evaluate(TEST)["calibration_error"] < 0.03


@pytest.mark.parametrize("name", ["linear", "linear-with-vectors"])
def test_a_tagger_of_version_1_gains_a_second_stage_by_an_update(stored, name):
    old = Tagger.load(Path(__file__).parents[1] / "fixtures" / "version-1" / f"{name}.firth")
    updated = old.update(records(600), labels=LABELS)
    assert "name" in sources(stored(updated)) and ndcg(updated) > 0.4
    assert updated.suggest("steep the oolong leaves")[0].tag == "tea"
    assert_explanations_add_up(updated)


def test_it_works_with_word_vectors(stored):
    vectors = Vectors([*WORDS, "untrained"], np.random.default_rng(0).normal(size=(91, 8)))
    tagger = Tagger.train(records(600), labels=LABELS, vectors=vectors)
    found = stored(tagger)
    assert "neighbours" in sources(found) and tagger.suggest("untrained")
    assert suggested(Tagger.load(found.path)) == suggested(tagger)
    assert_explanations_add_up(tagger)


def test_an_audit_finds_the_tags_that_were_taken_away():
    documents = records(1600)
    taken = {each["id"]: each["tags"].pop() for each in documents[:100]}
    findings = Tagger.audit(documents, labels=LABELS, folds=2)
    missing = {each.id: each.missing for each in findings}
    found = sum(tag in missing.get(id, ()) for id, tag in taken.items())
    elsewhere = sum(bool(tags) for id, tags in missing.items() if id not in taken)
    assert found / 100 > 3 * elsewhere / 1500 and found > 10
