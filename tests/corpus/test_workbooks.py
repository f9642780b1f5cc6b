"""A workbook is read by its structure, and as its user sees it."""

import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter

import firth
from corpus.writers import zipped
from firth import FirthError, FirthWarning
from firth.corpus.sheets import cells

NAMES = ["id", "text", "tag"]
ROWS = [[n, f"steep the leaves for {n} minutes", ["tea", "herbs"][n % 2]] for n in range(1, 9)]
POSTS = [(str(id), "", text, (tag,)) for id, text, tag in ROWS]
COLUMNS = [{"header": name} for name in NAMES]
OWNERS = [["Category", "Owner"], ["tea", "front desk"], ["herbs", "kitchen"], ["bread", "bakery"]]
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def workbook(*steps, rows=(NAMES, *ROWS), at=(0, 0), **options):
    """Each step is given the workbook and its sheet."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, options) as book:
        sheet = book.add_worksheet("Data")
        put(sheet, *at, rows, book.add_format({"bold": True}))
        for step in steps:
            step(book, sheet)
    return data.getvalue()


def put(sheet, top, left, rows, header=None):
    for number, row in enumerate(rows):
        sheet.write_row(top + number, left, row, None if number else header)


def declare(book, sheet):
    sheet.add_table("A1:C9", {"columns": COLUMNS})


def respelled(data, change, part="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(parts | {part: change(parts[part].decode())})


def records(path):
    return next(firth.read(path).batches(keep_records=True))["record"].to_list()


def totals(book, sheet):
    columns = [COLUMNS[0] | {"total_string": "Total"}, COLUMNS[1] | {"total_function": "count"}]
    sheet.add_table("A1:C10", {"columns": [*columns, COLUMNS[2]], "total_row": True})


def owners(top, left, is_declared=False, is_bold=False):
    def step(book, sheet):
        put(sheet, top, left, OWNERS, book.add_format({"bold": True}) if is_bold else None)
        if is_declared:
            columns = [{"header": name} for name in OWNERS[0]]
            sheet.add_table(top, left, top + 3, left + 1, {"columns": columns, "name": "Owners"})

    return step


@pytest.mark.parametrize(
    "steps",
    [
        [totals],
        [lambda _, sheet: sheet.write_row("A10", ["Total", "=COUNTA(B2:B9)"])],
        [declare, lambda _, sheet: sheet.write_row("A10", ["Total", 8, 8])],
        [declare, owners(11, 0, is_declared=True)],
        [declare, owners(9, 1)],
        [declare, owners(0, 4, is_declared=True)],
        [owners(0, 4), lambda _, sheet: sheet.autofilter("A1:C9")],
        [owners(11, 0)],
        [owners(11, 1, is_bold=True)],
        [lambda _, sheet: sheet.add_table("A1:B9", {"columns": COLUMNS[:2]})],
        [lambda _, sheet: sheet.add_table("A1:C3", {"columns": COLUMNS})],
        [lambda _, sheet: sheet.autofilter("A1:B1")],
        [lambda _, sheet: sheet.write("AB1000000", "x")],
    ],
)
def test_a_table_has_its_own_rows_and_no_others(load, steps):
    assert load("a.xlsx", workbook(*steps)) == POSTS


def test_empty_rows_and_repeated_headers_dont_end_a_table(load):
    def more(book, sheet):
        put(sheet, 10, 0, [NAMES, [9, "thanks", "tea"]], book.add_format({"bold": True}))
        sheet.write_row(13, 0, ["9b", "pour the water on the leaves", "tea"])

    assert [post[0] for post in load("a.xlsx", workbook(more))[8:]] == ["9", "9b"]


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [
        ([NAMES, *ROWS[:2]], [NAMES, *ROWS], "Data"),
        (
            [NAMES, *ROWS[:2]],
            [["Ask"], *([f"{r[1]} {r[0] * n}"] for r in ROWS for n in range(9))],
            "More",
        ),
        (
            [["Month", "Calls"], *([n, n] for n in range(20))],
            [["Nr", "Ask"], *(r[:2] for r in ROWS)],
            "More",
        ),
    ],
)
def test_the_sheet_is_chosen_by_its_names_or_else_by_its_text(load, first, second, read):
    data = workbook(lambda book, _: put(book.add_worksheet("More"), 0, 0, second), rows=first)
    with pytest.warns(FirthWarning, match=f"the sheet '{read}' is read"):
        assert len(load("a.xlsx", data)) == len(first if read == "Data" else second) - 1


def test_a_declared_table_is_read_by_its_name(load):
    data = workbook(owners(0, 5, is_declared=True))
    assert load("a.xlsx", data, sheet="Owners", text_field="Owner")[0][2] == "front desk"


def test_an_error_on_another_sheet_does_no_harm(load):
    data = workbook(lambda book, _: book.add_worksheet().write_formula("A1", "=1", None, "#SPILL!"))
    assert (
        load(
            "a.xlsx",
            respelled(data, lambda xml: xml.replace('"str"', '"e"'), "xl/worksheets/sheet2.xml"),
        )
        == POSTS
    )


def test_a_merged_tag_counts_for_each_of_its_rows(load):
    def merged(book, sheet):
        put(sheet, 0, 0, [NAMES, *(row[:2] for row in ROWS)])
        sheet.merge_range("C3:C5", "tea")
        sheet.merge_range("C9:C20", "herbs")

    tags = [post[3] for post in load("a.xlsx", workbook(merged, rows=[]))]
    assert tags == [(), *[("tea",)] * 3, (), (), (), ("herbs",)]


def test_columns_have_the_sheets_numbers(load, write):
    data = workbook(at=(2, 2))
    assert load("a.xlsx", data, text_field="4", tag_field="5") == POSTS
    assert list(records(write("a.xlsx", data))[0]) == NAMES


@pytest.mark.parametrize("result", ["", 0])
def test_a_formula_with_no_result_is_a_broken_row(load, result):
    data = workbook(lambda _, sheet: sheet.write_formula("C3", '=LOWER("TEA")', None, result))
    with pytest.raises(FirthError, match=r"row 3: a formula has no saved result \(C3\)"):
        load("a.xlsx", data)
    assert load("a.xlsx", data, skip_bad_rows=True) == POSTS[:1] + POSTS[2:]


def test_an_error_is_no_tag_and_is_named(load):
    def formulas(book, sheet):
        sheet.write_formula("C2", "=NA()", None, "#N/A")
        sheet.write_formula("C3", '=LOWER("TEA")', None, "tea")

    with pytest.warns(FirthWarning, match="1 of them, such as '#N/A' in C2"):
        assert [post[3] for post in load("a.xlsx", workbook(formulas))[:2]] == [(), ("tea",)]


@pytest.mark.parametrize("from_1904", [False, True])
def test_values_are_as_the_user_sees_them(write, from_1904):
    shown = [
        (time(9, 30), "hh:mm", "09:30:00"),
        (timedelta(hours=30), "[h]:mm", "30:00:00"),
        (date(2024, 2, 1), 14, "2024-02-01"),
        (datetime(2024, 2, 1, 3, 4, 5), "[$-409]d mmm yyyy", "2024-02-01 03:04:05"),
        (7, "00000", "00007"),
        (1.5, '[Red]0.00 "days"', "1.5"),
        (1.2e-10, "General", "1.2e-10"),
        (0.1 + 0.7, "General", "0.8"),
        (1.5e20, "General", "150000000000000000000"),
        (True, "General", "true"),
        (-0.25, "[h]:mm", "-06:00:00"),
        (1e12, 14, "1000000000000"),
        ("a<b & c\r\n_x0041_ 🍵 ", "@", "a<b & c\r\n_x0041_ 🍵 "),
    ]

    def values(book, sheet):
        sheet.write_row("D1", [f"v{n}" for n in range(len(shown) + 1)])
        sheet.write_formula("D2", "=1/0", None, "#DIV/0!")
        for column, (value, code, _) in enumerate(shown, 4):
            sheet.write(1, column, value, book.add_format({"num_format": code}))

    record = records(write("a.xlsx", workbook(values, date_1904=from_1904)))[0]
    assert list(record.values())[3:] == ["#DIV/0!", *(text for *_, text in shown)]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace("<row", "<!-- <c r='A1'><v>1</v></c></row> --><row"),
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r'<c (r="\w+") ([^>]*)>', r"<c \2\n\1 >", xml).replace('"', "'"),
        lambda xml: xml.replace("><", ">\r\n  <"),
        lambda xml: re.sub("<t>(.*?)</t>", r"<t><![CDATA[\1]]></t>", xml),
        lambda xml: xml.replace("</t>", '</t><rPh sb="0" eb="1"><t>cha</t></rPh>'),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode("utf-16"),
    ],
)
@pytest.mark.parametrize("inline", [False, True])
def test_any_spelling_of_the_xml_reads_the_same(load, monkeypatch, change, inline):
    def rich(book, sheet):
        sheet.write_row("A10", [9])
        sheet.write_rich_string("B10", "warm ", book.add_format({"color": "red"}), "the", " pot")

    data = respelled(workbook(rich, constant_memory=inline), change)
    data = data if inline else respelled(data, change, "xl/sharedStrings.xml")
    monkeypatch.setattr(cells, "_CHUNK_BYTES", 150)
    assert load("a.xlsx", data) == [*POSTS, ("9", "", "warm the pot", ())]


def test_a_part_may_be_named_in_another_letter_case(load):
    links = "xl/_rels/workbook.xml.rels"
    data = respelled(workbook(), lambda xml: xml.replace("sheet1", "Sheet1"), links)
    assert load("a.xlsx", data) == POSTS


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml[: xml.index('<row r="5"')],
        lambda xml: xml.replace('<row r="5"', '<!-- <row r="5"'),
        lambda xml: xml.replace("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'),
        lambda xml: xml.replace('t="s"><v>4<', 't="s"><v>400<'),
    ],
)
def test_a_damaged_sheet_is_refused(load, change):
    with pytest.raises(FirthError, match="damaged"):
        load("a.xlsx", respelled(workbook(), change))


def test_a_tagger_reads_the_sheet_that_has_its_columns(write):
    def second(book, sheet):
        put(book.add_worksheet("Desk"), 0, 0, [["id", "story", "team"], *ROWS[:6]])

    path = write("a.xlsx", workbook(second))
    tagger = firth.Tagger.train(firth.read(path, sheet="Desk", tag_field="team"))
    assert tagger.evaluate(path).documents == 6
