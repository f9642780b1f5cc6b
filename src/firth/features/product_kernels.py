"""The kernels behind `product.InvertedIndex`. Their twins are its `plain_` methods."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.runtime.compiling.decorators import helper, inlined, kernel
from firth.runtime.simd import prefetch
from firth.runtime.simd.sums import TILE, plus_products, store_tile, tile_of

Array = NDArray[Any]

# This many dense cells take as long as one product of a sparse row. The bytes that must come from
# memory set that, and not the arithmetic. Both were timed on mathse.
_DENSE_ADVANTAGE = 4
_LONG_ROW = 12  # a row with fewer than one cell in this many gets no head
_MOST_DENSE_BYTES = 48_000_000
# Below one product for this many columns, listing the columns that were met beats scanning all.
_LISTING_ADVANTAGE = 2
_AHEAD = 6
_GROUPS = 64  # see `_floor`


class Prepared(NamedTuple):
    """Common tags come first, so a long row is fullest at its start. That *head* is kept dense."""

    rows: Sparse
    bias: Array
    unit: float
    columns: Array
    """All columns, in order."""
    by_bias: Array
    """The columns, highest bias first."""
    head_of: Array
    """Each feature's row of `heads`. The first is empty, and the others are whole tiles."""
    heads: Ragged
    covered: Array
    """How many cells of its sparse row each head stands for."""


def prepare(rows: Sparse, bias: Array, unit: float) -> Prepared:
    sizes, width = np.diff(rows.starts), len(bias)
    long = np.flatnonzero(sizes > max(width // _LONG_ROW, TILE // _DENSE_ADVANTAGE))
    long, head_of = long[np.argsort(-sizes[long], kind="stable")], np.zeros(len(sizes), np.int32)
    heads, covered = _make_heads(rows, long, _MOST_DENSE_BYTES // rows.values.itemsize, head_of)
    columns, by_bias = np.arange(width, dtype=np.int32), np.argsort(-bias, kind="stable")
    return Prepared(rows, bias.astype(np.float64), unit, columns, by_bias, head_of, heads, covered)


@kernel
def _make_heads(rows: Sparse, features: Array, room: int, head_of: Array) -> tuple[Ragged, Array]:
    """Each head ends where it saves the most. The first features get one, while there is room."""
    starts, covered = np.zeros(len(features) + 2, np.int64), np.zeros(len(features) + 1, np.int64)
    count = 1
    for feature in features:
        reach: Any = 0
        first, size, most = rows.starts[feature], 0, 0
        for at in range(first, rows.starts[feature + 1]):
            reach = max(reach, (np.int64(rows.columns[at]) | (TILE - 1)) + 1)
            saved = (at + 1 - first) * _DENSE_ADVANTAGE - reach
            if saved > most:
                most, size, covered[count] = saved, reach, at + 1 - first
        if size and starts[count] + size <= room:
            head_of[feature], starts[count + 1] = count, starts[count] + size
            count += 1
    cells = np.zeros(starts[count], rows.values.dtype)
    for feature in features:
        head, first = head_of[feature], rows.starts[feature]
        for at in range(first, first + covered[head]):
            cells[starts[head] + rows.columns[at]] += rows.values[at]
    return Ragged(starts[: count + 1], cells), covered


@kernel
def best_columns(
    documents: Sparse, table: Prepared, k: int, asked: Ragged
) -> tuple[Array, Array, Array]:
    height, width = len(documents.starts) - 1, len(table.bias)
    columns, values = np.empty((height, k), np.int32), np.empty((height, k))
    answers, sums = np.empty(len(asked.values)), np.zeros(width + TILE, np.int64)
    met, is_met = np.empty(width + 1, np.int32), np.zeros(width, np.bool_)
    totals, peaks = np.empty(width), np.empty(_GROUPS)
    longest = count = 0
    for row in range(height):
        longest = max(longest, documents.starts[row + 1] - documents.starts[row])
    spans, dense = np.empty((longest, 3), np.int64), np.empty((longest, 3), np.int32)
    for row in range(height):
        for at in range(k):
            columns[row, at], values[row, at] = width, -np.inf
        sparse_count, dense_count, products = _look_up(table, documents, row, spans, dense)
        few = dense_count == 0 and products * _LISTING_ADVANTAGE < width
        if few:
            count = _add_and_list(table.rows, spans[:sparse_count], sums, met, is_met)
        else:
            _sum_heads(table.heads.values, dense, dense_count, sums)
            _add_sparse(table.rows, spans[:sparse_count], sums)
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
    """List a document's sparse rows and its dense heads, each as (start, stop, amount).

    Returns how many there are of each, and the sparse rows' cells. With no branch here, the cache
    misses overlap.
    """
    starts, last = table.rows.starts, len(documents.columns) - 1
    dense_count: Any = 0
    sparse_count = products = 0
    for at in range(documents.starts[row], documents.starts[row + 1]):
        later = np.int64(documents.columns[min(at + 4 * _AHEAD, last)])
        prefetch(starts, later)
        prefetch(table.head_of, later)
        feature, amount = np.int64(documents.columns[at]), documents.values[at]
        head = np.uint32(table.head_of[feature])
        start, stop = starts[feature] + table.covered[head], starts[feature + 1]
        spans[sparse_count, 0], spans[sparse_count, 1], spans[sparse_count, 2] = start, stop, amount
        dense[dense_count, 0], dense[dense_count, 2] = table.heads.starts[head], amount
        dense[dense_count, 1] = table.heads.starts[head + 1]
        sparse_count += stop > start
        dense_count += head > 0
        products += stop - start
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
        amount = spans[turn, 2]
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
        amount = spans[turn, 2]
        for at in range(np.uint64(spans[turn, 0]), np.uint64(spans[turn, 1])):
            sums[np.uint32(rows.columns[at])] += amount * rows.values[at]


@helper
def _sum_heads(cells: Array, heads: Array, count: Any, sums: Array) -> None:
    """A tile of all the heads at a time, while their next is fetched. It uses up `heads`."""
    place = 0
    while count:
        tile, kept = tile_of(np.int32(0)), np.uint64(0)
        for at in range(count):
            start, stop, amount = heads[at, 0], heads[at, 1], heads[at, 2]
            tile = plus_products(cells, start, tile_of(amount), tile)
            prefetch(cells, start + TILE)
            prefetch(cells, start + TILE + TILE // 2)
            heads[kept, 0], heads[kept, 1], heads[kept, 2] = start + TILE, stop, amount
            kept += np.uint64(start + TILE < stop)
        store_tile(sums, place, tile)
        count, place = np.int64(kept), place + TILE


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
