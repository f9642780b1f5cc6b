"""Plain text: one line is one document, and its id is its line number."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from firth.corpus.columns.cells import Faults
from firth.corpus.columns.tag_column import TagColumn
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches, make_batch
from firth.corpus.formats import FileFormat
from firth.corpus.lines import line_tables, text_lines


def _read(context: ReadContext) -> Batches:
    if file := context.options.tag_file:
        return _with_tags(context, Path(file))
    return (make_batch(context, lines) for lines in line_tables(context))


def _with_tags(context: ReadContext, file: Path) -> Batches:
    if file.exists() and file.samefile(context.path):
        raise context.error(None, "it is the --tag-file, so leave it out of the inputs.")
    cells = list(text_lines(file))
    tables = line_tables(replace(context.preview(), keep_blank=True))
    filled = (table.filter(pl.col("text").str.contains(r"\S"))["place"] for table in tables)
    last = max((places[-1] for places in filled if len(places)), default=0)
    if len(cells) < last or any(map(str.strip, cells[last:])):
        raise context.error(
            None,
            f"it has {last:,} lines, and {file} has {len(cells):,}. --tag-file needs a line for "
            "each, which is empty where a text has no tags.",
        )
    column = TagColumn(context, "label", lambda: cells)
    for lines in line_tables(context):
        places, bad = lines["place"].to_list(), Faults()
        own = [cells[place - 1] if place <= last else "" for place in places]
        rows = lines.with_columns(tags=column.joined(own, places, bad))
        for row, fault in bad.items():
            context.bad_row(places[row], *fault)
        yield make_batch(context, rows.drop_nulls("tags"))


def _read_first_word(context: ReadContext) -> Batches:
    """Each line's first word is its tag, as in TREC's questions. This is never guessed."""
    parts = pl.col("text").str.extract_groups(r"(?s)^\s*(?<tags>\S*)\s*(?<text>.*)").struct.unnest()
    return (make_batch(context, lines.select("place", parts)) for lines in line_tables(context))


FORMATS = {
    "text": FileFormat(_read, cut="lines", options=("tag_file",)),
    "first-word": FileFormat(_read_first_word, options=()),
}
