"""One pass over one input: its bytes, what was detected, and the rows that were left out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from firth.corpus.compression import UnusableArchive, extracted
from firth.corpus.options import Reading, ReadOptions
from firth.errors import FirthError, warn

CHUNK_BYTES = 2**20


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


@dataclass
class ReadContext:
    """What every reader is given. `replace` makes a copy that starts with fresh counts."""

    name: str
    options: ReadOptions
    path: Path = Path()
    span: tuple[int, int] | None = None  # To read only these bytes, of a file that is not packed.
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
    advance: Callable[[int], None] = lambda amount: None

    def __post_init__(self) -> None:
        self.detected, self.layout = Detected(), Layout()
        self.has_ids = False
        self.filled = 0  # Rows whose tags firth wrote, and which are read as untagged.
        self.line_end: str | None = None  # "LF" or "CR", once a line has ended.
        self.keys: list[Any] = []  # Those of the first records, which are the `sample`.
        self.sample: Sequence[Mapping[Any, Any]] = ()
        self.fields: dict[str, list[Any]] = {}  # The keys of each role, such as "text".
        self.filled_paths: set[Any] = set()  # The nested fields that some record has.
        self.class_names: dict[Any, dict[str, str]] = {}  # What a field's numbers stand for.
        self.skipped: Counter[str] = Counter()
        self._bad_rows, self._first_bad_row = 0, ""

    def preview(self) -> Self:
        """A silent pass that looks ahead, and leaves bad rows to the real one."""
        options = replace(self.options, skip_bad_rows=True)
        return replace(self, options=options, warned=None, advance=lambda amount: None)

    def error(self, place: int | None, message: str) -> FirthError:
        where = self.name if place is None else f"{self.name}, {self.unit} {place}"
        return FirthError(f"{where}: {message}")

    def warn(self, message: str, kind: str | None = None) -> None:
        """Warn, once for each `kind` of message."""
        key = f"{self.name}: {kind or message}"
        if self.warned is not None and key not in self.warned:
            self.warned.add(key)
            warn(f"{self.name}: {message}")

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
                start, stop = file.seek(self.span[0]), self.span[1]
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
