"""Stable 64-bit hashes of words and of any runs of their letters."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers
from firth.arrays.splitmix import splitmix64
from firth.text.tokens import code_points

Hashes = NDArray[np.uint64]

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_GOLDEN_INVERSE = np.uint64(pow(int(GOLDEN), -1, 2**64))


class LetterHashes:
    """Words, each between two spaces, with a rolling hash that gives any run of letters at once.

    The hash of the characters c is splitmix64(Σ_i splitmix64(c_i) · GOLDEN^i).
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        self.starts = np.cumsum(self.lengths) - self.lengths
        characters = splitmix64(code_points(f" {'  '.join(words)} ").astype(np.uint64))
        self._sums = np.zeros(len(characters) + 1, np.uint64)
        np.cumsum(characters * np.full(len(characters), GOLDEN).cumprod(), out=self._sums[1:])
        self._shifts = np.full(len(characters), _GOLDEN_INVERSE).cumprod()

    def between(self, starts: Integers, ends: Integers) -> Hashes:
        return splitmix64((self._sums[ends] - self._sums[starts]) * self._shifts[starts])
