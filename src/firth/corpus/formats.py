"""Tell a file's format from its name and first lines, and hand it to its reader."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.fasttext import read_fasttext
from firth.corpus.jsonl import jsonl_blocks
from firth.corpus.plain import read_plain
from firth.corpus.records import read_records
from firth.corpus.source import Source


def read_file(source: Source) -> Iterator[pl.DataFrame]:
    head = next(source.preview().chunks(), b"")[:4096]
    guess = "jsonl" if head.startswith(b"{") else "fasttext" if b"__label__" in head else "text"
    source.findings.format = source.options.format or guess
    if source.findings.format == "jsonl":
        return read_records(source, jsonl_blocks)
    return read_fasttext(source) if source.findings.format == "fasttext" else read_plain(source)
