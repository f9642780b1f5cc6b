"""What older releases of a library got wrong, and so why pyproject.toml asks for later ones."""

import xlsxwriter
from xopen import xopen

import firth


def test_xopen_brings_zstandard(tmp_path):
    with xopen(tmp_path / "text.txt.zst", "wb", threads=0) as file:
        file.write(b"green tea\n")
    assert [each.text for each in firth.read(tmp_path / "text.txt.zst")] == ["green tea"]


def test_fastexcel_decodes_escaped_characters(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", "green\r\ntea"])  # as green_x000D_
    assert [each.text.split() for each in firth.read(tmp_path / "book.xlsx")] == [["green", "tea"]]
