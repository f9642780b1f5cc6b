"""GloVe's AdaGrad step, for a pair and its mirror image at once.

For the cell (i, j), with e = w_i·c_j + b_i + b̃_j − ln x and g = f(x) e:

    w_i −= η g c_j / √G,  then  G += mean((η g c_j)²)     and the same for c_j
    b_i −= η g     / √B,  then  B += (η g)²               and the same for b̃_j

The sums start at 1. There is one G for a whole vector, where Stanford's program has one for each
value. That program now leaves η out of the biases' steps, but on a small corpus the biases then
take up what the vectors should learn. The cell (j, i) has the same x, and uses the other halves
of the same two rows.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.simd import LANES, kernel, load, muladd, prefetch, splat, store
from firth.simd.quads import (
    item,
    load_quad,
    quad,
    root,
    store_quad,
    swapped,
    totals,
    upper_twice,
)

Floats = NDArray[np.float32]
Longs = NDArray[np.int64]

PAIR = np.dtype([("i", np.uint16), ("j", np.uint16), ("log", np.float32), ("weight", np.float32)])
"""Two rows, each counted from the start of its block; ln x; and f(x)."""

STATE = 8
"""A word's scalars, in twos for w and c: the sums G, the sums B, the squared norms, the biases."""
SUMS, NORMS, BIASES = slice(0, 4), slice(4, 6), slice(6, 8)

_AHEAD = 3


@cache
def trainer(width: int) -> Callable[..., None]:
    """The kernel for rows of `width` values. With that a constant, its loops are unrolled."""

    def train_tiles(
        pairs: NDArray[Any],
        edges: Longs,
        blocks: Longs,
        vectors: Floats,
        state: Floats,
        rates: tuple[float, float, float],
        losses: NDArray[np.float64],
    ) -> None:
        """Tile t is `pairs[edges[t] : edges[t + 1]]`, and its rows start at `blocks[t]`."""
        step, vector_growth, bias_growth = rates
        rate = quad(step, step, step, step)
        of_norms, of_biases = quad(1, 1, 0, 0), quad(0, 0, 1, 1)
        per_norm = quad(vector_growth, vector_growth, 0, 0)
        per_bias = quad(0, 0, bias_growth, bias_growth)
        for tile in range(len(losses)):
            first_i, first_j = blocks[tile, 0], blocks[tile, 1]
            loss, last = 0.0, np.uint64(edges[tile + 1] - 1)
            for place in range(edges[tile], edges[tile + 1]):
                coming = pairs[min(np.uint64(place + _AHEAD), last)]
                for k in range(0, 2 * width, LANES):
                    prefetch(vectors, (first_i + coming.i) * 2 * width + k)
                    prefetch(vectors, (first_j + coming.j) * 2 * width + k)
                prefetch(state, (first_i + coming.i) * STATE)
                prefetch(state, (first_j + coming.j) * STATE)

                pair = pairs[np.uint64(place)]
                i, j = first_i + pair.i, first_j + pair.j
                w_i, w_j = i * 2 * width, j * 2 * width
                c_i, c_j = w_i + width, w_j + width
                forward = mirror = splat(0)
                for k in range(0, width, LANES):
                    forward = muladd(load(vectors, w_i + k), load(vectors, c_j + k), forward)
                    mirror = muladd(load(vectors, c_i + k), load(vectors, w_j + k), mirror)

                # Each quad is (cell, mirror) for the vectors, then (cell, mirror) for the biases.
                dots = totals(forward, mirror)
                sums_i, sums_j = load_quad(state, i * STATE), swapped(load_quad(state, j * STATE))
                own_i = load_quad(state, i * STATE + 4)
                own_j = swapped(load_quad(state, j * STATE + 4))
                log, f = pair.log, pair.weight
                errors = dots + (upper_twice(own_i + own_j) - quad(log, log, log, log))
                g = errors * quad(-f, -f, -f, -f)
                step_i, step_j = g * (rate / root(sums_i)), g * (rate / root(sums_j))

                for k in range(0, width, LANES):
                    old_wi, old_ci = load(vectors, w_i + k), load(vectors, c_i + k)
                    old_wj, old_cj = load(vectors, w_j + k), load(vectors, c_j + k)
                    store(vectors, w_i + k, muladd(splat(item(step_i, 0)), old_cj, old_wi))
                    store(vectors, c_i + k, muladd(splat(item(step_i, 1)), old_wj, old_ci))
                    store(vectors, c_j + k, muladd(splat(item(step_j, 0)), old_wi, old_cj))
                    store(vectors, w_j + k, muladd(splat(item(step_j, 1)), old_ci, old_wj))

                # |w + s c|² = |w|² + s (2 w·c + s |c|²), so the norms need no pass of their own.
                slope = (dots + dots) * of_norms + of_biases
                squares = g * g
                store_quad(state, i * STATE, sums_i + squares * (own_j * per_norm + per_bias))
                store_quad(
                    state, j * STATE, swapped(sums_j + squares * (own_i * per_norm + per_bias))
                )
                store_quad(
                    state, i * STATE + 4, own_i + step_i * (slope + step_i * own_j * of_norms)
                )
                store_quad(
                    state,
                    j * STATE + 4,
                    swapped(own_j + step_j * (slope + step_j * own_i * of_norms)),
                )
                # A word paired with itself is its own mirror: both stores wrote the same values.
                terms = g * errors
                loss -= item(terms, 0) + (item(terms, 1) if i != j else np.float32(0))
            losses[tile] = loss

    return kernel(train_tiles)
