"""What these writers share: the tags to add, and a copy in the file's own encoding."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from firth.corpus.columns.cells import texts_of
from firth.corpus.context import ReadContext
from firth.corpus.encoding import utf8_chunks
from firth.corpus.formats.library.fields import BY_MACHINE
from firth.corpus.formats.library.headings import main_heading

# UTF-32's mark starts as UTF-16's does.
_MARKS = {
    "\ufeff".encode(name): name
    for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
}
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_CONTROL = re.compile("[\0-\x1f\ufffe\uffff]")  # It would end the field, or the record.


class Subject(NamedTuple):
    id: str
    name: str
    by_machine: bool


class NewSubjects:
    """What each record is to get, asked for in the file's order."""

    def __init__(self, batches: Iterable[pl.DataFrame], added: pl.Schema) -> None:
        # With several things to predict, each has its own columns.
        prefixes = [n.removesuffix("suggested_tags") for n in added if n.endswith("suggested_tags")]
        rows = (row for batch in batches for row in batch.iter_rows(named=True))
        self._rows = ((row["place"], _new_subjects(row, prefixes)) for row in rows)
        self._next = next(self._rows, None)

    def at(self, place: int) -> list[Subject]:
        if self._next is None or self._next[0] != place:
            return []
        subjects, self._next = self._next[1], next(self._rows, None)
        return subjects


def _new_subjects(row: dict[str, Any], prefixes: list[str]) -> list[Subject]:
    """Those that were accepted, or that a person decided on, and that the record lacks."""
    cells = map(row["record"].get, ("subjects", "keywords", BY_MACHINE))
    listed, new = {_key(name) for cell in cells for name in texts_of(cell)}, []
    for prefix in prefixes:
        by_machine = row[f"{prefix}decision"] == "accept"
        if by_machine or (row[f"{prefix}decision"] == "kept" and row.get("decided")):
            ids = row[f"{prefix}suggested_tags"]
            for id, name in zip(ids, row.get(f"{prefix}suggested_labels", ids), strict=True):
                if _key(name := _CONTROL.sub(" ", name)) not in listed:
                    listed.add(_key(name))
                    new.append(Subject(_CONTROL.sub(" ", id), name, by_machine))
    return new


def _key(name: str) -> str:
    return main_heading(name).casefold().rstrip(".")


@contextmanager
def in_own_encoding(context: ReadContext, path: Path) -> Iterator[Callable[[bytes], object]]:
    """Gives a function that takes UTF-8, and writes it as the file that `context` reads has it."""
    source = context.preview()
    start = next(source.chunks(), b"")
    deque(utf8_chunks(source), maxlen=0)  # Any line may be the one that settles the encoding.
    mark, found = next(filter(start.startswith, _MARKS), b""), source.detected.encoding or "utf-8"
    encoding = _MARKS.get(mark) or _UNMARKED.get(found, found)
    with path.open("wb") as file:
        file.write(mark)
        recoding = codecs.EncodedFile(file, "utf-8", encoding)
        try:
            yield file.write if encoding == "utf-8" else recoding.write
        except (UnicodeEncodeError, UnicodeDecodeError) as error:
            sign = error.object[error.start : error.end]
            message = f"its encoding, {encoding}, can't hold {sign!r}. Save it as UTF-8 first."
            raise context.error(None, message) from None
