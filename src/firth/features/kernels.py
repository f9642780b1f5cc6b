"""The kernels from words to rows of values. Each names its plain twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.arrays.splitmix import splitmix64
from firth.features import hashing
from firth.features.hashing import GOLDEN, HASH_BITS, MOST_PARTS, PART_LETTERS, STEM_LETTERS, Family
from firth.runtime.compiling.decorators import helper, inlined, kernel, subroutine
from firth.runtime.simd import prefetch

Array = NDArray[Any]

_SPACE = ord(" ")
_AHEAD = 16  # look-ups whose cache misses overlap
_HALF = np.uint64(32)

_splitmix64: Any = inlined(splitmix64)
_paired, _key = inlined(hashing.paired), inlined(hashing.keys_of)


@helper
def _hashed(mixed: Array, first: int, stop: int) -> Any:
    total: Any = np.uint64(0)
    for at in range(stop - 1, first - 1, -1):
        total = total * GOLDEN + mixed[at]
    return _splitmix64(total)


@subroutine
def _spell(letters: Array) -> tuple[Array, Array, Array]:
    """From words that each end in a space: their mixed characters after one more space, the
    place there of the space before each word, and each word's whole hash and its stem's."""
    mixed, spaces = np.empty(len(letters) + 1, np.uint64), np.zeros(len(letters) + 2, np.int64)
    mixed[0], count = _splitmix64(np.uint64(_SPACE)), 0
    for at in range(len(letters)):
        mixed[at + 1] = _splitmix64(np.uint64(letters[at]))
        spaces[count + 1] = at + 1
        count += letters[at] == _SPACE
    hashes = np.empty((count, 2), np.uint64)
    for word in range(count):
        before, after = spaces[word], spaces[word + 1]
        hashes[word, 0] = _hashed(mixed, before, after + 1)
        hashes[word, 1] = _hashed(mixed, before + 1, min(after, before + 1 + STEM_LETTERS))
    return mixed, spaces, hashes


@inlined
def _part_starts(spaces: Array, word: int) -> range:
    first = spaces[word]
    return range(first, min(spaces[word + 1] + 2 - PART_LETTERS, first + MOST_PARTS))


@kernel
def key_words(letters: Array) -> Array:
    """Twin: `hashing.word_keys`."""
    hashes = _spell(letters)[2]
    keys = np.empty(len(hashes), np.uint64)
    for word in range(len(keys)):
        keys[word] = _key(Family.WORD, hashes[word, 0])
    return keys


@kernel
def list_parts(letters: Array) -> Ragged:
    """Twin: `bags.plain_part_keys`."""
    mixed, spaces, hashes = _spell(letters)
    starts, keys = np.zeros(len(hashes) + 1, np.int64), np.empty(len(letters), np.uint64)
    for word in range(len(hashes)):
        size = starts[word]
        for at in _part_starts(spaces, word):
            keys[size] = _key(Family.LEAD_PART, _hashed(mixed, at, at + PART_LETTERS))
            size += 1
        starts[word + 1] = size
    return Ragged(starts, keys[: starts[-1]])


@kernel
def count_ngrams(letters: Array, ids: Ragged, titles: Array, leads: Array) -> Sparse:
    """Twin: `bags.plain_bags`, whose rows are sorted. These are in order of first occurrence."""
    mixed, spaces, hashes = _spell(letters)
    room = 3 * len(ids.values)
    for document in range(len(leads)):
        for word in ids.values[ids.starts[document] :][: leads[document]]:
            room += 2 + len(_part_starts(spaces, word))
    starts = np.zeros(len(leads) + 1, np.int64)
    keys, counts = np.empty(room, np.uint64), np.empty(room, np.uint8)
    for document in range(len(leads)):
        words = ids.values[ids.starts[document] : ids.starts[document + 1]]
        first = size = starts[document]
        for place, word in enumerate(words):
            whole, stem = hashes[word, 0], hashes[word, 1]
            keys[size], keys[size + 1] = _key(Family.WORD, whole), _key(Family.STEM, stem)
            size += 2
            if place != 0 and place != titles[document]:
                keys[size] = _key(Family.PAIR, _paired(hashes[words[place - 1], 0], whole))
                size += 1
            if place < leads[document]:
                keys[size] = _key(Family.LEAD_WORD, whole)
                keys[size + 1] = _key(Family.LEAD_STEM, stem)
                size += 2
                for at in _part_starts(spaces, word):
                    keys[size] = _key(Family.LEAD_PART, _hashed(mixed, at, at + PART_LETTERS))
                    size += 1
        starts[document + 1] = first + _tally(keys[first:size], counts[first:size])
    return Sparse(starts, keys[: starts[-1]], counts[: starts[-1]])


@inlined
def _tally(keys: Array, counts: Array) -> int:
    """Move the distinct keys to the front, with their counts, and say how many they are."""
    room = 16
    while room < 4 * len(keys):
        room *= 2
    slots, distinct = np.zeros(room, np.int32), 0
    for key in keys:
        # The families of one hash differ only in their first bits.
        slot = np.int64(key + (key >> np.uint64(43))) & (room - 1)
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + 1) & (room - 1)
        if slots[slot]:
            counts[slots[slot] - 1] = min(counts[slots[slot] - 1] + 1, 255)
        else:
            keys[distinct], counts[distinct] = key, 1
            distinct += 1
            slots[slot] = distinct
    return distinct


@inlined
def _bucket(key: Any, families: Array) -> Any:
    family = key >> HASH_BITS
    share = (key - (family << HASH_BITS)) >> (HASH_BITS - _HALF)
    return families[family] + (
        share * (families[family + np.uint64(1)] - families[family]) >> _HALF
    )


@kernel
def buckets_of(keys: Array, families: Array) -> Array:
    """A family's keys are hashes in order, so a key's bits tell where to look to within a place
    or two. `families` says where each one's buckets start. Returns where each bucket does."""
    firsts = np.zeros(np.int64(families[-1]) + 1, np.uint32)
    for key in keys:
        firsts[_bucket(key, families) + np.uint64(1)] += 1
    for bucket in range(1, len(firsts)):
        firsts[bucket] += firsts[bucket - 1]
    return firsts


@kernel
def known_cells(bags: Sparse, keys: Array, families: Array, firsts: Array) -> Sparse:
    """Twin: `bags.KeyIndex.plain_counts`. It has no branch that is hard to foresee."""
    wanted, last, size = bags.columns, np.uint64(len(keys) - 1), np.uint64(0)
    starts = np.zeros(len(bags.starts), np.int64)
    columns, counts = np.empty(len(wanted) + _AHEAD, np.int32), np.empty(len(wanted), np.uint8)
    for at in range(len(columns)):
        columns[at] = firsts[_bucket(wanted[at], families)] if at < len(wanted) else 0
    for row in range(len(starts) - 1):
        for at in range(np.uint64(bags.starts[row]), np.uint64(bags.starts[row + 1])):
            prefetch(keys, np.int64(columns[at + np.uint64(_AHEAD)]))
            key, place = wanted[at], min(np.uint64(columns[at]), last)
            place = min(place + np.uint64(keys[place] < key), last)
            while (keys[place] < key) & (place < last):
                place += np.uint64(1)
            columns[size], counts[size] = place, bags.values[at]
            size += np.uint64(keys[place] == key)
        starts[row + 1] = size
    return Sparse(starts, columns[: starts[-1]], counts[: starts[-1]])


@kernel
def scale_rows(counts: Sparse, count_values: Array, scales: Array, length: float) -> Sparse:
    """Twin: `ngrams.NGrams.plain_scaled`."""
    starts, most = np.zeros(len(counts.starts), np.int64), len(counts.columns)
    columns, values, scaled = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most)
    for row in range(len(starts) - 1):
        first, size, squares = np.uint64(starts[row]), np.uint64(0), 0.0
        for at in range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1])):
            column = np.uint32(counts.columns[at])
            value = np.float64(scales[column]) * np.float64(count_values[counts.values[at]])
            columns[first + size], scaled[size] = column, value
            squares += value * value
            size += np.uint64(value != 0)
        factor = length / np.sqrt(squares + 1e-30)
        for at in range(size):
            values[first + at] = np.rint(scaled[at] * factor)
        starts[row + 1] = first + size
    return Sparse(starts, columns[: starts[-1]], values[: starts[-1]])


@kernel
def copy_rows(matrix: Sparse, rows: Array, out: Sparse) -> None:
    """Twin: `Sparse.take`. The starts of `out` are already set."""
    for turn, row in enumerate(rows):
        columns = matrix.columns[matrix.starts[row] : matrix.starts[row + 1]]
        values = matrix.values[matrix.starts[row] : matrix.starts[row + 1]]
        to_columns, to_values = out.columns[out.starts[turn] :], out.values[out.starts[turn] :]
        for at in range(len(columns)):
            to_columns[at] = columns[at]
        for at in range(len(values)):
            to_values[at] = values[at]


@kernel
def append_as_columns(matrix: Sparse, rows: Array, first: int, out: Sparse) -> None:
    """Twin: `Sparse.transposed`. These rows become the columns of `out` from `first` on.

    The starts of `out` say where each of its rows goes on, and are moved along.
    """
    last = len(matrix.columns) - 1
    for turn, row in enumerate(rows):
        for at in range(matrix.starts[row], matrix.starts[row + 1]):
            prefetch(out.starts, np.int64(matrix.columns[min(at + 2 * _AHEAD, last)]))
            later = out.starts[np.uint32(matrix.columns[min(at + _AHEAD, last)])]
            prefetch(out.columns, later)
            prefetch(out.values, later)
            place = out.starts[matrix.columns[at]]
            out.columns[place], out.values[place] = first + turn, matrix.values[at]
            out.starts[matrix.columns[at]] = place + 1


@kernel
def sum_rows(matrix: Sparse, groups: Ragged, width: int, only_count: bool) -> Sparse:
    """Row g is the sum of the rows in group g, or how many of them hold each column."""
    most = 1
    for row in groups.values:
        most += matrix.starts[row + 1] - matrix.starts[row]
    starts, totals = np.zeros(len(groups.starts), np.int64), np.zeros(width, np.int64)
    columns, values, size = np.empty(most, np.int32), np.empty(most, np.int64), 0
    for group in range(len(starts) - 1):
        for turn in range(groups.starts[group], groups.starts[group + 1]):
            row, later = groups.values[turn], groups.values[min(turn + 1, len(groups.values) - 1)]
            for column in matrix.columns[matrix.starts[later] : matrix.starts[later + 1]]:
                prefetch(totals, np.int64(column))
            for at in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
                column = np.uint32(matrix.columns[at])
                columns[size] = column
                size += totals[column] == 0
                # The lowest bit marks a column as listed, even if its values cancel out.
                totals[column] = (totals[column] + (2 if only_count else 2 * matrix.values[at])) | 1
        for at in range(starts[group], size):
            values[at], totals[columns[at]] = totals[columns[at]] >> 1, 0
        starts[group + 1] = size
    return Sparse(starts, columns[:size], values[:size])


@kernel
def keep_largest(matrix: Sparse, k: int) -> Sparse:
    """Twin: `product.plain_largest`."""
    starts, size, room = np.zeros(len(matrix.starts), np.int64), 0, 1
    for row in range(len(starts) - 1):
        room += min(k, matrix.starts[row + 1] - matrix.starts[row])
    columns, values = np.empty(room, matrix.columns.dtype), np.empty(room, matrix.values.dtype)
    positive = np.empty(len(matrix.values), matrix.values.dtype)
    for row in range(len(starts) - 1):
        cells = range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1]))
        least, ties, count = 0.0, 0, np.uint64(0)
        for at in cells:
            positive[count] = matrix.values[at]
            count += np.uint64(matrix.values[at] > 0)
        if np.int64(count) > k:
            least, ties = _kth_highest(positive[:count], k)
        for at in cells:
            value = matrix.values[at]
            columns[np.uint64(size)], values[np.uint64(size)] = matrix.columns[at], value
            size += value > least
            if ties and value == least:
                size, ties = size + 1, ties - 1
        starts[row + 1] = size
    return Sparse(starts, columns[:size], values[:size])


@helper
def _kth_highest(values: Array, k: int) -> tuple[Any, int]:
    """Also how many of the highest `k` equal it. This is quickselect, with no branch in its inner
    loops. It overwrites the values."""
    size: Any = len(values)
    while True:
        # A middle one of three.
        a, b, above, below = values[0], values[size - 1], 0, 0
        pivot = max(min(a, b), min(max(a, b), values[size // 2]))
        for at in range(size):
            above += values[at] > pivot
            below += values[at] < pivot
        if above < k <= size - below:
            return pivot, k - above
        is_above, kept = k <= above, np.uint64(0)
        for at in range(size):
            value = values[at]
            values[kept] = value
            kept += np.uint64(value > pivot if is_above else value < pivot)
        size, k = np.int64(kept), k if is_above else k - (size - below)
