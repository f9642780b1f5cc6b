"""Learning from the untagged documents of an input, and distilling an encoder through them."""

import random
from dataclasses import replace

import numpy as np
import pytest

from encoders import bag_of_embeddings
from firth import FirthError, FirthWarning, Tagger, Vectors, read, storage
from firth.features.passages import Texts
from firth.tagging.linear.corrections import Corrections
from firth.tagging.training import guessing, tagged_corpus
from tagging.samples import write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

_draw = random.Random(0)
WORDS = [["".join(_draw.choices("bcdfgaeiou", k=8)) for _ in range(80)] for _ in range(6)]
KNOWN = range(5)


def documents(count, seed, topics=KNOWN):
    """A topic has too many words for a few documents to show. One word is from any known topic."""
    draw = random.Random(seed)
    return [
        {
            "text": " ".join([*draw.sample(WORDS[topic], 4), draw.choice(draw.choice(WORDS[:5]))]),
            "tags": [f"t{topic}"],
        }
        for topic in draw.choices(topics, k=count)
    ]


def untagged(documents):
    return [{"text": each["text"]} for each in documents]


def stored(tagger, folder):
    tagger.save(folder / "tagger.firth")
    return (folder / "tagger.firth").read_bytes()


def first_logits(model, documents):
    texts = Texts([""] * len(documents), [each["text"] for each in documents])
    return model.rank(texts, 1).logits[:, 0]


def precision(tagger, documents):
    return tagger.evaluate(documents)["precision_at_1"]


TAGGED, OTHERS, TEST = documents(100, 1), documents(900, 2), documents(900, 3)
SHEET = TAGGED + untagged(OTHERS)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(SHEET, threads=1)


@pytest.fixture(scope="module")
def plain():
    return Tagger.train(TAGGED)


def test_untagged_documents_teach_the_words_that_the_tagged_ones_lack(tagger, plain):
    assert precision(tagger, TEST) > precision(plain, TEST) + 0.05


def test_guesses_are_not_taken_for_a_persons_tags(tagger, plain):
    assert (tagger.documents, tagger.tags) == (100, plain.tags)
    assert tagger.words("t0") == plain.words("t0")
    assert np.array_equal(tagger._model.held_out.truth.values, plain._model.held_out.truth.values)
    texts = Texts([""] * len(OTHERS), [each["text"] for each in OTHERS])
    assert not tagger._model.learned(texts).any()
    models = tagger._model, plain._model
    own, other = (
        each.summarise(texts, each.rank(texts, 1), words=False).familiarity for each in models
    )
    assert np.array_equal(own, other)


def test_a_learned_document_scores_no_higher_than_a_new_one(tagger, tmp_path):
    stored(tagger, tmp_path)
    model = Tagger.load(tmp_path / "tagger.firth")._model
    uncorrected = replace(model, first_stage=replace(model.first_stage, corrections=Corrections()))
    new = first_logits(model, TEST).mean()
    assert first_logits(model, OTHERS).mean() < new < first_logits(uncorrected, OTHERS).mean()
    assert np.array_equal(first_logits(model, TEST), first_logits(uncorrected, TEST))


def test_a_learned_documents_explanation_adds_up(tagger):
    for found in tagger.suggest(OTHERS[0]["text"], explain=True):
        assert found.bias + sum(e.weight for e in found.evidence) == pytest.approx(found.logit)


def test_no_held_out_tag_reaches_a_guess(monkeypatch):
    guess, checked = guessing.Untagged.guess, []

    def guess_twice(self, data, sources, fit, curves):
        tags = data.tagged.values.copy()
        tags[fit.held] = (tags[fit.held] + 1) % len(KNOWN)
        counts = np.bincount(tags, minlength=len(KNOWN))
        other = replace(data, tagged=data.tagged._replace(values=tags))
        other = replace(other, tags=replace(data.tags, counts=counts))
        first, second = (guess(self, each, sources, fit, curves) for each in (data, other))
        checked.append(all(map(np.array_equal, (*first.tags, first[1]), (*second.tags, second[1]))))
        return first

    monkeypatch.setattr(guessing.Untagged, "guess", guess_twice)
    Tagger.train(SHEET)
    assert checked == [True] * 6


def test_a_topic_that_nobody_has_tagged_is_not_drawn_into_the_tags(monkeypatch):
    # Each has a word of a known topic, so its first guess is often sure.
    strangers = documents(300, 4, topics=[5])
    sheet = SHEET + untagged(strangers)
    tagger = Tagger.train(sheet)
    assert tagger._model.guessed
    rows = tagger.apply(untagged(OTHERS + strangers), precision=0.9).to_dicts()
    pairs = zip(rows, OTHERS + strangers, strict=True)
    right = [r["suggested_tags"] == own["tags"] for r, own in pairs if r["decision"] == "accept"]
    assert len(right) > 300
    assert np.mean(right) >= 0.9
    monkeypatch.setattr(guessing, "IN_WORDS", guessing.IN_WORDS._replace(least_support=0))
    new_words = [{"text": " ".join(WORDS[5][at : at + 4])} for at in range(0, 80, 4)]
    own, unguarded = (first_logits(t._model, new_words) for t in (tagger, Tagger.train(sheet)))
    assert (own > 0).mean() <= 0.1 < (unguarded > 0).mean()


@pytest.mark.usefixtures("tiny_allowances")
def test_the_bytes_are_the_same_for_any_threads_and_memory(tagger, tmp_path):
    other = Tagger.train(SHEET, threads=3, memory="100M")
    assert stored(other, tmp_path) == stored(tagger, tmp_path)


@pytest.mark.parametrize(
    ("others", "options"),
    [
        (OTHERS, {"tagged_only": True}),
        (OTHERS, {"forget_documents": True}),
        (OTHERS, {"method": "pmi"}),
        (OTHERS[:50], {}),
        (TAGGED * 2, {}),
        ([{"text": f"zz{number}"} for number in range(200)], {}),
    ],
    ids=["switched off", "forgetting", "pmi", "too few", "copies", "no help"],
)
def test_otherwise_the_tagger_is_that_of_the_tagged_documents(others, options, tmp_path):
    with pytest.warns(FirthWarning, match=f"left out {len(others)} of"):
        tagger = Tagger.train(TAGGED + untagged(others), **options)
    alone = Tagger.train(TAGGED, **options)
    assert stored(tagger, tmp_path) == stored(alone, tmp_path)


@pytest.mark.parametrize("tagged", [1, 2, 3])
@pytest.mark.parametrize("text", ["a b", "", "?"])
def test_a_tiny_input_trains(tagged, text):
    sheet = [{"text": word, "tags": [word]} for word in ("tea", "rye", "ale")[:tagged]]
    assert Tagger.train(sheet + [{"text": text}] * 3).documents == tagged


def test_the_untagged_documents_are_limited(monkeypatch):
    monkeypatch.setattr(tagged_corpus, "MOST_UNTAGGED", 600)
    with pytest.warns(FirthWarning, match="also learned from 600 of 1,000 documents"):
        Tagger.train(SHEET, balance=True)


def test_it_serves_with_several_tags_word_vectors_and_a_holdout():
    pairs = zip(documents(150, 6), documents(150, 7), strict=True)
    both = [
        {"text": f"{a['text']} {b['text']}", "tags": sorted({*a["tags"], *b["tags"]})}
        for a, b in pairs
    ]
    words = [word for own in WORDS for word in own]
    vectors = Vectors(words, np.random.default_rng(0).normal(size=(len(words), 4)))
    tagger = Tagger.train(both[:50] + SHEET, vectors=vectors, holdout=0.1)
    assert (tagger.documents, tagger._model.guessed) == (135, 900)
    assert precision(tagger, both[50:]) > 0.9


def test_an_update_keeps_what_was_learned_and_takes_a_persons_tags(tagger, plain):
    renamed = [each | {"tags": ["new"]} for each in documents(20, 5, topics=[5])]
    updated = tagger.update(OTHERS[:20] + renamed)
    assert (updated.documents, updated._model.guessed) == (140, 880)
    assert precision(updated, TEST) > precision(plain.update(OTHERS[:20] + renamed), TEST) + 0.03
    assert precision(updated, renamed) == 1
    with pytest.raises(FirthError, match="can't forget those"):
        tagger.update(OTHERS[:20], forget_documents=True)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    noise = np.random.default_rng(0)
    vectors = {
        word: axis + 0.2 * noise.normal(size=8)
        for axis, words in zip(np.eye(8), WORDS, strict=False)
        for word in words
    }
    return bag_of_embeddings(tmp_path_factory.mktemp("encoder") / "topics", vectors)


def test_a_distilled_tagger_has_learned_from_the_encoder_and_lacks_it(run, encoder, tmp_path):
    sheet = write_jsonl(tmp_path / "sheet.jsonl", TAGGED[:30] + untagged(OTHERS))
    path = tmp_path / "small.firth"
    assert run("tags", "train", sheet, "--encoder", encoder, "--distil", "-o", path).code == 0
    names = storage.load(path, "tagger").tensors
    assert not [name for name in names if name.startswith(("encoder", "centroids", "examples"))]
    assert precision(Tagger.load(path), TEST) > max(precision(Tagger.train(sheet), TEST), 0.95)


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        (SHEET, {"encoder": None}, "needs an encoder"),
        (SHEET, {"tagged_only": True}, "Leave out one"),
        (SHEET, {"forget_documents": True}, "Leave out one"),
        (SHEET, {"count_untagged": True}, "Leave out one"),
        (TAGGED, {}, "every document has tags"),
        (None, {"labels": {"t0": "tea"}}, "needs documents"),
    ],
)
def test_distilling_says_what_it_lacks(encoder, sheet, options, message):
    with pytest.raises(FirthError, match=message):
        Tagger.train(sheet, **{"encoder": encoder, "distil": True} | options)


def test_each_column_learns_from_the_rows_that_it_lacks(tmp_path):
    rows = [
        {"text": row["text"], "area": row["tags"][0] if at < 100 else "", "kind": "ab"[at % 2]}
        for at, row in enumerate(TAGGED + OTHERS)
    ]
    sheet = read(write_jsonl(tmp_path / "sheet.jsonl", rows), tag_field=["area", "kind"])
    area, kind = Tagger.train(sheet).columns.values()
    assert (area.documents, area._model.guessed) == (100, 900)
    assert (kind.documents, kind._model.guessed) == (1000, 0)


def test_an_update_keeps_the_words_that_only_a_labels_name_has(tmp_path):
    (labels := tmp_path / "labels.tsv").write_text("t9\tzither music\n")
    before = Tagger.train(TAGGED, labels=labels)
    for each in (before, before.update(OTHERS[:50])):
        assert each.suggest("zither", k=1, threshold=0)[0].tag == "t9"


def test_workers_read_and_encode_a_file_to_the_same_bytes(encoder, tmp_path, running, monkeypatch):
    """Its rows have no ids, and some of its parts have no tagged row."""
    file = write_jsonl(tmp_path / "sheet.jsonl", [*TAGGED, *untagged(OTHERS[:300]), TAGGED[0]])
    options = {"encoder": encoder, "holdout": 0.1, "quote_documents": True}
    whole = stored(Tagger.train(file, **options), tmp_path)
    monkeypatch.setattr("firth.corpus.parts.spans.FEWEST_BYTES", 2000)
    monkeypatch.setattr("firth.corpus.parts.spans.PART_BYTES", 5000)
    assert stored(Tagger.train(file, **options), tmp_path) == whole
    spread = Tagger.train(file, cluster=running[0], tmp=tmp_path, **options)
    assert stored(spread, tmp_path) == whole
