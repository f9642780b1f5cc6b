"""The formats of files. To add one, write a module with `FORMATS`, and name it in `Format`.

`Format` is in corpus/options.py. `records.reader_of` makes a reader of anything that gives dicts.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from firth.corpus.context import ReadContext
from firth.corpus.document import Batches
from firth.corpus.options import FORMATS, ReadOptions

FIELD_OPTIONS = (*(n for n in vars(ReadOptions()) if "_field" in n), "tag_separator", "where")


class Head(NamedTuple):
    """What a text file's format is told from."""

    suffix: str
    named: str | None  # The format that the suffix stands for.
    lines: list[str]
    filled_lines: list[str]  # The lines that are not blank, stripped.
    options: ReadOptions


class FileFormat(NamedTuple):
    read: Callable[[ReadContext], Batches]
    suffixes: tuple[str, ...] = ()
    sniff: Callable[[Head], str | None] = lambda head: None
    """Names the format of these lines, if it is this one or one that looks much like it."""
    magic: Callable[[bytes, str], bool] | None = None
    """Knows a binary format by a file's first bytes, or by the member that an archive holds."""
    trust_suffix: bool = True
    """False if other formats use these suffixes too, so that such files are sniffed."""
    by_line: bool = False
    """Each line stands alone, so that reading can start at any."""
    options: tuple[str, ...] = FIELD_OPTIONS
    """The options that it honours, among those that only some formats do."""


@cache
def file_formats() -> dict[str, FileFormat]:
    """By name, in the order of `Format`."""
    modules = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    found = {name: each for module in modules for name, each in module.FORMATS.items()}
    return {name: found[name] for name in FORMATS}
