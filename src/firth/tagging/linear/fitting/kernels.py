"""The compiled loops of the solver. Sixteen tags share each pass over a document's features.

The passes wait for memory, so a feature has one cache line: sixteen float32 weights, each of which
holds its gain in its last eight bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse
from firth.runtime.compiling.decorators import helper, inlined, kernel, subroutine
from firth.runtime.simd import LANES, load, muladd, prefetch, splat, store
from firth.runtime.simd.lanes import (
    above,
    add,
    copy_marked,
    divide,
    larger,
    low_byte,
    lowest_one,
    multiply,
    ones_in,
    rough_log2,
    subtract,
    total,
    where,
    with_low_byte,
)

Array = NDArray[Any]

ROW_STEPS = 2.0**14
"""The rows' values are int16, with this many steps to 1."""
TINY = 1e-18
"""A weight of 0. With its gain, a true 0 would be subnormal, and arithmetic on those is slow."""
_WHOLE = 2.0**23  # added to a small number, it leaves that in the last bits, rounded


class Lanes(NamedTuple):
    """Sixteen tags' models."""

    marks: Array
    """The columns that have weights: a bit for each of 32, and above it a count of the earlier."""
    weights: Array
    """A row for each marked column."""
    gain_steps: Array
    """A weight's gain is its last byte times this."""
    bias: Array
    bias_gain: float
    ridges: Array
    """Multiplies each document's."""
    lost_gain: float
    """Of the columns that are not marked, which take up some of their own row's error."""


class Duals(NamedTuple):
    """The state of each document. Its duals, curvatures and goals are rows of sixteen."""

    tags: Array
    """Bit i is set where the document has the tag of lane i."""
    ridges: Array
    active: Array
    """Whether it had a dual above `least_dual` when last met."""
    duals: Array
    curvatures: Array
    goals: Array
    """The margins that the first documents are to reach. For the others, they are +1 or -1."""
    least_dual: float


class Row(NamedTuple):
    """Room for one row's marked cells, which stays in the processor's nearest cache."""

    words: Array
    """Of `Lanes.marks`, for each of the row's cells."""
    places: Array
    """Each marked column's number among the marked."""
    values: Array
    """As float32, but still in steps."""


@kernel
def mark_columns(matrix: Sparse, rows: Array, marks: Array) -> None:
    """Set the bit of each column that these rows hold."""
    for turn, row in enumerate(rows):
        later = rows[min(turn + 1, len(rows) - 1)]
        for at in range(matrix.starts[later], matrix.starts[later + 1], LANES):
            prefetch(matrix.columns, at)
        for at in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            marks[np.uint32(matrix.columns[at]) >> 5] |= 1 << (matrix.columns[at] & 31)


@kernel
def marked_columns(marks: Array) -> Array:
    """List them, and write each word's count of the earlier ones into it."""
    count = 0
    for at in range(len(marks)):
        bits = marks[at] & 0xFFFFFFFF
        marks[at] = bits | count << 32
        count += ones_in(bits)
    columns, count = np.empty(count, np.int32), 0
    for at in range(len(marks)):
        bits = marks[at] & 0xFFFFFFFF
        while bits:
            columns[count] = 32 * at + lowest_one(bits)
            bits &= bits - 1
            count += 1
    return columns


@subroutine
def _room_for(matrix: Sparse, rows: Array) -> Row:
    most = 0
    for row in rows:
        most = max(most, matrix.starts[np.uint32(row + 1)] - matrix.starts[np.uint32(row)])
    most += LANES
    return Row(np.empty(most, np.int64), np.empty(most, np.uint32), np.empty(most, np.float32))


@helper
def _cut_out(matrix: Sparse, rows: Array, turn: int, marks: Array, out: Row) -> tuple[Any, Any]:
    """Copy the marked cells of `rows[turn]`, and fetch a later row meanwhile.

    Returns how many they are, and sums of the others' squares.
    """
    last, size, lost = len(rows) - 1, np.int64(0), splat(np.float32(0))
    prefetch(matrix.starts, rows[min(turn + 6, last)])
    row, later = rows[turn], rows[min(turn + 2, last)]
    first, stop = matrix.starts[row], matrix.starts[row + 1]
    # One by one: many processors take twice as long to gather them in one instruction.
    for at in range(np.uint64(stop - first)):
        out.words[at] = marks[np.uint32(matrix.columns[np.uint64(first) + at]) >> np.uint32(5)]
    ahead, ahead_stop = matrix.starts[later], matrix.starts[later + 1]
    for at in range(first, stop, LANES):
        prefetch(matrix.columns, ahead)
        prefetch(matrix.values, ahead)
        ahead = min(ahead + LANES, ahead_stop)
        size, others = copy_marked((matrix.columns, matrix.values), at, stop, out, at - first, size)
        lost = muladd(others, others, lost)
    for at in range(ahead, ahead_stop, LANES):
        prefetch(matrix.columns, at)
        prefetch(matrix.values, at)
    return np.uint64(size), lost


@kernel
def add_values(matrix: Sparse, rows: Array, factors: Array, marks: Array, sums: Array) -> None:
    """sums += factors · matrix[rows][:, marked columns]"""
    row = _room_for(matrix, rows)
    for turn in range(len(rows)):
        for at in range(_cut_out(matrix, rows, turn, marks, row)[0]):
            sums[row.places[at]] += row.values[at] * factors[turn]


@kernel
def count_together(matrix: Sparse, rows: Array, tags: Array, marks: Array, counts: Array) -> None:
    """Add 1 to `counts[f, lane]` for each row that holds the marked column f and has that tag."""
    row = _room_for(matrix, rows)
    for turn in range(len(rows)):
        ones = where(np.int64(tags[turn]), splat(np.float32(1)), splat(np.float32(0)))
        for at in range(_cut_out(matrix, rows, turn, marks, row)[0]):
            place = np.int64(row.places[at]) * LANES
            store(counts, place, add(load(counts, place), ones))


@kernel
def start_weights(
    table: Array, shares: Array, positives: Array, least: Array, slope: float, repeated: Array
) -> None:
    """Turn a table of counts into weights of 0, whose last bytes are least + slope · PMI, and put
    the PMI of the counts above 1 into `repeated`. Twin: `solver.plain_pmi`."""
    zero, one, most = splat(np.float32(0)), splat(np.float32(1)), splat(np.float32(255))
    for row in range(len(table)):
        together = load(table, row * LANES)
        expected = muladd(splat(shares[row]), load(positives, 0), one)
        bits = rough_log2(divide(add(together, one), expected))
        pmi = larger(multiply(bits, splat(np.float32(np.log(2)))), zero)
        gains = muladd(pmi, splat(np.float32(slope)), splat(least[row]))
        gains = add(where(above(gains, most), most, gains), splat(np.float32(_WHOLE)))
        store(table, row * LANES, with_low_byte(splat(np.float32(TINY)), gains))
        store(repeated, row * LANES, where(above(together, one), pmi, zero))


@inlined
def _add_product(row: Row, at: Any, weights: Array, sums: Any) -> Any:
    return muladd(splat(row.values[at]), load(weights, np.int64(row.places[at]) * LANES), sums)


@helper
def _margins(row: Row, size: Any, model: Lanes) -> Any:
    """In four sums, so that no addition waits for the last."""
    a = b = c = d = splat(np.float32(0))
    whole = size & ~np.uint64(3)
    for at in range(np.uint64(0), whole, np.uint64(4)):
        a = _add_product(row, at, model.weights, a)
        b = _add_product(row, at + np.uint64(1), model.weights, b)
        c = _add_product(row, at + np.uint64(2), model.weights, c)
        d = _add_product(row, at + np.uint64(3), model.weights, d)
    for at in range(whole, size):
        a = _add_product(row, at, model.weights, a)
    sums = add(add(a, b), add(c, d))
    return muladd(sums, splat(np.float32(1 / ROW_STEPS)), load(model.bias, 0))


@kernel
def margins_of(matrix: Sparse, rows: Array, model: Lanes) -> Array:
    found, row = np.empty((len(rows), LANES), np.float32), _room_for(matrix, rows)
    for turn in range(len(rows)):
        size = _cut_out(matrix, rows, turn, model.marks, row)[0]
        store(found, turn * LANES, _margins(row, size, model))
    return found


@kernel
def descend(
    matrix: Sparse, rows: Array, documents: Array, state: Duals, model: Lanes, tolerance: float
) -> None:
    """Twin: `solver.plain_descend`. `documents` has each row's place in the state.

    A row with no gradient above `tolerance` is passed over.
    """
    row = _room_for(matrix, rows)
    zero, one = splat(np.float32(0)), splat(np.float32(1))
    slack = splat(np.float32(tolerance))
    for turn, document in enumerate(documents):
        later, place = documents[min(turn + 1, len(rows) - 1)] * LANES, document * LANES
        prefetch(state.duals, later)
        prefetch(state.curvatures, later)
        size, lost = _cut_out(matrix, rows, turn, model.marks, row)
        signs = where(np.int64(state.tags[document]), one, splat(np.float32(-1)))
        goals = load(state.goals, place) if document < len(state.goals) else signs
        ridges = splat(np.float32(total(lost) * (model.lost_gain / ROW_STEPS**2)))
        ridges = muladd(splat(state.ridges[document]), load(model.ridges, 0), ridges)
        duals = load(state.duals, place)
        errors = multiply(signs, subtract(goals, _margins(row, size, model)))
        errors = subtract(errors, multiply(ridges, duals))
        too_large = above(subtract(zero, errors), slack) & above(duals, zero)
        if above(errors, slack) | too_large:
            if state.curvatures[document, 0] == 0:
                least = add(ridges, splat(np.float32(model.bias_gain)))
                store(state.curvatures, place, add(_curvatures(row, size, model), least))
            after = larger(add(duals, divide(errors, load(state.curvatures, place))), zero)
            steps, duals = multiply(signs, subtract(after, duals)), after
            store(state.duals, place, duals)
            _add_row(row, size, steps, model)
        least = splat(np.float32(state.least_dual))
        state.active[document] = above(duals, least) != 0


@helper
def _curvatures(row: Row, size: Any, model: Lanes) -> Any:
    a = b = splat(np.float32(0))
    for at in range(size):
        gains = low_byte(load(model.weights, np.int64(row.places[at]) * LANES))
        a, b = b, muladd(splat(row.values[at] * row.values[at]), gains, a)
    unit = multiply(load(model.gain_steps, 0), splat(np.float32(ROW_STEPS**-2)))
    return multiply(add(a, b), unit)


@helper
def _add_row(row: Row, size: Any, steps: Any, model: Lanes) -> None:
    store(model.bias, 0, muladd(steps, splat(np.float32(model.bias_gain)), load(model.bias, 0)))
    steps = multiply(multiply(steps, load(model.gain_steps, 0)), splat(np.float32(1 / ROW_STEPS)))
    # A sum starts halfway through the last byte, so that writing over that byte rounds it.
    halfway = splat(np.float32(_WHOLE + 128))
    for at in range(size):
        place = np.int64(row.places[at]) * LANES
        old = load(model.weights, place)
        new = muladd(
            multiply(splat(row.values[at]), steps), low_byte(old), with_low_byte(old, halfway)
        )
        store(model.weights, place, with_low_byte(new, old))


@kernel
def large_weights(
    weights: Array, extra: Array, factors: Array, columns: Array, least: float, steps: float
) -> Sparse:
    """The cells of weights + extra · factors that reach `least` in size, with a row for each lane
    and these `columns`. Values are int16, with this many `steps` to 1."""
    masks, starts = np.empty(len(weights), np.uint16), np.zeros(LANES + 1, np.int64)
    zero, counts, sums = splat(np.float32(0)), splat(np.float32(0)), np.empty(LANES, np.float32)
    for row in range(len(weights)):
        both = muladd(load(extra, row * LANES), load(factors, 0), load(weights, row * LANES))
        masks[row] = mask = above(larger(both, subtract(zero, both)), splat(np.float32(least)))
        counts = add(counts, where(mask, splat(np.float32(1)), zero))
    store(sums, 0, counts)
    for lane in range(LANES):
        starts[lane + 1] = starts[lane] + np.int64(sums[lane])
    found = Sparse(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int16))
    ends = np.empty(LANES, np.uint64)
    for lane in range(LANES):
        ends[lane] = starts[lane]
    for row in range(len(weights)):
        mask = np.int64(masks[row])
        while mask:
            lane = lowest_one(mask)
            value = np.rint((weights[row, lane] + extra[row, lane] * factors[lane]) * steps)
            found.columns[ends[lane]] = columns[row]
            found.values[ends[lane]] = max(min(value, 32767), -32767)
            ends[lane] += np.uint64(1)
            mask &= mask - 1
    return found
