"""Add columns to one sheet of a workbook. Every other part of the file is copied as it is.

A library that loads and saves workbooks would drop charts, and the results of formulas.
"""

import copy
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name, xl_rowcol_to_cell

from firth.corpus.compression import WORKBOOK
from firth.corpus.context import ReadContext
from firth.corpus.writing.cells import MOST_CHARACTERS, MOST_COLUMNS, with_joined_lists

# ECMA-376, 22.9.2.19: what XML can't hold is written _xHHHH_, and so is an underscore before that.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"

Element = Any


def copy_workbook(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    rows: dict[int, Sequence[Any]] = {context.layout.header_end: added.names()}
    for batch in batches:
        cells = with_joined_lists(batch.select(added.names())).rows()
        rows.update(zip(batch["place"].to_list(), cells, strict=True))
    with zipfile.ZipFile(context.path) as source:
        name = _part_of(source, context.layout.sheet)
        sheet = _parsed(source, name)
        first, header = _add_cells(context, sheet, rows, len(added)), context.layout.header_end
        _show_columns(sheet, first, len(added))
        changed = {name: sheet} | {part: _parsed(source, part) for part in _tables_of(source, name)}
        for part in list(changed):
            if not _widen(changed[part], header, first, added.names()) and part != name:
                del changed[part]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
            for entry in source.infolist():
                with source.open(entry) as old, target.open(entry.filename, "w") as new:
                    if entry.filename in changed:
                        new.write(
                            etree.tostring(
                                changed[entry.filename], encoding="UTF-8", standalone=True
                            )
                        )
                    else:
                        shutil.copyfileobj(old, new)


def _parsed(archive: zipfile.ZipFile, name: str) -> Element:
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))


def _part_of(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = _parsed(archive, WORKBOOK).iter("{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == sheet_name)
    id = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = _parsed(archive, "xl/_rels/workbook.xml.rels")
    target: str = next(link.get("Target") for link in links if link.get("Id") == id)
    return posixpath.normpath(posixpath.join("/xl", target)).removeprefix("/")


def _tables_of(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    folder, name = posixpath.split(sheet)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return []
    own = (link for link in _parsed(archive, links) if link.get("Type").endswith("/table"))
    return [posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:] for link in own]


def _add_cells(
    context: ReadContext, sheet: Element, values: dict[int, Sequence[Any]], width: int
) -> int:
    """Returns the first of the new columns."""
    rows, number = {}, 0
    first = max((r[3] + 1 for r in _merged_ranges(sheet) if r[2] + 1 in values), default=0)
    for row in sheet.find("{*}sheetData"):
        number = int(row.get("r", number + 1))
        rows[number] = row, _cells_of(row)
        first = max([first, *(at + 1 for at, cell in rows[number][1].items() if len(cell))])
    if first + width > MOST_COLUMNS:
        raise context.error(None, "its sheet has no room for more columns. Write a CSV file.")
    for place, own in values.items():
        if place in rows:
            _add_to_row(*rows[place], place, first, own, place == context.layout.header_end)
    if (size := sheet.find("{*}dimension")) is not None:
        size.set("ref", f"A1:{xl_col_to_name(first + width - 1)}{max(rows)}")
    return first


def _cells_of(row: Element) -> dict[int, Element]:
    """By column. A cell that names no place follows the one before it."""
    cells, column = {}, -1
    for cell in row.iterfind("{*}c"):
        column = xl_cell_to_rowcol(cell.get("r"))[1] if cell.get("r") else column + 1
        cells[column] = cell
    return cells


def _add_to_row(
    row: Element, cells: dict[int, Element], number: int, first: int, values: Sequence[Any],
    is_header: bool,
) -> None:  # fmt: skip
    """Cells that are only formatted may stand in the way. They keep their format."""
    prefix, left = row.tag.removesuffix("row"), [cell for at, cell in cells.items() if at < first]
    row.attrib.pop("spans", None)
    for column, value in enumerate(values, first):
        cell = row.makeelement(prefix + "c", r=f"{xl_col_to_name(column)}{number}")
        old = cells.get(column)
        like = left[-1] if is_header and left else old
        if like is not None and like.get("s"):
            cell.set("s", like.get("s"))
        if isinstance(value, float):
            etree.SubElement(cell, prefix + "v").text = repr(value)
        elif value:  # a string of this type is never run as a formula
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, prefix + "is"), prefix + "t")
            text.text = _ESCAPED.sub(lambda m: f"_x{ord(m[0]):04X}_", value[:MOST_CHARACTERS])
            text.set(_SPACE, "preserve")
        if old is not None:
            row.remove(old)
        row.insert(len(left) + column - first, cell)


def _widen(owner: Element, header_row: int, first: int, names: Sequence[str]) -> bool:
    """Widen a filter or a table over the new columns, or sorting would leave their cells behind.

    `owner` is a sheet or a table. Only a range that starts at the header and ends just before the
    column `first` is widened. Returns whether any was.
    """
    ranges = [owner] * bool(owner.get("ref")) + owner.findall("{*}autoFilter")
    widened = False
    for element in ranges:
        start, _, end = element.get("ref", "A1").partition(":")
        last_row, last_column = xl_cell_to_rowcol(end or start)
        if (xl_cell_to_rowcol(start)[0] + 1, last_column + 1) == (header_row, first):
            element.set("ref", f"{start}:{xl_rowcol_to_cell(last_row, last_column + len(names))}")
            widened = True
    if widened and (columns := owner.find("{*}tableColumns")) is not None:
        last = max(int(column.get("id")) for column in columns)
        for id, name in enumerate(names, last + 1):
            columns.append(columns.makeelement(columns[0].tag, id=str(id), name=name))
        columns.set("count", str(len(columns)))
    return widened


def _show_columns(sheet: Element, first: int, width: int) -> None:
    """Take them out of any run of hidden columns. Such runs count from 1."""
    for run in sheet.findall("{*}cols/{*}col"):
        low, high = int(run.get("min")), int(run.get("max"))
        if run.get("hidden") in ("1", "true"):
            for part in ((low, min(high, first)), (max(low, first + width + 1), high)):
                if part[0] <= part[1]:
                    run.addprevious(own := copy.copy(run))
                    own.attrib.update({"min": str(part[0]), "max": str(part[1])})
            runs = run.getparent()
            runs.remove(run)
            if not len(runs):
                sheet.remove(runs)


def _merged_ranges(sheet: Element) -> list[tuple[int, int, int, int]]:
    """The first row and column and the last of each, counted from 0."""
    ends = (cell.get("ref").split(":") for cell in sheet.findall("{*}mergeCells/{*}mergeCell"))
    return [(*xl_cell_to_rowcol(both[0]), *xl_cell_to_rowcol(both[-1])) for both in ends]
