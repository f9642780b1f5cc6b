"""Tell a file's format from its name and first lines, and hand it to its reader."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import cast

import polars as pl

from firth.corpus import packed
from firth.corpus.annif import read_annif
from firth.corpus.delimited import best_layout, delimited_blocks
from firth.corpus.fasttext import PREFIX, read_fasttext
from firth.corpus.json_array import json_blocks
from firth.corpus.jsonl import jsonl_blocks
from firth.corpus.lines import head_lines
from firth.corpus.options import FORMATS, Format
from firth.corpus.parquet import parquet_blocks
from firth.corpus.plain import read_plain, read_whole
from firth.corpus.records import read_records
from firth.corpus.source import Source
from firth.errors import check_choice

BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xml": "stackexchange",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".md": "document",
    ".markdown": "document",
    ".html": "document",
    ".htm": "document",
}
_OTHER_KINDS = {
    b"%PDF-": "a PDF file. Save its text first",
    b"\xd0\xcf\x11\xe0": "an old or locked Office file. Save it as xlsx or text",
    b"SQLite format 3\0": "a database. Export a table as CSV",
}
_OPENS_OBJECT = re.compile(r'\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_OPENS_ARRAY = re.compile(r'\[\s*(?:\{\s*"|\]$|"[^"]*+"\s*[,\]])')
_URIS = re.compile(r"(?:\s*+(?:<[^\s<>:]*+:[^\s<>]*+>|[a-z]++://\S++|urn:\S++))++\s*+")


_ALIASES = {"txt": "text", "ndjson": "jsonl", "xml": "stackexchange", "excel": "xlsx"}


def format_named(name: str) -> Format:
    return cast(Format, check_choice("format", _ALIASES.get(name.lower(), name.lower()), FORMATS))


def suffix_of(name: str) -> str:
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in packed.SUFFIXES else path.suffix


def read_file(source: Source) -> Iterator[pl.DataFrame]:
    source.findings.format = name = _format_of(source)
    _check_options_apply(source)
    if name == "stackexchange":
        from firth.corpus.stackexchange import read_posts

        return read_posts(source)
    if name == "xlsx":
        from firth.corpus.excel import excel_blocks

        return read_records(source, excel_blocks)
    of_records = {
        "jsonl": jsonl_blocks,
        "json": json_blocks,
        "csv": delimited_blocks,
        "tsv": delimited_blocks,
        "parquet": parquet_blocks,
    }
    if name in of_records:
        return read_records(source, of_records[name])
    of_lines = {"text": read_plain, "fasttext": read_fasttext, "annif": read_annif}
    return of_lines.get(name, read_whole)(source)


def _format_of(source: Source) -> str:
    chosen = source.options.format
    if chosen and chosen != "json":
        return chosen
    with source.explained(), source.path.open("rb") as raw:
        member = packed.member_name(raw)
        start = raw.read(512)
    if member == packed.WORKBOOK:
        return "xlsx"
    if start.startswith(b"PAR1") and b"\x15" in start:
        return "parquet"
    _refuse_other_kinds(source, start)
    suffix = suffix_of(member or source.name)
    named = chosen or BY_SUFFIX.get(suffix)
    if named in ("parquet", "xlsx") and packed.is_packed(start):
        raise source.error(None, f"a packed {named} file can't be read in parts. Unpack it first.")
    if named in (None, "json", "jsonl", "tsv"):
        return _by_content(source, named, suffix)
    return named


def _refuse_other_kinds(source: Source, start: bytes) -> None:
    for magic, kind in _OTHER_KINDS.items():
        if start.startswith(magic):
            raise source.error(None, f"it is {kind}.")
    if start[4:10] == b'\0\0\0\0{"':
        raise source.error(None, "it is a stored model, not documents. Check the arguments' order.")
    suffix = PurePath(source.name).suffix.lower()
    if suffix in (".7z", ".zip") and not packed.is_packed(start):
        raise source.error(None, f"it is not a {suffix[1:]} archive. Copy or download it again.")
    if start[257:262] == b"ustar" or suffix_of(source.name) in (".tar", ".tgz"):
        raise source.error(None, "it is a tar archive. Unpack it, and name the folder.")


def _by_content(source: Source, named: str | None, suffix: str) -> str:
    head = head_lines(source)
    lines = [line.strip() for line in head if line.strip()]
    opening = " ".join(lines[:10])
    if named in ("json", "jsonl") or _OPENS_OBJECT.match(opening) or _OPENS_ARRAY.match(opening):
        # One line may be an object that wraps the records, and the other reader takes both.
        whole = sum(line.startswith("{") and line.endswith("}") for line in lines)
        if opening.startswith("[") and not (named == "jsonl" and 2 * whole >= len(lines)):
            return "json"
        spread = lines[:1] == ["{"] or (named != "jsonl" and not whole)
        return "json" if spread or (named == "json" and len(lines) == 1) else "jsonl"
    if opening.startswith(("<?xml", "<posts")) and "<row" in "".join(lines):
        return "stackexchange"
    labelled = sum(any(word.startswith(PREFIX) for word in line.split()) for line in lines[:200])
    if opening.startswith(PREFIX) or 5 * labelled > len(lines[:200]):
        return "fasttext"
    subjects = [line.partition("\t")[2] for line in lines if "\t" in line]
    if 2 * sum(bool(_URIS.fullmatch(uris)) for uris in subjects) > max(
        len(subjects), len(lines) // 4
    ):
        header = best_layout(head, source.options, tabs=True)[1]
        return "tsv" if header and header.known > 1 else "annif"
    if named:
        return named
    delimiter, header = best_layout(head, source.options, tabs=False)
    options = source.options
    is_table = header and header.known > 1 and (header.skip == 1 or suffix != ".txt")
    if is_table or options.delimiter or (header and options.text_field):
        return "tsv" if delimiter == "\t" else "csv"
    return "text"


def _check_options_apply(source: Source) -> None:
    """An option that has no effect on this file would otherwise pass for having had one."""
    options, name = source.options, source.findings.format
    idle = []
    if name != "stackexchange":
        idle += ["min_score"] * (options.min_score is not None) + ["answers"] * options.answers
    if name in ("text", "fasttext", "annif", "stackexchange", "document"):
        named = [key for key, value in vars(options).items() if value]
        idle += [key for key in named if key.endswith("_field") or key == "tag_separator"]
    for option in idle:
        flag = "--" + option.replace("_", "-")
        source.announce(f"{flag} has no effect, since the format is {name}. --format chooses it.")
