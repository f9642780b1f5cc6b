import re
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firth import Counts, FirthError, Tokenizer
from firth.text import english_stop_words, markup, restored_tokenizer, tokenize, tokenizer_settings
from firth.text.tokenizer import tokenize_chunks
from text_strategies import texts, tokenizers


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Cat's hat, well-worn.", "the cat s hat well worn"),
        ("C++, C# and C; max_iter __init__", "c++ c# and c max_iter init"),
        ("cafe\u0301 CAFÉ", "café café"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("한국어 단어", "한국어 단어"),
        ("ﬁnite Ｆｕｌｌ co\u00adoperate İzmir Straße", "finite full cooperate izmir straße"),
        ("ශ්\u200dරී", "ශ්\u200dරී"),
        ("<p>One</p><P CLASS=x>t<b>w</b>o&nbsp;caf&eacute;</P>", "one two café"),
        ("<style>p {}</style><script async>a<b</script>x<!-- no > -->y", "x y"),
        ("$a<b$ and $c>d$", "a b and c d"),
        ("if a<b and c>d, vector<int> &nope; AT&T", "if a b and c d vector int nope at t"),
        ("&lt;div&gt; &amp;amp;", "div amp"),
        (r"$\frac{x}{2}$", r"\frac x 2"),
        ("lone \udc80 half", "lone half"),
    ],
)
def test_words(text, words):
    assert Tokenizer().words(text) == words.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"Let $x^2$ and $$\int f$$ be \(a\) or \[b\] \emph{real}", "let and be or real"),
        (r"so \begin{align*} x \begin{pmatrix} y \end{pmatrix} \end{align*} holds", "so holds"),
        ("costs $5 or $10 here", "costs 5 or 10 here"),
        ("costs 5$ or 10$ here", "costs 5 or 10 here"),
        (r"both $2x$ and \$ signs $ y $", "both and signs"),
        ("one $ sign\n\nand $ another", "one sign and another"),
    ],
)
def test_latex_can_be_removed(text, words):
    assert Tokenizer(latex=False).words(text) == words.split()


def test_options():
    assert Tokenizer(rules="whitespace").words("A <b> <unk>\tit's") == ["A", "<b>", "<unk>", "it's"]
    assert Tokenizer(symbols=True).words("a=b, ok 😀") == ["a", "=", "b", "ok", "😀"]
    assert Tokenizer(stop_words=["The", "don't"]).words("the cat don't") == ["cat"]
    assert Tokenizer(min_letters=2).words("a 12 x1 c++ ab") == ["c++", "ab"]


@pytest.mark.parametrize(
    ("kept", "text", "words"),
    [
        ("case", "Apple ﬁT CAFE\u0301 İz X-ray", "Apple fiT CAFÉ İz X ray"),
        ("hyphens", "X-ray x\u2011ray -a- b--c 1–2 it's 北-京", "x-ray x-ray a b c 1 2 it s 北 京"),
        ("apostrophes", "Don’t don't 'tis boys' м\u02bcяч a-b", "don't don't tis boys м'яч a b"),
    ],
)
def test_case_hyphens_and_apostrophes_can_be_kept(kept, text, words):
    assert Tokenizer(**{f"keep_{kept}": True}).words(text) == words.split()


def test_stop_words_match_in_any_case_and_with_any_apostrophe():
    kept = {"keep_case": True, "keep_hyphens": True, "keep_apostrophes": True}
    tokenizer = Tokenizer(stop_words=["THE", "don’t", "it", "well"], min_letters=2, **kept)
    found = tokenizer.words("The Don don't: It's well-worn, a-1 l'eau")
    assert found == ["Don", "well-worn", "l'eau"]


def test_the_first_rules_are_stored_as_they_always_were():
    stored = tokenizer_settings(Tokenizer(keep_variants=True, character_pairs=True))
    assert list(stored) == ["rules", "latex", "symbols", "stop_words", "min_letters", "version"]
    assert (stored["version"], tokenizer_settings(Tokenizer())["version"]) == (1, 2)


def test_the_flags_reach_the_stop_words_and_the_counts(run, tmp_path):
    (tmp_path / "text.txt").write_text("Don don’t X-ray", "utf-8")
    (tmp_path / "stop").write_text("don't")
    flags = "--keep-case", "--keep-hyphens", "--keep-apostrophes", "--stop-words", tmp_path / "stop"
    run("counts", "build", tmp_path / "text.txt", "-o", tmp_path / "c", "--min-count", 1, *flags)
    assert Counts.load(tmp_path / "c").words == ["Don", "X-ray"]


def test_spans_point_into_the_original_text():
    text = "<p>Caf&eacute; <b>au</b> l<i>ai</i>t $x$ 北京下雨</p>"
    found = [(word, text[start:end]) for word, start, end in Tokenizer(latex=False).spans(text)]
    assert found == [
        ("café", "Caf&eacute;"),
        ("au", "au"),
        ("lait", "l<i>ai</i>t"),
        ("北京", "北京"),
        ("下雨", "下雨"),
    ]


@settings(max_examples=300)
@given(tokenizers, st.lists(texts, min_size=5, max_size=8))
def test_batches_single_texts_and_spans_agree(tokenizer, documents):
    tokens = tokenize(tokenizer, pl.Series(documents, dtype=pl.String))
    assert len(tokens) == len(documents)
    for text, start, end in zip(documents, tokens.offsets, tokens.offsets[1:], strict=False):
        words = [tokens.words[id] for id in tokens.ids[start:end]]
        spans = tokenizer.spans(text)
        assert words == tokenizer.words(text) == [span.word for span in spans]
        assert all(word and 0 <= first < last <= len(text) for word, first, last in spans)


@given(st.text("abcxyzéñßж ", max_size=40))
def test_lower_case_words_split_as_python_does(text):
    assert Tokenizer().words(text) == text.split()


@given(texts)
def test_the_quick_test_for_html_misses_nothing(text):
    assert re.search(markup.MAY_HOLD_HTML, text) or markup.without_html(text) == text


@pytest.mark.parametrize(
    "piece",
    ["<!--", "<script>", "<a href='", "<a b=c ", "\\(", "\\[", "\\begin{align}", "$1", "a_"],
)
def test_unclosed_markup_by_the_megabyte(piece):
    """A pattern that is slower than linear would never finish."""
    tokenizer = Tokenizer(latex=False)
    assert tokenizer.words(piece * (1_000_000 // len(piece)) + "\n\nend")[-1] == "end"


@given(tokenizers)
def test_settings_survive_storage(tokenizer):
    assert restored_tokenizer(tokenizer_settings(tokenizer)) == tokenizer


def test_newer_rules_are_refused():
    with pytest.raises(FirthError, match="version 3 of the tokeniser's rules"):
        restored_tokenizer({**tokenizer_settings(Tokenizer()), "version": 3})


def test_stop_words_are_scikit_learns():
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    assert english_stop_words() == ENGLISH_STOP_WORDS


@pytest.mark.parametrize("options", [{}, {"symbols": True}, {"rules": "whitespace"}])
def test_half_a_character_separates_words(options):
    tokenizer, text = Tokenizer(**options), "caf\udce9 thé"
    assert tokenizer.words(text) == ["caf", "thé"]
    assert tokenizer.spans(text) == [("caf", 0, 3), ("thé", 5, 8)]


@given(tokenizers, st.lists(st.lists(texts, max_size=4).map(" ".join), max_size=3))
def test_a_text_in_pieces_has_the_words_and_places_that_it_has_whole(tokenizer, documents):
    words, spans = ([*map(split, documents)] for split in (tokenizer.words, tokenizer.spans))
    with patch("firth.text.tokenizer._PIECE", 3):
        tokens = tokenize(tokenizer, documents)
        assert [tokenizer.spans(text) for text in documents] == spans
    rows = map(tokens.ragged.row, range(len(tokens)))
    assert [[tokens.words[id] for id in row] for row in rows] == words


@pytest.mark.parametrize("gap", ["。", "、", ""])
def test_a_long_chunk_is_split_a_piece_at_a_time(gap):
    tokenizer, chunks = Tokenizer(), ["&lt;b&gt;", f"我在图书馆看书{gap}" * 3000, "tea"]
    with (
        patch("firth.text.tokenizer._PIECE", 2_000),
        patch.object(
            Tokenizer, "_raw_tokens", autospec=True, side_effect=Tokenizer._raw_tokens
        ) as raw,
    ):
        tokens = tokenize_chunks(tokenizer, pl.Series(chunks))
    assert 2_000 < max(len(call.args[1]) for call in raw.call_args_list) <= 3_000
    first, long, last = ([tokens.words[id] for id in tokens.ragged.row(at)] for at in range(3))
    assert (first, last) == (["lt", "b", "gt"], ["tea"])
    assert "".join(long) == "我在图书馆看书" * 3000
    assert long == tokenizer.words(chunks[1]) or not gap
