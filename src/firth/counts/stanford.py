"""Stanford GloVe's vocab.txt and cooccurrence.bin, read and written."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth import corpus, storage
from firth.arrays.dense import Longs
from firth.arrays.ragged import runs_of
from firth.counts.shard import Shard, row_ranges
from firth.counts.table import CountSettings, CountTable
from firth.errors import FirthError, check_path, warn
from firth.options import PathLike
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace, check_disk
from firth.text import Tokenizer, Vocabulary

VOCABULARY, RECORDS = HOLDS = ("vocab.txt", "cooccurrence.bin")
_ANY_RECORDS = "cooccur*.bin"
_RECORD = np.dtype([("row", "=i4"), ("column", "=i4"), ("weight", "=f8")])
_SETTINGS = CountSettings(
    window=None, weighting=None, min_count=1, tokenizer=Tokenizer(rules="whitespace")
)


def holds_counts(path: PathLike) -> bool:
    """True of a cooccurrence.bin or its shuffled form, and of a folder with either."""
    file = _records_file(check_path("path", path))
    return file.match(_ANY_RECORDS) and file.is_file() and storage.stored_kind(path) is None


def _records_file(path: PathLike) -> Path:
    if not Path(path).is_dir():
        return Path(path)
    whole = Path(path, RECORDS)
    return whole if whole.exists() else min(Path(path).glob(_ANY_RECORDS), default=whole)


def export(counts: CountTable, folder: PathLike, records_per_pass: int = 2**24) -> None:
    """The whole symmetric matrix, sorted by row and column, with ids from 1."""
    for word in counts.words:
        if not word or not set(word).isdisjoint(" \t\r\n"):
            raise FirthError(f"The word {word!r} holds white space, which {VOCABULARY} can't.")
    if "<unk>" in counts.vocabulary.index:
        warn("The counts hold the word <unk>. Stanford's trainer refuses to save its vector.")
    with storage.atomic_folder(folder, HOLDS) as temporary:
        check_disk(temporary, counts.pairs * _RECORD.itemsize, RECORDS, "choose another output")
        entries = zip(counts.words, counts.vocabulary.counts.tolist(), strict=True)
        lines = "".join(f"{word} {count}\n" for word, count in entries)
        (temporary / VOCABULARY).write_bytes(lines.encode())
        with (
            (temporary / RECORDS).open("wb") as file,
            progress("Writing", counts.pairs, "pairs") as advance,
        ):
            for rows in runs_of(_row_lengths(counts), records_per_pass):
                records = _whole_rows(counts, rows.start, rows.stop)
                file.write(records.data)
                advance(len(records))


def _row_lengths(counts: CountTable) -> Longs:
    lengths = np.zeros(len(counts.words), np.int64)
    for shard in counts.shards():
        lengths += np.bincount(shard.columns, minlength=len(lengths))
        lengths[shard.first : shard.stop] += np.diff(shard.starts)
    return lengths


def _whole_rows(counts: CountTable, first: int, stop: int) -> NDArray[Any]:
    from scipy.sparse import coo_array

    cells = []
    for shard in counts.shards(first):
        rows = shard.rows()
        own = (rows >= first) & (rows < stop)
        mirrored = (shard.columns >= first) & (shard.columns < np.minimum(rows, stop))
        cells.append((rows[own], shard.columns[own], shard.sums[own]))
        cells.append((shard.columns[mirrored], rows[mirrored], shard.sums[mirrored]))
    rows, columns, sums = (np.concatenate(field) for field in zip(*cells, strict=True))
    del cells
    ordered = coo_array((sums, (rows, columns)), (stop, len(counts.words))).tocsr().tocoo()
    records = np.empty(len(rows), _RECORD)
    records["row"], records["column"] = ordered.row + 1, ordered.col + 1
    records["weight"] = ordered.data / counts.settings.scale
    return records


def load(path: PathLike, workspace: Workspace | None = None) -> CountTable:
    """Sorted or shuffled. Weights become integers at the scale of a window of 20."""
    file, vocabulary = _records_file(path), load_vocabulary(path)
    workspace = workspace or Workspace.of()
    size = file.stat().st_size
    if not size:
        raise FirthError(f"{file} is empty, so there are no pairs. Count a longer text.")
    if size % _RECORD.itemsize:
        raise FirthError(
            f"{file} ends in the middle of record {size // _RECORD.itemsize + 1:,}: it is cut "
            "short, or is not Stanford's file of 16-byte records. Copy or make it again."
        )
    table = CountTable(vocabulary, _SETTINGS, tokens=int(vocabulary.counts.sum()))
    return table.with_shards(_shards(file, vocabulary, workspace), workspace)


def load_vocabulary(path: PathLike) -> Vocabulary:
    file = _records_file(path).with_name(VOCABULARY)
    if not file.is_file():
        raise FirthError(f"{file} is missing. It names the words of the {RECORDS} beside it.")
    counts: dict[str, int] = {}
    for number, line in enumerate(corpus.text_lines(file), 1):
        word, _, count = line.rstrip(" \t").replace("\t", " ").rpartition(" ")
        if not line.strip(" \t"):
            continue
        if not (word and count.isdecimal() and len(count) < 16) or " " in word or word in counts:
            fault = "repeats a word" if word in counts else "is not a word and its count"
            raise FirthError(f"{file}, line {number}: {line[:60]!r} {fault}.")
        counts[word] = int(count)
    return Vocabulary(list(counts), np.array(list(counts.values()), np.int64))


def _shards(file: Path, vocabulary: Vocabulary, workspace: Workspace) -> Iterator[Shard]:
    from scipy.sparse import coo_array

    words = len(vocabulary)
    ranges = row_ranges(vocabulary.counts, _SETTINGS.windowing[0])
    edges = [first for first, _ in ranges] + [words]
    spill, batches, balance = workspace.spill_file(0.4), [], np.zeros(words + 1)
    for records in _checked_records(file, words, min(2**21, workspace.memory // 64)):
        balance += np.bincount(records["row"], records["weight"], words + 1)
        balance -= np.bincount(records["column"], records["weight"], words + 1)
        lower = records[records["column"] <= records["row"]]
        lower = lower[np.argsort(lower["row"], kind="stable")]
        batches.append((spill.keep(lower), np.searchsorted(lower["row"], edges, "right")))
    # Sums of rows and of columns agree, but for rounding, only in a symmetric matrix.
    if (np.abs(balance[1:]) > 1e-6 * (vocabulary.counts + 1)).any():
        raise FirthError(
            f"{file} is not symmetric: it is cut short, or was made with -symmetric 0. "
            "firth counts both sides of a word, so make it again with -symmetric 1."
        )
    for number, (first, stop) in enumerate(ranges):
        cells = np.concatenate([kept.get(*cuts[number : number + 2]) for kept, cuts in batches])
        places = cells["row"] - 1 - first, cells["column"] - 1
        matrix = coo_array((cells["weight"], places), (stop - first, words)).tocsr()
        if matrix.data.max(initial=0) * _SETTINGS.scale >= 2.0**63:
            raise FirthError(f"{file} holds a weight above 39 billion, which would overflow.")
        sums = np.maximum(np.rint(matrix.data * _SETTINGS.scale), 1).astype(np.int64)
        yield Shard(first, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), sums)


def _checked_records(file: Path, words: int, at_once: int) -> Iterator[NDArray[Any]]:
    total, kept = file.stat().st_size // _RECORD.itemsize, 0
    with file.open("rb") as handle, progress("Reading", total, "pairs") as advance:
        for start in range(0, total, at_once):
            records = np.fromfile(handle, _RECORD, at_once)
            rows, columns, weights = records["row"], records["column"], records["weight"]
            # Stanford's early counter could add a blank record, which its trainer skips.
            real = (rows != 0) & (columns != 0) & (weights != 0)
            known = (np.minimum(rows, columns) > 0) & (np.maximum(rows, columns) <= words)
            wrong = np.flatnonzero(real & ~(known & (weights > 0) & np.isfinite(weights)))
            if len(wrong):
                raise FirthError(
                    f"{file}, record {start + wrong[0] + 1:,}: {records[wrong[0]].item()} is not "
                    f"two of the {words:,} words in {VOCABULARY} and a positive weight. "
                    "The two files must come from one run."
                )
            kept += real.sum()
            yield records[real]
            advance(len(records))
    if not kept:
        raise FirthError(f"{file} holds only blank records, so there are no pairs.")
