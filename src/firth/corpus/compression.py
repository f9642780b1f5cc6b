"""The bytes of a file that may be compressed, or be one member of a 7z or zip archive."""

import os
import re
import threading
import zipfile
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from io import BufferedReader
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any

from firth.corpus.binary import binary_type

SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
WORKBOOK = "xl/workbook.xml"

_SEVEN_ZIP, _ZIP = b"7z\xbc\xaf\x27\x1c", b"PK\x03\x04"
_ARCHIVE_TYPES = ("application/zip", "application/x-7z-compressed")
# The whole of bzip2's mark, since a text can begin with its first letters.
_COMPRESSED = re.compile(rb"\x1f\x8b|\xfd7zXZ\0|\x28\xb5\x2f\xfd|BZh[1-9](1AY|\x17rE)")


class UnusableArchive(Exception):
    """A sound archive in which it is not plain what to read."""

    def __init__(self, cause: str, fix: str = "Unpack it, and name what to read") -> None:
        super().__init__(f"{cause}. {fix}.")


def is_packed(start: bytes) -> bool:
    return start.startswith((_SEVEN_ZIP, _ZIP)) or bool(_COMPRESSED.match(start))


def decompressed(file: BufferedReader, size: int) -> Iterator[bytes]:
    """Yield chunks of `size` bytes. A browser may unpack a file and keep its name, so only the
    contents tell whether it is compressed."""
    if _COMPRESSED.match(file.peek(8)):
        from xopen import xopen

        with xopen(file, "rb", threads=0) as stream:
            yield from iter(partial(stream.read, size), b"")
    else:
        yield from iter(partial(file.read, size), b"")


def extracted(file: BufferedReader, size: int) -> Iterator[bytes]:
    """As `decompressed`, but an archive stands for its member."""
    if not (name := member_name(file)):
        yield from decompressed(file, size)
    elif name == WORKBOOK:
        raise UnusableArchive("it is a workbook, not text", "Save its sheet as CSV or text")
    elif file.peek(8).startswith(_SEVEN_ZIP):
        yield from _from_seven_zip(file, name, size)
    else:
        with zipfile.ZipFile(file) as archive, archive.open(name) as member:
            yield from iter(partial(member.read, size), b"")


def member_name(file: BufferedReader) -> str:
    """Which member of an archive is read; empty for a file that is no archive."""
    if file.peek(8).startswith(_SEVEN_ZIP):
        import py7zr

        with py7zr.SevenZipFile(file) as archive:
            if archive.needs_password():
                raise UnusableArchive("it has a password")
            names = [entry.filename for entry in archive.list() if not entry.is_directory]
    elif file.peek(8).startswith(_ZIP):
        with zipfile.ZipFile(file) as folder:
            names = [entry.filename for entry in folder.infolist() if not entry.is_dir()]
    else:
        return ""
    file.seek(0)
    if WORKBOOK in names:
        return WORKBOOK
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    names = [name for name in names if PurePosixPath(name).name.lower() == "posts.xml"] or names
    if len(names) != 1:
        # The files of Word, LibreOffice and others are zip archives too.
        if (kind := binary_type(file.peek())) not in (None, *_ARCHIVE_TYPES):
            raise UnusableArchive(f"it is a binary file ({kind})", "Save what it holds as text")
        raise UnusableArchive(f"it holds {len(names):,} files, and not a single Posts.xml")
    return str(names[0])


def _from_seven_zip(file: BufferedReader, name: str, size: int) -> Iterator[bytes]:
    """py7zr can only push what it unpacks, so it writes into a pipe from a thread of its own."""
    import py7zr

    read_end, write_end = os.pipe()
    outcome: Future[None] = Future()

    def extract() -> None:
        try:
            with os.fdopen(write_end, "wb") as pipe, py7zr.SevenZipFile(file) as archive:
                writer = SimpleNamespace(write=pipe.write, seek=lambda *_: 0, close=pipe.flush)
                factory: Any = SimpleNamespace(create=lambda _: writer)
                archive.extract(targets=[name], factory=factory)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=extract, daemon=True).start()
    with os.fdopen(read_end, "rb") as pipe:
        yield from iter(partial(pipe.read, size), b"")
    outcome.result()
