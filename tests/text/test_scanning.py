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


def test_words_that_share_a_key_and_stretches_far_into_a_text_are_told_apart():
    twins.load_kernels()
    alike = "a1234567b b1234567a ġ \x01! aġ b! 1234567a A1234567B"
    long = "the " * 2000 + "cafe\u0301 the " + "word " * 50 + "\ud800x ﬁn"
    documents = [alike, long, " ".join(map(str, range(3000))), alike]
    assert words_of(tokenize(DEFAULT, documents)) == list(map(DEFAULT.words, documents))


def test_every_character_that_the_kernel_takes_is_split_alike():
    every = list(map(chr, range(0x3100)))
    signs = sorted(set(every) - set(map(chr, scan(every)[1].texts)))
    assert set("éЖλ≤—א") < set(signs)
    text = " ".join(f"a_{s}{s}{s}# \\{s}++" for s in signs if s not in "<&")
    text += "".join(random.Random(0).choices(signs, k=5_000))
    tokens, left = scan([text])
    assert not left.stretches and words_of(tokens) == [
        replace(DEFAULT, keep_variants=True).words(text)
    ]
