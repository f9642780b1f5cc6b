"""Kernels over blocks of word ids, in which END closes each document."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Longs
from firth.arrays.splitmix import GOLDEN, splitmix64
from firth.runtime.compiling.decorators import inlined, kernel

END = -1
Ids = NDArray[np.int32]

_splitmix64: Callable[[Any], Any] = inlined(splitmix64)


@inlined
def random_bits(seed: int, position: int) -> np.uint64:
    """Random bits that depend on the seed and the position alone."""
    bits = (np.uint64(position) + np.uint64(1)) * np.uint64(GOLDEN)
    return np.uint64(_splitmix64(bits + np.uint64(seed) * np.uint64(0xD1342543DE82EF95)))


@kernel
def tally(block: Ids, counts: Longs) -> None:
    for word in block:
        if word != END:
            counts[np.uint32(word)] += 1


@kernel
def hashed_documents(block: Ids) -> np.uint64:
    """The sum of a hash of each document."""
    total = own = np.uint64(0)
    for word in block:
        own = own * np.uint64(GOLDEN) + np.uint64(word + 2)
        if word == END:
            total, own = total + _splitmix64(own), np.uint64(0)
    return total


@kernel
def translated(block: Ids, renamed: Ids) -> Ids:
    """Each id replaced by `renamed[id]`, and removed where that is negative."""
    kept = np.empty_like(block)
    size = 0
    for word in block:
        kept[np.uint64(size)] = new = END if word == END else renamed[np.uint32(word)]
        size += (word == END) | (new >= 0)
    return kept[:size]


@kernel
def thinned(block: Ids, chances: Doubles, seed: int, position: int) -> Ids:
    """Each word kept with its chance. `position` is the block's place in the corpus."""
    kept = np.empty_like(block)
    size = 0
    for place, word in enumerate(block):
        draw = np.int64(random_bits(seed, position + place) >> np.uint64(11)) * 2.0**-53
        kept[size] = word
        size += (word == END) | (draw < chances[word])
    return kept[:size].copy()
