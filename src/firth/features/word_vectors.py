"""Word vectors as features: a document's vector is the weighted sum of its words'."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse
from firth.features.bags import COUNT_VALUES, Features, KeyIndex
from firth.features.hashing import Hashes, word_keys
from firth.features.ngrams import VALUE_STEPS, Parts, Rows, WeightsOf, stored_keys
from firth.storage import Stored
from firth.text import Tokenizer
from firth.text.tokenizer import spelled

if TYPE_CHECKING:
    from firth.vectors import Vectors

_MOST_WORDS = 200_000
_LENGTH = 1.2  # of a document's vector, beside its n-grams' length of 1; chosen by hand


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Rising word keys and their vectors."""

    keys: Hashes
    matrix: NDArray[np.float16]

    @classmethod
    def of(cls, vectors: "Vectors", tokenizer: Tokenizer) -> Self:
        from firth.vectors.texts import word_weights

        words = [spelled(tokenizer, word) for word in vectors.words[:_MOST_WORDS]]
        keys, rows = np.unique(word_keys(words), return_index=True)
        unit, weights = vectors.unit[rows], word_weights(vectors)[rows, None]
        # What all words share would swamp what tells documents apart.
        shares = 1 / weights - 1
        centre = (unit * weights * shares).sum(axis=0) / (weights * shares).sum()
        return cls(keys, ((unit - centre) * weights).astype(np.float16))

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def rows(self, bags: Sparse) -> Rows:
        starts, words, counts = self._index.counts(bags)
        used, words = np.unique(words, return_inverse=True)
        matrix, values = self.matrix[used].astype(np.float64), COUNT_VALUES[counts]
        sums = np.zeros((bags.height, self.width))
        for row, (start, end) in enumerate(pairwise(starts.tolist())):
            sums[row] = np.einsum("i,ij->j", values[start:end], matrix[words[start:end]])
        steps = np.rint(sums * _to_length(sums) * VALUE_STEPS).astype(np.int32).ravel()
        columns = np.tile(np.arange(self.width, dtype=np.int32), len(sums))
        return Rows(
            Sparse(np.arange(len(sums) + 1) * self.width, columns, steps), np.diff(starts) > 0
        )

    def parts(self, document: Features, weights_of: WeightsOf) -> Parts:
        passages = document.passages
        words = self._index.find(word_keys(passages.words))[passages.ids.values]
        firsts = np.flatnonzero(words >= 0)
        used, words, counts = np.unique(words[firsts], return_inverse=True, return_counts=True)
        vectors = self.matrix[used].astype(np.float64) * COUNT_VALUES[counts.clip(max=255), None]
        vectors *= _to_length(vectors.sum(axis=0, keepdims=True))
        margins = vectors @ weights_of(np.arange(self.width)) / counts[:, None]
        return Parts(firsts, np.ones_like(firsts), margins[words])

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"vectors.keys": self.keys, "vectors.matrix": self.matrix}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        keys = stored_keys(stored, "vectors.keys")
        return cls(keys, stored.tensor("vectors.matrix", np.float16, len(keys), None))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)


def _to_length(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(_LENGTH / np.sqrt((sums * sums).sum(axis=1, keepdims=True) + 1e-30))
