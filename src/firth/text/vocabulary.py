"""A model's words, with their ids and counts."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

_LONGEST_MISSPELLING = 60


class Vocabulary:
    """Distinct words in a fixed order, each with the number of times that it was seen."""

    def __init__(self, words: Sequence[str], counts: NDArray[np.int64]) -> None:
        self.words = list(words)
        self.counts = counts

    def ranking(self, min_count: int) -> NDArray[np.int64]:
        """Ids by falling count and then by spelling, so the order of documents is no matter."""
        kept = sorted(np.flatnonzero(self.counts >= min_count).tolist(), key=self.words.__getitem__)
        return np.array(kept, np.int64)[np.argsort(-self.counts[kept], kind="stable")]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, count()))

    def ids(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The id of each word, or -1 for an unknown one."""
        return np.fromiter(map(self.index.get, words, repeat(-1)), np.int32, len(words))


def nearest_spellings(word: str, words: Iterable[str], k: int = 3) -> list[str]:
    # A vocabulary's URIs are all spelled alike, so the search is slow and its answer unrelated.
    if len(word) > _LONGEST_MISSPELLING or "://" in word:
        return []
    similar_length = [other for other in words if abs(len(other) - len(word)) <= 3]
    return get_close_matches(word, similar_length, n=k, cutoff=0.7)
