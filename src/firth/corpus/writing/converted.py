"""Write documents in another format than their own, from the records that were read."""

import csv
import io
import json
import math
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from firth.corpus.columns.cells import is_blank
from firth.corpus.sheets.area import LAST_COLUMN, LAST_ROW
from firth.corpus.writing.cells import FORMULA_START, NEGATIVE, in_place_of, present, typed_cells
from firth.corpus.writing.frames import write_parquet
from firth.corpus.writing.workbook import check_cell_length
from firth.errors import FirthError, warn
from firth.runtime.printable import counted

_EXACT_IN_EXCEL = 10**15
_FORMULA, _NUMBER = re.compile(FORMULA_START), re.compile(NEGATIVE)

Row = dict[str, Any]


class _Table:
    """The rows wait in a temporary file until all their columns and types are known."""

    def __init__(self, batches: Iterable[pl.DataFrame], added: pl.Schema) -> None:
        self._file, self._parts, self.height = tempfile.TemporaryFile(), 0, 0  # noqa: SIM115
        types: dict[str, set[pl.DataType]] = {}
        own: set[str] = set()  # The file's columns keep their places, and the others come last.
        for batch in batches:
            rows = _rows(batch)
            own.update(*rows)
            _add(rows, batch, added)
            for name in dict.fromkeys(name for row in rows for name in row):
                types.setdefault(name, set()).add(_type_of([row.get(name) for row in rows]))
            pickle.dump(rows, self._file)
            self._parts, self.height = self._parts + 1, self.height + len(rows)
        self.names = sorted(types or added, key=lambda name: name not in own)
        self.schema = pl.Schema({name: _common(types.get(name, set())) for name in self.names})

    def parts(self) -> Iterator[list[Row]]:
        with self._file:
            self._file.seek(0)
            yield from (pickle.load(self._file) for _ in range(self._parts))

    def rows(self) -> Iterator[list[Any]]:
        return (list(map(row.get, self.names)) for part in self.parts() for row in part)

    def frames(self) -> Iterator[pl.DataFrame]:
        for part in self.parts():
            columns = {name: [row.get(name) for row in part] for name in self.names}
            for name, dtype in self.schema.items():
                if dtype == pl.String:
                    columns[name] = [None if v is None else _text(v) for v in columns[name]]
            yield pl.DataFrame(columns, self.schema, strict=False)


def write(batches: Iterable[pl.DataFrame], added: pl.Schema, format: str, path: Path) -> None:
    writers: dict[str, Callable[[_Table], None]] = {
        "csv": lambda table: _write_csv(table, path, ","),
        "tsv": lambda table: _write_csv(table, path, "\t"),
        "jsonl": lambda table: _write_json_lines(table, path),
        "xlsx": lambda table: _write_workbook(table, path),
        "parquet": lambda table: write_parquet(table.frames(), table.schema, path),
    }
    writers[format](_Table(batches, added))


def as_frame(batches: Iterable[pl.DataFrame], added: pl.Schema) -> pl.DataFrame:
    table = _Table(batches, added)
    return pl.concat([pl.DataFrame(schema=table.schema), *table.frames()])


def _rows(batch: pl.DataFrame) -> list[Row]:
    """A format that has no fields gives its documents' own columns."""
    plain = batch.select("id", "title", "text", "tags").iter_rows(named=True)
    return [
        {str(name): _plain(value) for name, value in (record or own).items()}
        for record, own in zip(batch["record"].to_list(), plain, strict=True)
    ]


def _add(rows: list[Row], batch: pl.DataFrame, added: pl.Schema) -> None:
    keys = present(added, dict.fromkeys(name for row in rows for name in row))
    for name, dtype in added.items():
        key = keys.get(name, name)
        for row, cell in zip(rows, typed_cells(batch[name], dtype), strict=True):
            row[key] = in_place_of(row.get(key), cell) if name in keys else cell


def _plain(value: Any) -> Any:
    """Python's own type for one of pandas' or NumPy's, and None for a missing value."""
    if type(value) is str:
        return value
    if is_blank(value):
        return None
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime(warn=False)
    return value.tolist() if hasattr(value, "tolist") else value


def _type_of(values: list[Any]) -> pl.DataType:
    """String for values that share no other type."""
    kinds = set(map(type, values)) - {type(None)}
    if dict in kinds or (len(kinds) > 1 and kinds != {int, float}):
        return pl.String()
    try:
        dtype = pl.Float64() if float in kinds else pl.Series(values).dtype
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return pl.String()
    return pl.String() if dtype == pl.Object else dtype


def _common(types: set[pl.DataType]) -> pl.DataType:
    known = (types - {pl.Null(), pl.List(pl.Null)}) or (types - {pl.Null()})
    if known == {pl.Int64(), pl.Float64()}:
        return pl.Float64()
    dtype = known.pop() if len(known) == 1 else pl.String()
    return pl.List(pl.String) if dtype == pl.List(pl.Null) else dtype


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "; ".join(value)
    elif isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).encode(errors="replace").decode()


def _write_csv(table: _Table, path: Path, delimiter: str) -> None:
    marked = 0

    def cell(value: Any) -> str:
        nonlocal marked
        text = _text(value)
        if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            marked += 1
            return "'" + text
        return text

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(cell, table.names))
        writer.writerows(map(cell, row) for row in table.rows())
    if marked:
        warn(f"An apostrophe keeps a spreadsheet from running {counted(marked, 'cell')}.")


def _write_json_lines(table: _Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for part in table.parts():
            for row in part:
                finite = {name: None if _is_not_finite(v) else v for name, v in row.items()}
                print(json.dumps(finite, ensure_ascii=False, default=str), file=file)


def _is_not_finite(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _write_workbook(table: _Table, path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    if table.height >= LAST_ROW or len(table.names) > LAST_COLUMN:
        raise FirthError("There are more rows or columns than a sheet holds. Write a CSV file.")
    # After a failure, XlsxWriter leaves its temporary files behind and its archive open.
    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="firth-") as folder:
        try:
            _pack_workbook(table, archive, folder)
        except FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(archive.getbuffer())


def _pack_workbook(table: _Table, archive: io.BytesIO, folder: str) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": folder}) as book:
        sheet = book.add_worksheet()
        patterns = {"date": "yyyy-mm-dd", "time": "hh:mm:ss", "datetime": "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": each}) for kind, each in patterns.items()}
        for number, row in enumerate(chain([table.names], table.rows())):
            for column, value in enumerate(row):
                if type(value).__name__ in formats and _fits_excel(value):
                    sheet.write_datetime(number, column, value, formats[type(value).__name__])
                elif isinstance(value, int | float) and abs(value) < _EXACT_IN_EXCEL:
                    sheet.write(number, column, value)
                elif text := _text(value):
                    check_cell_length(text, number)
                    sheet.write_string(number, column, text)


def _fits_excel(value: date | time) -> bool:
    """Excel has no time zones or microseconds, and its calendar is right from March 1900 on."""
    if isinstance(value, datetime | time) and (value.tzinfo or value.microsecond % 1000):
        return False
    return isinstance(value, time) or (value.year, value.month) >= (1900, 3)
