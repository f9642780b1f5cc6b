"""A later row for an id replaces the earlier one."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from firth.corpus.corpus import Corpus, latest_pass
from firth.corpus.document import Batches
from firth.errors import warn
from firth.printable import counted
from firth.ragged import Integers


def replaced_rows(corpus: Corpus) -> Integers:
    """The rising numbers of the rows that a later, tagged one replaces. It costs a reading.

    Ids that mostly stand for different texts, as in two files that each count from 1, are not
    taken at their word.
    """
    parts = []
    for batch in corpus.batches():
        if not any(context.has_ids for context in latest_pass(corpus)):
            return np.zeros(0, np.intp)
        opening = pl.col("title") + pl.col("text").str.head(200)
        tagged = pl.col("tags").list.len() > 0
        parts.append(batch.select(pl.col("id").hash(), text=opening.hash(), tagged=tagged))
    if not parts:
        return np.zeros(0, np.intp)
    rows = pl.concat(parts).with_row_index("row")
    last = rows.filter(pl.col("id").is_duplicated() & pl.col("tagged")).unique("id", keep="last")
    pairs = rows.join(last, on="id").filter(pl.col("row") < pl.col("row_right"))
    others = int((pairs["text"] != pairs["text_right"]).sum())
    if others > max(pairs.height / 2, rows.height / 20):
        warn(f"{corpus.name}: different texts share an id, so no row replaces another.")
        return np.zeros(0, np.intp)
    if pairs.height:
        warn(
            f"{corpus.name}: left out {counted(pairs.height, 'row')}, since a later row has the "
            "same id. To keep all rows, pass --id-field none."
        )
    return np.sort(pairs["row"].to_numpy().astype(np.intp))


def without_rows(batches: Iterable[pl.DataFrame], rows: Integers) -> Batches:
    first = 0
    for batch in batches:
        own = rows[slice(*rows.searchsorted([first, first + batch.height]))] - first
        first += batch.height
        if len(own) < batch.height:
            yield batch.remove(pl.int_range(pl.len()).is_in(own.tolist())) if len(own) else batch
