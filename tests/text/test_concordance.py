import sys
import unicodedata

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from firth import Counts, FirthError, FirthWarning, Tokenizer, concordance
from firth.text.rules import MAY_BE_RESPELLED, normal_form
from samples import write_lines, zipf_lines
from text_strategies import texts, tokenizers


def marked(line):
    text = line.sentence
    return f"{text[: line.start]}[{text[line.start : line.end]}]{text[line.end :]}"


@pytest.mark.parametrize(
    ("text", "word", "lines"),
    [
        ("No. Dr. Li, e.g. has\n Tea! Teapot.", "TEA", ["Dr. Li, e.g. has [Tea]!"]),
        ("A Black\nhole. Black tea.", "black hole", ["A [Black hole]."]),
        (
            "black hole; black_hole",
            "black_hole",
            ["[black hole]; black_hole", "black hole; [black_hole]"],
        ),
        ("An X‑ray.", "x-ray", ["An [X‑ray]."]),
        ("<h1>Menu</h1><p title=café>A c<b>af</b>&eacute; &lt;b&gt;</p>", "café", ["A [café] <b>"]),
        ("Deﬁne it", "define", ["[Deﬁne] it"]),
        ("你好。我爱北京大学。再见", "北京大学", ["我爱[北京大学]。"]),
        ("猫在。熊猫。", "猫", ["[猫]在。"]),
        ("猫在。熊猫。", "*猫", ["[猫]在。", "[熊猫]。"]),
        ("产品和服务。穿和服。", "和服", ["穿[和服]。"]),
        ("本を読みました。", "まし", ["本を読み[まし]た。"]),
        ("هذه فَاتُـــورة", "فاتوره", ["هذه [فَاتُـــورة]"]),
        ("Ein Teehaus. Im Haus. Hausen.", "*HAUS", ["Ein [Teehaus].", "Im [Haus]."]),
        ("Women. Wom. Woman.", "wom?n", ["[Women].", "[Woman]."]),
        ("Green old tea. Tea.", "green * tea", ["[Green old tea]."]),
        ("max_iter. Max it.", "max_*", ["[max_iter]."]),
        ("ΚΟΣΜΟΣ", "ΚΟΣ*", ["[ΚΟΣΜΟΣ]"]),
        ("买T恤衫", "t恤", ["买[T恤]衫"]),
    ],
)
def test_a_match_is_marked_in_its_sentence(text, word, lines):
    assert list(map(marked, concordance([text], word).lines)) == lines


def test_wildcards_count_each_form(run, tmp_path):
    path = write_lines(tmp_path / "text.txt", ["Teehaus und Rathaus", "Rathaus", "Hausboot"])
    for limit in (0, 20):
        found = concordance(path, "*haus", limit=limit)
        assert (found.total, [*found.forms.items()]) == (3, [("rathaus", 2), ("teehaus", 1)])
    assert concordance(path, "*haus", near="tee*").total == 1
    assert "matches rathaus (2), teehaus (1)." in run("corpus", "concordance", path, "*haus").out


def test_a_sign_that_is_no_wildcard_is_taken_as_a_sign():
    with pytest.warns(FirthWarning, match="looked for as 'why'"):
        assert concordance(["Why? The whys"], "why?").forms == {"why": 1}
    text, as_given = ["a* ab [a]b * a?"], Tokenizer(rules="whitespace")
    found = [[*concordance(text, w, tokenizer=as_given).forms] for w in (r"a\*", "*", "a?", "[a]*")]
    assert found == [["a*"], ["*"], ["a?"], ["[a]b"]]


def test_text_without_punctuation_is_cut_between_words():
    [line] = concordance(["word " * 3000 + "tea " + "word " * 3000], "tea").lines
    assert marked(line) == "..." + "word " * 29 + "[tea]" + " word" * 29 + "..."


def test_a_title_runs_on_but_a_document_does_not():
    documents = [{"id": "a", "title": "Green", "text": "tea, green"}, {"id": "b", "text": "tea"}]
    [line] = concordance(documents, "green tea").lines
    assert (line.id, marked(line)) == ("a", "[Green tea], green")
    assert concordance(documents, "tea", near="green").documents == 1
    assert concordance(documents, "tea", near="tea").total == 0


def test_the_tokeniser_decides_what_matches():
    cased, text = Tokenizer(keep_case=True, latex=False), "apple $Apple$ Apple"
    assert list(map(marked, concordance([text], "Apple", tokenizer=cased).lines)) == [
        "apple $Apple$ [Apple]"
    ]


@pytest.mark.parametrize("min_count", [1, 4])
def test_near_is_counted_as_counts_are(min_count):
    lines = [f"tea {line} cup" for line in zipf_lines(60, 200, length=5)] + ["cup a b c d tea"]
    options = {"window": 4, "min_count": min_count, "tokenizer": Tokenizer(stop_words=["w0"])}
    counts = Counts.build(lines, weighting="flat", **options)
    found = concordance(lines, "tea", near="cup", **options)
    assert 0 < found.total == counts.row("tea")[counts.words.index("cup")] < len(lines)
    assert {line.sentence[slice(*line.near)] for line in found.lines} == {"cup"}


@settings(max_examples=40)
@given(tokenizers, st.lists(texts, min_size=1, max_size=3), st.data())
def test_every_word_of_the_tokeniser_is_found_as_often(tokenizer, documents, data):
    words = [word for text in documents for word in tokenizer.words(text)]
    plain = [w for w in words if tokenizer.words(w) == [w] and not set(w) & set("_*?＊？")]
    assume(plain)
    word = data.draw(st.sampled_from(plain))
    found = concordance(documents, word, tokenizer=tokenizer, limit=None)
    only_counted = concordance(documents, word, tokenizer=tokenizer, limit=0)
    assert found.total == only_counted.total == len(found.lines) == words.count(word)


def test_the_quick_test_knows_every_letter_that_is_respelled():
    letters = (sign for sign in map(chr, range(sys.maxunicode // 5)) if sign.isalnum())
    changed = [sign for sign in letters if normal_form(sign) != sign]
    assert pl.Series(changed).str.contains(MAY_BE_RESPELLED).all()
    assert concordance([unicodedata.normalize("NFD", "한국어")], "한국어").total == 1


def test_the_command_counts_all_and_shows_text_as_text(run, tmp_path):
    path = write_lines(tmp_path / "text.txt", ["[b]green \x1b[2J tea", "rye", "tea or tea"])
    shown = run("corpus", "concordance", path, "tea", "--limit", 1).out
    assert shown.startswith("1  [b]green \\x1b[2J [[tea]]\n") and "3 times, in 2 documents" in shown
    assert "[[tea]] or [tea]" in run("corpus", "concordance", path, "tea", "--near", "tea").out
    line = {"id": "2", "sentence": "rye", "start": 0, "end": 3, "near": None}
    found = run("corpus", "concordance", path, "Rye", "--json").json
    assert found == {"total": 1, "documents": 1, "lines": [line], "forms": {"rye": 1}}
    assert "does not occur" in run("corpus", "concordance", path, "oat", "--near", "elm").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"word": "?!"}, "no word"),
        ({"word": "* *"}, "no word"),
        ({"near": ""}, "no word"),
        ({"limit": -1}, "limit is -1"),
    ],
)
def test_bad_queries_are_refused(options, cause):
    with pytest.raises(FirthError, match=cause):
        concordance(["tea"], **{"word": "tea"} | options)
