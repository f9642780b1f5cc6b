"""Word vectors as further features: a document's is the weighted sum of its words'."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.storage import Stored
from firth.tagging.linear.features import COUNT_VALUES, Bags, find, word_keys
from firth.tagging.linear.hashing import Hashes
from firth.text import Tokenizer
from firth.text.rules import fold

if TYPE_CHECKING:
    from firth.vectors import Vectors

_MOST_WORDS = 200_000
LENGTH = 1.2
"""Of a document's vector, beside its other features' length of 1."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """Rising word keys and their vectors. A model without vectors has none, of no dimensions."""

    keys: Hashes
    matrix: NDArray[np.float16]

    @classmethod
    def of(cls, vectors: "Vectors | None", tokenizer: Tokenizer) -> Self:
        if vectors is None:
            return cls(np.zeros(0, np.uint64), np.zeros((0, 0), np.float16))
        from firth.vectors.texts import word_weights

        words = vectors.words[:_MOST_WORDS]
        words = list(map(fold, words)) if tokenizer.rules == "words" else words
        keys, rows = np.unique(word_keys(words), return_index=True)
        unit, weights = vectors.unit[rows], word_weights(vectors)[rows, None]
        # What all words share would swamp what tells documents apart.
        shares = 1 / weights - 1
        centre = (unit * weights * shares).sum(axis=0) / (weights * shares).sum()
        return cls(keys, ((unit - centre) * weights).astype(np.float16))

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def documents(self, bags: Bags) -> NDArray[np.float64]:
        """Each document's vector; zeros where none of its words has one."""
        if not self.dim:
            return np.zeros((bags.size, 0))
        rows, documents, values = self._cells(bags)
        order = np.argsort(documents, kind="stable")
        rows, values = rows[order], values[order]
        edges = np.searchsorted(documents[order], np.arange(bags.size + 1)).tolist()
        used, rows = np.unique(rows, return_inverse=True)
        matrix, sums = self.matrix[used].astype(np.float64), np.zeros((bags.size, self.dim))
        for document, (start, end) in enumerate(pairwise(edges)):
            sums[document] = np.einsum("i,ij->j", values[start:end], matrix[rows[start:end]])
        return sums * _to_length(sums)

    def parts(self, bags: Bags) -> tuple[Hashes, NDArray[np.float64]]:
        """The words of one document, and the part that each has in its vector."""
        rows, _, values = self._cells(bags)
        parts = self.matrix[rows] * values[:, None]
        return self.keys[rows], parts * _to_length(parts.sum(axis=0, keepdims=True))

    def _cells(self, bags: Bags) -> tuple[NDArray[np.intp], NDArray[np.uint16], NDArray[Any]]:
        keys, lengths = bags.features()
        rows = np.repeat(find(self.keys, keys), lengths)
        known = rows >= 0
        values = COUNT_VALUES[bags.counts[known]].astype(np.float64)
        return rows[known], bags.documents[known], values

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"vectors.keys": self.keys, "vectors.matrix": self.matrix}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        keys = stored.tensor("vectors.keys", np.uint64, None)
        stored.require((keys[1:] > keys[:-1]).all(), "its vectors are out of order")
        return cls(keys, stored.tensor("vectors.matrix", np.float16, len(keys), None))


def _to_length(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    factors: NDArray[np.float64] = LENGTH / np.sqrt(
        (sums * sums).sum(axis=1, keepdims=True) + 1e-30
    )
    return factors
