"""Documents as runs of word ids, and the lexicons that give out those ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, starts_of

if TYPE_CHECKING:
    import polars as pl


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


@dataclass(frozen=True)
class Tokens:
    """Document d is `ids[offsets[d] : offsets[d + 1]]`, and each id is a place in `words`."""

    words: list[str]
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of_lists(cls, documents: Sequence[Sequence[str]]) -> "Tokens":
        lexicon = Lexicon()
        ids = lexicon.add(chain.from_iterable(documents))
        return cls(lexicon.words, ids, starts_of(list(map(len, documents))))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def ragged(self) -> Ragged:
        return Ragged(self.offsets, self.ids)

    def gather(self, documents: Integers, offsets: NDArray[np.int64]) -> "Tokens":
        """New documents, the nth of which joins `documents[offsets[n] : offsets[n + 1]]`."""
        if (self.ragged.lengths == 1).all():
            return Tokens(self.words, self.ids.take(documents), offsets)
        starts, ids = self.ragged.take(documents)
        return Tokens(self.words, ids, starts[offsets])

    def inserted(self, others: "Tokens", documents: Integers, places: Integers) -> "Tokens":
        """With each of the `others` in one of these documents, before that place in `ids`."""
        numbers = dict.fromkeys(others.words, -1)
        for at in compress(count(), map(numbers.__contains__, self.words)):
            numbers[self.words[at]] = at
        new = [word for word, at in numbers.items() if at < 0]
        numbers.update(zip(new, count(len(self.words))))
        table, sizes = np.fromiter(numbers.values(), np.int32), others.ragged.lengths
        ids = np.insert(self.ids, places.repeat(sizes), table[others.ids])
        added = np.bincount(documents.repeat(sizes), minlength=len(self))
        return Tokens(self.words + new, ids, self.offsets + starts_of(added))


def distinct(lists: "pl.Series") -> tuple["pl.Series", NDArray[np.int32], NDArray[np.int64]]:
    """A column of lists of strings as its distinct strings, ids into those, and offsets."""
    lexicon = ColumnLexicon()
    ids = lexicon.add(lists.explode(empty_as_null=False))
    return lexicon.words, ids, starts_of(lists.list.len().to_numpy())


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
