"""Top-k: each document's best columns in its product with a sparse matrix, or in its own row."""

from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, starts_of
from firth.runtime import twins
from firth.storage import Stored, narrowed

# Sorting this many columns in NumPy takes about as long as the twins take for one character,
# and the calls for one document as long as they take for this many.
_COLUMNS_PER_ITEM, _ITEMS_PER_ROW = 30, 200
_FEWEST_SHARED = 4_000  # features; with fewer, waking a thread takes as long as it saves

spare_thread: ContextVar[Executor | None] = ContextVar("spare_thread", default=None)
"""A caller with one batch at a time and an idle core sets this, and it takes half of a product."""


def column_type(width: int) -> type:
    return np.uint16 if width <= 2**16 else np.uint32


class Best(NamedTuple):
    columns: NDArray[np.int32]
    """Documents × k, best first; ties go to the lower column."""
    values: NDArray[np.float64]
    asked: NDArray[np.float64]
    """The value of each column that was asked for."""


@dataclass(frozen=True, eq=False)
class InvertedIndex:
    """A document's value in a column is (document · `rows`) × `unit` + `bias`.

    The work follows the cells in the rows of the document's features.
    All values are integers, and a document's fit int32, so that sums are exact in any order.
    """

    rows: Sparse
    bias: NDArray[np.float32]
    unit: float = 1.0

    @classmethod
    def of(cls, rows: Sparse, width: int, unit: float = 1.0) -> "InvertedIndex":
        """With no bias, in the narrow types that are stored."""
        columns: NDArray[Any] = rows.columns.astype(column_type(width), copy=False)
        narrow = Sparse(rows.starts, columns, rows.values.astype(np.int16, copy=False))
        return cls(narrow, np.zeros(width, np.float32), unit)

    def tensors(self, name: str) -> dict[str, NDArray[Any]]:
        """All but the bias."""
        lengths, (_, columns, steps) = narrowed(self.rows.pattern.lengths), self.rows
        steps = narrowed(steps) if steps.min(initial=0) >= 0 else steps
        arrays = {"lengths": lengths, "columns": columns, "steps": steps}
        return {f"{name}.{part}": array for part, array in arrays.items()}

    @classmethod
    def restore(
        cls, stored: Stored, name: str, height: int, width: int, unit: float, signed: bool = False
    ) -> "InvertedIndex":
        lengths = stored.tensor(f"{name}.lengths", np.unsignedinteger, height)
        stored.require(width and lengths.max(initial=0) <= width, f"{name}.lengths is out of range")
        starts = starts_of(lengths)
        columns = stored.tensor(f"{name}.columns", column_type(width), int(starts[-1]))
        stored.require(not len(columns) or columns.max() < width, f"{name}.columns is out of range")
        steps = stored.tensor(f"{name}.steps", np.integer, len(columns))
        table = cls.of(Sparse(starts, columns, steps), width, unit)
        stored.require(signed or table.rows.values.min(initial=0) >= 0, f"{name}.steps is negative")
        return table

    @property
    def width(self) -> int:
        return len(self.bias)

    def best(self, documents: Sparse, k: int, asked: Ragged | None = None) -> Best:
        if asked is None:
            asked = Ragged.empty(documents.height)
        work = documents.height * (self.width // _COLUMNS_PER_ITEM + _ITEMS_PER_ROW)
        if not twins.worth_a_kernel(work):
            return self.plain_best(documents, min(k, self.width), asked)
        from firth.features.product_kernels import best_columns

        table, k, spare = self._prepared, min(k, self.width), spare_thread.get()
        if spare is None or len(documents.columns) < _FEWEST_SHARED:
            return Best(*best_columns(documents, table, k, asked))
        first, second = (
            slice(0, documents.height // 2),
            slice(documents.height // 2, documents.height),
        )
        theirs = spare.submit(best_columns, documents.part(second), table, k, asked.part(second))
        own = best_columns(documents.part(first), table, k, asked.part(first))
        return Best(*map(np.concatenate, zip(own, theirs.result(), strict=True)))

    def plain_best(self, documents: Sparse, k: int, asked: Ragged) -> Best:
        shape = documents.height, k
        best = Best(np.empty(shape, np.int32), np.empty(shape), np.empty(len(asked.values)))
        for row in range(documents.height):
            values = self.values(documents.part(slice(row, row + 1)))
            best.columns[row] = np.argsort(-values, kind="stable")[:k]
            best.values[row] = values[best.columns[row]]
            best.asked[asked.starts[row] : asked.starts[row + 1]] = values[asked.row(row)]
        return best

    def values(self, document: Sparse) -> NDArray[np.float64]:
        """One document's value in every column."""
        cells = self.rows.take(document.columns)
        products = (
            np.repeat(document.values.astype(np.float64), cells.pattern.lengths) * cells.values
        )
        return np.bincount(cells.columns, products, self.width) * self.unit + self.bias

    def at(self, features: Integers, columns: Integers) -> NDArray[Any]:
        """The cell of `rows` at each pair of a feature and a column."""
        if not twins.worth_a_kernel(len(features)):
            return self.plain_at(features, columns)
        from firth.features.product_kernels import cells_at

        return cells_at(self.rows, features.astype(np.int32), columns.astype(np.int32))

    def plain_at(self, features: Integers, columns: Integers) -> NDArray[Any]:
        found = self.rows.take(features)
        wanted = found.columns == columns[found.pattern.rows]
        values = np.zeros(len(features), found.values.dtype)
        values[found.pattern.rows[wanted]] = found.values[wanted]
        return values

    def cells(self, features: Integers, columns: Integers) -> NDArray[np.float64]:
        """These rows and (distinct) columns of `rows`, as a dense array."""
        places = np.full(self.width, len(columns))
        places[columns] = np.arange(len(columns))
        found, dense = self.rows.take(features), np.zeros((len(features), len(columns) + 1))
        dense[found.pattern.rows, places[found.columns]] = found.values
        return dense[:, :-1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}

    @cached_property
    def _prepared(self) -> Any:
        from firth.features.product_kernels import prepare

        # Each further type would need kernels of its own.
        columns: NDArray[Any] = self.rows.columns.astype(column_type(self.width), copy=False)
        return prepare(self.rows._replace(columns=columns), self.bias, self.unit)


def largest(matrix: Sparse, k: int) -> Sparse:
    """Each row's `k` highest values above zero, in their order. Early ones win ties."""
    if not twins.worth_a_kernel(len(matrix.values)):
        return plain_largest(matrix, k)
    from firth.features.kernels import keep_largest

    return keep_largest(matrix, k)


def plain_largest(matrix: Sparse, k: int) -> Sparse:
    rows, ranks = matrix.pattern.rows, np.empty(len(matrix.values), np.int64)
    ranks[np.lexsort((-matrix.values, rows))] = np.arange(len(rows)) - matrix.starts[rows]
    return matrix.where((ranks < k) & (matrix.values > 0))


def highest(values: NDArray[np.float32], k: int) -> NDArray[np.int32]:
    """The columns of each dense row's `k` highest values, highest first."""
    k = min(k, values.shape[1])
    columns = np.sort(np.argpartition(-values, k - 1, axis=1)[:, :k], axis=1)
    order = np.argsort(-np.take_along_axis(values, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1).astype(np.int32)
