"""The kernels behind `product.InvertedIndex`. Their twins are its `plain_` methods."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.runtime.compiling.decorators import helper, inlined, kernel
from firth.runtime.simd import padded, prefetch

Array = NDArray[Any]

# A whole row is added with vector instructions, which wins once it holds one cell in this many.
_DENSE_ADVANTAGE = 6
_MOST_DENSE_BYTES = 48_000_000
# Below one product for this many columns, listing the columns that were met beats scanning all.
_LISTING_ADVANTAGE = 2
_AHEAD = 6
_GROUPS = 64  # see `_floor`


class Prepared(NamedTuple):
    rows: Sparse
    bias: Array
    unit: float
    columns: Array
    """All columns, in order."""
    by_bias: Array
    """The columns, highest bias first."""
    dense_row: Array
    """Each feature's row of `dense`, or -1."""
    dense: Array


def prepare(rows: Sparse, bias: Array, unit: float) -> Prepared:
    sizes, width = np.diff(rows.starts), len(bias)
    full = np.flatnonzero(sizes >= max(width // _DENSE_ADVANTAGE, 1))
    room = _MOST_DENSE_BYTES // (padded(width) * rows.values.itemsize)
    full = np.sort(full[np.argsort(-sizes[full], kind="stable")[:room]])
    dense_row = np.full(len(sizes), -1, np.int32)
    dense_row[full] = np.arange(len(full))
    dense = np.zeros((len(full), padded(width)), rows.values.dtype)
    _spread(rows, full, dense)
    columns, by_bias = np.arange(width, dtype=np.int32), np.argsort(-bias, kind="stable")
    return Prepared(rows, bias.astype(np.float64), unit, columns, by_bias, dense_row, dense)


@kernel
def _spread(rows: Sparse, full: Array, dense: Array) -> None:
    for row, feature in enumerate(full):
        for at in range(rows.starts[feature], rows.starts[feature + 1]):
            dense[row, rows.columns[at]] = rows.values[at]


@kernel
def best_columns(
    documents: Sparse, table: Prepared, k: int, asked: Ragged
) -> tuple[Array, Array, Array]:
    height, width = len(documents.starts) - 1, len(table.bias)
    columns, values = np.empty((height, k), np.int32), np.empty((height, k))
    answers, sums = np.empty(len(asked.values)), np.zeros(table.dense.shape[1])
    met, is_met = np.empty(width + 1, np.int32), np.zeros(width, np.bool_)
    totals, peaks = np.empty(width), np.empty(_GROUPS)
    longest = count = 0
    for row in range(height):
        longest = max(longest, documents.starts[row + 1] - documents.starts[row])
    spans, dense = np.empty((longest, 3), np.int64), np.empty((longest + 3, 2), np.int64)
    for row in range(height):
        for at in range(k):
            columns[row, at], values[row, at] = width, -np.inf
        sparse_count, dense_count, products = _look_up(table, documents, row, spans, dense)
        few = dense_count == 0 and products * _LISTING_ADVANTAGE < width
        if few:
            count = _add_and_list(table.rows, spans[:sparse_count], sums, met, is_met)
        else:
            _add_sparse(table.rows, spans[:sparse_count], sums)
            _add_dense(table.dense, dense, dense_count, sums)
        for at in range(asked.starts[row], asked.starts[row + 1]):
            answers[at] = sums[asked.values[at]] * table.unit + table.bias[asked.values[at]]
        if few:
            _take_met(table, sums, met[:count], totals)
            _offer(met[:count], totals, peaks, columns[row], values[row])
            _offer_unmet(table, met[:count], is_met, columns[row], values[row])
        else:
            _take_all(table, sums, totals[: width if k else 0])
            _offer(table.columns, totals, peaks, columns[row], values[row])
        _sort_heap(columns[row], values[row])
    return columns, values, answers


@helper
def _look_up(
    table: Prepared, documents: Sparse, row: int, spans: Array, dense: Array
) -> tuple[int, int, int]:
    """List a document's sparse rows as (start, stop, amount) and its dense ones as (row, amount).

    Returns how many there are of each, and the sparse rows' cells. With no branch here, the cache
    misses overlap.
    """
    starts, last = table.rows.starts, len(documents.columns) - 1
    sparse_count = dense_count = products = 0
    for at in range(documents.starts[row], documents.starts[row + 1]):
        later = np.int64(documents.columns[min(at + 4 * _AHEAD, last)])
        prefetch(starts, later)
        prefetch(table.dense_row, later)
        feature, amount = np.int64(documents.columns[at]), documents.values[at]
        start, stop, place = starts[feature], starts[feature + 1], table.dense_row[feature]
        spans[sparse_count, 0], spans[sparse_count, 1], spans[sparse_count, 2] = start, stop, amount
        dense[dense_count, 0], dense[dense_count, 1] = place, amount
        sparse_count += place < 0
        dense_count += place >= 0
        products += (stop - start) * (place < 0)
    return sparse_count, dense_count, products


@inlined
def _prefetch_row(rows: Sparse, spans: Array, turn: int) -> None:
    later = spans[min(turn + _AHEAD, len(spans) - 1), 0]
    for at in range(later, later + 96, 32):
        prefetch(rows.columns, at)
        prefetch(rows.values, at)


@helper
def _add_and_list(rows: Sparse, spans: Array, sums: Array, met: Array, is_met: Array) -> Any:
    """Also list in `met` the columns that get a product, and say how many they are."""
    count: Any = np.uint64(0)
    for turn in range(len(spans)):
        _prefetch_row(rows, spans, turn)
        amount = np.float64(spans[turn, 2])
        for at in range(np.uint64(spans[turn, 0]), np.uint64(spans[turn, 1])):
            column = np.uint32(rows.columns[at])
            sums[column] += amount * rows.values[at]
            met[count] = column
            count += np.uint64(not is_met[column])
            is_met[column] = True
    return np.int64(count)


@helper
def _add_sparse(rows: Sparse, spans: Array, sums: Array) -> None:
    for turn in range(len(spans)):
        _prefetch_row(rows, spans, turn)
        amount = np.float64(spans[turn, 2])
        for at in range(np.uint64(spans[turn, 0]), np.uint64(spans[turn, 1])):
            sums[np.uint32(rows.columns[at])] += amount * rows.values[at]


@helper
def _add_dense(table: Array, listed: Array, count: int, sums: Array) -> None:
    """Four rows at a time, which saves three passes over `sums`."""
    for at in range(count, count + 3):
        listed[at, 0] = listed[at, 1] = 0
    for at in range(0, count, 4):
        for later in range(at + 4, min(at + 8, count)):  # the processor fetches the rest itself
            for place in range(0, min(len(sums), 160), 32):
                prefetch(table, listed[later, 0] * len(sums) + place)
        a, b = table[listed[at, 0]], table[listed[at + 1, 0]]
        c, d = table[listed[at + 2, 0]], table[listed[at + 3, 0]]
        fa, fb = np.float64(listed[at, 1]), np.float64(listed[at + 1, 1])
        fc, fd = np.float64(listed[at + 2, 1]), np.float64(listed[at + 3, 1])
        for place in range(len(sums)):
            sums[place] += (fa * a[place] + fb * b[place]) + (fc * c[place] + fd * d[place])


@helper
def _take_met(table: Prepared, sums: Array, met: Array, totals: Array) -> None:
    """Turn these columns' sums into `totals`, and leave the sums zero."""
    for at in range(len(met)):
        column = np.uint32(met[at])
        totals[at], sums[column] = sums[column] * table.unit + table.bias[column], 0


@helper
def _take_all(table: Prepared, sums: Array, totals: Array) -> None:
    bias, unit = table.bias, table.unit
    for column in range(len(totals)):
        totals[column], sums[column] = sums[column] * unit + bias[column], 0
    rest = sums[len(totals) :]
    for column in range(len(rest)):
        rest[column] = 0


@helper
def _offer(offered: Array, totals: Array, peaks: Array, columns: Array, values: Array) -> None:
    """Put the best of the `offered` columns, whose values start `totals`, into the heap."""
    if len(values):
        least = _floor(totals[: len(offered)], len(values), peaks)
        for start in range(0, len(offered), _GROUPS):
            stop, reached = min(start + _GROUPS, len(offered)), 0
            part, theirs = totals[start:stop], offered[start:stop]
            for at in range(len(part)):  # with vector instructions; most parts have none
                reached += part[at] >= least
            for at in range(len(part) if reached else 0):
                if part[at] >= least and _beats(part[at], theirs[at], values[0], columns[0]):
                    _sink(columns, values, len(values), np.int64(theirs[at]), part[at])


@helper
def _floor(totals: Array, k: int, peaks: Array) -> Any:
    """A value that `k` totals reach, and few more: the kth highest of some groups' peaks."""
    floor = -np.inf
    if k >= _GROUPS or len(totals) < _GROUPS:
        return floor
    for group in range(_GROUPS):
        peaks[group] = totals[group]
    for start in range(_GROUPS, len(totals), _GROUPS):
        part = totals[start : start + _GROUPS]
        for group in range(len(part)):
            peaks[group] = part[group] if part[group] > peaks[group] else peaks[group]
    for peak in peaks:
        reached = 0
        for group in range(_GROUPS):
            reached += peaks[group] >= peak
        floor = max(floor, peak if reached >= k else -np.inf)
    return floor


@helper
def _offer_unmet(table: Prepared, met: Array, is_met: Array, columns: Array, values: Array) -> None:
    """Offer the columns that have only their bias, and clear `is_met`."""
    for column in table.by_bias[: len(is_met) if len(values) else 0]:
        if not _beats(table.bias[column], column, values[0], columns[0]):
            break
        if not is_met[column]:
            _sink(columns, values, len(values), column, table.bias[column])
    for column in met:
        is_met[np.uint32(column)] = False


@inlined
def _beats(value: float, column: int, other_value: float, other_column: int) -> bool:
    return (value > other_value) | ((value == other_value) & (column < other_column))


@helper
def _sink(columns: Array, values: Array, size: int, column: Any, value: float) -> None:
    """Replace the root of a heap that has its worst entry there."""
    at = 0
    while 2 * at + 1 < size:
        child, other = 2 * at + 1, min(2 * at + 2, size - 1)
        child += _beats(values[child], columns[child], values[other], columns[other])
        if not _beats(value, column, values[child], columns[child]):
            break
        columns[at], values[at], at = columns[child], values[child], child
    columns[at], values[at] = column, value


@helper
def _sort_heap(columns: Array, values: Array) -> None:
    for size in range(len(values) - 1, 0, -1):
        column, value = np.int64(columns[size]), values[size]
        columns[size], values[size] = columns[0], values[0]
        _sink(columns, values, size, column, value)


@kernel
def cells_at(rows: Sparse, features: Array, columns: Array) -> Array:
    """By bisection, since each row's columns rise."""
    values = np.zeros(len(features), rows.values.dtype)
    for at, feature in enumerate(features):
        low, stop = rows.starts[feature], rows.starts[feature + 1]
        size = stop - low
        while size > 1:
            half = size // 2
            low += half * (rows.columns[low + half] <= columns[at])
            size -= half
        if size and rows.columns[low] == columns[at]:
            values[at] = rows.values[low]
    return values
