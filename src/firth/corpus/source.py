"""One input as it is being read: its bytes, what was understood, and the rows left out."""

import os
import shutil
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import polars as pl

from firth.corpus.options import ReadOptions
from firth.corpus.packed import UnusableArchive, unpacked
from firth.errors import FirthError, warn


@dataclass
class Findings:
    """What one pass over an input made of it."""

    format: str = ""
    encoding: str | None = None
    delimiter: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    tag_separator: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    bad_rows: int = 0
    first_bad_row: str = ""


@dataclass
class Source:
    """One pass over one input."""

    name: str
    options: ReadOptions
    path: Path = Path()
    id_prefix: str = ""
    unit: str = "line"
    keep_blank: bool = False
    findings: Findings = field(default_factory=Findings)
    # Shared by all passes, so that a warning is given once. None keeps a pass silent.
    announced: set[str] | None = field(default_factory=set)
    advance: Callable[[int], None] = lambda amount: None

    def preview(self) -> Self:
        """A silent pass that looks ahead, and leaves bad rows to the real one."""
        return replace(
            self,
            options=replace(self.options, skip_bad_rows=True),
            findings=Findings(self.findings.format),
            announced=None,
            advance=lambda amount: None,
        )

    def error(self, place: int | None, message: str) -> FirthError:
        where = self.name if place is None else f"{self.name}, {self.unit} {place}"
        return FirthError(f"{where}: {message}")

    def announce(self, message: str, kind: str | None = None) -> None:
        """Warn, once for each `kind` of message."""
        key = f"{self.name}: {kind or message}"
        if self.announced is not None and key not in self.announced:
            self.announced.add(key)
            warn(f"{self.name}: {message}")

    def skip(self, reason: str, count: int = 1) -> None:
        """Count rows that are sound, but are not documents."""
        if count:
            self.findings.skipped[reason] += count

    def bad_row(self, place: int, reason: str, detail: str = "", fix: str = "Mend it") -> None:
        """Stop at a broken row, or count it if the user asked for that."""
        cause = f"{reason} ({detail})" if detail else reason
        if not self.options.skip_bad_rows:
            raise self.error(place, f"{cause}. {fix}, or pass --skip-bad-rows to leave it out.")
        self.skip(reason)
        self.findings.bad_rows += 1
        if not self.findings.first_bad_row:
            self.findings.first_bad_row = f"{self.unit} {place}: {cause}"

    def finish(self) -> None:
        if count := self.findings.bad_rows:
            rows = "1 bad row, at" if count == 1 else f"{count:,} bad rows, such as"
            self.announce(f"skipped {rows} {self.findings.first_bad_row}.")

    def chunks(self) -> Iterator[bytes]:
        """The file's bytes, unpacked if it is compressed."""
        with self.explained(), self.path.open("rb") as raw:
            done = 0
            for chunk in unpacked(raw):
                position = max(done, raw.tell())
                self.advance(position - done)
                done = position
                yield chunk

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except FirthError:
            raise
        except UnusableArchive as error:
            raise self.error(None, f"{error}. Unpack it, and name what to read.") from error
        except (Exception, pl.exceptions.PanicException) as error:
            # Each library that unpacks or parses has exceptions of its own.
            if isinstance(error, OSError) and error.strerror:
                raise self.error(None, f"it can't be read: {error.strerror}.") from error
            cause = (str(error) or type(error).__name__).partition("\n")[0][:200]
            raise self.error(
                None, f"it is damaged or cut short ({cause}). Copy or download it again."
            ) from error


class Spool:
    """A temporary file that lets a stream be read twice, and goes when its owner does."""

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="firth-")
        os.close(handle)
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    def copy(self, path: Path | None) -> None:
        """Fill it from a pipe, or from standard input."""
        if path is None and sys.stdin is None:
            raise FirthError("standard input is closed. Pipe documents in, or name a file.")
        opened = path.open("rb") if path else nullcontext(sys.stdin.buffer)
        try:
            with opened as stream, self.path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        except OSError as error:
            raise FirthError(
                f"{path or 'standard input'} can't be copied to {self.path.parent}: "
                f"{error.strerror}. Free some space, set TMPDIR to another folder, or name a file."
            ) from error
