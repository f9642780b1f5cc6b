"""Which fields are read, and the advice where that is not plain."""

import csv
import io
import json
import pickle
import shlex
from dataclasses import replace

import pandas as pd
import pytest
import xlsxwriter

import firth
from firth import FirthWarning
from samples import topic_documents

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

POSTS = [(each["text"], each["tags"][0]) for each in topic_documents(30)]


def lines(pattern, header=""):
    return header + "".join(pattern.format(text=t, tag=g, n=n) for n, (t, g) in enumerate(POSTS))


def test_several_fields_of_text_are_all_read(run, write):
    path = write("a.csv", "one,two,kind,sort\nsteep,leaves,tea,hot\n,knead,bread,\n")
    flags = "--text-field one --text-field two --tag-field kind --tag-field sort".split()
    sample = run("corpus", "info", path, *flags, "--json").json["sample"]
    assert (sample["text"], sample["tags"]) == ("steep\n\nleaves", ["tea", "hot"])


@pytest.mark.parametrize(
    "header",
    ["Issue key,Summary,Description,Labels", "Ticket ID,Subject,comment_text,Category",
     "case_id,Ticket Subject,reviewText,tag"],
)  # fmt: skip
def test_names_in_exports(load, header):
    assert load("a.csv", f"{header}\nK-1,Cold,steep it,tea\n") == [
        ("K-1", "Cold", "steep it", ("tea",))
    ]


def test_a_subject_that_repeats_is_a_tag(load):
    with pytest.warns(FirthWarning, match="tags are read from 'subject'"):
        assert load("a.csv", lines("{text},{tag}\n", "text,subject\n"))[0][1::2] == ("", ("tea",))


@pytest.mark.parametrize(
    "record",
    [
        {"data": {"text": "steep", "title": "T", "label": "tea"}},
        {"text": "steep", "metadata": {"title": "T"}, "subjects": [{"label": "tea"}]},
        {"content": {"body": "steep"}, "title": "T", "tags": ["tea"], "author": {"category": "x"}},
    ],
)
def test_nested_fields_are_found(load, record):
    expected = [("1", "T", "steep", ("tea",))]
    assert load("a.jsonl", json.dumps(record)) == expected
    assert load("a.json", json.dumps({"total": 1, "items": [record]})) == expected
    cells = {k: v if isinstance(v, str) else json.dumps(v) for k, v in record.items()}
    assert load("a.csv", pd.DataFrame([cells]).to_csv(index=False)) == expected


def test_any_field_can_be_a_path():
    rows = [{"post": {"words": "steep", "key": key, "by": {"desk": key}}} for key in "ab"]
    corpus = firth.read(rows, text_field="post.words", id_field="Post.Key", where="post.by.desk=b")
    assert [(each.id, each.text) for each in corpus] == [("b", "steep")]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_json_as_pandas_writes_it(load, orient):
    frame = pd.DataFrame(POSTS, columns=["text", "label"])
    assert [d[2:] for d in load("a.json", frame.to_json(orient=orient))] == [
        (t, (g,)) for t, g in POSTS
    ]


def test_info_lists_what_it_left_and_a_longer_text_is_noted(run, write):
    path = write(
        "a.csv", lines("see photo {n},{text},{tag},{n}\n", "description,story,tags,rank\n")
    )
    done = run("corpus", "info", path, "--json")
    assert done.json["inputs"][0]["unused"] == ["story", "rank"]
    assert "'story' holds more text" in done.err
    assert "story, rank" in run("corpus", "info", path).out


def test_a_first_row_whose_label_is_the_columns_number_is_data(load):
    content = '"3","Note","steep the green leaves"\n"1","Note","knead the dough"\n'
    assert [d[3] for d in load("a.csv", content, text_field="3", tag_field="1")] == [("3",), ("1",)]


def test_numbers_read_a_table_with_a_header_as_its_names_do(load):
    content = lines("{tag},{text},,,\n", "v1,v2,,,\n") + "tea,a short row\n"
    with pytest.warns(FirthWarning, match="first row is taken as the header"):
        by_numbers = load("a.csv", content, text_field="2", tag_field="1")
    assert by_numbers == load("a.csv", content, text_field="v2", tag_field="v1")


def test_single_quotes(load):
    content = "'text','tags'\n'steep, don''t boil','tea'\n'say \"rye\"','bread'\n"
    expected = [("steep, don't boil", ("tea",)), ('say "rye"', ("bread",))]
    for options in ({}, {"quote": "'"}):
        assert [d[2:] for d in load("a.csv", content, **options)] == expected
    assert load("a.csv", "text,tags\n'tis tea,a\n'twas,b\n")[0][2] == "'tis tea"
    assert load("a.csv", 'text,tags\n"open,a\n', quote="none")[0][2] == '"open'


def test_a_hidden_sheet_is_read_only_by_name(load):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name in ("old", "new"):
            book.add_worksheet(name).write_column(0, 0, ["text", name])
        book.get_worksheet_by_name("new").activate()
        book.get_worksheet_by_name("old").hide()
    with pytest.warns(FirthWarning, match="hidden sheet 'old'"):
        assert load("a.xlsx", data.getvalue())[0][2] == "new"
    assert load("a.xlsx", data.getvalue(), sheet="old")[0][2] == "old"


def test_a_parent_of_0_is_none():
    rows = [{"id": n, "text": "x", "parent_id": p} for n, p in ((1, 0), (2, "0"), (3, 1), (4, -1))]
    assert next(firth.read(rows).batches())["group"].to_list() == ["1", "2", "1", "4"]


@pytest.mark.parametrize(
    "passed", [list, iter, lambda c: pickle.loads(pickle.dumps(list(c))), lambda c: map(replace, c)]
)
def test_documents_keep_their_group_and_weight(passed):
    rows = [{"text": "x", "thread": n // 2, "counts": n + 1} for n in range(4)]
    corpus = firth.read(rows, group_field="thread", weight_field="counts")
    assert next(firth.read(passed(corpus)).batches()).equals(next(corpus.batches()))


def test_reading_changes_no_global(load):
    before = csv.field_size_limit()
    assert len(load("a.csv", f"text\n{'x' * (before + 1)}\n")[0][2]) == before + 1
    assert csv.field_size_limit() == before


UNUSUAL = {
    "names.csv": lines("{n},{text},{tag},{n}\n", "row,story,kind,rank\n"),
    "kind.csv": lines("{text},{n},{tag}\n", "text,rank,the kind\n"),
    "headerless.csv": lines("{tag},{text}\n"),
    "headerless.tsv": lines("{text}\t{tag}\t{n}\n"),
    "quoted.csv": lines("{tag};'{text}; and, {n}, more'\n"),
    "tabs.txt": lines("{text}\t{tag}\n"),
    "semicolons.txt": lines("{text};{tag}\n"),
    "first-word.label": lines("{tag} {text}\n"),
    "train_text.txt": lines("{text}\n"),
    "nested.jsonl": lines('{{"post": {{"story": "{text}"}}, "about": {{"kind": "{tag}"}}}}\n'),
    "pairs.json": json.dumps(POSTS),
    "splits.json": json.dumps({"test": POSTS[:3], "train": POSTS}),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_the_first_messages_advice_works(run, write, tmp_path, name):
    path, model = write(name, UNUSUAL[name]), tmp_path / "a.firth"
    if name == "train_text.txt":
        write("test_labels.txt", "tea\n" * 30)
        write("train_labels.txt", lines("{tag}\n"))
    refused = run("tags", "train", path, "-o", model)
    assert refused.code == 2
    flags = shlex.split(refused.err.strip().rpartition("Try: ")[2])
    if name == "splits.json":  # first the list, and then its column
        flags += shlex.split(run("tags", "train", path, "-o", model, *flags).err.split("Try: ")[1])
    assert run("tags", "train", path, "-o", model, *flags).code == 0
    tagger = firth.Tagger.load(model)
    assert tagger.tags == {"bread": 10, "stars": 10, "tea": 10}
    assert tagger.suggest("knead the dough")[0].tag == "bread"


def test_plain_sentences_get_no_advice_that_would_make_tags_of_them(run, write):
    write("labels.txt", "tea\nbread\n")
    firsts = ["How"] * 20 + ["What"] * 10 + "Can Is Why Do Where".split()
    path = write(
        "lines.txt", "".join(f"{word} do I steep tea {n}\n" for n, word in enumerate(firsts))
    )
    assert "Try:" not in run("tags", "train", path, "-o", path.with_name("a.firth")).err


def test_a_file_of_tags_must_have_a_line_for_each_text(load, write):
    tags = write("tags.txt", "tea\n\nbread,tea\n\n")
    found = load("a.txt", "steep\n\ntoast\n", tag_file=tags)
    assert found == [("1", "", "steep", ("tea",)), ("3", "", "toast", ("bread", "tea"))]
    with pytest.raises(firth.FirthError, match=r"it has 2 lines, and .* has 4"):
        load("a.txt", "steep\ntoast\n", tag_file=tags)
