"""Add keywords to the references of a RIS file, with a note that lists them as a machine's."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.formats.library.ris import MACHINE_NOTE, RIS_LINE
from firth.corpus.writing.library.copying import NewSubjects, Subject, in_own_encoding
from firth.corpus.writing.lines import _lines


def copy_ris(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    new, subjects = NewSubjects(batches, added), list[Subject]()
    held: list[bytes] = []  # The lines so far of a reference that gets keywords.
    with in_own_encoding(context, path) as write:
        for number, line in enumerate(_lines(context.preview()), 1):
            code = _code(line) if held else None
            if code == "ER" or (code == "TY" and "TY" in map(_code, held)):
                write(_with_keywords(held, subjects))
                held = []
            if held or (subjects := new.at(number)):
                held.append(line)
            else:
                write(line)
        write(_with_keywords(held, subjects) if held else b"")


def _code(line: bytes) -> str | None:
    match = RIS_LINE.match(line.decode("utf-8-sig", "replace").strip())
    return match[1] if match else None


def _with_keywords(lines: list[bytes], subjects: list[Subject]) -> bytes:
    new = [f"KW  - {each.name}" for each in subjects]
    if names := [each.name for each in subjects if each.by_machine]:
        new.append(f"N1  - {MACHINE_NOTE}{'; '.join(names)}")
    line_end = lines[0][len(lines[0].rstrip(b"\r\n")) :] or b"\n"
    before = (whole := b"".join(lines)).rstrip(b"\r\n")
    return line_end.join([before, *map(str.encode, new)]) + whole[len(before) :]
