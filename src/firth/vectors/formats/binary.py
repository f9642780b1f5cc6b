"""Rows of a word, a space and float32 values, as word2vec's binary format has them."""

from collections.abc import Iterable, Iterator

import numpy as np

from firth.errors import FirthError
from firth.options import PathLike
from firth.vectors.formats.text import VectorRows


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
