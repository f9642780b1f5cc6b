"""Columns that are written into a workbook sort with their rows, and harm nothing around them."""

import re
import zipfile
from datetime import UTC, date, datetime

import fastexcel
import polars as pl
import pytest

import firth
from corpus.test_workbooks import NAMES, ROWS, declare, owners, records, respelled, totals, workbook
from firth import FirthError, FirthWarning
from firth.corpus.writing import write_extended

SHEET, TABLE = "xl/worksheets/sheet1.xml", "xl/tables/table1.xml"
NEW = {"guess": [f"g{n}" for n in range(1, 9)], "odds": [n / 10 for n in range(1, 9)]}
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture
def extended(write, tmp_path):
    """Write these columns into a workbook, and give the parts of the new one."""

    def extended(source, columns=NEW):
        added = pl.DataFrame(columns)

        def extend(batches):
            return (batch.with_columns(added) for batch in batches)

        corpus = firth.read(write("in.xlsx", source) if isinstance(source, bytes) else source)
        write_extended(corpus, extend, added.schema, tmp_path / "out.xlsx")
        with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
            return {name: book.read(name).decode() for name in book.namelist()}

    return extended


def rows_of(path):
    """As another library reads them."""
    sheet = fastexcel.read_excel(path).load_sheet(0, header_row=None, dtypes="string")
    return sheet.to_polars().rows()


def note(book, sheet):
    sheet.write("E2", "ask the kitchen")


def filtered(cells):
    return lambda _, sheet: sheet.autofilter(cells)


@pytest.mark.parametrize(
    ("steps", "part", "cells"),
    [
        ([declare, note], TABLE, "A1:E9"),
        ([declare, owners(0, 4, is_declared=True)], TABLE, "A1:E9"),
        ([declare, lambda _, sheet: sheet.write("D12", "printed in May")], TABLE, "A1:E9"),
        ([totals], TABLE, "A1:E9"),
        ([filtered("A1:C9"), note], SHEET, "A1:E9"),
        ([filtered("A1:B9")], SHEET, "A1:E9"),
        ([filtered("A1:D9")], SHEET, "A1:E9"),
        ([filtered("A1:H9")], SHEET, "A1:H9"),
        ([note], SHEET, None),
    ],
)
def test_new_columns_join_their_table(extended, tmp_path, steps, part, cells):
    parts = extended(workbook(*steps))
    rows = rows_of(tmp_path / "out.xlsx")
    assert rows[0][:5] == (*NAMES, *NEW) and rows[8][:5] == (*map(str, ROWS[7]), "g8", "0.8")
    assert (rows[1][5:] == (None, "ask the kitchen")) == (note in steps)
    assert not cells or f'<autoFilter ref="{cells}"' in parts[part]
    if part == TABLE:
        assert re.findall(r'<tableColumn id="\d" name="(\w+)"', parts[TABLE]) == [*NAMES, *NEW]
    elif cells:
        assert f"!$A$1:${cells[3]}$9<" in parts["xl/workbook.xml"]


def test_what_moves_aside_takes_its_references_along(extended):
    def around(book, sheet):
        other, chart = book.add_worksheet("Other"), book.add_chart({"type": "bar"})
        sheet.write_formula("H2", '=COUNTIF($C$2:$C$9,E2)&"E2"&LOG10(Other!E2)', None, "4")
        sheet.data_validation("C2:C9", {"validate": "list", "source": "=$E$2:$E$4"})
        sheet.merge_range("E7:F7", "reviewed")
        sheet.write_comment("F2", "until May")
        sheet.set_column("F:F", 30)
        other.write_formula("A1", "=COUNTA(Data!E:F,E2,Owners[Owner])", None, 9)
        book.define_name("Desks", "=Data!$F$2:$F$4")
        chart.add_series({"categories": "=Data!$E$2:$E$4", "values": "=Data!$A$2:$A$4"})
        sheet.insert_chart("J1", chart)

    parts = extended(workbook(declare, owners(0, 4, is_declared=True), around))
    expected = {
        SHEET: [
            '<c r="J2" t="str"><f>COUNTIF($C$2:$C$9,G2)&amp;"E2"&amp;LOG10(Other!E2)<',
            'sqref="C2:C9"><formula1>$G$2:$G$4<',
            '<mergeCell ref="G7:H7"',
            '<col min="8" max="8"',
        ],
        "xl/worksheets/sheet2.xml": ["COUNTA(Data!G:H,E2,Owners[Owner])"],
        "xl/tables/table2.xml": [' ref="G1:H4" ', '<autoFilter ref="G1:H4"'],
        "xl/workbook.xml": ["Data!$H$2:$H$4"],
        "xl/charts/chart1.xml": ["Data!$G$2:$G$4", "Data!$A$2:$A$4"],
        "xl/drawings/drawing1.xml": ["<xdr:from><xdr:col>11<"],
        "xl/comments1.xml": ['ref="H2"'],
        "xl/drawings/vmlDrawing1.vml": ["<x:Column>7<"],
    }
    assert [text for part, own in expected.items() for text in own if text not in parts[part]] == []


def test_new_columns_come_after_cells_that_are_merged_across(extended, tmp_path):
    parts = extended(
        workbook(filtered("A1:D9"), lambda _, sheet: sheet.merge_range("C2:D2", "tea"))
    )
    assert '<mergeCell ref="C2:D2"' in parts[SHEET] and '<autoFilter ref="A1:F9"' in parts[SHEET]
    assert rows_of(tmp_path / "out.xlsx")[1][2:] == ("tea", None, "g1", "0.1")


def test_a_table_below_is_never_split(extended):
    with pytest.raises(FirthError, match="C12:D15 can't be split"):
        extended(workbook(declare, note, owners(11, 2, is_declared=True)))


def test_a_column_that_exists_is_written_in_place(extended, tmp_path):
    def formulas(book, sheet):
        for row in range(2, 6):
            sheet.write_formula(f"C{row}", f"=A{row}&$A$1", book.add_format({"italic": 1}), "tea")

    def shared(xml):
        xml = re.sub(r"<f>A[345].*?</f>", '<f t="shared" si="0"/>', xml)
        return xml.replace("<f>", '<f t="shared" ref="C2:C5" si="0">')

    tags = ["mint", None, "", None, None, "=sage", None, None]
    with pytest.warns(FirthWarning, match="the one in C2 are written over"):
        sheet = extended(respelled(workbook(declare, formulas), shared), {"tag": tags} | NEW)[SHEET]
    rows = rows_of(tmp_path / "out.xlsx")
    assert rows[0] == (*NAMES, *NEW)
    assert [row[2] for row in rows[1:]] == [
        "mint",
        "tea",
        None,
        "tea",
        "herbs",
        "=sage",
        "herbs",
        "tea",
    ]
    assert re.findall("<f.*?</f>", sheet) == ["<f>A3&amp;$A$1</f>", "<f>A5&amp;$A$1</f>"]
    styles = [
        re.search(r' s="\d+"', cell)[0] for cell in re.findall('<c [^>]*r="C[2-5]".*?>', sheet)
    ]
    assert len(styles) == 4 and len(set(styles)) == 1


def test_a_second_round_replaces_and_clears_cells_and_moves_nothing(extended, tmp_path):
    extended(workbook(filtered("A1:C10"), note, rows=[NAMES, *ROWS[:4], NAMES, *ROWS[4:]]))
    before = rows_of(tmp_path / "out.xlsx")
    again = {"guess": ["new", ""] + [None] * 6, "odds": [None, float("nan")] + [None] * 6}
    extended((tmp_path / "out.xlsx").read_bytes(), again)
    after = rows_of(tmp_path / "out.xlsx")
    assert [row[3:] for row in after[1:3]] == [("new", "0.1", None, "ask the kitchen"), (None,) * 4]
    assert after[3:] == before[3:] and after[5] == after[0]


def test_a_column_of_truth_values_gets_truth_values(extended):
    source = workbook(lambda _, sheet: sheet.write_column("D1", ["urgent", False]))
    sheet = extended(source, {"urgent": [None, "true"] + [None] * 6})[SHEET]
    assert '<c r="D3" t="b"><v>1</v></c>' in sheet


def test_an_empty_merged_cell_is_parted_to_be_filled(extended, tmp_path):
    source = workbook(
        lambda _, sheet: sheet.merge_range("C2:C9", ""), rows=[NAMES, *(row[:2] for row in ROWS)]
    )
    assert "mergeCell" not in extended(source, {"tag": ["tea"] + [None] * 7})[SHEET]
    assert [len(each.tags) for each in firth.read(tmp_path / "out.xlsx")] == [1] + [0] * 7


def test_a_text_is_never_cut(extended):
    long = "🍵" * 20_000
    with pytest.raises(FirthError, match="Row 2 has a cell of over 32,767"):
        extended(workbook(), {"guess": [long] * 8})
    with pytest.raises(FirthError, match="Row 1 has a cell of over 32,767"):
        extended([{"text": long}], {"guess": ["tea"]})


def test_a_date_that_excel_cant_hold_becomes_text(extended, tmp_path):
    days = [date(1850, 3, 4), date(1900, 1, 1), date(1900, 3, 1), datetime(2024, 2, 1, tzinfo=UTC)]
    extended([{"text": "green tea", "day": day} for day in days], {"guess": ["tea"] * 4})
    assert [record["day"] for record in records(tmp_path / "out.xlsx")] == list(map(str, days))
