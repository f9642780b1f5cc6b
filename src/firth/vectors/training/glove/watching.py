"""Snapshots of chosen words, and of their neighbours, after each epoch."""

from collections.abc import Iterable

import numpy as np

from firth.arrays.dense import Floats, best_rows, unit_rows
from firth.text import Tokenizer, Vocabulary
from firth.text.lookup import WordIndex
from firth.vectors.table import Snapshots
from firth.vectors.training.glove.model import GloveModel

_NEIGHBOURS = 8
# Neighbours are known only at the end, so the commonest words are followed too, up to this much.
_VALUES_PER_FRAME = 1_500_000


class Watch:
    """`ids` are those of the watched `words`, and then of the words that may prove near them."""

    def __init__(
        self, asked: Iterable[str], vocabulary: Vocabulary, tokenizer: Tokenizer, dim: int
    ) -> None:
        self._all = vocabulary.words
        missing = "is not in the vocabulary, so --watch can't follow it"
        own = list(map(WordIndex(self._all, tokenizer, missing).row, asked)) if asked else []
        common = range(min(len(vocabulary), _VALUES_PER_FRAME // dim) if own else 0)
        self.words = [self._all[word] for word in dict.fromkeys(own)]
        self.ids = np.array(list(dict.fromkeys([*own, *common])), np.int64)
        self.frames: list[Floats] = []

    def record(self, model: GloveModel) -> None:
        self.frames.append(model.word_vectors(self.ids))

    def snapshots(self) -> Snapshots:
        """The watched words, followed by their nearest neighbours in the last frame."""
        unit, own = unit_rows(self.frames[-1]), range(len(self.words))
        cosines = np.einsum("sk,wk->sw", unit[own], unit)
        nearest = [row for each in cosines for row in best_rows(each, _NEIGHBOURS, own)]
        kept = list(dict.fromkeys([*own, *nearest]))
        words = tuple(self._all[word] for word in self.ids[kept])
        return Snapshots(words, np.stack([frame[kept] for frame in self.frames]))
