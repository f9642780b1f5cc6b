"""Active learning: choose the documents that are most worth a person's tags."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Sparse
from firth.features.bags import Batch
from firth.features.passages import Texts
from firth.features.pruning import unit_rows
from firth.tagging.deciding.applying import is_tagged
from firth.tagging.method import Model
from firth.tagging.ranking import map_slices
from firth.tagging.suggestions import Suggestion

# Tuned on banking's train split; FIRST_STAGE also on the demo's sheet.
POOL = 5
"""Any number of documents is chosen among this many times as many of the least sure."""
SURENESS_COST = 0.7
"""The surest of those is worth this share less than the least sure."""
FIRST_STAGE = 50
"""So many are chosen first. Each later stage doubles the number."""
_MOST_HOLDING = 500  # a commoner feature adds little to a cosine, and most of the work


class Unsure(NamedTuple):
    """An untagged document, and what the tagger makes of it so far."""

    id: str
    title: str
    text: str
    suggestions: list[Suggestion]

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"suggestions": [each.to_json() for each in self.suggestions]}


def most_useful(
    model: Model, batches: Iterable[pl.DataFrame], count: int, threads: int
) -> pl.DataFrame:
    """Up to `count` untagged rows, the most useful first. Of copies, only one is taken."""

    def judged(batch: pl.DataFrame) -> pl.DataFrame:
        logits = model.rank(Texts.of(batch), 2).logits
        # Where a document has one tag, the first's lead over the second counts.
        second = logits[:, 1:].sum(axis=1) * model.tags.one_each
        return batch.with_columns(confidence=logits[:, 0] - second)

    has_word = (pl.col("title") + pl.col("text")).str.contains(r"\w")
    untagged = (batch.filter(~is_tagged(batch), has_word) for batch in batches)
    parts: list[pl.DataFrame] = []
    for part in map_slices(judged, untagged, threads):
        parts.append(part)
        if sum(map(len, parts)) > 2 * POOL * count:
            parts = [_least_sure(parts, POOL * count)]
    if not parts:
        return pl.DataFrame()
    pool = _least_sure(parts, POOL * count)
    cosines, taken = _cosines(Batch.read(model.tokenizer, Texts.of(pool)).bags), list[int]()
    # In stages, since people stop early: a long list must also start with the hardest rows.
    while len(taken) < min(count, pool.height):
        stage = min(count, max(FIRST_STAGE, 2 * len(taken)))
        taken = _covering(cosines[: POOL * stage, : POOL * stage], taken, stage)
    return pool[taken]


def _least_sure(parts: list[pl.DataFrame], count: int) -> pl.DataFrame:
    rows = pl.concat(parts).sort("confidence", maintain_order=True)
    return rows.unique(["title", "text"], keep="first", maintain_order=True).head(count)


def _cosines(bags: Sparse) -> NDArray[np.float32]:
    _, columns, holding = np.unique(bags.columns, return_inverse=True, return_counts=True)
    idf = np.log((1 + bags.height) / holding)[columns].astype(np.float32)
    telling = Sparse(bags.starts, columns, idf).where(holding[columns] <= _MOST_HOLDING)
    rows = unit_rows(telling).to_scipy(len(holding))
    return np.asarray((rows @ rows.T).toarray())


def _covering(cosines: NDArray[np.float32], earlier: list[int], count: int) -> list[int]:
    """Each next row is the one that adds most to Σ worth × a row's cosine with the nearest taken.

    This is facility location, by lazy greedy choice (Wei, Iyer and Bilmes, 2015). It passes over
    both near copies of what is taken, and oddities that teach nothing of other rows.
    """
    size, taken = len(cosines), earlier.copy()
    worth, nearest = 1 - np.linspace(0, SURENESS_COST, size), cosines[taken].max(0, initial=0)
    # A gain only ever falls, so an old one is a bound.
    gains = np.full(size, np.inf)
    gains[taken] = -1
    while len(taken) < min(count, size):
        row = int(gains.argmax())
        gains[row] = (np.maximum(cosines[row] - nearest, 0) * worth).sum()
        if gains.argmax() == row:
            taken.append(row)
            nearest, gains[row] = np.maximum(nearest, cosines[row]), -1
    return taken
