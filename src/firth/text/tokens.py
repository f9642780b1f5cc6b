"""Documents as runs of word ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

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
        return cls(lexicon.words, ids, offsets_of(map(len, documents)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def gather(self, documents: NDArray[np.int32], offsets: NDArray[np.int64]) -> "Tokens":
        """New documents, the nth of which joins `documents[offsets[n] : offsets[n + 1]]`."""
        sizes = np.diff(self.offsets)
        if (sizes == 1).all():
            return Tokens(self.words, self.ids.take(documents), offsets)
        lengths = sizes.take(documents)
        edges = np.zeros(len(documents) + 1, np.int64)
        np.cumsum(lengths, out=edges[1:])
        places = np.repeat(self.offsets.take(documents) - edges[:-1], lengths)
        places += np.arange(len(places))
        return Tokens(self.words, self.ids.take(places), edges[offsets])


def offsets_of(lengths: Iterable[int]) -> NDArray[np.int64]:
    return np.cumsum(np.fromiter(chain([0], lengths), np.int64))


def distinct(lists: "pl.Series") -> tuple["pl.Series", NDArray[np.int32], NDArray[np.int64]]:
    """A column of lists of strings as its distinct strings, ids into those, and offsets."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(lists.list.len().to_numpy(), dtype=np.int64, out=offsets[1:])
    lexicon = ColumnLexicon()
    ids = lexicon.add(lists.explode(empty_as_null=False))
    return lexicon.words, ids, offsets
