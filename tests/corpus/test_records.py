"""Fields, conventions for tags, and sources in memory."""

import datetime
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import firth
from corpus.writers import POSTS, as_post, records
from firth import Document, FirthError, FirthWarning
from firth.corpus.document import SCHEMA

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")


def tags_of(cells, field="tags", **options):
    rows = [{"text": "x", field: cell} for cell in cells]
    return [document.tags for document in firth.read(rows, **options)]


@pytest.mark.parametrize(
    "make",
    [list, iter, pl.DataFrame, pl.LazyFrame, pd.DataFrame, lambda _: (Document(*p) for p in POSTS)],
)
def test_every_source_in_memory_can_be_read_twice(make):
    corpus = firth.read(make(records(POSTS)))
    assert [list(map(as_post, corpus)) for _ in range(2)] == [POSTS, POSTS]


def test_a_generator_gives_what_a_list_does():
    items = [
        "a b",
        "",
        ["two", "tokens"],
        {"text": "x", "tags": np.array(["p", "q"]), "id": datetime.datetime(2020, 1, 2)},
        {"text": "y", "tags": {"s", "r"}, "unused": object()},
    ] * 50
    corpus = firth.read(iter(items))
    assert next(iter(corpus)).text == "a b"
    assert list(corpus) == list(firth.read(items))
    assert [document.tags for document in corpus][3:5] == [("p", "q"), ("r", "s")]


def test_a_generator_that_failed_is_not_taken_for_a_short_one():
    corpus = firth.read(str(1 / number) for number in (1, 0, 2))
    with pytest.raises(ZeroDivisionError):
        list(corpus)
    with pytest.raises(FirthError, match="failed earlier"):
        list(corpus)


def test_missing_values_in_pandas():
    frame = pd.DataFrame({"id": [1, None], "Text": ["a", None], "label": pd.array([None, 3])})
    assert list(map(as_post, firth.read(frame))) == [("1", "", "a", ()), ("2", "", "", ("3",))]


@pytest.mark.parametrize("source", [3, b"x", {"text": ["a"]}, [("text", "tag")], [None]])
def test_what_is_no_document_is_refused(source):
    with pytest.raises(FirthError, match="string"):
        list(firth.read(source))


def test_a_list_of_file_names_is_not_taken_for_texts_silently(write):
    path = write("a.txt", "tea\n")
    assert [document.text for document in firth.read([path])] == ["tea"]
    with pytest.warns(FirthWarning, match=r"read\(\*paths\)"):
        firth.read([str(path)])


def test_fields_in_any_case_and_one_that_comes_late():
    rows = [{"Abstract": "a"}] * 30_000 + [{"ABSTRACT": "b", "Categories": ["c"]}]
    assert len(list(firth.read(rows).batches())) > 1
    assert as_post(list(firth.read(rows))[-1]) == ("30001", "", "b", ("c",))


def test_named_fields():
    rows = [{"text": "unused", "Post": "a", "title": "t", "kind": "k"}]
    corpus = firth.read(rows, text_field="post", tag_field="kind", title_field="none")
    assert list(corpus) == [Document("1", "", "a", ("k",))]
    with pytest.raises(FirthError, match=r"no field 'knd'.*'kind'.*`tag_field`"):
        list(firth.read(rows, tag_field="knd"))
    with pytest.raises(FirthError, match=r"'post'.*text_field"):
        list(firth.read([{"post": "a"}]))
    with pytest.warns(FirthWarning, match="only titles"):
        list(firth.read([{"post": "a", "title": "t"}]))


@pytest.mark.parametrize(
    "written",
    ["a,b c", "a, b c", "a; b c;", "|a|b c|", "<a><b c>", "['a', 'b c']", '["a","b c"]',
     "[a, b c]", "['a' 'b c']", "a\nb c", "('a', 'b c')", "{'a', 'b c'}", '{a,"b c"}',
     '"a", "b c"', "a\uff0cb c", "a\u3001b c", ["a", " b c", "a", ""]],
)  # fmt: skip
def test_conventions_for_tags(written):
    assert tags_of([written, "", None, "one"]) == [("a", "b c"), (), (), ("one",)]


def test_signs_inside_tags():
    assert tags_of(["""["it's", 'a, b', 'caf\\xe9']""", "[]"]) == [("it's", "a, b", "café"), ()]
    assert tags_of(["cafe\u0301|café"]) == [("café",)]


def test_the_convention_holds_for_the_whole_file():
    cells = ["machine learning"] * 300 + ["tea, machine learning"]
    corpus = firth.read([{"text": "x" * 20_000, "tags": cell} for cell in cells])
    assert len(list(corpus.batches())) > 1
    tags = [document.tags for document in corpus]
    assert (tags[0], tags[-1]) == (("machine learning",), ("tea", "machine learning"))


def test_spaces_separate_words_that_recombine():
    assert tags_of(["a b", "b c", "c a"], "label") == [("a", "b"), ("b", "c"), ("c", "a")]


def test_a_doubt_about_spaces_names_the_flag():
    with pytest.warns(FirthWarning, match='tag_separator="space"'):
        assert tags_of(["World news", "Sport"], "label") == [("World news",), ("Sport",)]
    with pytest.warns(FirthWarning, match='tag_separator="none"'):
        assert tags_of(["tea brewing"]) == [("tea", "brewing")]


def test_mixed_conventions_are_not_passed_over():
    with pytest.warns(FirthWarning, match="',' in 'c,d' .item 3."):
        assert tags_of(["a;b", "b;c", "c,d"])[2] == ("c,d",)
    with pytest.raises(FirthError, match="item 3: its tags are not written as <a><b>"):
        tags_of(["<a>", "<b><c>", "c,d"])


@pytest.mark.parametrize(
    ("separator", "tags"), [("none", ("a,b c",)), ("space", ("a,b", "c")), (",", ("a", "b c"))]
)
def test_the_separator_can_be_named(separator, tags):
    assert tags_of(["a,b c"], tag_separator=separator) == [tags]


def test_an_empty_list_is_no_tag_in_any_convention():
    assert tags_of(["[]"] * 3 + ["a,b"]) == [(), (), (), ("a", "b")]
    assert tags_of(["('a',)", "()", "('a', 'b')"]) == [("a",), (), ("a", "b")]
    assert tags_of(["(none)", "'90s"]) == [("(none)",), ("'90s",)]


def test_phrases_that_share_a_word_are_not_split_silently():
    with pytest.warns(FirthWarning, match='tag_separator="none"'):
        tags_of(["machine learning", "deep learning", "cooking"])
    for cells in (["Computer Science", "Political Science", "Computer Art"], ["food and drink"]):
        with pytest.warns(FirthWarning, match='tag_separator="space"'):
            assert tags_of(cells, "categories") == [(cell,) for cell in cells]


def test_arxiv_categories_as_the_harvesting_script_writes_them():
    cells = [["math.CO hep-th cs.CG"], ["hep-ph"], ["world news"]]
    expected = [("math.CO", "hep-th", "cs.CG"), ("hep-ph",), ("world news",)]
    assert tags_of(cells, "categories") == expected


def test_tags_under_a_second_name_are_not_lost_silently():
    rows = [{"text": "a", "tags": "x", "label": "unused"}, {"text": "b", "label": "y"}]
    with pytest.warns(FirthWarning, match="item 2, which has only 'label'"):
        list(firth.read(rows))
    assert [document.tags for document in firth.read(rows[:1])] == [("x",)]


def test_open_files_and_generators_of_paths_get_advice(write):
    path = write("a.csv", "text,tags\ntea,x\n")
    with path.open() as file, pytest.warns(FirthWarning, match="give its path"):
        firth.read(file)
    with pytest.raises(FirthError, match=r"read\(\*paths\)"):
        list(firth.read(path.parent.glob("*.csv")))


@pytest.mark.parametrize("make", [list, iter, pl.DataFrame, pd.DataFrame])
def test_records_in_memory_are_carried_on_request(make):
    rows = [{"Price": 3, "body": "Rye", "labels": "a;b", "blob": b"\xff"}]
    corpus = firth.read(make(rows))
    assert [batch.schema for batch in corpus.batches()] == [SCHEMA]
    (batch,) = corpus.batches(keep_records=True)
    assert batch.rows() == [("1", "", "Rye", ["a", "b"], "1", 1.0, rows[0])]


@pytest.mark.parametrize("container", [list, iter])
def test_a_document_keeps_its_group_and_its_weight(container):
    given = [Document("1", text="tea", group="a", weight=2), Document("2", text="rye")]
    assert list(firth.read(container(given))) == given
    assert given[0] != Document("1", text="tea")


def test_public_classes_show_only_the_methods_of_the_manual():
    manual = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    for kind in (firth.Corpus, firth.Document, firth.Tokenizer, firth.Labels):
        shown = re.search(rf"^::: firth\.{kind.__name__}\b(.*)", manual, re.MULTILINE)[1].split()
        methods = (name for name in dir(kind) if callable(getattr(kind, name)))
        assert [name for name in methods if name[0] != "_" and name not in shown] == []
