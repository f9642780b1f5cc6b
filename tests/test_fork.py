"""A forked worker answers as its parent does, or says at once that it can't."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import regex
from hypothesis import given

import firth
from firth import Counts, FirthError, Labels, Tagger, Vectors
from firth.sklearn import TagClassifier
from firth.text.rules import token_pattern
from samples import topic_documents, topic_lines, write_lines
from text_strategies import texts, tokenizers
from workers import forked

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

STORED = Path(__file__).parent / "fixtures" / "version-1"
TEXTS = ["green tea", "<b>thé</b> 我爱北京 kettle 😀", "Crème dough, naïve oven. " * 2000]


def answers(tagger):
    return [tagger.suggest(text, title="Ça va", explain=True) for text in TEXTS]


@pytest.mark.parametrize("method", ["linear", "pmi"])
def test_suggest(method, tmp_path):
    (tagger := Tagger.train(topic_documents(), method=method)).save(tmp_path / "tagger")
    expected = answers(tagger)
    assert all(expected) and forked(lambda: answers(tagger)) == expected
    assert forked(lambda: answers(Tagger.load(tmp_path / "tagger"))) == expected


def test_other_questions(tmp_path):
    documents = topic_documents()
    classifier = TagClassifier().fit(topic_lines(), [each["tags"][0] for each in documents])
    counts, tagger = Counts.load(STORED / "counts"), classifier.tagger_
    file = write_lines(tmp_path / "glove.txt", ["tea 1 0", "thé 1 1", "oven 0 1"])
    labels = write_lines(tmp_path / "labels.tsv", ["<urn:a>\tThé", "<urn:b>\tBread"])

    def ask():
        vectors = Vectors.load(file)
        return [
            classifier.predict_proba(TEXTS * 3).tolist(),
            vectors.embed(TEXTS * 3).tolist(),
            vectors.similar("THÉ"),
            counts.ratios("tea", "bread"),
            (tagger.words("tea"), tagger.table("Kettle")),
            Labels.read(labels).ids_named("thé"),
        ]

    assert forked(ask) == ask()


@pytest.mark.parametrize(
    "call",
    [
        lambda tagger, corpus, folder: tagger.suggest_many(topic_documents()),
        lambda tagger, corpus, folder: tagger.evaluate(corpus),
        lambda tagger, corpus, folder: tagger.apply(corpus),
        lambda tagger, corpus, folder: list(corpus),
        lambda tagger, corpus, folder: Tagger.train(corpus),
        lambda tagger, corpus, folder: Counts.build(topic_lines()),
        lambda tagger, corpus, folder: Vectors.train(topic_lines()),
        lambda tagger, corpus, folder: TagClassifier().fit(["a", "b"], [0, 1]),
        lambda tagger, corpus, folder: Vectors(["tea"], [[1]]).export(folder / "out.txt"),
    ],
)
def test_what_needs_polars_is_refused(call, tmp_path):
    tagger, corpus = Tagger.load(STORED / "linear.firth"), firth.read(topic_documents())
    refusal = forked(lambda: call(tagger, corpus, tmp_path))
    assert isinstance(refusal, FirthError) and "spawn" in str(refusal)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells which threads have started")
def test_everything_works_if_the_parent_only_loaded_a_tagger():
    program = f"""
import multiprocessing, firth
tagger = firth.Tagger.load({str(STORED / "linear.firth")!r})
def first_tags(texts):
    return [found[0].tag for _, found in tagger.suggest_many(texts)]
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.apply_async(first_tags, [["thé kettle", "dough"] * 3]).get(120))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program]).split() == [b"tea", b"bread"] * 3
    )


@given(tokenizers, texts)
def test_a_pattern_finds_the_same_tokens_without_polars(tokenizer, text):
    pattern = token_pattern(tokenizer.rules, tokenizer.symbols, tokenizer._joiners)
    # The two libraries may differ on the characters that Unicode has added last.
    text = "".join(sign for sign in text if sign.isprintable() or sign < "\u2100")
    expected = pl.Series([text]).str.extract_all(pattern).to_list()[0]
    assert regex.findall(pattern, text, regex.VERSION1) == expected
