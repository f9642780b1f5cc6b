"""One pass over one input: its bytes, what was detected, and the rows that were left out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from firth.corpus.compression import UnusableArchive, extracted
from firth.corpus.options import Reading, ReadOptions
from firth.errors import FirthError, warn

CHUNK_BYTES = 2**20
# What a reader works out as it goes, and must know to start in the middle of a file.
_SETTLED = (
    "options", "reading", "unit", "detected", "layout", "encoding", "line_end", "keys", "names",
    "fields", "filled_paths", "class_names", "tag_forms",
)  # fmt: skip


class BadRow(Exception):
    """Why a row can't be a document, as the arguments of `ReadContext.bad_row` after the place."""


@dataclass
class Detected:
    """How an input was understood, as `corpus info` shows it."""

    format: str = ""
    encoding: str | None = None
    delimiter: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    tag_separator: str | None = None
    tag_form: str | None = None  # Where the tags are not simply written out.


@dataclass
class Layout:
    """Where a table's rows lie in its file, for writing it again."""

    names: list[Any] = field(default_factory=list)
    """Of all its columns."""
    header_end: int = 0
    """The header's last line, or its row; 0 if it has none."""
    header_rows: dict[int, int] = field(default_factory=dict)
    """The last line of each of a CSV header's rows, and how many cells it has."""
    delimiter: str = ""
    quote: str = '"'
    sheet: str = ""
    area: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The top, left, bottom and right of the cells that a spreadsheet sorts together."""
    repeated_headers: list[int] = field(default_factory=list)
    """The rows of the sheet that repeat its header."""
    uneven_rows: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The lines and cells of a row that has several lines, or not the header's cells."""


class Span(NamedTuple):
    """Whole lines of a file that is not packed, by their bytes; or some rows of a Parquet file."""

    start: int
    stop: int
    first_line: int
    end_line: int | None
    """The number of the line after them; None at the file's end."""
    taken: int = 0
    """How many of the first lines belong to a row that starts in an earlier span."""
    overrun: int = 0
    """How many lines past the end its own last row takes. Only a reading can tell."""


class Report(NamedTuple):
    """What the reading of a span came to."""

    settled: dict[str, Any]
    overrun: int
    records: int
    has_ids: bool
    filled: int
    skipped: Counter[str]
    bad_rows: int
    first_bad_row: str
    warnings: list[tuple[str, str | None]]


def _ignore(amount: int) -> None:
    pass


@dataclass
class ReadContext:
    """What every reader is given. `replace` makes a copy that starts with fresh counts."""

    name: str
    options: ReadOptions
    path: Path = Path()
    span: Span | None = None  # To read only this, as `resumed` sets it up.
    id_prefix: str = ""
    unit: str = "line"  # What messages call a row.
    encoding_fix: str = "name its encoding with --encoding"  # What messages advise.
    batch_bytes: int = 4 * 2**20
    keep_blank: bool = False
    keep_records: bool = False
    keep_places: bool = False
    keep_cells: bool = False
    feature_fields: Sequence[str] = ()  # The option's, or those that a tagger would like.
    known_tags: Collection[str] = ()  # Those of the tagger that the input is read for.
    reading: Reading = field(default_factory=dict)  # How that tagger's own file was read.
    column: str = ""  # The one of several tag fields that is read.
    warned: set[str] | None = field(default_factory=set)  # Shared by all passes. None silences.
    advance: Callable[[int], None] = _ignore

    def __post_init__(self) -> None:
        self.detected, self.layout = Detected(), Layout()
        self.encoding: str | None = None  # Once bytes that are not ASCII have settled it.
        self.dialect: Any = None  # That of a CSV file.
        self.line_end: str | None = None  # "LF" or "CR", once a line has ended.
        self.keys: list[Any] = []  # Those of the first records, which are the `sample`.
        self.names: dict[Any, None] = {}  # Every key so far, in order.
        self.sample: Sequence[Mapping[Any, Any]] = ()
        self.fields: dict[str, list[Any]] = {}  # The keys of each role, such as "text".
        self.filled_paths: set[Any] = set()  # The nested fields that some record has.
        self.class_names: dict[Any, dict[str, str]] = {}  # What a field's numbers stand for.
        self.tag_forms: dict[Any, Any] = {}  # What each `TagColumn` has settled.
        self.whole_bytes = 0  # The memory that a reader takes, if it reads its file whole.
        self._held: list[tuple[str, str | None]] | None = None  # Warnings, for a `Report`.
        self.reset_counts()

    def reset_counts(self) -> None:
        self.has_ids = False
        self.records = 0  # Those that have fields, with any that turn out to be no documents.
        self.filled = 0  # Rows whose tags firth wrote, and which are read as untagged.
        self.overrun = 0  # The lines past the span that its last row takes.
        self.skipped: Counter[str] = Counter()
        self._bad_rows, self._first_bad_row = 0, ""

    def preview(self) -> Self:
        """A silent pass from the start that looks ahead, and leaves bad rows to the real one."""
        options = replace(self.options, skip_bad_rows=True)
        return replace(self, options=options, span=None, warned=None, advance=_ignore)

    @property
    def is_at_start(self) -> bool:
        return self.span is None or self.span.start == 0

    def settled(self) -> dict[str, Any]:
        """A copy of all that a later part of the file can still change."""
        own = {name: getattr(self, name) for name in _SETTLED}
        return deepcopy(own | {"layout": replace(self.layout, uneven_rows={})})

    def resumed(self, settled: dict[str, Any], span: Span | None, **changes: Any) -> Self:
        """For any thread or process to read a span with. Its warnings wait for its `report`."""
        own = replace(self, span=span, warned=set(), advance=_ignore, **changes)
        vars(own).update(deepcopy(settled), sample=self.sample, dialect=self.dialect, _held=[])
        return own

    def report(self) -> Report:
        counts = self.overrun, self.records, self.has_ids, self.filled, self.skipped
        return Report(
            self.settled(), *counts, self._bad_rows, self._first_bad_row, self._held or []
        )

    def add(self, report: Report) -> None:
        """Go on as if this pass had read that span itself."""
        vars(self).update(report.settled, overrun=report.overrun)
        self.records += report.records
        self.has_ids |= report.has_ids
        self.filled += report.filled
        self.skipped += report.skipped
        self._bad_rows += report.bad_rows
        self._first_bad_row = self._first_bad_row or report.first_bad_row
        for message, kind in report.warnings:
            self.warn(message, kind)

    def error(self, place: int | None, message: str) -> FirthError:
        where = self.name if place is None else f"{self.name}, {self.unit} {place}"
        return FirthError(f"{where}: {message}")

    def warn(self, message: str, kind: str | None = None) -> None:
        """Warn, once for each `kind` of message."""
        key = f"{self.name}: {kind or message}"
        if self.warned is not None and key not in self.warned:
            self.warned.add(key)
            if self._held is None:
                warn(f"{self.name}: {message}")
            else:
                self._held.append((message, kind))

    def skip(self, reason: str, count: int = 1) -> None:
        """Count rows that are sound, but are not documents."""
        if count:
            self.skipped[reason] += count

    def bad_row(self, place: int, reason: str, detail: str = "", fix: str = "Mend it") -> None:
        """Stop at a broken row, or count it if the user asked for that."""
        cause = f"{reason} ({detail})" if detail else reason
        if not self.options.skip_bad_rows:
            raise self.error(place, f"{cause}. {fix}, or pass --skip-bad-rows to leave it out.")
        self.skip(reason)
        self._bad_rows += 1
        self._first_bad_row = self._first_bad_row or f"{self.unit} {place}: {cause}"

    def warn_of_bad_rows(self) -> None:
        if count := self._bad_rows:
            rows = "1 bad row, at" if count == 1 else f"{count:,} bad rows, such as"
            self.warn(f"skipped {rows} {self._first_bad_row}.")

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes, unpacked if it is compressed."""
        with self.file_errors(), self.path.open("rb") as file:
            done, size = 0, min(CHUNK_BYTES, self.batch_bytes)
            if self.span:
                start, stop = file.seek(self.span.start), self.span.stop
                yield from (file.read(min(size, stop - at)) for at in range(start, stop, size))
                return
            for chunk in extracted(file, size):
                position = max(done, file.tell())
                self.advance(position - done)
                done = position
                yield chunk

    @contextmanager
    def file_errors(self) -> Iterator[None]:
        """Turn whatever a library raises on a bad file into a FirthError that names the file."""
        try:
            yield
        except FirthError:
            raise
        except UnusableArchive as error:
            raise self.error(None, str(error)) from error
        except (Exception, pl.exceptions.PanicException) as error:
            if isinstance(error, OSError) and error.strerror:
                raise self.error(None, f"it can't be read: {error.strerror}.") from error
            cause = (str(error) or type(error).__name__).partition("\n")[0][:200]
            raise self.error(
                None, f"it is damaged or cut short ({cause}). Copy or download it again."
            ) from error
