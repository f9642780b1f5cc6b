"""How common a word is in each group, given that its sightings come in clumps.

Its *dispersion* is how many of them make one independent sighting, as in a quasi-Poisson model.
"""

import numpy as np
from scipy.special import xlogy

from firth.arrays.dense import Doubles, Longs
from firth.arrays.ragged import Integers
from firth.counts.intervals import lowest_share
from firth.vectors.comparison.study.blocks import Blocks, Cells


def dispersions_of(blocks: Blocks, cells: Cells) -> Doubles:
    """Σ (count − share × length)² over all blocks, those without the word too, over Σ count.

    The share is that of all groups, so a word in just one block is one sighting wherever it is.
    """
    lengths, repeats = blocks.lengths.astype(np.float64), cells.places.lengths
    counts, squares, products = (
        np.bincount(cells.blocks.rows, values)
        for values in (repeats, repeats**2, repeats * lengths[cells.blocks.values])
    )
    shares = counts / lengths.sum()
    scatters: Doubles = squares - 2 * shares * products + shares**2 * (lengths @ lengths)
    return np.maximum(scatters / counts.astype(np.float64), 1)


def clearest(counts: Longs, tokens: Longs, dispersions: Doubles, weights: Doubles) -> Integers:
    """For each word, the contrast with the highest likelihood times weight. The axes are those of
    `Contrasts.sums`."""
    likelihoods = xlogy(counts, counts / tokens[:, None]).sum(axis=0)
    best: Integers = (likelihoods / dispersions[:, None] + np.log(weights)).argmax(axis=1)
    return best


def share_intervals(blocks: Blocks, cells: Cells, tokens: Longs) -> tuple[Doubles, Doubles]:
    """For one word, the 95% interval of its share of each group's `tokens`."""
    repeats = np.bincount(cells.blocks.values, cells.places.lengths, len(blocks.starts))

    def total(values: Doubles | Longs) -> Doubles:
        return np.bincount(blocks.groups, values, blocks.group_count).astype(np.float64)

    counts = total(repeats)
    parts = blocks.lengths / np.maximum(total(blocks.lengths), 1)[blocks.groups]
    squares = total((repeats - counts[blocks.groups] * parts) ** 2)
    expected = counts * (1 - total(parts**2))
    # A group in which it is rare shows little of how it clumps, so the others have a say.
    pooled = (squares.sum() + dispersions_of(blocks, cells)) / (expected.sum() + 1)
    dispersions = np.maximum(squares / np.maximum(expected, 1), np.maximum(pooled, 1))
    hits, misses = counts / dispersions, (tokens - counts) / dispersions
    return lowest_share(hits, misses), 1 - lowest_share(misses, hits)
