"""Deal the tags into blocks of sixteen, and choose the documents that each block learns from.

With many tags, similar ones share a block. It learns from their own documents, from those that
look most like theirs, and from a few at random. The work then follows the documents and not
documents × tags, as in Parabel (Prabhu and others, 2018).
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from firth.features.pruning import compacted, largest, unit_rows
from firth.features.store import RowStore, group_sums
from firth.parallel import Pool
from firth.ragged import Integers, Ragged, Sparse
from firth.simd import LANES
from firth.tagging.methods.linear.solver import Block
from firth.tagging.methods.linear.start import Start
from firth.tagging.product import Table

# These were tuned on parts of the train splits of tibsid and mathse.
EVERY_ROW_VISITS = 1_000_000
"""Up to this many documents × blocks, every block learns from every document."""
CENTROID_FEATURES = 100
TAGS_PER_FEATURE = 100
RIVALS = 60
"""A document is a negative for the blocks of this many tags, whose centroids are nearest."""
RANDOM_ROWS, RANDOM_PER_POSITIVE = 300, 4
POWER = 0.3
DOCUMENT_FEATURES = 100
_MEANS_STEPS = 4


def deal_blocks(
    matrix: RowStore,
    width: int,
    by_tag: Ragged,
    rows: Integers,
    start: Start,
    seed: int,
    pool: Pool,
) -> list[Block]:
    """`by_tag` has each tag's documents, which are among the rising `rows`."""
    count, random = -(-by_tag.height // LANES), np.random.default_rng(seed)
    if count <= 10 or count * len(rows) <= EVERY_ROW_VISITS:
        runs = np.split(np.arange(by_tag.height), range(LANES, by_tag.height, LANES))
        return [Block(tags, rows, by_tag.take(tags), start.take(tags), False) for tags in runs]
    centroids = _centroids(matrix, width, by_tag, start.weights, pool)
    groups = list(balanced_clusters(centroids, width, np.arange(by_tag.height), random))
    weighted = centroids.values * np.repeat(
        (by_tag.lengths + 1.0) ** POWER, centroids.pattern.lengths
    )
    steps = np.rint(weighted * (32767 / weighted.max())).astype(np.int16)
    rivals = _rival_rows(matrix, centroids._replace(values=steps), width, groups, pool)
    usable, blocks = np.bincount(rows, minlength=len(matrix.lengths)) > 0, []
    for number, tags in enumerate(groups):
        positives, near = by_tag.take(tags), rivals.row(number)
        size = min(RANDOM_ROWS + RANDOM_PER_POSITIVE * len(positives.values), len(rows))
        drawn = random.choice(rows, size, replace=False)
        chosen = np.sort(np.concatenate([positives.values, near[usable[near]], drawn]))
        chosen = chosen[np.diff(chosen, prepend=-1) > 0].astype(np.int32)
        blocks.append(Block(tags, chosen, positives, start.take(tags), True))
    return blocks


def _centroids(matrix: RowStore, width: int, by_tag: Ragged, start: Sparse, pool: Pool) -> Sparse:
    """Each tag's mean document plus its starting weights, cut to the strongest features."""

    def strongest(first: int, sums: Sparse) -> Sparse:
        parts = sums, start.part(slice(first, first + sums.height))
        mean, known = (unit_rows(largest(part, CENTROID_FEATURES)) for part in parts)
        return unit_rows(Sparse.of_scipy(mean.to_scipy(width) + 0.5 * known.to_scipy(width)))

    return Sparse.joined(list(group_sums(matrix, by_tag, width, strongest, pool, only_count=False)))


def balanced_clusters(
    centroids: Sparse, width: int, tags: Integers, random: np.random.Generator
) -> Iterator[Integers]:
    """Halve the tags by spherical 2-means, until each part fills at most one block."""
    if len(tags) <= LANES:
        yield tags
        return
    centroids, width = compacted(centroids, width)
    points, half = centroids.to_scipy(width), LANES * -(-len(tags) // (2 * LANES))
    sides: NDArray[np.float32] = np.zeros((len(tags), 2), np.float32)
    sides[random.choice(len(tags), 2, replace=False), [0, 1]] = 1
    for _ in range(_MEANS_STEPS):
        means = points.T @ sides
        means /= np.sqrt(np.square(means).sum(axis=0)) + 1e-9
        order = np.argsort(points @ (means[:, 1] - means[:, 0]), kind="stable")
        sides[order[:half]], sides[order[half:]] = (1, 0), (0, 1)
    for part in (np.sort(order[:half]), np.sort(order[half:])):
        yield from balanced_clusters(centroids.take(part), width, tags[part], random)


def _rival_rows(
    matrix: RowStore, centroids: Sparse, width: int, groups: list[Integers], pool: Pool
) -> Ragged:
    """For each block, the documents that have one of its tags among their nearest centroids."""
    index = Table.of(largest(centroids.transposed(width), TAGS_PER_FEATURE), centroids.height)
    block_of = np.empty(centroids.height, np.int32)
    block_of[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))

    def blocks_of(documents: Sparse) -> Ragged:
        best = index.best(largest(documents, DOCUMENT_FEATURES), RIVALS)
        blocks = np.sort(np.where(best.values > 0, block_of[best.columns], -1), axis=1)
        distinct = np.diff(blocks, prepend=-1) > 0
        return Ragged.of_lengths(distinct.sum(axis=1), blocks[distinct])

    by_document = Ragged.joined(list(pool.map(blocks_of, matrix.chunks())))
    return Sparse.of_ones(by_document, np.int8).transposed(len(groups)).pattern
