"""Plain text: one line is one document, and its id is its line number."""

import os
from collections.abc import Iterator

import polars as pl

from firth.corpus.document import make_batch
from firth.corpus.limits import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.lines import decoded, line_blocks, newline_chunks
from firth.corpus.source import Source


def read_plain(source: Source) -> Iterator[pl.DataFrame]:
    for lines in numbered_lines(source):
        yield make_batch(lines["number"], lines["line"], prefix=source.id_prefix)


def read_whole(source: Source) -> Iterator[pl.DataFrame]:
    """The whole file as one document, such as a web page."""
    name = os.fsencode(source.name).decode(errors="replace")
    yield make_batch([1], [whole_text(source)], id=[name])


def whole_text(source: Source) -> str:
    content = bytearray()
    for chunk in newline_chunks(source):
        content += chunk
        if len(content) > MAX_DOCUMENT_BYTES:
            raise source.error(None, f"{TOO_LONG}. Break it into smaller files.")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise source.error(
            content.count(b"\n", 0, error.start) + 1,
            f"it is not valid {source.findings.encoding}. Name its encoding with --encoding.",
        ) from None


def numbered_lines(source: Source) -> Iterator[pl.DataFrame]:
    """Yield tables with the columns `number` and `line`."""
    for first, lines in line_blocks(source):
        try:
            text = pl.Series(lines, dtype=pl.Binary).cast(pl.String)
        except pl.exceptions.PolarsError:
            checked = [decoded(source, number, line) for number, line in enumerate(lines, first)]
            text = pl.Series(checked, dtype=pl.String)
        lines.clear()
        # Files that were joined end to end have a byte order mark at each seam.
        if text.str.starts_with("\ufeff").any():
            text = text.str.strip_prefix("\ufeff")
        table = text.to_frame("line").with_row_index("number", first).drop_nulls()
        if not source.keep_blank:
            filled = table.filter(pl.col("line").str.contains(r"\S"))
            source.skip("blank line", table.height - filled.height)
            table = filled
        yield table
