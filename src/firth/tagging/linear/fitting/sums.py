"""The compiled loops that prepare a fit: sums over the columns of many rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.runtime.compiling.decorators import kernel
from firth.runtime.simd import prefetch

Array = NDArray[Any]


@kernel
def add_to_columns(rows: Ragged, amounts: Array, sums: Array) -> None:
    """sums += rowsᵀ · amounts, where a row has a one in each of its columns."""
    for row in range(len(rows.starts) - 1):
        first, second, third = amounts[row, 0], amounts[row, 1], amounts[row, 2]
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            column = np.uint32(rows.values[at])
            sums[column, 0] += first
            sums[column, 1] += second
            sums[column, 2] += third


@kernel
def add_in_turn(matrix: Ragged, rows: Array, firsts: Array, terms: Array, table: Array) -> None:
    """The nth row of a group to hold a column adds the group's nth term to `table[column, 0]`.

    `firsts` says where each row's group starts in `terms`, and must not fall. `table[column, 1]`
    keeps the place of the next term, so nothing is cleared between groups.
    """
    for turn, row in enumerate(rows):
        prefetch(matrix.starts, rows[min(turn + 4, len(rows) - 1)])
        later, first = rows[min(turn + 1, len(rows) - 1)], firsts[turn]
        for at in range(matrix.starts[later], matrix.starts[later + 1], 16):
            prefetch(matrix.values, at)
        for at in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            column = np.uint32(matrix.values[at])
            place = max(table[column, 1], first)
            table[column, 0] += terms[np.uint64(place)]
            table[column, 1] = place + 1


@kernel
def group_products(points: Sparse, groups: Ragged, amounts: Array, width: int) -> Array:
    """P · Pᵀ · amounts, for the rows P of each group."""
    found, direction = np.empty(len(amounts), np.float32), np.zeros(width, np.float32)
    starts, columns, values = points
    for group in range(len(groups.starts) - 1):
        turns = range(groups.starts[group], groups.starts[group + 1])
        for turn in turns:
            row, amount = groups.values[turn], amounts[turn]
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + (amount != 0)])):
                direction[np.uint32(columns[at])] += amount * values[at]
        for turn in turns:
            row, total = groups.values[turn], np.float32(0)
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                total += direction[np.uint32(columns[at])] * values[at]
            found[turn] = total
        for turn in turns:
            row, amount = groups.values[turn], amounts[turn]
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + (amount != 0)])):
                direction[np.uint32(columns[at])] = 0
    return found
