"""How large a corpus is and about how many words it has, so that a job can say what it needs."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.ragged import ranges
from firth.arrays.splitmix import splitmix64
from firth.text.tokenizer import Tokenizer, tokenize

_SNIPPET_BYTES, _MOST_SNIPPETS = 400, 2000
_DRAWN_BELOW = 2**64 // 16


class Survey(NamedTuple):
    """It is the same however the documents fall into batches, so a refusal is too."""

    documents: int = 0
    size: int = 0
    longest: int = 0
    """Both are in bytes."""
    snippets: tuple[tuple[int, bytes], ...] = ()
    """A random sample of the text: those with the lowest lots, each after its lot."""

    @classmethod
    def of(cls, batch: pl.DataFrame) -> "Survey":
        texts = pl.concat([batch["title"], batch["text"]])
        sizes = texts.str.len_bytes().to_numpy().astype(np.int64)
        slots = ranges(0, -(-sizes // _SNIPPET_BYTES))
        rows, starts = slots.rows, slots.values * _SNIPPET_BYTES
        lots = splitmix64(texts.hash().to_numpy()[rows] + starts.astype(np.uint64))
        drawn = np.flatnonzero(lots < _DRAWN_BELOW)
        rows, places = np.unique_inverse(rows[drawn])
        own = texts.cast(pl.Binary).gather(rows).to_list()
        spans = zip(lots[drawn].tolist(), places.tolist(), starts[drawn].tolist(), strict=True)
        snippets = tuple((lot, own[at][start : start + _SNIPPET_BYTES]) for lot, at, start in spans)
        longest = int(sizes.reshape(2, -1).sum(axis=0).max(initial=0))
        return cls(batch.height, int(sizes.sum()), longest, snippets)

    @classmethod
    def of_all(cls, batches: Iterable[pl.DataFrame]) -> "Survey":
        return reduce(Survey.plus, map(cls.of, batches), Survey())

    def plus(self, other: "Survey") -> "Survey":
        return Survey(
            self.documents + other.documents,
            self.size + other.size,
            max(self.longest, other.longest),
            tuple(sorted(self.snippets + other.snippets)[:_MOST_SNIPPETS]),
        )

    def words(self, tokenizer: Tokenizer) -> "Words":
        # Copies of a text have one lot, and bring no new words.
        texts = [text.decode(errors="ignore") for _, text in dict.fromkeys(self.snippets)]
        tokens, sampled = tokenize(tokenizer, texts), sum(len(text) for _, text in self.snippets)
        counts, scale = np.bincount(tokens.ids), self.size / max(sampled, 1)
        growth = int(np.count_nonzero(counts == 1)) / max(len(counts), 1)
        per_byte = len(tokens.ids) / max(sum(map(len, texts)), 1)
        return Words(self.size * per_byte, len(counts) * scale**growth, growth)


class Words(NamedTuple):
    """By Heaps's law. Real vocabularies grow ever more slowly, so it errs high."""

    tokens: float
    distinct: float
    growth: float
    """The law's exponent, which is the share of a sample's words that occur once."""

    def of_share(self, share: float) -> "Words":
        return Words(self.tokens * share, self.distinct * share**self.growth, self.growth)

    def seen(self, times: int) -> float:
        """How many occur at least so often."""
        return self.distinct * math.prod(1 - self.growth / n for n in range(1, min(times, 100)))
