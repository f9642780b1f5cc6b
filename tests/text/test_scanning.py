"""The scanning kernel against the tokeniser's patterns, which define the words."""

import random
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from firth import Tokenizer
from firth.runtime import twins
from firth.text import tokenize
from firth.text.scanning import scan

DEFAULT = Tokenizer(symbols=True)
PIECES = [
    *"aZ9_+#\\$ \n?é–Σİ😀\u0301\x80\x00",
    *["++", "? ", "<b>", "&amp;lt;", "漢字", "ﬁ", "word7 ", "word12 ", "ab" * 20, "the " * 300],
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
plain_texts = st.text("aZ9_+#\\$ .é–≤", max_size=30)


def words_of(tokens):
    return [[tokens.words[id] for id in tokens.ragged.row(row)] for row in range(len(tokens))]


@given(st.lists(texts | plain_texts, max_size=6))
def test_scanning_finds_the_tokenisers_words(documents):
    twins.load_kernels()
    tokens = tokenize(DEFAULT, documents)
    assert words_of(tokens) == list(map(DEFAULT.words, documents))
    assert len(set(tokens.words)) == len(tokens.words)


def test_every_character_that_the_kernel_takes_is_split_alike():
    every = list(map(chr, range(0x3100)))
    signs = sorted(set(every) - set(map(chr, scan(every)[1])))
    assert set("éЖλ≤—א") < set(signs)
    text = " ".join(f"a_{s}{s}{s}# \\{s}++" for s in signs if s not in "<&")
    text += "".join(random.Random(0).choices(signs, k=5_000))
    tokens, left = scan([text])
    assert not len(left) and words_of(tokens) == [replace(DEFAULT, keep_variants=True).words(text)]
