"""The pairs, cut into tiles that threads can train side by side with the same result.

Word i lies in block i mod B. A tile holds the pairs between two blocks, and a round is a set of
tiles that share no block, as in a round-robin tournament. A tile's rows stay in the cache.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.counts.shard import Shard
from firth.counts.stream_kernels import splitmix64
from firth.parallel import Pool
from firth.progress import progress
from firth.simd import inlined, kernel, padded
from firth.storage.workspace import SpilledArray, Workspace, check_disk
from firth.vectors.glove.kernel import PAIR, Floats, Longs

_BLOCK_BYTES = 600_000
_FEWEST_BLOCKS, _MOST_BLOCKS = 16, 128
_MOST_ROWS = 2**16
_RUN = 256
_UNSORTED_SHARE, _SORTED_SHARE, _BYTES_PER_THREAD = 0.15, 0.4, 250 * 10**6


@dataclass(frozen=True)
class Layout:
    """Where each word's row is. It follows the vocabulary and the dimension alone."""

    words: int
    blocks: int

    @classmethod
    def of(cls, words: int, dim: int) -> "Layout":
        blocks, size = _FEWEST_BLOCKS, words * 2 * padded(dim) * 4
        while (
            blocks < _MOST_BLOCKS and size > blocks * _BLOCK_BYTES
        ) or words > blocks * _MOST_ROWS:
            blocks *= 2
        return cls(words, blocks)

    @property
    def block_rows(self) -> int:
        return -(-self.words // self.blocks)

    def rows(self) -> Longs:
        within, block = np.divmod(np.arange(self.words), self.blocks)
        rows: Longs = block * self.block_rows + within
        return rows

    def rounds(self) -> list[Longs]:
        """For each round, the two blocks of each tile. One block stays put and the rest rotate."""
        last = self.blocks - 1
        steps = np.arange(1, self.blocks // 2)
        rounds = [
            np.stack([[turn, *((turn + steps) % last)], [last, *((turn - steps) % last)]], 1)
            for turn in range(last)
        ]
        return [*rounds, np.stack([np.arange(self.blocks)] * 2, 1)]


@dataclass(frozen=True)
class Round:
    """Tile t is `pairs[edges[t] : edges[t + 1]]`, between the blocks that start at `rows[t]`."""

    pairs: SpilledArray
    edges: Longs
    rows: Longs


@dataclass(frozen=True)
class Tiles:
    layout: Layout
    rounds: list[Round]
    pairs: int
    """The cells of the whole symmetric matrix."""
    checksum: int
    """Of the counts, which are integers, and so the same on every machine."""


@dataclass(frozen=True)
class Weighting:
    """f(x) = min(1, (x / x_max)^alpha), where x is a shard's sum divided by `scale`."""

    scale: int
    x_max: float
    alpha: float

    def __call__(self, sums: Longs) -> tuple[Floats, Floats]:
        """ln x and f(x)."""
        logs = np.log(sums.astype(np.float32) / np.float32(self.scale))
        weights = np.minimum(logs - np.float32(np.log(self.x_max)), 0)
        weights *= np.float32(self.alpha)
        return logs, np.exp(weights, out=weights)


class _Piece(NamedTuple):
    """One shard's pairs, in order of tile."""

    kept: SpilledArray
    edges: Longs
    pairs: int
    checksum: int


def make_tiles(
    shards: Iterable[Shard],
    layout: Layout,
    weighting: Weighting,
    seed: int,
    pool: Pool,
    workspace: Workspace,
) -> Tiles:
    rounds = layout.rounds()
    every = np.concatenate(rounds)
    tile_of = np.empty((layout.blocks, layout.blocks), np.int32)
    tile_of[every[:, 1], every[:, 0]] = tile_of[every[:, 0], every[:, 1]] = np.arange(len(every))
    unsorted, spool = workspace.spill_file(_UNSORTED_SHARE), workspace.spill_file(_SORTED_SHARE)
    ahead = min(pool.threads, max(1, workspace.memory // _BYTES_PER_THREAD))

    def by_tile(shard: Shard) -> _Piece:
        pairs, edges = np.empty(len(shard.columns), PAIR), np.zeros(len(every) + 1, np.int64)
        cells = shard.first, shard.starts, shard.columns, *weighting(shard.sums)
        _distribute(*cells, tile_of, every[:, 0].copy(), edges, pairs)
        checksum = zlib.crc32(shard.sums.data, zlib.crc32(shard.columns.data))
        return _Piece(unsorted.keep(pairs), edges, shard.pairs, checksum)

    pieces = list(pool.map(by_tile, shards, ahead))
    piece_edges = np.array([piece.edges for piece in pieces])

    size = PAIR.itemsize * int(piece_edges[:, -1].sum())
    on_disk = size - int(workspace.memory * _SORTED_SHARE)
    check_disk(workspace.folder, on_disk, "The shuffled pairs", "name another folder with --tmp")

    def gathered(turn: tuple[Longs, tuple[int, int]]) -> Round:
        blocks, (first, stop) = turn
        cuts = piece_edges[:, first : stop + 1] - piece_edges[:, first, None]
        edges = cuts.sum(0)
        pairs = np.empty(edges[-1], PAIR)
        ends = edges[:-1].copy()
        for piece, cut in zip(pieces, cuts, strict=True):
            _append(piece.kept.get(piece.edges[first], piece.edges[stop]), cut, ends, pairs)
        _shuffle(pairs, edges, seed, first, _RUN)
        return Round(spool.keep(pairs), edges, blocks * layout.block_rows)

    spans = pairwise(np.cumsum([0, *map(len, rounds)]).tolist())
    done = []
    with progress("Shuffling", len(rounds), "rounds") as advance:
        for finished in pool.map(gathered, zip(rounds, spans, strict=True), 2 * ahead):
            done.append(finished)
            advance(1)
    checksum = zlib.crc32(str([piece.checksum for piece in pieces]).encode())
    return Tiles(layout, done, sum(piece.pairs for piece in pieces), checksum)


@kernel
def _distribute(
    first: int,
    starts: Longs,
    columns: NDArray[np.int32],
    logs: Floats,
    weights: Floats,
    tile_of: NDArray[np.int32],
    leading: Longs,
    edges: Longs,
    pairs: NDArray[Any],
) -> None:
    """A counting sort by tile. Each pair names first the word in its tile's `leading` block."""
    mask = len(tile_of) - 1
    shift = int(np.log2(len(tile_of)) + 0.5)
    for row in range(first, first + len(starts) - 1):
        tiles = tile_of[row & mask]
        for column in columns[starts[row - first] : starts[row - first + 1]]:
            edges[np.uint64(tiles[column & mask] + 1)] += 1
    edges[:] = np.cumsum(edges)
    ends = edges.copy()
    for row in range(first, first + len(starts) - 1):
        tiles = tile_of[row & mask]
        for cell in range(starts[row - first], starts[row - first + 1]):
            column = columns[cell]
            tile = np.uint64(tiles[column & mask])
            pair = pairs[np.uint64(ends[tile])]
            ends[tile] += 1
            leads = leading[tile] == row & mask
            pair.i = (row if leads else column) >> shift
            pair.j = (column if leads else row) >> shift
            pair.log, pair.weight = logs[cell], weights[cell]


@kernel
def _append(piece: NDArray[Any], cuts: Longs, ends: Longs, pairs: NDArray[Any]) -> None:
    for tile in range(len(ends)):
        for place in range(cuts[tile], cuts[tile + 1]):
            pairs[np.uint64(ends[tile] + place - cuts[tile])] = piece[np.uint64(place)]
        ends[tile] += cuts[tile + 1] - cuts[tile]


@kernel
def _shuffle(pairs: NDArray[Any], edges: Longs, seed: int, first_tile: int, run: int) -> None:
    """Shuffle runs of pairs, and the pairs within each run.

    A run comes from a few rows, which then stay in the nearest cache.
    """
    for tile in range(len(edges) - 1):
        source, place = pairs[edges[tile] : edges[tile + 1]].copy(), edges[tile]
        key = int(np.int64(splitmix64(seed, first_tile + tile)))
        order = np.zeros(-(-len(source) // run), np.int64)
        for count in range(len(order)):
            other = _below(count + 1, key, -1 - count)
            order[count], order[other] = order[other], count
        for number in order:
            start = int(number) * run
            for count in range(min(run, len(source) - start)):
                taken = np.uint64(place + _below(count + 1, key, start + count))
                pairs[np.uint64(place + count)] = pairs[taken]
                pairs[taken] = source[np.uint64(start + count)]
            place += min(run, len(source) - start)


@inlined
def _below(limit: int, seed: int, position: int) -> np.int64:
    return np.int64(
        (splitmix64(seed, position) >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)
    )
