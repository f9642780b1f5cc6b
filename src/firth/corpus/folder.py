"""A folder: each file is one document, unless they are tables."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from firth.corpus.columns.cells import texts_of
from firth.corpus.columns.fields import text_key, usual_keys
from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import in_blocks, read_rows, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches, join_tags
from firth.corpus.formats import format_by_opening, format_of_suffix, read_file, suffix_of
from firth.corpus.formats.document import split_front_matter
from firth.corpus.formats.fasttext import PREFIX
from firth.corpus.lines import whole_text
from firth.corpus.pdf import can_read_pdf
from firth.errors import FirthError, missing_extra
from firth.storage import MANIFEST

_TEXT_SUFFIXES = ("", ".txt", ".text", ".rst", ".tex")
_ABOUT_DATA = re.compile(
    r"(?:readme|licen[cs]e|copying|notice|citation|changelog|contributing|dataset_infos?)(?![a-z0-9])",
    re.IGNORECASE,
)
_FOLDERS = "folders"  # the field that lists the subfolders above a file
_FEW_TEXTS, _PROBED = 10, 50
_SIDECAR_SUFFIXES = (".tsv", ".key", ".json")  # in order of preference
_SUBJECT_LINE = re.compile(r"\s*(?:<?[a-z]+:[^\s<>]+>?(?:\t.*)?|[^\t]*)\s*")
_LARGEST_SIDECAR = 2**20

ReadFile = Callable[[ReadContext, Path], dict[str, Any]]


def read_folder(context: ReadContext) -> Batches:
    files, format = _files(context.path), context.options.format
    if Path(MANIFEST) in files:
        raise context.error(None, "it is a folder that firth stored, not documents.")
    context.detected.format = "folder"
    texts = _texts(context, files)
    if not format and (sidecars := _sidecars_of(context.path, files, texts)):
        beside, pdfs = set(chain(*sidecars.values())), set(filter(_is_pdf, texts))
        own = (f for f in files if f.suffix.lower() in (".txt", ".json") or f in pdfs)
        texts = [file for file in own if file not in beside]
        _note_left_out(context, set(files) - set(texts) - beside, "texts and their subjects")
        return _read_records(context, texts, lambda own, f: _with_sidecars(own, f, sidecars))
    tables = [] if format else _tables(context, files, texts)
    if format in ("document", "pdf") or (not format and _are_documents(context, texts, tables)):
        texts = list(filter(_is_pdf, files)) if format == "pdf" else _without(texts, tables)
        _note_left_out(context, set(files) - set(texts), "text, Markdown, HTML and PDF files")
        return _read_texts(context, texts)
    if not format:
        _note_left_out(context, set(files) - set(tables), "files of records")
    return _read_each(context, files if format else tables)


def _texts(context: ReadContext, files: list[Path]) -> list[Path]:
    """A PDF counts unless its text stands beside it."""
    plain = list(filter(_is_text, files))
    stems = {file.with_suffix("") for file in plain} if any(map(_is_pdf, files)) else set()
    pdfs = [file for file in files if _is_pdf(file) and file.with_suffix("") not in stems]
    if pdfs and _without_notices(plain) and not can_read_pdf():
        context.warn(str(missing_extra("library", "reading its PDF files too")))
        return plain
    return sorted(plain + pdfs, key=lambda file: file.parts) if pdfs else plain


def _tables(context: ReadContext, files: list[Path], texts: list[Path]) -> list[Path]:
    """Files of records. Databases export theirs as .txt or .xml, so a few others are opened."""

    def format_of(file: Path) -> str | None:
        with suppress(FirthError):
            return None if (found := format_by_opening(_child(context, file))) == "pdf" else found
        return None

    files = _without_notices(files)
    formats = {file: format_of_suffix(suffix_of(file.name)) for file in filter(_is_table, files)}
    others = [file for file in files if file not in formats and not _is_pdf(file)]
    if any(map(format_of, others[:: len(others) // _FEW_TEXTS + 1])):
        formats |= {file: found for file in others if (found := format_of(file))}
    tables = [file for file in files if file in formats]
    # A bibliography beside texts or data belongs to them.
    own = [file for file in tables if formats[file] != "bibtex"]
    has_texts = not all(map(_is_pdf, _without(_without_notices(texts), tables)))
    return own if own or has_texts else tables


def _without(files: list[Path], others: list[Path]) -> list[Path]:
    unwanted = set(others)
    return [file for file in files if file not in unwanted]


def _without_notices(files: list[Path]) -> list[Path]:
    return [file for file in files if not _ABOUT_DATA.match(file.name)]


def _are_documents(context: ReadContext, texts: list[Path], tables: list[Path]) -> bool:
    """Or else the texts only come with the tables, as a README or a list of the classes does."""

    def size(files: list[Path]) -> int:
        return sum(path.stat().st_size for f in files if (path := context.path / f).is_file())

    if not tables:
        return bool(texts)
    own = _without(_without_notices(texts), tables)
    plain = [file for file in own if not _is_pdf(file)]  # A PDF's size says little of its text.
    return len(own) > len(tables) and (len(own) > _FEW_TEXTS or 10 * size(plain) > size(tables))


def _read_texts(context: ReadContext, files: list[Path]) -> Batches:
    """Subfolders are the tags, unless front matter gives them."""
    probe, plain = context.preview(), [file for file in files if not _is_pdf(file)]
    if len(plain) < len(files) and not can_read_pdf():
        raise missing_extra("library", f"{context.name} holds PDF files, and reading them")
    sample = [_guarded(probe, _post, file) for file in plain[:: len(plain) // _PROBED + 1]]
    names = {name for record in sample if not isinstance(record, str) for name in record}
    if names <= {"id", text_key(context.options), _FOLDERS}:
        return read_rows(context, enumerate(files), partial(_guarded, context, _plain))
    if context.options.tag_field or usual_keys("tags", sorted(names)):
        return _read_records(context, files, _post)
    return _read_records(context, files, lambda *a: (own := _post(*a)) | {"tags": own[_FOLDERS]})


def _read_records(context: ReadContext, files: list[Path], read: ReadFile) -> Batches:
    context.unit = "file"
    rows = list(enumerate(files, 1))
    return reader_of(lambda own: in_blocks(own, rows, partial(_guarded, own, read)))(context)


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


def _is_pdf(file: Path) -> bool:
    return file.name.lower().endswith(".pdf")


def _is_table(file: Path) -> bool:
    suffix = suffix_of(file.name)
    if suffix == ".xml":
        return file.name.lower().startswith("posts")
    return suffix == ".7z" or format_of_suffix(suffix) not in (None, "document", "pdf")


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
        context.whole_bytes = max(context.whole_bytes, child.whole_bytes)
        context.fields, context.keys, context.sample = child.fields, child.keys, child.sample
        context.detected = replace(child.detected, format="folder", encoding=None, delimiter=None)


def _guarded(context: ReadContext, read: ReadFile, file: Path) -> Record | str:
    """A file's record, or why it is left out."""
    try:
        return read(context, file)
    except FirthError as error:
        if not context.options.skip_bad_rows:
            raise FirthError(f"{error} --skip-bad-rows leaves such files out.") from error
        context.warn(f"skipped files that can't be read, such as {error}", kind="unreadable")
        return "file that can't be read"


def _plain(context: ReadContext, file: Path) -> dict[str, Any]:
    post = _post(context, file)
    title, text = " ".join(texts_of(post.get("title"))), post[text_key(context.options)]
    return {"id": post["id"], "title": title, "text": text, "tags": join_tags(post[_FOLDERS])}


def _post(context: ReadContext, file: Path) -> dict[str, Any]:
    name = _printable(file.as_posix())
    fields, text = split_front_matter(context, _text(context, file))
    own = {"id": context.id_prefix + name, text_key(context.options): text}
    return fields | own | {_FOLDERS: name.split("/")[:-1]}


def _sidecars_of(folder: Path, files: list[Path], texts: list[Path]) -> dict[Path, list[Path]]:
    """As in Annif, the files that hold each text's subjects. A table of documents is not one."""
    by_name = {(file.with_suffix(""), file.suffix.lower()): file for file in files}
    pdfs = set(filter(_is_pdf, texts))
    found = {
        file: own
        for (stem, suffix), file in by_name.items()
        if suffix == ".txt" or file in pdfs
        if (own := [by_name[stem, end] for end in _SIDECAR_SUFFIXES if (stem, end) in by_name])
    }
    first = next((folder / own[0] for own in found.values()), None)
    return found if first and first.is_file() and _holds_subjects(first) else {}


def _holds_subjects(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_SIDECAR:
        return False
    text = path.read_text("utf-8-sig", errors="replace").replace("\0", "").strip("\ufffd \n")
    if path.suffix.lower() == ".json":
        return text.startswith("{") and "}\n{" not in text
    return all(map(_SUBJECT_LINE.fullmatch, text.splitlines()))


def _sidecar_fields(context: ReadContext) -> dict[str, Any]:
    """Of the sidecar, or the JSON document, that `context` reads."""
    text = whole_text(context)
    if context.path.suffix.lower() != ".json":
        cells = (next(filter(str.strip, line.split("\t")), "") for line in text.split("\n"))
        return {"subjects": [re.sub(r"^<(\S+)>$", r"\1", cell.strip()) for cell in cells]}
    try:
        fields = json.loads(text.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise context.error(None, f"it is not valid JSON ({error}). Mend it.") from None
    if not isinstance(fields, dict):
        raise context.error(None, 'it is not an object such as {"subjects": […]}. Mend it.')
    return fields


def _with_sidecars(
    context: ReadContext, file: Path, sidecars: dict[Path, list[Path]]
) -> dict[str, Any]:
    is_json, record = file.suffix.lower() == ".json", dict[str, Any]()
    for each in [file] if is_json else sidecars.get(file, [])[::-1]:
        record |= _sidecar_fields(replace(_child(context, each), warned=None))
    if not is_json:
        record[text_key(context.options)] = _text(context, file)
    return {
        "id": record.pop("document_id", context.id_prefix + _printable(file.as_posix()))
    } | record


def _text(context: ReadContext, file: Path) -> str:
    child = replace(_child(context, file), warned=None)
    child.detected.format = "pdf" if _is_pdf(file) else "document"
    text, name = whole_text(child), _printable(file.as_posix())
    if child.detected.encoding == "cp1252" and not context.options.encoding:
        message = f"files such as {name} are not UTF-8, so they are read as Windows-1252."
        context.warn(f"{message} --encoding names another.", kind="encoding")
    if text.startswith(PREFIX):
        message = f"{name} is read as one document. For a line each, pass --format fasttext."
        context.warn(message, kind="labels")
    return text
