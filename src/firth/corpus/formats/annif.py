"""Annif's short-text TSV: the text, a tab, then subject URIs separated by white space."""

import re

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.document import JOINER, NUL_IN_TAG, Batches, make_batch, without_bad_rows
from firth.corpus.formats import FileFormat, Head
from firth.corpus.formats.csv import best_dialect
from firth.corpus.lines import line_tables

_URIS = re.compile(r"(?:\s*+(?:<[^\s<>:]*+:[^\s<>]*+>|[a-z]++://\S++|urn:\S++))++\s*+")


def _sniff(head: Head) -> str | None:
    subjects = [line.partition("\t")[2] for line in head.filled_lines if "\t" in line]
    with_uris = sum(bool(_URIS.fullmatch(cell)) for cell in subjects)
    if 2 * with_uris <= max(len(subjects), len(head.filled_lines) // 4):
        return None
    header = best_dialect(head.lines, head.options, "\t").header
    return "tsv" if header and header.known > 1 else "annif"


def _read(context: ReadContext) -> Batches:
    text, tags = pl.col("text"), pl.col("tags")
    for lines in line_tables(context):
        cells = text.str.splitn("\t", 2).struct.rename_fields(["text", "tags"])
        rows = lines.select("place", cells.struct.unnest())
        no_tab = tags.is_null() & text.str.contains(r"\S")
        rows = without_bad_rows(context, rows, no_tab, "no tab follows its text")
        rows = without_bad_rows(context, rows, tags.str.contains(JOINER), NUL_IN_TAG)
        uris = tags.str.extract_all(r"[^<>\s\x1c-\x1f]+").list.join(JOINER)
        yield make_batch(context, rows.with_columns(uris))


FORMATS = {"annif": FileFormat(_read, sniff=_sniff, options=())}
