"""A file's rows as a sample sees them: which have a person's tags, and their random order."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers
from firth.arrays.splitmix import splitmix64
from firth.corpus.corpus import Corpus, no_documents
from firth.corpus.decisions.tickets import Draw
from firth.features.hashing import Hashes, word_keys

_TEXT = pl.col("title") + pl.col("text")
HAS_TEXT = _TEXT.str.contains(r"\w")


def text_keys(batch: pl.DataFrame) -> Hashes:
    """They stay the same when a spreadsheet changes spaces, line ends or a leading apostrophe."""
    bare = _TEXT.str.replace_all(r"[\s'\"]+|_x000D_", "").str.normalize("NFC")
    return word_keys(batch.select(bare).to_series().to_list())


def population_of(corpus: Corpus) -> pl.DataFrame:
    """Each `row` with its `id`, the `key` of its text, whether it `has_text`, and its `tags`.

    Those are null unless a person has read the row.
    """
    parts = []
    for batch in _numbered(corpus):
        is_read = pl.col("tags").list.len() > 0
        if "decided" in batch:
            is_read &= (pl.col("decided_as") != "bulk") & pl.col("disputed").is_null()
        tags = pl.when(is_read).then("tags")
        parts.append(batch.select("row", "id", tags, has_text=HAS_TEXT, key=text_keys(batch)))
    if not parts:
        raise no_documents(corpus)
    return pl.concat(parts)


def in_order_of(draw: Draw, population: pl.DataFrame) -> pl.DataFrame:
    """The rows that have text, by their rising `lot`.

    A lot follows from the text, so it lasts when a file is sorted, cut or added to. Copies of a
    text are numbered, so that each has its own.
    """
    rows = population.filter("has_text")
    lots = rows["key"].to_numpy()
    copies = rows.select(pl.int_range(pl.len()).over("key")).to_series().to_numpy()
    for part in (np.uint64(draw.number), np.uint64(draw.seed % 2**64), copies.astype(np.uint64)):
        lots = splitmix64(splitmix64(lots) + part)
    return rows.with_columns(lot=lots).sort("lot")


def documents_at(corpora: Sequence[Corpus], rows: Integers) -> pl.DataFrame:
    """In the order of `rows`, which count on through all the corpora. It has a batch's columns."""
    wanted = pl.DataFrame({"row": rows}, {"row": pl.Int64})
    found = (batch.join(wanted, on="row", how="semi") for batch in _numbered(*corpora))
    return wanted.join(pl.concat(found, how="diagonal"), on="row", maintain_order="left")


def _numbered(*corpora: Corpus) -> Iterator[pl.DataFrame]:
    done = 0
    for batch in (batch for each in corpora for batch in each.batches(keep_blank=True)):
        rows, done = np.arange(done, done + batch.height), done + batch.height
        yield batch.drop("cells", strict=False).with_columns(row=rows)
