"""A cell of any type as text or as a weight, and a column of cells as a series."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, time
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from firth.corpus.context import BadRow
from firth.corpus.document import JOINER, MAX_DOCUMENT_BYTES, SCHEMA, TOO_LONG

Faults = dict[int, tuple[str, ...]]
"""The arguments of a BadRow for each record of a block that can't be read."""

_LEAST_WEIGHT, _MOST_WEIGHT = 1e-30, 1e30  # well within float32
_COMMA_DECIMAL = re.compile(r"(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?")
_COMMA_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def text_series(role: str, cells: list[Any], bad: Faults) -> pl.Series:
    column = None
    if set(map(type, cells)) <= {str, type(None)}:
        with suppress(TypeError, UnicodeError):
            column = pl.Series(cells, dtype=pl.String)
    if column is None or column.estimated_size() > MAX_DOCUMENT_BYTES:
        column = converted(cells, lambda _, cell: as_text(role, cell), bad)
    return column.str.strip_chars() if role in ("id", "group") else column


def converted(
    cells: list[Any],
    convert: Callable[[int, Any], Any],
    bad: Faults,
    dtype: pl.DataType = SCHEMA["text"],
) -> pl.Series:
    """Convert each cell, given with its row, and note in `bad` why any can't be."""
    values = [None] * len(cells)
    for row, cell in enumerate(cells):
        try:
            values[row] = convert(row, cell)
        except BadRow as problem:
            bad.setdefault(row, problem.args)
    return pl.Series(values, dtype=dtype)


def joined_series(columns: list[pl.Series], between: str) -> pl.Series:
    """Each row's cells that are not empty, one after another."""
    if len(columns) == 1:
        return columns[0]
    filled = [column.replace("", None) for column in columns]
    return pl.select(pl.concat_str(filled, separator=between, ignore_nulls=True)).to_series()


def as_text(role: str, value: Any) -> str:
    if isinstance(value, str):
        if len(value) > MAX_DOCUMENT_BYTES:
            raise BadRow(TOO_LONG)
        return str(value) if value.isascii() else whole_characters(value)
    if is_blank(value):
        return ""
    if isinstance(value, float):
        if abs(value) > 2**53:
            raise BadRow(f"its {role} is a number too large to keep exactly, unless it is quoted")
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, Number | date | time) or type(value).__name__ in ("UUID", "bool"):
        return str(value)
    if role == "text" and isinstance(value, list | tuple) and set(map(type, value)) <= {str}:
        return as_text(role, " ".join(value))
    wanted = "strings or a list of them" if role == "tags" else "a string"
    raise BadRow(f"its {role} must be {wanted}, not {type(value).__name__}")


def texts_of(cell: Any) -> list[str]:
    """A cell, or each item of a list, as text. Empty and nested values are left out."""
    values = []
    for item in cell if is_list(cell) else [cell]:
        with suppress(BadRow):
            values.append(as_text("field", item).replace(JOINER, " ").strip())
    return list(filter(None, values))


def weight_of(cell: Any, decimal_comma: bool) -> float:
    """An empty cell gives 1. `decimal_comma` settles 1,250, which can be read in two ways."""
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return 1.0
    shown = f"it is {str(cell).strip()[:40]!r}"
    try:
        weight = float(_with_point(cell.strip(), decimal_comma) if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        weight = np.nan
    if isinstance(cell, bool | np.bool_) or not 0 <= weight <= _MOST_WEIGHT:
        raise BadRow(f"its weight must be a number from 0 to {_MOST_WEIGHT:g}", shown)
    return weight and max(weight, _LEAST_WEIGHT)


def _with_point(text: str, decimal_comma: bool) -> str:
    decimal, thousands = _COMMA_DECIMAL.fullmatch(text), _COMMA_THOUSANDS.fullmatch(text)
    if decimal and thousands and not decimal_comma:
        fix = f"Write {text.replace(',', '.')} or {text.replace(',', '')}"
        raise BadRow("the comma in its weight may mark decimals or thousands", "", fix)
    if decimal:
        return text.replace(".", "").replace(",", ".")
    return text.replace(",", "") if thousands else text


def mostly(cases: Iterable[object]) -> bool:
    """A slip or two must not change how a whole column is read."""
    found = list(map(bool, cases))
    return len(found) - sum(found) <= max(len(found) >= 5, len(found) // 50)


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | pl.Series) or getattr(cell, "ndim", 0) == 1


def whole_characters(text: str) -> str:
    """Join surrogate pairs. Half of one, as in a tweet that was cut short, becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
