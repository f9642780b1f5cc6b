"""GloVe's parameters, and one pass of training over the tiles."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from firth.parallel import Pool
from firth.simd import aligned_zeros, padded
from firth.vectors.glove.kernel import BIASES, NORMS, STATE, SUMS, Floats, Longs, trainer
from firth.vectors.glove.tiles import Layout, Round, Tiles

_VALUES_PER_CALL = 2**27


class Model:
    """`vectors[row]` is a word's w and c, and `state[row]` its scalars; see `Layout.rows`."""

    def __init__(self, layout: Layout, dim: int, seed: int) -> None:
        self.dim, self.rows = dim, layout.rows()
        size = layout.blocks * layout.block_rows
        self.vectors, self.state = aligned_zeros(size, 2, padded(dim)), aligned_zeros(size, STATE)
        self.state[:, SUMS] = 1
        random = np.random.default_rng(seed)
        for start in range(0, size, layout.block_rows):
            block = slice(start, start + layout.block_rows)
            values = (random.random((layout.block_rows, 2, dim + 1), np.float32) - 0.5) / dim
            self.vectors[block, :, :dim] = values[..., :dim]
            self.state[block, BIASES] = values[..., dim]

    @staticmethod
    def size(words: int, dim: int) -> int:
        """Its bytes, and those of the word vectors that come of it."""
        return 4 * words * (2 * padded(dim) + STATE + dim)

    def word_vectors(self, words: slice | Longs = slice(None)) -> Floats:
        """The mean of w and c."""
        rows = self.rows[words]
        mean = np.empty((len(rows), self.dim), np.float32)
        for start in range(0, len(rows), 4096):
            both = self.vectors[rows[start : start + 4096], :, : self.dim]
            mean[start : start + 4096] = (both[:, 0] + both[:, 1]) / 2
        return mean

    def is_finite(self) -> bool:
        """A vector that is not finite has a norm that is not."""
        self._refresh_norms()
        return bool(np.isfinite(self.state).all())

    def rates(self, learning_rate: float, factor: float) -> tuple[float, float, float]:
        """The step, and how fast the AdaGrad sums of vectors and of biases grow."""
        growth = learning_rate * learning_rate
        return factor * learning_rate, growth / self.dim, growth

    def epoch(
        self,
        tiles: Tiles,
        order: list[int],
        learning_rate: float,
        factor: float,
        pool: Pool,
        advance: Callable[[int], None],
    ) -> float:
        """Train the rounds in `order`, with every step scaled by `factor`. Returns the loss."""
        self._refresh_norms()
        width = self.vectors.shape[2]
        train = trainer(width)
        rates = self.rates(learning_rate, factor)

        def run(task: tuple[Round, int, int]) -> list[float]:
            tiles_of_round, first, stop = task
            edges, losses = tiles_of_round.edges[first : stop + 1], np.empty(stop - first)
            pairs, rows = (
                tiles_of_round.pairs.get(edges[0], edges[-1]),
                tiles_of_round.rows[first:stop],
            )
            train(pairs, edges - edges[0], rows, self.vectors, self.state, rates, losses)
            return list(losses.tolist())

        losses: list[float] = []
        for number in order:
            current = tiles.rounds[number]
            size, count = len(current.pairs), len(current.rows)
            calls = min(
                count, pool.threads * (1 + size * width // (pool.threads * _VALUES_PER_CALL))
            )
            cuts = pairwise(count * call // calls for call in range(calls + 1))
            for part in pool.run(run, [(current, first, stop) for first, stop in cuts]):
                losses += part
            advance(2 * size)
        return float(np.sum(losses)) / 2 / tiles.pairs

    def _refresh_norms(self) -> None:
        """The kernel only tracks them, and rounding would build up."""
        with np.errstate(over="ignore", invalid="ignore"):
            self.state[:, NORMS] = np.einsum("rhk,rhk->rh", self.vectors, self.vectors)
