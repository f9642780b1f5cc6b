"""The ragged array: rows of unequal length, held end to end in one flat array."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.integer[Any]]
_STRING_END = b"\xff"  # UTF-8 never holds this byte, so it can end any string


class Ragged(NamedTuple):
    """Row i is `values[starts[i] : starts[i + 1]]`. Kernels take one as it is."""

    starts: NDArray[np.int64]
    values: NDArray[Any]

    @classmethod
    def of_lengths(cls, lengths: ArrayLike, values: NDArray[Any]) -> "Ragged":
        return cls(starts_of(lengths), values)

    @classmethod
    def empty(cls, height: int = 0) -> "Ragged":
        return cls(np.zeros(height + 1, np.int64), np.zeros(0, np.int32))

    @classmethod
    def of_rows(cls, rows: NDArray[Any]) -> "Ragged":
        """From a two-dimensional array."""
        return cls(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """The rows of all parts, in order."""
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(lengths, np.concatenate([part.values for part in parts]))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.starts[1:] - self.starts[:-1]

    @property
    def rows(self) -> NDArray[np.int32]:
        """The row of each value."""
        return np.arange(self.height, dtype=np.int32).repeat(self.lengths)

    def row(self, row: int) -> NDArray[Any]:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def take(self, rows: Integers) -> "Ragged":
        places = places_of(self.starts, rows)
        return Ragged(places.starts, self.values.take(places.values))

    def part(self, rows: slice) -> "Ragged":
        """A run of rows, which shares their memory."""
        starts = self.starts[rows.start : rows.stop + 1]
        return Ragged(starts - starts[0], self.values[starts[0] : starts[-1]])

    def find(self, wanted: "Ragged") -> NDArray[np.intp]:
        """The place in `values` of each wanted id, within the row of the same number; or -1."""
        own, asked = ((each.rows.astype(np.int64) << 32) + each.values for each in (self, wanted))
        order = np.append(np.argsort(own), -1)
        places = order[own[order[:-1]].searchsorted(asked)]
        return np.where(np.append(own, -2)[places] == asked, places, -1)

    def mapped(self, table: NDArray[Any]) -> "Ragged":
        """The same rows, with each value v replaced by `table[v]`."""
        return Ragged(self.starts, table.take(self.values))

    def where(self, kept: NDArray[np.bool_]) -> "Ragged":
        """The same rows, with only the values that are marked."""
        places = np.flatnonzero(kept)
        return Ragged(places.searchsorted(self.starts), self.values.take(places))

    def replaced(self, rows: Mapping[int, NDArray[Any]]) -> "Ragged":
        """With other values in these rows."""
        if not rows:
            return self
        parts = [rows.get(row, self.row(row)) for row in range(self.height)]
        return Ragged.of_lengths(list(map(len, parts)), np.concatenate(parts))


def starts_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    lengths = np.asarray(lengths)
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def ranges(firsts: ArrayLike, lengths: Integers) -> Ragged:
    """Row i counts up from `firsts[i]`, for `lengths[i]` numbers."""
    starts = starts_of(lengths)
    values = np.repeat(np.asarray(firsts, np.int64) - starts[:-1], lengths)
    values += np.arange(len(values))
    return Ragged(starts, values)


def places_of(starts: Integers, rows: Integers) -> Ragged:
    """Where the values of these rows lie. It serves all the arrays that share `starts`."""
    firsts = starts.take(rows)
    return ranges(firsts, starts[1:].take(rows) - firsts)


def runs_of(sizes: Integers, most: int) -> list[slice]:
    """Cut items into runs whose sizes add up to about `most`."""
    cuts = np.flatnonzero(np.diff(starts_of(sizes)[:-1] // most)) + 1
    return [slice(*pair) for pair in pairwise([0, *cuts.tolist(), len(sizes)])]


def pack_strings(strings: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(text.encode() + _STRING_END for text in strings), np.uint8)


def unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    return [text.decode() for text in packed.tobytes().split(_STRING_END)[:-1]]


class Sparse(NamedTuple):
    """A matrix by rows (CSR): two ragged arrays that share their starts."""

    starts: NDArray[np.int64]
    columns: NDArray[Any]
    values: NDArray[Any]

    @classmethod
    def of_ones(cls, columns: Ragged, dtype: type = np.int32) -> "Sparse":
        return cls(*columns, np.ones(len(columns.values), dtype))

    @classmethod
    def of_rows(cls, columns: Integers, values: NDArray[Any]) -> "Sparse":
        """From two-dimensional arrays of one shape."""
        return cls(*Ragged.of_rows(columns), values.ravel())

    @classmethod
    def of_scipy(cls, matrix: Any) -> "Sparse":
        return cls(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)

    @classmethod
    def joined(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The rows of all parts, in order."""
        columns = Ragged.joined([part.pattern for part in parts])
        return cls(*columns, np.concatenate([part.values for part in parts]))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def pattern(self) -> Ragged:
        """The columns of each row."""
        return Ragged(self.starts, self.columns)

    def take(self, rows: Integers) -> "Sparse":
        starts, places = places_of(self.starts, rows)
        return Sparse(starts, self.columns.take(places), self.values.take(places))

    def part(self, rows: slice) -> "Sparse":
        """A run of rows, which shares their memory."""
        starts = self.starts[rows.start : rows.stop + 1]
        cells = slice(starts[0], starts[-1])
        return Sparse(starts - starts[0], self.columns[cells], self.values[cells])

    def where(self, kept: NDArray[np.bool_]) -> "Sparse":
        places = np.flatnonzero(kept)
        starts = places.searchsorted(self.starts)
        return Sparse(starts, self.columns.take(places), self.values.take(places))

    def unit_rows(self) -> "Sparse":
        rows, values = self.pattern.rows, self.values.astype(np.float64)
        lengths = np.sqrt(np.bincount(rows, values * values) + 1e-30)
        return self._replace(values=(values / lengths[rows]).astype(np.float32))

    def beside(self, other: "Sparse", first_column: int) -> "Sparse":
        """Each row followed by the same row of `other`, whose columns start at `first_column`."""
        both = Sparse.joined([self, other._replace(columns=other.columns + first_column)])
        in_turn = both.take(np.arange(both.height).reshape(2, -1).T.ravel())
        return in_turn._replace(starts=in_turn.starts[::2].copy())

    def to_scipy(self, width: int) -> Any:
        from scipy.sparse import csr_array

        # SciPy widens the columns to the type of the starts, which would copy them.
        starts = self.starts.astype(np.int32) if self.starts[-1] < 2**31 else self.starts
        return csr_array((self.values, self.columns, starts), shape=(self.height, width))

    def transposed(self, width: int) -> "Sparse":
        """Each of its rows has rising columns."""
        return Sparse.of_scipy(self.to_scipy(width).tocsc())
