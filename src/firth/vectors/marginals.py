"""The pairs as methods built on PMI need them: subsampled, and with each word's total."""

from dataclasses import dataclass

import numpy as np

from firth.errors import warn
from firth.parallel import Pool
from firth.simd import kernel
from firth.vectors.algebra import Doubles
from firth.vectors.run import Run
from firth.vectors.search import Floats
from firth.vectors.tiles import Layout, Tile, Tiles

# As is usual for word2vec. Words above the share SUBSAMPLE of the text are thinned out, and context
# counts are raised to SMOOTHING, which favours the rare ones.
WINDOW, SUBSAMPLE, SMOOTHING = 5, 1e-4, 0.75
# A word that occurs no more often than this is never thinned. Chosen by hand.
_NEVER_THINNED = 100


@dataclass(frozen=True)
class Marginals:
    """By row of the layout. The cell (i, j) counts as `kept[i] * kept[j] * X[i, j]`.

    `kept` is 1 unless the counts lack the subsampling that it then stands in for.
    """

    tiles: Tiles
    kept: Floats
    totals: Doubles
    tokens: int

    @classmethod
    def of(cls, tiles: Tiles, chances: Doubles, tokens: int, pool: Pool) -> "Marginals":
        kept, totals = np.ones(tiles.layout.size, np.float32), np.zeros(tiles.layout.size)
        kept[tiles.layout.rows()] = chances
        for each in tiles.rounds:
            each.visit(pool, _add_totals, kept, totals)
        return cls(tiles, kept, totals, tokens)

    @classmethod
    def counted(cls, run: Run) -> "Marginals":
        """Saved counts that were not subsampled are scaled down as if they had been."""
        # A small corpus, or one with few words, can't spare as much.
        share = max(SUBSAMPLE, _NEVER_THINNED / max(run.tokens, 1), 1 / run.words)
        share = float(f"{min(share, 1):.2g}")
        tiles = run.tiles(Layout.wide(run.words, run.tokens), WINDOW, share)
        counts, kept = run.vocabulary.counts, np.ones(run.words)
        if run.from_counts and not run.counting.subsample:
            kept = np.sqrt(share * counts.sum() / np.maximum(counts, 1)).clip(max=1)
            warn(
                f"These counts were not subsampled, so {run.settings['method']} weighs common "
                "words down instead. For its usual vectors, train from the text, or from `firth "
                f"counts build --window {WINDOW} --subsample {share:g}`."
            )
        return cls.of(tiles, kept, run.tokens, run.pool)

    def evidence(self) -> Doubles:
        """The corpus's tokens, shared out as the pairs are: how much is known of each word."""
        return self.tokens * self.shares(1)

    def shares(self, power: float) -> Doubles:
        """The chance of each word as a context, with its total raised to `power`."""
        raised = self.totals**power
        chances: Doubles = raised / raised.sum()
        return chances


@kernel
def _add_totals(tile: Tile, kept: Floats, totals: Doubles) -> None:
    for pair in tile.pairs:
        i, j = tile.first_i + pair.i, tile.first_j + pair.j
        count = np.exp(pair.log) * kept[i] * kept[j]
        totals[i] += count
        totals[j] += count * (i != j)
