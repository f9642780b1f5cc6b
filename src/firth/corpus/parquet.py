"""Parquet files, of which only the columns that have a role are read."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.memory import frame_blocks
from firth.corpus.records import Block
from firth.corpus.source import Source


def parquet_blocks(source: Source) -> Iterator[Block]:
    source.unit = "row"
    with source.explained():
        table = pl.scan_parquet(source.path.absolute(), glob=False, hive_partitioning=False)
        yield from frame_blocks(source, table)
