"""Records with named fields, from any format, turned into batches of documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from firth.corpus.columns import tag_strings
from firth.corpus.columns.cells import (
    Faults,
    converted,
    is_blank,
    joined_series,
    text_series,
    texts_of,
    weight_of,
)
from firth.corpus.columns.choice import SAMPLE, choose_fields, free_columns, require_fields
from firth.corpus.columns.fields import USUAL, conditions, further_fields, match_fields
from firth.corpus.columns.filled.setting_aside import without_filled
from firth.corpus.columns.filled.stamps import added_among
from firth.corpus.columns.keys import (
    Key,
    Nested,
    Numbered,
    Record,
    cells_of,
    folded,
    name_of,
    root_of,
)
from firth.corpus.columns.profile import abridged, profile_of
from firth.corpus.columns.remembered import recall
from firth.corpus.columns.tag_column import TagColumn
from firth.corpus.columns.verdicts import accepted_only
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.document import JOINER, SCHEMA, Batches, make_batch

RecordBlocks = Iterator[tuple[Sequence[int], Sequence[Record]]]
"""About a batch of records at a time, after the line or row of each."""
PlacedRows = Iterable[tuple[int, Any]]
Parse = Callable[[Any], Record | str]
"""Gives a row's record, or the reason why a sound row is left out, or raises BadRow."""

_MOST_ROWS = 20_000
_FEWEST_TO_SETTLE = 100  # records; fewer than SAMPLE, since they may be large
_NO_PARENT = ["0", "0.0", "-1", "-1.0"]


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


def settle_fields(context: ReadContext, keys: list[Key], sample: Sequence[Record]) -> list[Key]:
    """Choose the fields, and return the keys that later records need to have.

    A table calls this before it gives any record, so that it can leave out the other columns.
    """
    recall(context, keys)
    sample = abridged(sample)
    context.fields = choose_fields(context, keys, sample)
    context.keys, context.sample = keys, sample
    return needed_keys(context)


def needed_keys(context: ReadContext) -> list[Key]:
    keys = context.keys
    used = [*chain(*context.fields.values()), *further_fields(context, keys).values()]
    used += [key for added in added_among(keys).values() for key in added.values()]
    needed = set(map(root_of, used))
    return [key for key in keys if context.keep_records or key in needed]


class _RecordReader:
    def __init__(self, context: ReadContext, blocks: Callable[[ReadContext], RecordBlocks]) -> None:
        self.context, self.blocks = context, blocks
        self.names: dict[Key, None] = context.names
        self.tag_columns: dict[Key, TagColumn] = {}

    def batches(self) -> Batches:
        parts = self.parts()
        if (first := next(parts, None)) is None:
            return
        parts = chain([first], parts)
        if "verdict" in first and "tags" in first and not self.context.span:
            again = _RecordReader(self.context.preview(), self.blocks).parts()
            parts = accepted_only(self.context, parts, again)
        yield from (make_batch(self.context, rows) for rows in parts)

    def parts(self) -> Iterator[pl.DataFrame]:
        places: list[int] = []
        records: list[Record] = []
        for more_places, more_records in self.blocks(self.context):
            places += more_places
            records += more_records
            if records and (self.names or len(records) >= _FEWEST_TO_SETTLE):
                yield self._rows(places, records)
                places, records = [], []
        if records:
            yield self._rows(places, records)
        if self.names and not (self.context.span and self.context.span.end_line):
            self._require_fields()

    def _rows(self, places: list[int], records: list[Record]) -> pl.DataFrame:
        self._learn_fields(records)
        self._warn_of_other_tags(places, records)
        bad = self._lacking_text(records)
        roles = (role for role in self.context.fields if role != "marks")
        columns = {role: self._series(role, places, records, bad) for role in roles}
        if self.context.feature_fields:
            columns["fields"] = self._feature_values(records)
        if self.context.keep_records:
            columns["record"] = pl.Series(records, dtype=pl.Object)
        rows = pl.DataFrame({"place": places, **columns})
        rows = rows.with_row_index("number", self.context.records + 1)
        if self.context.keep_cells:
            tags = pl.col("tags").fill_null("") if "tags" in rows else pl.lit("")
            rows = rows.with_columns(cells=pl.Series(records, dtype=pl.Object), cell_tags=tags)
        rows = without_filled(self.context, rows, records, list(self.names))
        self.context.records += len(records)
        unpicked = self._unpicked(records)
        self.context.skip("not picked by --where", len(unpicked))
        for row in sorted(bad.keys() - unpicked):
            self.context.bad_row(places[row], *bad[row])
        if bad or unpicked:
            rows = rows.remove(pl.int_range(pl.len()).is_in([*bad, *unpicked]))
        if "weight" in rows:
            self.context.skip("weight of 0", int((rows["weight"] == 0).sum()))
            rows = rows.filter(pl.col("weight") > 0)
        self.context.filled += int(rows["filled"].sum()) if "filled" in rows else 0
        return rows

    def _series(
        self, role: str, places: list[int], records: list[Record], bad: Faults
    ) -> pl.Series:
        keys = self.context.fields[role]
        if role == "tags":
            parts = [self._tags(k).joined(self._cells(records, k), places, bad) for k in keys]
            return joined_series(parts, JOINER)
        if role == "weight":
            # Spreadsheets put semicolons between cells where a comma is the decimal sign.
            comma = self.context.detected.delimiter == tag_strings.describe(";")
            cells = self._cells(records, keys[0])
            return converted(cells, lambda _, cell: weight_of(cell, comma), bad, SCHEMA[role])
        texts = joined_series(
            [text_series(role, self._cells(records, k), bad) for k in keys], "\n\n"
        )
        if role == "group" and folded(keys[0]).startswith("parent") and not self._counts_from_0():
            return texts.replace(_NO_PARENT, None)
        return texts

    def _counts_from_0(self) -> bool:
        """Whether 0 is a document's id, and an empty cell stands for no parent."""
        fields, sample = self.context.fields, self.context.sample
        ids, parents = (cells_of(sample, fields.get(role, [None])[0]) for role in ("id", "group"))
        return ["0"] in map(texts_of, ids) and any(map(is_blank, parents))

    def _tags(self, key: Key) -> TagColumn:
        def look_ahead() -> Iterator[Any]:
            for _, records in self.blocks(self.context.preview()):
                yield from self._cells(records, key)

        if key not in self.tag_columns:
            self.tag_columns[key] = TagColumn(self.context, key, look_ahead)
        return self.tag_columns[key]

    def _further(self, records: list[Record], name: str) -> Iterator[list[str]]:
        """Each record's values in a field that picks rows or is a feature."""
        return map(
            texts_of, self._cells(records, further_fields(self.context, self.names).get(name))
        )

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

    def _learn_fields(self, records: Sequence[Record]) -> None:
        """The first records settle the fields; one that they all lack is taken when it comes."""
        context, is_first = self.context, not self.names
        if is_first:
            if not context.keys:
                sample = records[:SAMPLE]
                settle_fields(context, list(dict.fromkeys(chain.from_iterable(sample))), sample)
            self.names |= dict.fromkeys(context.keys)
        new = [key for key in dict.fromkeys(chain.from_iterable(records)) if key not in self.names]
        if new:
            self.names |= dict.fromkeys(new)
            having = [record for record in records if not record.keys().isdisjoint(new)]
            chosen = choose_fields(context, list(self.names), abridged(having[:SAMPLE]))
            taken = set(chain(*context.fields.values()))
            context.fields |= {
                role: keys
                for role, keys in chosen.items()
                if role not in context.fields and taken.isdisjoint(keys)
            }
        if is_first or new:
            self._describe_fields()
        if is_first:
            for key in context.fields.get("text", ()):
                self._cells(records, key)
            if not self._has_text():
                self._require_fields()

    def _has_text(self) -> bool:
        fields, named = self.context.fields, self.context.options.text_field
        texts = [
            k for k in fields.get("text", ()) if root_of(k) is k or k in self.context.filled_paths
        ]
        return bool(texts) or ("title" in fields and not named)

    def _require_fields(self) -> None:
        require_fields(self.context, list(self.names), self.context.sample)

    def _describe_fields(self) -> None:
        context, fields = self.context, self.context.fields
        if len(self.names) > len(context.layout.names):
            context.layout.names = list(self.names)
        context.detected.fields = {
            role: ", ".join(dict.fromkeys(map(name_of, fields[role])))
            for role in (*USUAL, "verdict")
            if role in fields
        }
        free = free_columns(context, profile_of(self.names, context.sample), fields)
        spelled = {folded(key) for own in fields.values() for key in own}
        left = (
            k
            for k, c in free.items()
            if folded(k) not in spelled and (c.cells or type(k) is not Numbered)
        )
        context.detected.unused = list(dict.fromkeys(map(name_of, left)))

    def _spellings(self, key: Key) -> list[Key]:
        """Files that were joined may write one field's name in several letter cases."""
        if type(key) is not str:
            return [key]
        others = (n for n in self.names if type(n) is str and n != key)
        return [key, *(name for name in others if folded(name) == folded(key))]

    def _cells(self, records: Sequence[Record], key: Key) -> list[Any]:
        if len(names := self._spellings(key)) > 1:
            return [next((r[n] for n in names if n in r), None) for r in records]
        cells = cells_of(records, key)
        if isinstance(key, Nested) and any(cell is not None for cell in cells):
            self.context.filled_paths.add(key)
        return cells

    def _lacking_text(self, records: list[Record]) -> Faults:
        """A record may lack its text if it has a title, unless the text has another name there."""
        fields, options = self.context.fields, self.context.options
        own, titles = (
            [name for key in keys for name in self._spellings(root_of(key))]
            for keys in (fields.get("text") or fields["title"], fields.get("title", ()))
        )
        bad: Faults = {}
        for row in [row for row, record in enumerate(records) if own[0] not in record]:
            names = records[row].keys()
            if names.isdisjoint(own) and (
                names.isdisjoint(titles) or "text" in match_fields(names, options)
            ):
                bad[row] = (f"it has no field {name_of(own[0])!r}",)
        return bad

    def _warn_of_other_tags(self, places: list[int], records: list[Record]) -> None:
        """Files that were joined may call the tags by two names, of which one is read."""
        if "tags" not in self.context.fields or self.context.options.tag_field:
            return
        own = [n for key in self.context.fields["tags"] for n in self._spellings(root_of(key))]
        for name in [n for n in self.names if folded(n) in USUAL["tags"] and n not in own]:
            for place, record in zip(places, records, strict=True):
                if name in record and record.keys().isdisjoint(own):
                    self.context.warn(
                        f"tags are read from {own[0]!r}, so {self.context.unit} {place}, which has "
                        f"only {name!r}, gets none. To read both, give --tag-field for each.",
                        kind="other tags",
                    )
                    return
