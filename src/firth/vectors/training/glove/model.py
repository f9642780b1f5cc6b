"""GloVe's parameters, and one pass of training over the tiles."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from firth.arrays.dense import Doubles, Floats, Longs
from firth.runtime.parallel import Pool
from firth.runtime.simd import aligned_zeros, padded
from firth.vectors.training.glove.kernel import (
    BIASES,
    NORMS,
    STATE,
    SUMS,
    Parameters,
    Rates,
    trainer,
)
from firth.vectors.training.pretrained import Pretrained
from firth.vectors.training.tiles import Tiles, TileSet

# A call of the kernel takes about this many pairs × dimensions, so that Ctrl-C is soon heard.
_VALUES_PER_CALL = 2**27
# An AdaGrad sum so large that no step moves the vector.
_FROZEN = 1e30
# In Stanford's program the AdaGrad sums grow so slowly that a rare word's steps never change. These
# multiply its step and the growth of its two sums: steps start longer, and soon shrink. Tuned.
_LONG_STEPS = 5, 400, 1200


class GloveModel:
    """A word's parameters are in its row of `rows`."""

    def __init__(
        self, tiles: Tiles, dim: int, seed: int, pool: Pool, pretrained: Pretrained | None = None
    ) -> None:
        self.tiles, self.dim, self.pretrained, self._pool = tiles, dim, pretrained, pool
        self.rows = tiles.layout.rows()
        size, block_rows = tiles.layout.size, tiles.layout.block_rows
        vectors, state = aligned_zeros(size, 2, padded(dim)), aligned_zeros(size, STATE)
        self._parameters, random = Parameters(vectors, state), np.random.default_rng(seed)
        state[:, SUMS] = 1
        for start in range(0, size, block_rows):
            values = (random.random((block_rows, 2, dim + 1), np.float32) - 0.5) / dim
            vectors[start : start + block_rows, :, :dim] = values[..., :dim]
            state[start : start + block_rows, BIASES] = values[..., dim]
        if pretrained:
            old, hold = self.rows[pretrained.old], pretrained.hold
            vectors[old, :, :dim] = pretrained.targets()[:, None]
            # A held word starts with a large AdaGrad sum, which shortens its every step.
            state[old, :2] = _FROZEN if hold == 1 else (1 - hold) ** -2

    @staticmethod
    def values_per_word(dim: int) -> int:
        """Its own, and those of the word vector that comes of it."""
        return 2 * padded(dim) + STATE + dim

    def parameters(self) -> Parameters:
        """They may be changed in place."""
        return self._parameters

    def word_vectors(self, words: slice | Longs = slice(None)) -> Floats:
        """The mean of w and c."""
        rows = self.rows[words]
        mean = np.empty((len(rows), self.dim), np.float32)
        for start in range(0, len(rows), 4096):
            both = self.parameters().vectors[rows[start : start + 4096], :, : self.dim]
            mean[start : start + 4096] = (both[:, 0] + both[:, 1]) / 2
        return mean

    def pull_to_pretrained(self) -> None:
        """Take each pretrained word the share `hold` of the way back."""
        if pretrained := self.pretrained:
            old = np.flatnonzero(pretrained.old)
            shift = np.float32(pretrained.hold) * (pretrained.targets() - self.word_vectors(old))
            self.parameters().vectors[self.rows[old], :, : self.dim] += shift[:, None]

    def is_finite(self) -> bool:
        """A vector that is not finite has a norm that is not."""
        self._refresh_norms()
        return bool(np.isfinite(self._parameters.state).all())

    def rates(self, learning_rate: float, factor: float = 1.0, short_steps: bool = False) -> Rates:
        """A schedule's `factor` scales the steps, and not the AdaGrad sums."""
        step, of_vector, of_bias = (1, 1, 1) if short_steps else _LONG_STEPS
        growth = learning_rate * learning_rate
        growths = of_vector * growth / self.dim, of_bias * growth
        # Long steps would overshoot and diverge, so they may be cut, down to the short ones.
        return Rates(step * factor * learning_rate, *growths, most_cut=float(step))

    def epoch(self, order: list[int], rates: Rates, advance: Callable[[int], None]) -> float:
        """Train the rounds in `order`. Returns the loss: half the mean of the terms."""
        self._refresh_norms()
        width, threads, losses = padded(self.dim), self._pool.threads, []
        train = trainer(width)

        def train_some(tiles: TileSet, cut: tuple[int, int]) -> Doubles:
            firsts, of_tiles = tiles.firsts[slice(*cut)], np.empty(cut[1] - cut[0])
            train(tiles.take(*cut), firsts, self._parameters, rates, of_tiles)
            return of_tiles

        for tiles in (self.tiles.rounds[number] for number in order):
            size, count = len(tiles.pairs), len(tiles.firsts)
            calls = min(count, threads * (1 + size * width // (threads * _VALUES_PER_CALL)))
            cuts = pairwise(count * call // calls for call in range(calls + 1))
            losses += self._pool.run(partial(train_some, tiles), cuts)
            advance(2 * size)
        return float(np.concatenate(losses).sum()) / 2 / self.tiles.pairs

    def _refresh_norms(self) -> None:
        """The kernel only tracks them, and rounding would build up."""
        vectors, state = self._parameters
        with np.errstate(over="ignore", invalid="ignore"):
            state[:, NORMS] = np.einsum("rhk,rhk->rh", vectors, vectors)
