"""A matrix that is kept in memory while it fits its share of the allowance, or else on disk."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.features import kernels
from firth.parallel import Executor, Pool
from firth.ragged import Integers, Ragged, Sparse, runs_of, starts_of
from firth.storage.workspace import SpilledArray, Workspace

Result = TypeVar("Result")

RUN_CELLS = 2_000_000
"""The cells for one call of a kernel: it bounds the call's memory, and the wait for Ctrl-C."""


class RowSource(Protocol):
    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        """For each run of rows, a matrix in memory and the places of those rows in it."""


class Job(Protocol):
    @property
    def rows(self) -> Integers:
        """All the rows that it will ask for."""


AnyJob = TypeVar("AnyJob", bound=Job)


class _Window(NamedTuple):
    """Some of a store's rows in memory: their rising numbers, then their matrix's arrays."""

    arrays: list[Callable[[], NDArray[Any]]]

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        rows, *matrix = (array() for array in self.arrays)
        return ((Sparse(*matrix), rows.searchsorted(run)) for run in runs)


class RowStore:
    """Rows are appended a chunk at a time, and then only read. Where they lie changes no result."""

    def __init__(self, workspace: Workspace, share: float, pool: Pool) -> None:
        self._room, self._pool = int(workspace.memory * share), pool
        self._file = workspace.spill_file(0)
        self._chunks: list[tuple[NDArray[np.int64], SpilledArray, SpilledArray]] = []
        self._size = self._cell_bytes = self._spilled = 0

    def append(self, rows: Sparse) -> None:
        self._cell_bytes = rows.columns.itemsize + rows.values.itemsize
        self._size += len(rows.columns) * self._cell_bytes
        # Copies, since a kernel's result is a view of a larger array.
        self._chunks.append((rows.starts, *(SpilledArray.of(a.copy()) for a in rows[1:])))  # type: ignore[arg-type]
        while self._size > self._room and self._spilled < len(self._chunks):
            starts, columns, values = self._chunks[self._spilled]
            kept = self._file.keep(columns.get()), self._file.keep(values.get())
            self._chunks[self._spilled] = (starts, *kept)
            self._spilled += 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.concatenate([np.diff(starts) for starts, _, _ in self._chunks])

    def chunks(self, *, drain: bool = False) -> Iterator[Sparse]:
        """All rows in order, a few megabytes at a time. `drain` frees each chunk as it goes."""
        for at in range(len(self._chunks)):
            starts, columns, values = self._chunks.pop(0) if drain else self._chunks[at]
            chunk = Sparse(starts, columns.get(), values.get())
            yield from map(chunk.part, runs_of(np.diff(starts), RUN_CELLS // 2))

    def numbered_chunks(self) -> Iterator[tuple[int, Sparse]]:
        """Each chunk after the number of its first row."""
        first = 0
        for chunk in self.chunks():
            yield first, chunk
            first += chunk.height

    def take(self, rows: Integers) -> Sparse:
        """These rising rows, in one pass over the chunks that hold them."""
        out = self._room_for(rows)
        firsts = starts_of([len(starts) - 1 for starts, _, _ in self._chunks])
        cuts = rows.searchsorted(firsts)

        def copy(number: int) -> None:
            (starts, columns, values), (low, high) = self._chunks[number], cuts[number : number + 2]
            chunk, places = Sparse(starts, columns.get(), values.get()), rows[low:high]
            kernels.copy_rows(chunk, places - firsts[number], out._replace(starts=out.starts[low:]))

        self._pool.run(copy, np.flatnonzero(np.diff(cuts)).tolist())
        return out

    def map(
        self,
        function: Callable[[RowSource, AnyJob], Result],
        jobs: Sequence[AnyJob],
        executor: Executor,
    ) -> Iterator[Result]:
        """Call `function` for each job, in order. Jobs that fit together share one reading."""
        for wave, rows in self._waves(jobs, lambda job: job.rows):
            if rows is None:
                yield function(self, jobs[wave.start])
            else:
                yield from executor.map(partial(function, self._window(rows, executor)), jobs[wave])

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        for wave, rows in self._waves(runs, lambda run: run):
            rows = np.flatnonzero(np.bincount(runs[wave.start])) if rows is None else rows
            yield from self._window(rows, self._pool).gather(runs[wave])

    def _waves(
        self, items: Sequence[Any], rows_of: Callable[[Any], Integers]
    ) -> Iterator[tuple[slice, Integers | None]]:
        """Runs of items whose rows fit in memory together, each with those rows.

        An item whose rows don't fit comes alone, with None.
        """
        sizes, first = self.lengths * self._cell_bytes, 0
        if not self._spilled:
            yield slice(0, len(items)), np.arange(len(sizes))
            return
        while first < len(items):
            chosen, size, stop = np.zeros(len(sizes), np.bool_), 0, first
            while stop < len(items):
                rows = np.sort(rows_of(items[stop]))
                new = rows[(np.diff(rows, prepend=-1) > 0) & ~chosen[rows]]
                size += sizes[new].sum()
                if size > self._room:
                    break
                chosen[new] = True
                stop += 1
            if stop == first:
                yield slice(first, first + 1), None
            else:
                yield slice(first, stop), np.flatnonzero(chosen)
            first = max(stop, first + 1)

    def _window(self, rows: Integers, executor: Executor) -> _Window:
        matrix = self.take(rows) if self._spilled else self._whole()
        return _Window([executor.share(array) for array in (rows, *matrix)])

    def _whole(self) -> Sparse:
        """Join the chunks in memory into one, without holding them twice."""
        if len(self._chunks) > 1:
            whole, at = self._room_for(slice(None)), 0
            for _, columns, values in self.chunks(drain=True):
                cells = slice(at, at + len(columns))
                whole.columns[cells], whole.values[cells], at = columns, values, cells.stop
            self._chunks = [(whole.starts, *map(SpilledArray.of, whole[1:]))]  # type: ignore[list-item]
        return Sparse(self._chunks[0][0], self._chunks[0][1].get(), self._chunks[0][2].get())

    def _room_for(self, rows: Integers | slice) -> Sparse:
        starts = starts_of(self.lengths[rows])
        return Sparse(
            starts, *(np.empty(starts[-1], a.get(0, 0).dtype) for a in self._chunks[0][1:])
        )


class _Groups(NamedTuple):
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
    pool: Pool,
    *,
    only_count: bool,
) -> Iterator[Result]:
    """Add up each group's rows, or count those that hold each column, a run of groups at a time.

    Yields `finish(the run's first group, its sums)`.
    """
    lengths = store.lengths

    def sum_run(source: RowSource, job: _Groups) -> Result:
        pieces = runs_of(lengths[job.rows], 2 * RUN_CELLS)
        total = None
        gathered = source.gather([job.rows[piece] for piece in pieces])
        for piece, (matrix, places) in zip(pieces, gathered, strict=True):
            starts = job.members.starts.clip(piece.start, piece.stop) - piece.start
            sums = kernels.sum_rows(matrix, Ragged(starts, places), width, only_count)
            if total is not None:
                sums = Sparse.of_scipy(total.to_scipy(width) + sums.to_scipy(width))
            total = sums
        return finish(job.first, sums)

    sizes = np.diff(starts_of(lengths[groups.values])[groups.starts])
    runs = runs_of(sizes, RUN_CELLS)
    jobs = [_Groups(run.start, groups.take(np.arange(run.start, run.stop))) for run in runs]
    return store.map(sum_run, jobs, pool)
