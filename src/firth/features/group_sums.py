"""Sums over groups of a store's rows, such as the documents of each tag."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of, starts_of
from firth.features import kernels
from firth.features.store import RUN_CELLS, RowSource, RowStore
from firth.runtime.parallel import Executor, Result


class Groups(NamedTuple):
    """A job for some groups of rows, from the `first` group on."""

    first: int
    members: Ragged

    @property
    def rows(self) -> Integers:
        return self.members.values


def group_sums(
    store: RowStore,
    groups: Ragged,
    width: int,
    finish: Callable[[int, Sparse], Result],
    executor: Executor,
    *,
    only_count: bool,
) -> Iterator[Result]:
    """Add up each group's rows, or count those that hold each column, a run of groups at a time.

    Yields `finish(the run's first group, its sums)`.
    """
    lengths = store.lengths

    def sum_run(source: RowSource, job: Groups) -> Result:
        pieces = runs_of(lengths[job.rows], RUN_CELLS)
        total = None
        gathered = source.gather([job.rows[piece] for piece in pieces])
        for piece, (matrix, places) in zip(pieces, gathered, strict=True):
            starts = job.members.starts.clip(piece.start, piece.stop) - piece.start
            sums = kernels.sum_rows(matrix, Ragged(starts, places), width, only_count)
            if total is not None:
                sums = Sparse.of_scipy(total.to_scipy(width) + sums.to_scipy(width))
            total = sums
        return finish(job.first, sums)

    return store.map(sum_run, groups_in_runs(groups, lengths, RUN_CELLS // 2), executor)


def groups_in_runs(groups: Ragged, lengths: Integers, cells: int) -> Iterator[Groups]:
    """Of about this many cells, where each row has its `lengths`."""
    sizes = np.diff(starts_of(lengths[groups.values])[groups.starts])
    for run in runs_of(sizes, cells):
        yield Groups(run.start, groups.take(np.arange(run.start, run.stop)))
