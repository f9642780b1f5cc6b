"""Write a corpus's rows again, with further columns."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from firth.corpus.columns.keys import folded
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, latest_pass, no_documents, only_input
from firth.corpus.document import Batches
from firth.corpus.memory import is_frame
from firth.corpus.writing import converted, frames, library, lines, workbook
from firth.errors import FirthError
from firth.options import PathLike
from firth.storage import atomic_file, check_output

Extend = Callable[[Batches, Batches], Iterable[pl.DataFrame]]
"""Takes two readings of the rows. Gives the second, with the further columns."""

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
_COPIERS = {
    "csv": lines.copy_table,
    "tsv": lines.copy_table,
    "jsonl": lines.copy_json_lines,
    "xlsx": workbook.copy_workbook,
    "parquet": frames.copy_parquet,
    **library.COPIERS,
}


def output_format(path: PathLike) -> str:
    if format := _SUFFIXES.get(Path(path).suffix.lower()):
        return format
    raise FirthError(f"{path}: the output's name must end in one of {', '.join(_SUFFIXES)}.")


def write_extended(corpus: Corpus, extend: Extend, added: pl.Schema, path: PathLike) -> None:
    """`added` has the columns that `extend` adds. The format follows the path's name."""
    format = output_format(path)
    check_output(path, corpus.paths)
    _check_first_batch(corpus)
    is_copy = only_input(corpus) is not None and _is_copy(latest_pass(corpus)[0], format, path)
    if Path(path).suffix.lower() == ".xlsm" and not is_copy:
        raise FirthError(f"{path}: only an .xlsm file can become one. Name the output .xlsx.")
    if format in library.COPIERS and not is_copy:
        raise FirthError(f"{path}: only a single {format} file can become one. Name it .csv.")
    keep_records = not is_copy or format in ("jsonl", *library.COPIERS)
    batches = _extended(corpus, extend, added, keep_records=keep_records)
    with atomic_file(path) as temporary:
        if not is_copy:
            converted.write(batches, list(added), format, temporary)
            return
        first = next(batches)  # by now the context knows the header
        context = latest_pass(corpus)[0]
        _COPIERS[format](context, chain([first], batches), added, temporary)


def extended_frame(corpus: Corpus, extend: Extend, added: pl.Schema) -> object:
    """A pandas frame if the corpus is one, and otherwise a Polars frame."""
    if is_frame(frame := only_input(corpus)):
        return frames.extended(frame, _extended(corpus, extend, added, keep_records=False), added)
    return converted.as_frame(_extended(corpus, extend, added, keep_records=True), list(added))


def _extended(corpus: Corpus, extend: Extend, added: pl.Schema, *, keep_records: bool) -> Batches:
    readings = (_read(corpus, added, keep_records=each) for each in (False, keep_records))
    return iter(extend(*readings))


def _check_first_batch(corpus: Corpus) -> None:
    if next(corpus.batches(keep_blank=True, keep_places=True), None) is None:
        raise no_documents(corpus)


def _is_copy(context: ReadContext, format: str, path: PathLike) -> bool:
    source = context.detected.format
    if source in ("csv", "tsv"):
        # A file that is named .csv keeps its delimiter, even if that is a tab.
        has_tabs = context.layout.delimiter == "\t"
        as_csv = source == "csv" or not has_tabs
        return (format == "tsv" and has_tabs) or (format == "csv" and as_csv)
    has_macros = [Path(name).suffix.lower() == ".xlsm" for name in (context.name, path)]
    return source == format and has_macros[0] == has_macros[1]


def _read(corpus: Corpus, added: pl.Schema, *, keep_records: bool) -> Iterator[pl.DataFrame]:
    for batch in corpus.batches(keep_blank=True, keep_places=True, keep_records=keep_records):
        context = latest_pass(corpus)[-1]
        if taken := [name for name in context.layout.names if folded(name) in added]:
            raise context.error(
                None, f"it already has a column {taken[0]!r}. Rename or remove that column."
            )
        yield batch
