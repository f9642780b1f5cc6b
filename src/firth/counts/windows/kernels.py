"""The co-occurrence matrix: its formula in plain NumPy, and the kernels that are tested against it.

The kernels go row by row. They add up one word's windows in a dense scratch row, so they need no
hash table, sort or lock.
"""

from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import Ragged
from firth.counts.tokens.kernels import END, Ids
from firth.runtime.compiling.decorators import helper, inlined, kernel
from firth.runtime.simd import prefetch

Bits = NDArray[np.uint64]

# Both were chosen by hand, and change only the speed.
_AHEAD = 8  # how many occurrences ahead a window is fetched from memory
_PENDING = 1024  # how many items queue up before they are added, few enough to stay in the cache
_trailing_zeros: Callable[[np.uint64], int] = numbers.trailing_zeros


def plain_matrix(ids: Ids, words: int, weights: Longs) -> Longs:
    """X[i, j] = Σ weights[d − 1], over each time that j stands d places from i in one document.

    With weights of 1/d, it is GloVe's X (Pennington, Socher and Manning, 2014, section 4.2).
    """
    matrix = np.zeros((words, words), np.int64)
    document, ids = np.cumsum(ids == END)[ids != END], ids[ids != END]
    for distance, weight in enumerate(weights, 1):
        together = document[:-distance] == document[distance:]
        np.add.at(matrix, (ids[:-distance][together], ids[distance:][together]), weight)
    return matrix + matrix.T


@kernel
def index_positions(
    ids: Ids, start: int, stop: int, first: int, ends: Longs, positions: Ids
) -> None:
    """Append each place from `start` to `stop` to its word's row, for words from `first` on."""
    wanted = np.empty(_PENDING + 1, np.int32)
    for chunk in range(start, stop, _PENDING):
        found = np.uint64(0)
        for place in range(chunk, min(chunk + _PENDING, stop)):
            wanted[found] = place
            found += np.uint64(np.uint64(ids[np.uint64(place)] - first) < np.uint64(len(ends)))
        for place in wanted[:found]:
            row = ids[place] - first
            positions[ends[row]] = place
            ends[row] += 1


@kernel
def count_rows(
    ids: Ids, places: Ragged, first: int, weights: Longs, starts: Longs, columns: Ids, sums: Longs
) -> None:
    """Fill a shard's arrays. Row r of `places` says where word `first + r` stands in `ids`."""
    runs, positions = places
    window, stop = len(weights), first + len(starts) - 1
    scratch, touched, marks = _scratch(stop)
    pending_words = np.empty(_PENDING + 2 * window + 1, np.uint32)
    pending_weights = np.empty(len(pending_words), np.int64)
    for row in range(first, stop):
        distinct = pending = np.uint64(0)
        last = runs[row - first + 1] - 1
        for entry in range(runs[row - first], last + 1):
            coming = positions[min(entry + _AHEAD, len(positions) - 1)]
            for offset in (-min(window, 16), 0, min(window, 16)):
                prefetch(ids, coming + offset)
            place = positions[entry]
            # Half of the neighbours lie past the diagonal, and a branch on that would mispredict.
            for side in (-1, 1):
                for distance in range(window):
                    word = ids[np.uint64(place + side * (distance + 1))]
                    if word == END:
                        break
                    pending_words[pending] = word
                    pending_weights[pending] = weights[distance]
                    pending += np.uint64(word <= row)
            if pending >= _PENDING or entry == last:
                for item in range(pending):
                    column = pending_words[item]
                    touched[distinct] = column
                    distinct += np.uint64(scratch[column] == 0)
                    scratch[column] += pending_weights[item]
                pending = np.uint64(0)
        size = starts[row - first]
        starts[row - first + 1] = _drain(scratch, touched[:distinct], marks, columns, sums, size)


@inlined
def _scratch(width: int) -> tuple[Longs, NDArray[np.uint32], tuple[Bits, Bits]]:
    marks = np.zeros(width // 64 + 1, np.uint64), np.zeros(width // 4096 + 1, np.uint64)
    return np.zeros(width, np.int64), np.empty(width + 1, np.uint32), marks


@helper
def _drain(
    scratch: Longs,
    touched: NDArray[np.uint32],
    marks: tuple[Bits, Bits],
    columns: Ids,
    sums: Longs,
    size: int,
) -> int:
    """Move the touched cells out in column order, which two levels of bits give without a sort."""
    fine, coarse = marks
    one = np.uint64(1)
    for column in touched:
        fine[column >> 6] |= one << np.uint64(column & 63)
        coarse[column >> 12] |= one << np.uint64((column >> 6) & 63)
    for top in range(len(coarse)):
        groups, coarse[top] = coarse[top], 0
        while groups:
            group = 64 * top + np.int64(_trailing_zeros(groups))
            groups &= groups - one
            bits, fine[group] = fine[group], 0
            while bits:
                cell = np.uint64(64 * group + np.int64(_trailing_zeros(bits)))
                bits &= bits - one
                columns[size], sums[size], scratch[cell] = cell, scratch[cell], 0
                size += 1
    return size
