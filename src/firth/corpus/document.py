"""A document, and the table in which a batch of them travels."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import polars as pl

from firth.corpus.context import BadRow, ReadContext

SCHEMA: dict[str, pl.DataType] = {
    "id": pl.String(),
    "title": pl.String(),
    "text": pl.String(),
    "tags": pl.List(pl.String),
    "group": pl.String(),  # Documents that share it stay on one side of a split.
    "weight": pl.Float32(),  # How much the document counts; above 0.
}
"""The columns of a batch, none of which holds a null. These follow them on request:
`fields` (NAME=VALUE for each feature, joined by JOINER), `place`, `record`, those of
`keep_cells`, and those that `Revisions` adds for decisions."""

Batches = Iterator[pl.DataFrame]
# Polars builds a list column far faster from joined strings than from Python lists.
JOINER = "\0"

# Limits, so that a damaged file is refused before it fills memory.
MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_TAG_LENGTH = 1000
TOO_LONG = f"a document is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB"
TAG_TOO_LONG = f"a tag is over the limit of {MAX_TAG_LENGTH:,} characters"
NUL_IN_TAG = "a tag holds a NUL character"


@dataclass(frozen=True)
class Document:
    """One text as it was read, markup included.

    Args:
        id: Its name in results. If it is empty, `firth.read` gives the document its number.
        title: Its heading, if it has one.
        text: Its body.
        tags: Its tags. A list becomes a tuple.
        group: Documents that share it stay on one side of a split.
        weight: How much it counts in training a tagger.

    Example:
        >>> Document(text="Steep it", tags=["tea"])
        Document(id='', title='', text='Steep it', tags=('tea',), group='', weight=1.0)
    """

    id: str = ""
    title: str = ""
    text: str = ""
    tags: tuple[str, ...] = ()
    _: KW_ONLY
    group: str = ""
    weight: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.tags, list):
            object.__setattr__(self, "tags", tuple(self.tags))


def record_of(document: Document) -> dict[str, Any]:
    """With its group and its weight, if it has them, under the names that reading looks for."""
    record = dict(vars(document))
    if group := record.pop("group"):
        record["_group"] = group
    if (weight := record.pop("weight")) != 1:
        record["_weight"] = weight
    return record


def join_tags(tags: Iterable[str]) -> str:
    """Pack one document's tags for `make_batch`."""
    tags = list(filter(None, map(str.strip, tags)))
    joined = JOINER.join(tags)
    if tags and joined.count(JOINER) >= len(tags):
        raise BadRow(NUL_IN_TAG)
    return joined


def make_batch(context: ReadContext, rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in the columns of SCHEMA that `rows` lacks. Its tags come joined by JOINER.

    `rows` also has each row's `place` in the input. A document with no id is named by that, or
    by its `number` if there is such a column. A span's batch still needs `with_ids`.
    """

    def given(name: str) -> pl.Expr:
        return pl.when(pl.col(name) != "").then(name) if name in rows else pl.lit(None, pl.String)

    if "tags" in rows and (rows["tags"].str.len_bytes() > MAX_TAG_LENGTH).any():
        lengths = pl.col("tags").str.split(JOINER).list.eval(pl.element().str.len_chars())
        rows = without_bad_rows(context, rows, lengths.list.max() > MAX_TAG_LENGTH, TAG_TOO_LONG)
    tags = given("tags").str.normalize("NFC").str.split(JOINER).list.unique(maintain_order=True)
    batch = rows.with_columns(
        number="number" if "number" in rows else "place",
        id=given("id"),
        title=given("title").fill_null(""),
        text=given("text").fill_null(""),
        tags=tags.fill_null([]),
        group=given("group"),
        weight=pl.col("weight") if "weight" in rows else pl.lit(1, SCHEMA["weight"]),
        fields=given("fields").fill_null(""),
    )
    further = *["fields"] * bool(context.feature_fields), *["place"] * context.keep_places
    batch = batch.select(*SCHEMA, *further, "number")
    if not context.span:
        batch = with_ids(batch, context.id_prefix)
    context.has_ids = context.has_ids or ("id" in rows and (rows["id"] != "").any())
    if context.keep_cells and "cells" in rows:
        batch = batch.hstack(rows["cells", "cell_tags"])
    if not context.keep_records:
        return batch
    records: Iterable[object] = (
        rows["record"] if "record" in rows else [{} for _ in range(rows.height)]
    )
    return batch.with_columns(pl.Series("record", records, pl.Object))


def with_ids(batch: pl.DataFrame, prefix: str, before: int = 0) -> pl.DataFrame:
    """`before` is how many records came before the one with the `number` 1."""
    number = pl.col("number").cast(pl.Int64) + before
    # Beside ids that are numbers, a row's number could be another row's id.
    may_clash = number <= pl.col("id").cast(pl.Int64, strict=False).max()
    name = prefix + pl.when(may_clash).then(pl.lit("#")).otherwise(pl.lit(""))
    own_id = pl.coalesce("id", name + number.cast(pl.String))
    return batch.with_columns(id=own_id, group=pl.coalesce("group", own_id)).drop("number")


def without_bad_rows(
    context: ReadContext, rows: pl.DataFrame, is_bad: pl.Expr, reason: str
) -> pl.DataFrame:
    for place in rows.filter(is_bad)["place"]:
        context.bad_row(place, reason)
    return rows.remove(is_bad)
