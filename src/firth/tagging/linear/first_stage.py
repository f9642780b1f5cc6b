"""The first stage: a tag's margin is features · weights + bias, and a curve makes that a logit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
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
from firth.tagging.linear.corrections import Corrections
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
    corrections: Corrections = field(default_factory=Corrections)
    """Their features follow all others."""

    def rows(self, bags: Sparse) -> Rows:
        matrix, known = self.ngrams.rows(bags)
        if self.word_vectors:
            vectors = self.word_vectors.rows(bags)
            matrix, known = matrix.beside(vectors.matrix, self.ngrams.width), known | vectors.known
        if len(self.corrections.documents):
            matrix = matrix.beside(self.corrections.features(bags), self.weights.rows.height)
        return Rows(matrix, known)

    def margins(self, matrix: Sparse, k: int, asked: Ragged | None = None) -> Best:
        return self._corrected.best(matrix, k, asked)

    def best(self, features: Features, k: int, asked: Ragged | None) -> Best:
        """The logits of each document's best `k` tags, and of those that were asked for."""
        margins = self.margins(features.matrix, k, asked)
        return self.curves.applied(margins, features.passages.forms, asked)

    def biases(self, document: Features, tags: Integers) -> Doubles:
        """These tags' logits for one document, before any of its words count."""
        own = document.matrix.where(document.matrix.columns >= self.weights.rows.height)
        return self.curves.of(document.passages.forms[0])(self._corrected.values(own)[tags])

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
        tensors |= self.corrections.tensors(self.weights.width)
        return settings, tensors | (self.word_vectors.tensors() if self.word_vectors else {})

    @classmethod
    def restore(cls, stored: Stored, tags: int) -> Self:
        ngrams = NGrams.restore(stored)
        vectors = WordVectors.restore(stored) if stored.settings["vector_dim"] else None
        height = ngrams.width + (vectors.width if vectors else 0)
        steps = InvertedIndex.restore(stored, "weights", height, tags, _UNIT, signed=True).rows
        weights = weights_index(steps, stored.tensor("weights.bias", np.float32, tags))
        return cls(
            ngrams, vectors, weights, FormCurves.restore(stored), Corrections.restore(stored, tags)
        )

    @cached_property
    def _corrected(self) -> InvertedIndex:
        if not len(self.corrections.documents):
            return self.weights
        steps = Sparse.joined([self.weights.rows, self.corrections.steps])
        return weights_index(steps, self.weights.bias)
