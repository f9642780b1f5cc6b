"""Write vectors for other tools, with the digits that give each value back exactly."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, get_args

from firth.arrays.dense import Floats, Longs
from firth.errors import FirthError, check_choice, check_path, warn
from firth.options import PathLike
from firth.runtime.process import require_polars
from firth.runtime.progress import progress
from firth.storage.atomic import atomic_file
from firth.vectors.choices import Format

FORMATS = get_args(Format)

_ROWS_PER_WRITE = 10_000
_COMPRESSIONS = ("gz", "bz2", "xz", "zst")
# No format can escape these. A byte order mark is dropped where it opens a file.
_BREAKS_A_ROW = re.compile(r"[ \t\n\r\v\f]|^\ufeff|^\Z")
_BREAKS_A_LABEL = re.compile(r"[\t\n\r]|^\ufeff|^\s*\Z")
# What a spreadsheet would work out. Words such as -lrb- and @name can't call anything.
_FORMULA = re.compile(r"""[ "]*+(?:=.|[-+@].*[(|!+*=])""")


def metadata_path(path: PathLike) -> Path:
    """Where the projector's words go: beside its vectors."""
    return Path(path).parent / f"{Path(path).stem}_metadata.tsv"


def write_vectors(
    path: PathLike, format: str, words: list[str], matrix: Floats, counts: Longs | None
) -> None:
    check_choice("format", format, FORMATS)
    check_path("path", path)
    unfit = _BREAKS_A_LABEL if format == "projector" else _BREAKS_A_ROW
    if (word := next(filter(unfit.search, words), None)) is not None:
        raise FirthError(
            f"{path}: the {format} format can't hold the word {word!r}, which is blank or has "
            "spacing in it. Rename the word (with _ for a space), or use firth's own format."
        )
    with _created(path) as file, progress("Writing vectors", len(words), "words") as advance:
        if format.startswith("word2vec"):
            file.write(b"%d %d\n" % matrix.shape)
        for start in range(0, len(words), _ROWS_PER_WRITE):
            part = slice(start, start + _ROWS_PER_WRITE)
            file.write(_rows(format, words[part], matrix[part]))
            advance(len(words[part]))
        if format == "projector":
            with _created(metadata_path(path)) as metadata:
                metadata.write(_labels(words, counts).encode())


@contextmanager
def _created(path: PathLike) -> Iterator[IO[bytes]]:
    """Other tools take a name that ends in .gz at its word, so such a file is compressed."""
    from xopen import xopen

    ending = Path(path).suffix[1:]
    compression = ending if ending in _COMPRESSIONS else None
    with (
        atomic_file(path) as temporary,
        xopen(temporary, "wb", threads=0, format=compression) as file,
    ):
        yield file


def _rows(format: str, words: list[str], matrix: Floats) -> bytes:
    import polars as pl

    if format == "word2vec-binary":
        rows = [row.tobytes() for row in matrix.astype("<f4")]
    else:
        require_polars()
        table = pl.from_numpy(matrix, orient="row")
        if format == "projector":
            return table.write_csv(include_header=False, separator="\t").encode()
        rows = table.write_csv(include_header=False, separator=" ").encode().splitlines()
    return b"".join(
        b"%b %b\n" % (word.encode(), row) for word, row in zip(words, rows, strict=True)
    )


def _labels(words: list[str], counts: Longs | None) -> str:
    """The projector takes the first line for a header exactly when it holds a tab."""
    if formula := next(filter(_FORMULA.match, words), None):
        warn(f"Words such as {formula!r} get a ' in front, or a spreadsheet would run them.")
        words = [f"'{word}" if _FORMULA.match(word) else word for word in words]
    if counts is None:
        return "".join(f"{word}\n" for word in words)
    lines = (f"{word}\t{count}\n" for word, count in zip(words, counts.tolist(), strict=True))
    return "word\tcount\n" + "".join(lines)
