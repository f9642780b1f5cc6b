"""The first stage: a tag's margin is features · weights + bias, and a curve makes that a logit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Features
from firth.features.ngrams import VALUE_STEPS, NGrams, Parts, Rows
from firth.features.product import Best, InvertedIndex
from firth.features.word_vectors import WordVectors
from firth.storage import Stored
from firth.tagging.linear.curves import USUAL_CURVES, FormCurves

WEIGHT_STEPS = 2.0**10
"""Weights are whole numbers of steps, with this many to 1."""
_UNIT = 1 / (WEIGHT_STEPS * VALUE_STEPS)


def weights_index(steps: Sparse, bias: NDArray[np.float32]) -> InvertedIndex:
    return replace(InvertedIndex.of(steps, len(bias), _UNIT), bias=bias)


@dataclass(frozen=True, eq=False)
class FirstStage:
    ngrams: NGrams
    word_vectors: WordVectors | None
    weights: InvertedIndex
    """A row for each n-gram and then for each dimension of the vectors; a column for each tag."""
    curves: FormCurves = USUAL_CURVES

    def rows(self, bags: Sparse) -> Rows:
        rows = self.ngrams.rows(bags)
        if self.word_vectors is None:
            return rows
        matrix, known = self.word_vectors.rows(bags)
        return Rows(rows.matrix.beside(matrix, self.ngrams.width), rows.known | known)

    def best(self, features: Features, k: int, asked: Ragged | None) -> Best:
        """The logits of each document's best `k` tags, and of those that were asked for."""
        margins = self.weights.best(features.matrix, k, asked)
        return self.curves.applied(margins, features.passages.forms, asked)

    def biases(self, form: int, tags: Integers) -> Doubles:
        """These tags' logits for a document with no features."""
        return self.curves.of(form)(self.weights.bias[tags].astype(np.float64))

    def parts(self, document: Features, tags: Integers) -> Parts:
        """What one document's words add to these tags' margins."""

        def weights_of(features: Integers) -> Doubles:
            return self.weights.cells(features, tags) / WEIGHT_STEPS

        found, first = [self.ngrams.parts(document, weights_of)], self.ngrams.width
        if self.word_vectors:
            found.append(self.word_vectors.parts(document, lambda rows: weights_of(first + rows)))
        return Parts.joined(found)

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "features": self.ngrams.width,
            "weights": len(self.weights.rows.values),
            "vector_dim": self.word_vectors.width if self.word_vectors else 0,
        }
        tensors = self.weights.tensors("weights") | {"weights.bias": self.weights.bias}
        tensors |= self.ngrams.tensors() | self.curves.tensors()
        return settings, tensors | (self.word_vectors.tensors() if self.word_vectors else {})

    @classmethod
    def restore(cls, stored: Stored, tags: int) -> Self:
        ngrams = NGrams.restore(stored)
        vectors = WordVectors.restore(stored) if stored.settings["vector_dim"] else None
        height = ngrams.width + (vectors.width if vectors else 0)
        steps = InvertedIndex.restore(stored, "weights", height, tags, _UNIT, signed=True).rows
        weights = weights_index(steps, stored.tensor("weights.bias", np.float32, tags))
        return cls(ngrams, vectors, weights, FormCurves.restore(stored))
