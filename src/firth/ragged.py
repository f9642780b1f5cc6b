"""The ragged array: rows of unequal length, held end to end in one flat array."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.integer[Any]]


class Ragged(NamedTuple):
    """Row i is `values[starts[i] : starts[i + 1]]`. Kernels take one as it is."""

    starts: NDArray[np.int64]
    values: NDArray[Any]

    @classmethod
    def of_lengths(cls, lengths: ArrayLike, values: NDArray[Any]) -> "Ragged":
        return cls(starts_of(lengths), values)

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
        return np.diff(self.starts)

    @property
    def rows(self) -> NDArray[np.int32]:
        """The row of each value."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def row(self, row: int) -> NDArray[Any]:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def take(self, rows: Integers) -> "Ragged":
        places = places_of(self.starts, rows)
        return Ragged(places.starts, self.values.take(places.values))

    def mapped(self, table: NDArray[Any]) -> "Ragged":
        """The same rows, with each value v replaced by `table[v]`."""
        return Ragged(self.starts, table.take(self.values))

    def where(self, kept: NDArray[np.bool_]) -> "Ragged":
        """The same rows, with only the values that are marked."""
        return Ragged(starts_of(kept)[self.starts], self.values[kept])


def starts_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    lengths = np.asarray(lengths)
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=starts[1:])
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
