"""A folder: each file is one document, tagged by its subfolders, unless they are tables."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from firth.corpus.context import ReadContext
from firth.corpus.detection import format_of_suffix, read_file, suffix_of
from firth.corpus.document import Batches, join_tags
from firth.corpus.formats.document import whole_text
from firth.corpus.formats.fasttext import PREFIX
from firth.corpus.records import Record, read_rows
from firth.errors import FirthError
from firth.storage import MANIFEST

_TEXT_SUFFIXES = ("", ".txt", ".text", ".rst", ".tex")


def read_folder(context: ReadContext) -> Batches:
    files, format = _files(context.path), context.options.format
    if Path(MANIFEST) in files:
        raise context.error(None, "it is a folder that firth stored, not documents.")
    context.detected.format = "folder"
    texts, tables = list(filter(_is_text, files)), list(filter(_is_table, files))
    if format == "document" or (not format and len(texts) > len(tables)):
        _note_left_out(context, set(files) - set(texts), "text, Markdown and HTML files")
        return read_rows(context, enumerate(texts), partial(_document, context))
    if not format:
        _note_left_out(context, set(files) - set(tables), "files of records")
    return _read_each(context, files if format else tables)


def _files(folder: Path) -> list[Path]:
    """Every file that is not hidden, by its path within the folder, in a fixed order."""

    def fail(error: OSError) -> None:
        raise FirthError(f"{error.filename}: it can't be read: {error.strerror}.")

    found, seen = [], {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders.sort()
        for name in folders.copy():
            real = Path(parent, name).resolve()
            if name.startswith(".") or name == "__MACOSX" or real in seen:
                folders.remove(name)
            seen.add(real)
        inside = Path(parent).relative_to(folder)
        found += [inside / name for name in names if not name.startswith((".", "~$"))]
    return sorted(found, key=lambda file: file.parts)


def _is_text(file: Path) -> bool:
    end = suffix_of(file.name)
    return end in _TEXT_SUFFIXES or end[1:].isdigit() or format_of_suffix(end) == "document"


def _is_table(file: Path) -> bool:
    suffix = suffix_of(file.name)
    if suffix == ".xml":
        return file.name.lower().startswith("posts")
    return suffix == ".7z" or format_of_suffix(suffix) not in (None, "document")


def _note_left_out(context: ReadContext, others: set[Path], read: str) -> None:
    if others:
        context.skip("file of another kind", len(others))
        context.warn(f"its {read} are read, not {len(others):,} more such as {min(others)}.")


def _child(context: ReadContext, file: Path) -> ReadContext:
    child = replace(context, name=_printable(Path(context.name, file)), path=context.path / file)
    if not child.path.is_file():
        message = "it is a broken link, a pipe or a device. Move it out of the folder."
        raise child.error(None, message)
    return child


def _printable(file: Path | str) -> str:
    return os.fsencode(file).decode(errors="replace")


def _read_each(context: ReadContext, files: list[Path]) -> Batches:
    for file in files:
        child = _child(context, file)
        child.id_prefix += f"{_printable(file.as_posix())}:"
        yield from read_file(child)
        child.warn_of_bad_rows()
        context.skipped += child.skipped
        context.detected = replace(child.detected, format="folder", encoding=None, delimiter=None)


def _document(context: ReadContext, file: Path) -> Record | str:
    """A file's columns, or why it is left out."""
    name = _printable(file.as_posix())
    try:
        child = replace(_child(context, file), warned=None)
        text = whole_text(child)
    except FirthError as error:
        if not context.options.skip_bad_rows:
            raise FirthError(f"{error} --skip-bad-rows leaves such files out.") from error
        context.warn(f"skipped files that can't be read, such as {error}", kind="unreadable")
        return "file that can't be read"
    if child.detected.encoding == "cp1252" and not context.options.encoding:
        message = f"files such as {name} are not UTF-8, so they are read as Windows-1252."
        context.warn(f"{message} --encoding names another.", kind="encoding")
    if text.startswith(PREFIX):
        message = f"{name} is read as one document. For a line each, pass --format fasttext."
        context.warn(message, kind="labels")
    return {"id": context.id_prefix + name, "text": text, "tags": join_tags(name.split("/")[:-1])}
