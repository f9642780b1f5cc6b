"""Read the parts of a file side by side, as if it were read from its start.

A reader settles things as it goes, such as the encoding, the fields and how tags are written. So
each part is read with what the earlier ones are known to have settled, and from the line that
seems to start a row. Its report shows whether that held for the next, which is otherwise read
again. Warnings, bad rows and counts reach the corpus in the file's order.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from firth.corpus.context import ReadContext, Report, Span
from firth.corpus.corpus import Corpus, is_revised, of_column, passes, warn_of_left_out
from firth.corpus.document import Batches
from firth.corpus.formats import file_formats, read_file
from firth.corpus.parts.spans import FEWEST_BYTES, spans_of
from firth.runtime.parallel import Executor, Pool, Result

_THREADS_AHEAD = 4  # Reading holds Python's lock, so more would only take memory.


@dataclass(frozen=True)
class Part:
    """A span of a file, or all of it. It is cheap to send."""

    shared: Callable[[], ReadContext]
    settled: dict[str, Any]
    span: Span | None
    version: tuple[int, int]
    """The file's size, and the time of its last change."""

    def opened(self, **kept: bool) -> tuple[ReadContext, Batches]:
        """A span's batches still need `with_ids`."""
        context = self.shared().resumed(self.settled, self.span, **kept)
        with context.file_errors():
            status = context.path.stat()
            if (status.st_size, status.st_mtime_ns) != self.version:
                raise context.error(None, "it changed while it was being read. Try again.")
        read = file_formats()[context.detected.format].read if self.span else read_file
        return context, (of_column(batch, context) for batch in read(context) if len(batch))


class CutFile:
    """This process's account of a file whose parts are being read."""

    def __init__(self, context: ReadContext, executor: Executor, size: int) -> None:
        own = context.resumed({}, None, path=executor.share_file(context.path))
        self.context, self._version = context, (size, own.path.stat().st_mtime_ns)
        self._shared, self._settled = executor.share(own), context.settled()
        self._read: list[Part] = []
        self.numbering = context.id_prefix, 0
        """What the reader of the latest part could not know, as `with_ids` takes it."""

    def part(self, span: Span | None) -> Part:
        return Part(self._shared, self._settled if span else {}, span, self._version)

    def add(self, span: Span | None, report: Report) -> bool:
        """Whether the next part may start as this one did, and at its own first line."""
        span = span and span._replace(taken=self.context.overrun, overrun=report.overrun)
        self._read.append(self.part(span))
        records = self.context.records
        self.context.add(report)
        self.numbering = self.context.id_prefix, records
        if has_changed := (settled := self.context.settled()) != self._settled:
            self._settled = settled
        if span and span.end_line:
            return not (has_changed or report.overrun)
        warn_of_left_out(self.context)
        return True

    def parts(self) -> list[Part]:
        """To read again as they were read, but in the encoding that the file turned out to have."""
        encoding = {"encoding": self.context.encoding}
        return [replace(part, settled=part.settled | encoding) for part in self._read]


class Piece(NamedTuple):
    """A part that is still to be read."""

    file: CutFile
    span: Span | None


def pieces_of(
    corpus: Corpus, executor: Executor, part_bytes: int = 0, *, whole: bool = False, **kept: bool
) -> Iterator[Piece | pl.DataFrame]:
    """In order. What is small, or can't be cut, comes as batches that this process reads.

    With `whole`, a large file that can't be cut is a piece. `kept` is as for `passes`.
    """
    for context, batches in passes(corpus, **kept):
        if is_revised(corpus):
            yield from batches
        else:
            yield from _pieces(context, batches, executor, part_bytes, whole)


def map_input(
    executor: Executor,
    function: Callable[[Batches], Result],
    context: ReadContext,
    batches: Batches,
) -> Iterator[Result]:
    """Call `function` on each part of one input, or else on each of its `batches`."""
    pieces: Iterator[Any] = _pieces(
        context, (each for each in batches if len(each)), executor, 0, False
    )
    for first in pieces:
        if isinstance(first, Piece):
            yield from (own for _, own in map_pieces(executor, function, chain([first], pieces)))
        else:
            yield function(iter([first]))


def _pieces(
    context: ReadContext, batches: Batches, executor: Executor, part_bytes: int, whole: bool
) -> Iterator[Piece | pl.DataFrame]:
    if (first := next(batches, None)) is None:
        return
    is_alone = context.path.is_file() and not context.options.tag_file
    size = context.path.stat().st_size if is_alone else 0
    spans = spans_of(context, first, size, part_bytes) if size else None
    if spans is None and not (whole and size > FEWEST_BYTES):
        yield from chain([first], batches)
        return
    del first
    if isinstance(batches, Generator):
        batches.close()  # with its file, and its progress bar
    context.reset_counts()
    yield from map(partial(Piece, CutFile(context, executor, size)), spans or [None])


def map_pieces(
    executor: Executor, function: Callable[[Batches], Result], pieces: Iterable[Piece]
) -> Iterator[tuple[Piece, Result]]:
    """`function` must read all its batches. It may be called on some that are then read again."""
    waiting, pieces, is_steady = deque[Piece](), iter(pieces), True

    def taken() -> Iterator[Piece]:
        yield from list(waiting)
        for piece in pieces:
            waiting.append(piece)
            yield piece

    def part(at: int, piece: Piece) -> Part:
        lines = piece.file.context.overrun if at == 0 else 0
        return piece.file.part(piece.span and piece.span._replace(taken=lines))

    while True:
        # After a surprise one part goes alone, so that a file full of them wastes no work.
        parts, done = (part(*each) for each in enumerate(taken())), False
        run = islice(parts, None if is_steady else 1)
        for result, report in executor.map(partial(_read, function), run, ahead_of(executor)):
            piece, done = waiting.popleft(), True
            is_steady = piece.file.add(piece.span, report)
            yield piece, result
            if not is_steady:
                break
        if not done:
            return


def ahead_of(executor: Executor) -> int | None:
    """For `Executor.map` over parts."""
    return min(executor.threads + 1, _THREADS_AHEAD) if isinstance(executor, Pool) else None


def _read(function: Callable[[Batches], Result], part: Part) -> tuple[Result, Report]:
    context, batches = part.opened()
    return function(batches), context.report()
