"""Score the rows of a file that `apply` must decide, on threads or workers."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.features.passages import Texts
from firth.runtime.parallel import Executor
from firth.storage import pack_strings
from firth.tagging.deciding.scored import ScoredFile, Scores
from firth.tagging.method import Model
from firth.tagging.options import SHOWN
from firth.tagging.predictions import Predictions
from firth.tagging.ranking import predict, rows_at_once

if TYPE_CHECKING:
    from firth.corpus.parts.batches import SharedBatch

_ROWS_BY_WORKER = 2**14  # in a task, so that no worker waits long for the last; by hand


def is_tagged(batch: pl.DataFrame) -> pl.Series:
    return (batch["tags"].list.len() > 0) & ~is_disputed(batch)


def is_disputed(batch: pl.DataFrame) -> pl.Series:
    return batch["disputed"].is_not_null() if "disputed" in batch else _none_of(batch)


def _none_of(batch: pl.DataFrame) -> pl.Series:
    return pl.Series(np.zeros(batch.height, np.bool_))


def hashes_of(batch: pl.DataFrame) -> NDArray[np.uint64]:
    """They show whether the second reading has the same rows."""
    return batch.select("title", "text", is_tagged(batch)).hash_rows().to_numpy()


def score(
    executor: Executor, model: Model, batches: "Iterable[SharedBatch]",
    file: ScoredFile,
) -> ScoredFile:  # fmt: skip
    """Add each row to `file`, with the words for its first tag and its hash."""
    from firth.corpus.parts.batches import map_batches  # A single suggestion needs no reader.

    scored = partial(_scored, model)
    sizes = {"rows": rows_at_once(SHOWN), "joined_rows": _ROWS_BY_WORKER}
    for scores in map_batches(executor, scored, batches, _joined, **sizes):
        file.add_kept(scores)
    return file


def _scored(model: Model, batch: pl.DataFrame) -> Scores:
    """A row that has its tags needs no scores, unless it was `drawn` for a check."""
    is_settled = is_tagged(batch) | is_disputed(batch)
    is_settled &= ~batch.get_column("drawn", default=_none_of(batch))
    blanked = (
        pl.when(is_settled).then(pl.lit("")).otherwise(name).alias(name)
        for name in ("title", "text", "fields")
        if name in batch
    )
    texts = Texts.of(batch.select(blanked) if is_settled.any() else batch)
    rows, words = predict(model, texts, model.rank(texts, SHOWN), words=True)
    return rows, [pack_strings(words), hashes_of(batch)]


def _joined(runs: Sequence[Scores]) -> Scores:
    rows, others = zip(*runs, strict=True)
    return Predictions.joined(rows), list(map(np.concatenate, zip(*others, strict=True)))
