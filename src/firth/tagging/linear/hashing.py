"""Stable 64-bit hashes of words and their parts, so that a model needs no table of strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Integers = NDArray[np.integer[Any]]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_GOLDEN_INVERSE = np.uint64(pow(int(_GOLDEN), -1, 2**64))


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's finaliser: each bit of the result depends on every bit of the value."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def paired(first: Hashes, second: Hashes) -> Hashes:
    return first * _GOLDEN + second


class Spellings:
    """Words, each between two spaces, with a rolling hash that gives any part of one at once."""

    def __init__(self, words: Sequence[str]) -> None:
        self.lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        self._starts = np.cumsum(self.lengths) - self.lengths
        padded = f" {'  '.join(words)} ".encode("utf-32-le", "surrogatepass")
        characters = mixed(np.frombuffer(padded, np.uint32).astype(np.uint64))
        self._sums = np.zeros(len(characters) + 1, np.uint64)
        np.cumsum(characters * np.full(len(characters), _GOLDEN).cumprod(), out=self._sums[1:])
        self._shifts = np.full(len(characters), _GOLDEN_INVERSE).cumprod()

    def whole(self) -> Hashes:
        return self._between(self._starts, self._starts + self.lengths)

    def openings(self, size: int) -> Hashes:
        """Each word's first `size` characters."""
        return self._between(
            self._starts + 1, self._starts + np.minimum(self.lengths - 1, size + 1)
        )

    def parts(self, words: Integers, offsets: Integers, size: int) -> Hashes:
        starts = self._starts[words] + offsets
        return self._between(starts, starts + size)

    def _between(self, starts: Integers, ends: Integers) -> Hashes:
        return mixed((self._sums[ends] - self._sums[starts]) * self._shifts[starts])
