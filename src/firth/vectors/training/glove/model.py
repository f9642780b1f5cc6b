"""GloVe's parameters, and one pass of training over the tiles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Floats, Longs
from firth.runtime.parallel import Pool
from firth.runtime.simd import aligned_zeros
from firth.vectors.training.glove.kernel import (
    BIASES,
    NORMS,
    SUMS,
    Parameters,
    Rates,
    row_width,
    trainer,
)
from firth.vectors.training.pretrained import Pretrained
from firth.vectors.training.tiles import Tile, Tiles

# After so many pairs, the norm of a run's word is worked out anew. Chosen by hand.
_LONGEST_RUN = 64
# An AdaGrad sum so large that no step moves the vector.
_FROZEN = 1e30


class _Steps(NamedTuple):
    """What multiplies the step of Stanford's program, and the growth of its two AdaGrad sums.

    There the sums grow so slowly that a rare word's steps never change.
    """

    step: float
    vector_growth: float
    bias_growth: float
    rising_epochs: int = 1
    """For so many epochs, the growth is also multiplied by the cube of the epoch's number."""


_SHORT_STEPS = _Steps(1, 1, 1)
# They start long, and soon shrink. Tuned (see `training`), and checked on a fifth of that text and
# on arXiv's.
_LONG_STEPS = _Steps(20, 800, 16_000, rising_epochs=5)
# A common word has many steps, which may be shorter. So with long steps the sums of the first
# `_COMMON` words start at this, and those of the others in inverse proportion to their rank.
# Tuned with `_LONG_STEPS`.
_FIRST_SUM, _COMMON = 16, 1000
# For shuffled tiles, which only checkpoints of earlier releases ask for.
_SHUFFLED_STEPS = _Steps(5, 400, 1200)


class GloveModel:
    """A word's parameters are in its row of `rows`."""

    def __init__(
        self, tiles: Tiles, dim: int, seed: int, pool: Pool, pretrained: Pretrained | None = None
    ) -> None:
        self.tiles, self.dim, self.pretrained, self._pool = tiles, dim, pretrained, pool
        self.rows = tiles.layout.rows()
        size, block_rows = tiles.layout.size, tiles.layout.block_rows
        self._table = aligned_zeros(size, row_width(dim))
        (vectors, state), random = Parameters.of(self._table, dim), np.random.default_rng(seed)
        state[:, SUMS] = 1
        for start in range(0, size, block_rows):
            values = (random.random((block_rows, 2, dim + 1), np.float32) - 0.5) / dim
            vectors[start : start + block_rows] = values[..., :dim]
            state[start : start + block_rows, BIASES] = values[..., dim]
        if not pretrained:
            first_sums = _FIRST_SUM * _COMMON / np.arange(1, len(self.rows) + 1)
            state[self.rows, SUMS] = first_sums.clip(1, _FIRST_SUM)[:, None]
        else:
            old, hold = self.rows[pretrained.old], pretrained.hold
            vectors[old] = pretrained.targets()[:, None]
            # A held word starts with a large AdaGrad sum, which shortens its every step.
            state[old, :2] = _FROZEN if hold == 1 else (1 - hold) ** -2
        self._refresh_norms()

    @staticmethod
    def values_per_word(dim: int) -> int:
        """Its own, and those of the word vector that comes of it."""
        return row_width(dim) + dim

    def table(self) -> Floats:
        """The rows, which may be changed in place."""
        return self._table

    def parameters(self) -> Parameters:
        return Parameters.of(self.table(), self.dim)

    def word_vectors(self, words: slice | Longs = slice(None)) -> Floats:
        """The mean of w and c."""
        rows = self.rows[words]
        mean = np.empty((len(rows), self.dim), np.float32)
        for start in range(0, len(rows), 4096):
            both = self.parameters().vectors[rows[start : start + 4096]]
            mean[start : start + 4096] = (both[:, 0] + both[:, 1]) / 2
        return mean

    def pull_to_pretrained(self) -> None:
        """Take each pretrained word the share `hold` of the way back."""
        if pretrained := self.pretrained:
            old = np.flatnonzero(pretrained.old)
            shift = np.float32(pretrained.hold) * (pretrained.targets() - self.word_vectors(old))
            self.parameters().vectors[self.rows[old]] += shift[:, None]

    def is_finite(self) -> bool:
        """A vector that is not finite has a norm that is not."""
        return bool(np.isfinite(self.parameters().state).all())

    def rates(
        self, learning_rate: float, epoch: int, factor: float = 1.0, short_steps: bool = False
    ) -> Rates:
        """Epochs count from 1. A schedule's `factor` scales the steps, and not the AdaGrad sums."""
        long_steps = _LONG_STEPS if self.tiles.layout.in_runs else _SHUFFLED_STEPS
        step, of_vector, of_bias, rising_epochs = _SHORT_STEPS if short_steps else long_steps
        growth = learning_rate * learning_rate * min(epoch, rising_epochs) ** 3
        growths = of_vector * growth / self.dim, of_bias * growth
        # Long steps would overshoot and diverge, so they may be cut, down to the short ones.
        return Rates(step * factor * learning_rate, *growths, most_cut=float(step))

    def epoch(self, order: list[int], rates: Rates, advance: Callable[[int], None]) -> float:
        """Train the rounds in `order`. Returns the loss: half the mean of the terms."""
        if self.pretrained:  # which are pulled back between epochs
            self._refresh_norms()
        train = trainer(row_width(self.dim))
        longest_run = _LONGEST_RUN if self.tiles.layout.in_runs else 1

        def visit(tile: Tile, _: int) -> float:
            loss = train(tile, self._table, rates, longest_run)
            advance(2 * len(tile.pairs))
            return loss

        return sum(self.tiles.visit(self._pool, visit, order)) / 2 / self.tiles.pairs

    def _refresh_norms(self) -> None:
        """The CPU's kernel tracks them, and nothing else does."""
        vectors, state = Parameters.of(self._table, self.dim)
        with np.errstate(over="ignore", invalid="ignore"):
            state[:, NORMS] = np.einsum("rhk,rhk->rh", vectors, vectors)
