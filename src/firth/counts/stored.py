"""Counts on disk: a folder of shards, and a manifest with the words and each shard's checksum."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np

from firth import storage
from firth.counts.shard import Shard
from firth.counts.table import CountSettings, CountTable, LazyShard
from firth.errors import FirthError, check_int
from firth.options import PathLike
from firth.storage.format import Tensors
from firth.text import Vocabulary

KIND = "counts"
HOLDS = (storage.MANIFEST, "shard-*.firth")
_SHARD_KIND = "shard of counts"

ShardEntry = dict[str, int]
"""What the manifest says of one shard."""


def save(path: PathLike, table: CountTable, shards: Iterable[Shard]) -> None:
    """`shards` are the table's own, or are made one at a time for a table that has none yet."""
    with replacing(path) as folder:
        save_manifest(folder, table, [save_shard(folder, shard) for shard in shards])


def replacing(path: PathLike) -> AbstractContextManager[Path]:
    return storage.atomic_folder(path, HOLDS, storage.MANIFEST)


def save_shard(folder: Path, shard: Shard) -> ShardEntry:
    entry = {"first": shard.first, "stop": shard.stop, "pairs": shard.pairs}
    tensors: Tensors = {"starts": shard.starts, "columns": shard.columns, "sums": shard.sums}
    unnamed = folder / f".{uuid4().hex}.partial"
    entry = {**entry, "checksum": storage.save(unnamed, _SHARD_KIND, entry, tensors)}
    unnamed.replace(shard_file(folder, entry))
    return entry


def finished_shard(folder: Path, first: int) -> ShardEntry | None:
    """The entry of a shard that an earlier run saved whole."""
    for file in folder.glob(f"shard-{first:08}-*.firth"):
        with suppress(FirthError):
            stored = storage.load(file, _SHARD_KIND)
            return {**stored.settings, "checksum": stored.checksum}
    return None


def save_manifest(folder: Path, table: CountTable, entries: list[ShardEntry]) -> None:
    storage.save(
        folder / storage.MANIFEST,
        KIND,
        {"counting": table.settings.to_json(), "tokens": table.tokens, "shards": entries},
        {"words": storage.pack_strings(table.words), "word_counts": table.vocabulary.counts},
    )


def shard_file(folder: Path, entry: ShardEntry) -> Path:
    return folder / f"shard-{entry['first']:08d}-{entry['checksum']:08x}.firth"


def load(path: PathLike) -> CountTable:
    """Each shard is verified when it is read."""
    stored = storage.load(path, KIND)
    words = stored.strings("words")
    vocabulary = Vocabulary(words, stored.tensor("word_counts", np.int64, len(words)))
    stored.require(words and len(vocabulary.index) == len(words), "its words are not distinct")
    stored.require(vocabulary.counts.min() >= 0, "a count is negative")
    with stored.reading():
        entries = stored.settings["shards"]
        edges = [0, *(check_int("a shard's end", entry["stop"], 1) for entry in entries)]
        ranges = [(entry["first"], entry["stop"]) for entry in entries]
        whole = ranges == list(pairwise(edges)) and edges[-1] == len(words)
        stored.require(whole and edges == sorted(set(edges)), "its shards don't cover its words")
        folder = stored.path.absolute().parent
        for entry in entries:
            file = shard_file(folder, entry)
            stored.require(file.is_file(), f"{file.name} is missing")
        return CountTable(
            vocabulary,
            CountSettings.from_json(stored.settings["counting"]),
            check_int("tokens", stored.settings["tokens"], 0),
            sum(check_int("pairs", entry["pairs"], 0) for entry in entries),
            [LazyShard(entry["stop"], partial(load_shard, folder, entry)) for entry in entries],
        )


def load_shard(folder: Path, entry: ShardEntry) -> Shard:
    first, stop = entry["first"], entry["stop"]
    stored = storage.load(shard_file(folder, entry), _SHARD_KIND)
    stored.require(stored.checksum == entry["checksum"], "it belongs to other counts")
    starts = stored.tensor("starts", np.int64, stop - first + 1)
    columns = stored.tensor("columns", np.int32, None)
    shard = Shard(first, starts, columns, stored.tensor("sums", np.int64, len(columns)))
    stored.require(shard.is_well_formed(), "its rows and columns are out of order")
    stored.require(shard.pairs == entry["pairs"], "it has the wrong number of pairs")
    return shard
