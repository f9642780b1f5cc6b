"""A later row for a document replaces the earlier one."""

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers
from firth.errors import warn
from firth.runtime.printable import counted


def hashed_documents(batch: pl.DataFrame) -> pl.DataFrame:
    """What `replaced_rows` needs of a batch. An id may be a ticket's, with several texts."""
    document = pl.struct(pl.selectors.by_name("id", "title", "text", "fields", require_all=False))
    return batch.select(document=document.hash(), tagged=pl.col("tags").list.len() > 0)


def replaced_rows(name: str, parts: list[pl.DataFrame]) -> Integers:
    """The rising numbers of the rows that a later, tagged one with their id and text replaces."""
    rows = pl.concat(parts).with_row_index("row")
    repeated = rows.filter(pl.col("document").is_duplicated())
    last = pl.col("row").filter("tagged").max().over("document")
    replaced = repeated.filter(pl.col("row") < last)["row"]
    if len(replaced):
        warn(
            f"{name}: left out {counted(len(replaced), 'row')}, since a later row has the "
            "same id and text. To keep all rows, pass --id-field none."
        )
    return replaced.to_numpy().astype(np.intp)
