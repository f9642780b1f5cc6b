"""A folder: each file is one document, tagged by its subfolders, unless they are tables."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from firth.corpus.document import join_tags, make_batch
from firth.corpus.fasttext import PREFIX
from firth.corpus.formats import BY_SUFFIX, read_file, suffix_of
from firth.corpus.memory import in_blocks
from firth.corpus.plain import whole_text
from firth.corpus.records import Record
from firth.corpus.source import Findings, Source
from firth.errors import FirthError
from firth.storage import MANIFEST

_TEXT_SUFFIXES = ("", ".txt", ".text", ".rst", ".tex")


def read_folder(source: Source) -> Iterator[pl.DataFrame]:
    files = _files(source)
    if Path(MANIFEST) in files:
        raise source.error(None, "it is a folder that firth stored, not documents.")
    texts = [file for file in files if _is_text(file)]
    tables = [file for file in files if _is_table(file)]
    if source.options.format not in (None, "document"):
        chosen, as_texts = files, False
    else:
        as_texts = bool(source.options.format) or len(texts) > len(tables)
        chosen = texts if as_texts else tables
    source.findings.format = "folder"
    if others := sorted(set(files) - set(chosen)):
        source.skip("file of another kind", len(others))
        read = "text, Markdown and HTML files" if as_texts else "files of records"
        source.announce(f"its {read} are read, not {len(others):,} more such as {others[0]}.")
    if not as_texts:
        yield from _read_each(source, chosen)
        return
    for numbers, records in in_blocks(enumerate(_documents(source, chosen))):
        columns = {name: [record[name] for record in records] for name in records[0]}
        yield make_batch(numbers, columns.pop("text"), prefix="", **columns)


def _files(source: Source) -> list[Path]:
    """Every file that is not hidden, by its path within the folder, in a fixed order."""

    def fail(error: OSError) -> None:
        raise FirthError(f"{error.filename}: it can't be read: {error.strerror}.")

    found, seen = [], {source.path.resolve()}
    for parent, folders, names in os.walk(source.path, onerror=fail, followlinks=True):
        for name in sorted(folders):
            real = Path(parent, name).resolve()
            if name.startswith(".") or name == "__MACOSX" or real in seen:
                folders.remove(name)
            seen.add(real)
        folders.sort()
        inside = Path(parent).relative_to(source.path)
        found += [inside / name for name in names if not name.startswith((".", "~$"))]
    return sorted(found, key=lambda file: file.parts)


def _is_text(file: Path) -> bool:
    suffix = suffix_of(file.name)
    return suffix in _TEXT_SUFFIXES or suffix[1:].isdigit() or BY_SUFFIX.get(suffix) == "document"


def _is_table(file: Path) -> bool:
    suffix = suffix_of(file.name)
    if suffix == ".xml":
        return file.name.lower().startswith("posts")
    return suffix == ".7z" or BY_SUFFIX.get(suffix, "document") != "document"


def _child(source: Source, file: Path) -> Source:
    name = os.fsencode(Path(source.name, file)).decode(errors="replace")
    child = replace(source, name=name, path=source.path / file, findings=Findings())
    if not child.path.is_file():
        raise child.error(
            None, "it is a broken link, a pipe or a device. Move it out of the folder."
        )
    return child


def _printable(file: Path) -> str:
    return os.fsencode(file.as_posix()).decode(errors="replace")


def _read_each(source: Source, files: list[Path]) -> Iterator[pl.DataFrame]:
    for file in files:
        child = _child(source, file)
        child.id_prefix = f"{source.id_prefix}{_printable(file)}:"
        yield from read_file(child)
        child.finish()
        source.findings.skipped += child.findings.skipped
        source.findings.fields = child.findings.fields
        source.findings.tag_separator = child.findings.tag_separator


def _documents(source: Source, files: list[Path]) -> Iterator[Record]:
    for file in files:
        name = _printable(file)
        try:
            child = replace(_child(source, file), announced=None)
            text, tags = whole_text(child), join_tags(name.split("/")[:-1])
        except FirthError as error:
            if not source.options.skip_bad_rows:
                raise FirthError(f"{error} --skip-bad-rows leaves such files out.") from error
            source.skip("file that can't be read")
            source.announce(f"skipped files that can't be read, such as {error}", kind="unreadable")
            continue
        if child.findings.encoding == "cp1252" and not source.options.encoding:
            source.announce(
                f"files such as {name} are not UTF-8, so they are read as Windows-1252. "
                "--encoding names another.",
                kind="encoding",
            )
        if text.startswith(PREFIX):
            message = f"{name} is read as one document. For a line each, pass --format fasttext."
            source.announce(message, kind="labels")
        yield {"id": source.id_prefix + name, "text": text, "tags": tags}
