"""How much of a name a text holds, as runs of letters. Rare runs count for more.

This finds inflected forms and the parts of compounds, in any language.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.features.bags import part_keys
from firth.features.hashing import Family, Hashes, families_of
from firth.features.ngrams import NGrams

GRAMS = 1 << 18
"""Runs of letters are numbered below this, by their hashes."""
EARLY_WORDS = 30
MOST_REPEATS = 7
_IDF_STEPS = 8


class Sum(IntEnum):
    """Sums of the weights of a name's runs."""

    ALL = 0
    IN_TEXT = 1
    IN_LEAD = 2
    EARLY = 3
    """In the lead, or the `EARLY_WORDS` after it."""
    REPEATED = 4
    """Each as often as the text has it, up to `MOST_REPEATS`."""


class SpeltNames(NamedTuple):
    firsts: NDArray[np.int64]
    """Tag t has the names from `firsts[t]` to `firsts[t + 1]`."""
    grams: Ragged
    """Each name's runs of letters."""
    weights: NDArray[np.uint8]
    """One for each value of `grams`."""

    @classmethod
    def of(cls, firsts: NDArray[np.int64], grams: Ragged, ngrams: NGrams) -> "SpeltNames":
        """A run's weight is its IDF among the training documents' leads."""
        parts = families_of(ngrams.keys) == Family.LEAD_PART
        documents = np.bincount(_numbered(ngrams.keys[parts]), ngrams.documents[parts], GRAMS)
        weights = 1 + _IDF_STEPS * ngrams.idf(documents[grams.values])
        return cls(firsts, grams, weights.astype(np.uint8))


def word_grams(words: list[str]) -> Ragged:
    starts, keys = part_keys(words)
    return Ragged(starts, _numbered(keys))


def _numbered(keys: Hashes) -> NDArray[np.int32]:
    return (keys & np.uint64(GRAMS - 1)).astype(np.int32)


def plain_gram_sums(
    ids: Ragged, leads: Integers, grams: Ragged, tags: Ragged, names: SpeltNames
) -> NDArray[np.int64]:
    """Each `Sum` × each document's tags, for the tag's name that is found best."""
    sums = np.zeros((len(Sum), len(tags.values)), np.int64)
    for row in range(ids.height):
        words, lead = ids.row(row), leads[row]
        text, in_lead, early = (
            np.bincount(grams.take(part).values, minlength=GRAMS)
            for part in (words, words[:lead], words[: lead + EARLY_WORDS])
        )
        for at, tag in enumerate(tags.row(row).tolist(), tags.starts[row]):
            best = 0.0
            for name in range(names.firsts[tag], names.firsts[tag + 1]):
                cells = slice(*names.grams.starts[name : name + 2])
                own, weights = names.grams.values[cells], names.weights[cells].astype(np.int64)
                counts = own >= 0, text[own] > 0, in_lead[own] > 0, early[own] > 0
                found = np.array([*counts, np.minimum(text[own], MOST_REPEATS)]) @ weights
                share = (found[Sum.IN_TEXT] + found[Sum.IN_LEAD]) / max(found[Sum.ALL], 1)
                if share > best:
                    best, sums[:, at] = share, found
    return sums
