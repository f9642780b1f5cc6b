"""Copy a CSV, TSV or JSON Lines file line by line, so that all that it held stays as it was."""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from firth.corpus.columns.fields import text_key
from firth.corpus.context import ReadContext
from firth.corpus.encoding import utf8_chunks
from firth.corpus.lines import ends_lines_with_cr
from firth.corpus.writing.cells import csv_cells


def copy_table(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    layout, delimiter = context.layout, context.layout.delimiter
    width, sign = len(layout.names), delimiter.encode()
    with _copying(context, path, for_excel=True) as copy:
        if layout.header_end:
            copy.extend(layout.header_end, "".join(delimiter + name for name in added).encode())
        for batch in batches:
            tails = csv_cells(batch.select(added.names()), delimiter, layout.quote)
            for place, tail in zip(batch["place"].to_list(), tails, strict=True):
                lines, cells = layout.uneven_rows.pop(place, (1, width))
                body, end = copy.line(place + lines - 1)
                for _ in range(cells - width):  # they are blank
                    body = body.rpartition(sign)[0]
                copy.write(body + sign * (width - cells) + tail.encode() + end)


def copy_json_lines(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    key = "{" + json.dumps(text_key(context.options)) + ":"
    with _copying(context, path, for_excel=False) as copy:
        for batch in batches:
            tails = batch.select(pl.struct(added.names()).struct.json_encode()).to_series()
            for place, tail in zip(batch["place"].to_list(), tails.to_list(), strict=True):
                body, end = copy.line(place)
                body = body.rstrip()
                # A line may also be just a string, which then gets its field's name.
                opened = body[:-1] if body.endswith(b"}") else key.encode() + body
                copy.write(opened + b"," + tail[1:].encode() + end)


class _Copy:
    def __init__(self, lines: Iterator[bytes], file: BinaryIO) -> None:
        self._lines, self._file, self._done = lines, file, 0
        self.write = file.write

    def line(self, number: int) -> tuple[bytes, bytes]:
        """Copy the lines before this one, and return its body and its end."""
        if number > self._done + 1:
            self._file.writelines(islice(self._lines, number - self._done - 1))
        line, self._done = next(self._lines), number
        body = line.rstrip(b"\r\n")
        return body, line[len(body) :]

    def extend(self, number: int, tail: bytes) -> None:
        body, end = self.line(number)
        self.write(body + tail + end)


@contextmanager
def _copying(context: ReadContext, path: Path, *, for_excel: bool) -> Iterator[_Copy]:
    """The copy is UTF-8. Excel needs a mark to see that, if the file had one or was not UTF-8."""
    source = context.preview()
    marked = next(source.chunks(), b"").startswith(codecs.BOM_UTF8)
    recoded = not all(map(bytes.isascii, utf8_chunks(source))) and (
        source.detected.encoding != "utf-8"
    )
    lines = _lines(source)
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8 * (for_excel and (marked or recoded)))
        yield _Copy(lines, file)
        file.writelines(lines)


def _lines(context: ReadContext) -> Iterator[bytes]:
    """Each with its own end, and numbered as `line_blocks` numbers them."""
    unfinished, by_cr = b"", None
    for chunk in utf8_chunks(context):
        if by_cr is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
            by_cr = ends_lines_with_cr(chunk.replace(b"\r\n", b"\n"))
        chunk = unfinished + chunk
        if by_cr:
            *lines, unfinished = chunk.splitlines(keepends=True) or [b""]
            yield from lines
        else:
            *lines, unfinished = chunk.split(b"\n")
            yield from (line + b"\n" for line in lines)
    if unfinished:
        yield unfinished
