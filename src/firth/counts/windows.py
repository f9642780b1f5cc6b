"""Count the words within a window of each other, a shard at a time, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from firth.counts.shard import Shard, distance_weights, row_ranges
from firth.counts.stream import Block, TokenStream
from firth.counts.stream_kernels import END, Ids, tally
from firth.counts.table import LazyShard
from firth.counts.window_kernels import add_rows, count_rows, index_positions
from firth.errors import FirthError
from firth.parallel import Pool
from firth.progress import progress
from firth.storage.workspace import Workspace

Rows = tuple[int, int]

# A token takes four bytes, and its position four more. Positions must fit in 32 bits.
_BYTES_PER_TOKEN = 8
_LONGEST_SEGMENT = 2**30
_SEGMENT_SHARE, _PIECES_SHARE, _BYTES_PER_THREAD = 0.3, 0.1, 200 * 10**6
_WAVES = 6
_TOKENS_PER_CALL = 2**24


def count_windows(
    stream: TokenStream,
    window: int,
    weighting: str,
    threads: int | None = None,
    ranges: Sequence[Rows] | None = None,
) -> Iterator[Shard]:
    """Yield the shards in order: all of them, or those of `ranges`.

    A corpus too long for memory is counted in segments, whose integer sums add up exactly. That
    is done for a few shards at a time, so that the early ones are finished early.
    """
    require_pairs(stream)
    workspace, words = stream.workspace, len(stream.vocabulary)
    ranges = row_ranges(stream.vocabulary.counts, window) if ranges is None else ranges
    weights = distance_weights(window, weighting)
    segments = grouped(stream.blocks, longest_segment(workspace))
    per_wave = max(1, -(-len(ranges) // (1 if len(segments) == 1 else _WAVES)))
    with Pool(threads) as pool, progress("Counting", len(ranges), "shards") as advance:
        ahead = min(pool.threads + 1, max(1, workspace.memory // _BYTES_PER_THREAD))

        def finished(wave: Sequence[Rows]) -> Iterator[Shard]:
            spool = workspace.spill_file(_PIECES_SHARE)
            pieces: dict[Rows, list[LazyShard]] = {rows: [] for rows in wave}
            for blocks in segments[:-1]:
                segment = Segment.of(blocks, words, wave, weights)
                for shard in pool.map(segment.count, wave, ahead):
                    pieces[shard.first, shard.stop].append(LazyShard.spilled(shard, spool))
                del segment
            last = Segment.of(segments[-1], words, wave, weights)
            return pool.map(
                lambda rows: total_of(
                    chain((piece.get() for piece in pieces[rows]), [last.count(rows)])
                ),
                wave,
                ahead,
            )

        for start in range(0, len(ranges), per_wave):
            for shard in finished(ranges[start : start + per_wave]):
                advance(1)
                yield shard


def require_pairs(stream: TokenStream) -> None:
    if not any(((block[1:] != END) & (block[:-1] != END)).any() for block in stream):
        raise FirthError(
            f"No document in {stream.name} holds two of the {len(stream.vocabulary):,} words that "
            "were kept, so there are no pairs to count. In plain text, each line is a document. "
            "Bring longer documents, or lower --min-count."
            + (" Subsampling removed tokens too: --subsample 0 keeps all." * stream.is_subsampled)
        )


def likely_cells(word_counts: NDArray[np.int64], window: int, ranges: Iterable[Rows]) -> list[int]:
    """How many cells each range would have if words fell at random. Real text has fewer."""
    counts = word_counts.astype(np.float64)
    # Words of about the same count stand in for each other, which keeps the table small.
    classes = np.unique(np.log2(counts + 1) // 0.25, return_inverse=True)[1]
    sizes = np.bincount(classes)
    means = np.bincount(classes, counts) / sizes
    meets = -np.expm1(-2 * window * np.outer(means, means) / max(counts.sum(), 1))
    cells = ((np.triu(meets, 1) + np.diag(meets.diagonal()) / 2) @ sizes)[classes]
    return [int(cells[first:stop].sum()) for first, stop in ranges]


def longest_segment(workspace: Workspace) -> int:
    return min(int(workspace.memory * _SEGMENT_SHARE) // _BYTES_PER_TOKEN, _LONGEST_SEGMENT)


def grouped(blocks: Iterable[Block], longest: int) -> list[list[Block]]:
    """Runs of blocks that hold at most `longest` ids, or one block."""
    groups: list[list[Block]] = []
    size = 0
    for block in blocks:
        if not groups or size + len(block) > longest:
            groups.append([])
            size = 0
        groups[-1].append(block)
        size += len(block)
    return groups


@dataclass(frozen=True)
class Segment:
    """Part of the corpus in memory, with the positions of the words from `first` on."""

    ids: Ids
    first: int
    positions: Ids
    runs: NDArray[np.int64]
    weights: NDArray[np.int64]

    @classmethod
    def of(
        cls, blocks: Sequence[Block], words: int, ranges: Sequence[Rows], weights: NDArray[np.int64]
    ) -> "Segment":
        ids, counts = np.empty(1 + sum(map(len, blocks)), np.int32), np.zeros(words, np.int64)
        ids[0], size = END, 1
        for block in blocks:
            block.read_into(ids[size : size + len(block)])
            tally(ids[size : size + len(block)], counts)
            size += len(block)
        first, stop = ranges[0][0], ranges[-1][1]
        runs = np.concatenate([[0], np.cumsum(counts[first:stop])])
        positions, ends = np.empty(runs[-1], np.int32), runs[:-1].copy()
        for start in range(0, size, _TOKENS_PER_CALL):
            index_positions(ids, start, min(start + _TOKENS_PER_CALL, size), first, ends, positions)
        return cls(ids, first, positions, runs, weights)

    def count(self, rows: Rows) -> Shard:
        first, stop = rows
        runs = self.runs[first - self.first : stop - self.first + 1]
        most = np.minimum(2 * len(self.weights) * np.diff(runs), np.arange(first, stop) + 1).sum()
        arrays = _room_for(stop - first, most)
        count_rows(self.ids, self.positions, runs, first, self.weights, *arrays)
        return _trimmed(first, *arrays)


def total_of(shards: Iterable[Shard]) -> Shard:
    """Sums of like size are added first, so that the total is not copied for every shard."""
    sums: list[Shard] = []
    for shard in shards:
        sums.append(shard)
        while len(sums) > 1 and len(sums[-2].columns) < 2 * len(sums[-1].columns):
            sums.append(add(sums.pop(), sums.pop()))
    while len(sums) > 1:
        sums.append(add(sums.pop(), sums.pop()))
    return sums[0]


def add(one: Shard, other: Shard) -> Shard:
    """The sum of two shards of the same rows."""
    arrays = _room_for(one.stop - one.first, len(one.columns) + len(other.columns))
    add_rows(
        (one.starts, one.columns, one.sums), (other.starts, other.columns, other.sums), *arrays
    )
    total = _trimmed(one.first, *arrays)
    # Two positive 64-bit numbers wrap round to a negative one.
    if total.sums.min(initial=0) < 0:
        raise FirthError(
            "A count would overflow 64 bits. Use a smaller --window, or --weighting flat."
        )
    return total


def _room_for(rows: int, cells: int) -> tuple[NDArray[np.int64], Ids, NDArray[np.int64]]:
    """Pages that are never written take no memory, so a generous bound costs nothing."""
    return np.zeros(rows + 1, np.int64), np.empty(cells, np.int32), np.empty(cells, np.int64)


def _trimmed(first: int, starts: NDArray[np.int64], columns: Ids, sums: NDArray[np.int64]) -> Shard:
    columns.resize(starts[-1], refcheck=False)
    sums.resize(starts[-1], refcheck=False)
    return Shard(first, starts, columns, sums)
