"""Call a function on all of a corpus's documents, on threads or workers that also read them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from firth.corpus.corpus import Corpus
from firth.corpus.document import Batches, with_ids
from firth.corpus.parts.reading import CutFile, Part, Piece, map_pieces, pieces_of
from firth.runtime.parallel import Executor, Kept, Pool, Result

Keep = Callable[[Any], Kept[Any]]


class SharedBatch(NamedTuple):
    """A batch that any call can get."""

    kept: Kept[pl.DataFrame]
    height: int
    numbering: tuple[str, int] | None = None
    """That of `CutFile`."""

    def get(self) -> pl.DataFrame:
        batch = self.kept.get()
        return with_ids(batch, *self.numbering) if self.numbering else batch


class SharedPass:
    """One reading of a corpus, whose batches are the same for any executor."""

    def __init__(self, corpus: Corpus, executor: Executor, **kept: bool) -> None:
        """`kept` is as for `Corpus.batches`. Records can't be kept."""
        self._executor, self._heights = executor, list[int]()
        self._pieces: Iterator[Any] = pieces_of(corpus, executor, keep_cells=False, **kept)
        self._files: set[CutFile | None] = set()

    def __iter__(self) -> Iterator[SharedBatch]:
        executor = self._executor
        for are_pieces, run in groupby(self._pieces, lambda piece: isinstance(piece, Piece)):
            if not are_pieces:
                self._files.add(None)
                yield from shared(executor, run)
                continue
            read = partial(_kept, executor.keep)
            for (file, _), (kept, height) in map_pieces(executor, read, run):
                self._files.add(file)
                self._heights.append(height)
                if kept:
                    yield SharedBatch(kept, height, file.numbering)

    def parts(self) -> list[tuple[Part, int]]:
        """Afterwards, if it was all one cut file: its parts to read again, and their documents."""
        if len(self._files) != 1 or not (file := next(iter(self._files))):
            return []
        return list(zip(file.parts(), self._heights, strict=True))


def shared(executor: Executor, batches: Iterable[pl.DataFrame]) -> Iterator[SharedBatch]:
    """Batches that this process has read."""
    return (SharedBatch(executor.keep(batch), batch.height) for batch in batches)


def map_batches(
    executor: Executor,
    function: Callable[[pl.DataFrame], Result],
    batches: Iterable[SharedBatch],
    join: Callable[[list[Result]], Result],
    *,
    rows: int,
    joined_rows: int,
) -> Iterator[Kept[Result]]:
    """Call `function`, in order, on runs of at most so many `rows`.

    A thread's tasks must be short, and a worker's few. So a worker will `join` the results of
    several runs of one batch.
    """
    if isinstance(executor, Pool):
        runs = (run for batch in batches for run in batch.get().iter_slices(rows))
        yield from map(Kept, executor.map(function, runs))
        return
    joined_rows = max(rows, joined_rows - joined_rows % rows)  # for the same runs as on threads
    tasks = (
        (batch, start, min(start + joined_rows, batch.height))
        for batch in batches
        for start in range(0, batch.height, joined_rows)
    )
    yield from executor.map(partial(_on_runs, function, join, rows, executor.keep), tasks)


def _kept(keep: Keep, batches: Batches) -> tuple[Kept[pl.DataFrame] | None, int]:
    own = list(batches)
    return keep(pl.concat(own)) if own else None, sum(map(len, own))


def _on_runs(
    function: Callable[[pl.DataFrame], Result], join: Callable[[list[Result]], Result],
    rows: int, keep: Keep, task: tuple[SharedBatch, int, int],
) -> Kept[Result]:  # fmt: skip
    batch, start, stop = task
    return keep(join(list(map(function, batch.get()[start:stop].iter_slices(rows)))))
