"""Write columns into one table of a workbook. The rest of the file is copied as it is.

A library that loads and saves workbooks would drop charts, and the results of formulas.
"""

import copy
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from lxml import etree

from firth.corpus.columns.keys import keys_of
from firth.corpus.compression import WORKBOOK
from firth.corpus.context import ReadContext
from firth.corpus.sheets import references
from firth.corpus.sheets.area import LAST_COLUMN, Area, column_letters, column_number
from firth.corpus.sheets.package import Element, Package, Table, escaped
from firth.corpus.writing.cells import present, typed_cells, with_joined_lists
from firth.errors import FirthError

_MOST_CHARACTERS = 32_767  # Excel's limit
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def copy_workbook(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    values: dict[str, dict[int, Any]] = {name: {} for name in added}
    for batch in batches:
        joined = with_joined_lists(batch[added.names()])
        for name, dtype in added.items():
            cells = typed_cells(joined[name], pl.String() if dtype == pl.List else dtype)
            placed = zip(batch["place"].to_list(), cells, strict=True)
            values[name].update(each for each in placed if each[1] is not None)
    keys, own = keys_of(context.layout.names), present(added, context.layout.names)
    new = [name for name in added if name not in own]
    with zipfile.ZipFile(context.path) as archive:
        with context.file_errors():
            sheet = _Sheet(context, Package(archive))
        for name, key in own.items():  # first, since new columns may move them
            sheet.write(keys.index(key) + 1, values[name])
        if own:
            references.recalculate_on_opening(sheet.package)
        if new:
            with context.file_errors():
                sheet.add_columns(new)
        for column, name in enumerate(new, sheet.area.right + 1):
            sheet.write(column, values[name])
        sheet.package.save(path)


def check_cell_length(text: str, row: int) -> None:
    """Excel counts in UTF-16, where an emoji is two characters."""
    if len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
        raise FirthError(
            f"Row {row:,} has a cell of over {_MOST_CHARACTERS:,} characters, which a sheet can't "
            "hold. Write a CSV file."
        )


class _Sheet:
    def __init__(self, context: ReadContext, package: Package) -> None:
        self.context, self.package, self.area = context, package, Area(*context.layout.area)
        self.sheet = next(each for each in package.sheets() if each.name == context.layout.sheet)
        self.root = package.edit(self.sheet.part)
        self.prefix = self.root.tag.removesuffix("worksheet")
        self.rows: dict[int, Element] = {}
        self.cells: dict[int, dict[int, Element]] = {}
        number = 0
        # A row or a cell that names no place follows the one before it.
        for row in self.root.iterfind("{*}sheetData/{*}row"):
            number, column = int(row.get("r", number + 1)), 0
            self.rows[number], self.cells[number] = row, {}
            row.attrib.pop("spans", None)
            for cell in row.iterfind("{*}c"):
                column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                self._place(cell, number, column)
        self._arrays = self._find_arrays()

    def add_columns(self, names: Sequence[str]) -> None:
        """Right after the table's own, and inside its range, so that they sort with their rows."""
        top, _, bottom, right = self.area
        tables = self.package.tables(self.sheet)
        own = next((table for table in tables if table.area.overlaps(self.area)), None)
        if right + len(names) > LAST_COLUMN:
            raise self._refusal("has no room for more columns")
        # An empty column has to stay between the table and its neighbour.
        wanted = Area(top, right + 1, bottom, right + len(names) + 1)
        taken = [*(table.area for table in tables), *self._areas("{*}mergeCells/{*}mergeCell")]
        if any(map(wanted.overlaps, taken)) or self._holds_anything(wanted):
            self._insert(right + 1, len(names), tables)
        if header := (layout := self.context.layout).header_end:
            last = self.cells[header].get(right)
            for column, name in enumerate(names, right + 1):
                self.write(column, dict.fromkeys([header, *layout.repeated_headers], name))
                if last is not None and last.get("s"):
                    self.cells[header][column].set("s", last.get("s"))
        wide = self.area._replace(right=right + len(names))
        if own:
            self._widen_table(own, [*layout.names[own.area.right : right], *names])
        self._widen_filter(wide)
        self._show_columns(right + 1, wide.right)
        for size in self.root.iterfind("{*}dimension"):
            last_column = max(wide.right, *(max(row, default=0) for row in self.cells.values()))
            size.set("ref", str(Area(1, 1, max(self.rows), last_column)))

    def write(self, column: int, values: dict[int, Any]) -> None:
        """A cell keeps its format."""
        self._free(column, values)
        has_truths = any(
            row[column].get("t") == "b" for row in self.cells.values() if column in row
        )
        for number, value in values.items():
            cells, row = self.cells[number], self.rows[number]
            if (cell := cells.get(column)) is None:
                cell = row.makeelement(self.prefix + "c")
                if before := max(filter(column.__gt__, cells), default=0):
                    cells[before].addnext(cell)
                else:
                    row.insert(0, cell)
            else:
                cell[:] = []
                etree.strip_attributes(cell, "t", "cm", "vm")
            self._place(cell, number, column)
            if has_truths and value in ("true", "false"):  # as they were read
                cell.set("t", "b")
                value = int(value == "true")
            if isinstance(value, int | float):
                etree.SubElement(cell, self.prefix + "v").text = repr(value + 0)
            elif value:  # a string of this type is never run as a formula
                check_cell_length(value, number)
                cell.set("t", "inlineStr")
                item = etree.SubElement(cell, self.prefix + "is")
                text = etree.SubElement(item, self.prefix + "t")
                text.text = escaped(value)
                text.set(_SPACE, "preserve")

    def _free(self, column: int, values: dict[int, Any]) -> None:
        """Part the cells that will be written from any that they are merged or computed with."""

        def is_written(area: Area) -> bool:
            rows = range(area.top, area.bottom + 1)
            return area.left <= column <= area.right and any(row in values for row in rows)

        for merged in self.root.findall("{*}mergeCells"):
            merged[:] = [each for each in merged if not is_written(Area.parse(each.get("ref")))]
            merged.set("count", str(len(merged)))
            if not len(merged):
                self.root.remove(merged)
        old = (self.cells[row][column] for row in values if column in self.cells[row])
        formulas = [formula for cell in old for formula in cell.iterfind("{*}f")]
        if area := next(filter(is_written, self._arrays), None):
            raise self._refusal(f"has one formula for all of {area}, which can't be written over")
        if formulas:
            cell = formulas[0].getparent().get("r")
            self.context.warn(f"formulas such as the one in {cell} are written over in the output.")
            references.unshare_formulas(self.root, {f.get("si") for f in formulas if f.get("ref")})
            self.package.remove("calcChain")  # It lists the formulas' cells; Excel makes it anew.

    def _insert(self, first: int, count: int, tables: list[Table]) -> None:
        """As a spreadsheet inserts columns: all that is right of them moves."""
        pivots = map(self.package.xml, self.package.linked(self.sheet.part, "pivotTable"))
        whole = [Area.parse(pivot.find("{*}location").get("ref")) for pivot in pivots]
        for area in [*whole, *(table.area for table in tables), *self._arrays]:
            if area.left < first <= area.right:
                raise self._refusal(f"has no room beside its table, and {area} can't be split")
        if self._holds_anything(Area(1, LAST_COLUMN - count + 1, max(self.rows), LAST_COLUMN)):
            raise self._refusal("has no room for more columns")
        references.shift_references(self.package, self.sheet, first, count)
        self._arrays = self._find_arrays()
        for number, cells in self.cells.items():
            for column in sorted(filter(first.__le__, cells), reverse=True):
                if column + count <= LAST_COLUMN:
                    self._place(cells.pop(column), number, column + count)
                else:
                    self.rows[number].remove(cells.pop(column))
        self.context.warn(
            f"the new columns are inserted before column {column_letters(first)} of the output, "
            "and what stood there has moved to the right."
        )

    def _widen_table(self, own: Table, names: Sequence[str]) -> None:
        table = self.package.edit(own.part)
        for element in [table, *table.iter("{*}autoFilter", "{*}sortState")]:
            area = Area.parse(element.get("ref"))
            element.set("ref", str(area._replace(right=own.area.right + len(names))))
        columns = table.find("{*}tableColumns")
        last = max(int(column.get("id")) for column in columns)
        taken = {column.get("name").casefold() for column in columns}
        for step, name in enumerate(names, 1):
            # Excel wants each name once, and the same as text in the header's cell.
            while not name or name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
            if own.has_header:
                self.write(own.area.right + step, {own.area.top: name})
            name = escaped(name).replace("\n", "_x000a_")
            columns.append(columns.makeelement(columns[0].tag, id=str(last + step), name=name))
        columns.set("count", str(len(columns)))

    def _widen_filter(self, wide: Area) -> None:
        own = self.root.find("{*}autoFilter[@ref]")
        if own is None or not (area := Area.parse(own.get("ref"))).overlaps(wide):
            return
        # Its last row may be out of date, and spreadsheets look for the true one.
        grown = area._replace(right=max(area.right, wide.right))
        own.set("ref", str(grown))
        for order in [*own.iterfind("{*}sortState"), *self.root.iterfind("{*}sortState")]:
            if (rows := Area.parse(order.get("ref"))).overlaps(area):
                order.set("ref", str(rows._replace(right=grown.right)))
        # The workbook holds the filter's range too, under a hidden name.
        book, own_sheet = self.package.xml(WORKBOOK), escaped(self.sheet.name)
        index = [each.get("name") for each in book.find("{*}sheets")].index(own_sheet)
        named = f".//{{*}}definedName[@name='_xlnm._FilterDatabase'][@localSheetId='{index}']"
        for name in book.iterfind(named):
            left, right = column_letters(grown.left), column_letters(grown.right)
            quoted = own_sheet.replace("'", "''")
            name.text = f"'{quoted}'!${left}${grown.top}:${right}${grown.bottom}"
            self.package.changed[WORKBOOK] = book

    def _show_columns(self, first: int, last: int) -> None:
        """Take them out of any run of hidden columns."""
        for run in self.root.findall("{*}cols/{*}col"):
            low, high = int(run.get("min")), int(run.get("max"))
            if run.get("hidden") in ("1", "true"):
                for part in ((low, min(high, first - 1)), (max(low, last + 1), high)):
                    if part[0] <= part[1]:
                        run.addprevious(own := copy.copy(run))
                        own.attrib.update({"min": str(part[0]), "max": str(part[1])})
                run.getparent().remove(run)
        for runs in self.root.findall("{*}cols"):
            if not len(runs):
                self.root.remove(runs)

    def _place(self, cell: Element, row: int, column: int) -> None:
        cell.set("r", f"{column_letters(column)}{row}")
        self.cells[row][column] = cell

    def _holds_anything(self, area: Area) -> bool:
        """A cell that is only formatted has no children."""
        rows = (cells for row, cells in self.cells.items() if area.top <= row <= area.bottom)
        columns = range(area.left, area.right + 1)
        return any(len(cells.get(column, ())) for cells in rows for column in columns)

    def _areas(self, path: str) -> list[Area]:
        return [Area.parse(each.get("ref")) for each in self.root.iterfind(path + "[@ref]")]

    def _find_arrays(self) -> list[Area]:
        """Where one formula fills several cells."""
        areas = self._areas(".//{*}f[@t='array']")
        return [area for area in areas if (area.top, area.left) != (area.bottom, area.right)]

    def _refusal(self, cause: str) -> Exception:
        return self.context.error(None, f"its sheet {cause}. Write a CSV file.")
