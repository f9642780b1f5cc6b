"""Excel workbooks: the first sheet that has a column of text."""

import zipfile
from collections.abc import Iterator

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
from firth.corpus.limits import MAX_WORKBOOK_BYTES
from firth.corpus.memory import in_blocks
from firth.corpus.records import Block
from firth.corpus.source import Source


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
        with zipfile.ZipFile(source.path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                limit = f"{MAX_WORKBOOK_BYTES // 2**30} GB"
                raise source.error(
                    None, f"it unpacks to over the limit of {limit}. Save it as CSV."
                )
        workbook = fastexcel.read_excel(source.path.read_bytes())
        wanted, names = source.options.sheet, workbook.sheet_names
        if wanted and wanted not in names:
            listed = ", ".join(map(repr, names))
            raise source.error(None, f"it has no sheet {wanted!r}. --sheet takes one of {listed}.")
        for name in [wanted] if wanted else names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            rows = sheet.to_polars().iter_rows() if sheet.height else ()
            yield name, [[cell or "" for cell in row] for row in rows]
