"""Parse the rows of a vector file: a word, and its numbers as text or as float32 values."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Floats
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.runtime.process import polars_works


class VectorRows(NamedTuple):
    """Some of a file's rows; `places` holds their line numbers, or in a binary file their own."""

    keys: list[bytes]
    values: Floats
    places: list[int]


def text_rows(
    path: PathLike, pieces: Iterable[bytes], dim: int, first_line: int
) -> Iterator[VectorRows]:
    unfinished = b""
    for piece in pieces:
        *lines, unfinished = (unfinished + piece).split(b"\n")
        yield _parsed(path, lines, dim, first_line)
        first_line += len(lines)
    if unfinished.strip():
        yield _parsed(path, [unfinished], dim, first_line)
        _check_last_number(f"{path}, line {first_line}", unfinished, dim)


def is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return b"_" not in field


def shown(field: bytes) -> str:
    return repr(field[:40].decode(errors="replace"))


def _parsed(path: PathLike, lines: list[bytes], dim: int, first_line: int) -> VectorRows:
    places = [number for number, line in enumerate(lines, first_line) if line.strip()]
    lines = [lines[number - first_line].strip() for number in places]
    halves = [line.partition(b" ") for line in lines]
    values = _plain_table([numbers for _, _, numbers in halves], dim)
    keys = [key for key, _, _ in halves]
    if values is None or b"\t" in b"".join(keys):
        rows = [_row(path, number, line, dim) for number, line in zip(places, lines, strict=True)]
        keys = [key for key, _ in rows]
        with np.errstate(over="ignore"):
            values = np.array([row for _, row in rows], np.float32).reshape(-1, dim)
    return VectorRows(keys, values, places)


def _plain_table(lines: list[bytes], dim: int) -> Floats | None:
    """The fast path, for when every line is `dim` numbers with single spaces between."""
    import polars as pl

    if not (lines and polars_works()) or any(line.count(b" ") != dim - 1 for line in lines):
        return None
    try:
        table = pl.read_csv(
            b"\n".join(lines),
            has_header=False,
            separator=" ",
            quote_char=None,
            schema={str(column): pl.Float32 for column in range(dim)},
        )
    except pl.exceptions.PolarsError:
        return None
    values = table.to_numpy(order="c")
    return values if len(values) == len(lines) and not np.isnan(values).any() else None


def _row(path: PathLike, number: int, line: bytes, dim: int) -> tuple[bytes, list[float]]:
    key, *fields = line.split()
    # Published GloVe files have a few keys with spaces, such as ". . .".
    while len(fields) > dim and not is_number(fields[0]):
        key += b" " + fields.pop(0)
    if len(fields) != dim:
        raise FirthError(
            f"{path}, line {number}: {shown(key)} has {len(fields)} values, not {dim}. "
            "The file is cut short or ragged: mend the line, or get a whole copy."
        )
    for field in fields:
        if not is_number(field):
            raise FirthError(
                f"{path}, line {number}: {shown(field)} is not a number. "
                "Each line must be a word and then numbers such as -0.25, with spaces between."
            )
    return key, [float(field) for field in fields]


def _check_last_number(where: str, line: bytes, dim: int) -> None:
    """A file that is cut inside its last number still has the right number of values."""
    *others, last = (len(field.partition(b".")[2]) for field in line.split()[-dim:])
    if line[-1:].isspace() or (others and last >= max(others)):
        return
    if len(others) > 1 and min(others) == max(others) > 3:
        raise FirthError(
            f"{where}: the file ends inside a number. Get a whole copy, "
            "or end the line with a line break if it is whole."
        )
    warn(f"{where} has no line break at its end, so its last number may be cut short.")


def binary_rows(path: PathLike, pieces: Iterable[bytes], dim: int) -> Iterator[VectorRows]:
    unfinished, done = b"", 0
    for piece in pieces:
        data, start = unfinished + piece, 0
        keys, vectors = [], []
        while (space := data.find(b" ", start)) >= 0 and (end := space + 1 + 4 * dim) <= len(data):
            # The C tool ends each row with a line break, and gensim does not.
            keys.append(data[start:space].lstrip(b"\n"))
            vectors.append(data[space + 1 : end])
            start = end
        values = np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)
        yield VectorRows(keys, values, list(range(done + 1, done + len(keys) + 1)))
        unfinished, done = data[start:], done + len(keys)
    if unfinished.strip():
        raise FirthError(
            f"{path}, row {done + 1}: the file ends inside this vector. "
            "It is cut short: get a whole copy."
        )
