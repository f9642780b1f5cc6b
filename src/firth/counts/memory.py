"""What counting needs that can't go to disk. The sizes are measured by `benchmarks/memory.py`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Longs
from firth.counts.shard import likely_cells, row_ranges
from firth.runtime.allowance import COPIES_OF_TEXT, LONGEST_DOCUMENT, Need
from firth.runtime.workspace import Workspace
from firth.text import Vocabulary

BYTES_PER_WORD, _COPIES_OF_LETTERS = 250, 4
BYTES_PER_CELL = 32
"""For a shard, while it is added up, saved or sorted."""
_BYTES_PER_BLOCK_TOKEN = 20
_BATCH = 5_000_000  # The least room holds a usual one.


class Extent(NamedTuple):
    """What reading has shown of a corpus, before its words are held in memory."""

    counts: Longs
    """Of the words that are kept."""
    letters: int
    longest_bytes: int = 0
    longest_tokens: int = 0
    """Both are of a batch, which is large only if one of its documents is."""

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "Extent":
        return cls(vocabulary.counts, sum(map(len, vocabulary.words)))


MakeRoom = Callable[[Workspace, Extent], Workspace]
"""Sets aside what a job needs for such a corpus, or refuses it."""


def room_to_count(workspace: Workspace, extent: Extent, window: int, *later: Need) -> Workspace:
    """The words are held throughout. Of the steps, with any `later` ones, the largest counts."""
    counts, processes = np.sort(extent.counts)[::-1], workspace.allowance.workers or 1
    size = BYTES_PER_WORD * len(counts) + _COPIES_OF_LETTERS * extent.letters
    workspace = workspace.reserving(Need(size, f"The {len(counts):,} words", "raise --min-count"))
    shard = BYTES_PER_CELL * max(likely_cells(counts, window, row_ranges(counts, window)))
    block, (what, advice) = _BYTES_PER_BLOCK_TOKEN * extent.longest_tokens, LONGEST_DOCUMENT
    if shard > block:
        what, advice = "The pairs that are counted at once", "lower --window"
    reading = Need(
        processes * COPIES_OF_TEXT * max(extent.longest_bytes - _BATCH, 0), *LONGEST_DOCUMENT
    )
    counting = Need(processes * (shard + block), what, advice)
    return workspace.beside(max(reading, counting, *later))
