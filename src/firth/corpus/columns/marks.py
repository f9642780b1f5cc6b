"""Marks, which say of one tag whether a document has it: 0 and 1, yes and no, or a probability."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

from firth.corpus.columns.cells import is_blank, is_list, mostly
from firth.corpus.columns.keys import Key, Nested, name_of
from firth.corpus.columns.profile import Profile
from firth.corpus.context import ReadContext

LEAST = 0.5
"""A mark of at least this gives the tag."""

_WORDS = dict.fromkeys(["true", "yes", "y", "x", "✓", "✔", "wahr", "vrai", "ja", "oui"], 1.0)
_WORDS |= dict.fromkeys(["false", "no", "n", "-", "falsch", "faux", "nein", "non"], 0.0)
_WORDS |= {"t": 1.0, "f": 0.0}  # PostgreSQL's
_WORDS |= {"0": 0.0, "1": 1.0, "": 0.0}
_SIGNS = _WORDS.keys() - {"true", "false", "0", "1"}
_ITEM = re.compile(r"[^\s,;|\[\](){}]+")
_BITS = re.compile("[01]{5,}")  # shorter ones are as likely to be codes


def mark_of(cell: Any) -> float | None:
    """From 0 to 1, or None if the cell is no mark. An empty one is 0."""
    if is_blank(cell):
        return 0.0
    if isinstance(cell, str):
        text = cell.strip().lower()
        if text in _WORDS:
            return _WORDS[text]
        try:
            cell = float(text.replace(",", "."))
        except ValueError:
            return None
    is_number = isinstance(cell, Real) or type(cell).__name__ == "bool"
    return float(cell) if is_number and 0 <= cell <= 1 else None


def are_marks(cells: Iterable[Any]) -> bool:
    return all(mark_of(cell) is not None for cell in cells)


def mostly_marks(cells: Iterable[Any]) -> bool:
    return mostly(mark_of(cell) is not None for cell in cells)


def marks_in_a_row(cell: Any) -> list[float] | None:
    """One for each position, from a list or from text such as [1, 0, 0], 1 0 0 or 00100."""
    if isinstance(cell, str):
        cell = list(cell.strip()) if _BITS.fullmatch(cell.strip()) else _ITEM.findall(cell)
    if not is_list(cell) or not are_marks(cell):
        return None
    # Only a column says with a word such as x or no whether it has a tag. In a list, it is the tag.
    if any(isinstance(item, str) and item.lower() in _SIGNS for item in cell):
        return None
    return [mark_of(item) or 0.0 for item in cell]


def mark_columns(context: ReadContext, columns: Profile) -> list[Key]:
    """Two or more, or none. One alone is as likely to be a flag as a tag."""
    named = {
        k: c.cells for k, c in columns.items() if getattr(k, "name", not isinstance(k, Nested))
    }
    marks = [
        key
        for key, cells in named.items()
        if cells
        and mostly_marks(cells)
        and 2 * sum(mark_of(c) in (0, 1) for c in cells) >= len(cells)
    ]
    # A tagger that knows none of them is being given a file with flags of its own.
    are_foreign = context.known_tags and not any(name_of(k) in context.known_tags for k in marks)
    if len(marks) < 2 or are_foreign:
        return []
    # Where an empty cell stands for no, a rare tag may have no mark among the first rows.
    has_blanks = all(all(map(mark_of, named[key])) for key in marks)
    return [key for key, cells in named.items() if key in marks or (has_blanks and not cells)]
