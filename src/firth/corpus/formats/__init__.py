"""Tell a file's format from its name, its first bytes and its first lines, and read it.

To add a format, write a module here with `FORMATS`, and name it in `Format`, in corpus/options.py.
`columns.records.reader_of` makes a reader of anything that gives dicts.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import PurePath
from pkgutil import iter_modules
from typing import Literal, NamedTuple

from firth.corpus import compression
from firth.corpus.binary import binary_kind
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches
from firth.corpus.lines import head_lines
from firth.corpus.options import FORMATS, ReadOptions

FIELD_OPTIONS = (*(n for n in vars(ReadOptions()) if "_field" in n), "tag_separator", "where")

_OPENING_BYTES = 2**16
_MARKS_AND_SPACES = b"\xef\xbb\xbf\xff\xfe \t\n"
# Records that would pass for lines of text, by how they start.
_UNREAD = {
    r"=LDR  \d{5}": "MARC in MarcEdit's text form. Compile it to .mrc",
    r"%0 [A-Z].*\n%\S ": "in EndNote's tagged format. Export it as RIS",
    r"RT [A-Z].*\n[A-Z][A-Z1-5] .*\n[A-Z][A-Z1-5] ": "in RefWorks' tagged format. Export it as RIS",
}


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
    magic: bytes = b""
    """For a binary format, a pattern of a file's first bytes."""
    opening: bytes = b""
    """A pattern of how a file starts, once unpacked, that no other does. It overrules the name."""
    member: str = ""
    """For a format that is an archive, a member that it always holds."""
    trust_suffix: bool = True
    """False if other formats use these suffixes too, so that such files are sniffed."""
    cut: Literal["lines", "rows"] | None = None
    """Between what a file can be cut, if the reader honours `ReadContext.span`."""
    options: tuple[str, ...] = FIELD_OPTIONS
    """The options that it honours, among those that only some formats do."""


@cache
def file_formats() -> dict[str, FileFormat]:
    """By name, in the order of `Format`."""
    modules = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    found = {name: each for module in modules for name, each in module.FORMATS.items()}
    return {name: found[name] for name in FORMATS}


def read_file(context: ReadContext) -> Batches:
    chosen = context.options.format
    # People say "json" for JSON Lines too, so that choice is only a hint.
    context.detected.format = chosen if chosen and chosen != "json" else _detect(context)
    _warn_of_idle_options(context, context.detected.format)
    return file_formats()[context.detected.format].read(context)


def suffix_of(name: str) -> str:
    """The suffix in lower case, before any that compression added."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in compression.SUFFIXES else path.suffix


def format_of_suffix(suffix: str) -> str | None:
    return next((name for name, each in file_formats().items() if suffix in each.suffixes), None)


def format_by_opening(context: ReadContext) -> str | None:
    start = next(replace(context.preview(), batch_bytes=_OPENING_BYTES).chunks(), b"")
    # The patterns are of ASCII, which without its NULs is the same in UTF-16.
    start = start.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(_MARKS_AND_SPACES)
    patterns = ((name, each.opening) for name, each in file_formats().items() if each.opening)
    return next((name for name, pattern in patterns if re.match(pattern, start)), None)


def _detect(context: ReadContext) -> str:
    formats = file_formats()
    with context.file_errors(), context.path.open("rb") as file:
        member, start = compression.member_name(file), file.read(512)
    for name, each in formats.items():
        if (member and member == each.member) or (each.magic and re.match(each.magic, start)):
            return name
    if found := format_by_opening(context):
        return found
    suffix = suffix_of(member or context.name)
    named = context.options.format or format_of_suffix(suffix)
    _refuse_misnamed(context, named, start)
    if named and formats[named].trust_suffix:
        return named
    lines = head_lines(context)
    head = Head(suffix, named, lines, list(filter(None, map(str.strip, lines))), context.options)
    for pattern, kind in _UNREAD.items():
        if re.match(pattern, "\n".join(head.filled_lines[:3])):
            raise context.error(None, f"it is {kind}.")
    return next(filter(None, (each.sniff(head) for each in formats.values())), named or "text")


def _refuse_misnamed(context: ReadContext, named: str | None, start: bytes) -> None:
    """A file that is named as an archive or a binary format, and does not start as one."""
    if named and (file_formats()[named].magic or file_formats()[named].member):
        if compression.is_packed(start):
            message = f"a packed {named} file can't be read in parts. Unpack it first."
            raise context.error(None, message)
        if kind := binary_kind(start):
            raise context.error(None, f"it is {kind}.")
    suffix = PurePath(context.name).suffix.lower()
    if suffix in (".7z", ".zip") and not compression.is_packed(start):
        raise context.error(None, f"it is not a {suffix[1:]} archive. Copy or download it again.")


def _warn_of_idle_options(context: ReadContext, name: str) -> None:
    """An option that has no effect on this file would otherwise pass for having had one."""
    formats = file_formats()
    idle = {option for each in formats.values() for option in each.options}
    idle -= set(formats[name].options)
    for option, value in vars(context.options).items():
        if option in idle and value is not None and value is not False:
            flag = "--" + option.replace("_", "-")
            context.warn(f"{flag} has no effect, since the format is {name}. --format chooses it.")
