"""Lines whose first word is their tag, as in TREC's questions. It is never guessed."""

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.document import Batches, make_batch
from firth.corpus.formats import FileFormat
from firth.corpus.lines import line_tables

_LINE = r"(?s)^\s*(?<tags>\S*)\s*(?<text>.*)"


def _read(context: ReadContext) -> Batches:
    parts = pl.col("text").str.extract_groups(_LINE).struct.unnest()
    return (make_batch(context, lines.select("place", parts)) for lines in line_tables(context))


FORMAT = FileFormat(_read, options=())
