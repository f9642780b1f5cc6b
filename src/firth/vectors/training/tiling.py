"""Turn shards of counts into tiles of weighted pairs."""

from collections.abc import Callable, Iterable
from itertools import pairwise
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
from firth.runtime.workspace import SpillFile, Workspace, check_disk
from firth.vectors.training.tiles import PAIR, Layout, Tiles, TileSet

# The memory's shares for pairs, beyond which they go to disk, and its bytes for each shard that is
# being sorted. Chosen by hand.
_UNSORTED_SHARE, _SORTED_SHARE, _BYTES_PER_THREAD = 0.15, 0.4, 150 * 10**6
# Pairs that stay together in a shuffle, which decides the result, and cells that are weighed at
# once, few enough to stay in the cache. Chosen by hand.
_GROUP, _CELLS_AT_ONCE = 256, 2**16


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
    """Sort each shard's pairs by tile, then gather each round from all shards."""
    ahead = workspace.threads(pool.threads, _BYTES_PER_THREAD)
    rounds = layout.rounds()
    sort = _sorter(layout, weighting, workspace.spill_file(_UNSORTED_SHARE))
    pieces, cells = zip(*pool.map(sort, shards, ahead), strict=True)
    size = PAIR.itemsize * sum(len(piece.pairs) for piece in pieces)
    on_disk = size - int(workspace.memory * _SORTED_SHARE)
    check_disk(workspace.folder, on_disk, "The sorted pairs", "name another folder with --tmp")
    spill_file, first_tiles = workspace.spill_file(_SORTED_SHARE), starts_of([*map(len, rounds)])

    def gather(number: int) -> TileSet:
        first, stop = first_tiles[number : number + 2].tolist()
        starts = np.sum([each.starts[first : stop + 1] - each.starts[first] for each in pieces], 0)
        pairs, ends = np.empty(starts[-1], PAIR), starts[:-1].copy()
        for piece in pieces:
            _append(piece.take(first, stop), ends, pairs)
        if not layout.in_runs:
            _shuffle(Ragged(starts, pairs), seed, first, _GROUP)
        return TileSet(spill_file.keep(pairs), starts, rounds[number] * layout.block_rows)

    done = []
    with progress("Tiling", len(rounds), "rounds") as advance:
        for finished in pool.map(gather, range(len(rounds)), 2 * ahead):
            done.append(finished)
            advance(1)
    return Tiles(layout, done, sum(cells))


def _sorter(
    layout: Layout, weighting: LossWeights, spill_file: SpillFile
) -> Callable[[Shard], tuple[TileSet, int]]:
    """It gives a shard's pairs in order of tile, and its number of cells."""
    blocks = np.concatenate(layout.rounds())
    (left, right), firsts = blocks.T, blocks * layout.block_rows
    # For a row's block and a column's: twice their tile, and 1 more if the row's is its second.
    halves = np.empty((layout.blocks, layout.blocks), np.uint32)
    halves[right, left] = 2 * np.arange(len(blocks)) + 1
    halves[left, right] = 2 * np.arange(len(blocks))
    # With a tile's halves apart, each has only one block's common words to keep in the cache.
    bins = halves if layout.in_runs else halves & ~np.uint32(1)

    def sort(shard: Shard) -> tuple[TileSet, int]:
        """A counting sort."""
        sizes, pairs = np.zeros(2 * len(blocks), np.int64), np.empty(len(shard.columns), PAIR)
        _count_bins(shard.first, shard.cells.pattern, bins, sizes)
        starts = starts_of(sizes)
        out = Ragged(starts.copy(), pairs)
        cuts = shard.starts.searchsorted(np.arange(0, len(pairs), _CELLS_AT_ONCE)).tolist()
        for first, stop in pairwise([*cuts, len(shard.starts) - 1]):
            part = Shard(shard.first + first, *shard.cells.part(slice(first, stop)))
            _distribute(part.first, part.cells.pattern, weighting(part), halves, bins, out)
        return TileSet(spill_file.keep(pairs), starts[::2].copy(), firsts), shard.pairs

    return sort


@kernel
def _count_bins(first: int, cells: Ragged, bins: Any, sizes: Longs) -> None:
    (starts, columns), mask = cells, len(bins) - 1
    for row in range(len(starts) - 1):
        own = bins[(first + row) & mask]
        for cell in range(starts[row], starts[row + 1]):
            sizes[own[np.uint64(columns[np.uint64(cell)] & mask)]] += 1


@kernel
def _distribute(
    first: int, cells: Ragged, values: tuple[Floats, Floats], halves: Any, bins: Any, out: Ragged
) -> None:
    """Append each pair to its bin. It names first the word in its tile's first block."""
    (starts, columns), (logs, weights), (ends, pairs) = cells, values, out
    mask, shift = len(bins) - 1, int(np.log2(len(bins)) + 0.5)
    for row in range(first, first + len(starts) - 1):
        own_halves, own_bins = halves[row & mask], bins[row & mask]
        for cell in range(np.uint64(starts[row - first]), np.uint64(starts[row - first + 1])):
            column = columns[cell]
            block = np.uint64(column & mask)
            pair, is_second = pairs[np.uint64(ends[own_bins[block]])], own_halves[block] & 1
            ends[own_bins[block]] += 1
            pair.i = (column if is_second else row) >> shift
            pair.j = (row if is_second else column) >> shift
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
def _shuffle(tiles: Ragged, seed: int, first_tile: int, group: int) -> None:
    """Shuffle groups of pairs, and the pairs within each group.

    A group comes from a few rows, which then stay in the nearest cache.
    """
    edges, pairs = tiles
    for tile in range(len(edges) - 1):
        source, place = pairs[edges[tile] : edges[tile + 1]].copy(), edges[tile]
        key = int(np.int64(random_bits(seed, first_tile + tile)))
        order = np.zeros(-(-len(source) // group), np.int64)
        for count in range(len(order)):
            other = _below(count + 1, key, -1 - count)
            order[count], order[other] = order[other], count
        for number in order:
            start = int(number) * group
            for count in range(min(group, len(source) - start)):
                taken = np.uint64(place + _below(count + 1, key, start + count))
                pairs[np.uint64(place + count)] = pairs[taken]
                pairs[taken] = source[np.uint64(start + count)]
            place += min(group, len(source) - start)


@inlined
def _below(limit: int, seed: int, position: int) -> np.int64:
    bits = random_bits(seed, position) >> np.uint64(32)
    return np.int64(bits * np.uint64(limit) >> np.uint64(32))
