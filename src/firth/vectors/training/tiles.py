"""The pairs, cut into tiles that threads can train side by side with the same result.

Word i lies in block i mod B. A tile holds the pairs between two blocks, and a round is a set of
tiles that share no block, as in a round-robin tournament. A tile's rows stay in the cache.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs
from firth.arrays.ragged import Ragged, starts_of
from firth.counts.shard import Shard
from firth.counts.tokens.kernels import random_bits
from firth.runtime.compiling.decorators import inlined, kernel
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.simd import padded
from firth.runtime.workspace import SpilledArray, SpillFile, Workspace, check_disk

PAIR = np.dtype([("i", np.uint16), ("j", np.uint16), ("log", np.float32), ("weight", np.float32)])
"""Two rows, each counted from the start of its block; ln x; and GloVe's weight f(x)."""
_MOST_ROWS = 2**16

# These decide the order of training, and so the result. Two blocks of this size should fit in the
# L2 cache, and a run of this many pairs stays together in the shuffle. Chosen by hand.
_BLOCK_BYTES, _FEWEST_BLOCKS, _MOST_BLOCKS, _RUN = 600_000, 16, 128, 256
# The least that a wide layout leaves to a tile and to a block. Tuned with blend; see `training`.
_TOKENS_PER_WIDE_TILE, _FEWEST_WIDE_ROWS = 15_000, 1000
# The memory's shares for pairs, beyond which they go to disk, and its bytes for each shard that is
# being sorted. Chosen by hand.
_UNSORTED_SHARE, _SORTED_SHARE, _BYTES_PER_THREAD = 0.15, 0.4, 250 * 10**6


class Layout(NamedTuple):
    """Where each word's row is. It never follows the threads or the memory."""

    words: int
    blocks: int

    @classmethod
    def of(cls, words: int, dim: int) -> "Layout":
        """Many small tiles, whose rows stay in the cache."""
        blocks, wanted = _FEWEST_BLOCKS, min(_MOST_BLOCKS, words * 8 * padded(dim) / _BLOCK_BYTES)
        while blocks < wanted or words > blocks * _MOST_ROWS:
            blocks *= 2
        return cls(words, blocks)

    @classmethod
    def wide(cls, words: int, tokens: int) -> "Layout":
        """Few large tiles: negative sampling finds its negatives in a tile, and needs a choice."""
        most = min(_MOST_BLOCKS, words / _FEWEST_WIDE_ROWS, (tokens / _TOKENS_PER_WIDE_TILE) ** 0.5)
        blocks = 1
        while 2 * blocks <= most or words > blocks * _MOST_ROWS:
            blocks *= 2
        return cls(words, blocks)

    @property
    def size(self) -> int:
        """How many rows there are. A few belong to no word."""
        return self.blocks * self.block_rows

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


class Tile(NamedTuple):
    """Its pairs, and the first rows of their two blocks."""

    pairs: NDArray[Any]
    first_i: int
    first_j: int


class TileSet(NamedTuple):
    """Tile t is `pairs[starts[t] : starts[t + 1]]`, between the blocks at the rows `firsts[t]`."""

    pairs: SpilledArray
    starts: Longs
    firsts: Longs

    def take(self, first: int, stop: int) -> Ragged:
        """These tiles' pairs, read from disk if need be."""
        starts = self.starts[first : stop + 1]
        return Ragged(starts - starts[0], self.pairs.get(starts[0], starts[-1]))

    def visit(self, pool: Pool, function: Callable[..., object], *arguments: object) -> None:
        """Call `function(tile, *arguments)` for all tiles at once. They must be one round."""

        def call(t: int) -> None:
            function(Tile(self.take(t, t + 1).values, *self.firsts[t].tolist()), *arguments)

        pool.run(call, np.flatnonzero(np.diff(self.starts)).tolist())


class Tiles(NamedTuple):
    layout: Layout
    rounds: list[TileSet]
    pairs: int
    """The cells of the whole symmetric matrix."""


class LossWeights(NamedTuple):
    """f(x) = min(1, (x / x_max)^alpha), where x is a shard's sum divided by `scale`.

    With `factors`, x is also multiplied by that of each of its two words.
    """

    scale: int
    x_max: float
    alpha: float
    factors: Floats | None = None

    def __call__(self, shard: Shard) -> tuple[Floats, Floats]:
        """ln x and f(x)."""
        x = shard.sums.astype(np.float32)
        x /= np.float32(self.scale)
        if self.factors is not None:
            x *= self.factors.take(shard.columns)
            x *= self.factors[shard.first : shard.stop].repeat(np.diff(shard.starts))
        logs = np.log(x, out=x)
        weights = logs - np.float32(np.log(self.x_max))
        np.minimum(weights, 0, out=weights)
        weights *= np.float32(self.alpha)
        return logs, np.exp(weights, out=weights)


def make_tiles(
    shards: Iterable[Shard],
    layout: Layout,
    weighting: LossWeights,
    seed: int,
    pool: Pool,
    workspace: Workspace,
) -> Tiles:
    """Sort each shard's pairs by tile, then gather each round from all shards and shuffle it."""
    ahead = min(pool.threads, max(1, workspace.memory // _BYTES_PER_THREAD))
    rounds = layout.rounds()
    sort = _sorter(layout, weighting, workspace.spill_file(_UNSORTED_SHARE))
    pieces, cells = zip(*pool.map(sort, shards, ahead), strict=True)
    size = PAIR.itemsize * sum(len(piece.pairs) for piece in pieces)
    on_disk = size - int(workspace.memory * _SORTED_SHARE)
    check_disk(workspace.folder, on_disk, "The shuffled pairs", "name another folder with --tmp")
    spill_file, first_tiles = workspace.spill_file(_SORTED_SHARE), starts_of([*map(len, rounds)])

    def gather(number: int) -> TileSet:
        first, stop = first_tiles[number : number + 2].tolist()
        starts = np.sum([each.starts[first : stop + 1] - each.starts[first] for each in pieces], 0)
        pairs, ends = np.empty(starts[-1], PAIR), starts[:-1].copy()
        for piece in pieces:
            _append(piece.take(first, stop), ends, pairs)
        _shuffle(Ragged(starts, pairs), seed, first, _RUN)
        return TileSet(spill_file.keep(pairs), starts, rounds[number] * layout.block_rows)

    done = []
    with progress("Shuffling", len(rounds), "rounds") as advance:
        for finished in pool.map(gather, range(len(rounds)), 2 * ahead):
            done.append(finished)
            advance(1)
    return Tiles(layout, done, sum(cells))


def _sorter(
    layout: Layout, weighting: LossWeights, spill_file: SpillFile
) -> Callable[[Shard], tuple[TileSet, int]]:
    """It gives a shard's pairs in order of tile, and its number of cells."""
    blocks = np.concatenate(layout.rounds())
    (left, right), firsts = blocks.T.copy(), blocks * layout.block_rows
    tile_of = np.empty((layout.blocks, layout.blocks), np.int32)
    tile_of[right, left] = tile_of[left, right] = np.arange(len(blocks))

    def sort(shard: Shard) -> tuple[TileSet, int]:
        tiles = Ragged(np.zeros(len(blocks) + 1, np.int64), np.empty(len(shard.columns), PAIR))
        cells = shard.cells.pattern
        _distribute(shard.first, cells, weighting(shard), tile_of, left, tiles)
        return TileSet(spill_file.keep(tiles.values), tiles.starts, firsts), shard.pairs

    return sort


@kernel
def _distribute(
    first: int,
    cells: Ragged,
    values: tuple[Floats, Floats],
    tile_of: Any,
    leading: Longs,
    out: Ragged,
) -> None:
    """A counting sort by tile. Each pair names first the word in its tile's `leading` block."""
    (starts, columns), (logs, weights), (edges, pairs) = cells, values, out
    mask = len(tile_of) - 1
    shift = int(np.log2(len(tile_of)) + 0.5)
    for row in range(first, first + len(starts) - 1):
        tiles = tile_of[row & mask]
        for column in columns[starts[row - first] : starts[row - first + 1]]:
            edges[np.uint64(tiles[column & mask] + 1)] += 1
    for edge in range(1, len(edges)):
        edges[edge] += edges[edge - 1]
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
def _append(tiles: Ragged, ends: Longs, pairs: NDArray[Any]) -> None:
    """Copy each tile to its place `ends[tile]` in `pairs`, and move that on."""
    cuts, piece = tiles
    for tile in range(len(ends)):
        for place in range(cuts[tile], cuts[tile + 1]):
            pairs[np.uint64(ends[tile] + place - cuts[tile])] = piece[np.uint64(place)]
        ends[tile] += cuts[tile + 1] - cuts[tile]


@kernel
def _shuffle(tiles: Ragged, seed: int, first_tile: int, run: int) -> None:
    """Shuffle runs of pairs, and the pairs within each run.

    A run comes from a few rows, which then stay in the nearest cache.
    """
    edges, pairs = tiles
    for tile in range(len(edges) - 1):
        source, place = pairs[edges[tile] : edges[tile + 1]].copy(), edges[tile]
        key = int(np.int64(random_bits(seed, first_tile + tile)))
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
    bits = random_bits(seed, position) >> np.uint64(32)
    return np.int64(bits * np.uint64(limit) >> np.uint64(32))
