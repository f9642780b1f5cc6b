"""Excel's old workbooks, which Web of Science still exports: the sheet with the most rows."""

import io
from typing import Any

from firth.corpus.binary import OLD_OFFICE, OLD_OFFICE_KIND
from firth.corpus.columns.fields import listed
from firth.corpus.columns.header import HEAD_ROWS, find_header, table_blocks
from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.formats.library.fields import check_extra


def _blocks(context: ReadContext) -> RecordBlocks:
    check_extra(context, "xlrd", "legacy Office")
    import xlrd

    try:
        book = xlrd.open_workbook(context.path, logfile=io.StringIO())
    except Exception:  # xlrd has no one class for a file that it can't follow
        raise context.error(None, f"it is {OLD_OFFICE_KIND}.") from None
    cells = sum(each.nrows * each.ncols for each in book.sheets())
    context.whole_bytes = 3 * context.path.stat().st_size + 100 * cells
    wanted, names = context.options.sheet, book.sheet_names()
    sheets = [s for s in book.sheets() if (s.name == wanted if wanted else not s.visibility)]
    if not sheets:
        raise context.error(None, f"choose one of its sheets with --sheet: {listed(names)}.")
    sheet = max(sheets, key=lambda each: each.nrows)
    if not wanted and sum(each.nrows > 0 for each in book.sheets()) > 1:
        context.warn(f"the sheet {sheet.name!r} is read, of {listed(names)}. --sheet chooses.")

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 10**6:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return str(moment.time() if cell.value < 1 else moment).removesuffix(" 00:00:00")
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value)).lower()
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return ""
        is_whole = isinstance(cell.value, float) and cell.value.is_integer()
        return str(int(cell.value) if is_whole else cell.value)

    rows = [list(map(text, row)) for row in sheet.get_rows()]
    if any(cell.strip() for row in rows[:HEAD_ROWS] for cell in row):
        context.unit, head = "row", rows[:HEAD_ROWS]
        header = find_header(head, context.options, context.reading)
        body = enumerate(rows[header.skip :], header.skip + 1)
        yield from table_blocks(context, header, list(head), body)
    elif rows:
        raise context.error(None, f"its first {HEAD_ROWS} rows are empty. Save it as xlsx.")


FORMATS = {"xls": FileFormat(reader_of(_blocks), magic=OLD_OFFICE)}
