"""The Python API, with both methods."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from firth import FirthError, FirthWarning, Tagger, read, storage
from firth.tagging.deciding.audit import doubt_of
from tagging.samples import TOPICS, labelled, make_documents


def test_suggestions_are_probabilities_best_first(tagger):
    found = tagger.suggest("knead the dough with yeast", k=3)
    assert [found[0].tag, len(found)] == ["bread", 3]
    assert 1 >= found[0].score > 0.5 > found[1].score >= found[2].score >= 0
    assert len(tagger.suggest("knead", k=100)) == len(TOPICS)


def test_two_tags_can_both_reach_the_threshold(tagger):
    found = tagger.suggest("knead dough yeast steep leaves kettle", threshold=0.3)
    assert {each.tag for each in found} == {"bread", "tea"}


@pytest.mark.parametrize("text", ["", "   ", "zzqx", "\ud800"])
def test_a_text_with_no_known_word_gets_nothing(tagger, text):
    assert tagger.suggest(text) == tagger.suggest(text, explain=True) == []


def test_a_threshold_that_nothing_reaches_gives_an_empty_list(tagger):
    assert tagger.suggest("kitchen") and tagger.suggest("kitchen", threshold=0.999) == []


def test_explanations_add_up_and_point_into_the_original(tagger):
    fields = {
        "title": "Sticky DOUGH",
        "text": "<p>Café &amp; <b>dough</b>, then Hops, yeast and flour</p>",
    }
    plain = tagger.suggest(fields["text"], title=fields["title"])
    explained = tagger.suggest(fields["text"], title=fields["title"], explain=True)
    assert [(s.tag, s.score) for s in plain] == [(s.tag, s.score) for s in explained]
    for each in explained:
        weights = [part.weight for part in each.evidence]
        assert each.bias + sum(weights) == pytest.approx(each.logit, abs=1e-4)
        assert weights == sorted(weights, reverse=True)
    (dough,) = (part for part in explained[0].evidence if part.word == "dough")
    assert explained[0].tag == "bread" and dough.weight > 0
    assert sorted(fields[field][start:end] for field, start, end in dough.places) == [
        "DOUGH",
        "dough",
    ]


def test_many_agree_with_one_at_a_time(tagger):
    documents = [*make_documents(600, seed=2), {"id": "empty", "title": "", "text": ""}]
    results = list(tagger.suggest_many(documents, k=2, threads=3))
    assert [result.id for result in results] == [document["id"] for document in documents]
    for document, (_, found) in zip(documents, results, strict=True):
        alone = tagger.suggest(document["text"], title=document["title"], k=2)
        assert {s.tag: s.score for s in found} == pytest.approx(
            {s.tag: s.score for s in alone}, abs=1e-5
        )


def test_saving_pickling_and_threads_keep_the_answers(tagger, model, tmp_path):
    expected = tagger.suggest("malt and flour", explain=True)
    loaded = Tagger.load(model)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: loaded.suggest("malt and flour", explain=True), range(8))
    assert list(answers) == [expected] * 8
    assert pickle.loads(pickle.dumps(loaded)).suggest("malt and flour", explain=True) == expected
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_a_generator_and_any_thread_count_give_the_same_bytes(method, model, tmp_path):
    Tagger.train(iter(make_documents(300)), method=method, threads=4).save(tmp_path / "four")
    assert (tmp_path / "four").read_bytes() == model.read_bytes()


def test_both_methods_show_the_same_pmi(tagger):
    reference = Tagger.train(make_documents(300), method="pmi")
    assert tagger.table("Dough") == pytest.approx(reference.table("dough"))
    assert tagger.words("tea", k=30) == reference.words("tea", k=30)
    assert {word.word for word in tagger.words("tea", k=6)} == set(TOPICS["tea"])


@pytest.mark.parametrize("typed", ["DOUGH", " dough ", "dough?", "<b>dough</b>"])
def test_a_word_is_found_as_a_document_would_give_it(tagger, typed):
    assert tagger.table(typed) == tagger.table("dough")


def test_unknown_names_come_with_near_spellings(tagger):
    with pytest.raises(FirthError, match=r"no tag 'bred'.*'bread'"):
        tagger.words("bred")
    with pytest.raises(FirthError, match=r"no word 'doug'.*'dough'"):
        tagger.table("doug")


def test_top_tags_drops_rare_tags_then_their_documents(method):
    documents = make_documents(200)
    kept = [d for d in documents if {"tea", "bread"} & set(d["tags"])]
    with pytest.warns(FirthWarning, match=f"left out {200 - len(kept)} of 200"):
        tagger = Tagger.train(documents, method=method, top_tags=2)
    assert tagger.documents == len(kept)
    assert tagger.tags == {tag: sum(tag in d["tags"] for d in kept) for tag in ("tea", "bread")}


def test_untagged_documents_are_left_out_with_a_warning(method):
    with pytest.warns(FirthWarning, match="1 of 41 documents, which have no tags"):
        tagger = Tagger.train([*make_documents(40), {"text": "dough"}], method=method)
    assert tagger.documents == 40


def test_holdout_is_tested_on_and_not_learned_from(method):
    tagger = Tagger.train(make_documents(200), method=method, holdout=0.25)
    assert (tagger.documents, tagger.holdout.documents) == (150, 50)
    assert tagger.holdout["precision_at_1"] > 0.9 > tagger.holdout.baseline["precision_at_1"]


def test_holdout_keeps_a_group_on_one_side():
    documents = [d | {"thread": str(n // 10)} for n, d in enumerate(make_documents(100))]
    corpus = read(documents, group_field="thread")
    assert Tagger.train(corpus, method="pmi", holdout=0.17).holdout.documents == 20


def test_update_learns_a_new_tag_and_leaves_the_old_tagger(tagger):
    new = labelled(*[("dough crust hot kitchen", "pizza")] * 30) + make_documents(30, seed=3)
    updated = tagger.update(new)
    assert (updated.documents, updated.tags["pizza"]) == (360, 30)
    assert "pizza" in [s.tag for s in updated.suggest("dough crust hot kitchen", k=2)]
    assert updated.suggest("salmon trout")[0].tag == "fish"
    assert tagger.documents == 300 and "pizza" not in tagger.tags
    with pytest.warns(FirthWarning, match="left out 30"):
        assert set(tagger.update(new, known_tags=True).tags) == set(TOPICS)


def test_audit_finds_planted_faults(method):
    documents = make_documents(300)
    documents[10].update(title="", text="knead dough yeast loaf steep leaves kettle", tags=["tea"])
    documents[20].update(title="cod trout", text=" ".join(TOPICS["fish"]), tags=["fish", "tea"])
    documents[30].update(title="", text="hops malt lager keg", tags=[])
    findings = Tagger.audit(documents, method=method)
    found = {finding.id: (finding.missing, finding.doubtful) for finding in findings}
    assert found["0-20"] == ([], ["tea"])
    assert found["0-30"] == (["beer"], [])
    assert found["0-10"][0] == ["bread"]
    ranks = [(not each.tags, -each.confidence) for each in findings]
    assert ranks == sorted(ranks) and len(findings) < 100


@pytest.mark.parametrize(
    ("score", "share", "doubt"),
    [(0.1, 0.1, 1 / 2), (0.01, 0.32, 4 / 5), (1e-4, 0.1024, 16 / 17), (0, 0.1, 1), (0.9, 1, 0.1)],
)
def test_doubt_grows_slowly_enough_for_a_missing_tag_to_outrank_it(score, share, doubt):
    assert doubt_of(score, share) == pytest.approx(doubt)


def test_audit_does_not_doubt_a_likely_tag_for_being_on_every_document():
    documents = [each | {"tags": [*each["tags"], "food"]} for each in make_documents(200)]
    assert not [finding for finding in Tagger.audit(documents) if "food" in finding.doubtful]


def test_two_one_word_documents_give_finite_scores(method):
    tagger = Tagger.train(labelled(("tea", "a"), ("bread", "b")), method=method)
    first, second = tagger.suggest("tea")
    assert first.tag == "a" and 1 > first.score > second.score > 0


@pytest.mark.parametrize(
    "options",
    [
        {"method": "svm"},
        {"top_tags": 0},
        {"vocab_size": -1},
        {"holdout": 1},
        {"holdout": float("nan")},
        {"seed": -1},
        {"threads": 0},
        {"memory": "lots"},
        {"tokenizer": "words"},
        {"vectors": 3},
        {"vectors": "v.firth", "method": "pmi"},
        {"vocab": ["a"]},
        {"vocab": [], "method": "pmi"},
    ],
)
def test_bad_options_are_refused_before_reading(options):
    def documents():
        raise AssertionError("read")
        yield

    with pytest.raises(FirthError, match=next(iter(options))):
        Tagger.train(documents(), **options)


@pytest.mark.parametrize("options", [{"k": 0}, {"threshold": 1.5}, {"title": 3}])
def test_bad_questions_are_refused(tagger, options):
    with pytest.raises(FirthError, match=next(iter(options))):
        tagger.suggest("tea", **options)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("word_tags.columns", lambda array: array + 4),
        ("word_tags.columns", lambda array: array - 1),
        ("word_tags.starts", np.flip),
        ("word_tags.counts", np.zeros_like),
        ("word_tags.documents", lambda array: array[1:]),
        ("tags.counts", np.negative),
        ("tags.names", lambda array: array[:0]),
    ],
)
def test_a_file_whose_parts_do_not_fit_is_refused(model, tmp_path, name, change):
    stored = storage.load(model, "tagger")
    tensors = {**stored.tensors, name: change(stored.tensors[name])}
    storage.save(tmp_path / "odd", "tagger", stored.settings, tensors)
    with pytest.raises(FirthError, match="odd is damaged"):
        Tagger.load(tmp_path / "odd")
