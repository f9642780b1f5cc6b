"""The tiles' pairs in the order that a GPU needs, and how many warps may train them at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import Ragged
from firth.runtime.compiling.decorators import kernel
from firth.runtime.parallel import Pool
from firth.vectors.training.tiles import Tiles, TileSet

PAIR = np.dtype(
    [("i", np.int32), ("j", np.int32), ("log", np.float32), ("weight", np.float32)], align=True
)
"""The rows of the rarer word and of the commoner; ln x; and f(x)."""

# Chosen by hand, with no GPU to time them on: the pairs that a warp takes at once, the pairs of a
# launch, and the fewest launches in an epoch.
CHUNK, _BATCH, _FEWEST_BATCHES = 32, 2**22, 16
# See `most_warps`. With these, the emulation in the tests keeps within 2% of the CPU's loss.
_CROWD, _WORDS_PER_WARP = 6, 8


def most_warps(tiles: Tiles) -> int:
    """So many that a word which occurs with every other is held by `_CROWD` warps on average.

    Steps that are worked out from the same old row add up, and too many would overshoot.
    """
    words = tiles.layout.words
    return max(1, min(_CROWD * tiles.pairs // 2 // words, words // _WORDS_PER_WARP))


def _grouped(tiles: Tiles) -> list[list[TileSet]]:
    """The rounds of each batch: enough that a launch's idle end is a small part of it."""
    rounds = len(tiles.rounds)
    wanted = max(_FEWEST_BATCHES, -(-tiles.pairs // 2 // _BATCH))
    size = max(1, rounds // wanted)
    return [tiles.rounds[first : first + size] for first in range(0, rounds, size)]


def batch_sizes(tiles: Tiles) -> list[int]:
    return [sum(len(each.pairs) for each in rounds) for rounds in _grouped(tiles)]


def batches(
    tiles: Tiles, seed: int, pool: Pool, advance: Callable[[int], None]
) -> Iterator[Ragged]:
    """Each is one launch, and a warp takes one row of it at a time. A word leads one run a round.

    The words take their turns in a random order, so that the warps at work are spread over all
    tiles, and in the same order in each round, so that a word's runs are far apart in time.
    """
    turns = np.random.default_rng(seed).permutation(tiles.layout.size)

    def arranged(rounds: list[TileSet]) -> Ragged:
        ends = np.cumsum([len(each.pairs) for each in rounds])
        pairs = np.empty(ends[-1], PAIR)
        for each, part in zip(rounds, np.split(pairs, ends[:-1]), strict=True):
            _sort_into_runs(Ragged(each.starts, each.pairs.get()), each.firsts, turns, part)
        return Ragged(_chunk_starts(pairs), pairs)

    for batch in pool.map(arranged, _grouped(tiles), 2):
        yield batch
        advance(2 * len(batch.values))


@kernel
def _sort_into_runs(tiles: Ragged, blocks: Longs, turns: Longs, target: NDArray[Any]) -> None:
    """A counting sort by the rarer word's turn, with a word's pair with itself first."""
    ends = np.zeros(2 * len(turns) + 1, np.int64)
    for placing in (False, True):
        for tile in range(len(blocks)):
            for pair in tiles.values[tiles.starts[tile] : tiles.starts[tile + 1]]:
                i, j = blocks[tile, 0] + pair.i, blocks[tile, 1] + pair.j
                if pair.i < pair.j:
                    i, j = j, i
                key = 2 * turns[i] + (i != j)
                if placing:
                    placed = target[ends[key]]
                    placed.i, placed.j, placed.log, placed.weight = i, j, pair.log, pair.weight
                ends[key + (not placing)] += 1
        if not placing:
            ends = np.cumsum(ends)


@kernel
def _chunk_starts(pairs: NDArray[Any]) -> Longs:
    """A chunk is CHUNK pairs, and the rest of the run that they end in."""
    starts, count = np.zeros(len(pairs) // CHUNK + 2, np.int64), 0
    while starts[count] < len(pairs):
        stop = min(starts[count] + CHUNK, len(pairs))
        while stop < len(pairs) and pairs[stop].i == pairs[stop - 1].i:
            stop += 1
        count += 1
        starts[count] = stop
    return starts[: count + 1]
