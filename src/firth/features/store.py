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

from firth.arrays.ragged import Integers, Sparse, runs_of, starts_of
from firth.features import kernels
from firth.runtime.cluster import Cluster
from firth.runtime.parallel import Executor, OwnThread, Share
from firth.runtime.workspace import SpilledArray, Workspace, release_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

RUN_CELLS = 2_000_000
"""The cells for one call of a kernel: it bounds the call's memory, and the wait for Ctrl-C."""
_PIECE_CELLS, _PIECE_ROWS = RUN_CELLS // 3, 4096  # NumPy's temporaries are several times a piece
_CELLS_PER_RELEASE = 8 * RUN_CELLS

_Handle = Callable[[], NDArray[Any]]


class Chunk(NamedTuple):
    """Some rows, whose cells may lie in memory, on disk or in a cluster's folder."""

    starts: NDArray[np.int64]
    columns: _Handle
    values: _Handle
    cell_bytes: int

    @classmethod
    def of(cls, share: Share, rows: Sparse) -> "Chunk":
        cell_bytes = rows.columns.itemsize + rows.values.itemsize
        return cls(rows.starts, share(rows.columns), share(rows.values), cell_bytes)

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    def opened(self) -> Sparse:
        first, cells = self.starts[0], slice(self.starts[0], self.starts[-1])
        starts = self.starts - first if first else self.starts
        return Sparse(starts, self.columns()[cells], self.values()[cells])

    def pieces(self) -> list["Chunk"]:
        """Of about equal sizes, a few megabytes each."""
        sizes = np.maximum(np.diff(self.starts), _PIECE_CELLS // _PIECE_ROWS)
        runs = runs_of(sizes, 1 + sizes.sum() // (1 + sizes.sum() // _PIECE_CELLS))
        return [self._replace(starts=self.starts[run.start : run.stop + 1]) for run in runs]


class RowSource(Protocol):
    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        """For each run of rows, a matrix in memory and the places of those rows in it."""


class Job(Protocol):
    @property
    def rows(self) -> Integers:
        """All the rows that it will ask for."""


AnyJob = TypeVar("AnyJob", bound=Job)


class RowStore:
    """Rows are appended a chunk at a time, and then only read. Where they lie changes no result.

    If its executor is a cluster, they lie in the shared folder, and need never pass this process.
    """

    def __init__(self, workspace: Workspace, share: float, executor: Executor) -> None:
        self._room, self._executor = int(workspace.memory * share), executor
        self._file = workspace.spill_file(0)
        self._chunks: list[Chunk] = []
        self._size = self._spilled = 0

    @property
    def keep(self) -> Callable[[Sparse], Chunk]:
        """What a call takes along, to make rows ready for `add`."""
        return partial(Chunk.of, self._executor.sharing(_held_alone))

    def append(self, rows: Sparse) -> None:
        self.add(self.keep(rows))

    def add(self, chunk: Chunk) -> None:
        self._size += int(chunk.starts[-1]) * chunk.cell_bytes
        self._chunks.append(chunk)
        while self._size > self._room and self._spilled < len(self._chunks):
            if not self._is_shared:
                rows = self._chunks[self._spilled].opened()
                self._chunks[self._spilled] = Chunk.of(self._file.share, rows)
            self._spilled += 1

    def settle(self) -> None:
        """The first reading by rows moves them. After this, calls can read beside each other."""
        if not self._spilled:
            self._whole()

    def clear(self) -> None:
        self._chunks = []

    @property
    def lengths(self) -> NDArray[np.int64]:
        return _lengths(self._chunks)

    def chunks(self, *, drain: bool = False) -> Iterator[Sparse]:
        """All rows in order, a few megabytes at a time. `drain` frees each chunk as it goes."""
        return (chunk for _, chunk in self.numbered_chunks(drain=drain))

    def numbered_chunks(self, *, drain: bool = False) -> Iterator[tuple[int, Sparse]]:
        """Each chunk after the number of its first row."""
        return ((first, piece.opened()) for first, piece in self._pieces(drain))

    def each(
        self, function: Callable[[int, Sparse], Result], *, drain: bool = False
    ) -> Iterator[Result]:
        """Call `function` on each of the `numbered_chunks`, on the executor."""
        return self._executor.map_brief(partial(_on_piece, function), self._pieces(drain))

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
            yield from executor.map(partial(function, _Window(self._whole())), jobs)
        elif not self._is_shared:
            yield from self._reader().map(function, jobs, executor)
        else:
            # Each worker reads its own waves.
            waves = (wave for wave, _ in self._reader().waves(jobs, lambda job: job.rows))
            for results in executor.map(partial(_map_wave, function, self._reader()), waves):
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

    @property
    def _is_shared(self) -> bool:
        return isinstance(self._executor, Cluster)

    def _pieces(self, drain: bool) -> Iterator[tuple[int, Chunk]]:
        first = 0
        for at in range(len(self._chunks)):
            for piece in (self._chunks.pop(0) if drain else self._chunks[at]).pieces():
                yield first, piece
                first += piece.height

    def _reader(self) -> "_Reader":
        return _Reader(self._chunks, self._room, OwnThread() if self._is_shared else self._executor)

    def _whole(self) -> Chunk:
        if len(self._chunks) > 1:
            self._chunks = [self._joined()]
            release_freed_memory()
        return self._chunks[0]

    def _joined(self) -> Chunk:
        """The chunks as one, without holding them twice."""
        if isinstance(self._executor, Cluster):
            _, *arrays, cell_bytes = zip(*self._chunks, strict=True)
            columns, values = self._executor.joined(arrays)
            return Chunk(starts_of(self.lengths), columns, values, cell_bytes[0])
        whole = _room_for(self.lengths, self._chunks[0])

        def copy(first: int, rows: Sparse) -> slice:
            cells = slice(whole.starts[first], whole.starts[first + rows.height])
            whole.columns[cells], whole.values[cells] = rows.columns, rows.values
            return cells

        for cells in self.each(copy, drain=True):
            if cells.start // _CELLS_PER_RELEASE < cells.stop // _CELLS_PER_RELEASE:
                release_freed_memory()
        return Chunk.of(_held, whole)


def _on_piece(function: Callable[[int, Sparse], Result], piece: tuple[int, Chunk]) -> Result:
    return function(piece[0], piece[1].opened())


@dataclass(frozen=True)
class _Window:
    """All of a store's rows under their own numbers. Those that no job needs may be empty."""

    chunk: Chunk

    @cached_property
    def _matrix(self) -> Sparse:
        return self.chunk.opened()

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        return ((self._matrix, run) for run in runs)


@dataclass(frozen=True)
class _Reader:
    """Copies rows out of chunks, up to `room` bytes at a time."""

    chunks: list[Chunk]
    room: int
    threads: Executor

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        return _lengths(self.chunks)

    def take(self, rows: Integers) -> Sparse:
        out, order = _room_for(self._lengths[rows], self.chunks[0]), np.argsort(rows, kind="stable")
        firsts = starts_of([chunk.height for chunk in self.chunks])
        cuts = rows[order].searchsorted(firsts)

        def copy(number: int) -> None:
            turns = order[cuts[number] : cuts[number + 1]]
            chunk, places = self.chunks[number].opened(), rows[turns] - firsts[number]
            kernels.copy_rows(chunk, places, out._replace(starts=out.starts[turns]))

        self.threads.run(copy, np.flatnonzero(np.diff(cuts)).tolist())
        return out

    def gather(self, runs: Sequence[Integers]) -> Iterator[tuple[Sparse, Integers]]:
        # The caller still holds its last run while the next wave is read, so each gets half.
        for wave, _ in replace(self, room=self.room // 2).waves(runs, lambda run: run):
            yield from self._window(wave).gather(wave)

    def map(
        self,
        function: Callable[[RowSource, AnyJob], Result],
        jobs: Iterable[AnyJob],
        executor: Executor,
    ) -> Iterator[Result]:
        for wave, fits in self.waves(jobs, lambda job: job.rows):
            if fits:
                yield from executor.map(
                    partial(function, self._window(job.rows for job in wave)), wave
                )
            else:
                yield function(self, wave[0])

    def waves(
        self, items: Iterable[Item], rows_of: Callable[[Item], Integers]
    ) -> Iterator[tuple[list[Item], bool]]:
        """Runs of items, and whether their rows fit. An item that is too large comes alone."""
        room = self.room // self.chunks[0].cell_bytes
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
        return _Window(Chunk.of(_held, matrix._replace(starts=starts_of(self._lengths * chosen))))


def _map_wave(
    function: Callable[[RowSource, AnyJob], Result], reader: _Reader, jobs: list[AnyJob]
) -> list[Result]:
    return list(reader.map(function, jobs, reader.threads))


def _held(array: NDArray[Any]) -> _Handle:
    return SpilledArray.of(array).view


def _held_alone(array: NDArray[Any]) -> _Handle:
    """A kernel's result is a view of a larger array."""
    return _held(array.copy())


def _lengths(chunks: list[Chunk]) -> NDArray[np.int64]:
    return np.concatenate([np.diff(chunk.starts) for chunk in chunks])


def _room_for(lengths: Integers, like: Chunk) -> Sparse:
    starts = starts_of(lengths)
    return Sparse(starts, *(np.empty(starts[-1], array.dtype) for array in like.opened()[1:]))
