"""Products of three sparse matrices, worked out only for each document's candidates."""

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse

SHARE_STEPS = 2**20
PRIOR_STRENGTH = 100
"""Added to a feature's total in the index: about three documents' worth. Chosen by hand."""


def plain_profile_sums(
    queries: Sparse, postings: Sparse, tagged: Ragged, asked: Ragged, tags: int
) -> NDArray[np.int64]:
    """Two sums over a query's features, for each tag that is asked for: of the feature's value
    times that in the tag's profile, and times the share of the feature that the tag holds."""
    sums = np.zeros((2, len(asked.values)), np.int64)
    for row in range(queries.height):
        _, features, amounts = queries.part(slice(row, row + 1))
        cells = postings.take(features)
        own, of_cell = tagged.take(cells.columns), cells.pattern.rows
        totals = np.bincount(of_cell, cells.values * (own.lengths > 0), len(features))
        amounts = amounts.astype(np.int64)
        shares = amounts * SHARE_STEPS // (totals.astype(np.int64) + PRIOR_STRENGTH)
        for line, factors in zip(sums, (amounts, shares), strict=True):
            every = np.bincount(own.values, (factors[of_cell] * cells.values)[own.rows], tags)
            line[asked.starts[row] : asked.starts[row + 1]] = every[asked.row(row)]
    return sums


def plain_linked_sums(
    queries: Sparse, links: Sparse, tags: Sparse, asked: Ragged, width: int, strongest: bool
) -> NDArray[np.int64]:
    """The cells of queries · links · tagsᵀ that are asked for. With `strongest`, the first product
    takes the highest of its terms in place of their sum."""
    sums = np.zeros(len(asked.values), np.int64)
    for row in range(queries.height):
        _, features, amounts = queries.part(slice(row, row + 1))
        cells, own, reached = links.take(features), tags.take(asked.row(row)), np.zeros(width)
        terms = amounts[cells.pattern.rows].astype(np.float64) * cells.values
        (np.maximum if strongest else np.add).at(reached, cells.columns, terms)
        found = np.bincount(own.pattern.rows, reached[own.columns] * own.values, own.height)
        sums[asked.starts[row] : asked.starts[row + 1]] = found
    return sums
