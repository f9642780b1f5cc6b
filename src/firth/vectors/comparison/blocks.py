"""Both sides' text in blocks, which are what the control deals out at random.

A block is a run of documents. Those that stand together in a file are often alike, as in a series
or a thread, and would pass for independent evidence if each were dealt out alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.counts.stream import TokenStream
from firth.counts.stream_kernels import END, Ids
from firth.counts.windows import Segment

SHUFFLES = 199
# Chosen by hand: how many blocks there should be in all, and on the smaller side.
_BLOCKS, _FEWEST_ON_A_SIDE = 256, 40


@dataclass(frozen=True)
class Blocks:
    ids: Ids
    """It starts with END, and so does each block."""
    places: Ragged
    """Where each word stands in `ids`."""
    starts: Integers
    lengths: Integers
    """In words."""
    shuffles: NDArray[np.uint8]
    """Each block's side, 0 or 1: in truth, and then in each shuffle."""

    @classmethod
    def of(cls, stream: TokenStream, first_side: int, seed: int) -> Self:
        """The first `first_side` documents of `stream` are one side, and the rest the other."""
        words = len(stream.vocabulary)
        text = Segment.of(stream.blocks, words, [(0, words)], np.ones(1, np.int64))
        ends = np.flatnonzero(text.ids == END)
        middle, total = ends[first_side], ends[-1]
        size = min(total / _BLOCKS, min(middle, total - middle) / _FEWEST_ON_A_SIDE)
        # Counted from where the sides meet, so that no block has both.
        firsts = np.flatnonzero(np.diff((ends[:-1] - middle) // size, prepend=-np.inf))
        lengths = np.add.reduceat(np.diff(ends) - 1, firsts)
        sides, random = (firsts >= first_side).astype(np.uint8), np.random.default_rng(seed)
        shuffles = np.column_stack([sides, *(random.permutation(sides) for _ in range(SHUFFLES))])
        return cls(text.ids, text.places, ends[firsts], lengths, shuffles)

    @property
    def sides(self) -> NDArray[np.uint8]:
        return self.shuffles[:, 0]

    def block_of(self, places: Integers) -> Integers:
        return self.starts.searchsorted(places) - 1

    def near(self, places: Integers, window: int) -> Ids:
        """The words round each place, with END for any beyond its document."""
        sides = []
        for offsets in (-np.arange(1, window + 1), np.arange(1, window + 1)):
            words = self.ids.take(places[:, None] + offsets, mode="clip")
            words[np.logical_or.accumulate(words == END, axis=1)] = END
            sides.append(words)
        return np.hstack(sides)
