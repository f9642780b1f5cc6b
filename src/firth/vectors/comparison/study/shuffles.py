"""The control: how far apart a word's uses are when its blocks are dealt to the groups at random.

The statistic is the squared distance between the two sides' means, over what the scatter within
each side would give it. So a word whose frequency changes, which makes its contexts steadier on one
side, is not taken for one whose use does (Chung and Romano, 2013).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, Longs
from firth.runtime.compiling.decorators import kernel
from firth.runtime.simd import LANES, load, muladd, splat, store

SHUFFLES = 199
Orders = NDArray[np.int32]
"""The numbers from 0 in their order, and then in that of each shuffle."""


class Tests(NamedTuple):
    """Each has an item for each test: of one word, in one contrast."""

    distances: Doubles
    noises: Doubles
    """The squared distance that the scatter alone would give."""
    means: Doubles
    spreads: Doubles
    """Those of the statistic's cube root over the shuffles. Cube roots are close to normal."""

    @property
    def scores(self) -> Doubles:
        """On one scale for all words: in standard deviations above the shuffles."""
        scores: Doubles = (np.cbrt(self.distances**2 / self.noises) - self.means) / self.spreads
        return scores

    def controls(self, bar: float) -> Doubles:
        """The distances at which the scores reach the `bar`."""
        controls: Doubles = np.sqrt((self.means + bar * self.spreads) ** 3 * self.noises)
        return controls


def orders_of(most: int, seed: int) -> list[Orders]:
    """Item n has orders of 2ⁿ rows, which serve for any fewer: the others are passed over."""
    random, found = np.random.default_rng(seed), []
    for power in range(most.bit_length() + 1):
        found.append(orders := np.tile(np.arange(2**power, dtype=np.int32), (1 + SHUFFLES, 1)))
        random.permuted(orders[1:], axis=1, out=orders[1:])
    return found


def tests_of(
    contexts: Floats, backgrounds: Floats, firsts: Longs, stops: Longs, orders: list[Orders]
) -> tuple[Tests, Doubles]:
    """One word's tests, and the highest of their scores in each shuffle.

    It has a row of `contexts` for each of its blocks, less that row of `backgrounds`. A test sets
    the rows from its first up to its stop against the others. A shuffle keeps those numbers, and
    puts the rows in another order.
    """
    centred = contexts - contexts.mean(axis=0)
    squares = np.einsum("ij,ij->i", centred, centred)
    size, total = len(contexts), squares.sum()
    sums, scatters = run_sums(centred, squares, firsts, stops, orders[size.bit_length()])
    # The rows add up to nothing, so the two sides' sums have the same length.
    sizes = np.array([stops - firsts, size - (stops - firsts)])[:, None]
    scatters = np.array([scatters, total - scatters]) - sums / sizes
    # A few rows may agree by luck, so no side is taken to be steadier than all rows together.
    variances = np.maximum(scatters / (sizes - 1), max(total / (size - 1), 1e-9))
    noises = (variances / sizes).sum(axis=0)
    roots = np.cbrt(sums * (1 / sizes).sum(axis=0) ** 2 / noises)[1:]
    distances = _unexplained(*(_gaps(rows, firsts, stops) for rows in (contexts, backgrounds)))
    means, spreads = roots.mean(axis=0), roots.std(axis=0) + 1e-3
    return Tests(distances, noises[0], means, spreads), ((roots - means) / spreads).max(axis=1)


def _gaps(rows: Floats, firsts: Longs, stops: Longs) -> Floats:
    """For each run of the rows, its mean less that of the others."""
    places = np.arange(len(rows))
    inside = (firsts[:, None] <= places) & (places < stops[:, None])
    sizes = (stops - firsts)[:, None]
    return np.where(inside, 1 / sizes, -1 / (len(rows) - sizes)).astype(np.float32) @ rows


def _unexplained(gaps: Floats, drifts: Floats) -> Doubles:
    """The length of each gap, once any part of the backgrounds' drift that shortens it is put back.

    A word such as "the" drifts with its group's topics, and one that belongs to a topic stays where
    it is. Neither has shifted.
    """
    parts = -(gaps * drifts).sum(axis=1) / np.maximum(np.square(drifts).sum(axis=1), 1e-12)
    left = gaps + parts.clip(0, 1)[:, None] * drifts
    lengths: Doubles = np.linalg.norm(left, axis=1).astype(np.float64)
    return lengths


def bar_of(highest: Doubles, risk: float) -> float:
    """The score that the highest of all tests reaches in only this share of the shuffles (Westfall
    and Young, 1993). A shuffle had a part in its own mean and spread, so that part is taken out."""
    bar = np.sort(highest)[-round(risk * (SHUFFLES + 1))]
    return float(bar * np.sqrt(SHUFFLES / max(SHUFFLES - 1 - bar**2, 1)))


def plain_run_sums(
    rows: Floats, squares: Floats, firsts: Longs, stops: Longs, orders: Orders
) -> tuple[Doubles, Doubles]:
    """The twin of the kernel."""
    dealt = orders[orders < len(rows)].reshape(len(orders), -1)
    runs = [dealt[:, first:stop] for first, stop in zip(firsts, stops, strict=True)]
    return (
        np.column_stack([np.square(rows[run].sum(axis=1)).sum(axis=1) for run in runs]),
        np.column_stack([squares[run].sum(axis=1) for run in runs]),
    )


@kernel
def run_sums(
    rows: Floats, squares: Floats, firsts: Longs, stops: Longs, orders: Orders
) -> tuple[Doubles, Doubles]:
    """For each order and each run of the rows in it: their sum's squared length, and the sum of
    their `squares`. The rows must be `widened`."""
    width, last, shape = rows.shape[1], stops.max(), (len(orders), len(firsts))
    sums, scatters = np.zeros(shape), np.zeros(shape)
    # Running sums are kept only where a run starts or stops.
    slot = np.zeros(last + 1, np.int64)
    slot[firsts], slot[stops], slot[0] = 1, 1, 1
    cuts, slot = np.flatnonzero(slot), slot.cumsum() - 1
    so_far, squared = np.zeros((len(cuts), width), np.float32), np.zeros(len(cuts))
    dealt, lanes = np.empty(len(rows) + 1, np.int64), np.empty(LANES, np.float32)
    one, minus = splat(np.float32(1)), splat(np.float32(-1))
    for turn in range(len(orders)):
        size = 0
        for place in orders[turn]:
            dealt[np.uint64(size)] = place
            size += place < len(rows)
        for cut in range(1, len(cuts)):
            run = dealt[cuts[cut - 1] : cuts[cut]]
            squared[cut] = squared[cut - 1]
            for row in run:
                squared[cut] += squares[np.uint64(row)]
            for k in range(0, width, LANES):
                total = load(so_far, (cut - 1) * width + k)
                for row in run:
                    total = muladd(one, load(rows, row * width + k), total)
                store(so_far, cut * width + k, total)
        for test in range(len(firsts)):
            first, stop, total = slot[firsts[test]], slot[stops[test]], splat(np.float32(0))
            for k in range(0, width, LANES):
                gap = muladd(minus, load(so_far, first * width + k), load(so_far, stop * width + k))
                total = muladd(gap, gap, total)
            store(lanes, 0, total)
            sums[turn, test], scatters[turn, test] = lanes.sum(), squared[stop] - squared[first]
    return sums, scatters
