"""GloVe's AdaGrad steps: in plain NumPy, and as a kernel that takes a cell and its mirror at once.

There is one AdaGrad sum for a whole vector, where Stanford's program has one for each value. That
program now leaves the rate out of the biases' steps, but on a small corpus the biases then take up
what the vectors should learn.

The kernel holds the row of a run's word in registers, which halves the stores. Each step must then
wait for the one before, so it takes two pairs in a step.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from firth.arrays.dense import Floats
from firth.runtime.compiling.decorators import inlined, kernel
from firth.runtime.simd import LANES, load, local_floats, muladd, padded, prefetch, splat, store
from firth.runtime.simd.octets import (
    alternate_totals,
    by_quad,
    by_two,
    clipped,
    first_quad,
    item,
    joined,
    lanes_swapped,
    load_quad,
    lower_half,
    quads_swapped,
    root,
    second_quad,
    spread_first,
    spread_second,
    store_quad,
    swapped,
    twos_swapped,
    upper_twos,
)
from firth.vectors.training.tiles import Tile, rarer_side, row_at

STATE = 8
SUMS, NORMS, BIASES = slice(0, 4), slice(4, 6), slice(6, 8)
# How many pairs ahead rows are prefetched. Chosen by hand.
_AHEAD = 4


def row_width(dim: int) -> int:
    """A word's row has the values of w and c in turn, then zeros, and last its state."""
    return padded(2 * dim + STATE)


class Parameters(NamedTuple):
    vectors: Floats
    """`vectors[row]` is a word's w and c: its vectors as a word and as a context."""
    state: Floats
    """In twos, for w and c: the vectors' AdaGrad sums, the biases', squared norms, and biases."""

    @classmethod
    def of(cls, table: Floats, dim: int) -> "Parameters":
        """Views of the words' rows."""
        return cls(table[:, : 2 * dim].reshape(-1, dim, 2).swapaxes(1, 2), table[:, -STATE:])


class Rates(NamedTuple):
    """The learning rate, and what a squared gradient adds to a vector's sum and to a bias's."""

    step: float
    vector_growth: float
    bias_growth: float
    most_cut: float
    """A step that would overshoot its cell's target is cut to reach it, by at most this factor."""


def plain_run(
    model: Parameters, i: int, cells: Sequence[tuple[int, float, float]], rates: Rates
) -> float:
    """The formula, for word i's cells, each (j, ln x, f(x)). Returns the sum of f(x) error².

    Their mirrors are trained in the same way, with the roles of w and c swapped.
    """
    w, c = model.vectors[:, 0], model.vectors[:, 1]
    sum_w, sum_c, sum_bw, sum_bc, norm_w, norm_c, bias_w, bias_c = model.state.T
    loss = 0.0
    for start in range(0, len(cells), 2):
        j, log_x, f = map(np.array, zip(*cells[start : start + 2], strict=True))
        w_i, c_j, norm_i, norm_j = w[i].copy(), c[j], norm_w[i], norm_c[j]
        dots = c_j @ w_i
        errors = dots + bias_w[i] + bias_c[j] - log_x
        g = f * errors
        sums = sum_w[i], sum_bw[i], sum_c[j], sum_bc[j]
        rate_w, rate_bw, rate_c, rate_bc = (rates.step / np.sqrt(each) for each in sums)
        # The most of each error that the steps could remove. Word i takes those of both cells.
        reach = f @ (rate_w * norm_j + rate_bw) + f * (rate_c * norm_i + rate_bc)
        down = -g / np.clip(reach, 1, len(j) * rates.most_cut)
        step_w, step_c = down * rate_w, down * rate_c
        w[i] += step_w @ c_j
        c[j] += np.outer(step_c, w_i)
        bias_w[i] += down.sum() * rate_bw
        bias_c[j] += down * rate_bc
        sum_w[i] += rates.vector_growth * g**2 @ norm_j
        sum_c[j] += rates.vector_growth * g**2 * norm_i
        sum_bw[i] += rates.bias_growth * g @ g
        sum_bc[j] += rates.bias_growth * g**2
        # |c + s w|² = |c|² + s (2 w·c + s |w|²), so the norms need no pass of their own. After two
        # steps at once, that of w is only bounded from above, until the run ends.
        norm_c[j] += step_c * (2 * dots + step_c * norm_i)
        norm_w[i] += step_w @ (2 * dots + len(j) * step_w * norm_j)
        loss += g @ errors
    norm_w[i] = w[i] @ w[i]
    return loss


@cache
def trainer(width: int) -> Callable[..., float]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def train_tile(tile: Tile, table: Floats, rates: Rates, longest_run: int) -> float:
        """Returns the sum of the loss's terms."""
        (pairs, first_i, first_j), held = tile, local_floats(width)
        place, loss = 0, 0.0
        while place < len(pairs):
            side, stop = rarer_side(pairs, place), min(place + longest_run, len(pairs))
            first, first_other = (first_j, first_i) if side else (first_i, first_j)
            run = pairs, place, stop, side, first, first_other
            place, terms = _train_run(table, held, run, width, rates)
            loss += terms
        return loss

    return kernel(train_tile)


@inlined
def _train_run(table: Floats, held: Floats, run: Any, width: int, rates: Rates) -> tuple[int, Any]:
    """`plain_run` for the cells and their mirrors. Returns where the run ended, and its loss.

    An octet has a quad for each of two pairs. A quad is (mirror, cell) for the vectors or their
    norms, then the same for the biases. Word i's values are swapped, to face those of word j.
    """
    pairs, place, stop, side, first_i, first_j = run
    word, last = row_at(pairs, place, side), len(pairs) - 1
    i = (first_i + word) * width
    for k in range(0, width, LANES):
        prefetch(table, i + 2 * width + k)  # for the run after the next
        store(held, k, lanes_swapped(load(table, i + k)))
    store(held, width - LANES, lower_half(load(held, width - LANES)))
    sums_i, own_i = _state(table, i + width, i + width)
    sums_i, own_i = swapped(sums_i), swapped(own_i)
    one, norms, biases = by_two(1, 1), by_two(1, 0), by_two(0, 1)
    rate, growth = by_two(rates.step, rates.step), by_two(rates.vector_growth, rates.bias_growth)
    most, loss = by_two(rates.most_cut, rates.most_cut), by_two(0, 0)
    # A word paired with itself is its own mirror, and a run of its own.
    itself = first_i + word - first_j
    alone = row_at(pairs, place, 1 - side) == itself
    stop = place + 1 if alone else stop

    while True:
        for ahead in range(_AHEAD, _AHEAD + 2):
            coming = (first_j + row_at(pairs, min(place + ahead, last), 1 - side)) * width
            for k in range(0, width, LANES):
                prefetch(table, coming + k)
        # An odd pair is taken with a weightless copy of itself, whose stores come first.
        both = np.int64(_goes_on(pairs, place + 1, stop, side, word, itself))
        a = (first_j + row_at(pairs, place, 1 - side)) * width
        b = (first_j + row_at(pairs, place + both, 1 - side)) * width
        pair_a, pair_b = pairs[np.uint64(place)], pairs[np.uint64(place + both)]
        f = by_quad(pair_a.weight, pair_b.weight * np.float32(both))
        count = by_two(1 + both, 1 + both)

        sums_j, own_j = _state(table, a + width, b + width)
        rate_i, rate_j = rate / root(sums_i), rate / root(sums_j)
        size_i, size_j = own_i * norms + biases, own_j * norms + biases
        pull = f * size_j
        reach = rate_i * (pull + quads_swapped(pull)) + rate_j * f * size_i
        cut = f / clipped(reach + twos_swapped(reach), one, most * count)
        dots_a = dots_b = splat(0)
        for k in range(0, width, LANES):
            dots_a = muladd(load(held, k), load(table, a + k), dots_a)
            dots_b = muladd(load(held, k), load(table, b + k), dots_b)
        dots = alternate_totals(dots_a, dots_b)
        misses = by_quad(pair_a.log, pair_b.log) - upper_twos(own_i + own_j) - dots
        step_i, step_j = misses * (rate_i * cut), misses * (rate_j * cut)

        for k in range(0, width, LANES):
            old, of_a, of_b = load(held, k), load(table, a + k), load(table, b + k)
            moved = muladd(spread_first(step_i), of_a, old)
            store(held, k, muladd(spread_second(step_i), of_b, moved))
            store(table, b + k, muladd(spread_second(step_j), old, of_b))
            store(table, a + k, muladd(spread_first(step_j), old, of_a))
        store(held, width - LANES, lower_half(load(held, width - LANES)))

        down = misses * f
        squares = down * down
        linear = dots * (norms + norms) + biases
        grown = squares * (size_j * growth)
        moved_i = step_i * (linear + step_i * (own_j * norms * count))
        sums_j = sums_j + squares * (size_i * growth)
        own_j = own_j + step_j * (linear + step_j * (own_i * norms))
        sums_i = sums_i + (grown + quads_swapped(grown))
        own_i = own_i + (moved_i + quads_swapped(moved_i))
        loss = loss + down * misses
        _set_state(table, b + width, second_quad(sums_j), second_quad(own_j))
        _set_state(table, a + width, first_quad(sums_j), first_quad(own_j))
        place += 1 + both
        if not _goes_on(pairs, place, stop, side, word, itself):
            break

    squared = splat(0)
    for k in range(0, width, LANES):
        squared = muladd(load(held, k), load(held, k), squared)
        store(table, i + k, lanes_swapped(load(held, k)))
    sums_i = swapped(sums_i)
    own_i = swapped(alternate_totals(squared, squared) * norms + own_i * biases)
    _set_state(table, i + width, first_quad(sums_i), first_quad(own_i))
    loss = loss + quads_swapped(loss)
    return place, item(loss, 1) + (np.float32(0) if alone else item(loss, 0))


@inlined
def _goes_on(pairs: Any, place: int, stop: int, side: int, word: int, itself: int) -> Any:
    at = min(place, stop - 1)
    is_same = row_at(pairs, at, side) == word
    return (place < stop) & is_same & (row_at(pairs, at, 1 - side) != itself)


@inlined
def _state(table: Floats, end_a: int, end_b: int) -> Any:
    """Of the two rows that end there: their sums, and their norms and biases."""
    sums = joined(load_quad(table, end_a - STATE), load_quad(table, end_b - STATE))
    return sums, joined(load_quad(table, end_a - 4), load_quad(table, end_b - 4))


@inlined
def _set_state(table: Floats, end: int, sums: Any, own: Any) -> None:
    store_quad(table, end - STATE, sums)
    store_quad(table, end - 4, own)
