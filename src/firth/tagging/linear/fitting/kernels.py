"""The compiled loops of training. Sixteen tags share each pass over a document's features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.runtime.compiling.decorators import helper, inlined, kernel
from firth.runtime.simd import LANES, load, muladd, prefetch, splat, store

Array = NDArray[Any]

_AHEAD = 24
_ONE = np.uint64(1)


class Lanes(NamedTuple):
    """Sixteen tags' models. `weights` and `gains` have a row of sixteen for each feature."""

    weights: Array
    gains: Array
    bias: Array
    bias_gain: float


class Duals(NamedTuple):
    """The state of each document. All but the first three have a row of sixteen for each."""

    marks: Array
    """Bit i is set where the document has the tag of lane i."""
    ridges: Array
    active: Array
    """Whether it was inside any tag's margin when last met."""
    goals: Array
    """The margin to reach: usually +1 or -1."""
    duals: Array
    curvatures: Array


@kernel
def add_to_columns(rows: Ragged, amounts: Array, sums: Array) -> None:
    """sums += rowsᵀ · amounts, where a row has a one in each of its columns."""
    for row in range(len(rows.starts) - 1):
        for column in rows.values[rows.starts[row] : rows.starts[row + 1]]:
            for at in range(3):
                sums[np.uint32(column), at] += amounts[row, at]


@kernel
def mark_columns(matrix: Sparse, rows: Array, bits: Array) -> None:
    """Set the bit of each column that these rows hold."""
    for row in rows:
        for column in matrix.columns[matrix.starts[row] : matrix.starts[row + 1]]:
            bits[np.uint32(column) >> 6] |= _ONE << np.uint64(column & 63)


@inlined
def _ones_in(word: Any) -> Any:
    """The compiler knows this idiom, and makes one instruction of it."""
    word -= (word >> _ONE) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def marked_columns(bits: Array) -> tuple[Array, Array]:
    """The set bits, and how many come before each word of them."""
    before = np.empty(len(bits), np.uint32)
    count: Any = 0
    for at, word in enumerate(bits):
        before[at] = count
        count += np.int64(_ones_in(word))
    columns, count = np.empty(count, np.int32), 0
    for at, word in enumerate(bits):
        while word:
            columns[count] = 64 * at + np.int64(_ones_in(~word & (word - _ONE)))
            word &= word - _ONE
            count += 1
    return columns, before


@kernel
def cut_out(
    matrix: Sparse, rows: Array, bits: Array, before: Array, unit: float, lost: Array
) -> Sparse:
    """matrix[rows][:, marked columns] × unit. `lost` gets each row's other values, squared.

    The columns end in a few zeros, so that `descend` can look ahead with no test.
    """
    most = _AHEAD + 1
    for row in rows:
        most += matrix.starts[row + 1] - matrix.starts[row]
    starts, size = np.zeros(len(rows) + 1, np.int64), np.uint64(0)
    columns, values = np.empty(most, np.uint32), np.empty(most, np.float32)
    for turn, row in enumerate(rows):
        prefetch(matrix.starts, rows[min(turn + 4, len(rows) - 1)])
        later, squares = rows[min(turn + 1, len(rows) - 1)], np.int64(0)
        for at in range(matrix.starts[later], matrix.starts[later + 1], LANES):
            prefetch(matrix.columns, at)
            prefetch(matrix.values, at)
        for at in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            column, value = np.uint64(np.uint32(matrix.columns[at])), matrix.values[at]
            word = bits[column >> np.uint64(6)] << (~column & np.uint64(63))
            kept = word >> np.uint64(63)
            columns[size] = before[column >> np.uint64(6)] + _ones_in(word) - kept
            values[size] = np.float32(value) * np.float32(unit)
            squares += np.int64(value) * np.int64(value) * np.int64(kept ^ _ONE)
            size += kept
        starts[turn + 1], lost[turn] = size, squares * unit * unit
    columns[size:][: _AHEAD + 1] = 0
    return Sparse(starts, columns[: np.int64(size) + _AHEAD], values[:size])


def padded(run: Sparse) -> Sparse:
    """Rows of float32 values, in the form that `cut_out` gives."""
    return run._replace(columns=np.pad(run.columns.astype(np.uint32), (0, _AHEAD)))


@kernel
def count_together(run: Sparse, marks: Array, counts: Array) -> None:
    """Add 1 to `counts[f, lane]` for each row that holds f and has that lane's mark."""
    ones = np.empty(LANES, np.float32)
    for row, mark in enumerate(marks):
        if mark:
            for lane in range(LANES):
                ones[lane] = (mark >> lane) & 1
            for column in run.columns[run.starts[row] : run.starts[row + 1]]:
                place = np.int64(column) * LANES
                store(
                    counts, place, muladd(splat(np.float32(1)), load(ones, 0), load(counts, place))
                )


@helper
def _dot(run: Sparse, row: int, weights: Array) -> Any:
    sums = splat(np.float32(0))
    for at in range(np.uint64(run.starts[row]), np.uint64(run.starts[row + 1])):
        prefetch(weights, np.int64(run.columns[at + np.uint64(_AHEAD)]) * LANES)
        sums = muladd(splat(run.values[at]), load(weights, np.int64(run.columns[at]) * LANES), sums)
    return sums


@kernel
def products_of(run: Sparse, rows: Array, weights: Array) -> Array:
    """run[rows] · weights"""
    products = np.empty((len(rows), LANES), np.float32)
    for turn, row in enumerate(rows):
        store(products, turn * LANES, _dot(run, row, weights))
    return products


@kernel
def descend(run: Sparse, rows: Array, state: Duals, model: Lanes, tolerance: float) -> None:
    """Twin: `solver.plain_descend`. A row with no gradient above `tolerance` is passed over."""
    gradients, signs = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    duals, bias = state.duals, model.bias
    for turn, row in enumerate(rows):
        later = rows[min(turn + 1, len(rows) - 1)]
        prefetch(duals, later * LANES)
        prefetch(state.goals, later * LANES)
        for at in range(run.starts[later], run.starts[later + 1], LANES):
            prefetch(run.columns, at)
            prefetch(run.values, at)
        store(gradients, 0, _dot(run, row, model.weights))
        inside = moves = False
        for lane in range(LANES):
            dual, signs[lane] = duals[row, lane], 2 * ((np.int64(state.marks[row]) >> lane) & 1) - 1
            gradient = signs[lane] * (gradients[lane] + bias[lane] - state.goals[row, lane])
            gradients[lane] = gradient = gradient + state.ridges[row] * dual
            inside |= (dual > 0) | (gradient < 0)
            moves |= (gradient < -tolerance) | ((dual > 0) & (gradient > tolerance))
        state.active[row] = inside
        if not moves:
            continue
        if state.curvatures[row, 0] == 0:
            least = state.ridges[row] + model.bias_gain
            store(state.curvatures, row * LANES, _curvature(run, row, model.gains, least))
        for lane in range(LANES):
            step = max(-duals[row, lane], -gradients[lane] / state.curvatures[row, lane])
            duals[row, lane] += step
            signs[lane] *= step
            bias[lane] += signs[lane] * model.bias_gain
        _add_row(run, row, load(signs, 0), model.gains, model.weights)


@helper
def _curvature(run: Sparse, row: int, gains: Array, least: float) -> Any:
    sums = splat(np.float32(least))
    for at in range(np.uint64(run.starts[row]), np.uint64(run.starts[row + 1])):
        prefetch(gains, np.int64(run.columns[at + np.uint64(_AHEAD)]) * LANES)
        gain = load(gains, np.int64(run.columns[at]) * LANES)
        sums = muladd(splat(run.values[at] * run.values[at]), gain, sums)
    return sums


@helper
def _add_row(run: Sparse, row: int, steps: Any, gains: Array, weights: Array) -> None:
    for at in range(np.uint64(run.starts[row]), np.uint64(run.starts[row + 1])):
        place = np.int64(run.columns[at]) * LANES
        prefetch(gains, np.int64(run.columns[at + np.uint64(_AHEAD)]) * LANES)
        change = muladd(splat(run.values[at]), steps, splat(np.float32(0)))
        store(weights, place, muladd(change, load(gains, place), load(weights, place)))


@kernel
def large_cells(table: Array, least: float) -> Array:
    """np.flatnonzero(abs(table) >= least), for a table of sixteen columns."""
    found, size = np.empty(table.size + 1, np.int32), 0
    for row in range(len(table)):
        any_large = False
        for lane in range(LANES):
            any_large |= abs(table[row, lane]) >= least
        if any_large:
            for lane in range(LANES):
                found[size] = row * LANES + lane
                size += abs(table[row, lane]) >= least
    return found[:size]
