"""Deal the tags into blocks of sixteen, and choose the documents that each block learns from.

Similar tags share a block. In a large corpus it learns from their own documents, from those that
look most like theirs, and from a few at random. The work then follows the documents and not
documents × tags, as in Parabel (Prabhu and others, 2018).
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, ranges, runs_of
from firth.features.group_sums import group_sums
from firth.features.product import InvertedIndex, largest
from firth.features.store import RowStore
from firth.runtime.parallel import Executor
from firth.runtime.simd import LANES
from firth.runtime.workspace import SpilledArray, SpillFile, release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.fitting.clustering import balanced_clusters
from firth.tagging.linear.fitting.solver import Block, StartWeights
from firth.tagging.linear.fitting.tuning import tuning_for
from firth.tagging.training_set import TrainingSet

# These were tuned on parts of the train splits of tibsid, mathse and arxiv.
EVERY_ROW_VISITS = 1_000_000
"""Up to this many documents × blocks, every block learns from every document."""
CENTROID_DOCUMENTS, CENTROID_FEATURES = 64, 100
"""A tag's centroid is the mean of so many of its documents, cut to its strongest features."""
BLOCKS_PER_FEATURE = 50
"""In the search for rivals, a feature leads to the blocks in whose centroids it is strongest."""
RIVALS, MOST_RIVALS, NEAR_RIVALS = 24, 48, 4
"""A document is a negative for the blocks whose centroids are nearest: a twentieth of all, but at
least the first number and at most the second."""
RANDOM_ROWS, RANDOM_PER_POSITIVE = 200, 0.5
"""A block also gets this many rows at random, and this many more for each of its positives."""
POWER = 0.3
"""In the search for rivals, a centroid is multiplied by its tag's documents to this power, since
a common tag is the likelier to be suggested wrongly."""
DOCUMENT_FEATURES = 100
"""A document looks for its rivals with this many of its strongest features."""
_CHUNKS_PER_PART, _ROWS_AT_ONCE = 16, 250_000


def deal_blocks(
    data: TrainingSet, matrix: RowStore, width: int, usable: NDArray[np.bool_], start: StartWeights
) -> Iterator[Block]:
    """Blocks are made as they are asked for, since together they list each row dozens of times.

    The largest come first, so that no thread is left with one at the end.
    """
    rows, by_tag = np.flatnonzero(usable).astype(np.int32), data.rows_by_tag(usable)
    count, random = -(-by_tag.height // LANES), np.random.default_rng(data.setup.seed)
    has_every_row = count <= RIVALS or count * len(rows) <= EVERY_ROW_VISITS

    def block(tags: Integers, near: Integers, far: Integers) -> Block:
        positives = by_tag.take(tags)
        size = RANDOM_ROWS + int(RANDOM_PER_POSITIVE * len(positives.values))
        drawn = rows[random.integers(len(rows), size=0 if has_every_row else size)]
        return Block(tags, positives, start.take(tags), near, np.append(far, drawn))

    # Where all blocks have the same rows and features, it makes no difference which tags share one.
    if has_every_row and not any(tuning_for(data.tags, data.setup.balance).least_sums):
        runs = np.split(np.arange(by_tag.height), range(LANES, by_tag.height, LANES))
        return (block(tags, rows, rows[:0]) for tags in runs)
    centroids = _centroids(matrix, width, by_tag, start.weights, data.executor)
    groups = _largest_first(centroids, width, by_tag.lengths, data.setup.seed, data.executor)
    if has_every_row:
        return (block(tags, rows, rows[:0]) for tags in groups)
    index = data.executor.call(partial(_centroid_index, centroids, width, groups, by_tag.lengths))
    del centroids
    release_freed_memory()
    rivals = _rival_rows(matrix, index, data.setup.workspace.spill_file(memory.RIVALS))
    return (block(tags, *found) for tags, found in zip(groups, rivals, strict=True))


def _centroids(
    matrix: RowStore, width: int, by_tag: Ragged, start: Sparse, executor: Executor
) -> Sparse:
    """Each tag's mean document plus its starting weights, cut to the strongest features."""

    def strongest(first: int, sums: Sparse) -> Sparse:
        parts = sums, start.part(slice(first, first + sums.height))
        mean, known = (largest(part, CENTROID_FEATURES).unit_rows() for part in parts)
        return Sparse.of_scipy(mean.to_scipy(width) + 0.5 * known.to_scipy(width)).unit_rows()

    # Spread evenly over each tag's documents.
    sizes = by_tag.lengths
    turns = ranges(0, np.minimum(sizes, CENTROID_DOCUMENTS))
    places = (
        by_tag.starts[turns.rows] + turns.values * sizes[turns.rows] // turns.lengths[turns.rows]
    )
    sample = turns._replace(values=by_tag.values[places])
    return Sparse.joined(
        list(group_sums(matrix, sample, width, strongest, executor, only_count=False))
    )


def _largest_first(
    centroids: Sparse, width: int, documents: Integers, seed: int, executor: Executor
) -> list[Integers]:
    """To within a factor of two. Otherwise neighbours stay together, since they share rows."""
    groups = balanced_clusters(centroids, width, np.random.default_rng(seed), executor)
    sizes = np.add.reduceat(documents[groups.values], groups.starts[:-1])
    return list(map(groups.row, np.argsort(-np.frexp(sizes)[1], kind="stable")))


def _centroid_index(
    centroids: Sparse, width: int, groups: list[Integers], documents: Integers
) -> InvertedIndex:
    """Features × blocks, each cell the highest in the block's centroids. `documents` counts each
    tag's."""
    order, factors = np.concatenate(groups), ((documents + 1.0) ** POWER).astype(np.float32)
    steps = np.repeat(factors, centroids.pattern.lengths) * centroids.values
    steps = np.rint(steps * (32767 / steps.max(initial=1))).astype(np.int16)
    in_order = Sparse.of_scipy(centroids._replace(values=steps).to_scipy(width)[order])
    starts, places, steps = in_order.transposed(width)
    blocks = np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, groups)))[places]
    is_first = np.append(np.diff(blocks, prepend=-1) != 0, True)
    is_first[starts] = True
    firsts = np.flatnonzero(is_first[:-1])
    highest = np.maximum.reduceat(steps, firsts).astype(np.float32)
    by_feature = Sparse(firsts.searchsorted(starts), blocks[firsts], highest)
    return InvertedIndex.of(largest(by_feature, BLOCKS_PER_FEATURE), len(groups))


def _rival_rows(
    matrix: RowStore, index: InvertedIndex, file: SpillFile
) -> Iterator[tuple[Integers, Integers]]:
    """For each block, the documents that have it among their nearest few, and among the next."""

    rivals = min(max(index.width // 20, RIVALS), MOST_RIVALS)

    def lists_of(_: int, documents: Sparse) -> Ragged:
        """Block b has the lists 2b and 2b + 1."""
        documents = documents._replace(values=documents.values.astype(np.float32))
        strongest = largest(documents, DOCUMENT_FEATURES)
        best = index.best(strongest._replace(values=strongest.values.astype(np.int32)), rivals)
        lists = 2 * best.columns + (np.arange(best.columns.shape[1]) >= NEAR_RIVALS)
        return Ragged.of_rows(lists).where(best.values.ravel() > 0)

    # Each part has some of the documents, list by list.
    parts: list[tuple[NDArray[np.int64], SpilledArray]] = []
    found, first = matrix.each(lists_of), 0
    while chunks := list(islice(found, _CHUNKS_PER_PART)):
        by_document = Sparse.of_ones(Ragged.joined(chunks), np.int8)
        starts, rows = by_document.transposed(2 * index.width).pattern
        parts.append((starts, file.keep(rows + first)))
        first += by_document.height
    return _joined_lists(parts)


def _joined_lists(
    parts: list[tuple[NDArray[np.int64], SpilledArray]],
) -> Iterator[tuple[Integers, Integers]]:
    sizes = np.diff(np.sum([starts[::2] for starts, _ in parts], axis=0))
    for run in runs_of(sizes, _ROWS_AT_ONCE):
        cuts = [(starts[2 * run.start : 2 * run.stop + 1], rows) for starts, rows in parts]
        found = Ragged.joined([Ragged(own, rows.get(own[0], own[-1])) for own, rows in cuts])
        by_list = found.take(np.arange(found.height).reshape(len(parts), -1).T.ravel())
        by_list = by_list._replace(starts=by_list.starts[:: len(parts)])
        yield from ((by_list.row(at), by_list.row(at + 1)) for at in range(0, by_list.height, 2))
