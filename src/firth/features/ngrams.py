"""N-grams as features: each has the value (1 + ln count) · scale, and each row unit length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.bags import COUNT_VALUES, Features, KeyIndex, Occurrences, occurrences
from firth.features.hashing import HASH_BITS, KEY_BITS, Family, Hashes, field_keys
from firth.features.passages import split_fields
from firth.runtime import twins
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
    """Which documents hold a known word."""


class Parts(NamedTuple):
    """The `sizes[i]` words from place `firsts[i]` of a document add `margins[i]` to some tags."""

    firsts: Integers
    sizes: Integers
    margins: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: Sequence["Parts"]) -> "Parts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class NGrams:
    """Rising keys, each with its scale and the number of documents (capped) that set it."""

    keys: Hashes
    scales: NDArray[np.float16]
    documents: Integers

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.float16), np.zeros(0, np.uint16))

    @property
    def width(self) -> int:
        return len(self.keys)

    @property
    def words(self) -> int:
        """How many are whole words. They come first."""
        return int(self.keys.searchsorted(np.uint64(Family.STEM) << HASH_BITS))

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def idf(self, documents: NDArray[Any]) -> NDArray[np.float32]:
        """For these counts of documents. The commonest n-gram's stands in for all documents."""
        most = np.float32(self.documents.max(initial=0)) + 2
        return np.asarray(np.maximum(np.log(most / (documents.astype(np.float32) + 1)), 0))

    def rows(self, bags: Sparse) -> Rows:
        counts = self.index.counts(bags)
        before = np.flatnonzero(counts.columns < self.words).searchsorted(counts.starts)
        return Rows(self.scaled(counts), before[1:] > before[:-1])

    def scaled(self, counts: Sparse) -> Sparse:
        """Features of scale 0 are left out."""
        if not twins.worth_a_kernel(len(counts.values)):
            return self.plain_scaled(counts)
        from firth.features.kernels import scale_rows

        return scale_rows(counts, COUNT_VALUES, self._wide_scales, VALUE_STEPS)

    def plain_scaled(self, counts: Sparse) -> Sparse:
        values = self.scales[counts.columns].astype(np.float64) * COUNT_VALUES[counts.values]
        rows = counts.pattern.rows
        factors = VALUE_STEPS / np.sqrt(np.bincount(rows, values * values) + 1e-30)
        steps = np.rint(values * factors[rows]).astype(np.int32)
        return counts._replace(values=steps).where(values != 0)

    def parts(self, document: Features, weights_of: WeightsOf) -> Parts:
        """A word answers for its stem and its parts too. A pair answers for itself.

        The document's fields count as further words, after its last.
        """
        _, columns, values = self.rows(document.bags).matrix
        order = np.argsort(columns)
        margins = weights_of(columns[order]) * (values[order, None] / VALUE_STEPS)
        fields = field_keys(split_fields("".join(document.texts.fields)))
        after = len(document.passages.ids.values) + np.arange(len(fields))
        found = [*occurrences(document.passages), Occurrences(Family.FIELD, fields, after)]
        cells = KeyIndex(self.keys[columns[order]]).find(np.concatenate([f.keys for f in found]))
        firsts = np.concatenate([each.places for each in found])
        sizes = np.concatenate([np.full(len(f.keys), 1 + (f.family == Family.PAIR)) for f in found])
        cells, firsts, sizes = cells[cells >= 0], firsts[cells >= 0], sizes[cells >= 0]
        return Parts(firsts, sizes, margins[cells] / np.bincount(cells)[cells, None])

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {f"features.{name}": getattr(self, name) for name in ("keys", "scales", "documents")}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        keys = stored_keys(stored, "features.keys")
        scales = stored.tensor("features.scales", np.float16, len(keys))
        return cls(keys, scales, stored.tensor("features.documents", np.uint16, len(keys)))

    @cached_property
    def _wide_scales(self) -> NDArray[np.float32]:
        return self.scales.astype(np.float32)  # Numba has no float16


def stored_keys(stored: Stored, name: str) -> Hashes:
    keys = stored.tensor(name, np.uint64, None)
    in_order = (keys[1:] > keys[:-1]).all() and (keys[-1:] < 2**KEY_BITS).all()
    stored.require(in_order, f"{name} is out of order")
    return keys
