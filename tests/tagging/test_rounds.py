"""`apply` on its own output, and `fill`: no hand edit is lost, and firth's tags stay firth's."""

import csv
import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from firth import FirthError, FirthWarning, Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from firth.corpus.options import is_added_column
from samples import topic_documents

TEA, BREAD, ODD = "steep the oolong leaves", "knead the dough", "xyzzy"
ADDED = ["suggested_tags", "score", "decision", "why", "firth_wrote"]
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def trained(**names):
    """With other tags in place of some."""
    rows = topic_documents(600)
    return Tagger.train([r | {"tags": names.get(r["tags"][0], r["tags"])} for r in rows])


@pytest.fixture(scope="module")
def tagger():
    return trained()


@pytest.fixture(scope="module")
def swapped():
    """A later tagger, which disagrees."""
    return trained(tea=["bread"], bread=["tea"])


@pytest.fixture(scope="module")
def double():
    return trained(tea=["tea", "it's hot"])


@pytest.fixture
def again(tmp_path):
    """Save rows as a CSV file, apply a tagger, and return the output's rows."""

    def again(tagger, rows, fill=False, delimiter=",", **reading):
        with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        corpus, again.output = read(tmp_path / "in.csv", **reading), tmp_path / "out.csv"
        again.result = tagger.apply(corpus, output=again.output, fill=fill)
        with again.output.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file, delimiter=delimiter))

    return again


def sheet(*texts):
    return [{"text": text, "tags": ""} for text in texts]


def column(rows, name):
    return [row[name] for row in rows]


def tags_of(source, **reading):
    return [list(each.tags) for each in read(source, **reading)]


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_second_round_changes_nothing(tagger, tmp_path, suffix, fill):
    rows = [*sheet(f'{TEA}, "tea"\n\tsteep', ODD), {"text": BREAD, "tags": "x;y"}]
    first, second, third = (tmp_path / f"{n}.{suffix}" for n in "abc")
    tagger.apply(rows, output=first, fill=fill)
    result = tagger.apply(first, output=second, fill=fill)
    assert (result.accept, result.review, result.kept, result.edited) == (1, 1, 1, 0)
    tagger.apply(second, output=third)
    found = [next(read(p).batches(keep_records=True))["record"].to_list() for p in (first, third)]
    assert found[0] == found[1] and found[0][0]["tags"] == "tea" * fill
    assert tags_of(third) == [[], [], ["x", "y"]]


@pytest.mark.parametrize(
    "edit",
    [
        {"suggested_tags": "stars"},
        {"suggested_tags": ""},
        {"decision": "review"},
        {"decision": "wrong!"},
        {"why": "ask the supplier"},
        {"firth_wrote": ""},
        {"suggested_tags": "Tea"},
        {"score": "too high"},
        {"tags": "stars", "why": "it is about the telescope"},
    ],
    ids=str,
)
def test_an_edited_row_stays_as_it_is_in_every_round(tagger, swapped, again, edit):
    rows = again(tagger, sheet(TEA, TEA))
    rows[0] |= edit
    found = again(tagger, again(swapped, rows))
    assert found == rows and (again.result.edited, again.result.accept) == (1, 1)
    assert column(again(swapped, rows), "suggested_tags")[1] == "bread"


def test_rows_may_be_sorted_added_and_saved_from_a_spreadsheet(again):
    first, second = trained(tea=["007"], bread=["true"]), trained(tea=["true"], bread=["007"])
    rows = again(first, sheet(TEA, BREAD, TEA), fill=True)
    saved = {"007": "7", "true": "TRUE"}
    rows = [{k.title(): saved.get(v, v) for k, v in reversed(row.items())} for row in rows]
    rows[2]["Tags"], rows[0]["Score"] = "stars", "1,00"
    rows = again(second, [*rows[::-1], {"Text": BREAD}], fill=True, delimiter=";")
    assert column(rows, "Tags") == ["stars", "007", "true", "007"] and len(rows[0]) == 7
    assert column(rows, "Decision") == ["kept", *["filled"] * 3] and rows[0]["Score"] == ""


def test_filled_tags_are_a_persons_once_changed_or_confirmed(tagger, again):
    rows = again(tagger, sheet(*[TEA] * 5), fill=True)
    assert column(rows, "tags") == ["tea"] * 5 and again.result.filled == 5
    edits = [
        {"tags": "stars"},
        {"tags": "tea; stars"},
        {"decision": "Kept"},
        {"decision": "no"},
        {},
    ]
    rows = [row | edit for row, edit in zip(rows, edits, strict=True)]
    expected = [["stars"], ["tea", "stars"], ["tea"], [], []]
    with pytest.warns(FirthWarning, match="set aside the tags of 2 rows"):
        assert tags_of(rows) == expected
    for fill in (False, True):
        assert tags_of(again(tagger, rows, fill=fill)) == expected


@pytest.mark.parametrize("lost", [["firth_wrote"], ADDED[:-1]])
def test_the_mark_outlasts_tidying(tagger, again, lost):
    frame = pl.DataFrame(again(tagger, sheet(TEA), fill=True)).drop(lost)
    assert tags_of(frame) == tags_of(frame.rename({"tags": "topic"})) == [[]]


def test_no_command_takes_filled_tags_for_a_persons(tagger, again):
    known = [{"text": row["text"], "tags": row["tags"][0]} for row in topic_documents(30)]
    again(tagger, known + sheet(TEA, BREAD), fill=True)
    assert Tagger.train(again.output).documents == tagger.evaluate(again.output).documents == 30
    assert trained(tea=["x"]).update(again.output).documents <= 630
    assert {each.text for each in tagger.next(again.output)} == {TEA, BREAD}
    assert not any(each.tags for each in Tagger.audit(again.output) if int(each.id) > 30)
    with pytest.raises(FirthError, match="firth has filled in some"):
        Tagger.train(again.output, count_untagged=True)
    with pytest.warns(UserWarning, match="which have no tags.$"):  # and no advice to count them
        Tagger.train(again.output)


def test_fill_replaces_and_takes_back_only_its_own_tags(tagger, swapped, again):
    rows = again(tagger, sheet(*[TEA] * 4), fill=True)
    rows[1]["text"], rows[2]["tags"], rows[3]["tags"] = ODD, "", "stars"
    unfilled = again(swapped, rows)
    assert column(unfilled, "tags") == column(rows, "tags")
    assert tags_of(unfilled) == [[], [], [], ["stars"]]
    with pytest.warns(FirthWarning, match="took back .* 1 row"):
        rows = again(swapped, unfilled, fill=True)
    assert column(rows, "tags") == ["bread", "", "", "stars"] and again.result.edited == 1


def test_fill_carries_corrections_over_as_a_persons(tagger, again):
    rows = again(tagger, sheet(*[TEA] * 5))
    edits = [
        {"suggested_tags": "stars, bread"},
        {"suggested_tags": "coffee", "decision": "kept", "why": "new"},
        {"suggested_tags": "ask the supplier"},
        {"suggested_tags": "stars", "decision": "unsure"},
        {},
    ]
    rows = again(tagger, [row | edit for row, edit in zip(rows, edits, strict=True)], fill=True)
    assert column(rows, "tags") == ["stars; bread", "coffee", "", "", "tea"]
    assert tags_of(rows) == [["stars", "bread"], ["coffee"], [], [], []]
    assert rows[1]["why"] == "new" and again(tagger, rows, fill=True) == rows


def test_a_tagger_for_another_column_has_columns_of_its_own(again):
    spam, urgent = trained(tea=["yes"], bread=["no"]), trained(tea=["no"], bread=["yes"])
    rows = [{"text": TEA, "spam": "", "urgent": "yes"}, {"text": BREAD, "spam": "", "urgent": ""}]
    first = again(spam, rows, fill=True, tag_field="spam")
    both = again(urgent, first, fill=True, tag_field="urgent")
    assert list(both[0]) == [*first[0], *(f"urgent_{name}" for name in ADDED)]
    assert [column(both, name) for name in ADDED] == [column(first, name) for name in ADDED]
    assert tags_of(both, tag_field="urgent") == [["yes"], []]
    assert tags_of(both, tag_field="spam") == [[], []]
    for tagger, name in ((spam, "spam"), (urgent, "urgent")):
        assert again(tagger, both, fill=True, tag_field=name) == both


def test_a_tagger_with_other_tags_has_columns_of_its_own(tagger, again):
    first = again(tagger, [{"text": TEA}])
    [row] = again(trained(tea=["low"], bread=["high"], stars=["high"]), first)
    assert row.items() > first[0].items() and row["new_suggested_tags"] == "low"


@pytest.mark.parametrize("own", [{"Score": "5"}, {"suggested_tags": "x", "decision": "mine"}])
def test_a_column_that_may_be_a_persons_is_never_written(tagger, again, own):
    rows = again(tagger, [{"text": TEA, "tags": ""} | own])
    assert rows[0].items() > own.items() and rows[0]["tags_decision"] == "accept"
    assert again(tagger, rows) == rows


def test_an_edit_is_found_in_a_later_file(tagger, swapped, tmp_path):
    rows = tagger.apply([TEA, TEA]).to_dicts()
    rows[0]["decision"] = "mine"
    found = swapped.apply(read([{"text": BREAD}], rows))
    assert found.select("suggested_tags", "decision").rows() == [
        (["tea"], "accept"),
        (["tea"], "mine"),
        (["bread"], "accept"),
    ]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("a;b", "tea;it's hot"),
        ("a | b", "tea | it's hot"),
        ("<a><b>", "<tea><it's hot>"),
        ("['a']", "['tea', 'it\\'s hot']"),
        ('["a","b"]', '["tea","it\'s hot"]'),
        ("a", "tea; it's hot"),
    ],
)
def test_fill_follows_the_columns_convention(double, again, own, expected):
    rows = again(double, [{"text": ODD, "tags": own}, *sheet(TEA)], fill=True)
    cell = rows[1]["tags"]
    assert rows[0]["tags"] == own and sorted(cell) == sorted(expected) and tags_of(rows)[1] == []
    assert set(tags_of(pl.DataFrame(rows).drop(ADDED))[1]) == {"tea", "it's hot"}


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("", "x"), (False, True), (0, 1)])
def test_fill_writes_marks(tagger, no, yes):
    rows = [(ODD, no, yes), (TEA, None, None), ("comet planet moon", None, None)]
    frame = pl.DataFrame(rows, ["text", "bread", "tea"], orient="row")
    found = tagger.apply(read(frame, tag_field=["bread", "tea"]), fill=True)
    assert found.row(1)[1:3] == (None if no == "" else no, yes)
    assert found["decision"].to_list() == ["kept", "filled", "accept"]
    assert found.select(frame.columns).schema == frame.schema
    assert tags_of(found, tag_field=["bread", "tea"]) == [["tea"], [], []]
    assert tags_of(found, tag_field="tea")[1] == []


@pytest.mark.parametrize("header", ["label,label", "tag1,tag2"])
def test_fill_gives_numbered_columns_a_tag_each(double, tmp_path, header):
    (tmp_path / "in.csv").write_text(f"text,{header}\n{ODD},a,b\n{TEA},,\n")
    double.apply(tmp_path / "in.csv", output=tmp_path / "out.csv", fill=True)
    cells = (tmp_path / "out.csv").read_text().splitlines()[2].split(",")
    assert set(cells[1:3]) == {"tea", "it's hot"} and tags_of(tmp_path / "out.csv")[1] == []


def test_fill_writes_names_where_the_column_has_them(again):
    tagger = Tagger.train(topic_documents(600), labels={"tea": "Tee", "bread": "Brot"})
    rows = again(tagger, [{"text": BREAD, "tags": "Brot"}, *sheet(TEA, TEA)], fill=True)
    assert column(rows, "tags") == ["Brot", "Tee", "Tee"] and tags_of(rows) == [["Brot"], [], []]
    rows[1]["suggested_labels"] = "Kaffee"
    assert again(tagger, rows, fill=True) == rows


@pytest.fixture(scope="module")
def numbered():
    return trained(tea=["-3"], bread=["2"], stars=["1"])


@pytest.mark.parametrize(
    "tags",
    [
        pl.Series([2, None, None], dtype=pl.Int8),
        pl.Series([[2], [], None]),
        pl.Series([["2"], None, []]),
        pl.Series(["2", None, None], dtype=pl.Categorical),
        pl.Series([2.0, None, None]),
    ],
    ids=lambda tags: str(tags.dtype),
)
@pytest.mark.parametrize("kind", ["frame", "parquet", "ndjson"])
def test_a_filled_column_keeps_its_type(numbered, tmp_path, tags, kind):
    def applied(frame):
        if kind == "frame":
            return numbered.apply(frame, fill=True)
        getattr(frame, f"write_{kind}")(tmp_path / f"in.{kind}")
        numbered.apply(tmp_path / f"in.{kind}", output=tmp_path / f"out.{kind}", fill=True)
        return getattr(pl, f"read_{kind}")(tmp_path / f"out.{kind}")

    found = applied(pl.DataFrame({"text": [BREAD, TEA, TEA], "tags": tags}))
    found = applied(found.with_columns(text=pl.Series([BREAD, TEA, ODD])))
    assert found["tags"].dtype == tags.dtype or kind == "ndjson"
    assert type(found["tags"].to_list()[1]) is type(tags.to_list()[0])
    assert tags_of(found.drop(ADDED)) == [["2"], ["-3"], []] and found["score"][2] is None


def test_fill_follows_the_rows_that_are_not_picked(numbered):
    frame = pl.DataFrame({"text": [BREAD, TEA, TEA], "tags": [2, None, None], "part": list("aab")})
    found = numbered.apply(read(frame, where="part=b"), fill=True)
    assert found["tags"].to_list() == [2, None, -3]


def test_a_category_is_added_and_the_given_frame_stays(tagger):
    given = pd.DataFrame({"text": [ODD, TEA], "tags": pd.Categorical(["x", None])}, index=[9, 9])
    found = tagger.apply(tagger.apply(given, fill=True), fill=True)
    assert found["tags"].tolist() == ["x", "tea"] and found["tags"].dtype == "category"
    assert list(found.columns) == ["text", "tags", *ADDED] and given["tags"].isna().sum() == 1
    frame = pl.DataFrame({"text": [ODD, TEA], "tags": pl.Series(["x", None], dtype=pl.Enum(["x"]))})
    assert tagger.apply(frame, fill=True)["tags"].dtype == pl.Enum(["x", "tea"])


def test_a_sheet_gets_numbers_as_numbers(numbered, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        table = book.add_worksheet()
        for at, row in enumerate([["text", "tags"], [BREAD, 2], [TEA]]):
            table.write_row(at, 0, row)
    numbered.apply(tmp_path / "in.xlsx", output=tmp_path / "out.xlsx", fill=True)
    assert pl.read_excel(tmp_path / "out.xlsx")["tags"].to_list() == [2, -3]


def test_other_cells_keep_their_spelling(tagger, tmp_path):
    first = '{ "n": 1.10,"in": {"place": "}"}, "place" : %s , "text": "steep oolong"'
    row = '"007", "a ""b"",\nc",%s,"steep oolong"'
    files = {
        "in.jsonl": ("", first, "null", '"tea"', "}"),
        "in.csv": ("id,n,place,text\n", row, '""', "tea", ""),
    }
    for name, (header, line, old, new, end) in files.items():
        (tmp_path / name).write_text(header + line % old + end)
        output = tmp_path / name.replace("in", "out", 1)
        tagger.apply(read(tmp_path / name, tag_field="place"), output=output, fill=True)
        assert line % new + "," in output.read_text()
    assert json.loads((tmp_path / "out.jsonl").read_text())["decision"] == "filled"


@pytest.mark.parametrize(
    ("rows", "reading", "cause"),
    [
        ([{"text": TEA, "tags": "a"}], {"tag_field": "none"}, "not read as the tags"),
        ([{"text": TEA, "tags": [{"name": "a"}]}], {}, "no plain column"),
        ([{"text": TEA, "meta": {"tags": ["a"]}}], {}, "no plain column"),
        ([{"text": TEA, "a": "x;y", "b": "z;w"}], {"tag_field": ["a", "b"]}, "any of 'a', 'b'"),
    ],
)
def test_a_column_that_fill_cannot_write_is_refused(tagger, rows, reading, cause):
    with pytest.raises(FirthError, match=cause):
        tagger.apply(read(rows, **reading), fill=True)


def test_the_command_counts_filled_and_edited_rows(tagger, again, run, tmp_path):
    rows = again(tagger, sheet(TEA, TEA, ODD))
    again(tagger, [rows[0] | {"why": "mine"}, *rows[1:]])
    tagger.save(tmp_path / "model")
    command = "tags", "apply", tmp_path / "model", again.output, "-o", tmp_path / "b.csv", "--fill"
    assert run(*command, "--json").json.items() >= {"filled": 1, "edited": 1, "accept": 1}.items()
    assert "3 rows" in (out := run(*command).out) and "edited" in out


def test_each_row_of_a_header_gets_the_names(tagger, tmp_path):
    header = 'id,year,text,tags\nNumber,When?,"What do\nyou do?",Topic\n'
    (tmp_path / "a.csv").write_text(header + "".join(f"{n},2024,{TEA},\n" for n in range(12)))
    for source, output in ("ab", "bc"):
        tagger.apply(tmp_path / f"{source}.csv", output=tmp_path / f"{output}.csv", fill=True)
    found = pl.read_csv(tmp_path / "c.csv")
    assert found.columns[4:] == ADDED and found["tags"].to_list() == ["Topic", *["tea"] * 12]


def test_fill_leaves_a_row_of_marks_that_a_person_has_set_to_0(tagger):
    frame = pl.DataFrame({"text": [BREAD, TEA], "bread": [1, 0], "tea": [0, 0]})
    found = tagger.apply(read(frame, tag_field=["bread", "tea"]), fill=True)
    assert found.select(frame.columns).equals(frame) and found["decision"][1] == "accept"


def test_accepting_a_later_suggestion_does_not_confirm_the_filled_tag(tagger, swapped, again):
    [row] = again(swapped, again(tagger, sheet(TEA), fill=True))
    row["decision"] = "kept"
    assert tags_of([row]) == [[]] and tags_of(again(swapped, [row], fill=True)) == [["bread"]]


def test_a_ris_file_gets_its_keywords_with_fill_as_without(tagger, tmp_path):
    (tmp_path / "in.ris").write_text(f"TY  - JOUR\nTI  - {TEA}\nER  - \n")
    for fill in (False, True):
        tagger.apply(tmp_path / "in.ris", output=tmp_path / "out.ris", fill=fill)
        assert "KW  - tea\n" in (tmp_path / "out.ris").read_text()


def test_a_users_own_decision_is_told_from_an_added_column():
    names = ["final_decision", "area_decision", "Area_suggested_tags", "score", "firth_wrote"]
    assert [is_added_column(name, names) for name in names] == [False, True, True, False, True]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
@pytest.mark.parametrize(
    ("source", "output"),
    [("in.parquet", "out.parquet"), ("in.csv", "out.parquet"), ("in.csv", "out.xlsx")],
)
def test_a_file_that_cannot_grow_is_named_as_the_cause(tagger, tmp_path, source, output):
    tagger.save(tmp_path / "model")
    frame = pl.DataFrame({"text": [TEA]})
    (frame.write_csv if source == "in.csv" else frame.write_parquet)(tmp_path / source)
    # With -B, since Python would leave its cached bytecode cut short.
    code = f"""
import resource, firth
tagger = firth.Tagger.load("model")
tagger.apply(["tea"])
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
tagger.apply({source!r}, output={output!r})
"""
    ended = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"{output} can't be written: File too large. Free some" in ended.stderr
    assert {file.name for file in tmp_path.iterdir()} == {"model", source}


def test_fill_adds_a_column_for_the_tags_and_writes_a_correction_over_the_old_tag(tagger, tmp_path):
    assert tagger.apply([{"text": TEA}], fill=True)["tags"].to_list() == ["tea"]
    correction = Decision("tag", text=TEA, tags=("tea",), seen=("bread",))
    DecisionLog(log := tmp_path / "decisions", create=True).add([correction])
    rows = [{"text": TEA, "tag": "bread"}, {"text": BREAD, "tag": "beer"}]
    filled = tagger.apply(read(rows, decisions=log), fill=True)
    assert filled["tag", "why"].rows() == [("tea", "(was bread)"), ("beer", "")]


def test_fill_leaves_a_cell_whose_tags_a_decision_only_confirms(tagger, tmp_path):
    same = Decision("tag", text=TEA, tags=("tea", "bread"), seen=("bread", "tea"))
    DecisionLog(log := tmp_path / "decisions", create=True).add([same])
    filled = tagger.apply(read([{"text": TEA, "tags": "bread;tea"}], decisions=log), fill=True)
    assert filled["tags", "why"].rows() == [("bread;tea", "")]
