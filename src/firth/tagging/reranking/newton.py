"""The kernels of Newton's method for the tables. Their twin is `additive.plain_newton_sums`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.runtime.compiling.decorators import helper, kernel
from firth.runtime.simd import LANES, load, splat, store
from firth.runtime.simd.lanes import above, add, outer

Array = NDArray[Any]


@helper
def _square(down: float, across: float, knots: int) -> tuple[int, tuple[float, ...]]:
    """The first of the four cells of a table around a point, and each one's share of it."""
    down, across = down * (knots - 1), across * (knots - 1)
    row, column = max(min(int(down), knots - 2), 0), max(min(int(across), knots - 2), 0)
    down, across = down - row, across - column
    up, back = 1 - down, 1 - across
    return row * knots + column, (up * back, up * across, down * back, down * across)


@helper
def _cell(term: int, square: int, corner: int, knots: int) -> Any:
    return np.uint64(term * knots * knots + square + (corner >> 1) * knots + (corner & 1))


@kernel
def add_gradient(inputs: Array, pairs: Array, knots: int, errors: Array, gradient: Array) -> None:
    for case, error in enumerate(errors):
        for term in range(len(pairs)):
            first, second = np.uint64(pairs[term, 0]), np.uint64(pairs[term, 1])
            square, shares = _square(inputs[first, case], inputs[second, case], knots)
            for corner, share in enumerate(shares):
                gradient[_cell(term, square, corner, knots)] += error * share


@kernel
def add_hessian(inputs: Array, pairs: Array, knots: int, variances: Array, hessian: Array) -> None:
    """Only the upper half is right. For each case, two tables have 4 × 4 products of shares."""
    terms, count = len(pairs), len(variances)
    squares = np.empty((terms, count), np.uint16)
    corners = np.zeros(4 * terms * count + LANES, np.float32)
    for term in range(terms):
        first, second = inputs[pairs[term, 0]], inputs[pairs[term, 1]]
        for case, variance in enumerate(variances):
            squares[term, case], shares = _square(first[case], second[case], knots)
            for corner, share in enumerate(shares):
                corners[4 * (term * count + case) + corner] = np.sqrt(variance) * share
    sums = np.zeros(knots**4 * LANES, np.float32)
    for one in range(terms):
        for other in range(one, terms):
            for case in range(count):
                place = (
                    np.int64(squares[one, case]) * knots * knots + squares[other, case]
                ) * LANES
                left, right = 4 * (one * count + case), 4 * (other * count + case)
                both = outer(load(corners, left), load(corners, right))
                store(sums, place, add(load(sums, place), both))
            _move_sums(sums, one, other, knots, hessian)


@helper
def _move_sums(sums: Array, one: int, other: int, knots: int, hessian: Array) -> None:
    """Add each pair of squares' sixteen to the Hessian, and leave them zero."""
    zero, place = splat(np.float32(0)), 0
    for first in range(knots * knots):
        for second in range(knots * knots):
            if above(load(sums, place), zero):
                for lane in range(LANES):
                    row = _cell(one, first, lane >> 2, knots)
                    hessian[row, _cell(other, second, lane & 3, knots)] += sums[place + lane]
                store(sums, place, zero)
            place += LANES
