"""Annif's short-text TSV: the text, a tab, then subject URIs separated by white space."""

from collections.abc import Iterator

import polars as pl

from firth.corpus.document import BadRow, join_tags, make_batch
from firth.corpus.plain import numbered_lines
from firth.corpus.source import Source

_NO_ANGLES = str.maketrans("<>", "  ")


def read_annif(source: Source) -> Iterator[pl.DataFrame]:
    for lines in numbered_lines(source):
        numbers, texts, tags = [], [], []
        for number, line in lines.iter_rows():
            text, tab, subjects = line.partition("\t")
            try:
                if text.strip() and not tab:
                    raise BadRow("no tab follows its text")
                tags.append(join_tags(subjects.translate(_NO_ANGLES).split()))
            except BadRow as problem:
                source.bad_row(number, str(problem))
            else:
                numbers.append(number)
                texts.append(text)
        yield make_batch(numbers, texts, tags=tags, prefix=source.id_prefix)
