"""A word's contexts on two sides, and a permutation test of their difference.

A context is the sum of the vectors of the words round one occurrence, and a word's use is the mean
of its contexts (Khodak and others, 2018; Rodriguez, Spirling and Stewart, 2023). Each block of text
counts once, so that one document on an odd subject can't make a word stand out.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, Longs, unit_rows
from firth.arrays.ragged import Integers, Ragged, Sparse, ranges, runs_of
from firth.counts.tokens.kernels import END, Ids
from firth.counts.tokens.stream import TokenStream
from firth.counts.windows.counting import Segment
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.vectors.comparison.keyness import ERROR_RATE, Frequencies
from firth.vectors.comparison.products import product, widened

SHUFFLES = 199
# Chosen by hand: how many blocks there should be in all, and on the smaller side.
_BLOCKS, _FEWEST_ON_A_SIDE = 256, 40
# Chosen by hand: the fewest blocks of a side that can speak for a word, and the most occurrences
# that speak for a block.
FEWEST_BLOCKS, _MOST_OCCURRENCES = 5, 10
_OCCURRENCES_PER_CALL, _BACKGROUND_SAMPLE = 30_000, 50_000


@dataclass(frozen=True)
class Blocks:
    """Both sides' text in blocks, which are what the control deals out at random.

    A block is a run of documents. Those that stand together in a file are often alike, as in a
    series or a thread, and would pass for independent evidence if each were dealt out alone.
    """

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


class Uses(NamedTuple):
    """A row for each word. The first three have the two sides along their second axis."""

    means: Floats
    """The mean context; zeros where the word is too rare."""
    counts: Doubles
    variances: Doubles
    """Of the counts, judged by how they vary from block to block."""
    scales: Doubles
    """What turns the squared distance between the means into the statistic; 0 if either is."""
    statistics: Floats
    """For each shuffle."""

    def frequencies(self, side: int, tokens: int) -> Frequencies:
        return Frequencies(self.counts[:, side], self.variances[:, side], tokens)

    def controls(self) -> Doubles:
        """The distance that each word must pass, so that by chance none is likely to.

        Every word's statistic is put on one scale, and the bar is what the highest of them reaches
        in nearly no shuffle (Westfall and Young, 1993). Cube roots are close to normal.
        """
        roots = np.cbrt(self.statistics)
        means, spreads = roots.mean(axis=1), roots.std(axis=1) + 1e-3
        highest = np.sort(((roots - means[:, None]) / spreads[:, None]).max(axis=0))
        bar = highest[-round(ERROR_RATE * (SHUFFLES + 1))]
        controls: Doubles = np.sqrt((means + bar * spreads) ** 3 / np.maximum(self.scales, 1e-9))
        return controls


class Contexts:
    def __init__(self, blocks: Blocks, vectors: Floats, window: int, min_count: int) -> None:
        self._blocks, self._vectors = blocks, widened(vectors)
        self._window, self._min_count = window, min_count
        self._backgrounds = np.array([self._background(side) for side in (0, 1)])

    def uses(self, pool: Pool) -> Uses:
        places, parts = self._blocks.places, []
        with progress("Comparing", places.height, "words") as advance:
            for part in pool.map(self._uses, runs_of(places.lengths, _OCCURRENCES_PER_CALL)):
                parts.append(part)
                advance(len(part.means))
        return Uses(*map(np.concatenate, zip(*parts, strict=True)))

    def _at(self, places: Integers) -> Floats:
        words = self._blocks.near(places, self._window)
        weights = Sparse.of_rows(words.clip(0), (words != END).astype(np.float32))
        return unit_rows(product(weights, self._vectors))

    def _background(self, side: int) -> Floats:
        """The mean context of a side. Taken away, it leaves what is particular to a word."""
        ids, middle = self._blocks.ids, self._blocks.starts[self._blocks.sides.argmax()]
        start, stop = (middle, len(ids)) if side else (0, middle)
        places = np.arange(start, stop, 1 + (stop - start) // _BACKGROUND_SAMPLE)
        contexts = self._at(places[ids[places] != END])
        mean: Floats = contexts.sum(axis=0) / max(len(contexts), 1)
        return mean

    def _uses(self, words: slice) -> Uses:
        blocks, size = self._blocks, words.stop - words.start
        places = blocks.places.take(np.arange(words.start, words.stop))
        # A cell is one word in one block, and a group one word on one side. Both are in order.
        keys = places.rows.astype(np.int64) * len(blocks.starts) + blocks.block_of(places.values)
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        word, block = np.divmod(keys[firsts], len(blocks.starts))
        repeats, groups = np.diff(firsts, append=len(keys)), 2 * word + blocks.sides[block]
        counts, variances = _counted(blocks, block, repeats, groups, size)
        cells = np.bincount(groups, minlength=2 * size)
        cells[(counts.ravel() < self._min_count) | (cells < FEWEST_BLOCKS)] = 0
        kept = cells[groups] > 0
        rows = self._means(places.values, firsts[kept], repeats[kept])
        rows -= self._backgrounds[blocks.sides[block[kept]]]
        by_group, cells = Ragged.of_lengths(cells, block[kept]), cells.reshape(size, 2)
        means = _row_means(by_group.starts, rows).reshape(size, 2, -1)
        statistics = np.zeros((size, SHUFFLES), np.float32)
        for row in np.flatnonzero(cells.all(axis=1)):
            own = slice(by_group.starts[2 * row], by_group.starts[2 * row + 2])
            statistics[row] = statistics_of(rows[own], blocks.shuffles[by_group.values[own], 1:])
        scales = cells.prod(axis=1) / np.maximum(cells.sum(axis=1), 1)
        return Uses(means, counts, variances, scales, statistics)

    def _means(self, places: Integers, firsts: Integers, repeats: Integers) -> Floats:
        """The mean context in each cell, from some of its occurrences at even steps."""
        taken = ranges(0, np.minimum(repeats, _MOST_OCCURRENCES))
        cell = taken.rows
        chosen = firsts[cell] + taken.values * repeats[cell] // taken.lengths[cell]
        return _row_means(taken.starts, self._at(places[chosen]))


def statistics_of(rows: Floats, sides: NDArray[np.uint8]) -> Floats:
    """For each column of `sides`: |mean₀ − mean₁|² × n₀ n₁ / n, whose size doesn't follow n."""
    second = sides.astype(np.float32)
    sums, ones, size = second.T @ (rows - rows.mean(axis=0)), second.sum(axis=0), len(rows)
    statistics: Floats = np.square(sums).sum(axis=1) * size / np.maximum(ones * (size - ones), 1)
    return statistics


def _counted(
    blocks: Blocks, block: Integers, repeats: Integers, groups: Integers, words: int
) -> tuple[Doubles, Doubles]:
    """Each word's count on each side, and Σ (count − share × length)² over all of that side's
    blocks, those without the word too."""
    lengths, repeats = blocks.lengths.astype(np.float64), repeats.astype(np.int64)
    counts, squares, products = (
        np.bincount(groups, values, 2 * words).astype(np.float64).reshape(words, 2)
        for values in (repeats, repeats**2, repeats * lengths[block])
    )
    shares = counts / np.maximum(np.bincount(blocks.sides, lengths), 1)
    return counts, squares - 2 * shares * products + shares**2 * np.bincount(
        blocks.sides, lengths**2
    )


def _row_means(starts: Longs, rows: Floats) -> Floats:
    """The mean of each run of `rows`; zeros for an empty run."""
    runs = Ragged(starts, np.arange(len(rows), dtype=np.int32))
    shares = (1 / runs.lengths[runs.rows]).astype(np.float32)
    return product(Sparse(*runs, shares), rows)
