"""Rank a bounded number of documents at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from firth.features.passages import Texts
from firth.parallel import Pool
from firth.ragged import Ragged
from firth.tagging.method import Model, Ranking

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")

_RESULTS_AT_ONCE = 2_000_000
_MOST_ROWS = 512
_FIRST_DEPTH = 64


def rows_at_once(depth: int) -> int:
    return max(1, min(_MOST_ROWS, _RESULTS_AT_ONCE // depth))


def map_slices(
    function: Callable[["pl.DataFrame"], Result],
    batches: Iterable["pl.DataFrame"],
    threads: int,
    depth: int = 1,
) -> Iterator[Result]:
    """Call `function`, in order, on runs of documents whose `depth` best tags take little room."""
    rows = rows_at_once(depth)
    with Pool(threads) as pool:
        yield from pool.map(function, (run for batch in batches for run in batch.iter_slices(rows)))


def rank_down_to(
    model: Model, texts: Texts, k: int, score: float, asked: Ragged | None = None
) -> Ranking:
    """At least the best `k`, and every tag that reaches `score`."""
    k = max(k, _FIRST_DEPTH)
    while True:
        ranking = model.rank(texts, k, asked)
        if k >= len(model.tags.names) or not (ranking.scores[ranking.known, -1] >= score).any():
            return ranking
        k *= 4
