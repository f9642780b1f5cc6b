"""MinHash signatures (Broder, 1997) of texts' words and pairs of neighbouring words.

The share of places in which two signatures agree estimates the Jaccard similarity of those sets.
Each place keeps only a byte of a hash of its minimum (Li and König, 2010).
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.splitmix import GOLDEN, splitmix64
from firth.runtime import twins

PLACES = 64
MULTIPLIERS = (splitmix64(np.arange(1, PLACES + 1, dtype=np.uint64)) | np.uint64(1)).astype(
    np.uint32
)

# In UTF-8, what starts with E2 is a sign or punctuation. From E3 on are the scripts of China, Japan
# and Korea, and emoji, in which each character counts as a word.
_WORD = re.compile(rb"(\xe2..)|([\xe3-\xff][\x80-\xbf]*|[0-9a-z\x80-\xe1]+)", re.DOTALL)


class Signatures(NamedTuple):
    words: NDArray[np.uint64]
    """A hash of each text's words in any order; 0 if it has none."""
    minima: NDArray[np.uint8]


def signatures(batch: pl.DataFrame) -> Signatures:
    texts = batch.select(pl.concat_str("title", "text", separator=" ")).to_series()
    ends = texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64)
    data: bytes = texts.str.join("").cast(pl.Binary).item()
    found = Signatures(np.zeros(len(ends), np.uint64), np.zeros((len(ends), PLACES), np.uint8))
    if twins.worth_a_kernel(len(data)):
        from firth.corpus.checks.minhash_kernel import sign

        sign(np.frombuffer(data, np.uint8), ends, MULTIPLIERS, *found)
    else:
        for row, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            found.words[row], found.minima[row] = plain_signature(data[start:end])
    return found


def plain_signature(text: bytes) -> tuple[np.uint64, NDArray[np.uint8]]:
    """The twin of the kernel."""
    words = np.array([_hash(word) for _, word in _WORD.findall(text.lower()) if word], np.uint64)
    pairs = (words[:-1] * np.uint64(3) + words[1:]) * np.uint64(GOLDEN)
    features = (np.concatenate([words, pairs]) >> np.uint64(32)).astype(np.uint32)
    minima = (features[:, None] * MULTIPLIERS).min(axis=0, initial=2**32 - 1)
    return words.sum(), (minima * MULTIPLIERS >> 24).astype(np.uint8)


def _hash(word: bytes) -> int:
    hashed = 0
    for byte in word:
        hashed = (hashed + byte) * GOLDEN % 2**64
    return (hashed ^ hashed >> 32) * GOLDEN % 2**64
