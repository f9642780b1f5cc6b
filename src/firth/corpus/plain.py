"""Plain text: one line is one document, and its id is its line number."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.document import make_batch
from firth.corpus.lines import decoded, line_blocks
from firth.corpus.source import Source


def read_plain(source: Source) -> Iterator[pl.DataFrame]:
    for lines in numbered_lines(source):
        yield make_batch(lines["number"], lines["line"], prefix=source.id_prefix)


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
        table = text.str.strip_prefix("\ufeff").to_frame("line")
        table = table.with_row_index("number", first).drop_nulls()
        if not source.keep_blank:
            filled = table.filter(pl.col("line").str.contains(r"\S"))
            source.skip("blank line", table.height - filled.height)
            table = filled
        yield table
