"""Snapshots of chosen words, and of their neighbours, after each epoch."""

from collections.abc import Sequence

import numpy as np

from firth.text import Tokenizer, Vocabulary
from firth.text.lookup import WordIndex
from firth.vectors.glove.kernel import Floats
from firth.vectors.glove.model import Model
from firth.vectors.stored import Snapshots

_NEIGHBOURS = 8
# Neighbours are known only at the end, so the commonest words are followed too, up to this much.
_VALUES_PER_FRAME = 1_500_000


def watched_words(asked: Sequence[str], vocabulary: Vocabulary, tokenizer: Tokenizer) -> list[str]:
    """The words as the vocabulary spells them."""
    missing = "is not in the vocabulary, so --watch can't follow it"
    return list(dict.fromkeys(map(WordIndex(vocabulary.words, tokenizer, missing).spelling, asked)))


class Watch:
    def __init__(self, words: Sequence[str], vocabulary: Vocabulary, dim: int) -> None:
        self._vocabulary, self._seeds, self._dim = vocabulary, len(words), dim
        common = range(min(len(vocabulary), _VALUES_PER_FRAME // dim) if words else 0)
        self.ids = list(dict.fromkeys([*(vocabulary.index[word] for word in words), *common]))
        self.frames: list[Floats] = []

    def size(self, epochs: int) -> int:
        """The bytes of so many frames."""
        return 4 * epochs * len(self.ids) * self._dim

    def record(self, model: Model) -> None:
        self.frames.append(model.word_vectors(np.array(self.ids, np.int64)))

    def snapshots(self) -> Snapshots | None:
        """The watched words, followed by their nearest neighbours in the last frame."""
        if not self._seeds:
            return None
        last = self.frames[-1]
        unit = last / np.maximum(np.linalg.norm(last, axis=1, keepdims=True), 1e-30)
        cosines = np.einsum("sk,wk->sw", unit[: self._seeds], unit[self._seeds :])
        nearest = self._seeds + np.argsort(-cosines, axis=1, kind="stable")[:, :_NEIGHBOURS]
        kept = list(dict.fromkeys([*range(self._seeds), *nearest.ravel().tolist()]))
        words = tuple(self._vocabulary.words[self.ids[place]] for place in kept)
        return Snapshots(words, np.stack([frame[kept] for frame in self.frames]))
