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
from firth.tagging.method import TagSet
from firth.tagging.pmi_totals import Counted, total
from firth.tagging.runs import Runs, tag_runs
from firth.text import Lexicon, Tokenizer


class _Part(NamedTuple):
    passages: Passages
    bags: Bags
    hashes: Hashes
    tags: Runs
    names: list[str]


@dataclass(frozen=True, eq=False)
class Lesson:
    """`tags` has each document's columns of `counted.tags`.

    `sample` has the words of the documents `sampled`, which are in random order. That order
    follows from their words, so copies of one document stand together.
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
    seed: int,
    pool: Pool,
) -> Lesson:
    slices = (piece for batch in batches for piece in batch.iter_slices(MOST_DOCUMENTS))
    parts: list[_Part] = []
    counts = [] if earlier is None else [earlier]
    for part, counted in pool.map(partial(_read, tokenizer), slices):
        parts.append(part)
        counts.append(counted)
        # Adding up only when the backlog outweighs the total keeps the work linear.
        if sum(len(c.table.counts) for c in counts[1:]) > 4 * len(counts[0].table.counts):
            counts = [total(counts)]
    counted = total(counts)
    tags = Runs(
        starts_of(np.concatenate([np.diff(part.tags.starts) for part in parts])),
        np.concatenate([counted.tags.columns_of(part.names)[part.tags.ids] for part in parts]),
    )
    hashes = np.concatenate([part.hashes for part in parts])
    order = np.argsort(mixed(hashes + mixed(np.array([seed], np.uint64))), kind="stable")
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
    return _Part(passages, Bags.of(passages), hashes, tags, names), Counted(table, tag_set)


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
