"""Excel workbooks: the first sheet that has a column of text."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

import fastexcel

from firth.corpus.header import (
    HEAD_ROWS,
    Header,
    Row,
    find_header,
    refuse_header,
    skip_above,
    table_records,
)
from firth.corpus.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from firth.corpus.memory import in_blocks
from firth.corpus.packed import CHUNK_BYTES
from firth.corpus.records import Block
from firth.corpus.source import Source

# A cell that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*+>')


def excel_blocks(source: Source) -> Iterator[Block]:
    source.unit = "row"
    sheets = {name: rows for name, rows in _sheets(source) if rows}
    headers: dict[str, Header] = {
        name: header
        for name, rows in sheets.items()
        if (header := find_header(rows[:HEAD_ROWS], source.options))
    }
    if not sheets:
        return
    if not headers:
        refuse_header(source, next(iter(sheets.values())))
    name = max(headers, key=lambda name: headers[name].known > 1)
    if others := [repr(other) for other in sheets if other != name]:
        source.announce(f"the sheet {name!r} is read, not {', '.join(others)}. --sheet chooses.")
    header, rows = headers[name], sheets[name]
    skip_above(source, header, rows)
    below = enumerate(rows[header.skip :], header.skip + 1)
    yield from in_blocks(table_records(source, header, below))


def _sheets(source: Source) -> Iterator[tuple[str, list[Row]]]:
    with source.explained():
        _check_size(source)
        workbook = fastexcel.read_excel(source.path.read_bytes())
        wanted, names = source.options.sheet, workbook.sheet_names
        if wanted and wanted not in names:
            listed = ", ".join(map(repr, names))
            raise source.error(None, f"it has no sheet {wanted!r}. --sheet takes one of {listed}.")
        for name in [wanted] if wanted else names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            rows = sheet.to_polars().iter_rows() if sheet.height else ()
            yield name, [[cell or "" for cell in row] for row in rows]


def _check_size(source: Source) -> None:
    """A sheet is held as one rectangle, which a single far-off cell can make larger than memory."""
    with zipfile.ZipFile(source.path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
            limit = f"{MAX_WORKBOOK_BYTES // 2**30} GB"
            raise source.error(None, f"it unpacks to over the limit of {limit}. Save it as CSV.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and _cells(archive.open(name)) > MAX_SHEET_CELLS:
                raise source.error(
                    None,
                    f"a sheet spans over the limit of {MAX_SHEET_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save it as CSV.",
                )


def _cells(sheet: IO[bytes]) -> int:
    height, columns, chunk = 0, set(), b""
    with sheet:
        while more := sheet.read(CHUNK_BYTES):
            chunk = chunk[-200:] + more
            for column, row in _FILLED_CELL.findall(chunk):
                height = max(height, int(row))
                columns.add(column)
    widths = (sum((letter - 64) * 26**n for n, letter in enumerate(c[::-1])) for c in columns)
    return height * max(widths, default=0)
