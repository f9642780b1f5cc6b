"""`apply`: its decisions, and that the user's file comes back as it was."""

import csv
import json
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from firth import FirthError, Tagger, read
from samples import topic_documents
from tagging.samples import overlapping

ADDED = ["suggested_tags", "score", "decision", "why", "firth_wrote"]
TEA, BREAD = "steep the oolong leaves", "knead the dough"
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(topic_documents(600))


@pytest.fixture
def apply(tagger, tmp_path):
    """Write a file with these bytes, apply the tagger, and return the output's path."""

    def apply(content, name="in.csv", output=None, **reading):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        output = tmp_path / (output or name.replace("in", "out"))
        tagger.apply(read(tmp_path / name, **reading), output=output)
        return output

    return apply


def test_each_decision_and_its_reason(tagger):
    texts = [TEA, "quarterly revenue forecast of tea", "xyzzy", "", f"{TEA} " * 100]
    frame = tagger.apply([{"text": text} for text in texts] + [{"text": TEA, "tags": ["x", "y"]}])
    assert frame["decision"].to_list() == ["accept", *["review"] * 4, "kept"]
    assert frame["suggested_tags"].to_list() == [["tea"], ["tea"], [], [], ["tea"], ["x", "y"]]
    assert set(frame["why"][0].split(", ")) == {"steep", "oolong", "leaves"}
    assert frame["why"][1:3].to_list() == ["(unlike the training documents)", "(no known word)"]
    assert frame.row(4)[-4:-1] == (None, "review", "(far longer than the training documents)")
    assert frame["score"][0] == round(tagger.suggest(TEA)[0].score, 3)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("sign", [b",", b";", b"\t"])
def test_a_table_comes_back_byte_for_byte(apply, end, sign):
    def file(tails):
        rows = [b"Tickets", b"", b"id|text|when", b"007| steep oolong|1.2.2024", b"||"]
        rows += [b'008|"knead%s""dough"""|=1+1' % end, b"009|steep leaves|x||", b"010|oven|"]
        rows[6] = rows[6].rstrip(b"|") if tails[6] else rows[6]
        lines = (row + tail for row, tail in zip(rows, tails, strict=True))
        return b"\xef\xbb\xbf" + end.join(lines).replace(b"|", sign)

    found = apply(file([b""] * 8)).read_bytes()
    rows = list(csv.reader(found.decode("utf-8-sig").splitlines(), delimiter=sign.decode()))
    assert rows[2][3:] == ADDED
    assert [row[3] for row in rows[3:] if len(row) > 3] == ["tea", "bread", "tea", "bread"]
    tails = [b"".join(b"|" + cell.encode() for cell in row[3:]) for row in rows]
    assert found.replace(b'"', b"") == file(tails).replace(b'"', b"")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_becomes_utf_8_that_excel_knows(apply, encoding):
    found = apply(f"text,place\n{TEA},Café de la Gare\n".encode(encoding)).read_bytes()
    assert found.startswith(b"\xef\xbb\xbftext,") and "Café de la Gare,tea".encode() in found


def test_rows_that_are_not_picked_get_empty_cells(apply):
    lines = apply(f"text,lang\n{TEA},de\n{TEA},EN\n".encode(), where="lang=en").read_text()
    assert lines.splitlines()[1] == f"{TEA},de,,,,," and f"{TEA},EN,tea," in lines


def test_json_lines_keep_their_own_spelling(apply):
    first = b'{"text": "steep oolong",  "n": 1.10, "big": 123456789012345678901234567890'
    lines = apply(first + b'}\n\n"knead dough"\n', "in.jsonl").read_bytes().splitlines()
    assert lines[0].startswith(first) and lines[1] == b""
    assert [json.loads(lines[at])["suggested_tags"] for at in (0, 2)] == [["tea"], ["bread"]]


TYPED = pl.DataFrame(
    {
        "id": ["007", "008", "009"],
        "text": [TEA, "=dough", BREAD],
        "day": [date(2024, 2, 1), None, date(2024, 2, 3)],
        "n": pl.Series([1, 2, None], dtype=pl.Int8),
    }
)


def test_parquet_and_frames_keep_their_types(tagger, apply, tmp_path):
    TYPED.write_parquet(tmp_path / "in.parquet")
    options = {"where": ["id=007", "id=008"]}
    stored = pl.read_parquet(apply(None, "in.parquet", **options))
    assert stored.equals(tagger.apply(read(TYPED, **options))) and stored.drop(ADDED).equals(TYPED)
    assert stored["suggested_tags"].to_list() == [["tea"], ["bread"], None]
    given = pd.DataFrame({"text": [TEA, BREAD]}, index=[9, 9])
    found = tagger.apply(given)
    assert found.drop(columns=ADDED).equals(given) and list(given.columns) == ["text"]
    assert found["suggested_tags"].tolist() == [["tea"], ["bread"]]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
@pytest.mark.parametrize("source", ["in.parquet", "in.jsonl", "in.csv"])
def test_any_format_becomes_any_other(apply, tmp_path, source, suffix):
    getattr(TYPED, f"write_{source[3:].replace('jsonl', 'ndjson')}")(tmp_path / source)
    output = apply(None, source, f"out.{suffix}")
    rows = next(read(output, tag_field="suggested_tags").batches(keep_records=True))
    assert rows["id"].to_list() == TYPED["id"].to_list()
    assert rows["tags"].to_list() == [["tea"], ["bread"], ["bread"]]
    assert list(rows["record"][0]) == TYPED.columns + ADDED
    assert str(rows["record"][0]["day"]).startswith("2024-02-01")
    is_marked = suffix in ("csv", "tsv") and source != f"in.{suffix}"
    assert rows["text"][1] == "'" * is_marked + "=dough"


def test_a_format_with_no_fields_gives_its_documents(apply):
    lines = apply(f"{TEA}\n\n{BREAD}\n".encode(), "in.txt", "out.csv").read_text().splitlines()
    assert lines[0] == ",".join(["id", "title", "text", "tags", *ADDED]) and len(lines) == 4


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        notes, sheet = book.add_worksheet("Notes"), book.add_worksheet("Tickets & co")
        notes.write_formula("A1", "=1+1", None, 2)
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Notes!$A$1:$A$1"})
        notes.insert_chart("C3", chart)
        sheet.write("B2", "All tickets")
        sheet.write_row("B4", ["id", "text", "day"], book.add_format({"bold": True}))
        sheet.write_row("B5", ["007", TEA])
        sheet.write_datetime("D5", datetime(2024, 2, 1), book.add_format({"num_format": "d.m.yy"}))
        for cell in ("F5", "Z5"):
            sheet.write_blank(cell, None, book.add_format({"italic": True}))
        sheet.write_row("B7", ["008", BREAD])


def test_a_workbook_changes_only_by_the_new_cells(apply, tmp_path):
    write_workbook(tmp_path / "in.xlsx")
    output = apply(None, "in.xlsx")
    with zipfile.ZipFile(tmp_path / "in.xlsx") as old, zipfile.ZipFile(output) as new:
        changed = [name for name in old.namelist() if old.read(name) != new.read(name)]
        assert changed == ["xl/worksheets/sheet2.xml"] and new.namelist() == old.namelist()
    before, after = (
        next(read(path).batches(keep_records=True))["record"].to_list()
        for path in (tmp_path / "in.xlsx", output)
    )
    assert all(a.items() <= b.items() for a, b in zip(before, after, strict=True))
    assert [row["suggested_tags"] for row in after] == ["tea", "bread"]
    assert list(after[0])[-5:] == ADDED and 0.5 < float(after[0]["score"]) <= 1


@pytest.mark.parametrize("tag", ["=cmd|'/c calc'!A1", "+1", "-x", "@SUM(A1)", "a\x01_x0041_"])
def test_nothing_that_is_added_is_a_formula(tmp_path, tag):
    tagger = Tagger.train([{"text": TEA, "tags": [tag]}, {"text": BREAD, "tags": ["b"]}] * 5)
    (tmp_path / "in.csv").write_text(f"id,text\n1,{TEA}\n")
    write_workbook(tmp_path / "in.xlsx")
    for source in ("in.csv", "in.xlsx"):
        for suffix in ("csv", "xlsx"):
            tagger.apply(tmp_path / source, output=(output := tmp_path / f"out.{suffix}"))
            found = next(read(output).batches(keep_records=True))["record"][0]["suggested_tags"]
            assert found == "'" * (suffix == "csv" and tag[0] != "a") + tag
        with zipfile.ZipFile(output) as book:
            assert b"<f>" not in book.read(max(n for n in book.namelist() if "ets/sheet" in n))


@pytest.mark.parametrize(
    ("content", "name", "output", "message"),
    [
        (b"text\ntea", "in.csv", "in.csv", "overlaps the input"),
        (b"text\ntea", "in.csv", "out.pdf", "must end in one of"),
        (b'{"text":"a"}\n' * 400_000 + b'{"text":"a","why":1}', "in.jsonl", "out.jsonl", "'why'"),
        (b"text\n", "in.csv", "out.csv", "holds no documents"),
        (b'id,text\n1,tea\n2,"open', "in.csv", "out.parquet", "line 3"),
    ],
    ids=range(5),
)
def test_a_refusal_leaves_nothing_behind(apply, tmp_path, content, name, output, message):
    with pytest.raises(FirthError, match=message):
        apply(content, name, output)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [(name, content)]


def test_the_command_counts_the_decisions_and_names_the_tags(run, tmp_path):
    model, source, output = tmp_path / "model", tmp_path / "in.csv", tmp_path / "out.csv"
    Tagger.train(topic_documents(600), labels={"tea": "Tee", "bread": "Brot"}).save(model)
    source.write_text(f"text,tags\n{TEA},\n{TEA},\nxyzzy,\n{TEA},bread\n")
    counts = {"accept": 2, "review": 1, "kept": 1, "per_tag": {"tea": 2}}
    found = run("tags", "apply", model, source, "-o", output, "--json").json
    assert found.items() >= {"promised": True, "unfamiliar_share": None, **counts}.items()
    [tea] = found["tags"]
    assert tea["tag"] == "tea" and tea["expected_precision"] == found["expected_precision"] > 0.95
    assert pl.read_csv(output)["suggested_labels"].to_list() == ["Tee", "Tee", None, "Brot"]
    assert "Tee" in run("tags", "apply", model, source, "-o", output).out
    assert "overlaps the input" in run("tags", "apply", model, source, "-o", model).err


def test_next_lists_unsure_rows_that_differ(tagger, run, tmp_path):
    torn = ["tea dough", "tea dough", "tea dough the", "comet kettle", "yeast planet"]
    rows = [{"text": text} for text in [TEA, BREAD, "", "?!", *torn]]
    rows.append({"text": "moon oven", "tags": ["stars"]})
    found = [each.text for each in tagger.next(rows, n=3)]
    assert sorted(text[:9] for text in found) == ["comet ket", "tea dough", "yeast pla"]
    assert len(tagger.next(rows, n=100)) == 6 and tagger.next(rows[-1:]) == []
    tagger.save(tmp_path / "model")
    lines = "\n".join(map(json.dumps, rows))
    listed = run("tags", "next", tmp_path / "model", "-", "-n", 3, "--json", stdin=lines).out
    assert [json.loads(line)["text"] for line in listed.splitlines()] == found


def test_a_long_list_of_next_rows_starts_with_the_hard_ones():
    tagger = Tagger.train(overlapping(600, 0))
    rows = [{"id": str(at), "text": each["text"]} for at, each in enumerate(overlapping(1000, 1))]
    decisions = tagger.apply(rows, precision=0.9)["decision"].to_list()
    assert decisions.count("review") < len(rows) / 4
    listed = [int(each.id) for each in tagger.next(rows, n=300)]
    assert len(set(listed)) == 300
    assert sum(decisions[at] == "review" for at in listed[:50]) >= 40


def test_the_precision_counts_the_documents_that_top_tags_left_out():
    tagger, test = Tagger.train(overlapping(3000, 0), top_tags=5), overlapping(4000, 1)
    frame = tagger.apply([{"text": each["text"]} for each in test], precision=0.85)
    rows = zip(frame["suggested_tags"].to_list(), frame["decision"], test, strict=True)
    right = [tags == each["tags"] for tags, kind, each in rows if kind == "accept"]
    assert sum(right) / len(right) == pytest.approx(0.85, abs=0.04)


def test_a_lower_precision_can_be_promised_from_fewer_rows(tmp_path):
    tagger, output = Tagger.train(topic_documents(15)), tmp_path / "out.csv"
    assert [tagger.apply([TEA], output=output, precision=p).promised for p in (0.93, 0.6)] == [
        False,
        True,
    ]


def test_a_tag_map_holds_for_suggestions_too(tagger, tmp_path):
    (tmp_path / "map").write_text("new,old\ndrink,tea\n,bread\n")
    frame = tagger.apply(read([TEA, BREAD], tag_map=tmp_path / "map"))
    assert frame.select("suggested_tags", "decision").rows() == [
        (["drink"], "accept"),
        ([], "review"),
    ]


def test_pandas_missing_values_are_written_as_empty(tagger, tmp_path):
    days, counts = pd.to_datetime(["2024-02-01", None]), pd.array([None, 3], "Int64")
    frame = pd.DataFrame({"text": [TEA, BREAD], "tags": ["tea", None], "day": days, "n": counts})
    tagger.apply(frame, output=tmp_path / "out.parquet")
    found = pl.read_parquet(tmp_path / "out.parquet").select("tags", "day", "n").rows()
    assert found == [("tea", datetime(2024, 2, 1), None), (None, None, 3)]


@pytest.mark.parametrize("kind", ["table", "filter"])
def test_a_sheets_table_or_filter_takes_in_the_new_columns(apply, tmp_path, kind):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        if kind == "table":
            sheet.add_table("A1:B2", {"columns": [{"header": "id"}, {"header": "text"}]})
        else:
            sheet.write_row("A1", ["id", "text"])
            sheet.autofilter("A1:B2")
        sheet.write_row("A2", ["1", TEA])
        sheet.set_column("C:XFD", None, None, {"hidden": True})
    with zipfile.ZipFile(apply(None, "in.xlsx")) as book:
        own = book.read("xl/worksheets/sheet1.xml").decode()
        owner = book.read("xl/tables/table1.xml").decode() if kind == "table" else own
    assert '<autoFilter ref="A1:G2"' in owner and '<col min="8" max="16384"' in own
    assert (kind == "table") == ('count="7"' in owner and 'id="6" name="why"' in owner)
