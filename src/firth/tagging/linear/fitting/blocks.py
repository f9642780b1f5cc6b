"""Deal the tags into blocks of sixteen, and choose the documents that each block learns from.

With many tags, similar ones share a block. It learns from their own documents, from those that
look most like theirs, and from a few at random. The work then follows the documents and not
documents × tags, as in Parabel (Prabhu and others, 2018).
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.product import InvertedIndex, largest
from firth.features.store import RowStore, group_sums
from firth.runtime.parallel import Executor
from firth.runtime.simd import LANES
from firth.runtime.workspace import SpilledArray, SpillFile, release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.fitting.solver import Block, StartWeights
from firth.tagging.training_set import TrainingSet

# These were tuned on parts of the train splits of tibsid and mathse.
EVERY_ROW_VISITS = 1_000_000
"""Up to this many documents × blocks, every block learns from every document."""
CENTROID_FEATURES = 100
"""A tag's centroid keeps this many of its strongest features."""
TAGS_PER_FEATURE = 100
"""In the search for rivals, a feature leads to the tags in whose centroids it is strongest."""
RIVALS = 60
"""A document is a negative for the blocks of this many tags, whose centroids are nearest."""
RANDOM_ROWS, RANDOM_PER_POSITIVE = 300, 4
"""A block also gets this many rows at random, and this many more for each of its positives."""
POWER = 0.3
"""In the search for rivals, a centroid is multiplied by its tag's documents to this power, since
a common tag is the likelier to be suggested wrongly."""
DOCUMENT_FEATURES = 100
"""A document looks for its rivals with this many of its strongest features."""
_MEANS_STEPS = 4
_CHUNKS_PER_PART = 16


def deal_blocks(
    data: TrainingSet, matrix: RowStore, width: int, usable: NDArray[np.bool_], start: StartWeights
) -> Iterator[Block]:
    """Blocks are made as they are asked for, since together they list each row dozens of times."""
    rows, by_tag = np.flatnonzero(usable).astype(np.int32), data.rows_by_tag(usable)
    count, random = -(-by_tag.height // LANES), np.random.default_rng(data.setup.seed)
    if count <= 10 or count * len(rows) <= EVERY_ROW_VISITS:
        runs = np.split(np.arange(by_tag.height), range(LANES, by_tag.height, LANES))
        return (Block(tags, rows, by_tag.take(tags), start.take(tags), False) for tags in runs)
    centroids = _centroids(matrix, width, by_tag, start.weights, data.executor)
    release_freed_memory()
    groups = list(balanced_clusters(centroids, width, np.arange(by_tag.height), random))
    index = _centroid_index(centroids, width, by_tag.lengths)
    del centroids
    release_freed_memory()
    file = data.setup.workspace.spill_file(memory.RIVALS)
    rivals = _rival_rows(matrix, index, groups, file)

    def block(tags: Integers, near: Integers) -> Block:
        positives = by_tag.take(tags)
        size = min(RANDOM_ROWS + RANDOM_PER_POSITIVE * len(positives.values), len(rows))
        drawn = random.choice(rows, size, replace=False)
        chosen = np.sort(np.concatenate([positives.values, near[usable[near]], drawn]))
        chosen = chosen[np.diff(chosen, prepend=-1) > 0].astype(np.int32)
        return Block(tags, chosen, positives, start.take(tags), True)

    return map(block, groups, rivals)


def _centroids(
    matrix: RowStore, width: int, by_tag: Ragged, start: Sparse, pool: Executor
) -> Sparse:
    """Each tag's mean document plus its starting weights, cut to the strongest features."""

    def strongest(first: int, sums: Sparse) -> Sparse:
        parts = sums, start.part(slice(first, first + sums.height))
        mean, known = (largest(part, CENTROID_FEATURES).unit_rows() for part in parts)
        return Sparse.of_scipy(mean.to_scipy(width) + 0.5 * known.to_scipy(width)).unit_rows()

    return Sparse.joined(list(group_sums(matrix, by_tag, width, strongest, pool, only_count=False)))


def balanced_clusters(
    centroids: Sparse, width: int, tags: Integers, random: np.random.Generator
) -> Iterator[Integers]:
    """Halve the tags by spherical 2-means, until each part fills at most one block."""
    if len(tags) <= LANES:
        yield tags
        return
    centroids, width = _compacted(centroids, width)
    points, half = centroids.to_scipy(width), LANES * -(-len(tags) // (2 * LANES))
    first, second = (points[[at]].toarray()[0] for at in random.choice(len(tags), 2, replace=False))
    total = points.T @ np.ones(len(tags), np.float32)
    for step in range(1, _MEANS_STEPS + 1):
        order = np.argsort(points @ (_unit(second) - _unit(first)), kind="stable")
        if step < _MEANS_STEPS:
            in_first = np.zeros(len(tags), np.float32)
            in_first[order[:half]] = 1
            first = points.T @ in_first
            second = total - first
    for part in (np.sort(order[:half]), np.sort(order[half:])):
        yield from balanced_clusters(Sparse.of_scipy(points[part]), width, tags[part], random)


def _compacted(matrix: Sparse, width: int) -> tuple[Sparse, int]:
    """Without its empty columns, and how many are left."""
    used = np.zeros(width, np.bool_)
    used[matrix.columns] = True
    numbers = np.cumsum(used, dtype=np.int32)
    return matrix._replace(columns=numbers[matrix.columns] - 1), int(used.sum())


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    # Not `np.linalg.norm`, whose sum depends on the threads of BLAS.
    return np.asarray(vector / (np.sqrt(np.square(vector).sum()) + 1e-9))


def _centroid_index(centroids: Sparse, width: int, documents: Integers) -> InvertedIndex:
    """Features × tags. `documents` counts each tag's."""
    factors = ((documents + 1.0) ** POWER).astype(np.float32)
    steps = np.repeat(factors, centroids.pattern.lengths) * centroids.values
    steps = np.rint(steps * (32767 / steps.max())).astype(np.int16)
    by_feature = centroids._replace(values=steps).transposed(width)
    return InvertedIndex.of(largest(by_feature, TAGS_PER_FEATURE), centroids.height)


def _rival_rows(
    matrix: RowStore, index: InvertedIndex, groups: list[Integers], file: SpillFile
) -> Iterator[Integers]:
    """For each block, the documents that have one of its tags among their nearest centroids."""
    block_of = np.empty(index.width, np.int32)
    block_of[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))

    def blocks_of(_: int, documents: Sparse) -> Ragged:
        best = index.best(largest(documents, DOCUMENT_FEATURES), RIVALS)
        blocks = np.sort(np.where(best.values > 0, block_of[best.columns], -1), axis=1)
        distinct = np.diff(blocks, prepend=-1) > 0
        return Ragged.of_lengths(distinct.sum(axis=1), blocks[distinct])

    # Each part lists some of the documents, block by block.
    parts: list[tuple[Integers, SpilledArray]] = []
    found, first = matrix.each(blocks_of), 0
    while chunks := list(islice(found, _CHUNKS_PER_PART)):
        by_document = Sparse.of_ones(Ragged.joined(chunks), np.int8)
        starts, rows = by_document.transposed(len(groups)).pattern
        parts.append((starts, file.keep(rows + first)))
        first += by_document.height
    return (
        np.concatenate([rows.get(*starts[block : block + 2]) for starts, rows in parts])
        for block in range(len(groups))
    )
