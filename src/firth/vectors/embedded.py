"""Write a vector for each document of a corpus."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from firth.corpus import Corpus
from firth.corpus.corpus import no_documents
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.storage import atomic_file, check_output
from firth.vectors.table import VectorTable
from firth.vectors.texts import embed_texts, whole_texts


def check_name(path: Path, inputs: Iterable[PathLike]) -> None:
    if path.suffix.lower() not in (".parquet", ".npy"):
        raise FirthError(f"{path}: the output's name must end in .parquet or .npy.")
    check_output(path, inputs)


def write_embedded(vectors: VectorTable, corpus: Corpus, path: Path, guess: bool) -> int:
    """In the input's order: Parquet has the columns id and vector. Returns how many there are."""
    tables = [
        batch.select("id", vector=pl.Series(embed_texts(vectors, whole_texts(batch), guess)))
        for batch in corpus.batches(keep_blank=True)
    ]
    if not tables:
        raise no_documents(corpus)
    table = pl.concat(tables)
    matrix = table["vector"].to_numpy()
    if len(empty := np.flatnonzero(~matrix.any(axis=1))):
        warn(
            f"{len(empty):,} document(s), such as {table['id'][int(empty[0])]!r}, have no known "
            "word, so their vectors are zeros."
        )
    with atomic_file(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, matrix)
        else:
            table.write_parquet(file)
    return table.height
