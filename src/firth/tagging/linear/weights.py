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

# Fewer products than this don't repay the import of SciPy.
_WORTH_SCIPY = 1_000_000
# A whole row is added with vector instructions, which wins once it holds one weight in this many.
_DENSE_ADVANTAGE = 10
_DENSE_CELLS_AT_ONCE = 250_000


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
        sizes = self.starts[cells.features + 1] - self.starts[cells.features]
        few = cells.lengths @ sizes < _WORTH_SCIPY
        sums = self._scattered(cells) if few else self._multiplied(cells, sizes)
        sums *= UNIT
        sums += self.bias
        return sums

    def _scattered(self, cells: Cells) -> NDArray[np.float64]:
        sums = np.zeros((cells.size, len(self.bias)))
        entries, sizes = cells_of(self.starts, np.repeat(cells.features, cells.lengths))
        places = np.repeat(cells.documents * len(self.bias), sizes) + self.columns.take(entries)
        np.add.at(sums.ravel(), places, np.repeat(cells.values, sizes) * self.steps.take(entries))
        return sums

    def _multiplied(self, cells: Cells, sizes: Integers) -> NDArray[np.float64]:
        tags = len(self.bias)
        held = _sparse(cells.values, cells.documents, cells.lengths, cells.size)
        full = (sizes * _DENSE_ADVANTAGE >= tags) & (cells.lengths > 1)

        thin = np.flatnonzero(~full & (sizes > 0))
        entries, lengths = cells_of(self.starts, cells.features[thin])
        rows = _sparse(self.steps.take(entries), self.columns.take(entries), lengths, tags)
        sums: NDArray[np.float64] = (held[thin].T.tocsr() @ rows).toarray()

        chosen, step = np.flatnonzero(full), max(_DENSE_CELLS_AT_ONCE // tags, cells.size)
        for first in range(0, len(chosen), step):
            some = chosen[first : first + step]
            sums += held[some].T @ self.dense(cells.features[some])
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


def _sparse(values: NDArray[Any], columns: Integers, lengths: Integers, width: int) -> Any:
    from scipy.sparse import csr_array

    places = columns.astype(np.int32), starts_of(lengths).astype(np.int32)
    return csr_array((np.asarray(values, np.float64), *places), (len(lengths), width))
