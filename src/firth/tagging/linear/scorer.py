"""From documents to margins: margin = features · weights + bias."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.arrays.ragged import Integers
from firth.features.bags import Batch
from firth.features.kind import Features, Parts, Rows, side_by_side
from firth.features.ngrams import NGrams
from firth.features.product import Table
from firth.features.word_vectors import WordVectors
from firth.tagging.linear.weights import WEIGHT_STEPS
from firth.tagging.method import Setup
from firth.text import Tokenizer

EXTRA_FEATURES: dict[type[Features], Callable[[Setup, Tokenizer], Features]] = {
    WordVectors: lambda setup, tokenizer: WordVectors.of(setup.vectors, tokenizer),
}
"""The kinds of feature that follow the n-grams, and how each is made before any reading."""


class Scorer(NamedTuple):
    """`weights` has a row for each column of the n-grams, then of each extra kind."""

    ngrams: NGrams
    extras: list[Features]
    weights: Table

    @property
    def kinds(self) -> list[Features]:
        return [self.ngrams, *(kind for kind in self.extras if kind.width)]

    def rows(self, batch: Batch) -> Rows:
        return side_by_side(self.kinds, [kind.rows(batch) for kind in self.kinds])

    def parts(self, document: Batch, columns: Integers) -> Parts:
        """What one document's words add to these tags' margins."""
        found, first = [], 0
        for kind in self.kinds:

            def weights_of(features: Integers, first: int = first) -> np.ndarray:
                return self.weights.cells(first + features, columns) / WEIGHT_STEPS

            found.append(kind.parts(document, weights_of))
            first += kind.width
        return Parts.joined(found)
