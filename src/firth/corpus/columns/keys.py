"""How a field is found in a record: by its name, its column's number, or a path into it."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from firth.corpus.columns.cells import is_list

Record = Mapping[Any, Any]
Key = Any
"""A record's own key, or a `Nested`."""

_OPENS_OBJECT = re.compile(r"""\s*\[?\s*\{\s*(?:"[^"]*"|'[^']*')\s*:""")


class Numbered(int):
    """The key of a column whose name is blank or already taken: its number, from 1."""

    name: str


@dataclass(frozen=True)
class Nested:
    """A field inside another, written as data.text."""

    root: Any
    steps: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join([str(self.root), *self.steps])


def keys_of(names: Iterable[Any]) -> list[Key]:
    """A different key for each of a table's columns."""
    keys: dict[Key, None] = {}
    for number, name in enumerate(names, 1):
        key = name
        if name == "" or name in keys:
            key = Numbered(number)
            key.name = str(name)
        keys[key] = None
    return list(keys)


def name_of(key: Key) -> str:
    return (key.name if isinstance(key, Numbered) and key.name else str(key)).strip()


def flag_value(key: Key) -> str:
    """What names this field in an option."""
    return str(int(key)) if isinstance(key, Numbered) else name_of(key)


def folded(key: Key) -> str:
    return name_of(key).strip("\ufeff").casefold().replace(" ", "_")


def stem_of(key: Key) -> str:
    """What tag1 and tag2 share, and the names that pandas and Polars give to repeats."""
    return re.sub(r"duplicated|[\W\d_]", "", folded(key))


def root_of(key: Key) -> Key:
    return key.root if isinstance(key, Nested) else key


def key_named(name: str, keys: list[Key]) -> Key | None:
    """The key that a user means: a name in any letter case, a column's number, or a path."""
    by_fold = {folded(key): key for key in reversed(keys)}
    if name in keys:
        return name
    if folded(name) in by_fold:
        return by_fold[folded(name)]
    if name.isdecimal():
        return keys[int(name) - 1] if 0 < int(name) <= len(keys) else None
    steps = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"\[\*?\]", "", name)).split(".")
    for cut in range(len(steps) - 1, 0, -1):
        if (root := folded(".".join(steps[:cut]))) in by_fold:
            return Nested(by_fold[root], tuple(steps[cut:]))
    return None


def cells_of(records: Iterable[Record], key: Key) -> list[Any]:
    if isinstance(key, Nested):
        return [_followed(record.get(key.root), key.steps) for record in records]
    return [record.get(key) for record in records]


def parsed(cell: Any) -> Any:
    """The objects that a table's cell holds as JSON, or as Python prints them; else the cell."""
    return literal(cell) if isinstance(cell, str) and _OPENS_OBJECT.match(cell) else cell


def literal(text: str) -> Any:
    """The value that JSON or Python writes so, or the text itself if neither does."""
    for parse in (json.loads, ast.literal_eval):
        failures = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return parse(text.strip())
    return text


def _followed(value: Any, steps: tuple[str, ...]) -> Any:
    """A step into a list is a position, or else is taken in each of its items."""
    if not steps:
        return value
    value, step = parsed(value), steps[0]
    if isinstance(value, Mapping):
        own = step if step in value else next((k for k in value if folded(k) == folded(step)), None)
        return _followed(value.get(own), steps[1:])
    if not is_list(value):
        return None
    if step.isdecimal():
        return _followed(value[int(step)], steps[1:]) if int(step) < len(value) else None
    found = [_followed(item, steps) for item in value if not is_list(item)]
    flat = (item for each in found for item in (each if is_list(each) else [each]))
    return [item for item in flat if item is not None] or None
