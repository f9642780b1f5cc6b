"""A tagger with an encoder that knows which words belong to which topic."""

import json
import pickle
import random
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from sklearn.base import clone

from encoders import bag_of_embeddings
from firth import FirthError, Tagger, read, storage
from firth.encoder import Encoder
from firth.sklearn import TagClassifier
from samples import COMMON, TOPICS, topic_documents
from web.served import serving
from workers import forked

# The documents never hold a topic's last three words, so only the encoder knows those.
UNSEEN = {tag: words[5:] for tag, words in TOPICS.items()}
NAMES = {"tea": "tea", "bread": "bread", "stars": "star"}


def documents(count, seed=0, topics=TOPICS):
    draw = random.Random(seed)
    return [
        {
            "id": f"{seed}-{n}",
            "text": " ".join(draw.choices(TOPICS[tag][:5] + COMMON, k=9)),
            "tags": [tag],
        }
        for n, tag in zip(range(count), list(topics) * count, strict=False)
    ]


def make_encoder(folder, topical):
    noise = np.random.default_rng(0)
    vectors = {word: 0.3 * noise.normal(size=16) for word in COMMON}
    for axis, words in zip(np.eye(16), TOPICS.values(), strict=False):
        vectors |= {word: topical * axis + 0.1 * noise.normal(size=16) for word in words}
    return bag_of_embeddings(folder, vectors)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder") / "topics", 1)


@pytest.fixture(scope="module", params=[6, 600], ids=["fixed mix", "learned mix"])
def tagger(request, encoder):
    return Tagger.train(documents(request.param), encoder=encoder)


def knows_unseen_words(tagger):
    return all(tagger.suggest(" ".join(words))[0].tag == tag for tag, words in UNSEEN.items())


def test_it_tags_words_that_no_document_held(tagger):
    assert knows_unseen_words(tagger)
    assert Tagger.train(documents(6)).suggest("sencha teapot") == []


def test_explanations_add_up_and_name_words(tagger):
    title, text = "A <b>teapot</b>", "<p>with the sencha, knead</p>"
    found = tagger.suggest(text, title=title, explain=True)
    for each in found:
        assert each.bias + sum(part.weight for part in each.evidence) == pytest.approx(each.logit)
    tea = {part.word: part for part in next(s for s in found if s.tag == "tea").evidence}
    assert min(tea["teapot"].weight, tea["sencha"].weight) > max(0, tea["knead"].weight)
    assert [title[start:end] for _, start, end in tea["teapot"].places] == ["teapot"]
    [examples] = (part.word for part in tea.values() if part.kind == "examples")
    assert re.fullmatch(r"like \d+ of its examples", examples)


def test_documents_are_kept_and_served_as_quotations_only_on_request(encoder, tmp_path):
    given, path = documents(60), tmp_path / "main.firth"
    Tagger.train(given, encoder=encoder).save(path)
    assert not any(each["text"].encode() in path.read_bytes() for each in given)
    Tagger.train(given, encoder=encoder, quote_documents=True).save(path)
    best = Tagger.load(path).suggest("teapot", explain=True)[0]
    named = {part.word for part in best.evidence if "“" in part.word}
    texts = {f"like “{d['text']}” (id {d['id']})" for d in given if d["tags"] == ["tea"]}
    assert named and named <= texts
    assert best.bias + sum(part.weight for part in best.evidence) == pytest.approx(best.logit)
    for quotes in (False, True):
        with serving(path, quote_documents=quotes) as client:
            reply = client.post("/api/taggers/main/explain", json={"text": "teapot"})
        assert ("(id " in reply.text) == quotes


def test_the_encoder_judges_what_is_familiar(encoder):
    tagger = Tagger.train(documents(600, topics=["tea", "bread"]), encoder=encoder)
    texts = [" ".join(TOPICS[tag][:5] + COMMON[:3]) for tag in ("tea", "stars")]
    texts.append("steep the tea leaves in sencha teapot brew of kettle")
    assert tagger.apply(texts, precision=0.8).select("decision", "why").rows()[1] == (
        "review",
        "(unlike the training documents)",
    )
    assert tagger.apply(texts, precision=0.8)["decision"].gather([0, 2]).to_list() == ["accept"] * 2


def test_forgetting_keeps_no_centroid_of_a_single_document(encoder, tmp_path):
    given = documents(60, topics=["tea", "bread"]) + documents(1, topics=["stars"])
    Tagger.train(given, encoder=encoder, forget_documents=True).save(tmp_path / "tagger")
    means = storage.load(tmp_path / "tagger", "tagger").tensors["centroids.means"]
    assert means.any(axis=1).tolist() == [True, True, False]


def test_a_score_depends_on_neither_the_batch_nor_the_threads(tagger):
    texts = [each["text"] for each in topic_documents(300, 3)]
    together = [found for _, found in tagger.suggest_many(texts, threads=3)]
    assert together[::20] == [tagger.suggest(text) for text in texts[::20]]


def test_the_file_is_the_same_for_any_threads_and_needs_no_other(encoder, tmp_path):
    own = shutil.copytree(encoder, tmp_path / "topics")
    for threads in (1, 3):
        trained = Tagger.train(documents(200), encoder=own, threads=threads)
        trained.save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    shutil.rmtree(own)
    loaded = Tagger.load(tmp_path / "1")
    assert loaded.suggest("teapot", explain=True) == trained.suggest("teapot", explain=True)


def test_an_encoder_that_says_nothing_of_the_tags_costs_nothing(tmp_path):
    noise = bag_of_embeddings(
        tmp_path, {word: np.random.default_rng(n).normal(size=16) for n, word in enumerate(COMMON)}
    )
    test = documents(300, 1)
    plain, mixed = (Tagger.train(documents(600), encoder=each) for each in (None, noise))
    assert mixed.evaluate(test)["precision_at_1"] >= plain.evaluate(test)["precision_at_1"] - 0.005


@pytest.mark.parametrize("call", [Tagger.train, Tagger.audit])
def test_a_document_is_encoded_once(encoder, monkeypatch, call):
    encoded, vectors = Counter(), Encoder.vectors
    monkeypatch.setattr(Encoder, "vectors", lambda s, t: encoded.update(t) or vectors(s, t))
    call(given := documents(90), encoder=encoder)
    assert {encoded[each["text"]] for each in given} == {1}


@pytest.mark.parametrize("first", [4, 1200])
def test_an_update_learns_a_new_tag_and_keeps_the_old(encoder, first):
    tagger = Tagger.train(documents(first, topics=["tea", "bread"]), encoder=encoder)
    assert knows_unseen_words(tagger.update(documents(first // 4 + 3, 1)))


def test_forgetting_keeps_no_example(encoder, tmp_path):
    trained = Tagger.train(documents(60), encoder=encoder, forget_documents=True)
    updated = Tagger.train(documents(60), encoder=encoder).update(
        documents(3, 1), forget_documents=True
    )
    for tagger in (trained, updated):
        tagger.save(tmp_path / "tagger")
        assert documents(1)[0]["text"].encode() not in (tmp_path / "tagger").read_bytes()
        assert knows_unseen_words(tagger)


def test_with_no_documents_it_starts_from_the_names_and_an_update_teaches_it(encoder, tmp_path):
    labels = NAMES | {"x": {"label": "misc", "description": "the and with"}}
    with pytest.warns(match="not calibrated"):
        Tagger.train(labels=labels, encoder=encoder).save(tmp_path / "tagger")
    tagger = Tagger.load(tmp_path / "tagger")
    assert (tagger.documents, set(tagger.tags.values())) == (0, {0})
    assert knows_unseen_words(tagger) and tagger.suggest("with the")[0].tag == "x"
    best = tagger.suggest("a loaf of bread", explain=True)[0]
    assert best.bias + sum(part.weight for part in best.evidence) == pytest.approx(best.logit)
    assert tagger.evaluate(documents(30))["hit_at_3"] == 1
    taught = tagger.update([{"text": f"zzz {n}", "tags": ["x"]} for n in range(5)])
    assert taught.suggest("zzz")[0].tag == "x" and knows_unseen_words(taught)


def test_the_commands(run, encoder, tmp_path):
    names, model = tmp_path / "names.txt", tmp_path / "tagger.firth"
    names.write_text("tea\nbread\n")
    assert "--labels FILE --encoder" in run("tags", "train", "--labels", names, "-o", model).err
    options = "--labels", names, "--encoder", encoder, "-o", model
    assert "holdout needs documents" in run("tags", "train", *options, "--holdout", 0.1).err
    assert run("tags", "train", *options).err.count("not calibrated") == 1
    found = run("tags", "suggest", model, "oolong", "--json")
    assert found.json["suggestions"][0]["tag"] == "tea" and "not calibrated" in found.err
    assert run("info", model, "--json").json["settings"]["encoder"]["name"] == "topics"
    assert run("report", model, "-o", tmp_path / "report.html").code == 0


def test_train_says_once_that_an_encoder_would_help_few_examples(run, encoder, tmp_path):
    def notes(count, *options):
        (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, documents(count))))
        return run("tags", "train", path, "-o", tmp_path / "out", *options).err.count("--encoder")

    assert (notes(30), notes(30, "--encoder", encoder), notes(600)) == (1, 0, 0)


def test_a_bad_encoder_is_refused_before_any_document_is_read(encoder):
    def unread():
        raise AssertionError
        yield

    with pytest.raises(FirthError, match="is no folder"):
        Tagger.train(unread(), encoder="./no/such/folder")
    with pytest.raises(FirthError, match="Only the linear method"):
        Tagger.train(unread(), encoder=encoder, method="pmi")


def test_the_classifier_takes_it(encoder):
    texts, labels = zip(*((each["text"], each["tags"][0]) for each in documents(30)), strict=True)
    fitted = clone(TagClassifier(encoder=encoder)).fit(list(texts), list(labels))
    assert pickle.loads(pickle.dumps(fitted)).predict(["teapot", "moon"]).tolist() == [
        "tea",
        "stars",
    ]


def test_a_file_whose_parts_do_not_fit_is_refused(tagger, tmp_path):
    tagger.save(path := tmp_path / "tagger")
    stored = storage.load(path, "tagger")
    prefixes = "centroids.", "whitening.", "examples.", "encoder."
    names = [name for name in stored.tensors if name.startswith(prefixes)]
    assert len(names) == 13
    for name in names:
        array = stored.tensors[name]
        storage.save(path, "tagger", stored.settings, stored.tensors | {name: array[:-1]})
        with pytest.raises(FirthError, match="damaged"):
            Tagger.load(path)
    storage.save(path, "tagger", stored.settings | {"encoder": None}, stored.tensors)
    with pytest.raises(FirthError, match="its encoder and its centroids differ"):
        Tagger.load(path)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_suggesting_in_a_forked_worker(tagger):
    def ask():
        return [tagger.suggest(text, explain=True) for text in ("teapot", "thé brew " * 3000)]

    expected = ask()
    assert all(expected) and forked(ask) == expected


def test_several_columns_share_one_stored_encoder(encoder, tmp_path):
    rows = [row | {"size": "ab"[at % 2]} for at, row in enumerate(documents(12))]
    Tagger.train(read(rows, tag_field=["tags", "size"]), encoder=encoder).save(tmp_path / "m")
    assert (
        sum("encoder.graph" in name for name in storage.load(tmp_path / "m", "tagger").tensors) == 1
    )
    assert knows_unseen_words(Tagger.load(tmp_path / "m").columns["tags"])
