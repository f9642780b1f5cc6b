"""A job's rows as its file has them, in memory, with the user's own columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from typing import Any
from zipfile import ZipFile

import numpy as np
import polars as pl

import firth
from firth.corpus.columns.cells import texts_of, whole_characters
from firth.corpus.columns.keys import Key, Record, cells_of, flag_value, name_of
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, latest_pass, no_documents
from firth.corpus.decisions import Decision
from firth.corpus.document import JOINER
from firth.corpus.options import is_added_column
from firth.corpus.sheets.package import Package
from firth.errors import FirthError
from firth.features.passages import split_fields

_ROLES = "text", "title", "tags", "id"
_PREVIEWED_ROWS, _PREVIEWED_LETTERS, _MOST_COLUMNS = 6, 200, 200


class Sheet:
    """A row goes by its position here, which is also its place in the results of `apply`."""

    def __init__(self, parts: Sequence[tuple[pl.DataFrame, pl.DataFrame]], context: ReadContext):
        self.rows = pl.concat(rows for rows, _ in parts).rechunk()
        """A batch with `fields`, `place`, `own_id`, which may be null, and `has_text`."""
        cells = [own for _, own in parts]
        self.cells = pl.concat(cells, how="diagonal").drop("").fill_null("").rechunk()
        """The columns that have no role, as text."""
        self.unit, self.features = context.unit, list(context.feature_fields)
        self.names = {role: context.detected.fields.get(role, "") for role in _ROLES}
        self.has_text = self.rows["has_text"].to_numpy()

    def __len__(self) -> int:
        return self.rows.height

    def document(self, row: int) -> Decision:
        return next(self.documents([row]))

    def documents(self, rows: Sequence[int]) -> Iterator[Decision]:
        """What a decision on each row stores, apart from the tags."""
        own = self.rows["own_id", "title", "text", "fields", "tags"][rows]
        for id, title, text, fields, tags in own.iter_rows():
            yield Decision("tag", id, title, text, tuple(split_fields(fields)), seen=tuple(tags))

    def name_of(self, row: int) -> str:
        """What the user calls it."""
        id, place = self.rows["own_id"][row], self.rows["place"][row]
        return id or f"{self.unit.capitalize()} {place}"

    def by_position(self) -> pl.DataFrame:
        """The rows, each with its position as its id."""
        return self.rows.with_columns(id=pl.int_range(pl.len()).cast(pl.String))

    def numbered(self, rows: Any, tags: Iterable[Sequence[str]] | None = None) -> pl.DataFrame:
        """These rows for `read_numbered`, each with its position as its id."""
        rows, pairs = np.asarray(rows, np.int64), pl.col("fields").str.split(JOINER)
        own: pl.DataFrame = self.rows[rows]
        return own.select(
            *(
                pairs.list.filter(pl.element().str.starts_with(f"{name}="))
                .list.eval(pl.element().str.strip_prefix(f"{name}="))
                .alias(name)
                for name in self.features
            ),
            _id=pl.Series(rows).cast(pl.String),
            _title="title",
            _text="text",
            _group="group",
            _tags=pl.Series(list(map(JOINER.join, tags or [()] * len(rows))), dtype=pl.String)
            .str.split(JOINER)
            .list.filter(pl.element() != ""),
        )

    @cached_property
    def fingerprints(self) -> list[str]:
        """Of each row's text. They are stored, and Polars' hashes change with its version."""
        texts = self.rows["title"] + "\n" + self.rows["text"]
        return [blake2b(text.encode(), digest_size=8).hexdigest() for text in texts]

    @cached_property
    def searchable(self) -> pl.Series:
        columns = [*self.rows["own_id", "title", "text"], *self.cells]
        joined = pl.concat_str(columns, separator="\n", ignore_nulls=True)
        return pl.select(joined.str.to_lowercase()).to_series()

    @cached_property
    def own_columns(self) -> list[str]:
        """Without those of an earlier `apply`, which would give a suggestion away."""
        names = self.cells.columns
        return [name for name in names if not is_added_column(name, names)]


def read_numbered(rows: pl.DataFrame) -> Corpus:
    fields: dict[str, Any] = {f"{role}_field": f"_{role}" for role in ("id", "title", "text")}
    fields |= {"tag_separator": "none", "missing": "none"}
    return firth.read(rows, tag_field="_tags", group_field="_group", **fields)


def sheets_of(corpus: Corpus) -> Iterator[Sheet]:
    """The first rows at once, and then the whole if there are more."""
    parts = []
    for batch in corpus.batches(keep_blank=True, keep_records=True, keep_places=True):
        parts.append(_part(batch, latest_pass(corpus)[-1]))
        if len(parts) == 1:
            yield Sheet(parts, latest_pass(corpus)[0])
    if not parts:
        raise no_documents(corpus)
    if len(parts) > 1:
        yield Sheet(parts, latest_pass(corpus)[0])


def preview(corpus: Corpus) -> dict[str, Any]:
    """The first rows, and each column's role, also if no column could be taken for the text."""
    if not latest_pass(corpus):
        with suppress(FirthError):  # opening the file has said why
            next(corpus.batches(keep_records=True), None)
    context = latest_pass(corpus)[0]
    roles = {key: role for role in _ROLES for key in context.fields.get(role, ())}
    records = context.sample[:_PREVIEWED_ROWS]
    columns = [
        {
            "name": name_of(key),
            "field": flag_value(key),
            "role": roles.get(key, ""),
            "cells": [text[:_PREVIEWED_LETTERS] for text in _texts(records, key)],
        }
        for key in dict.fromkeys([*context.keys[:_MOST_COLUMNS], *roles])
    ]
    sheets = []
    if context.layout.sheet and context.detected.format == "xlsx":
        with ZipFile(context.path) as archive:
            sheets = [each.name for each in Package(archive).sheets()]
    return {"columns": columns, "sheets": sheets, "sheet": context.layout.sheet}


def _part(batch: pl.DataFrame, context: ReadContext) -> tuple[pl.DataFrame, pl.DataFrame]:
    records = batch["record"].to_list()
    used = {key for role in _ROLES for key in context.fields.get(role, ())}
    keys = [key for key in dict.fromkeys(chain.from_iterable(records)) if key not in used]
    cells = {"": [""] * batch.height}  # so that a table with no other column keeps its height
    for key in keys[:_MOST_COLUMNS]:
        name = flag_value(key) if name_of(key) in cells else name_of(key)
        cells[name] = _texts(records, key)
    rows = batch.drop("record").with_columns(
        fields="fields" if "fields" in batch else pl.lit(""),
        own_id="id" if context.has_ids else pl.lit(None, pl.String),
        has_text=pl.col("title").str.contains(r"\w") | pl.col("text").str.contains(r"\w"),
    )
    return rows, pl.DataFrame(cells, dict.fromkeys(cells, pl.String))


def _texts(records: Sequence[Record], key: Key) -> list[str]:
    return [
        cell
        if type(cell) is str and cell.isascii()
        else whole_characters("; ".join(texts_of(cell)))
        for cell in cells_of(records, key)
    ]
