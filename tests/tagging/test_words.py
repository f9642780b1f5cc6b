"""The order of `tags words` and `tags table`, and stop words in the table."""

from math import log
from pathlib import Path

import pytest

from firth import FirthError, Tagger, Tokenizer
from firth.text import english_stop_words
from samples import topic_documents

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore:.*near copies")


def posts(*groups):
    return [{"text": text, "tag": tag} for text, tag, times in groups for _ in range(times)]


POSTS = posts(
    ("also steep water", "tea", 40),
    ("cleo tying", "tea", 2),
    ("knead water", "bread", 38),
    ("also steep", "bread", 2),
)


@pytest.fixture(scope="module")
def small(method, tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "tagger"
    Tagger.train(POSTS, method=method).save(path)
    return path


def test_evidence_passes_over_words_of_few_documents(run, small):
    plain = run("tags", "words", small, "tea", "-k", 2, "--rank", "pmi", "--json")
    assert [row["word"] for row in plain.json["tea"]] == ["cleo", "tying"]
    ranked = run("tags", "words", small, "tea", "--json")
    assert ranked.json["tea"][0]["word"] == "steep" and ranked.json["tea"][0]["documents"] == 40
    assert Tagger.load(small).words("bread", negative=True)[0].word == "steep"
    assert "pmi, evidence" in run("tags", "words", small, "tea", "--rank", "best").err


def test_a_tag_of_one_document_does_not_lead_the_table(run, tmp_path):
    tagger = Tagger.train(
        [*POSTS, *posts(("steep", "hill", 1), ("knead", "clay", 1))], method="pmi"
    )
    tagger.save(tmp_path / "tagger")
    assert [(row.tag, row.documents) for row in tagger.tags_of("steep")][:2] == [
        ("tea", 40),
        ("hill", 1),
    ]
    assert next(iter(tagger.table("steep", rank="pmi"))) == "hill"
    *rows, last = run("tags", "table", tmp_path / "tagger", "steep").out.splitlines()[2:]
    assert [row.split()[:2] + row.split()[3:] for row in rows] == [
        ["tea", "42", "40"],
        ["hill", "1", "1"],
        ["bread", "40", "2"],
    ]
    assert last == "The documents of 1 other tag never hold this word."
    plain = run("tags", "table", tmp_path / "tagger", "steep", "--rank", "pmi")
    assert plain.out.splitlines()[2].startswith("hill")


def test_each_word_is_answered(run, small):
    result = run("tags", "table", small, "steep", "Also", "ample", "--json")
    assert result.json["Also"] == pytest.approx(result.json["steep"])
    assert result.json["Also"]["tea"] == pytest.approx(log(40 * 162 / (42 * 84)))
    assert result.json["ample"] is None and "'ample'" in result.err
    assert "also" not in Tagger.load(small).vocabulary


def test_an_update_adds_to_the_counts_of_stop_words(small):
    tagger = Tagger.load(small).update(posts(("steep also", "hill", 3), ("knead", "tea", 1)))
    assert tagger.table("also") == pytest.approx(tagger.table("steep"))
    assert tagger.table("also")["hill"] > 0


@pytest.mark.parametrize(
    "name", ["version-1/linear", "version-1/pmi", "version-2/pmi", "version-2/second-stage"]
)
def test_stored_taggers_rank_by_evidence_and_say_that_they_lack_stop_words(name):
    tagger = Tagger.load(FIXTURES / f"{name}.firth")
    best = tagger.words(tag := next(iter(tagger.tags)), rank="evidence")[0]
    assert best.pmi == tagger.table(best.word)[tag] > 0 and best.documents > 5
    if name.endswith("pmi"):
        tagger = tagger.update(topic_documents(9, 1))
    with pytest.raises(FirthError, match="no counts of stop words"):
        tagger.table("the")


def test_the_table_keeps_what_the_tokeniser_keeps(method):
    stop_words = english_stop_words() if method == "pmi" else ()
    tokenizer = Tokenizer(keep_case=True, keep_hyphens=True, stop_words=stop_words)
    documents = posts(("The X-ray", "a", 3), ("the bone", "b", 3))
    tagger = Tagger.train(documents, method=method, tokenizer=tokenizer)
    assert tagger.vocabulary == ["X-ray", "bone"]
    assert tagger.table("The") == tagger.table("x‑ray") == pytest.approx({"a": log(2), "b": 0})
    assert tagger.suggest("X-ray")[0].tag == "a"
