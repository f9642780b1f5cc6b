"""A document, and the table in which a batch of them travels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from firth.corpus.limits import MAX_TAG_LENGTH, TAG_TOO_LONG

SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "title": pl.String(),
        "text": pl.String(),
        "tags": pl.List(pl.String),
        "group": pl.String(),  # Documents that share it stay on one side of a split.
        "weight": pl.Float32(),  # How much the document counts.
    }
)
"""The columns of a batch. None of them holds a null."""

BATCH_BYTES = 4 * 2**20
# Polars builds a list column far faster from joined strings than from Python lists.
JOINER = "\0"


@dataclass(frozen=True, slots=True)
class Document:
    """One text as it was read, markup included."""

    id: str = ""
    title: str = ""
    text: str = ""
    tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.tags, list):
            object.__setattr__(self, "tags", tuple(self.tags))


class BadRow(Exception):
    """Why one row can't be a document; the reader adds the file and the line."""


def join_tags(tags: Iterable[str]) -> str:
    """Pack one document's tags for `make_batch`."""
    tags = list(filter(None, map(str.strip, tags)))
    joined = JOINER.join(tags)
    if len(joined) > MAX_TAG_LENGTH and max(map(len, tags)) > MAX_TAG_LENGTH:
        raise BadRow(TAG_TOO_LONG)
    if tags and joined.count(JOINER) >= len(tags):
        raise BadRow("a tag holds a NUL character")
    return joined


Column = Sequence[str | None] | pl.Series | None


def make_batch(
    numbers: Sequence[int] | pl.Series,
    text: Column,
    *,
    prefix: str = "",
    id: Column = None,
    title: Column = None,
    tags: Column = None,
    group: Column = None,
) -> pl.DataFrame:
    """Build a batch. A document with no id is named by `prefix` and its number."""
    given = {"id": id, "title": title, "text": text, "tags": tags, "group": group}
    frame = pl.DataFrame(
        [pl.Series("number", numbers, pl.Int64)]
        + [_strings(name, values, len(numbers)) for name, values in given.items()]
    )
    own_id = pl.coalesce(_unless_empty("id"), prefix + pl.col("number").cast(pl.String))
    return frame.select(
        id=own_id,
        title=pl.col("title").fill_null(""),
        text=pl.col("text").fill_null(""),
        tags=_unless_empty("tags")
        .str.normalize("NFC")
        .str.split(JOINER)
        .list.unique(maintain_order=True)
        .fill_null([]),
        group=pl.coalesce(_unless_empty("group"), own_id),
        weight=1,
    ).cast(SCHEMA)


def _strings(name: str, values: Column, length: int) -> pl.Series:
    if values is None:
        return pl.Series(name, [], pl.String).clear(length)
    return pl.Series(name, values, pl.String)


def _unless_empty(name: str) -> pl.Expr:
    return pl.when(pl.col(name) != "").then(pl.col(name))
