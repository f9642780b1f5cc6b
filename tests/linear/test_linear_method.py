"""The linear method as users meet it, on made-up corpora."""

import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from firth import Tagger, Vectors, storage
from firth.errors import FirthError
from firth.features.hashing import word_keys
from firth.tagging.linear.fitting import solver
from samples import TOPICS, topic_documents

WITH_VECTORS = Path(__file__).parents[1] / "fixtures" / "version-1" / "linear-with-vectors.firth"


def noisy_documents(count, seed=0, tags=range(20)):
    """One or two tags each. Only about a fifth of the words belong to them."""
    draw = random.Random(seed)

    def words(own, size):
        topics = (draw.choice(own if draw.random() < 0.2 else range(24)) for _ in range(size))
        return " ".join(f"w{topic}x{draw.randrange(8)}" for topic in topics)

    chosen = (draw.sample(tags, min(len(tags), draw.randint(1, 2))) for _ in range(count))
    return [
        {"title": words(own, 5), "text": words(own, 40), "tags": [f"t{tag}" for tag in own]}
        for own in chosen
    ]


def metrics(tagger, documents):
    return tagger.evaluate(documents).metrics


def saved(tagger, path):
    tagger.save(path)
    return path.read_bytes()


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(noisy_documents(2400))


@pytest.fixture(scope="module")
def vectors():
    random = np.random.default_rng(0)
    words = [word for own in TOPICS.values() for word in own]
    centres = np.repeat(np.eye(3, 8), 8, axis=0)
    return Vectors([word.title() for word in words], centres + random.normal(0, 0.1, (24, 8)))


@pytest.mark.parametrize("count", [4_500, 19_000], ids=["two fits", "one fit"])
def test_threads_change_no_byte_and_scores_are_calibrated(tmp_path, count):
    documents = noisy_documents(count)
    one, three = (Tagger.train(documents, threads=threads) for threads in (1, 3))
    assert saved(one, tmp_path / "one") == saved(three, tmp_path / "three")
    test = noisy_documents(1000, seed=1)
    joined = [{"text": f"{d['title']} {d['text']}", "tags": d["tags"]} for d in test]
    short = [{"text": d["title"], "tags": d["tags"]} for d in test]
    found = [metrics(one, form) for form in (test, joined, short)]
    assert min(figures["precision_at_1"] for figures in found[:2]) > 0.75
    assert max(figures["calibration_error"] for figures in found) < 0.03


def test_scores_are_calibrated_for_the_weights_that_are_kept(monkeypatch):
    monkeypatch.setattr(solver, "LEAST_WEIGHT", 0.6)
    tagger = Tagger.train(noisy_documents(1000))
    assert metrics(tagger, noisy_documents(1000, seed=1))["calibration_error"] < 0.022


def test_a_tag_s_name_is_no_hit_for_the_only_document_that_has_the_tag():
    def score(copies):
        rows = [(n, copy) for n in range(100) for copy in range(copies)]
        documents = [{"text": f"name{n} on day{copy}", "tags": [f"name{n}"]} for n, copy in rows]
        return Tagger.train(documents).suggest("on name7 and name8")[0].score

    assert score(1) < 0.2 < score(3)


def test_a_question_s_answers_do_not_vouch_for_it():
    draw = random.Random(0)
    threads = [(n, f"t{draw.randrange(4)}") for n in range(200)]
    documents = [
        {"text": f"on thread{n} post{n}x{reply}", "tags": [tag], "parent_id": f"q{n}"}
        for reply in range(3)
        for n, tag in threads
    ]
    assert Tagger.train(documents).suggest("on thread7")[0].score < 0.5


def test_scores_add_up_to_about_the_number_of_tags(tagger):
    found = tagger.suggest_many(noisy_documents(200, seed=1), k=20)
    assert np.mean([sum(s.score for s in one.suggestions) for one in found]) == pytest.approx(
        1.5, abs=0.2
    )


def test_a_text_scores_the_same_alone_and_in_a_batch(tagger):
    documents = noisy_documents(300, seed=2)
    together = [one.suggestions for one in tagger.suggest_many(documents)]
    assert together[:9] == [tagger.suggest(d["text"], title=d["title"]) for d in documents[:9]]


@pytest.mark.parametrize("with_vectors", [False, True])
def test_explanations_add_up_and_point_into_the_text(vectors, with_vectors):
    tagger = Tagger.train(topic_documents(), vectors=vectors if with_vectors else None)
    fields = {"title": "Knead DOUGH", "text": "<p>Yeast &amp; flour, tea</p> kneading knead dough"}
    for found in tagger.suggest(fields["text"], title=fields["title"], explain=True):
        assert found.bias + sum(e.weight for e in found.evidence) == pytest.approx(found.logit)
        assert found.score == pytest.approx(1 / (1 + math.exp(-found.logit)))
        for evidence in found.evidence:
            for field, start, end in evidence.places:
                assert tagger.tokenizer.words(fields[field][start:end]) == evidence.word.split()
    best = tagger.suggest(fields["text"], title=fields["title"], explain=True)[0]
    by_word = {evidence.word: evidence for evidence in best.evidence}
    assert best.tag == "bread"
    assert by_word["kneading"].weight > 0
    assert [place.field for place in by_word["knead"].places] == ["title", "text"]


def test_vectors_carry_a_tag_to_words_that_no_tagged_document_holds(vectors, tmp_path):
    documents = [{"text": " ".join(own[1:4]), "tags": [tag]} for tag, own in TOPICS.items()] * 5
    assert Tagger.train(documents).suggest("galaxy moon") == []
    Tagger.train(documents, vectors=vectors).save(tmp_path / "model")
    tagger = Tagger.load(tmp_path / "model")
    for model in (tagger, tagger.update(documents)):
        assert [model.suggest(own[-1])[0].tag for own in TOPICS.values()] == list(TOPICS)


def test_a_tag_s_name_speaks_for_it():
    names = ["red-wine", "white-wine", "stout"]
    documents = [{"text": "a glass to drink", "tags": [name]} for name in names]
    documents.append({"text": "red white wine stout", "tags": ["other"]})
    tags = [found.tag for found in Tagger.train(documents).suggest("a glass of white wine")]
    assert tags[0] == "white-wine"


def test_an_update_nearly_equals_training_on_everything(tagger):
    more, test = noisy_documents(2400, seed=3), noisy_documents(1500, seed=4)
    updated = metrics(tagger.update(more), test)
    whole = metrics(Tagger.train(noisy_documents(2400) + more), test)
    assert updated["precision_at_1"] > whole["precision_at_1"] - 0.02
    assert updated["calibration_error"] < 0.03


def test_an_update_with_only_a_new_tag_forgets_nothing(tagger):
    test = noisy_documents(800, seed=4)
    updated = tagger.update(noisy_documents(100, seed=5, tags=[22]))
    before, after = (metrics(model, test)["precision_at_1"] for model in (tagger, updated))
    assert after > before - 0.03
    assert metrics(updated, test)["calibration_error"] < 0.03
    assert metrics(updated, noisy_documents(200, seed=6, tags=[22]))["precision_at_1"] > 0.7


def test_each_update_keeps_its_share_of_the_remembered_documents(tagger):
    model = tagger.update(noisy_documents(600, seed=5, tags=[22]))
    model = model.update(noisy_documents(1000, seed=6))._model
    (bags, tags, _), column = model.replay, model.tags.index["t22"]
    rows = tags.rows[tags.values == column]
    assert len(rows) == pytest.approx(1000 * 600 / 4000, abs=2)
    # Their features moved with their tags.
    own = np.isin(bags.columns, word_keys([f"w22x{n}" for n in range(8)]))
    held = bags.where(own).pattern.lengths
    assert held[rows].mean() > 2 * np.delete(held, rows).mean()


@pytest.mark.filterwarnings("ignore:.*the only tag")
@pytest.mark.parametrize(
    "texts", [["tea"], ["tea", "bread"], ["tea", "", "..."], ["tea " * 5000, "bread"], ["tea"] * 9]
)
def test_the_smallest_corpora_give_finite_scores(texts):
    documents = [{"text": text, "tags": [f"t{n % 2}"]} for n, text in enumerate(texts)]
    tagger = Tagger.train(documents)
    for model in (tagger, tagger.update(documents[:1])):
        found = model.suggest("tea", explain=True)
        assert found
        assert all(0 < one.score < 1 for one in found)
        assert [model.suggest(text) for text in ("", "   ", "zzqx")] == [[], [], []]


def test_two_one_word_documents_are_told_apart():
    tagger = Tagger.train([{"text": "hot", "tags": ["a"]}, {"text": "cold", "tags": ["b"]}])
    assert [tagger.suggest(text)[0].tag for text in ("hot", "cold")] == ["a", "b"]


def test_a_corpus_without_words_is_refused():
    with pytest.raises(FirthError, match="word to learn from"):
        Tagger.train([{"text": "...", "tags": ["a"]}, {"text": "", "tags": ["b"]}])


@pytest.mark.usefixtures("tiny_allowances")
def test_a_small_allowance_changes_no_byte(tagger, vectors, tmp_path):
    def results(**options):
        documents = noisy_documents(2400)
        trained = Tagger.train(documents, **options)
        with_vectors = Tagger.train(topic_documents(900), vectors=vectors, **options)
        models = trained, tagger.update(documents[:1000], **options), with_vectors
        findings = Tagger.audit(documents[:1000], folds=2, **options)
        return [saved(model, tmp_path / "model") for model in models], findings

    assert results(memory="1MB") == results()


def test_vocab_size_keeps_the_commonest_words():
    documents = [{"text": "tea tea", "tags": ["a"]}, {"text": "bread", "tags": ["b"]}] * 3
    tagger = Tagger.train([*documents, {"text": "comet", "tags": ["b"]}], vocab_size=2)
    assert tagger.suggest("bread")[0].tag == "b"
    assert tagger.suggest("comet") == []


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("features.keys", lambda array: array[::-1]),
        ("features.scales", lambda array: array[1:]),
        ("weights.lengths", lambda array: array + 1),
        ("weights.columns", lambda array: array + 1),
        ("weights.bias", lambda array: array * np.float32("nan")),
        ("calibration", lambda array: array + 1000),
        ("memory.cells", lambda array: array | np.uint64(4095)),
        ("memory.tags", lambda array: array + 1),
        ("calibration.knots", lambda array: array[::-1]),
        ("vectors.matrix", lambda array: array[:, :2]),
    ],
)
def test_a_file_with_a_right_checksum_and_wrong_contents_is_refused(tmp_path, name, damage):
    path, stored = tmp_path / "model", storage.load(WITH_VECTORS, "tagger")
    tensors = {**stored.tensors, name: damage(stored.tensors[name])}
    storage.save(path, "tagger", stored.settings, tensors)
    with pytest.raises(FirthError, match="is damaged"):
        Tagger.load(path)


def test_suggesting_imports_no_compiler(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    program = (
        "import sys, firth; assert firth.Tagger.load(sys.argv[1]).suggest('w1x1', explain=True);"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "model"], check=True)


def test_a_tagger_that_is_asked_again_and_again_loads_the_kernels(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    program = (
        "import sys, firth; tagger = firth.Tagger.load(sys.argv[1]);"
        "asked = lambda n: [tagger.suggest('w1x1') for _ in range(n)][-1];"
        "plain = asked(200); assert 'numba' not in sys.modules;"
        "assert asked(400) == plain and 'numba' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "model"], check=True)
