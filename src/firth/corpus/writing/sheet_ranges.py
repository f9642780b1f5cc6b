"""Widen a sheet's filter and table over new columns, and show those columns.

Otherwise, sorting the rows would leave the new cells behind.
"""

import copy
from collections.abc import Sequence
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

Element = Any


def widen(owner: Element, header_row: int, first: int, names: Sequence[str]) -> bool:
    """`owner` is a sheet or a table. Only a range that starts at the header and ends just before
    the column `first` is widened. Returns whether any was."""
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


def show_columns(sheet: Element, first: int, width: int) -> None:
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


def merged_ranges(sheet: Element) -> list[tuple[int, int, int, int]]:
    """The first row and column and the last of each, counted from 0."""
    ends = (cell.get("ref").split(":") for cell in sheet.findall("{*}mergeCells/{*}mergeCell"))
    return [(*xl_cell_to_rowcol(both[0]), *xl_cell_to_rowcol(both[-1])) for both in ends]
