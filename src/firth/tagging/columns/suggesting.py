"""Suggestions for every document of a corpus, a run at a time, from threads or workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from firth.corpus import Corpus
from firth.corpus.parts.batches import SharedPass, map_batches
from firth.runtime.parallel import Result
from firth.runtime.resources import executor_of
from firth.tagging.options import SuggestManyOptions, SuggestOptions
from firth.tagging.ranking import rows_at_once
from firth.tagging.suggestions import ColumnModel

Suggest = Callable[[Sequence[ColumnModel], SuggestOptions, pl.DataFrame], Result]

# Explanations are large, and slow enough to hold up Ctrl-C.
_EXPLAINED_AT_ONCE, _EXPLAINED_BY_WORKER = 16, 1024
_SUGGESTIONS_BY_WORKER = 400_000  # in one task's result; each takes up to 200 bytes


def in_runs(
    suggest: Suggest[Result], join: Callable[[list[Result]], Result], models: list[ColumnModel],
    corpus: Corpus, options: SuggestManyOptions,
) -> Iterator[Result]:  # fmt: skip
    """What `suggest` gives for each run of documents, or `join` for several."""
    depth = sum(min(options.k, len(own.model.tags.names)) for own in models)
    rows, joined = rows_at_once(depth), max(1, _SUGGESTIONS_BY_WORKER // max(depth, 1))
    if options.explain:
        rows, joined = min(rows, _EXPLAINED_AT_ONCE), min(joined, _EXPLAINED_BY_WORKER)
    with executor_of(options) as executor:
        function = partial(suggest, models, options)
        batches = SharedPass(corpus, executor, keep_blank=True)
        for kept in map_batches(executor, function, batches, join, rows=rows, joined_rows=joined):
            yield kept.get()
