"""The groups' text in blocks, which are the units of evidence, and each word's count in them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from firth.arrays.dense import Longs
from firth.arrays.ragged import Integers, Ragged, ranges
from firth.counts.tokens.kernels import END, Ids
from firth.counts.tokens.resampling import FEWEST_DOCUMENTS, PASSAGE
from firth.counts.windows.counting import Segment
from firth.errors import FirthError, warn
from firth.vectors.comparison.study.contrasts import Contrasts
from firth.vectors.comparison.study.texts import Texts

# Chosen by hand: how many blocks there should be in all, and in each of the largest groups, which
# together have this share of the text.
_BLOCKS, _BLOCKS_IN_A_GROUP, _LARGEST_SHARE = 256, 40, 0.9


class Cells(NamedTuple):
    """A cell is one word in one block. They are in order of word, and then of block."""

    blocks: Ragged
    """A row for each word."""
    places: Ragged
    """A row for each cell: where the word stands in it."""


@dataclass(frozen=True)
class Blocks:
    """A block is a run of one group's documents. Those that stand together in a file are often
    alike, as in a series or a thread, and would pass for independent evidence if taken singly."""

    ids: Ids
    """It starts with END, and another closes each document."""
    places: Ragged
    """Where each word stands in `ids`."""
    ends: Longs
    """Where each END does."""
    starts: Longs
    lengths: Longs
    """In words."""
    groups: Longs
    """Each block's."""
    bounds: Longs
    """Where each group starts in `ids`, and the last one ends."""
    contrasts: Contrasts
    """Those that have enough text on both sides."""

    @classmethod
    def of(cls, texts: Texts, contrasts: Contrasts) -> Self:
        words = len(texts.stream.vocabulary)
        text = Segment.of(texts.stream.blocks, words, [(0, words)], np.ones(1, np.int64))
        ends = np.flatnonzero(text.ids == END)
        bounds = ends[texts.firsts]
        cuts, contrasts = _cuts(texts.stream.name, ends, bounds, contrasts)
        groups, sizes = bounds.searchsorted(cuts, "right") - 1, np.sort(np.diff(bounds))[::-1]
        smallest = sizes[max(1, sizes.cumsum().searchsorted(_LARGEST_SHARE * ends[-1]))]
        size = min(ends[-1] / _BLOCKS, smallest / _BLOCKS_IN_A_GROUP)
        opens = np.diff((cuts - bounds[groups]) // size, prepend=-1) != 0
        opens |= np.diff(groups, prepend=-1) != 0
        edges = np.append(cuts[opens], ends[-1])
        lengths = np.diff(edges - ends.searchsorted(edges))
        return cls(
            text.ids, text.places, ends, edges[:-1], lengths, groups[opens], bounds, contrasts
        )

    @property
    def group_count(self) -> int:
        return len(self.bounds) - 1

    def cells(self, words: Integers) -> Cells:
        places = self.places.take(words)
        blocks = self.starts.searchsorted(places.values, "right") - 1
        keys = places.rows.astype(np.int64) * len(self.starts) + blocks
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        return Cells(
            Ragged(firsts.searchsorted(places.starts), blocks[firsts]),
            Ragged(np.append(firsts, len(keys)), places.values),
        )

    def by_group(self, cells: Cells) -> tuple[Longs, Longs]:
        """For each word and group: how often it occurs, and in how many blocks."""
        shape = cells.blocks.height, self.group_count
        keys = np.ravel_multi_index((cells.blocks.rows, self.groups[cells.blocks.values]), shape)
        counts = np.bincount(keys, cells.places.lengths, np.prod(shape)).astype(np.int64)
        return counts.reshape(shape), np.bincount(keys, minlength=counts.size).reshape(shape)

    def near(self, places: Integers, window: int) -> Ids:
        """The words round each place, with END for any beyond its document."""
        sides = []
        for offsets in (-np.arange(1, window + 1), np.arange(1, window + 1)):
            words = self.ids.take(places[:, None] + offsets, mode="clip")
            words[np.logical_or.accumulate(words == END, axis=1)] = END
            sides.append(words)
        return np.hstack(sides)


def _cuts(name: str, ends: Longs, bounds: Longs, contrasts: Contrasts) -> tuple[Longs, Contrasts]:
    """Where a block may start: at a document, or if those are too few, at a passage."""
    lengths = np.diff(ends) - 1
    passages = ranges(0, -(-lengths // PASSAGE))
    for is_cut, cuts in enumerate(
        [ends[:-1][lengths > 0], ends[passages.rows] + PASSAGE * passages.values]
    ):
        if (kept := contrasts.have(np.diff(cuts.searchsorted(bounds)), FEWEST_DOCUMENTS)).any():
            if is_cut:
                warn(
                    f"There are too few documents in {name}, so passages of {PASSAGE} words stand "
                    "in for them. Passages of one text are alike, so chance will look smaller "
                    "than it is."
                )
            return cuts, contrasts.where(kept)
    raise FirthError(
        f"The text of {name} is too short to tell chance from fact: that takes {FEWEST_DOCUMENTS} "
        f"different documents on each side, or as many passages of {PASSAGE} words. "
        "Bring more text, or if copies should count, pass --keep-repeats."
    )
