"""One fit of the linear model: scale the features, deal the tags into blocks, and solve each."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.kind import Features
from firth.features.ngrams import NGrams
from firth.features.store import RowSource, RowStore
from firth.runtime.parallel import Executor, MemorySemaphore, Pool
from firth.runtime.progress import progress
from firth.runtime.workspace import release_freed_memory
from firth.tagging.linear import memory
from firth.tagging.linear.blocks import deal_blocks
from firth.tagging.linear.collecting import WeightCollector, most_weights
from firth.tagging.linear.scaling import scale_ngrams
from firth.tagging.linear.scorer import Scorer
from firth.tagging.linear.solver import Block, Problem, Solved, solve, working_bytes
from firth.tagging.linear.start import Start
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.linear.tuning import tuning_for
from firth.tagging.method import Setup
from firth.tagging.reranking import neighbours

# About a tenth of a second for a thread, and half a second for a worker, which costs more to reach.
_CELLS_PER_TASK, _CELLS_PER_REMOTE_TASK = 5_000_000, 25_000_000
_LEAST_ROW = 250  # a shorter row costs about as much as one of this many cells


class Fit(NamedTuple):
    scorers: list[Scorer]
    documents: Sparse
    """The rows of `Fitter.indexed`, as the index of neighbours keeps them."""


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
    """Each block's tags and its sets of weights. `reserve` waits until there is memory."""
    # A worker would otherwise open the shared arrays again at every use.
    problem = problem._replace(
        lengths=cache(problem.lengths),
        weights=cache(problem.weights),
        is_late=cache(problem.is_late),
        shares=cache(problem.shares),
    )
    results = []
    for block in task.blocks:
        with reserve(working_bytes(block, problem.lengths(), len(problem.shares()))):
            results.append((block.tags, solve(problem, source, block)))
    return results


@dataclass(frozen=True, eq=False)
class Fitter:
    data: TrainingSet
    extras: list[Features]
    start: Start
    earlier: NGrams | None
    """The n-grams of a model whose weights are the start."""
    indexed: Integers
    """The rows that may become neighbours."""
    setup: Setup
    pool: Pool
    cluster: Executor | None

    def fit(self, held: Integers, late: bool) -> Fit:
        """A scorer that has not seen the `held` rows; with `late`, then one that has too."""
        data = self.data
        seen = np.ones(data.tagged.height, np.bool_)
        seen[held] = False
        release_freed_memory()
        ngrams, documents = scale_ngrams(data, seen, self._by_tag(seen), self.earlier, self.pool)
        dense = np.ones(sum(kind.width for kind in self.extras), np.float32)
        shares = np.append(documents / seen.sum(), dense).astype(np.float32)
        release_freed_memory()
        matrix, indexed = self._matrix(ngrams, is_last=late or not len(held))
        most = most_weights(len(data.tags.names), int(matrix.lengths.sum()))
        new_store = partial(self._new_store, memory.WEIGHTS)
        collectors = [WeightCollector(most, new_store) for _ in range(1 + late)]
        self._solve(
            matrix, self._blocks(matrix, len(shares), seen | late), ngrams, shares, seen, collectors
        )
        del matrix
        scorers = []
        for collector in collectors:
            release_freed_memory()
            scorers.append(Scorer(ngrams, self.extras, collector.table(len(shares))))
        release_freed_memory()
        return Fit(scorers, indexed.take(np.sort(self.indexed).searchsorted(self.indexed)))

    def _blocks(self, matrix: RowStore, width: int, used: NDArray[np.bool_]) -> Iterator[Block]:
        rows, by_tag = np.flatnonzero(used).astype(np.int32), self._by_tag(used)
        file = self.setup.workspace.spill_file(memory.RIVALS)
        release_freed_memory()
        return deal_blocks(
            matrix, width, by_tag, rows, self.start, self.setup.seed, file, self.pool
        )

    def _solve(
        self,
        matrix: RowStore,
        blocks: Iterator[Block],
        ngrams: NGrams,
        shares: NDArray[np.float32],
        seen: NDArray[np.bool_],
        collectors: list[WeightCollector],
    ) -> None:
        release_freed_memory()
        workspace, threads = self.setup.workspace, 1 if self.cluster else self.setup.threads
        semaphore = MemorySemaphore(int(workspace.memory * memory.SOLVERS))
        room_for_rows = int(workspace.memory * memory.SOLVERS_ROWS / threads)
        cells = _CELLS_PER_REMOTE_TASK if self.cluster else _CELLS_PER_TASK
        tasks = _tasks(blocks, cells // max(int(matrix.lengths.mean()), _LEAST_ROW))
        with Pool(threads) as pool, progress("Learning", len(self.start.bias), "tags") as advance:
            executor = self.cluster or pool
            problem = Problem(
                lengths=executor.share(matrix.lengths),
                weights=executor.share(self.data.weights),
                is_late=executor.share(~seen),
                shares=executor.share(shares),
                ngrams=ngrams.width,
                first_replayed=self.data.new if self.earlier else len(seen),
                two_sets=len(collectors) == 2,
                tuning=tuning_for(self.data.tags),
                seed=self.setup.seed,
                workspace=replace(workspace, memory=room_for_rows),
            )
            run = partial(_solve_task, problem, nullcontext if self.cluster else semaphore.reserve)
            for results in matrix.map(run, tasks, executor):
                for tags, sets in results:
                    for collector, solved in zip(collectors, sets, strict=True):
                        collector.add(tags, solved)
                advance(sum(len(tags) for tags, _ in results))

    def _new_store(self, share: float) -> RowStore:
        return RowStore(self.setup.workspace, share, self.pool)

    def _by_tag(self, rows: NDArray[np.bool_]) -> Ragged:
        tagged = self.data.tagged
        kept = Sparse.of_ones(tagged.where(rows[tagged.rows]), np.int8)
        return kept.transposed(len(self.data.tags.names)).pattern

    def _matrix(self, ngrams: NGrams, is_last: bool) -> tuple[RowStore, RowStore]:
        """The scaled rows, and `indexed` in rising order. The last fit frees the counts."""
        matrix, indexed = self._new_store(memory.MATRIX), self._new_store(memory.NEIGHBOURS)
        rising, tf_idf, first = np.sort(self.indexed), neighbours.TfIdf.of(ngrams), 0

        def scale(item: tuple[int, Sparse]) -> tuple[Sparse, Sparse]:
            first, rows = item[0], ngrams.scaled(item[1])
            chosen = rising[slice(*rising.searchsorted([first, first + rows.height]))] - first
            return rows, tf_idf.indexed(Sparse.of_scipy(rows.to_scipy(ngrams.width)[chosen]))

        for rows, kept in self.pool.map(scale, self.data.counts.numbered_chunks(drain=is_last)):
            if self.data.extras:
                extras = self.data.extras.take(first + np.arange(rows.height))
                rows = rows.beside(extras, ngrams.width)
            matrix.append(rows)
            indexed.append(kept)
            first += rows.height
        return matrix, indexed
