"""What a kind of feature must do. A model's matrix has each of its kinds' columns side by side."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.bags import Batch
from firth.storage import Stored

VALUE_STEPS = 2.0**20
"""Values and weights are whole numbers of small steps. Their sums are then exact in float64, so a
document scores the same alone, in any batch, and in its explanation."""

WeightsOf = Callable[[Integers], NDArray[np.float64]]
"""Gives these features' weights for some tags, as a features × tags array."""


class Rows(NamedTuple):
    matrix: Sparse
    """Values are int32, in steps of 1 / `VALUE_STEPS`."""
    known: NDArray[np.bool_]
    """Which documents hold a word that this kind knows."""


class Parts(NamedTuple):
    """The `sizes[i]` words from place `firsts[i]` of a document add `margins[i]` to some tags."""

    firsts: Integers
    sizes: Integers
    margins: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: Sequence["Parts"]) -> "Parts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Features(Protocol):
    @property
    def width(self) -> int:
        """How many columns it has; 0 where a model doesn't use it."""

    def rows(self, batch: Batch) -> Rows: ...

    def parts(self, document: Batch, weights_of: WeightsOf) -> Parts:
        """Share out one document's product with the weights among its words."""

    def tensors(self) -> dict[str, NDArray[Any]]: ...

    @classmethod
    def restore(cls, stored: Stored) -> Self: ...


def side_by_side(kinds: Sequence[Features], parts: Sequence[Rows]) -> Rows:
    """Join the rows that each kind gave for the same documents."""
    (matrix, known), width = parts[0], kinds[0].width
    for kind, part in zip(kinds[1:], parts[1:], strict=True):
        matrix, known = matrix.beside(part.matrix, width), known | part.known
        width += kind.width
    return Rows(matrix, known)
