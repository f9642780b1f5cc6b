"""Add counts that share their words and settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from firth.arrays.ragged import Sparse
from firth.counts import stored
from firth.counts.shard import Shard, row_ranges
from firth.counts.table import CountTable
from firth.counts.windows.counting import RowRange, total_of
from firth.errors import FirthError
from firth.options import PathLike
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace
from firth.text import Vocabulary
from firth.text.tokenizer import agree_on


def merge(
    tables: Sequence[CountTable], names: Sequence[str], output: PathLike | None
) -> CountTable:
    """The same bytes as one count of all the text. The output may be one of the sources."""
    first = tables[0]
    for name, other in zip(names[1:], tables[1:], strict=True):
        _check_alike(names[0], first, name, other)
    vocabulary = Vocabulary(first.words, np.sum([table.vocabulary.counts for table in tables], 0))
    merged = CountTable(vocabulary, first.settings, sum(table.tokens for table in tables))
    shards = _summed(tables, row_ranges(vocabulary.counts, first.settings.windowing[0]))
    if output is None:
        return merged.with_shards(shards, Workspace.of())
    stored.save(output, merged, shards)
    return stored.load(output)


def _check_alike(first_name: str, first: CountTable, name: str, other: CountTable) -> None:
    # With the words fixed, neither of these changes what a count means.
    settings = replace(other.settings, min_count=first.settings.min_count, seed=first.settings.seed)
    if agree_on(first.words, first.settings.tokenizer, settings.tokenizer):
        settings = replace(settings, tokenizer=first.settings.tokenizer)
    for key, value in vars(first.settings).items():
        if vars(settings)[key] != value:
            values = "" if key == "tokenizer" else f" ({value} and {vars(settings)[key]})"
            raise FirthError(
                f"{first_name} and {name} differ in {key}{values}, so they can't be added. "
                "Count both with the same options."
            )
    if other.words != first.words:
        raise FirthError(
            f"{first_name} and {name} have different vocabularies, so they can't be added. "
            f"Count the second text with --vocab {first_name}."
        )


def _summed(tables: Sequence[CountTable], ranges: Sequence[RowRange]) -> Iterator[Shard]:
    with progress("Merging", len(ranges), "shards") as advance:
        for rows in ranges:
            yield total_of(_rows_of(table, *rows) for table in tables)
            advance(1)


def _rows_of(counts: CountTable, first: int, stop: int) -> Shard:
    """Read again for each range, so that memory doesn't grow with the number of tables."""
    parts = []
    for shard in counts.shards(first):
        rows = slice(max(first - shard.first, 0), stop - shard.first)
        parts.append(shard.cells.part(rows))
        if shard.stop >= stop:
            break
    return Shard(first, *Sparse.joined(parts))
