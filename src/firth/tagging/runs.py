"""A list of ids for each document, held in two flat arrays."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import Integers, cells_of, starts_of
from firth.tagging.method import TagSet


class Runs(NamedTuple):
    """Document i has `ids[starts[i] : starts[i + 1]]`."""

    starts: NDArray[np.int64]
    ids: NDArray[np.int32]

    def of(self, document: int) -> NDArray[np.int32]:
        return self.ids[self.starts[document] : self.starts[document + 1]]

    def then(self, other: "Runs") -> "Runs":
        starts = np.append(self.starts, other.starts[1:] + len(self.ids))
        return Runs(starts, np.append(self.ids, other.ids))

    def take(self, documents: Integers) -> "Runs":
        cells, lengths = cells_of(self.starts, documents)
        return Runs(starts_of(lengths), self.ids[cells])


def tag_runs(batch: pl.DataFrame, tags: TagSet) -> Runs:
    """Each document's tags as columns of `tags`; -1 for one that is not there."""
    lists = batch["tags"]
    names = [name for listed in lists.to_list() for name in listed]
    return Runs(starts_of(lists.list.len().to_numpy()), tags.columns_of(names))
