"""One pass over tagged batches: their features and tags, and the documents set aside."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import WordTagCounts, starts_of
from firth.parallel import Pool
from firth.tagging.linear.features import MOST_DOCUMENTS, Bags
from firth.tagging.linear.hashing import Hashes, Integers, Spellings, mixed
from firth.tagging.linear.passages import Passages
from firth.tagging.method import Options, TagSet
from firth.tagging.pmi_totals import Counted, total
from firth.tagging.runs import Runs, tag_runs
from firth.text import Lexicon, Tokenizer

_BYTES_PER_CELL = 16
"""At the peak, for each feature of each document."""


class _Part(NamedTuple):
    passages: Passages
    bags: Bags
    hashes: Hashes
    tags: Runs
    names: list[str]
    groups: pl.Series


@dataclass(frozen=True, eq=False)
class Lesson:
    """`tags` has each document's columns of `counted.tags`.

    `sample` has the words of the documents `sampled`, which are in random order. That order
    follows from their words, so copies of one document stand together, as do those of one group.
    """

    bags: list[Bags]
    tags: Runs
    counted: Counted
    sampled: NDArray[np.intp]
    sample: Passages

    def __len__(self) -> int:
        return len(self.tags.starts) - 1


def read_lesson(
    batches: Iterable[pl.DataFrame],
    tokenizer: Tokenizer,
    earlier: Counted | None,
    sample_size: int,
    options: Options,
    pool: Pool,
) -> Lesson:
    slices = (piece for batch in batches for piece in batch.iter_slices(MOST_DOCUMENTS))
    parts: list[_Part] = []
    counts, cells = [] if earlier is None else [earlier], 0
    advice = (
        "train on a part of them (firth corpus split), or use --method pmi"
        if earlier is None
        else "update with a part of them at a time"
    )
    for part, counted in pool.map(partial(_read, tokenizer), slices):
        parts.append(part)
        counts.append(counted)
        cells += len(part.bags.cells)
        options.workspace.without(
            cells * _BYTES_PER_CELL,
            f"The matrix of the first {sum(p.bags.size for p in parts):,} documents",
            advice,
        )
        # Adding up only when the backlog outweighs the total keeps the work linear.
        if sum(len(c.table.counts) for c in counts[1:]) > 4 * len(counts[0].table.counts):
            counts = [total(counts)]
    counted = total(counts)
    tags = Runs(
        starts_of(np.concatenate([np.diff(part.tags.starts) for part in parts])),
        np.concatenate([counted.tags.columns_of(part.names)[part.tags.ids] for part in parts]),
    )
    hashes = np.concatenate([part.hashes for part in parts])
    hashes = mixed(hashes + mixed(np.array([options.seed], np.uint64)))
    groups = pl.concat([part.groups for part in parts]).to_frame("group").with_row_index("row")
    leaders = groups.select(
        pl.when(pl.col("group").is_null()).then("row").otherwise(pl.col("row").min().over("group"))
    )
    order = np.lexsort((hashes, hashes[leaders.to_series().to_numpy()]))
    sample = _gathered([part.passages for part in parts], order[:sample_size])
    return Lesson([part.bags for part in parts], tags, counted, order[:sample_size], sample)


def _read(tokenizer: Tokenizer, batch: pl.DataFrame) -> tuple[_Part, Counted]:
    passages = Passages.read(tokenizer, batch)
    names = batch["tags"].explode().unique().sort().to_list()
    tags = tag_runs(batch, TagSet(names, np.zeros(len(names), np.int64), batch.height))
    table = WordTagCounts.count(
        passages.words, passages.ids, passages.starts, tags.ids, tags.starts, len(names)
    )
    tag_set = TagSet(names, np.bincount(tags.ids, minlength=len(names)), batch.height)
    sums = np.zeros(len(passages.ids) + 1, np.uint64)
    np.cumsum(Spellings(passages.words).whole().take(passages.ids), out=sums[1:])
    hashes = np.diff(sums[passages.starts])
    groups = batch.get_column("group", default=pl.Series([None] * batch.height, dtype=pl.String))
    part = _Part(passages, Bags.of(passages), hashes, tags, names, groups)
    return part, Counted(table, tag_set)


def _gathered(parts: list[Passages], documents: Integers) -> Passages:
    """These documents, numbered across all parts, as one run of passages."""
    lexicon, order = Lexicon(), np.argsort(documents)
    firsts = starts_of(np.array([len(part) for part in parts]))
    groups = np.split(documents[order], np.searchsorted(documents[order], firsts[1:-1]))
    taken = [part.take(groups[n] - firsts[n]) for n, part in enumerate(parts)]
    ids = []
    for part in taken:
        used, places = np.unique(part.ids, return_inverse=True)
        ids.append(lexicon.add(part.words[word] for word in used.tolist())[places])
    rising = Passages(
        lexicon.words,
        np.concatenate(ids),
        starts_of(np.concatenate([part.lengths for part in taken])),
        np.concatenate([part.titles for part in taken]),
        np.concatenate([part.marked for part in taken]),
    )
    return rising.take(np.argsort(order))
