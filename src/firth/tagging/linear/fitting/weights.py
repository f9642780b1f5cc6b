"""Solve the blocks of tags on threads or a cluster, and collect their weights in one index."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.product import InvertedIndex, column_type
from firth.features.store import Chunk, RowSource, RowStore
from firth.runtime.parallel import MemorySemaphore
from firth.runtime.progress import progress
from firth.runtime.workspace import release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.first_stage import weights_index
from firth.tagging.linear.fitting.blocks import deal_blocks
from firth.tagging.linear.fitting.scaling import Scaled
from firth.tagging.linear.fitting.solver import (
    Block,
    Problem,
    Reserve,
    Solved,
    StartWeights,
    solve,
)
from firth.tagging.linear.fitting.tuning import tuning_for
from firth.tagging.training_set import TrainingSet

# About a tenth of a second for a thread, and half a second for a worker, which costs more to reach.
_CELLS_PER_TASK, _CELLS_PER_REMOTE_TASK = 10_000_000, 40_000_000
_LEAST_ROW = 250  # a shorter row costs about as much as one of this many cells
# Smaller weights beyond these add nothing to speak of on a part of tibsid's train split.
MOST_WEIGHTS, MOST_PER_TAG = 20_000_000, 120
MOST_PER_CELL = 5
"""A few documents with hundreds of tags each would otherwise give a huge model. Small parts of
banking, cooking, mathse and tibsid have 0.5 to 1.3 weights for each cell of their matrix."""
_FEW_WEIGHTS = 2_000_000  # 8 MB: not worth pruning


def fit_weights(
    data: TrainingSet, scaled: Scaled, start: StartWeights, seen: NDArray[np.bool_], then_all: bool
) -> list[InvertedIndex]:
    """Weights from the `seen` rows, and with `then_all` also from all. This frees the matrix."""
    matrix, executor, width = scaled.matrix, data.executor, len(scaled.shares)
    most = most_weights(len(data.tags.names), int(matrix.lengths.sum()))
    new_store = partial(RowStore, data.setup.workspace, memory.WEIGHTS, executor)
    collectors = [WeightCollector(most, new_store) for _ in range(1 + then_all)]
    problem = Problem(
        lengths=executor.share(matrix.lengths),
        weights=executor.share(data.weights),
        is_held=executor.share(~seen),
        shares=executor.share(scaled.shares),
        ngrams=scaled.ngrams.width,
        first_learned=data.first_learned,
        two_sets=then_all,
        tuning=tuning_for(data.tags, data.setup.balance),
        seed=data.setup.seed,
    )
    is_local = executor is data.pool
    semaphore = MemorySemaphore(int(data.setup.workspace.memory * memory.SOLVERS))
    run = partial(
        _solve_task, problem, semaphore.reserve if is_local else nullcontext, new_store().keep
    )
    cells = _CELLS_PER_TASK if is_local else _CELLS_PER_REMOTE_TASK
    blocks = deal_blocks(data, matrix, width, seen | then_all, start)
    tasks = (
        _Task(some, min(each.least for each in collectors))
        for some in _in_runs(blocks, cells // max(int(matrix.lengths.mean()), _LEAST_ROW))
    )
    release_freed_memory()
    with progress("Learning", len(data.tags.names), "tags") as advance:
        for sets in matrix.map(run, tasks, executor):
            for collector, found in zip(collectors, sets, strict=True):
                collector.add(found)
            advance(len(sets[0].tags))
    matrix.clear()
    release_freed_memory()
    return executor.run(lambda collector: collector.index(width), collectors)


class _Task(NamedTuple):
    blocks: list[Block]
    least_steps: int
    """Smaller weights are already known not to be kept."""

    @property
    def rows(self) -> Integers:
        return np.concatenate([block.rows for block in self.blocks])


class Weights(NamedTuple):
    """Of some tags."""

    tags: Integers
    steps: Chunk
    bias: NDArray[np.float32]
    sizes: Integers
    """How many of the steps have each size."""

    @classmethod
    def of(
        cls, tags: Integers, parts: Sequence[Solved], keep: Callable[[Sparse], Chunk]
    ) -> "Weights":
        steps, bias = Sparse.joined([each.steps for each in parts]), [each.bias for each in parts]
        return cls(tags, keep(steps), np.concatenate(bias), np.bincount(np.abs(steps.values)))


def _in_runs(blocks: Iterable[Block], most_rows: int) -> Iterator[list[Block]]:
    run, rows = list[Block](), 0
    for block in blocks:
        if run and rows + block.size > most_rows:
            yield run
            run, rows = [], 0
        run.append(block)
        rows += block.size
    yield run


def _solve_task(
    problem: Problem,
    reserve: Reserve,
    keep: Callable[[Sparse], Chunk],
    source: RowSource,
    task: _Task,
) -> list[Weights]:
    """Each set of weights."""
    # A worker would otherwise open the shared arrays again at every use.
    problem = problem._replace(
        lengths=cache(problem.lengths),
        weights=cache(problem.weights),
        is_held=cache(problem.is_held),
        shares=cache(problem.shares),
    )
    solved = [solve(problem, source, block, task.least_steps, reserve) for block in task.blocks]
    tags = np.concatenate([block.tags for block in task.blocks])
    return [Weights.of(tags, parts, keep) for parts in zip(*solved, strict=True)]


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

    @property
    def least(self) -> int:
        """The size of the smallest that can still be kept."""
        return int((self._sizes[::-1].cumsum() > self._most).sum())

    def add(self, weights: Weights) -> None:
        self._tags.append(weights.tags)
        self._biases.append(weights.bias)
        self._steps.add(weights.steps)
        self._sizes[: len(weights.sizes)] += weights.sizes

    def index(self, features: int) -> InvertedIndex:
        """This empties the collector."""
        order, steps = np.argsort(np.concatenate(self._tags)), self._steps
        self._steps = self._new_store()
        if least := self.least:
            every, steps = steps, self._new_store()
            for chunk in every.chunks(drain=True):
                steps.append(chunk.where(np.abs(chunk.values) >= least))
        by_feature = steps.transposed(order, features, column_type(len(order)))
        return weights_index(by_feature, np.concatenate(self._biases)[order])
