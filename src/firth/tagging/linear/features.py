"""The features of documents: words, stems and pairs, and the lead's words and their parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.counts.word_tags import starts_of
from firth.tagging.linear.hashing import Hashes, Integers, Spellings, paired
from firth.tagging.linear.passages import Passages, counting_up

# A feature's key is its family and 49 bits of a hash. That leaves room for a document's number,
# so that one sort of 64-bit values counts the features of a whole batch.
_DOCUMENT_BITS = np.uint64(12)
_HASH_BITS = np.uint64(49)
MOST_DOCUMENTS = 1 << int(_DOCUMENT_BITS)

_STEM_LETTERS = 5
_PART_LETTERS = 4
_MOST_PARTS = 24

COUNT_VALUES = np.append(0, 1 + np.log(np.arange(1, 256))).astype(np.float32)
"""The value of a feature that a document holds n times: 1 + ln n."""


class Family(IntEnum):
    WORD = 0
    STEM = 1
    PAIR = 2
    LEAD_WORD = 3
    LEAD_STEM = 4
    LEAD_PART = 5


def keys_of(family: Family, hashes: Hashes) -> Hashes:
    return (np.uint64(family) << _HASH_BITS) | (hashes >> (np.uint64(64) - _HASH_BITS))


def families_of(keys: Hashes) -> NDArray[np.uint8]:
    return (keys >> _HASH_BITS).astype(np.uint8)


def word_keys(words: Sequence[str]) -> Hashes:
    return keys_of(Family.WORD, Spellings(words).whole())


def find(keys: Hashes, wanted: Hashes) -> NDArray[np.intp]:
    """The place of each wanted key among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    places = np.searchsorted(keys, wanted)
    return np.where(keys.take(places, mode="clip") == wanted, places, -1)


class Sightings(NamedTuple):
    """Each occurrence of one family's features, and the place in `ids` of its (first) word."""

    family: Family
    keys: Hashes
    places: NDArray[np.int64] | slice


def sightings(passages: Passages) -> Iterator[Sightings]:
    spellings, ids = Spellings(passages.words), passages.ids
    words, stems = spellings.whole(), spellings.openings(_STEM_LETTERS)
    yield Sightings(Family.WORD, keys_of(Family.WORD, words).take(ids), slice(None))
    yield Sightings(Family.STEM, keys_of(Family.STEM, stems).take(ids), slice(None))

    follows = np.ones(len(ids) + 1, np.bool_)
    follows[passages.starts] = follows[passages.starts[:-1] + passages.titles] = False
    firsts, hashes = np.flatnonzero(follows[1:]), words.take(ids)
    pairs = paired(hashes[:-1], hashes[1:]).take(firsts)
    yield Sightings(Family.PAIR, keys_of(Family.PAIR, pairs), firsts)

    lead = passages.lead_places()
    yield Sightings(Family.LEAD_WORD, keys_of(Family.LEAD_WORD, hashes[lead]), lead)
    yield Sightings(Family.LEAD_STEM, keys_of(Family.LEAD_STEM, stems[ids[lead]]), lead)
    sizes = np.clip(spellings.lengths[ids[lead]] - _PART_LETTERS + 1, 0, _MOST_PARTS)
    places = np.repeat(lead, sizes)
    parts = spellings.parts(ids[places], counting_up(sizes), _PART_LETTERS)
    yield Sightings(Family.LEAD_PART, keys_of(Family.LEAD_PART, parts), places)


@dataclass(frozen=True, eq=False)
class Bags:
    """How often each of `size` documents holds each feature, sorted by feature."""

    cells: Hashes
    counts: NDArray[np.uint8]
    size: int

    @classmethod
    def of(cls, passages: Passages) -> Self:
        assert len(passages) <= MOST_DOCUMENTS
        documents = np.repeat(np.arange(len(passages), dtype=np.uint64), passages.lengths)
        cells, counts = [], []
        for _, keys, places in sightings(passages):
            seen = (keys << _DOCUMENT_BITS) | documents[places]
            seen.sort()
            firsts, lengths = _runs(seen)
            cells.append(seen.take(firsts))
            counts.append(np.minimum(lengths, len(COUNT_VALUES) - 1).astype(np.uint8))
        return cls(np.concatenate(cells), np.concatenate(counts), len(passages))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = starts_of(np.array([part.size for part in parts]))
        assert firsts[-1] <= MOST_DOCUMENTS
        cells = np.concatenate([part.cells + np.uint64(firsts[n]) for n, part in enumerate(parts)])
        order = np.argsort(cells, kind="stable")
        counts = np.concatenate([part.counts for part in parts])
        return cls(cells[order], counts[order], int(firsts[-1]))

    def reordered(self, order: Integers) -> Self:
        documents = self.documents
        cells = self.cells - documents + np.argsort(order).astype(np.uint64)[documents]
        rising = np.argsort(cells)
        return type(self)(cells[rising], self.counts[rising], self.size)

    def first(self, size: int) -> Self:
        kept = self.documents < size
        return type(self)(self.cells[kept], self.counts[kept], min(size, self.size))

    @property
    def documents(self) -> NDArray[np.uint16]:
        return self.cells.astype(np.uint16) & np.uint16(MOST_DOCUMENTS - 1)

    def features(self) -> tuple[Hashes, NDArray[np.intp]]:
        """The distinct keys, rising, and how many cells (and so documents) each has."""
        keys = self.cells >> _DOCUMENT_BITS
        firsts, lengths = _runs(keys)
        return keys.take(firsts), lengths


def _runs(ordered: Integers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run of equal values starts, and its length."""
    changes = np.ones(len(ordered) + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    edges = np.flatnonzero(changes)
    return edges[:-1], np.diff(edges)
