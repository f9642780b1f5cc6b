"""Solve the blocks of tags on threads or a cluster, and collect their weights in one index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.product import InvertedIndex, column_type
from firth.features.store import RowSource, RowStore
from firth.runtime.parallel import MemorySemaphore, Pool
from firth.runtime.progress import progress
from firth.runtime.workspace import release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.first_stage import weights_index
from firth.tagging.linear.fitting.blocks import deal_blocks
from firth.tagging.linear.fitting.scaling import Scaled
from firth.tagging.linear.fitting.solver import (
    Block,
    Problem,
    Solved,
    StartWeights,
    solve,
    working_bytes,
)
from firth.tagging.linear.fitting.tuning import tuning_for
from firth.tagging.training_set import TrainingSet

# About a tenth of a second for a thread, and half a second for a worker, which costs more to reach.
_CELLS_PER_TASK, _CELLS_PER_REMOTE_TASK = 5_000_000, 25_000_000
_LEAST_ROW = 250  # a shorter row costs about as much as one of this many cells
# Smaller weights beyond these add nothing to speak of on a part of tibsid's train split.
MOST_WEIGHTS, MOST_PER_TAG = 20_000_000, 120
MOST_PER_CELL = 5
"""A few documents with hundreds of tags each would otherwise give a huge model. Small parts of
banking, cooking, mathse and tibsid have 0.5 to 1.3 weights for each cell of their matrix."""
_FEW_WEIGHTS = 2_000_000  # 8 MB: not worth pruning
_SLACK = 1.25  # pruning copies every weight, so it waits until there are this many times too many


def fit_weights(
    data: TrainingSet, scaled: Scaled, start: StartWeights, seen: NDArray[np.bool_], then_all: bool
) -> list[InvertedIndex]:
    """Weights from the `seen` rows, and with `then_all` also from all. This frees the matrix."""
    workspace, width = data.setup.workspace, len(scaled.shares)
    most = most_weights(len(data.tags.names), int(scaled.matrix.lengths.sum()))
    new_store = partial(RowStore, workspace, memory.WEIGHTS, data.pool)
    collectors = [WeightCollector(most, new_store) for _ in range(1 + then_all)]
    release_freed_memory()
    for tags, sets in _solved(data, scaled, start, seen, then_all):
        for collector, solved in zip(collectors, sets, strict=True):
            collector.add(tags, solved)
    scaled.matrix.clear()
    return [collector.index(width) for collector in collectors]


def _solved(
    data: TrainingSet, scaled: Scaled, start: StartWeights, seen: NDArray[np.bool_], two_sets: bool
) -> Iterator[tuple[Integers, list[Solved]]]:
    """Each block's tags and its sets of weights."""
    matrix, workspace = scaled.matrix, data.setup.workspace
    cluster = None if data.executor is data.pool else data.executor
    blocks = deal_blocks(data, matrix, len(scaled.shares), seen | two_sets, start)
    release_freed_memory()
    threads = 1 if cluster else data.setup.threads
    semaphore = MemorySemaphore(int(workspace.memory * memory.SOLVERS))
    room_for_rows = int(workspace.memory * memory.SOLVERS_ROWS / threads)
    cells = _CELLS_PER_REMOTE_TASK if cluster else _CELLS_PER_TASK
    tasks = _tasks(blocks, cells // max(int(matrix.lengths.mean()), _LEAST_ROW))
    with Pool(threads) as pool, progress("Learning", len(data.tags.names), "tags") as advance:
        executor = cluster or pool
        problem = Problem(
            lengths=executor.share(matrix.lengths),
            weights=executor.share(data.weights),
            is_held=executor.share(~seen),
            shares=executor.share(scaled.shares),
            ngrams=scaled.ngrams.width,
            first_learned=data.first_learned,
            two_sets=two_sets,
            tuning=tuning_for(data.tags),
            seed=data.setup.seed,
            workspace=replace(workspace, memory=room_for_rows),
        )
        run = partial(_solve_task, problem, nullcontext if cluster else semaphore.reserve)
        for results in matrix.map(run, tasks, executor):
            yield from results
            advance(sum(len(tags) for tags, _ in results))


class _Task(NamedTuple):
    """A range of tags."""

    blocks: list[Block]

    @property
    def rows(self) -> Integers:
        return np.concatenate([block.rows for block in self.blocks])


def _tasks(blocks: Iterable[Block], most_rows: int) -> Iterator[_Task]:
    task, rows = _Task([]), 0
    for block in blocks:
        if task.blocks and rows + len(block.rows) > most_rows:
            yield task
            task, rows = _Task([]), 0
        task.blocks.append(block)
        rows += len(block.rows)
    yield task


def _solve_task(
    problem: Problem,
    reserve: Callable[[int], AbstractContextManager[object]],
    source: RowSource,
    task: _Task,
) -> list[tuple[Integers, list[Solved]]]:
    """`reserve` waits until there is memory."""
    # A worker would otherwise open the shared arrays again at every use.
    problem = problem._replace(
        lengths=cache(problem.lengths),
        weights=cache(problem.weights),
        is_held=cache(problem.is_held),
        shares=cache(problem.shares),
    )
    results = []
    for block in task.blocks:
        with reserve(working_bytes(block, problem.lengths(), len(problem.shares()))):
            results.append((block.tags, solve(problem, source, block)))
    return results


def most_weights(tags: int, cells: int) -> int:
    """For a model that learns from a matrix of this many cells."""
    return max(min(MOST_WEIGHTS, MOST_PER_CELL * cells), MOST_PER_TAG * tags, _FEW_WEIGHTS)


class WeightCollector:
    """Keeps the `most` largest weights. Those of one size stay or go together, in any order."""

    def __init__(self, most: int, new_store: Callable[[], RowStore]) -> None:
        self._most, self._new_store = most, new_store
        self._steps = new_store()  # a row for each of `_tags`
        self._tags: list[Integers] = []
        self._biases: list[NDArray[np.float32]] = []
        self._sizes = np.zeros(2**15, np.int64)  # how many weights of each size there were
        self._held = self._least = 0

    def add(self, tags: Integers, solved: Solved) -> None:
        sizes = np.bincount(np.abs(solved.steps.values))
        self._sizes[: len(sizes)] += sizes
        self._tags.append(tags)
        self._biases.append(solved.bias)
        self._steps.append(self._pruned(solved.steps))
        self._held += int(sizes[self._least :].sum())
        if self._held > _SLACK * self._most:
            self._prune()

    def index(self, features: int) -> InvertedIndex:
        """This empties the collector."""
        release_freed_memory()
        if self._held > self._most:
            self._prune()
        order, steps = np.argsort(np.concatenate(self._tags)), self._steps
        self._steps = self._new_store()
        by_feature = steps.transposed(order, features, column_type(len(order)))
        return weights_index(by_feature, np.concatenate(self._biases)[order])

    def _prune(self) -> None:
        self._least = int((self._sizes[::-1].cumsum() > self._most).sum())
        earlier, self._steps = self._steps, self._new_store()
        for steps in earlier.chunks(drain=True):
            self._steps.append(self._pruned(steps))
        self._held = int(self._sizes[self._least :].sum())

    def _pruned(self, steps: Sparse) -> Sparse:
        return steps.where(np.abs(steps.values) >= self._least) if self._least else steps
