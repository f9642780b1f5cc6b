"""The kernel behind `product.Table.best`. Its twin is `Table.plain_best`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.ragged import Ragged, Sparse
from firth.simd import helper, inlined, kernel, prefetch

Array = NDArray[Any]

# A whole row is added with vector instructions, which wins once it holds one cell in this many.
_DENSE_ADVANTAGE = 6
_MOST_DENSE_BYTES = 48_000_000
# Below one product for this many columns, listing the columns that were met beats scanning all.
_LISTING_ADVANTAGE = 2
_AHEAD = 4


class Prepared(NamedTuple):
    rows: Sparse
    bias: Array
    unit: float
    by_bias: Array
    """The columns, highest bias first."""
    dense_row: Array
    """Each feature's row of `dense`, or -1."""
    dense: Array


def prepare(rows: Sparse, bias: Array, unit: float) -> Prepared:
    sizes, width = np.diff(rows.starts), len(bias)
    full = np.flatnonzero(sizes >= max(width // _DENSE_ADVANTAGE, 1))
    room = _MOST_DENSE_BYTES // (width * rows.values.itemsize)
    full = np.sort(full[np.argsort(-sizes[full], kind="stable")[:room]])
    dense_row = np.full(len(sizes), -1, np.int32)
    dense_row[full] = np.arange(len(full))
    dense = np.zeros((len(full), width), rows.values.dtype)
    _spread(rows, full, dense)
    by_bias = np.argsort(-bias, kind="stable")
    return Prepared(rows, bias.astype(np.float64), unit, by_bias, dense_row, dense)


@kernel
def _spread(rows: Sparse, full: Array, dense: Array) -> None:
    for row, feature in enumerate(full):
        for at in range(rows.starts[feature], rows.starts[feature + 1]):
            dense[row, rows.columns[at]] = rows.values[at]


@kernel
def best_columns(
    documents: Sparse, table: Prepared, k: int, asked: Ragged
) -> tuple[Array, Array, Array]:
    height, width, starts = len(documents.starts) - 1, len(table.bias), table.rows.starts
    columns, values = np.full((height, k), width, np.int32), np.full((height, k), -np.inf)
    answers, sums = np.empty(len(asked.values)), np.zeros(width)
    met, is_met = np.empty(width + 1, np.int32), np.zeros(width, np.bool_)
    waiting = np.empty(4, np.int64)
    for row in range(height):
        cells = slice(documents.starts[row], documents.starts[row + 1])
        features, amounts, products = documents.columns[cells], documents.values[cells], 0
        for feature in features:
            products += starts[feature + 1] - starts[feature]
        few = products * _LISTING_ADVANTAGE < width
        count = _add_and_list(table.rows, features, amounts, sums, met, is_met) if few else 0
        if not few:
            _add_rows(table, features, amounts, sums, waiting)
        for at in range(asked.starts[row], asked.starts[row + 1]):
            answers[at] = sums[asked.values[at]] * table.unit + table.bias[asked.values[at]]
        if k and few:
            _offer_met(table, sums, met[:count], is_met, columns[row], values[row])
        elif k:
            _offer_all(table, sums, columns[row], values[row])
        _sort_heap(columns[row], values[row])
        for column in met[:count]:
            sums[column], is_met[column] = 0, False
        for column in range(0 if few else width):
            sums[column] = 0
    return columns, values, answers


@helper
def _prefetch_row(rows: Sparse, features: Array, turn: int) -> None:
    later = rows.starts[features[min(turn + _AHEAD, len(features) - 1)]]
    for at in range(later, later + 96, 32):
        prefetch(rows.columns, at)
        prefetch(rows.values, at)


@helper
def _add_and_list(
    rows: Sparse, features: Array, amounts: Array, sums: Array, met: Array, is_met: Array
) -> Any:
    """Also list in `met` the columns that get a product, and say how many they are."""
    starts, columns, values = rows
    count: Any = np.uint64(0)
    for turn, feature in enumerate(features):
        _prefetch_row(rows, features, turn)
        amount = np.float64(amounts[turn])
        for at in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            column = np.uint32(columns[at])
            sums[column] += amount * values[at]
            met[count] = column
            count += np.uint64(not is_met[column])
            is_met[column] = True
    return np.int64(count)


@helper
def _add_rows(
    table: Prepared, features: Array, amounts: Array, sums: Array, waiting: Array
) -> None:
    """Dense rows wait until there are four, which saves three passes over `sums`."""
    (starts, columns, values), dense, dense_row, count = table.rows, table.dense, table.dense_row, 0
    for turn, feature in enumerate(features):
        _prefetch_row(table.rows, features, turn)
        if dense_row[feature] < 0:
            amount = np.float64(amounts[turn])
            for at in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                sums[np.uint32(columns[at])] += amount * values[at]
            continue
        waiting[count], count = turn, (count + 1) % 4
        if count == 0:
            a, b = dense[dense_row[features[waiting[0]]]], dense[dense_row[features[waiting[1]]]]
            c, d = dense[dense_row[features[waiting[2]]]], dense[dense_row[features[waiting[3]]]]
            fa, fb = np.float64(amounts[waiting[0]]), np.float64(amounts[waiting[1]])
            fc, fd = np.float64(amounts[waiting[2]]), np.float64(amounts[waiting[3]])
            for place in range(len(sums)):
                sums[place] += (fa * a[place] + fb * b[place]) + (fc * c[place] + fd * d[place])
    for turn in waiting[:count]:
        row, amount = dense[dense_row[features[turn]]], np.float64(amounts[turn])
        for place in range(len(sums)):
            sums[place] += amount * row[place]


@helper
def _offer_all(table: Prepared, sums: Array, columns: Array, values: Array) -> None:
    bias, unit, least = table.bias, table.unit, values[0]
    for column in range(len(sums)):
        value = sums[column] * unit + bias[column]
        if value > least or column < len(values):
            _sink(columns, values, len(values), column, value)
            least = values[0]


@helper
def _offer_met(
    table: Prepared, sums: Array, met: Array, is_met: Array, columns: Array, values: Array
) -> None:
    for column in met:
        value = sums[column] * table.unit + table.bias[column]
        if _beats(value, column, values[0], columns[0]):
            _sink(columns, values, len(values), np.int64(column), value)
    for column in table.by_bias:
        if not _beats(table.bias[column], column, values[0], columns[0]):
            break
        if not is_met[column]:
            _sink(columns, values, len(values), column, table.bias[column])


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
