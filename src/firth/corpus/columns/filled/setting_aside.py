"""Read a row as untagged if its tags are those that `apply --fill` put there."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from firth.corpus.columns.filled.stamps import (
    Added,
    added_among,
    is_adopted,
    other_columns,
    stamp_of,
    words,
)
from firth.corpus.columns.keys import Key, Record
from firth.corpus.context import ReadContext


def without_filled(
    context: ReadContext, rows: pl.DataFrame, records: Sequence[Record], keys: list[Key]
) -> pl.DataFrame:
    """`rows` has a row for each record, with its tags joined. It gets the column `filled`."""
    if "tags" not in rows or not (earlier := added_among(keys).values()):
        return rows
    read = context.fields["tags"]

    @cache
    def are_unchanged(tags: str, column: str, filled: str) -> bool:
        now = words(tags)
        if not (others := other_columns(column, read, keys)):
            return now == words(filled)
        # The columns are now pooled with more. Or only some are read, where no change can be seen.
        is_among = len(others) > 1 or set(words(filled)) <= set(now)
        return is_among and not set(others).isdisjoint(read)

    def is_firths(record: Record, tags: str, added: Added) -> bool:
        if not (stamp := stamp_of(record, added)) or not stamp.filled:
            return False
        is_same = are_unchanged(tags, stamp.column, stamp.filled)
        return is_same and not is_adopted(stamp, record, added)

    filled = [
        bool(tags) and any(is_firths(record, tags, added) for added in earlier)
        for record, tags in zip(records, rows["tags"].to_list(), strict=True)
    ]
    rows = rows.with_columns(filled=pl.Series(filled, dtype=pl.Boolean))
    return rows.with_columns(tags=pl.when(~pl.col("filled")).then("tags"))
