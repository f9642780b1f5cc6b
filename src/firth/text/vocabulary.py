"""Words and their ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import count, repeat
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

_LONGEST_MISSPELLING = 60


class Lexicon:
    """Gives each word an id when it is first seen."""

    def __init__(self) -> None:
        self._ids: defaultdict[str, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def words(self) -> list[str]:
        return list(self._ids)

    def add(self, words: Iterable[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self._ids.__getitem__, words), np.int32)


class ColumnLexicon:
    """A `Lexicon` for words in Polars columns, which makes no Python object for each."""

    def __init__(self) -> None:
        import polars as pl

        # Polars forgets the categories once no column has them.
        self._holder, self._size = pl.Series(dtype=pl.Categorical(pl.Categories.random())), 0

    def __len__(self) -> int:
        return self._size

    @property
    def words(self) -> "pl.Series":
        import polars as pl

        every_id = pl.int_range(self._size, dtype=pl.UInt32, eager=True)
        return every_id.cat.to(self._holder.dtype).cast(pl.String)

    def add(self, words: "pl.Series") -> NDArray[np.int32]:
        ids = words.cast(self._holder.dtype).to_physical().to_numpy().view(np.int32)
        self._size = max(self._size, int(ids.max(initial=-1)) + 1)
        return ids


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
    if len(word) > _LONGEST_MISSPELLING:
        return []
    similar_length = [other for other in words if abs(len(other) - len(word)) <= 3]
    return get_close_matches(word, similar_length, n=k, cutoff=0.7)
