"""A file's bytes in large pieces, unpacked if it is compressed."""

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from firth.corpus.binary import binary_kind
from firth.corpus.compression import decompressed
from firth.errors import FirthError, check_path
from firth.options import PathLike

PIECE_BYTES = 2**23


def pieces(path: PathLike) -> Iterator[bytes]:
    """Yield the contents with no byte order mark; UTF-16 comes as UTF-8."""
    if Path(check_path("path", path)).is_dir():
        raise FirthError(f"{path} is a folder. Name a file.")
    try:
        with Path(path).open("rb") as file:
            rest = decompressed(file, PIECE_BYTES)
            first = next(rest, b"")
            if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                yield from map(str.encode, codecs.iterdecode(chain([first], rest), "utf-16"))
            else:
                yield first.removeprefix(codecs.BOM_UTF8)
                yield from rest
    except FileNotFoundError as error:
        raise FirthError(f"{path}: no such file or folder.") from error
    except PermissionError as error:
        raise FirthError(f"{path} can't be read: {error.strerror}.") from error
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has a kind of its own.
        raise FirthError(f"{path} can't be read ({error}). Get a whole copy of it.") from error


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Yield each line of a small text file that is not blank, with its number."""
    rest = pieces(path)
    if kind := binary_kind(start := next(rest, b"")):
        raise FirthError(f"{path} is {kind}.")
    for number, line in enumerate(b"".join([start, *rest]).splitlines(), 1):
        try:
            if text := line.decode().strip():
                yield number, text
        except UnicodeDecodeError as error:
            raise FirthError(f"{path}, line {number} is not UTF-8. Save it as UTF-8.") from error
