"""Features are named by stable 64-bit keys, so that a model needs no table of strings.

Weights are stored under these keys, so any change here needs a new `FEATURES_VERSION`.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers
from firth.text.letter_hashes import GOLDEN as GOLDEN
from firth.text.letter_hashes import Hashes as Hashes
from firth.text.letter_hashes import LetterHashes

FEATURES_VERSION = 1
HASH_BITS = np.uint64(49)
KEY_BITS = 52

STEM_LETTERS = 5
PART_LETTERS = 4
MOST_PARTS = 24


class Family(IntEnum):
    """The kinds of n-gram. A stem is a word's first letters, and a part any run of its letters."""

    WORD = 0
    STEM = 1
    PAIR = 2
    LEAD_WORD = 3
    LEAD_STEM = 4
    LEAD_PART = 5
    FIELD = 6
    """The whole value of another column."""


FAMILY_WEIGHTS = np.array([1.0, 0.7, 0.6, 1.0, 0.7, 0.4, 2.0])
"""Multiplies a feature's value; tuned on parts of the train splits of cooking, arxiv and mathse.
The last was chosen by hand."""


def paired(first: Hashes, second: Hashes) -> Hashes:
    return first * GOLDEN + second


def keys_of(family: Family, hashes: Hashes) -> Hashes:
    """A key is the family, then the hash's first bits."""
    return (np.uint64(family.value) << HASH_BITS) | (hashes >> (np.uint64(64) - HASH_BITS))


def families_of(keys: Hashes) -> NDArray[np.uint8]:
    return (keys >> HASH_BITS).astype(np.uint8)


def word_keys(words: Sequence[str]) -> Hashes:
    return keys_of(Family.WORD, Spellings(words).whole())


def field_keys(pairs: Sequence[str]) -> Hashes:
    """Of NAME=VALUE, in any letter case."""
    return keys_of(Family.FIELD, Spellings([pair.casefold() for pair in pairs]).whole())


class Spellings(LetterHashes):
    """The runs of letters that are features."""

    def whole(self) -> Hashes:
        return self.between(self.starts, self.starts + self.lengths)

    def stems(self) -> Hashes:
        ends = self.starts + np.minimum(self.lengths - 1, STEM_LETTERS + 1)
        return self.between(self.starts + 1, ends)

    def part_counts(self) -> Integers:
        return np.clip(self.lengths - PART_LETTERS + 1, 0, MOST_PARTS)

    def parts(self, words: Integers, offsets: Integers) -> Hashes:
        starts = self.starts[words] + offsets
        return self.between(starts, starts + PART_LETTERS)
