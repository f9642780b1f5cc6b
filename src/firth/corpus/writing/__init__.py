"""Write a corpus's rows again, with further columns.

Where the file has a column already, a null leaves its cell as it is, and any other value replaces
it. Empty text, an empty list and NaN clear the cell. So that they can be cleared too, whole
numbers and truth values come as text, which `cells.typed_cells` turns back.
"""

import io
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, latest_pass, no_documents, only_input
from firth.corpus.document import Batches
from firth.corpus.memory import is_frame
from firth.corpus.parts.reading import Part
from firth.corpus.writing import converted, frames, library, lines, workbook
from firth.errors import FirthError
from firth.options import PathLike
from firth.storage import atomic_file, check_output

Extend = Callable[[Batches], Iterable[pl.DataFrame]]
"""Gives a reading's batches with the further columns."""
Copied = list[Any]
"""A part's share of the output: its bytes, or for Parquet, batches of the further columns."""
KEPT_TO_EXTEND = {"keep_blank": True, "keep_places": True}

TABLE_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_SUFFIXES = TABLE_SUFFIXES | library.SUFFIXES
# Into its own format a file is copied, and only added to.
_FILE_COPIERS = {"xlsx": workbook.copy_workbook, "parquet": frames.copy_parquet, **library.COPIERS}
_LINE_COPIERS = {"csv": lines.copy_table, "tsv": lines.copy_table, "jsonl": lines.copy_json_lines}
_NEED_RECORDS = ("jsonl", *library.COPIERS)


def output_format(path: PathLike) -> str:
    if format := _SUFFIXES.get(Path(path).suffix.lower()):
        return format
    raise FirthError(f"{path}: the output's name must end in one of {', '.join(_SUFFIXES)}.")


def table_format(path: PathLike, *others: str) -> str:
    """That of a new table. `others` are further endings for the message to offer."""
    suffix = Path(path).suffix.lower()
    if suffix not in TABLE_SUFFIXES or suffix == ".xlsm":
        endings = ", ".join([*others, ".csv", ".tsv", ".xlsx", ".parquet"])
        raise FirthError(f"{path}: the output's name must end in {endings} or .jsonl.")
    return TABLE_SUFFIXES[suffix]


def write_records(records: list[dict[str, Any]], path: PathLike) -> None:
    """A new table, whose format follows the path's name."""
    format = table_format(path)
    batch = pl.DataFrame({"record": pl.Series(records, dtype=pl.Object)})
    batch = batch.with_columns(**dict.fromkeys(["id", "title", "text", "tags"]))
    with atomic_file(path) as temporary:
        converted.write([batch], pl.Schema(), format, temporary)


def will_copy(corpus: Corpus, path: PathLike) -> bool:
    """Whether the output is the corpus's one file, added to. Raises if it can't be written."""
    format = output_format(path)
    check_output(path, corpus.paths)
    if not latest_pass(corpus):
        next(corpus.batches(keep_blank=True), None)
    is_copy = only_input(corpus) is not None and _is_copy(latest_pass(corpus)[0], format, path)
    if Path(path).suffix.lower() == ".xlsm" and not is_copy:
        raise FirthError(f"{path}: only an .xlsm file can become one. Name the output .xlsx.")
    if format in library.COPIERS and not is_copy:
        raise FirthError(f"{path}: only a single {format} file can become one. Name it .csv.")
    return is_copy


def write_extended(corpus: Corpus, extend: Extend, added: pl.Schema, path: PathLike) -> None:
    """`added` has the columns that `extend` adds. The format follows the path's name."""
    format, is_copy = output_format(path), will_copy(corpus, path)
    keep_records = not is_copy or format in _NEED_RECORDS
    batches = _extended(corpus, extend, keep_records=keep_records)
    with atomic_file(path) as temporary:
        if (first := next(batches, None)) is None:
            raise no_documents(corpus)
        batches, context = chain([first], batches), latest_pass(corpus)[0]  # It knows the header.
        if not is_copy:
            converted.write(batches, added, format, temporary)
        elif format in _FILE_COPIERS:
            _FILE_COPIERS[format](context, batches, added, temporary)
        else:
            with temporary.open("wb") as file:
                _LINE_COPIERS[format](context, batches, added, file)


def copied_part(
    part: Part, extend: Callable[[ReadContext, Batches], Iterable[pl.DataFrame]], added: pl.Schema
) -> Copied:
    """For `write_parts`, if the corpus is one cut file that `will_copy`."""
    format, file = part.settled["detected"].format, io.BytesIO()
    context, batches = part.opened(
        **KEPT_TO_EXTEND, keep_cells=True, keep_records=format in _NEED_RECORDS
    )
    if format == "parquet":
        return [batch[["place", *added]] for batch in extend(context, batches)]
    _LINE_COPIERS[format](context, extend(context, batches), added, file)
    return [file.getvalue()]


def write_parts(corpus: Corpus, parts: Iterable[Copied], added: pl.Schema, path: PathLike) -> None:
    pieces = chain.from_iterable(parts)
    with atomic_file(path) as temporary:
        if output_format(path) == "parquet":
            frames.copy_parquet(latest_pass(corpus)[0], pieces, added, temporary)
        else:
            with temporary.open("wb") as file:
                file.writelines(pieces)


def extended_frame(corpus: Corpus, extend: Extend, added: pl.Schema) -> object:
    """A pandas frame if the corpus is one, and otherwise a Polars frame."""
    if is_frame(frame := only_input(corpus)):
        return frames.extended(frame, _extended(corpus, extend, keep_records=False), added)
    return converted.as_frame(_extended(corpus, extend, keep_records=True), added)


def _extended(corpus: Corpus, extend: Extend, *, keep_records: bool) -> Batches:
    return iter(extend(corpus.batches(**KEPT_TO_EXTEND, keep_records=keep_records)))


def _is_copy(context: ReadContext, format: str, path: PathLike) -> bool:
    source = context.detected.format
    if source in ("csv", "tsv"):
        # A file that is named .csv keeps its delimiter, even if that is a tab.
        has_tabs = context.layout.delimiter == "\t"
        as_csv = source == "csv" or not has_tabs
        return (format == "tsv" and has_tabs) or (format == "csv" and as_csv)
    has_macros = [Path(name).suffix.lower() == ".xlsm" for name in (context.name, path)]
    return source == format and has_macros[0] == has_macros[1]
