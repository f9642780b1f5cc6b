"""The features against their definition, and their kernels against the plain twins."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth.features.bags import bags_of, plain_bags
from firth.features.hashing import Family, Spellings, keys_of, paired, word_keys
from firth.features.kernels import key_words
from firth.features.ngrams import NGrams
from firth.features.passages import Form, Passages, Texts
from firth.runtime import twins
from firth.text import Tokenizer
from firth.text.tokens import code_points

MASK = 2**64 - 1
WORDS = st.text("abé日", min_size=1, max_size=8)


def plain_splitmix64(value):
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


def plain_hash(text):
    terms = (plain_splitmix64(ord(sign)) * 0x9E3779B97F4A7C15**at for at, sign in enumerate(text))
    return np.array([plain_splitmix64(sum(terms) & MASK)], np.uint64)


def passages_of(titles, texts, rules="whitespace"):
    return Passages.read(Tokenizer(rules=rules), Texts(titles, texts))


def plain_bag(title, text):
    whole = {word: plain_hash(f" {word} ") for word in title + text}
    found = []
    for at, word in enumerate(title + text):
        found += [(Family.WORD, whole[word]), (Family.STEM, plain_hash(word[:5]))]
        if at < len(title or text):
            found += [(Family.LEAD_WORD, whole[word]), (Family.LEAD_STEM, plain_hash(word[:5]))]
            parts = [f" {word} "[start : start + 4] for start in range(len(word) - 1)]
            found += [(Family.LEAD_PART, plain_hash(part)) for part in parts]
    for field in (title, text):
        pairs = pairwise(field)
        found += [(Family.PAIR, paired(whole[a], whole[b])) for a, b in pairs]
    return Counter(int(keys_of(family, hashed)[0]) for family, hashed in found)


def as_dicts(bags):
    rows = (bags.take(np.array([row])) for row in range(bags.height))
    return [dict(zip(row.columns.tolist(), row.values.tolist(), strict=True)) for row in rows]


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_a_hash_does_not_depend_on_the_other_words(words):
    assert Spellings(words).whole().tolist() == [plain_hash(f" {word} ")[0] for word in words]


@given(st.lists(st.tuples(*[st.lists(WORDS, max_size=6)] * 2), min_size=1, max_size=4))
def test_features_agree_with_a_plain_count(documents):
    titles, texts = ([" ".join(words) for words in field] for field in zip(*documents, strict=True))
    found = as_dicts(plain_bags(passages_of(titles, texts)))
    assert found == [plain_bag(title, text) for title, text in documents]


@pytest.mark.parametrize(
    ("title", "text", "lead", "form"),
    [
        ("a b", "c d e", 2, Form.TITLED),
        ("", "a b c\n\nd e", 3, Form.TITLED),
        ("", "\n a b? c d", 2, Form.TITLED),
        ("", "word " * 100, 12, Form.UNTITLED),
        ("", "word " * 20, 20, Form.SHORT),
        ("a b", "", 2, Form.SHORT),
        ("", "", 0, Form.SHORT),
    ],
)
def test_the_lead_is_the_title_or_the_opening(title, text, lead, form):
    passages = passages_of([title], [text], "words")
    assert (passages.lead_lengths[0], passages.forms[0]) == (lead, form)


PIECES = [
    *"aZ9_+#\\$ \n?é–Σİ😀\u0301\x80\x00",
    "? ",
    "<b>",
    "漢字",
    "word ",
    "ab" * 20,
    "the " * 300,
]
ODD_TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@given(ODD_TEXTS, ODD_TEXTS)
def test_the_kernels_give_the_twins_rows(title, text):
    twins.load_kernels()
    passages = passages_of([title, "", title, ""], [text, title + text, "", text * 9], "words")
    bags = plain_bags(passages)
    assert as_dicts(bags_of(passages)) == as_dicts(bags)
    spelt = key_words(code_points(" ".join([*passages.words, ""])))
    assert np.array_equal(spelt, word_keys(passages.words))
    keys = np.unique(bags.columns)[::2].copy()
    ngrams = NGrams(keys, (np.arange(len(keys)) % 4 / 3).astype(np.float16), None)
    counts = ngrams.index.plain_counts(bags)
    assert as_dicts(ngrams.index.counts(bags)) == as_dicts(counts)
    assert as_dicts(ngrams.scaled(counts)) == as_dicts(ngrams.plain_scaled(counts))


@pytest.mark.parametrize("form", Form)
def test_a_rewritten_document_has_the_form_and_keeps_its_lead(form):
    passages = passages_of(["a title"], ["and many words " * 20], "words")
    changed = passages_of(*passages.in_form(form)[:2], "words")
    assert changed.forms.tolist() == [form]
    assert [changed.words[word] for word in changed.ids.values[:2]] == ["a", "title"]
