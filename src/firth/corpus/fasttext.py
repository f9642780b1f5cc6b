"""fastText's format: on each line, words that start with `__label__` are tags."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.document import JOINER, make_batch
from firth.corpus.limits import MAX_TAG_LENGTH, TAG_TOO_LONG
from firth.corpus.plain import numbered_lines
from firth.corpus.source import Source

PREFIX = "__label__"
_SPACES = " \t\r\v\f\0"
_SPACE = r" \t\r\v\f\x00"
_LABEL = rf"(?:^|[{_SPACE}]){PREFIX}[^{_SPACE}]*"


def read_fasttext(source: Source) -> Iterator[pl.DataFrame]:
    line = pl.col("line")
    for lines in numbered_lines(source):
        lines = lines.select(
            "number",
            text=line.str.replace_all(_LABEL, "").str.strip_chars(_SPACES),
            tags=line.str.extract_all(_LABEL)
            .list.join("")
            .str.replace_all(rf"(?:^|[{_SPACE}]){PREFIX}", JOINER),
        )
        lines = _without_long_tags(source, _without_commas(source, lines))
        glued = lines.filter(pl.col("tags").str.contains(r"\s"))
        if glued.height:
            source.announce(
                f"line {glued['number'][0]} has a label with a no-break space or the like, which "
                "does not end it. If words follow the label there, use a plain space.",
                kind="wide spaces",
            )
        tags = lines["tags"].str.replace_all(r"\x00{2,}", JOINER).str.strip_chars(JOINER)
        yield make_batch(lines["number"], lines["text"], tags=tags, prefix=source.id_prefix)


def _without_commas(source: Source, lines: pl.DataFrame) -> pl.DataFrame:
    """Labels joined by commas are meant as several, where fastText would invent a new one."""
    joint = rf"[,;]+(?:{PREFIX}|\x00|$)"
    joined = lines.filter(pl.col("tags").str.contains(joint))
    if joined.height:
        source.announce(
            f"line {joined['number'][0]} has a comma or semicolon after a label. It is read as "
            "a separator, here and below; fastText's format separates labels by spaces alone.",
            kind="commas",
        )
    inner = lines.filter(pl.col("tags").str.replace_all(joint, JOINER).str.contains(","))
    if inner.height:
        source.announce(
            f"line {inner['number'][0]} has a comma inside a label, which is kept as one tag. "
            f"For several tags, write {PREFIX} before each.",
            kind="inner commas",
        )
    return lines.with_columns(pl.col("tags").str.replace_all(joint, JOINER))


def _without_long_tags(source: Source, lines: pl.DataFrame) -> pl.DataFrame:
    if lines.filter(pl.col("tags").str.len_bytes() > MAX_TAG_LENGTH).is_empty():
        return lines
    lengths = pl.col("tags").str.split(JOINER).list.eval(pl.element().str.len_chars())
    too_long = lengths.list.max() > MAX_TAG_LENGTH
    for number in lines.filter(too_long)["number"]:
        source.bad_row(number, TAG_TOO_LONG)
    return lines.filter(~too_long)
