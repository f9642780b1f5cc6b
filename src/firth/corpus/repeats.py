"""A later row for an id replaces the earlier one."""

import numpy as np
import polars as pl

from firth.errors import warn
from firth.printable import counted
from firth.ragged import Integers


def hashed_ids(batch: pl.DataFrame) -> pl.DataFrame:
    """What `replaced_rows` needs of a batch."""
    opening, tagged = pl.col("title") + pl.col("text").str.head(200), pl.col("tags").list.len() > 0
    return batch.select(pl.col("id").hash(), text=opening.hash(), tagged=tagged)


def replaced_rows(name: str, parts: list[pl.DataFrame]) -> Integers:
    """The rising numbers of the rows that a later, tagged one replaces.

    Ids that mostly stand for different texts, as in two files that each count from 1, are not
    taken at their word.
    """
    if not parts:
        return np.zeros(0, np.intp)
    rows = pl.concat(parts).with_row_index("row")
    last = rows.filter(pl.col("id").is_duplicated() & pl.col("tagged")).unique("id", keep="last")
    pairs = rows.join(last, on="id").filter(pl.col("row") < pl.col("row_right"))
    others = int((pairs["text"] != pairs["text_right"]).sum())
    if others > max(pairs.height / 2, rows.height / 20):
        warn(f"{name}: different texts share an id, so no row replaces another.")
        return np.zeros(0, np.intp)
    if pairs.height:
        warn(
            f"{name}: left out {counted(pairs.height, 'row')}, since a later row has the "
            "same id. To keep all rows, pass --id-field none."
        )
    return np.sort(pairs["row"].to_numpy().astype(np.intp))
