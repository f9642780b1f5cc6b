"""The kernels behind `products`. Each names its plain twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.runtime.compiling.decorators import inlined, kernel
from firth.tagging.reranking.catalogue.products import PRIOR_STRENGTH, SHARE_STEPS

Array = NDArray[Any]


@kernel
def profile_sums(
    queries: Sparse, postings: Sparse, tagged: Ragged, asked: Ragged, tags: int
) -> Array:
    """Twin: `products.plain_profile_sums`."""
    # A tag that is asked for has its place in `held`, and all others share place 0.
    sums, places = np.zeros((2, len(asked.values)), np.int64), np.zeros(tags, np.uint32)
    held = np.zeros(len(asked.values) + 1, np.int64)
    for row in range(len(asked.starts) - 1):
        first, stop = asked.starts[row], asked.starts[row + 1]
        own, plain, shared = asked.values[first:stop], sums[0, first:stop], sums[1, first:stop]
        for at in range(len(own)):
            places[own[at]] = at + 1
        for cell in range(queries.starts[row], queries.starts[row + 1]):
            total = _hand_to_tags(postings, queries.columns[cell], tagged, places, held)
            amount = np.int64(queries.values[cell])
            share = amount * SHARE_STEPS // (total + PRIOR_STRENGTH)
            for at in range(len(own)):
                plain[at] += amount * held[at + 1]
                shared[at] += share * held[at + 1]
                held[at + 1] = 0
        for tag in own:
            places[tag] = 0
    return sums


@inlined
def _hand_to_tags(
    postings: Sparse, feature: int, tagged: Ragged, places: Array, held: Array
) -> np.int64:
    """Add a feature's value in each document to the document's tags, and return their total.

    Tags are taken four at a time, or the processor would guess wrongly where each list ends.
    """
    total = np.int64(0)
    for cell in range(np.uint64(postings.starts[feature]), np.uint64(postings.starts[feature + 1])):
        document, value = np.uint64(postings.columns[cell]), np.int64(postings.values[cell])
        first, stop = tagged.starts[document], tagged.starts[document + np.uint64(1)]
        total += value * (first < stop)
        while first < stop:
            for step in range(4):
                tag = np.uint32(tagged.values[np.uint64(min(first + step, stop - 1))])
                held[places[tag]] += value * (first + step < stop)
            first += 4
    return total


@kernel
def linked_sums(
    queries: Sparse, links: Sparse, tags: Sparse, asked: Ragged, width: int, strongest: bool
) -> Array:
    """Twin: `products.plain_linked_sums`."""
    sums, reached = np.zeros(len(asked.values), np.int64), np.zeros(width, np.int64)
    for row in range(len(asked.starts) - 1):
        for at in range(queries.starts[row], queries.starts[row + 1]):
            feature, amount = queries.columns[at], np.int64(queries.values[at])
            for cell in range(
                np.uint64(links.starts[feature]), np.uint64(links.starts[feature + 1])
            ):
                column, term = links.columns[cell], amount * links.values[cell]
                reached[column] = (
                    max(reached[column], term) if strongest else reached[column] + term
                )
        for at in range(asked.starts[row], asked.starts[row + 1]):
            tag, total = asked.values[at], np.int64(0)
            for cell in range(np.uint64(tags.starts[tag]), np.uint64(tags.starts[tag + 1])):
                total += reached[tags.columns[cell]] * tags.values[cell]
            sums[at] = total
        for at in range(queries.starts[row], queries.starts[row + 1]):
            feature = queries.columns[at]
            for cell in range(
                np.uint64(links.starts[feature]), np.uint64(links.starts[feature + 1])
            ):
                reached[links.columns[cell]] = 0
    return sums
