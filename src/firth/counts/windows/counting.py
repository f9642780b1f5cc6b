"""Count the words within a window of each other, in bounded memory.

The matrix is cut into shards, which are ranges of rows. The corpus is cut into segments that fit
in memory. A wave is a run of shards that are counted in one pass over the segments.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from firth.arrays.dense import Longs
from firth.arrays.ragged import Ragged, Sparse, starts_of
from firth.counts.memory import BYTES_PER_CELL
from firth.counts.shard import Shard, distance_weights, likely_cells, row_ranges
from firth.counts.table import LazyShard
from firth.counts.tokens.kernels import END, Ids, tally
from firth.counts.tokens.stream import TokenBlock, TokenStream
from firth.counts.windows.kernels import count_rows, index_positions
from firth.errors import FirthError
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.workspace import Workspace

RowRange = tuple[int, int]

# A token takes four bytes, and its position four more. Positions must fit in 32 bits.
_BYTES_PER_TOKEN = 8
_LONGEST_SEGMENT = 2**30
# The rest were chosen by hand, and change no result.
# Of the room: a segment; unfinished shards; the shards that are counted beside the first.
_SEGMENT_SHARE, _PIECES_SHARE, _SHARDS_SHARE = 0.3, 0.05, 0.3
_WAVES = 6  # with more, a kill loses less work, and the corpus is read more often
_TOKENS_PER_CALL = 2**24  # so that Ctrl-C is noticed soon


def count_windows(
    stream: TokenStream,
    window: int,
    weighting: str,
    threads: int | None = None,
    ranges: Sequence[RowRange] | None = None,
) -> Iterator[Shard]:
    """Yield the shards in order: all of them, or those of `ranges`.

    A corpus too long for memory is counted in segments, whose integer sums add up exactly. That
    is done for a few shards at a time, so that the early ones are finished early.
    """
    require_pairs(stream)
    workspace = stream.workspace
    ranges = row_ranges(stream.vocabulary.counts, window) if ranges is None else ranges
    weights = distance_weights(window, weighting)
    segments = grouped(stream.blocks, longest_segment(workspace))
    per_wave = max(1, -(-len(ranges) // (1 if len(segments) == 1 else _WAVES)))
    cells = likely_cells(stream.vocabulary.counts, window, ranges)
    shard_bytes = BYTES_PER_CELL * max([1, *cells])
    with Pool(threads) as pool, progress("Counting", len(ranges), "shards") as advance:
        ahead = 1 + min(pool.threads, int(workspace.memory * _SHARDS_SHARE) // shard_bytes)
        for start in range(0, len(ranges), per_wave):
            wave = ranges[start : start + per_wave]
            for shard in _count_wave(stream, segments, wave, weights, pool, ahead):
                advance(1)
                yield shard


def _count_wave(
    stream: TokenStream,
    segments: Sequence[Sequence[TokenBlock]],
    wave: Sequence[RowRange],
    weights: Longs,
    pool: Pool,
    ahead: int,
) -> Iterator[Shard]:
    """Each segment but the last leaves a piece of every shard, to be added to the last one's."""
    words, file = len(stream.vocabulary), stream.workspace.spill_file(_PIECES_SHARE)
    pieces: dict[RowRange, list[LazyShard]] = {rows: [] for rows in wave}
    for blocks in segments[:-1]:
        for shard in pool.map(Segment.of(blocks, words, wave, weights).count, wave, ahead):
            pieces[shard.first, shard.stop].append(LazyShard.spilled(shard, file))
    last = Segment.of(segments[-1], words, wave, weights)

    def total(rows: RowRange) -> Shard:
        return total_of(chain((piece.get() for piece in pieces[rows]), [last.count(rows)]))

    return pool.map(total, wave, ahead)


def require_pairs(stream: TokenStream) -> None:
    if not any(((block[1:] != END) & (block[:-1] != END)).any() for block in stream):
        raise FirthError(
            f"No document in {stream.name} holds two of the {len(stream.vocabulary):,} words that "
            "were kept, so there are no pairs to count. In plain text, each line is a document. "
            "Bring longer documents, or lower --min-count."
            + (" Subsampling removed tokens too: --subsample 0 keeps all." * stream.is_subsampled)
        )


def longest_segment(workspace: Workspace) -> int:
    return min(int(workspace.memory * _SEGMENT_SHARE) // _BYTES_PER_TOKEN, _LONGEST_SEGMENT)


def grouped(blocks: Iterable[TokenBlock], longest: int) -> list[list[TokenBlock]]:
    """Runs of blocks that hold at most `longest` ids, or one block."""
    groups: list[list[TokenBlock]] = []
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
    """Part of the corpus in memory, with the places in it of each word from `first` on."""

    ids: Ids
    first: int
    places: Ragged
    weights: Longs

    @classmethod
    def of(
        cls,
        blocks: Sequence[TokenBlock],
        words: int,
        ranges: Sequence[RowRange],
        weights: Longs,
    ) -> "Segment":
        ids, counts = np.empty(1 + sum(map(len, blocks)), np.int32), np.zeros(words, np.int64)
        ids[0], size = END, 1
        for block in blocks:
            block.read_into(ids[size : size + len(block)])
            tally(ids[size : size + len(block)], counts)
            size += len(block)
        first, stop = ranges[0][0], ranges[-1][1]
        starts = starts_of(counts[first:stop])
        positions, ends = np.empty(starts[-1], np.int32), starts[:-1].copy()
        for start in range(0, size, _TOKENS_PER_CALL):
            index_positions(ids, start, min(start + _TOKENS_PER_CALL, size), first, ends, positions)
        return cls(ids, first, Ragged(starts, positions), weights)

    def count(self, rows: RowRange) -> Shard:
        first, stop = rows
        starts = self.places.starts[first - self.first : stop - self.first + 1]
        places = Ragged(starts, self.places.values)
        most = np.minimum(2 * len(self.weights) * places.lengths, np.arange(first, stop) + 1).sum()
        # Pages that are never written take no memory, so a generous bound costs nothing.
        columns, sums = np.empty(most, np.int32), np.empty(most, np.int64)
        row_starts = np.zeros(stop - first + 1, np.int64)
        count_rows(self.ids, places, first, self.weights, row_starts, columns, sums)
        columns.resize(row_starts[-1], refcheck=False)
        sums.resize(row_starts[-1], refcheck=False)
        return Shard(first, row_starts, columns, sums)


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
    total = Sparse.of_scipy(one.cells.to_scipy(one.stop) + other.cells.to_scipy(one.stop))
    # Two positive 64-bit numbers wrap round to a negative one.
    if total.values.min(initial=0) < 0:
        raise FirthError(
            "A count would overflow 64 bits. Use a smaller --window, or --weighting flat."
        )
    return Shard(one.first, *total)
