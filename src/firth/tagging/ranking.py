"""Find each document's best tags, a bounded number of documents at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.parallel import Pool
from firth.tagging.method import Logits, Method

Result = TypeVar("Result")

SHOWN = 5
"""How many tags are suggested by default, and so how many calibration is judged on."""

_CELLS_AT_ONCE = 2_000_000
_MOST_ROWS = 1536
_MOST_PASSES = 48


def rows_at_once(tags: int) -> int:
    return max(1, min(_MOST_ROWS, _CELLS_AT_ONCE // tags))


def map_slices(
    function: Callable[[pl.DataFrame], Result],
    model: Method,
    batches: Iterable[pl.DataFrame],
    threads: int,
) -> Iterator[Result]:
    """Call `function`, in order, on runs of documents whose logits fit in a few megabytes."""
    rows = rows_at_once(len(model.tags.names))
    with Pool(threads) as pool:
        yield from pool.map(function, (run for batch in batches for run in batch.iter_slices(rows)))


def best_columns(logits: Logits, k: int) -> NDArray[np.intp]:
    """The columns of each row's k highest values, best first; ties go to the lower column."""
    k = min(k, logits.shape[1])
    if k > _MOST_PASSES:
        return np.argsort(-logits, axis=1, kind="stable")[:, :k]
    # A few vectorised passes beat a partition, whose ties would also be arbitrary.
    left, rows = np.array(logits, order="C"), np.arange(len(logits))
    best = np.empty((len(logits), k), np.intp)
    for place in range(k):
        best[:, place] = left.argmax(axis=1)
        left[rows, best[:, place]] = -np.inf
    return best


def all_scores(model: Method, logits: Logits) -> Logits:
    return model.scores(logits, np.broadcast_to(np.arange(logits.shape[1]), logits.shape))
