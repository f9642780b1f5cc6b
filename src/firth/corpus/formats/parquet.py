"""Parquet files, of which only the columns that are needed are read."""

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.memory import frame_blocks
from firth.corpus.records import RecordBlocks, reader_of


def _magic(start: bytes, member: str) -> bool:
    return start.startswith(b"PAR1") and b"\x15" in start


def _blocks(context: ReadContext) -> RecordBlocks:
    context.unit = "row"
    with context.file_errors(), context.path.open("rb") as file:
        yield from frame_blocks(context, pl.scan_parquet(file))


FORMAT = FileFormat(reader_of(_blocks), (".parquet",), magic=_magic)
