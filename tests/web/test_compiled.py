"""The server's kernels against the tokeniser and the NumPy model, which define the answers."""

import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import Tagger, Tokenizer
from firth.tagging.linear.compiled import CompiledRanker
from firth.tagging.ranking import best_columns
from firth.text.scanning import characters_of, preparer, scan

DEFAULT = Tokenizer(symbols=True)
PIECES = [
    *"aZ9_+#\\$ \n?é–Σİ😀\u0301\x80\x00",
    *["++", "? ", "<b>", "&amp;lt;", "漢字", "ﬁ", "word7 ", "word12 ", "ab" * 20, "the " * 300],
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
plain_texts = st.text("aZ9_+#\\$ .é–≤", max_size=30)


def scanned(tokenizer, text):
    ready = preparer(tokenizer)(text)
    spans = np.empty((len(ready), 2), np.int64)
    count = scan(characters_of([ready]), 0, len(ready), spans, 0)
    return [ready[start:end] for start, end in spans[:count]]


@pytest.mark.parametrize("tokenizer", [DEFAULT, Tokenizer(rules="whitespace")])
@given(texts | plain_texts)
def test_scanning_finds_the_tokenisers_words(tokenizer, text):
    assert scanned(tokenizer, text) == tokenizer.words(text)


def test_every_character_that_the_kernel_takes_is_split_alike():
    signs = [s for s in map(chr, range(0x3100)) if "\x80" not in preparer(DEFAULT)(f"a{s}")]
    assert set("éЖλ≤—א") < set(signs)
    text = " ".join(f"a_{s}{s}{s}# \\{s}++" for s in signs if s not in "<&")
    text += "".join(random.Random(0).choices(signs, k=5_000))
    assert "\x80" not in preparer(DEFAULT)(text)
    assert scanned(DEFAULT, text) == DEFAULT.words(text)


@pytest.fixture(scope="module")
def trained():
    """Enough tags that rare features have sparse rows and common ones dense."""
    rng = random.Random(1)

    def words(tag, count):
        own = [f"word{tag * 3 + each}" for each in range(3)]
        return " ".join(rng.choices([*own, *own, "the", "é", "$", "c#", "ab" * 20], k=count))

    documents = [
        {"title": words(tag, 3), "text": words(tag, 20), "tags": [f"tag{tag}"]}
        for tag in list(range(40)) * 6
    ]
    model = Tagger.train(documents)._model
    return model, CompiledRanker(model), documents


def assert_same(trained, titles, bodies):
    model, compiled, _ = trained
    best, scores, known = compiled.best(titles, bodies, len(model.tags.names))
    wanted, wanted_known = model.logits(pl.DataFrame({"title": titles, "text": bodies}))
    np.testing.assert_array_equal(best, best_columns(wanted, len(model.tags.names)))
    np.testing.assert_array_equal(scores, model.scores(wanted, best))
    np.testing.assert_array_equal(known, wanted_known)


def test_compiled_scores_are_the_models_in_every_form(trained):
    titles, bodies = ([each[field] for each in trained[2]] for field in ("title", "text"))
    none = [""] * len(titles)
    assert_same(trained, titles, bodies)
    assert_same(trained, titles, none)
    assert_same(trained, none, [body * 3 for body in bodies])
    assert_same(trained, none, list(map("\n".join, zip(titles, bodies, strict=True))))


@given(texts, texts)
def test_compiled_scores_are_the_models_on_odd_texts(trained, title, text):
    assert_same(trained, [title, ""], [text, title + text])
