"""Write tags as a column's other cells have them: with its separator, as a list, or as marks."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from numbers import Real
from typing import Any, TypeVar

import polars as pl

from firth.corpus.columns.cells import as_text, is_blank, is_list
from firth.corpus.columns.keys import Key, Record, name_of
from firth.corpus.columns.marks import mark_of
from firth.corpus.context import ReadContext
from firth.corpus.document import JOINER, Batches
from firth.corpus.options import NO_TAG
from firth.corpus.parts.reading import map_input
from firth.runtime.parallel import Executor

Cell = str | list[str]
"""As the writers take it: text whatever the column's type, and empty to clear the cell."""
Item = TypeVar("Item")

_MOST_EXAMPLES = 5000
_WHOLE = r"0|-?[1-9]\d{0,14}"
_FITS: dict[pl.DataType, str] = {
    pl.Boolean(): "(?i:true|false)",
    pl.Int64(): _WHOLE,
    pl.Float64(): rf"{_WHOLE}|-?\d+\.\d+",
}


Examples = list[tuple[Record, list[str]]]


def first_examples(executor: Executor, context: ReadContext, batches: Batches) -> Examples:
    """The first rows that have tags in their cells, whoever wrote them."""
    found = map_input(executor, _examples_in, context, batches)
    return list(islice(chain.from_iterable(found), _MOST_EXAMPLES))


def _examples_in(batches: Batches) -> Examples:
    rows = [
        (record, tags.split(JOINER))
        for batch in batches
        if "cells" in batch
        for record, tags in zip(batch["cells"], batch["cell_tags"], strict=True)
        if tags not in ("", NO_TAG)
    ]
    return rows[:_MOST_EXAMPLES]


class Convention:
    def __init__(
        self, context: ReadContext, keys: list[Key], rows: Examples, names: Mapping[str, str],
        one_each: bool,
    ) -> None:  # fmt: skip
        """`names` has the name of each of the tagger's tags, which the column may hold instead."""
        self._keys = keys
        cells = [record.get(key) for record, _ in rows for key in keys]
        filled = [cell for cell in cells if is_list(cell) or not is_blank(cell)]
        used, known = [tag for _, tags in rows for tag in tags], set(names.values())
        by_name = sum(tag in known for tag in used) > sum(tag in names for tag in used)
        self._names = names if by_name else {}
        self._codes = {name: code for code, name in context.class_names.get(keys[0], {}).items()}
        self._marks = None
        if "marks" in context.fields:
            signs = [(mark_of(c), as_text("tags", c)) for c in cells if mark_of(c) in (0, 1)]
            self._marks = [_commonest((s for m, s in signs if m == n), str(n)) for n in (0, 1)]
        separator = context.options.tag_separator
        self._pattern = _pattern(rows, keys, None if separator == "none" else separator)
        self.dtype = _type_of(filled, is_sheet=context.detected.format == "xlsx")
        # With no example, each format writes several tags in its own way.
        if not (filled or separator or one_each or self._marks) and len(keys) == 1:
            self.dtype = pl.List(pl.String)

    def spelled(self, tags: list[str]) -> list[str]:
        """By their names, if the column has those."""
        return [self._names.get(tag, tag) for tag in tags]

    def cells(self, tags: list[str]) -> list[Cell] | None:
        """One for each column. None if the columns can't hold these tags."""
        items, width = [self._codes.get(tag, tag) for tag in tags], len(self._keys)
        if self._marks and tags:
            has = [name_of(key) in tags for key in self._keys]
            return [self._marks[each] for each in has] if sum(has) >= len(tags) else None
        # Numbered columns take a tag each, and the last takes all that are left.
        parts = [*(items[at : at + 1] for at in range(width - 1)), items[width - 1 :]]
        if isinstance(self.dtype, pl.List):
            return list(parts) if _fit(items, self.dtype.inner) else None
        joined = [self._joined(part) if part else "" for part in parts]
        return list(joined) if _fit(filter(None, joined), self.dtype) else None

    def _joined(self, tags: list[str]) -> str:
        start, between, end = self._pattern
        if (quote := start[-1:]) in ("'", '"'):
            tags = [tag.replace("\\", "\\\\").replace(quote, "\\" + quote) for tag in tags]
        return start + between.join(tags) + end


def _pattern(rows: Examples, keys: list[Key], separator: str | None) -> tuple[str, str, str]:
    """What most often stands before a cell's tags, between them and after them."""
    cells = [(record.get(keys[0]), tags) for record, tags in rows]
    around = [own for cell, tags in cells if isinstance(cell, str) and (own := _around(cell, tags))]
    start, end = _commonest(((own[0], own[-1]) for own in around), ("", ""))
    usual = "><" if start == "<" else f"{end[:-1]}, {start[1:]}" if start else "; "
    return start, _commonest((s for own in around for s in own[1:-1]), separator or usual), end


def _around(cell: str, tags: list[str]) -> list[str]:
    """The signs around the tags; none if the cell holds more. A star says something of one tag."""
    signs, rest = [], cell.strip()
    for tag in tags:
        before, found, rest = rest.partition(tag)
        if not found:
            return []
        signs.append(before)
    signs = [sign.replace("*", "") for sign in (*signs, rest)]
    return [] if any(map(str.isalnum, "".join(signs))) else signs


def _type_of(cells: list[Any], *, is_sheet: bool) -> pl.DataType:
    """A sheet's numbers are read as text."""
    if 2 * len(lists := [cell for cell in cells if is_list(cell)]) > len(cells):
        return pl.List(_type_of([item for cell in lists for item in cell], is_sheet=False))
    if cells and all(type(cell).__name__ in ("bool", "bool_") for cell in cells):
        return pl.Boolean()
    if cells and (is_sheet or all(isinstance(cell, Real) for cell in cells)):
        texts = [as_text("tags", cell) for cell in cells]
        kinds = [pl.Int64()] if is_sheet else [pl.Int64(), pl.Float64()]
        return next((kind for kind in kinds if _fit(texts, kind)), pl.String())
    return pl.String()


def _fit(texts: Iterable[str], dtype: Any) -> bool:
    return dtype not in _FITS or all(re.fullmatch(_FITS[dtype], text) for text in texts)


def _commonest(items: Iterable[Item], default: Item) -> Item:
    counts = Counter(items)
    return max(counts, key=counts.__getitem__, default=default)
