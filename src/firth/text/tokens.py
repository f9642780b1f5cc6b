"""Documents as runs of word ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, starts_of
from firth.text.vocabulary import ColumnLexicon, Lexicon

if TYPE_CHECKING:
    import polars as pl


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

    def replaced(self, documents: Integers, others: "Tokens") -> "Tokens":
        """With `others` in the place of these documents."""
        lexicon = Lexicon()
        parts = [part.ragged.mapped(lexicon.add(part.words)) for part in (self, others)]
        order = np.arange(len(self))
        order[documents] = len(self) + np.arange(len(others))
        starts, ids = Ragged.joined(parts).take(order)
        return Tokens(lexicon.words, ids, starts)


def distinct(lists: "pl.Series") -> tuple["pl.Series", NDArray[np.int32], NDArray[np.int64]]:
    """A column of lists of strings as its distinct strings, ids into those, and offsets."""
    lexicon = ColumnLexicon()
    ids = lexicon.add(lists.explode(empty_as_null=False))
    return lexicon.words, ids, starts_of(lists.list.len().to_numpy())


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
