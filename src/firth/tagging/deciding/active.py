"""Active learning: choose the documents that are most worth a person's tags."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firth.features.bags import Features
from firth.features.neighbours import Nearest, NeighbourIndex, TfIdf
from firth.features.passages import Texts
from firth.tagging.deciding.scoring import is_tagged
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
NEAREST = 50
"""A row teaches something of this many others, at most."""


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
    bags, taken = Features.read(model.tokenizer, Texts.of(pool)).bags, list[int]()
    tf_idf = TfIdf.of(bags)
    vectors = tf_idf.of_bags(bags)
    # In stages, since people stop early: a long list must also start with the hardest rows.
    while len(taken) < min(count, pool.height):
        stage = min(count, max(FIRST_STAGE, 2 * len(taken)))
        rows = vectors.part(slice(0, min(POOL * stage, pool.height)))
        index = NeighbourIndex.of(rows, tf_idf.ngrams.width, tf_idf.steps)
        taken = _covering(index.nearest(rows, NEAREST), taken, stage)
    return pool[taken]


def in_turns(lists: Iterable[pl.DataFrame], count: int) -> pl.DataFrame:
    """The first row of each list, then the second of each, and so on."""
    if not (ranked := [rows.with_row_index("rank") for rows in lists if rows.height]):
        return pl.DataFrame()
    return _least_sure([rows.with_columns(confidence="rank") for rows in ranked], count)


def _least_sure(parts: list[pl.DataFrame], count: int) -> pl.DataFrame:
    rows = pl.concat(parts).sort("confidence", maintain_order=True)
    return rows.unique(["title", "text"], keep="first", maintain_order=True).head(count)


def _covering(near: Nearest, earlier: list[int], count: int) -> list[int]:
    """Each next row is the one that adds most to Σ worth × a row's cosine with the nearest taken.

    This is facility location, by lazy greedy choice (Wei, Iyer and Bilmes, 2015). It passes over
    both near copies of what is taken, and oddities that teach nothing of other rows.
    """
    (others, cosines), size, taken = near, len(near.documents), earlier.copy()
    worth, covered = 1 - np.linspace(0, SURENESS_COST, size), np.zeros(size)
    np.maximum.at(covered, others[taken], cosines[taken])
    # A gain only ever falls, so an old one is a bound.
    gains = np.full(size, np.inf)
    gains[taken] = -1
    while len(taken) < min(count, size):
        row = int(gains.argmax())
        gains[row] = (np.maximum(cosines[row] - covered[others[row]], 0) * worth[others[row]]).sum()
        if gains.argmax() == row:
            taken.append(row)
            covered[others[row]], gains[row] = np.maximum(covered[others[row]], cosines[row]), -1
    return taken
