"""The bytes of a file that may be compressed, or be one member of a 7z or zip archive."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO

CHUNK_BYTES = 2**20
SUFFIXES = (".gz", ".xz", ".bz2", ".zst")

_SEVEN_ZIP, _ZIP = b"7z\xbc\xaf\x27\x1c", b"PK\x03\x04"
_BZIP2 = tuple(b"BZh%d%s" % (n, mark) for n in range(1, 10) for mark in (b"1AY", b"\x17rE"))
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", *_BZIP2)
WORKBOOK = "xl/workbook.xml"


class UnusableArchive(Exception):
    """A sound archive in which it is not plain what to read."""


def is_packed(start: bytes) -> bool:
    return start.startswith((_SEVEN_ZIP, _ZIP, *_COMPRESSED))


def unpacked(raw: BinaryIO) -> Iterator[bytes]:
    magic = _magic(raw)
    if magic.startswith(_SEVEN_ZIP):
        yield from _seven_zip_chunks(raw, member_name(raw))
    elif magic.startswith(_ZIP):
        import zipfile

        name = member_name(raw)
        with zipfile.ZipFile(raw) as archive, archive.open(name) as member:
            yield from _chunks(member)
    elif magic.startswith(_COMPRESSED):
        from xopen import xopen

        with xopen(raw, "rb", threads=0) as stream:
            yield from _chunks(stream)
    else:
        yield from _chunks(raw)


def member_name(raw: BinaryIO) -> str:
    """Which member of an archive is read; empty for a file that is no archive."""
    magic = _magic(raw)
    if magic.startswith(_SEVEN_ZIP):
        import py7zr

        with py7zr.SevenZipFile(raw) as archive:
            if archive.needs_password():
                raise UnusableArchive("it has a password")
            names = [entry.filename for entry in archive.list() if not entry.is_directory]
    elif magic.startswith(_ZIP):
        import zipfile

        with zipfile.ZipFile(raw) as folder:
            names = [entry.filename for entry in folder.infolist() if not entry.is_dir()]
    else:
        return ""
    raw.seek(0)
    if WORKBOOK in names:
        return WORKBOOK
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    names = [name for name in names if PurePosixPath(name).name.lower() == "posts.xml"] or names
    if len(names) != 1:
        raise UnusableArchive(f"it holds {len(names):,} files, and not a single Posts.xml")
    return str(names[0])


def _magic(raw: BinaryIO) -> bytes:
    magic = raw.read(8)
    raw.seek(0)
    return magic


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


class _Pipe:
    """py7zr pushes what it unpacks, so it runs on a thread and hands the bytes over here."""

    def __init__(self) -> None:
        self.items: queue.Queue[bytes | Exception | None] = queue.Queue(4)
        self.abandoned = threading.Event()

    def put(self, item: bytes | Exception | None) -> None:
        while not self.abandoned.is_set():
            with suppress(queue.Full):
                return self.items.put(item, timeout=0.05)
        raise BrokenPipeError

    def create(self, filename: str) -> "_Pipe":
        return self

    def write(self, data: bytes) -> int:
        for start in range(0, len(data), CHUNK_BYTES):
            self.put(bytes(data[start : start + CHUNK_BYTES]))
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def close(self) -> None:
        """The end is marked when the checksum has been checked too."""


def _seven_zip_chunks(raw: BinaryIO, name: str) -> Iterator[bytes]:
    import py7zr

    pipe: Any = _Pipe()

    def unpack() -> None:
        with suppress(BrokenPipeError):
            try:
                with py7zr.SevenZipFile(raw) as archive:
                    archive.extract(targets=[name], factory=pipe)
            except Exception as error:
                pipe.put(error)
            pipe.put(None)

    threading.Thread(target=unpack, daemon=True).start()
    try:
        while (item := pipe.items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        pipe.abandoned.set()
