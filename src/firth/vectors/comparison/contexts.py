"""A word's contexts on two sides, and a permutation test of their difference.

A context is the sum of the vectors of the words round one occurrence, and a word's use is the mean
of its contexts (Khodak and others, 2018; Rodriguez, Spirling and Stewart, 2023). Each document
counts once, so that one document on an odd subject can't make a word stand out.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.counts.stream import TokenStream
from firth.counts.stream_kernels import END, Ids
from firth.counts.windows import Segment
from firth.parallel import Pool
from firth.progress import progress
from firth.ragged import Integers, Ragged, Sparse, ranges, runs_of
from firth.vectors.algebra import Doubles
from firth.vectors.comparison.keyness import ERROR_RATE, Frequencies
from firth.vectors.products import product, widened
from firth.vectors.search import Floats, unit_rows

_SHUFFLES = 199
# Chosen by hand: the fewest and the most documents of a side that speak for a word, and the most
# occurrences that speak for a document.
FEWEST_DOCUMENTS, _MOST_DOCUMENTS, _MOST_OCCURRENCES = 5, 1000, 5
_OCCURRENCES_PER_CALL, _BACKGROUND_SAMPLE = 100_000, 100_000


class Uses(NamedTuple):
    """For some words, with the two sides along the second axis."""

    means: Floats
    """The mean context; zeros where the word is too rare."""
    counts: Doubles
    variances: Doubles
    """Of the counts, from document to document."""
    scales: Doubles
    """What turns a squared distance between the means into the statistic."""
    statistics: Doubles
    """For the true sides, and then for each shuffle. Zeros if either mean is."""

    def frequencies(self, side: int) -> Frequencies:
        return Frequencies(self.counts[:, side], self.variances[:, side])

    def controls(self) -> Doubles:
        """The distance that each word must pass, so that by chance none is likely to.

        Every word's statistic is put on one scale, and the bar is what the highest of them reaches
        in nearly no shuffle (Westfall and Young, 1993). Cube roots are close to normal.
        """
        roots = np.cbrt(self.statistics)
        means, spreads = roots[:, 1:].mean(axis=1), roots[:, 1:].std(axis=1) + 1e-9
        highest = np.sort(((roots[:, 1:] - means[:, None]) / spreads[:, None]).max(axis=0))
        bar = highest[-round(ERROR_RATE * (_SHUFFLES + 1))]
        controls: Doubles = np.sqrt((means + bar * spreads) ** 3 / np.maximum(self.scales, 1e-9))
        return controls


@dataclass(frozen=True)
class _Text:
    """Both sides' documents in memory, the first side's first."""

    ids: Ids
    places: Ragged
    """Where each word stands in `ids`."""
    ends: Integers
    """Where the END before each document stands, and the last one."""
    sides: NDArray[np.uint8]
    """Each document's side in truth, and then in each shuffle, as packed bits."""
    vectors: Floats
    window: int

    def side_of(self, documents: Integers) -> NDArray[np.uint8]:
        return self.sides[documents, 0] >> 7

    def contexts(self, places: Integers, documents: Integers) -> Floats:
        offsets = np.delete(np.arange(-self.window, self.window + 1), self.window)
        # Past the document's edge, this gives its END.
        near = (places[:, None] + offsets).clip(*(self.ends[documents + n, None] for n in (0, 1)))
        words = self.ids[near]
        sums = Sparse.of_rows(words.clip(0), (words != END).astype(np.float32))
        return unit_rows(product(sums, self.vectors))

    def background(self, side: int) -> Floats:
        """The mean context of a side. Taken away, it leaves what is particular to a word."""
        filled, random = np.flatnonzero(np.diff(self.ends) > 1), np.random.default_rng(0)
        if not len(own := filled[self.side_of(filled) == side]):
            return np.zeros(self.vectors.shape[1], np.float32)
        documents = np.resize(random.permutation(own), _BACKGROUND_SAMPLE)
        places = random.integers(self.ends[documents] + 1, self.ends[documents + 1])
        mean: Floats = self.contexts(places, documents).mean(axis=0)
        return mean


def uses_of(
    stream: TokenStream,
    first_side: int,
    vectors: Floats,
    *,
    window: int,
    min_count: int,
    seed: int,
    pool: Pool,
) -> Uses:
    """The first `first_side` documents of `stream` are one side, and the rest the other."""
    words = len(stream.vocabulary)
    segment = Segment.of(stream.blocks, words, [(0, words)], np.ones(window, np.int64))
    ends = np.flatnonzero(segment.ids == END)
    sides = _shuffled(np.arange(len(ends) - 1) >= first_side, seed)
    text = _Text(segment.ids, segment.places, ends, sides, widened(vectors), window)
    lengths, side_of = np.diff(ends) - 1.0, text.side_of(np.arange(len(sides)))
    totals = np.bincount(side_of, lengths), np.bincount(side_of, lengths**2)
    backgrounds = np.array([text.background(side) for side in (0, 1)])
    parts = []
    with progress("Comparing", words, "words") as advance:
        runs = runs_of(segment.places.lengths, _OCCURRENCES_PER_CALL)
        for part in pool.map(partial(_uses, text, backgrounds, totals, min_count), runs):
            parts.append(part)
            advance(len(part.means))
    return Uses(*map(np.concatenate, zip(*parts, strict=True)))


def _shuffled(sides: NDArray[np.bool_], seed: int) -> NDArray[np.uint8]:
    random, packed = np.random.default_rng(seed), np.zeros((len(sides), _SHUFFLES // 8 + 1), "u1")
    for turn in range(_SHUFFLES + 1):
        bits = (random.permutation(sides) if turn else sides).astype(np.uint8)
        packed[:, turn // 8] |= bits << (7 - turn % 8)
    return packed


def _uses(
    text: _Text, backgrounds: Floats, totals: tuple[Doubles, Doubles], min_count: int, run: slice
) -> Uses:
    size, dim = run.stop - run.start, text.vectors.shape[1]
    found = Uses(
        np.zeros((size, 2, dim), np.float32),
        np.zeros((size, 2)),
        np.zeros((size, 2)),
        np.zeros(size),
        np.zeros((size, _SHUFFLES + 1)),
    )
    # A cell is one word in one document. They are in order of word, and then of side.
    places = text.places.take(np.arange(run.start, run.stop))
    of_place = text.ends.searchsorted(places.values) - 1
    firsts = np.flatnonzero(np.diff(places.rows.astype(np.int64) << 32 | of_place, prepend=-1))
    counts, documents = np.diff(firsts, append=len(of_place)), of_place[firsts]
    groups = 2 * places.rows[firsts] + text.side_of(documents)

    def summed(values: Integers | Doubles | None) -> Doubles:
        return np.bincount(groups, values, 2 * size).reshape(size, 2).astype(np.float64)

    # Σ (count − share × length)² over all of a side's documents, those without the word too.
    found.counts[:], lengths = summed(counts), np.diff(text.ends)[documents] - 1.0
    shares = found.counts / totals[0]
    found.variances[:] = summed(counts**2.0) - 2 * shares * summed(counts * lengths)
    found.variances[:] += shares**2 * totals[1]

    having = summed(None).astype(np.int64)
    having[(found.counts < min_count) | (having < FEWEST_DOCUMENTS)] = 0
    cells = _spread(groups.searchsorted(np.arange(2 * size)), having.ravel(), _MOST_DOCUMENTS)
    chosen = _spread(firsts[cells.values], counts[cells.values], _MOST_OCCURRENCES)
    contexts = text.contexts(places.values[chosen.values], of_place[chosen.values])
    shares_of_cell = (1 / chosen.lengths)[chosen.rows].astype(np.float32)
    means = Sparse(chosen.starts, np.arange(len(contexts), dtype=np.int32), shares_of_cell)
    rows, documents = product(means, contexts), documents[cells.values]
    rows -= backgrounds[text.side_of(documents)]
    for word in np.flatnonzero(having.any(axis=1)):
        start, middle, stop = cells.starts[2 * word : 2 * word + 3]
        for side, own in enumerate((rows[start:middle], rows[middle:stop])):
            found.means[word, side] = own.sum(axis=0) / max(len(own), 1)
        if start < middle < stop:
            sides = np.unpackbits(text.sides[documents[start:stop]], axis=1)
            found.statistics[word] = statistics_of(rows[start:stop], sides)
            found.scales[word] = (middle - start) * (stop - middle) / (stop - start)
    return found


def statistics_of(rows: Floats, sides: NDArray[np.uint8]) -> Doubles:
    """For each column of `sides`: |mean₀ − mean₁|² × n₀ n₁ / n, whose size doesn't follow n."""
    second = sides.astype(np.float32)
    sums, ones, size = second.T @ (rows - rows.mean(axis=0)), second.sum(axis=0), len(rows)
    statistics = np.square(sums).sum(axis=1) * size / np.maximum(ones * (size - ones), 1)
    return np.asarray(statistics, np.float64)


def _spread(firsts: Integers, sizes: Integers, most: int) -> Ragged:
    """From each run of `sizes` items that starts at `firsts`, up to `most` at even steps."""
    taken = ranges(0, np.minimum(sizes, most))
    rows = taken.rows
    return taken._replace(values=firsts[rows] + taken.values * sizes[rows] // taken.lengths[rows])
