"""Parquet files, of which only the columns that have a role are read."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.memory import frame_blocks
from firth.corpus.records import Block
from firth.corpus.source import Source


def parquet_blocks(source: Source) -> Iterator[Block]:
    source.unit = "row"
    with source.explained(), source.path.open("rb") as file:
        # Some older writers don't mark their text as UTF-8.
        table = pl.scan_parquet(file).cast({pl.Binary: pl.String})
        yield from frame_blocks(source, table)
