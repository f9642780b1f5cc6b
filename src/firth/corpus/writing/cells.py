"""Added columns as the cells of a spreadsheet."""

import math
from collections.abc import Iterable
from typing import Any

import polars as pl

from firth.corpus.columns.keys import Key, key_named, keys_of

FORMULA_START = r"^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]"
"""A spreadsheet runs a CSV cell that starts so. An apostrophe before it makes it text."""
NEGATIVE = r"-[\d.,]*(?:[eE][+-]?\d+)?"  # which needs none


def with_joined_lists(columns: pl.DataFrame) -> pl.DataFrame:
    return columns.with_columns(pl.selectors.by_dtype(pl.List(pl.String)).list.join("; "))


def csv_cells(columns: pl.DataFrame, delimiter: str, quote: str) -> pl.DataFrame:
    """As a CSV file has them. Nulls stay."""
    columns = with_joined_lists(columns)
    cells, quote = [], quote if len(quote) == 1 else '"'
    for at, dtype in enumerate(columns.dtypes):
        cell = pl.nth(at)
        if dtype == pl.String:
            runs = cell.str.contains(FORMULA_START) & ~cell.str.contains(f"^{NEGATIVE}$")
            cell = pl.when(runs).then("'" + cell).otherwise(cell)
        else:
            cell = cell.cast(pl.String).replace("NaN", "")
            if delimiter == ";":  # where spreadsheets write that, a comma is the decimal sign
                cell = cell.str.replace(".", ",", literal=True)
        quoted = quote + cell.str.replace_all(quote, 2 * quote, literal=True) + quote
        needs_quotes = cell.str.contains_any([delimiter, quote, "\n", "\r", ";", "\t"])
        cells.append(pl.when(needs_quotes).then(quoted).otherwise(cell).alias(str(at)))
    return columns.select(cells)


def present(added: Iterable[str], names: Iterable[Any]) -> dict[str, Key]:
    """The key of each of these columns that a file has already."""
    keys = keys_of(names)
    return {name: key for name in added if (key := key_named(name, keys)) in keys}


def given_type(dtype: Any) -> pl.DataType:
    """Whole numbers and truth values come as text, which can be empty without being null."""
    if isinstance(dtype, pl.List):
        return pl.List(pl.String)
    return pl.Float64() if dtype.is_float() else pl.String()


def typed_cells(column: pl.Series, dtype: Any) -> list[Any]:
    """As Python's values, with None to leave a cell and "" to clear it."""

    def typed(cell: Any, dtype: Any) -> Any:
        if isinstance(cell, list):
            return [typed(item, dtype.inner) for item in cell]
        if cell is None or cell == "":
            return cell
        if dtype == pl.Boolean:
            return cell.lower() == "true"
        return "" if isinstance(cell, float) and math.isnan(cell) else dtype.to_python()(cell)

    cells = column.to_list()
    is_plain = column.dtype == dtype and not (dtype.is_float() and column.is_nan().any())
    return cells if is_plain else [typed(cell, dtype) for cell in cells]


def in_place_of(old: Any, new: Any) -> Any:
    """One of `typed_cells`, in a format where an emptied cell holds a null."""
    if new is None:
        return old
    return None if new == "" and not (isinstance(old, str) and not old) else new
