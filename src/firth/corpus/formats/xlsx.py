"""Excel workbooks: the first visible sheet that has a column of text."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO

from firth.corpus.columns.header import HEAD_ROWS, Row, find_header, table_blocks
from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.compression import WORKBOOK
from firth.corpus.context import CHUNK_BYTES, ReadContext
from firth.corpus.formats import FileFormat

# A workbook is read whole.
_MAX_BYTES = 2**30
_MAX_CELLS = 30_000_000
# A cell that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*+>')
_MERGED_DOWN = re.compile(rb'<mergeCell ref="(([A-Z]+)[0-9]+:\2[0-9]+)"')


def _blocks(context: ReadContext) -> RecordBlocks:
    context.unit = "row"
    sheets = {name: rows for name, rows in _sheets(context) if rows}
    headers = {
        name: find_header(rows[:HEAD_ROWS], context.options) for name, rows in sheets.items()
    }
    if not sheets:
        return
    name = max(headers, key=lambda name: headers[name].known)
    if others := [repr(other) for other in sheets if other != name]:
        context.warn(f"the sheet {name!r} is read, not {', '.join(others)}. --sheet chooses.")
    header, rows = headers[name], sheets[name]
    context.layout.sheet, context.layout.header_end = name, header.skip * header.is_written
    below = enumerate(rows[header.skip :], header.skip + 1)
    yield from table_blocks(context, header, rows, below)


def _sheets(context: ReadContext) -> Iterator[tuple[str, list[Row]]]:
    import fastexcel

    with context.file_errors():
        _check_size(context)
        workbook = fastexcel.read_excel(context.path.read_bytes())
        wanted, names = context.options.sheet, workbook.sheet_names
        if wanted and wanted not in names:
            listed = ", ".join(map(repr, names))
            raise context.error(None, f"it has no sheet {wanted!r}. --sheet takes one of {listed}.")
        load = partial(workbook.load_sheet, header_row=None, skip_rows=0, dtypes="string")
        for sheet in map(load, [wanted] if wanted else names):
            if sheet.visible != "visible" and not wanted:
                context.warn(f"the hidden sheet {sheet.name!r} is not read. --sheet chooses.")
                continue
            rows = sheet.to_polars().iter_rows() if sheet.height else ()
            yield sheet.name, [[cell or "" for cell in row] for row in rows]


def _check_size(context: ReadContext) -> None:
    """A sheet is held as one rectangle, which a single far-off cell can make larger than memory."""
    with zipfile.ZipFile(context.path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
            limit = f"{_MAX_BYTES // 2**30} GB"
            raise context.error(None, f"it unpacks to over the limit of {limit}. Save it as CSV.")
        for name in archive.namelist():
            if (
                name.startswith("xl/worksheets/")
                and _cells(context, archive.open(name)) > _MAX_CELLS
            ):
                raise context.error(
                    None,
                    f"a sheet spans over the limit of {_MAX_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save it as CSV.",
                )


def _cells(context: ReadContext, sheet: IO[bytes]) -> int:
    height, columns, chunk = 0, set(), b""
    with sheet:
        while more := sheet.read(CHUNK_BYTES):
            chunk = chunk[-200:] + more
            for column, row in _FILLED_CELL.findall(chunk):
                height = max(height, int(row))
                columns.add(column)
            if merged := _MERGED_DOWN.search(chunk):
                context.warn(
                    f"a cell that is merged over several rows, as {merged[1].decode()} is, counts "
                    "only for the first. If it holds tags, unmerge it and fill it down.",
                    kind="merged",
                )
    widths = (sum((letter - 64) * 26**n for n, letter in enumerate(c[::-1])) for c in columns)
    return height * max(widths, default=0)


FORMATS = {"xlsx": FileFormat(reader_of(_blocks), (".xlsx", ".xlsm"), member=WORKBOOK)}
