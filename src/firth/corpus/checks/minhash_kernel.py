"""MinHash signatures as a kernel. `minhash.plain_signature` is its plain twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.splitmix import GOLDEN
from firth.runtime.compiling.decorators import helper, kernel

Array = NDArray[Any]

_MIXER, _HALF = np.uint64(GOLDEN), np.uint64(32)
_PUNCTUATION, _FIRST_OF_ITS_OWN = 0xE2, 0xE3
# Each byte of a word in lower case, and 0 for any other.
_LOWER = np.array(
    [
        b if 0x80 <= b < _PUNCTUATION else bytes([b]).isalnum() * bytes([b]).lower()[0]
        for b in range(256)
    ],
    np.uint64,
)


@kernel
def sign(data: Array, ends: Array, multipliers: Array, words: Array, minima: Array) -> None:
    least, start = np.empty(len(multipliers), np.uint32), 0
    for row in range(len(ends)):
        for place in range(len(least)):
            least[place] = 2**32 - 1
        words[row], start = _lower_minima(data[start : ends[row]], multipliers, least), ends[row]
        for place in range(len(least)):
            minima[row, place] = np.uint32(least[place] * multipliers[place]) >> 24


@helper
def _lower_minima(text: Array, multipliers: Array, least: Array) -> Any:
    """Returns the sum of the words' hashes."""
    total: Any = np.uint64(0)
    last: Any = np.uint64(0)
    at = 0
    while at < len(text):
        start = at
        word: Any = np.uint64(0)
        if text[at] >= _FIRST_OF_ITS_OWN:
            while at < len(text) and (at == start or 0x80 <= text[at] < 0xC0):
                word, at = (word + np.uint64(text[at])) * _MIXER, at + 1
        else:
            while at < len(text) and _LOWER[text[at]]:
                word, at = (word + _LOWER[text[at]]) * _MIXER, at + 1
        if at == start:
            at += 3 if text[at] == _PUNCTUATION else 1
            continue
        word = (word ^ (word >> _HALF)) * _MIXER
        pair = (last * np.uint64(3) + word) * _MIXER if last else word
        single, double = np.uint32(word >> _HALF), np.uint32(pair >> _HALF)
        for place in range(len(least)):
            by = multipliers[place]
            least[place] = min(least[place], np.uint32(single * by), np.uint32(double * by))
        total, last = total + word, word
    return total
