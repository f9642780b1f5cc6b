"""Excel workbooks: one table of a visible sheet, as its user sees it."""

import math
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import polars as pl

from firth.corpus.columns.header import HEAD_ROWS, Header, Row, find_header, table_blocks
from firth.corpus.columns.keys import Key, key_named, keys_of, root_of
from firth.corpus.columns.records import PlacedRows, RecordBlocks, reader_of
from firth.corpus.compression import WORKBOOK
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.options import fields_in
from firth.corpus.sheets import tables
from firth.corpus.sheets.area import Area, column_letters
from firth.corpus.sheets.cells import CellReader, Grid
from firth.corpus.sheets.package import Package, Sheet, Table
from firth.corpus.sheets.tables import COLUMN, ROW

# A workbook's filled cells are read whole.
_MAX_BYTES = 2**30
_MAX_CELLS = 30_000_000
_COMPUTE = "Open the workbook in a spreadsheet, recalculate and save it"


class _Candidate(NamedTuple):
    sheet: Sheet
    grid: Grid
    table: Table | None
    cells: pl.DataFrame
    head: list[Row]  # Its first rows, with one empty row for each run of them.
    places: list[int]  # Of those rows.
    header: Header

    def body(self) -> pl.DataFrame:
        skip = self.header.skip
        return self.cells.filter(self.places[skip - 1] < ROW) if skip else self.cells

    def height(self) -> int:
        return self.body()["row"].n_unique()


def _blocks(context: ReadContext) -> RecordBlocks:
    context.unit = "row"
    with context.file_errors(), zipfile.ZipFile(context.path) as archive:
        if (size := sum(entry.file_size for entry in archive.infolist())) > _MAX_BYTES:
            limit = f"{_MAX_BYTES // 2**30} GB"
            raise context.error(None, f"it unpacks to over the limit of {limit}. Save it as CSV.")
        context.whole_bytes = 6 * size
        found = list(_candidates(context, Package(archive)))
    if not found:
        return
    own = _chosen(context, found)
    header, body, width = own.header, own.body(), len(own.head[0])
    header_end = own.places[header.skip - header.rows] if header.is_written else 0
    names = own.cells.filter(header_end == ROW)
    if not own.table or own.table.area.bottom < own.cells["row"][-1]:
        body = tables.without_extras(body, names)
    if body["row"].n_unique() * width > _MAX_CELLS:
        raise context.error(None, f"its table is over the limit of {_MAX_CELLS:,} cells.")
    body = tables.with_merged_cells(body, own.grid.merged)
    _tell_what_is_left(context, own, body)
    context.layout.sheet, context.layout.header_end = own.sheet.name, header_end
    rows = _noting_headers(context, header, tables.rows_of(body, width))
    blocks = table_blocks(context, header, own.head, rows)
    first = list(islice(blocks, 1))  # by now the fields are chosen
    keys, cells = keys_of(header.names), pl.concat([names, body])
    fields = set(map(root_of, chain(*context.fields.values())))
    used = [number for number, key in enumerate(keys, 1) if key in fields]
    if len(cells):
        context.layout.area = tables.sorted_together(cells, own.grid, own.table, max([0, *used]))
    bad = _check_results(context, body.filter(COLUMN.is_in(used)))
    errors = body.filter(pl.col("error").is_not_null(), ~COLUMN.is_in(used))
    filled = set(own.cells["column"].unique())
    empty = {key for number, key in enumerate(keys, 1) if number not in filled}
    yield from _as_seen(context, chain(first, blocks), keys, bad, errors, empty - fields)


def _candidates(context: ReadContext, package: Package) -> Iterator[_Candidate]:
    wanted, reader = context.options.sheet, CellReader(package)
    declared = {sheet: package.tables(sheet) for sheet in package.sheets()}
    names = [sheet.name for sheet in declared]
    choices = names + [table.name for table in chain(*declared.values())]
    if wanted and wanted not in choices:
        listed = ", ".join(map(repr, choices))
        raise context.error(None, f"it has no sheet {wanted!r}. --sheet takes one of {listed}.")
    for sheet, own in declared.items():
        named = [table for table in own if table.name == wanted and wanted not in names]
        if not wanted and not sheet.is_visible:
            context.warn(f"the hidden sheet {sheet.name!r} is not read. --sheet chooses.")
        elif not wanted or sheet.name == wanted or named:
            grid = reader.grid(sheet)
            for cells, table in tables.regions_of(grid, own):
                places, head = _head(cells)
                if head and (not named or table in named):
                    header = _header(context, head, table)
                    yield _Candidate(sheet, grid, table, cells, head, places, header)


def _header(context: ReadContext, head: list[Row], table: Table | None) -> Header:
    """A declared table's first row is its header, unless a later one has the usual names."""
    header = find_header(head, context.options, context.reading)
    is_first = header.is_written and header.skip == header.rows
    if table and table.has_header and not is_first and header.known < 2:
        return Header([cell.strip() for cell in head[0]], 1, 0)
    return header._replace(names=header.names + [""] * (len(head[0]) - len(header.names)))


def _head(cells: pl.DataFrame) -> tuple[list[int], list[Row]]:
    rows: dict[int, Row] = {}
    every = tables.rows_of(cells, cells.select(COLUMN.max()).item())
    for place, row in islice((each for each in every if "".join(each[1]).strip()), HEAD_ROWS):
        if rows:
            rows.setdefault(place - 1, [""] * len(row))
        rows[place] = row
    return list(rows)[:HEAD_ROWS], list(rows.values())[:HEAD_ROWS]


def _chosen(context: ReadContext, found: list[_Candidate]) -> _Candidate:
    """The table with the columns that the user or a tagger names, or the first with the usual ones.

    Failing that, it is the one with the most running text.
    """
    named = [*(context.options.text_field or ()), *(context.options.tag_field or ())]
    named = named or fields_in(context.reading)
    # A short list of codes beside a long table may have the usual names too.
    fewest = min(HEAD_ROWS, max(map(_Candidate.height, found)) / 10)

    def rank(each: _Candidate) -> tuple[int, float, int]:
        keys, height = keys_of(each.header.names), each.height()
        has = sum(key_named(name, keys) is not None for name in named)
        if each.header.known > 1 and height >= fewest:
            return has, math.inf, 0
        return has, sum(tables.words_by_column(each.body()).values()) * (height > 1), height

    best = max(found, key=rank) if found[1:] else found[0]
    sheets = {repr(each.sheet.name): None for each in found if each.sheet != best.sheet}
    if sheets:
        name = best.sheet.name
        context.warn(f"the sheet {name!r} is read, not {', '.join(sheets)}. --sheet chooses.")
    return best


def _noting_headers(context: ReadContext, header: Header, rows: PlacedRows) -> PlacedRows:
    """A header that is repeated has to get the added names too, or it would no longer be one."""
    for place, row in rows:
        if row[0].strip() == header.names[0] and list(map(str.strip, row)) == header.names:
            context.layout.repeated_headers.append(place)
        yield place, row


def _tell_what_is_left(context: ReadContext, own: _Candidate, body: pl.DataFrame) -> None:
    """A title, a declared row of totals or a note beside the table goes without a warning."""
    if body.is_empty():
        return
    rows, columns = own.grid.cells["row"].unique(), own.cells["column"].unique().sort()
    area = Area(own.places[0], columns[0], body["row"][-1], columns[-1])
    context.skip("above the header", int((rows < area.top).sum()))
    read = body["row"].unique().sort()
    unread = rows.filter((rows >= read[0]) & ~rows.is_in(read.implode()))
    context.skip("outside the table", len(unread))
    context.skip("empty row", area.bottom - read[0] + 1 - len(read) - (unread < area.bottom).sum())
    if own.table:
        unread = unread.filter(unread > own.table.area.bottom)
    beside = own.grid.cells.filter((area.top > ROW) | ~COLUMN.is_between(area.left, area.right))
    if len(unread) or beside["row"].n_unique() > 2:
        rest = f"row {unread.min()!s}" if len(unread) else _address(*beside.row(0)[:2])
        context.warn(
            f"the table in {area} is read, not the rest of the sheet {own.sheet.name!r}, "
            f"such as {rest}. To choose the cells, make them a table with Format as Table."
        )
    if len(uncomputed := body.filter("is_uncomputed")):
        cell = _address(*uncomputed.row(0)[:2])
        context.warn(f"formulas such as the one in {cell} have no saved result. {_COMPUTE}.")


def _check_results(context: ReadContext, cells: pl.DataFrame) -> set[int]:
    """Look for failed formulas in the fields that are read. Returns the rows to leave out."""
    if len(errors := cells.drop_nulls("error").select("row", "column", "error")):
        row, column, error = errors.row(0)
        context.warn(
            f"cells that show an error count as empty: {len(errors):,} of them, such as "
            f"{error!r} in {_address(row, column)}."
        )
    bad = dict(cells.filter("is_uncomputed").select("row", "column").iter_rows())
    for row, column in bad.items():
        context.bad_row(row, "a formula has no saved result", _address(row, column), _COMPUTE)
    return set(bad)


def _as_seen(
    context: ReadContext, blocks: RecordBlocks, keys: list[Key], bad: set[int],
    errors: pl.DataFrame, empty: set[Key],
) -> RecordBlocks:  # fmt: skip
    """A record that will be written again shows its errors, and has no margin of empty columns."""
    shown: dict[int, dict[Key, str]] = {}
    for row, column, error in errors.select("row", "column", "error").iter_rows():
        shown.setdefault(row, {})[keys[column - 1]] = error
    for places, records in blocks:
        if bad or (context.keep_records and (shown or empty)):
            kept = {
                place: {k: v for k, v in record.items() if k not in empty} | shown.get(place, {})
                for place, record in zip(places, records, strict=True)
                if place not in bad
            }
            places, records = list(kept), list(kept.values())
        yield places, records


def _address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


FORMATS = {"xlsx": FileFormat(reader_of(_blocks), (".xlsx", ".xlsm"), member=WORKBOOK)}
