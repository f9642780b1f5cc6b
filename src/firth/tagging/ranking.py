"""Ask a model for its best tags, for a bounded number of documents at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from firth.arrays.ragged import Ragged
from firth.features.passages import Texts
from firth.runtime.parallel import Pool
from firth.tagging.method import Model, Ranking
from firth.tagging.options import SHOWN
from firth.tagging.predictions import NO_KNOWN_WORD, NO_WORDS, Predictions

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")
Ranked = tuple["pl.DataFrame", Ranking]

_RESULTS_AT_ONCE = 500_000  # each takes up to 100 bytes while it is ranked and counted
_MOST_ROWS = 512
_FIRST_DEPTH = 64


def predict(
    model: Model, texts: Texts, ranking: Ranking, *, words: bool = False
) -> tuple[Predictions, list[str]]:
    """With `words`, also those that speak most for each text's first tag."""
    summary = model.summarise(texts, ranking, words=words)
    is_unknown = ~ranking.known & (summary.familiarity != NO_WORDS)
    familiarity = np.where(is_unknown, np.float32(NO_KNOWN_WORD), summary.familiarity)
    tags, logits = Predictions.blank(len(familiarity))[:2]
    places = min(SHOWN, ranking.columns.shape[1])
    tags[:, :places], logits[:, :places] = ranking.columns[:, :places], ranking.logits[:, :places]
    found = Predictions(tags, logits, familiarity, ranking.nearness, summary.known_words)
    return found, summary.words


def rows_at_once(depth: int) -> int:
    return max(1, min(_MOST_ROWS, _RESULTS_AT_ONCE // max(depth, 1)))


def map_slices(
    function: Callable[["pl.DataFrame"], Result],
    batches: Iterable["pl.DataFrame"],
    threads: int,
    depth: int = 1,
) -> Iterator[Result]:
    """Call `function`, in order, on runs of documents whose `depth` best tags take little room."""
    runs = (run for batch in batches for run in batch.iter_slices(rows_at_once(depth)))
    with Pool(threads) as pool:
        yield from pool.map(function, runs)


def rank_down_to(
    model: Model,
    batches: Iterable["pl.DataFrame"],
    k: int,
    score: float,
    threads: int,
    asked: Callable[["pl.DataFrame"], Ragged] | None = None,
) -> Iterator[Ranked]:
    """Runs of documents in order, each with at least its best `k` and every tag that reaches
    `score`. The deeper a run must be ranked, the fewer documents it has."""
    tags = len(model.tags.names)

    def runs(batch: "pl.DataFrame", depth: int) -> Iterator[Ranked]:
        for run in batch.iter_slices(rows_at_once(depth)):
            ranking = model.rank(Texts.of(run), depth, asked(run) if asked else None)
            if depth < tags and (ranking.scores[ranking.known, -1] >= score).any():
                yield from runs(run, min(4 * depth, tags))
            else:
                yield run, ranking

    def started(batch: "pl.DataFrame") -> Iterator[Ranked]:
        # The first run is usually the only one. Any others are ranked when they are wanted.
        rest = runs(batch, first_depth)
        return chain([next(rest)], rest)

    first_depth = min(max(k, _FIRST_DEPTH), tags) if score else tags
    return chain.from_iterable(map_slices(started, batches, threads, first_depth))
