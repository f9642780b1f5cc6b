"""Where to cut a file. The places follow from the file alone, and not from who reads it."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from firth.corpus.compression import is_packed
from firth.corpus.context import CHUNK_BYTES, ReadContext, Span
from firth.corpus.formats import file_formats
from firth.corpus.formats.parquet import height_of
from firth.runtime.progress import progress

# All were chosen by hand. A thread reads a part in well under a second.
PART_BYTES, FEWEST_BYTES = 2**22, 2**23
_ROW_BYTES = 32  # what a row of Parquet counts for, besides its text
_MOST_ROW_LINES = 1000  # to look through for the end of a quoted cell


def spans_of(
    context: ReadContext, first: pl.DataFrame, size: int, part_bytes: int
) -> Iterator[Span] | None:
    """None if it is small, or can't be cut. `first` is the batch that has been read."""
    part_bytes = part_bytes or PART_BYTES
    cut = file_formats()[context.detected.format].cut
    # Rows with a verdict are gathered by document, from anywhere in the file.
    if cut is None or "verdict" in context.fields:
        return None
    if cut == "rows":
        height, text = height_of(context), first["title"] + first["text"]
        unpacked = max(size, height * (text.str.len_bytes().sum() / len(first) + _ROW_BYTES))
        spans = _row_spans(height, max(1, int(part_bytes * height / unpacked)))
        return _shown(context, spans, height, "rows") if unpacked > FEWEST_BYTES else None
    if size <= FEWEST_BYTES or context.line_end != "LF":
        return None
    with context.path.open("rb") as file:
        if context.detected.encoding not in ("utf-8", "cp1252") or is_packed(file.read(16)):
            return None
    return _shown(context, _line_spans(context, size, part_bytes), size, "bytes")


def _shown(context: ReadContext, spans: Iterator[Span], total: int, unit: str) -> Iterator[Span]:
    with progress(f"Reading {Path(context.name).name}", total, unit) as advance:
        for span in spans:
            yield span
            advance(span.stop - span.start)


def _row_spans(height: int, rows: int) -> Iterator[Span]:
    for start in range(0, height, rows):
        stop = min(start + rows, height)
        yield Span(start, stop, start + 1, stop + 1 if stop < height else None)


def _line_spans(context: ReadContext, size: int, part_bytes: int) -> Iterator[Span]:
    """This process counts the lines, which takes about a hundredth as long as reading them."""
    quote = context.layout.quote.encode() if context.dialect else b""
    quote, start, line = quote * (len(quote) == 1), 0, 1
    with context.file_errors(), context.path.open("rb") as file:
        while start < size:
            lines, stop = _pass_rows(file, part_bytes, quote), min(file.tell(), size)
            stop = stop if stop > start else size  # It has shrunk, which the part will say.
            yield Span(start, stop, line, line + lines if stop < size else None)
            start, line = stop, line + lines


def _pass_rows(file: BinaryIO, size: int, quote: bytes) -> int:
    """Read on for this many bytes and to the likely end of a row. Returns the lines passed."""

    def count(sign: bytes, chunk: bytes) -> int:
        return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == sign[0])) if sign else 0

    lines = quotes = 0
    for at in range(0, size, CHUNK_BYTES):
        chunk = file.read(min(CHUNK_BYTES, size - at))
        lines, quotes = lines + count(b"\n", chunk), quotes + count(quote, chunk)
    last = lines + _MOST_ROW_LINES
    while chunk := file.readline(CHUNK_BYTES):
        lines, quotes = lines + chunk.endswith(b"\n"), quotes + count(quote, chunk)
        if chunk.endswith(b"\n") and (quotes % 2 == 0 or lines >= last):
            break
    return lines
