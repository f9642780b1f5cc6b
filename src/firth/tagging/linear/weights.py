"""Sparse weights, features × tags, and their product with a batch of documents."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.counts.word_tags import cells_of, starts_of
from firth.storage import Stored
from firth.tagging.linear.hashing import Integers
from firth.tagging.linear.space import VALUE_STEPS, Cells

WEIGHT_STEPS = 2.0**10
UNIT = 1 / (WEIGHT_STEPS * VALUE_STEPS)

# A matrix product does about this many multiplications in the time of one scattered addition.
_DENSE_ADVANTAGE = 300
_DENSE_ADVANTAGE_OVER_KERNEL = 20
# A batch with this many scattered additions repays the import of Numba.
_WORTH_A_KERNEL = 5_000_000
_MOST_DENSE_CELLS = 4_000_000
_SCATTERED_AT_ONCE = 2_000_000


def column_type(tags: int) -> type:
    return np.uint16 if tags <= 2**16 else np.uint32


@dataclass(frozen=True, eq=False)
class Weights:
    """Feature f's weights are `starts[f] : starts[f + 1]` of `columns` and `steps`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.unsignedinteger[Any]]
    steps: NDArray[np.int16]
    bias: NDArray[np.float32]

    def dense(self, features: Integers) -> NDArray[np.float64]:
        """These features' rows, in steps."""
        rows = np.zeros((len(features), len(self.bias)))
        cells, lengths = cells_of(self.starts, features)
        places = np.repeat(np.arange(len(features)) * len(self.bias), lengths)
        rows.ravel()[places + self.columns.take(cells)] = self.steps.take(cells)
        return rows

    def margins(self, cells: Cells) -> NDArray[np.float64]:
        """Common features go through matrix products, and the rest are added cell by cell."""
        tags = len(self.bias)
        work = cells.lengths * (self.starts[cells.features + 1] - self.starts[cells.features])
        common = work * _DENSE_ADVANTAGE > cells.size * tags + _DENSE_ADVANTAGE * (tags + 4) / 8
        compiled = work[~common].sum() > _WORTH_A_KERNEL
        if compiled:
            common &= work * _DENSE_ADVANTAGE_OVER_KERNEL > cells.size * tags
        starts, sums = starts_of(cells.lengths), np.zeros((cells.size, tags))

        runs, step = np.flatnonzero(common), max(1, _MOST_DENSE_CELLS // max(tags, cells.size))
        for first in range(0, len(runs), step):
            some = runs[first : first + step]
            at, lengths = cells_of(starts, some)
            values = np.zeros((len(some), cells.size))
            places = np.repeat(np.arange(len(some)) * cells.size, lengths) + cells.documents[at]
            values.ravel()[places] = cells.values[at]
            sums += values.T @ self.dense(cells.features[some])

        runs = np.flatnonzero(~common & (work > 0))
        if compiled:
            from firth.tagging.linear.kernels import add_products

            documents = starts, cells.features, cells.documents, cells.values
            add_products(runs, *documents, self.starts, self.columns, self.steps, sums)
            runs = runs[:0]
        groups = np.cumsum(work[runs]) // _SCATTERED_AT_ONCE
        for some in np.split(runs, np.flatnonzero(np.diff(groups)) + 1):
            at, lengths = cells_of(starts, some)
            entries, sizes = cells_of(self.starts, np.repeat(cells.features[some], lengths))
            places = np.repeat(cells.documents[at] * tags, sizes)
            places += self.columns.take(entries)
            parts = np.repeat(cells.values[at], sizes)
            parts *= self.steps.take(entries)
            np.add.at(sums.ravel(), places, parts)
        sums *= UNIT
        sums += self.bias
        return sums

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "weights.lengths": np.diff(self.starts).astype(column_type(len(self.bias) + 1)),
            "weights.columns": self.columns,
            "weights.steps": self.steps,
            "weights.bias": self.bias,
        }

    @classmethod
    def restore(cls, stored: Stored, features: int, tags: int) -> Self:
        starts = starts_of(stored.tensor("weights.lengths", column_type(tags + 1), features))
        columns = stored.tensor("weights.columns", column_type(tags), int(starts[-1]))
        stored.require(columns.max(initial=0) < tags, "a weight is for a tag that it lacks")
        steps = stored.tensor("weights.steps", np.int16, len(columns))
        return cls(starts, columns, steps, stored.tensor("weights.bias", np.float32, tags))
