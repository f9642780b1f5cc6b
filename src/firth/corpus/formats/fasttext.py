"""fastText's format: on each line, words that start with `__label__` are tags."""

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.document import JOINER, Batches, make_batch
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import line_tables

PREFIX = "__label__"
_SPACES = " \t\r\v\f\0"
_OPENING = rf"(?:^|[{_SPACES}]){PREFIX}"
_LABEL = rf"{_OPENING}[^{_SPACES}]*"
# Labels joined by commas are meant as several, where fastText would invent a new one.
_COMMAS = rf"[,;]+(?:{PREFIX}|{JOINER}|$)"

_COMMA_AFTER = (
    "a comma or semicolon after a label. It is read as a separator, here and below; "
    "fastText's format separates labels by spaces alone."
)
_COMMA_INSIDE = (
    "a comma inside a label, which is kept as one tag. "
    f"For several tags, write {PREFIX} before each."
)
_WIDE_SPACE = (
    "a label with a no-break space or the like, which does not end it. "
    "If words follow the label there, use a plain space."
)


def _sniff(head: Head) -> str | None:
    lines = head.filled_lines[:200]
    with_prefix = (line.split() for line in lines if PREFIX in line)
    labelled = sum(any(word.startswith(PREFIX) for word in words) for words in with_prefix)
    opens_with_label = lines and lines[0].startswith(PREFIX)
    return "fasttext" if opens_with_label or 5 * labelled > len(lines) else None


def _read(context: ReadContext) -> Batches:
    line, tags = pl.col("text"), pl.col("tags")
    for lines in line_tables(context):
        rows = lines.with_columns(
            text=line.str.replace_all(_LABEL, "").str.strip_chars(_SPACES),
            tags=line.str.extract_all(_LABEL).list.join("").str.replace_all(_OPENING, JOINER),
        )
        _warn_of(context, rows, _COMMAS, _COMMA_AFTER)
        rows = rows.with_columns(tags.str.replace_all(f"(?:{_COMMAS}|{JOINER})+", JOINER))
        _warn_of(context, rows, ",", _COMMA_INSIDE)
        _warn_of(context, rows, r"\s", _WIDE_SPACE)
        yield make_batch(context, rows.with_columns(tags.str.strip_chars(JOINER)))


def _warn_of(context: ReadContext, rows: pl.DataFrame, pattern: str, what: str) -> None:
    if len(lines := rows["place"].filter(rows["tags"].str.contains(pattern))):
        context.warn(f"line {lines[0]} has {what}", kind=what)


FORMATS = {"fasttext": FileFormat(_read, sniff=_sniff, cut="lines", options=())}
