"""Bags of n-grams: a row for each document, with its keys as columns and their counts as values."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, ranges, starts_of
from firth.features.hashing import (
    HASH_BITS,
    KEY_BITS,
    Family,
    Hashes,
    Spellings,
    field_keys,
    keys_of,
    paired,
)
from firth.features.passages import Passages, Texts, split_fields
from firth.runtime import twins
from firth.text import Tokenizer
from firth.text.tokens import code_points

COUNT_VALUES = np.append(0, 1 + np.log(np.arange(1, 256))).astype(np.float32)
"""The value of a feature that a document holds n times: 1 + ln n."""
_FAMILY_STARTS = np.arange(2 ** (KEY_BITS - int(HASH_BITS)) + 1, dtype=np.uint64) << HASH_BITS
_BUCKETS_PER_KEY = 2


class Features(NamedTuple):
    """Some documents in every shape that a model may want."""

    texts: Texts
    passages: Passages
    bags: Sparse
    matrix: Sparse = Sparse.of_ones(Ragged.empty())
    """Their rows of values, once a model has scaled them."""
    encoded: NDArray[np.int16] = np.zeros((0, 0), np.int16)
    """Their vectors by the model's encoder, if it has one."""

    @classmethod
    def read(cls, tokenizer: Tokenizer, texts: Texts) -> "Features":
        return cls.of(texts, Passages.read(tokenizer, texts))

    @classmethod
    def of(cls, texts: Texts, passages: Passages) -> "Features":
        bags = bags_of(passages)
        if any(texts.fields):
            bags = bags.beside(_field_bags(texts.fields), 0)
        return cls(texts, passages, bags)


class Occurrences(NamedTuple):
    """Each occurrence of one family's features, and the place in `ids` of its (first) word."""

    family: Family
    keys: Hashes
    places: Integers


def occurrences(passages: Passages) -> Iterator[Occurrences]:
    """This defines the n-grams."""
    spellings, (starts, ids) = Spellings(passages.words), passages.ids
    words, stems, every = spellings.whole()[ids], spellings.stems()[ids], np.arange(len(ids))
    continues = np.ones(len(ids) + 1, np.bool_)
    continues[starts] = continues[starts[:-1] + passages.title_lengths] = False
    firsts = np.flatnonzero(continues[1:])
    lead = ranges(starts[:-1], passages.lead_lengths).values
    offsets = ranges(0, spellings.part_counts()[ids[lead]])
    in_part = lead[offsets.rows]
    for family, hashes, places in (
        (Family.WORD, words, every),
        (Family.STEM, stems, every),
        (Family.PAIR, paired(words[firsts], words[firsts + 1]), firsts),
        (Family.LEAD_WORD, words[lead], lead),
        (Family.LEAD_STEM, stems[lead], lead),
        (Family.LEAD_PART, spellings.parts(ids[in_part], offsets.values), in_part),
    ):
        yield Occurrences(family, keys_of(family, hashes), places)


def bags_of(passages: Passages) -> Sparse:
    if not twins.worth_a_kernel(len(passages.ids.values)):
        return plain_bags(passages)
    from firth.features.kernels import count_ngrams

    letters = code_points(" ".join([*passages.words, ""]))
    return count_ngrams(letters, passages.ids, passages.title_lengths, passages.lead_lengths)


def _field_bags(fields: Sequence[str]) -> Sparse:
    rows = [dict.fromkeys(split_fields(each.casefold())) for each in fields]
    keys = field_keys([pair for row in rows for pair in row])
    return Sparse.of_ones(Ragged.of_lengths(list(map(len, rows)), keys), np.uint8)


def plain_bags(passages: Passages) -> Sparse:
    found = list(occurrences(passages))
    keys = np.concatenate([each.keys for each in found])
    documents = passages.ids.rows[np.concatenate([each.places for each in found])]
    distinct, numbers = np.unique(keys, return_inverse=True)
    cells, counts = np.unique(documents.astype(np.int64) << 32 | numbers, return_counts=True)
    starts = starts_of(np.bincount(cells >> 32, minlength=passages.ids.height))
    return Sparse(starts, distinct[cells & 0xFFFFFFFF], np.minimum(counts, 255).astype(np.uint8))


def part_keys(words: list[str]) -> Ragged:
    """The keys of each word's runs of letters."""
    if not twins.worth_a_kernel(len(words)):
        return plain_part_keys(words)
    from firth.features.kernels import list_parts

    return list_parts(code_points(" ".join([*words, ""])))


def plain_part_keys(words: list[str]) -> Ragged:
    spellings = Spellings(words)
    offsets = ranges(0, spellings.part_counts())
    hashes = spellings.parts(offsets.rows, offsets.values)
    return offsets._replace(values=keys_of(Family.LEAD_PART, hashes))


class KeyIndex:
    """Finds keys among rising `keys`."""

    def __init__(self, keys: Hashes) -> None:
        self.keys = keys

    def find(self, wanted: Hashes) -> NDArray[np.int32]:
        """The place of each wanted key, or -1."""
        if not len(self.keys):
            return np.full(len(wanted), -1, np.int32)
        places = np.searchsorted(self.keys, wanted).astype(np.int32)
        return np.where(self.keys.take(places, mode="clip") == wanted, places, np.int32(-1))

    def counts(self, bags: Sparse) -> Sparse:
        """The cells whose keys are here, with the keys' places as columns."""
        if not (len(self.keys) and twins.worth_a_kernel(len(bags.columns))):
            return self.plain_counts(bags)
        from firth.features.kernels import known_cells

        return known_cells(bags, self.keys, *self._buckets)

    def plain_counts(self, bags: Sparse) -> Sparse:
        places = self.find(bags.columns)
        return bags._replace(columns=places).where(places >= 0)

    @cached_property
    def _buckets(self) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
        from firth.features.kernels import buckets_of

        sizes = np.diff(self.keys.searchsorted(_FAMILY_STARTS))
        families = starts_of(_BUCKETS_PER_KEY * sizes + 1).astype(np.uint64)
        return families, buckets_of(self.keys, families)
