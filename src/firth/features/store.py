"""A matrix that is kept in memory while it fits its share of the allowance, or else on disk.

Work on it is given as jobs, each of which says beforehand what rows it needs. From disk, a *wave*
of jobs whose rows fit in memory together shares one pass over the file.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of, starts_of
from firth.features import kernels
from firth.runtime.parallel import Executor, Pool
from firth.runtime.workspace import SpilledArray, Workspace, release_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

RUN_CELLS = 2_000_000
"""The cells for one call of a kernel: it bounds the call's memory, and the wait for Ctrl-C."""
_PIECE_CELLS, _PIECE_ROWS = RUN_CELLS // 4, 4096  # NumPy's temporaries are several times a piece
_CELLS_PER_RELEASE = 8 * RUN_CELLS

_Chunk = list[Callable[[], NDArray[Any]]]
"""Gives the three arrays of a `Sparse`, from wherever they lie."""


class RowSource(Protocol):
    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        """For each run of rows, a matrix in memory and the places of those rows in it."""


class Job(Protocol):
    @property
    def rows(self) -> Integers:
        """All the rows that it will ask for."""


AnyJob = TypeVar("AnyJob", bound=Job)


class RowStore:
    """Rows are appended a chunk at a time, and then only read. Where they lie changes no result."""

    def __init__(self, workspace: Workspace, share: float, pool: Pool) -> None:
        self._room, self._pool = int(workspace.memory * share), pool
        self._file = workspace.spill_file(0)
        self._chunks: list[_Chunk] = []
        self._size = self._spilled = 0

    def append(self, rows: Sparse) -> None:
        self._size += rows.columns.nbytes + rows.values.nbytes
        # Copies, since a kernel's result is a view of a larger array.
        self._chunks.append(_in_memory(Sparse(*(array.copy() for array in rows))))
        while self._size > self._room and self._spilled < len(self._chunks):
            chunk = self._chunks[self._spilled]
            chunk[1:] = [self._file.keep(array()).view for array in chunk[1:]]
            self._spilled += 1

    def clear(self) -> None:
        self._chunks = []

    @property
    def lengths(self) -> NDArray[np.int64]:
        return _lengths(self._chunks)

    def chunks(self, *, drain: bool = False) -> Iterator[Sparse]:
        """All rows in order, a few megabytes at a time. `drain` frees each chunk as it goes."""
        for at in range(len(self._chunks)):
            chunk = _opened(self._chunks.pop(0) if drain else self._chunks[at])
            sizes = np.maximum(chunk.pattern.lengths, _PIECE_CELLS // _PIECE_ROWS)
            yield from map(chunk.part, runs_of(sizes, _PIECE_CELLS))

    def numbered_chunks(self, *, drain: bool = False) -> Iterator[tuple[int, Sparse]]:
        """Each chunk after the number of its first row."""
        first = 0
        for chunk in self.chunks(drain=drain):
            yield first, chunk
            first += chunk.height

    def take(self, rows: Integers) -> Sparse:
        """These rows, in one pass over the chunks that hold them."""
        return self._reader().take(rows)

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        return (self._reader() if self._spilled else _Window(self._whole())).gather(runs)

    def map(
        self,
        function: Callable[[RowSource, AnyJob], Result],
        jobs: Iterable[AnyJob],
        executor: Executor,
    ) -> Iterator[Result]:
        """Call `function` for each job, in order. A job that is too large for a wave runs alone."""
        if not self._spilled:
            window = _Window([executor.share(array()) for array in self._whole()])
            yield from executor.map(partial(function, window), jobs)
        elif isinstance(executor, Pool):
            yield from self._reader().map(function, jobs, executor)
        else:
            # Each worker reads its own waves, from one copy of the chunks.
            shared = [[executor.share(array()) for array in chunk] for chunk in self._chunks]
            waves = (wave for wave, _ in self._reader().waves(jobs, lambda job: job.rows))
            for results in executor.map(partial(_map_wave, function, shared, self._room), waves):
                yield from results

    def transposed(self, order: Integers, width: int, column_type: type) -> Sparse:
        """`take(order).transposed(width)`, where `order` has every row, in less memory."""
        lengths = np.zeros(width, np.int64)
        for chunk in self.chunks():
            np.add.at(lengths, chunk.columns, 1)
        starts = starts_of(lengths)
        out = Sparse(
            starts, np.empty(starts[-1], column_type), np.empty(starts[-1], chunk.values.dtype)
        )
        runs, ends = runs_of(self.lengths[order], RUN_CELLS), starts[:-1].copy()
        for run, found in zip(runs, self.gather([order[run] for run in runs]), strict=True):
            kernels.append_as_columns(*found, run.start, out._replace(starts=ends))
        return out

    def _reader(self) -> "_Reader":
        return _Reader(self._chunks, self._room, self._pool)

    def _whole(self) -> _Chunk:
        """Join the chunks in memory into one, without holding them twice."""
        if len(self._chunks) > 1:
            whole, at = _room_for(self.lengths, self._chunks[0]), 0
            for _, columns, values in self.chunks(drain=True):
                cells = slice(at, at + len(columns))
                whole.columns[cells], whole.values[cells], at = columns, values, cells.stop
                if at % _CELLS_PER_RELEASE < len(columns):
                    release_freed_memory()
            self._chunks = [_in_memory(whole)]
            release_freed_memory()
        return self._chunks[0]


@dataclass(frozen=True)
class _Window:
    """All of a store's rows under their own numbers. Those that no job needs may be empty."""

    chunk: _Chunk

    @cached_property
    def _matrix(self) -> Sparse:
        return _opened(self.chunk)

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        return ((self._matrix, run) for run in runs)


@dataclass(frozen=True)
class _Reader:
    """Copies rows out of chunks, up to `room` bytes at a time."""

    chunks: list[_Chunk]
    room: int
    pool: Pool

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        return _lengths(self.chunks)

    def take(self, rows: Integers) -> Sparse:
        out, order = _room_for(self._lengths[rows], self.chunks[0]), np.argsort(rows, kind="stable")
        firsts = starts_of([len(chunk[0]()) - 1 for chunk in self.chunks])
        cuts = rows[order].searchsorted(firsts)

        def copy(number: int) -> None:
            turns = order[cuts[number] : cuts[number + 1]]
            chunk, places = _opened(self.chunks[number]), rows[turns] - firsts[number]
            kernels.copy_rows(chunk, places, out._replace(starts=out.starts[turns]))

        self.pool.run(copy, np.flatnonzero(np.diff(cuts)).tolist())
        return out

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        # The caller still holds its last run while the next wave is read, so each gets half.
        for wave, _ in replace(self, room=self.room // 2).waves(runs, lambda run: run):
            yield from self._window(wave).gather(wave)

    def map(
        self, function: Callable[[RowSource, AnyJob], Result], jobs: Iterable[AnyJob], pool: Pool
    ) -> Iterator[Result]:
        for wave, fits in self.waves(jobs, lambda job: job.rows):
            if fits:
                yield from pool.map(partial(function, self._window(job.rows for job in wave)), wave)
            else:
                yield function(self, wave[0])

    def waves(
        self, items: Iterable[Item], rows_of: Callable[[Item], Integers]
    ) -> Iterator[tuple[list[Item], bool]]:
        """Runs of items, and whether their rows fit. An item that is too large comes alone."""
        _, columns, values = _opened(self.chunks[0])
        room = self.room // (columns.itemsize + values.itemsize)
        wave: list[Item] = []
        chosen, cells = np.zeros(len(self._lengths), np.bool_), 0
        for item in items:
            rows = np.sort(rows_of(item))
            rows = rows[np.diff(rows, prepend=-1) > 0]
            more = self._lengths[rows[~chosen[rows]]].sum()
            if wave and cells + more > room:
                yield wave, bool(cells <= room)
                wave, chosen[:], cells, more = [], False, 0, self._lengths[rows].sum()
            wave.append(item)
            chosen[rows], cells = True, cells + more
        if wave:
            yield wave, bool(cells <= room)

    def _window(self, runs: Iterable[Integers]) -> _Window:
        release_freed_memory()
        chosen = np.zeros(len(self._lengths), np.bool_)
        for rows in runs:
            chosen[rows] = True
        matrix = self.take(np.flatnonzero(chosen))
        return _Window(_in_memory(matrix._replace(starts=starts_of(self._lengths * chosen))))


def _map_wave(
    function: Callable[[RowSource, AnyJob], Result],
    chunks: list[_Chunk],
    room: int,
    jobs: list[AnyJob],
) -> list[Result]:
    with Pool(1) as pool:
        return list(_Reader(chunks, room, pool).map(function, jobs, pool))


def _in_memory(matrix: Sparse) -> _Chunk:
    return [SpilledArray.of(array).view for array in matrix]


def _opened(chunk: _Chunk) -> Sparse:
    return Sparse(*(array() for array in chunk))


def _lengths(chunks: list[_Chunk]) -> NDArray[np.int64]:
    return np.concatenate([np.diff(chunk[0]()) for chunk in chunks])


def _room_for(lengths: Integers, like: _Chunk) -> Sparse:
    starts = starts_of(lengths)
    return Sparse(starts, *(np.empty(starts[-1], array().dtype) for array in like[1:]))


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

    sizes = np.diff(starts_of(lengths[groups.values])[groups.starts])
    runs = runs_of(sizes, RUN_CELLS // 2)
    jobs = (_Groups(run.start, groups.take(np.arange(run.start, run.stop))) for run in runs)
    return store.map(sum_run, jobs, pool)
