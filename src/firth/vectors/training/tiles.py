"""The pairs, cut into tiles that threads can train side by side with the same result.

Word i lies in block i mod B. A tile holds the pairs between two blocks, and a round is a set of
tiles that share no block, as in a round-robin tournament. A tile's rows stay in the cache.
Within a tile, the pairs that share their rarer word stand together, as a *run*.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Event, Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import Ragged
from firth.runtime.compiling.decorators import inlined
from firth.runtime.parallel import Pool, Result
from firth.runtime.simd import padded
from firth.runtime.workspace import SpilledArray

PAIR = np.dtype([("i", np.uint16), ("j", np.uint16), ("log", np.float32), ("weight", np.float32)])
"""Two rows, each counted from the start of its block; ln x; and GloVe's weight f(x)."""
_MOST_ROWS = 2**16

# These decide the order of training, and so the result. Two blocks of this size should fit in the
# L2 cache. Chosen by hand.
_BLOCK_BYTES, _FEWEST_BLOCKS, _MOST_BLOCKS = 600_000, 16, 128
# The least that a wide layout leaves to a tile and to a block. Tuned with blend; see `training`.
_TOKENS_PER_WIDE_TILE, _FEWEST_WIDE_ROWS = 15_000, 1000


class Layout(NamedTuple):
    """Where each word's row is. It never follows the threads or the memory."""

    words: int
    blocks: int
    in_runs: bool = True
    """If not, a tile's pairs are shuffled, as the checkpoints of earlier releases need."""

    @classmethod
    def of(cls, words: int, dim: int, in_runs: bool = True) -> "Layout":
        """Many small tiles, whose rows stay in the cache."""
        # In runs, only the commoner words' rows are used again, so blocks may be twice as large.
        block_bytes = _BLOCK_BYTES * (1 + in_runs)
        blocks, wanted = _FEWEST_BLOCKS, min(_MOST_BLOCKS, words * 8 * padded(dim) / block_bytes)
        while blocks < wanted or words > blocks * _MOST_ROWS:
            blocks *= 2
        return cls(words, blocks, in_runs)

    @classmethod
    def wide(cls, words: int, tokens: int, in_runs: bool = True) -> "Layout":
        """Few large tiles: negative sampling finds its negatives in a tile, and needs a choice."""
        most = min(_MOST_BLOCKS, words / _FEWEST_WIDE_ROWS, (tokens / _TOKENS_PER_WIDE_TILE) ** 0.5)
        blocks = 1
        while 2 * blocks <= most or words > blocks * _MOST_ROWS:
            blocks *= 2
        return cls(words, blocks, in_runs)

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


@inlined
def row_at(pairs: NDArray[Any], place: int, side: int) -> Any:
    """A pair's i for side 0, and its j for side 1."""
    pair = pairs[np.uint64(place)]
    return np.int64(pair.j if side else pair.i)


@inlined
def rarer_side(pairs: NDArray[Any], place: int) -> Any:
    """The side of the word whose run starts there."""
    return np.int64(row_at(pairs, place, 1) > row_at(pairs, place, 0))


class TileSet(NamedTuple):
    """Tile t is `pairs[starts[t] : starts[t + 1]]`, between the blocks at the rows `firsts[t]`."""

    pairs: SpilledArray
    starts: Longs
    firsts: Longs

    def take(self, first: int, stop: int) -> Ragged:
        """These tiles' pairs, read from disk if need be."""
        starts = self.starts[first : stop + 1]
        return Ragged(starts - starts[0], self.pairs.get(starts[0], starts[-1]))

    def tile(self, t: int) -> Tile:
        return Tile(self.pairs.get(self.starts[t], self.starts[t + 1]), *self.firsts[t].tolist())


class Tiles(NamedTuple):
    layout: Layout
    rounds: list[TileSet]
    pairs: int
    """The cells of the whole symmetric matrix."""

    def visit(
        self, pool: Pool, function: Callable[[Tile, int], Result], order: Sequence[int] = ()
    ) -> list[Result]:
        """`function(tile, turn)` for each tile with pairs, of the round `order[turn]`, or of all.

        A tile waits only for the earlier ones that share a block with it. So the result is that
        of taking them in turn, and no thread is idle at the end of a round.
        """
        turns, lock, stopped = enumerate(self._turns(order)), Lock(), Event()
        results: dict[int, Result] = {}

        def work(_: int) -> None:
            while not stopped.is_set():
                with lock:
                    taken = next(turns, None)
                if taken is None:
                    return
                number, (read, turn, earlier, done) = taken
                try:
                    tile = read()
                    for each in earlier:
                        each.wait()
                    results[number] = function(tile, turn)
                except BaseException:
                    stopped.set()
                    raise
                finally:
                    done.set()

        try:
            pool.run(work, range(min(pool.threads, self.layout.blocks)))
        finally:
            stopped.set()  # for Ctrl-C
        return [results[number] for number in range(len(results))]

    def _turns(
        self, order: Sequence[int]
    ) -> Iterator[tuple[Callable[[], Tile], int, list[Event], Event]]:
        """How to read each tile, its round's turn, what it waits for, and what it then sets."""
        latest: dict[int, Event] = {}
        for turn, number in enumerate(order or range(len(self.rounds))):
            tiles = self.rounds[number]
            for t in np.flatnonzero(np.diff(tiles.starts)).tolist():
                blocks, done = tiles.firsts[t].tolist(), Event()
                earlier = [latest[block] for block in blocks if block in latest]
                latest |= dict.fromkeys(blocks, done)
                yield partial(tiles.tile, t), turn, earlier, done
