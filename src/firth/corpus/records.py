"""Records with named fields, from any format, turned into batches of documents."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from itertools import chain
from numbers import Number
from typing import Any

import polars as pl

from firth.corpus import tag_strings
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.document import (
    JOINER,
    MAX_DOCUMENT_BYTES,
    SCHEMA,
    TOO_LONG,
    Batches,
    join_tags,
    make_batch,
)
from firth.corpus.fields import (
    USUAL,
    conditions,
    folded,
    further_fields,
    match_fields,
    require_fields,
)
from firth.corpus.weights import weight_of

Record = Mapping[Any, Any]
RecordBlocks = Iterator[tuple[Sequence[int], Sequence[Record]]]
"""About a batch of records at a time, after the line or row of each."""
PlacedRows = Iterable[tuple[int, Any]]
Parse = Callable[[Any], Record | str]
"""Gives a row's record, or the reason why a sound row is left out, or raises BadRow."""
Faults = dict[int, tuple[str, ...]]
"""The arguments of a BadRow for each row of a batch that can't be read."""

_MOST_ROWS = 20_000
# How many records settle the fields, and how many cells the tags' separator. Chosen by hand.
_FIELD_SAMPLE = 100
_TAG_SAMPLE = 5000


def in_blocks(context: ReadContext, rows: PlacedRows, parse: Parse = dict) -> RecordBlocks:
    """Parse rows into records, and gather those into blocks of about a batch's size."""
    places, block, size = [], [], 0
    for place, row in rows:
        try:
            record = parse(row)
        except BadRow as problem:
            context.bad_row(place, *problem.args)
            continue
        if isinstance(record, str):
            context.skip(record)
            continue
        places.append(place)
        block.append(record)
        for value in record.values():
            if isinstance(value, str):
                size += len(value)
        if size >= context.batch_bytes or len(block) >= _MOST_ROWS:
            yield places, block
            places, block, size = [], [], 0
    if block:
        yield places, block


def read_rows(context: ReadContext, rows: PlacedRows, parse: Parse) -> Batches:
    """Read a format whose fields are fixed, so that `parse` gives the columns for `make_batch`."""
    for places, records in in_blocks(context, rows, parse):
        columns = {name: [record[name] for record in records] for name in records[0]}
        types = dict.fromkeys(columns, pl.String) | {"record": pl.Object}
        yield make_batch(context, pl.DataFrame(columns | {"place": places}, schema_overrides=types))


def reader_of(blocks: Callable[[ReadContext], RecordBlocks]) -> Callable[[ReadContext], Batches]:
    """Make a format's reader from a function that gives its records, with fields of any names."""
    return lambda context: _RecordReader(context, blocks).batches()


class _RecordReader:
    def __init__(self, context: ReadContext, blocks: Callable[[ReadContext], RecordBlocks]) -> None:
        self.context, self.blocks = context, blocks
        self.names: dict[Any, None] = {}  # Every name seen so far, in order.
        self.fields: dict[str, Any] = {}  # The name of each role's field.
        self.separator = context.options.tag_separator
        self.count = 0

    def batches(self) -> Batches:
        places: list[int] = []
        records: list[Record] = []
        for more_places, more_records in self.blocks(self.context):
            places += more_places
            records += more_records
            if records and (self.fields or len(records) >= _FIELD_SAMPLE):
                yield self._batch(places, records)
                places, records = [], []
        if records:
            yield self._batch(places, records)
        if self.names:
            require_fields(self.context, self.fields, self.names)

    def _batch(self, places: list[int], records: list[Record]) -> pl.DataFrame:
        self._learn_fields(records)
        self._warn_of_other_tags(places, records)
        cells = {role: self._column(records, role) for role in self.fields}
        bad = self._lacking_text(records, cells)
        columns = {role: self._series(role, column, places, bad) for role, column in cells.items()}
        if self.context.feature_fields:
            columns["fields"] = self._feature_values(records)
        if self.context.keep_records:
            columns["record"] = pl.Series(records, dtype=pl.Object)
        rows = pl.DataFrame({"place": places, **columns}).with_row_index("number", self.count + 1)
        self.count += len(records)
        unpicked = self._unpicked(records)
        self.context.skip("not picked by --where", len(unpicked))
        for row in sorted(bad.keys() - unpicked):
            self.context.bad_row(places[row], *bad[row])
        if bad or unpicked:
            rows = rows.remove(pl.int_range(pl.len()).is_in([*bad, *unpicked]))
        if "weight" in rows:
            self.context.skip("weight of 0", int((rows["weight"] == 0).sum()))
            rows = rows.filter(pl.col("weight") > 0)
        return make_batch(self.context, rows)

    def _further(self, records: list[Record], name: str) -> Iterator[list[str]]:
        """Each record's values in a field that picks rows or is a feature."""
        own = further_fields(self.context, self.names).get(name)
        return (_values(record.get(own)) for record in records)

    def _unpicked(self, records: list[Record]) -> set[int]:
        return {
            row
            for name, wanted in conditions(self.context.options).items()
            for row, values in enumerate(self._further(records, name))
            if wanted.isdisjoint(map(str.casefold, values or [""]))
        }

    def _feature_values(self, records: list[Record]) -> pl.Series:
        columns = [
            [[f"{name}={value}" for value in values] for values in self._further(records, name)]
            for name in self.context.feature_fields
        ]
        return pl.Series([JOINER.join(chain(*row)) for row in zip(*columns, strict=True)])

    def _series(self, role: str, cells: list[Any], places: list[int], bad: Faults) -> pl.Series:
        if role == "weight":
            # Spreadsheets put semicolons between cells where a comma is the decimal sign.
            comma = self.context.detected.delimiter == tag_strings.describe(";")
            return _converted(cells, lambda _, cell: weight_of(cell, comma), bad, SCHEMA[role])
        return self._tags(cells, places, bad) if role == "tags" else _texts(role, cells, bad)

    def _learn_fields(self, records: Sequence[Record]) -> None:
        """The first records settle the fields; one that they all lack is taken when it comes."""
        options = self.context.options
        if not self.names:
            self.names = dict.fromkeys(chain.from_iterable(records[:_FIELD_SAMPLE]))
            self.fields = match_fields(self.names, options)
            if "text" not in self.fields and (options.text_field or "title" not in self.fields):
                require_fields(self.context, self.fields, self.names)
        for name in dict.fromkeys(chain.from_iterable(records)):
            if name not in self.names:
                self.names[name] = None
                self.fields = match_fields([name], options) | self.fields
        if len(self.names) > len(self.context.layout.names):
            self.context.layout.names = list(self.names)
        found = {role: str(self.fields[role]).strip() for role in USUAL if role in self.fields}
        self.context.detected.fields = found

    def _spellings(self, role: str) -> list[Any]:
        wanted = self.fields[role]
        return [wanted, *(n for n in self.names if n != wanted and folded(n) == folded(wanted))]

    def _column(self, records: Sequence[Record], role: str) -> list[Any]:
        name, *others = self._spellings(role)
        if not others:
            return [record.get(name) for record in records]
        return [next((r[n] for n in (name, *others) if n in r), None) for r in records]

    def _lacking_text(self, records: list[Record], cells: dict[str, list[Any]]) -> Faults:
        """A record may lack its text if it has a title, unless the text has another name there."""
        role = "text" if "text" in cells else "title"
        own, titles = self._spellings(role), self._spellings("title") if "title" in cells else []
        bad: Faults = {}
        for row in [row for row, cell in enumerate(cells[role]) if cell is None]:
            names = records[row].keys()
            if names.isdisjoint(own) and (
                names.isdisjoint(titles) or "text" in match_fields(names, self.context.options)
            ):
                bad[row] = (f"it has no field {str(own[0])!r}",)
        return bad

    def _warn_of_other_tags(self, places: list[int], records: list[Record]) -> None:
        """Files that were joined may call the tags by two names, of which one is read."""
        if "tags" not in self.fields or self.context.options.tag_field:
            return
        own = self._spellings("tags")
        for name in [n for n in self.names if folded(n) in USUAL["tags"] and n not in own]:
            for place, record in zip(places, records, strict=True):
                if name in record and record.keys().isdisjoint(own):
                    self.context.warn(
                        f"tags are read from {own[0]!r}, so {self.context.unit} {place}, which has "
                        f"only {name!r}, gets none. Rename the field, or pass --tag-field.",
                        kind="other tags",
                    )
                    return

    def _tags(self, cells: list[Any], places: list[int], bad: Faults) -> pl.Series:
        def joined(row: int, cell: Any) -> str:
            if type(cell) is list:
                try:
                    tags = join_tags(cell)
                    return tags if tags.isascii() else whole_characters(tags)
                except TypeError:
                    pass  # Some of its items are not strings.
            return join_tags(self._split(cell, places[row]))

        if folded(self.fields["tags"]) == "categories":
            cells = [tag_strings.split_categories(c) if type(c) is list else c for c in cells]
        return _converted(cells, joined, bad)

    def _split(self, cell: Any, place: int) -> list[str]:
        if isinstance(cell, set | frozenset):
            return sorted(_as_text("tags", tag) for tag in cell)
        if isinstance(cell, list | tuple | pl.Series) or getattr(cell, "ndim", 0) == 1:
            return [_as_text("tags", tag) for tag in cell]
        text, context = _as_text("tags", cell).strip(), self.context
        if text == tag_strings.EMPTY:
            return []
        if self.separator is None:
            if not tag_strings.may_hold_several(text):
                return [text]
            sample = self._tag_sample()
            self.separator = tag_strings.choose_separator(context, self.fields["tags"], sample)
        context.detected.tag_separator = tag_strings.describe(self.separator)
        if not context.options.tag_separator:
            tag_strings.warn_of_rival(context, place, text, self.separator)
        return tag_strings.split_tags(text, self.separator)

    def _tag_sample(self) -> list[str]:
        """Read ahead, so that the rows of one batch don't decide for the file."""
        several: list[str] = []
        singles: set[str] = set()
        for _, records in self.blocks(self.context.preview()):
            for cell in [c.strip() for c in self._column(records, "tags") if isinstance(c, str)]:
                if tag_strings.may_hold_several(cell):
                    several.append(cell)
                    if len(several) == _TAG_SAMPLE:
                        return [*several, *singles]
                elif cell and len(singles) < _TAG_SAMPLE:
                    singles.add(cell)
        return [*several, *singles]


def _values(cell: Any) -> list[str]:
    """A cell, or each item of a list, as text. Empty and nested values are left out."""
    values = []
    for item in cell if isinstance(cell, list | tuple) else [cell]:
        with suppress(BadRow):
            values.append(_as_text("field", item).replace(JOINER, " ").strip())
    return list(filter(None, values))


def _texts(role: str, cells: list[Any], bad: Faults) -> pl.Series:
    column = None
    if set(map(type, cells)) <= {str, type(None)}:
        with suppress(TypeError, UnicodeError):
            column = pl.Series(cells, dtype=pl.String)
    if column is None or column.estimated_size() > MAX_DOCUMENT_BYTES:
        column = _converted(cells, lambda _, cell: _as_text(role, cell), bad)
    return column.str.strip_chars() if role in ("id", "group") else column


def _converted(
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


def _as_text(role: str, value: Any) -> str:
    if isinstance(value, str):
        if len(value) > MAX_DOCUMENT_BYTES:
            raise BadRow(TOO_LONG)
        return str(value) if value.isascii() else whole_characters(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float):
        if abs(value) > 2**53:
            raise BadRow(f"its {role} is a number too large to keep exactly, unless it is quoted")
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, Number | date | time) or type(value).__name__ in ("UUID", "bool"):
        return str(value)
    if role == "text" and isinstance(value, list | tuple) and set(map(type, value)) <= {str}:
        return _as_text(role, " ".join(value))
    wanted = "strings or a list of them" if role == "tags" else "a string"
    raise BadRow(f"its {role} must be {wanted}, not {type(value).__name__}")


def whole_characters(text: str) -> str:
    """Join surrogate pairs. Half of one, as in a tweet that was cut short, becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
