"""GloVe's AdaGrad step: in plain NumPy, and as a kernel that takes a cell and its mirror at once.

There is one AdaGrad sum for a whole vector, where Stanford's program has one for each value. That
program now leaves the rate out of the biases' steps, but on a small corpus the biases then take up
what the vectors should learn.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from firth.arrays.dense import Floats, Longs
from firth.arrays.ragged import Ragged
from firth.runtime.compiling.decorators import inlined, kernel
from firth.runtime.simd import LANES, load, muladd, prefetch, splat, store
from firth.runtime.simd.quads import (
    halves_swapped,
    item,
    larger,
    load_quad,
    quad,
    root,
    smaller,
    store_quad,
    swapped,
    totals,
    upper_twice,
)

STATE = 8
SUMS, NORMS, BIASES = slice(0, 4), slice(4, 6), slice(6, 8)
# How many pairs ahead rows are prefetched. Chosen by hand.
_AHEAD = 3


class Parameters(NamedTuple):
    vectors: Floats
    """`vectors[row]` is a word's w and c: its vectors as a word and as a context."""
    state: Floats
    """In twos, for w and c: the vectors' AdaGrad sums, the biases', squared norms, and biases."""


class Rates(NamedTuple):
    """The learning rate, and what a squared gradient adds to a vector's sum and to a bias's."""

    step: float
    vector_growth: float
    bias_growth: float
    most_cut: float
    """A step that would overshoot its cell's target is cut to reach it, by at most this factor."""


def plain_step(model: Parameters, i: int, j: int, log_x: float, f: float, rates: Rates) -> float:
    """The formula, for the cell (i, j). Returns its term of the loss, f(x) error²."""
    w, c = model.vectors[:, 0], model.vectors[:, 1]
    sum_w, sum_c, sum_bw, sum_bc, _, _, bias_w, bias_c = model.state.T
    error = w[i] @ c[j] + bias_w[i] + bias_c[j] - log_x
    g = f * error
    gradient_w, gradient_c = g * c[j], g * w[i]
    own = rates.step / np.sqrt([sum_w[i], sum_c[j], sum_bw[i], sum_bc[j]])
    # The share of the error that the step would remove.
    reach = f * own @ [c[j] @ c[j], w[i] @ w[i], 1, 1]
    rate_w, rate_c, rate_bw, rate_bc = own / np.clip(reach, 1, rates.most_cut)
    w[i] -= rate_w * gradient_w
    c[j] -= rate_c * gradient_c
    bias_w[i] -= rate_bw * g
    bias_c[j] -= rate_bc * g
    sum_w[i] += rates.vector_growth * gradient_w @ gradient_w
    sum_c[j] += rates.vector_growth * gradient_c @ gradient_c
    sum_bw[i] += rates.bias_growth * g**2
    sum_bc[j] += rates.bias_growth * g**2
    return float(g * error)


@cache
def trainer(width: int) -> Callable[..., None]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def train_tiles(
        tiles: Ragged, firsts: Longs, model: Parameters, rates: Rates, losses: Any
    ) -> None:
        """Fill in each tile's loss. The rows of tile t's two blocks start at `firsts[t]`."""
        (starts, pairs), (vectors, state) = tiles, model
        for tile in range(len(firsts)):
            first_i, first_j = firsts[tile, 0], firsts[tile, 1]
            loss, last = 0.0, np.uint64(starts[tile + 1] - 1)
            for place in range(starts[tile], starts[tile + 1]):
                coming, pair = pairs[min(np.uint64(place + _AHEAD), last)], pairs[np.uint64(place)]
                for k in range(0, 2 * width, LANES):
                    prefetch(vectors, (first_i + coming.i) * 2 * width + k)
                    prefetch(vectors, (first_j + coming.j) * 2 * width + k)
                prefetch(state, (first_i + coming.i) * STATE)
                prefetch(state, (first_j + coming.j) * STATE)
                loss -= _step(
                    vectors, state, first_i + pair.i, first_j + pair.j, pair, width, rates
                )
            losses[tile] = loss

    return kernel(train_tiles)


@inlined
def _step(
    vectors: Floats, state: Floats, i: int, j: int, pair: Any, width: int, rates: Rates
) -> Any:
    """`plain_step` for (i, j) and (j, i), which use opposite halves of two rows. Returns -loss."""
    w_i, w_j = i * 2 * width, j * 2 * width
    c_i, c_j = w_i + width, w_j + width
    forward = mirror = splat(0)
    for k in range(0, width, LANES):
        forward = muladd(load(vectors, w_i + k), load(vectors, c_j + k), forward)
        mirror = muladd(load(vectors, c_i + k), load(vectors, w_j + k), mirror)

    # Each quad is (cell, mirror) for the vectors or their norms, then the same for the biases.
    dots, log, f, step = totals(forward, mirror), pair.log, pair.weight, rates.step
    sums_i, sums_j = load_quad(state, i * STATE), swapped(load_quad(state, j * STATE))
    own_i, own_j = load_quad(state, i * STATE + 4), swapped(load_quad(state, j * STATE + 4))
    errors = dots + (upper_twice(own_i + own_j) - quad(log, log, log, log))
    down, rate = errors * quad(-f, -f, -f, -f), quad(step, step, step, step)
    rate_i, rate_j = rate / root(sums_i), rate / root(sums_j)
    norms, biases = quad(1, 1, 0, 0), quad(0, 0, 1, 1)
    reach = rate_i * (own_j * norms + biases) + rate_j * (own_i * norms + biases)
    reach = (reach + halves_swapped(reach)) * quad(f, f, f, f)
    most = rates.most_cut
    cut = quad(1, 1, 1, 1) / smaller(larger(reach, quad(1, 1, 1, 1)), quad(most, most, most, most))
    step_i, step_j = down * (rate_i * cut), down * (rate_j * cut)

    for k in range(0, width, LANES):
        old_wi, old_ci = load(vectors, w_i + k), load(vectors, c_i + k)
        old_wj, old_cj = load(vectors, w_j + k), load(vectors, c_j + k)
        store(vectors, w_i + k, muladd(splat(item(step_i, 0)), old_cj, old_wi))
        store(vectors, c_i + k, muladd(splat(item(step_i, 1)), old_wj, old_ci))
        store(vectors, c_j + k, muladd(splat(item(step_j, 0)), old_wi, old_cj))
        store(vectors, w_j + k, muladd(splat(item(step_j, 1)), old_ci, old_wj))

    per_norm = quad(rates.vector_growth, rates.vector_growth, 0, 0)
    per_bias, squares = quad(0, 0, rates.bias_growth, rates.bias_growth), down * down
    store_quad(state, i * STATE, sums_i + squares * (own_j * per_norm + per_bias))
    store_quad(state, j * STATE, swapped(sums_j + squares * (own_i * per_norm + per_bias)))
    # |w + s c|² = |w|² + s (2 w·c + s |c|²), so the norms need no pass of their own.
    linear = (dots + dots) * norms + biases
    store_quad(state, i * STATE + 4, own_i + step_i * (linear + step_i * own_j * norms))
    store_quad(state, j * STATE + 4, swapped(own_j + step_j * (linear + step_j * own_i * norms)))
    # A word paired with itself is its own mirror: both stores wrote the same values.
    terms = down * errors
    return item(terms, 0) + (item(terms, 1) if i != j else np.float32(0))
