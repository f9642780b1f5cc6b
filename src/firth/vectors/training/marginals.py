"""The pairs as methods built on PMI need them: common words weighed down, and each word's total."""

from dataclasses import dataclass

import numpy as np

from firth.arrays.dense import Doubles
from firth.runtime.compiling.decorators import kernel
from firth.runtime.parallel import Pool
from firth.vectors.training.run import Run
from firth.vectors.training.tiles import Layout, Tile, Tiles

# As is usual for word2vec. Words above the share SUBSAMPLE of the text are thinned out, and context
# counts are raised to SMOOTHING, which favours the rare ones.
WINDOW, SUBSAMPLE, SMOOTHING = 5, 1e-4, 0.75
# Subsampling drops about half of the words, so that a window reaches twice as far.
WEIGHTED_WINDOW = 2 * WINDOW
# A word that occurs no more often than this is never thinned. Chosen by hand.
_NEVER_THINNED = 100


@dataclass(frozen=True)
class Marginals:
    """By row of the layout."""

    tiles: Tiles
    totals: Doubles
    tokens: int

    @classmethod
    def of(cls, tiles: Tiles, tokens: int, pool: Pool) -> "Marginals":
        totals = np.zeros(tiles.layout.size)
        tiles.visit(pool, lambda tile, _: _add_totals(tile, totals))
        return cls(tiles, totals, tokens)

    @classmethod
    def counted(cls, run: Run) -> "Marginals":
        """Each pair weighs the chance that subsampling would keep it, which adds no noise.

        Counts that were subsampled, or are asked to be, are taken as they are.
        """
        # A small corpus, or one with few words, can't spare as much.
        share = max(SUBSAMPLE, _NEVER_THINNED / max(run.tokens, 1), 1 / run.words)
        share = float(f"{min(share, 1):.2g}")
        layout = Layout.wide(run.words, run.tokens, run.recipe.in_runs)
        if run.counting.subsample or run.options.subsample is not None:
            tiles = run.tiles(layout, WINDOW)
        elif run.recipe.subsamples and not run.from_counts:
            tiles = run.tiles(layout, WINDOW, share)
        else:
            counts = np.maximum(run.vocabulary.counts, 1)
            kept = np.sqrt(share * counts.sum() / counts).clip(max=1)
            # The words that are left stand closer together, and so weigh more.
            factors = kept / np.sqrt(kept @ counts / counts.sum())
            tiles = run.tiles(layout, WEIGHTED_WINDOW, factors=factors.astype(np.float32))
            run.settings |= {"subsample": share, "subsample_by": "weight"}
        return cls.of(tiles, run.tokens, run.pool)

    def evidence(self) -> Doubles:
        """The corpus's tokens, shared out as the pairs are: how much is known of each word."""
        return self.tokens * self.shares(1)

    def shares(self, power: float) -> Doubles:
        """The chance of each word as a context, with its total raised to `power`."""
        raised = self.totals**power
        chances: Doubles = raised / raised.sum()
        return chances


@kernel
def _add_totals(tile: Tile, totals: Doubles) -> None:
    for pair in tile.pairs:
        i, j = tile.first_i + pair.i, tile.first_j + pair.j
        count = np.exp(pair.log)
        totals[i] += count
        totals[j] += count * (i != j)
