"""A document's weight, from a number or from what a spreadsheet saves."""

import re
from typing import Any

import numpy as np

from firth.corpus.context import BadRow

_LEAST, _MOST = 1e-30, 1e30  # well within float32
_COMMA_DECIMAL = re.compile(r"(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?")
_COMMA_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def weight_of(cell: Any, decimal_comma: bool) -> float:
    """An empty cell gives 1. `decimal_comma` settles 1,250, which can be read in two ways."""
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return 1.0
    shown = f"it is {str(cell).strip()[:40]!r}"
    try:
        weight = float(_with_point(cell.strip(), decimal_comma) if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        weight = np.nan
    if isinstance(cell, bool | np.bool_) or not 0 <= weight <= _MOST:
        raise BadRow(f"its weight must be a number from 0 to {_MOST:g}", shown)
    return weight and max(weight, _LEAST)


def _with_point(text: str, decimal_comma: bool) -> str:
    decimal, thousands = _COMMA_DECIMAL.fullmatch(text), _COMMA_THOUSANDS.fullmatch(text)
    if decimal and thousands and not decimal_comma:
        fix = f"Write {text.replace(',', '.')} or {text.replace(',', '')}"
        raise BadRow("the comma in its weight may mark decimals or thousands", "", fix)
    if decimal:
        return text.replace(".", "").replace(",", ".")
    return text.replace(",", "") if thousands else text
