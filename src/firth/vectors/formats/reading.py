"""Recognise a vector file by its first lines, and check its rows against its header."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from firth.arrays.dense import Floats
from firth.corpus.binary import binary_kind
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.runtime.progress import progress
from firth.vectors.formats.rows import VectorRows, binary_rows, is_number, shown, text_rows
from firth.vectors.formats.source import pieces
from firth.vectors.formats.writing import metadata_path

_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,9})[ \t\r]*(\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NOT_VECTORS = {
    b"\xba\x16\x4f\x2f": "a fastText model. Give its .vec file",
    b"PK\x03\x04": "a zip archive. Unpack it and give one of its files",
    b"7z\xbc\xaf": "a 7z archive. Unpack it and give one of its files",
    b"\x80": "a Python pickle, which is unsafe to load. Write it out with save_word2vec_format",
}


def read_vectors(path: PathLike, format: str | None = None) -> tuple[list[str], Floats]:
    rest = pieces(path)
    opening = next(rest, b"")
    if not opening.strip():
        raise FirthError(f"{path} is empty, so it holds no vectors.")
    for magic, what in _NOT_VECTORS.items():
        if opening.startswith(magic) and format is None:
            raise FirthError(f"{path} is {what}.")
    if not _HEADER.match(opening) and (kind := binary_kind(opening)):
        raise FirthError(
            f"{path} is {kind.partition('. ')[0]}. Give vectors saved by firth, or a word2vec or "
            "GloVe file. For a fastText model, old or new, give its .vec file."
        )
    if b"\n" not in opening and b"\r" in opening.strip():
        raise FirthError(f"{path}: its lines end in CR alone. Save it with LF line endings.")
    header = None if format in ("glove", "projector") else _HEADER.match(opening)
    if header is None:
        if format in ("word2vec", "word2vec-binary"):
            raise FirthError(
                f"{path}, line 1: word2vec files begin with the numbers of words and dimensions. "
                "For a file without them, the format is glove."
            )
        return _collected(path, _headless_rows(path, opening, rest, format), None, "line")
    count, dim, body = int(header[1]), int(header[2]), opening[header.end() :]
    if count == 0 or dim == 0:
        raise FirthError(f"{path}, line 1: the header says that the file holds no vectors.")
    if format == "word2vec-binary" or (format is None and _is_binary(body, dim)):
        return _collected(path, binary_rows(path, chain([body], rest), dim), count, "row")
    first_line = header[0].count(b"\n") + 1
    return _collected(path, text_rows(path, chain([body], rest), dim, first_line), count, "line")


def holds_vectors(path: PathLike) -> bool:
    """Whether a file starts as another tool's vectors do, and not as text does."""
    with suppress(FirthError):
        opening = next(pieces(path), b"") if Path(path).is_file() else b""
        fields = _first_fields(opening)
        fractions = (
            len(fields) > 2 and all(is_number(each) for each in fields[1:]) and b"." in fields[-1]
        )
        return fractions or _HEADER.match(opening) is not None
    return False


def _first_fields(data: bytes) -> list[bytes]:
    return data.lstrip().partition(b"\n")[0].split()


def _is_binary(body: bytes, dim: int) -> bool:
    numbers = _first_fields(body)[1:]
    if len(numbers) == dim and all(map(is_number, numbers)):
        return False
    # A faulty first line of text is still text: nothing in it is an unprintable byte.
    sample = body.partition(b" ")[2][: max(4 * dim, 256)]
    return bool(_CONTROL.search(sample)) or "\ufffd" in sample.decode(errors="replace")[:-1]


def _headless_rows(
    path: PathLike, opening: bytes, rest: Iterator[bytes], format: str | None
) -> Iterable[VectorRows]:
    fields = _first_fields(opening)
    tabs_and_numbers = b" " not in opening and all(map(is_number, fields))
    # A first field such as 0 or 1e-7 could also be a word, so the file of words settles it.
    has_no_word = tabs_and_numbers and (b"." in fields[0] or metadata_path(path).is_file())
    if format == "projector" or (format is None and has_no_word):
        return [_projector_rows(path, b"".join(chain([opening], rest)), len(fields))]
    if len(fields) < 2 or not is_number(fields[-1]):
        raise FirthError(
            f"{path}, line 1: {shown(b' '.join(fields))} is not a word and its numbers. Give "
            "vectors saved by firth, or a word2vec, GloVe or fastText .vec file."
        )
    dim = len(fields) - next(place for place in range(1, len(fields)) if is_number(fields[place]))
    return text_rows(path, chain([opening], rest), dim, 1)


def _projector_rows(path: PathLike, table: bytes, dim: int) -> VectorRows:
    metadata = metadata_path(path)
    if not metadata.is_file():
        raise FirthError(f"{path} holds numbers but no words. Put those in {metadata}, one a line.")
    labels = b"".join(pieces(metadata)).splitlines()
    has_header = bool(labels) and b"\t" in labels[0]
    keys = [label.partition(b"\t")[0] for label in labels[has_header:] if label.strip()]
    # The rows get a stand-in for a word, so that they are read and checked like any others.
    lines = (b"- " + line.replace(b"\t", b" ") for line in table.rstrip().splitlines())
    (rows,) = text_rows(path, [b"\n".join(lines) + b"\n"], dim, 1)
    if len(keys) != len(rows.keys):
        raise FirthError(
            f"{path} has {len(rows.keys):,} lines of numbers, and {metadata} has {len(keys):,} "
            "words. They must match line for line."
        )
    return rows._replace(keys=keys)


def _collected(
    path: PathLike, parts: Iterable[VectorRows], count: int | None, unit: str
) -> tuple[list[str], Floats]:
    keys: list[bytes] = []
    places: list[int] = []
    values = bytearray()  # grows in place, where joining arrays would double the memory
    with progress("Reading vectors", count, "words") as advance:
        for part in parts:
            finite = np.isfinite(part.values).all(axis=1)
            if not finite.all():
                row = int(finite.argmin())
                raise FirthError(
                    f"{path}, {unit} {part.places[row]}: the vector of {shown(part.keys[row])} "
                    "is not finite. Remove it, or train the vectors again."
                )
            keys += part.keys
            places += part.places
            values += part.values.tobytes()
            advance(len(part.keys))
    if count is not None:
        _check_count(path, keys, places, count, unit)
    matrix = np.frombuffer(values, np.float32).reshape(len(keys), -1)
    words = [key.decode(errors="replace") for key in keys]
    _warn_of_odd_keys(path, keys, words, places, unit)
    return _without_repeats(path, words, matrix, places, unit)


def _check_count(
    path: PathLike, keys: list[bytes], places: list[int], count: int, unit: str
) -> None:
    if len(keys) < count:
        missing = places[-1] + 1 if places else 1 + (unit == "line")
        raise FirthError(
            f"{path}, {unit} {missing}: the file ends after {len(keys):,} of the {count:,} vectors "
            "that its header promises. It is cut short: get a whole copy, or correct the header."
        )
    # Stanford's trainer leaves its last row out of the count.
    if keys[count:] not in ([], [b"<unk>"]):
        raise FirthError(
            f"{path}, {unit} {places[count]}: the header promises {count:,} vectors, "
            f"but the file holds {len(keys):,}. Correct the header."
        )


def _warn_of_odd_keys(
    path: PathLike, keys: list[bytes], words: list[str], places: list[int], unit: str
) -> None:
    broken = [row for row, word in enumerate(words) if word.encode() != keys[row]]
    spaced = [row for row, word in enumerate(words) if " " in word]
    for rows, what in ((broken, "bytes that are not UTF-8, read as \ufffd"), (spaced, "spaces")):
        if rows:
            warn(
                f"{path}: {len(rows):,} word(s) hold {what}; "
                f"the first is {words[rows[0]]!r} at {unit} {places[rows[0]]}."
            )


def _without_repeats(
    path: PathLike, words: list[str], matrix: Floats, places: list[int], unit: str
) -> tuple[list[str], Floats]:
    first: dict[str, int] = {}
    repeats = [row for row, word in enumerate(words) if first.setdefault(word, row) != row]
    if not repeats:
        return words, matrix
    word = words[repeats[0]]
    warn(
        f"{path}: {len(repeats):,} repeated word(s) keep their first vector, such as {word!r} "
        f"at {unit}s {places[first[word]]} and {places[repeats[0]]}."
    )
    return list(first), matrix[list(first.values())]
