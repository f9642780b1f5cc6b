"""Each word's share of the counts, and passes over the tiles that hold them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.parallel import Pool
from firth.simd import kernel
from firth.vectors.glove.tiles import Round, Tiles
from firth.vectors.search import Floats

Visit = Callable[[NDArray[Any], int, int], object]
"""Called with a tile's pairs and the first rows of its two blocks."""


def visit_tiles(tiles: Round, visit: Visit, pool: Pool) -> None:
    """The tiles of a round share no row, so they may be visited in any order."""

    def run(tile: int) -> None:
        pairs = tiles.pairs.get(tiles.edges[tile], tiles.edges[tile + 1])
        visit(pairs, *tiles.rows[tile].tolist())

    pool.run(run, np.flatnonzero(np.diff(tiles.edges)).tolist())


@dataclass(frozen=True)
class Marginals:
    """By row of the layout. The cell (i, j) counts as `kept[i] * kept[j] * X[i, j]`.

    `kept` is 1 unless the counts lack the subsampling that it then stands in for.
    """

    kept: Floats
    totals: NDArray[np.float64]
    tokens: int

    @classmethod
    def of(cls, tiles: Tiles, chances: NDArray[np.float64], tokens: int, pool: Pool) -> "Marginals":
        kept = np.ones(tiles.layout.blocks * tiles.layout.block_rows, np.float32)
        kept[tiles.layout.rows()] = chances
        totals = np.zeros(len(kept))
        for each in tiles.rounds:
            visit_tiles(each, lambda pairs, i, j: _add_totals(pairs, i, j, kept, totals), pool)
        return cls(kept, totals, tokens)

    def evidence(self) -> NDArray[np.float64]:
        """The corpus's tokens, shared out as the pairs are: how much is known of each word."""
        return self.tokens * self.smoothed(1)

    def smoothed(self, power: float) -> NDArray[np.float64]:
        """The chance of each word as a context. A power below 1 favours the rare ones."""
        raised = self.totals**power
        chances: NDArray[np.float64] = raised / raised.sum()
        return chances


@kernel
def _add_totals(
    pairs: NDArray[Any], first_i: int, first_j: int, kept: Floats, totals: NDArray[np.float64]
) -> None:
    for pair in pairs:
        i, j = first_i + pair.i, first_j + pair.j
        count = np.exp(pair.log) * kept[i] * kept[j]
        totals[i] += count
        totals[j] += count * (i != j)
