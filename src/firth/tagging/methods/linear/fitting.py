"""One fit of the linear model: scale the features, deal the tags into blocks, and solve each."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.features.kind import Features
from firth.features.ngrams import NGrams
from firth.features.store import RowSource, RowStore
from firth.parallel import Executor, Pool
from firth.progress import progress
from firth.ragged import Integers, Ragged, Sparse, runs_of
from firth.tagging.method import Setup
from firth.tagging.methods.linear.blocks import deal_blocks
from firth.tagging.methods.linear.collecting import WeightCollector
from firth.tagging.methods.linear.scaling import scale_ngrams
from firth.tagging.methods.linear.scorer import Scorer
from firth.tagging.methods.linear.solver import Block, Problem, Solved, solve, working_bytes
from firth.tagging.methods.linear.start import Start
from firth.tagging.methods.linear.training_set import TrainingSet
from firth.tagging.reranking import neighbours

_ROWS_PER_TASK = 20_000  # about a tenth of a second, which repays sending it to a worker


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


def _solve_task(problem: Problem, source: RowSource, task: _Task) -> list[list[Solved]]:
    return [solve(problem, source, block) for block in task.blocks]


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
        ngrams, documents = scale_ngrams(data, seen, self._by_tag(seen), self.earlier, self.pool)
        dense = np.ones(sum(kind.width for kind in self.extras), np.float32)
        shares = np.append(documents / seen.sum(), dense).astype(np.float32)
        (matrix, indexed), used = self._matrix(ngrams), seen | late
        rows, by_tag = np.flatnonzero(used).astype(np.int32), self._by_tag(used)
        blocks = deal_blocks(
            matrix, len(shares), by_tag, rows, self.start, self.setup.seed, self.pool
        )
        collectors = [WeightCollector(len(data.tags.names)) for _ in range(1 + late)]
        self._solve(matrix, blocks, ngrams, shares, seen, collectors)
        del matrix, blocks
        return Fit([Scorer(ngrams, self.extras, c.table(len(shares))) for c in collectors], indexed)

    def _solve(
        self,
        matrix: RowStore,
        blocks: list[Block],
        ngrams: NGrams,
        shares: NDArray[np.float32],
        seen: NDArray[np.bool_],
        collectors: list[WeightCollector],
    ) -> None:
        workspace, lengths = self.setup.workspace, matrix.lengths
        need = max(working_bytes(block, lengths, len(shares)) for block in blocks)
        threads = int(np.clip(workspace.memory // 4 // need, 1, self.setup.threads))
        runs = runs_of(np.array([len(block.rows) for block in blocks]), _ROWS_PER_TASK)
        tasks = [_Task(blocks[run]) for run in runs]
        with Pool(threads) as pool, progress("Learning", len(self.start.bias), "tags") as advance:
            executor = self.cluster or pool
            problem = Problem(
                lengths=executor.share(lengths),
                is_late=executor.share(~seen),
                shares=executor.share(shares),
                ngrams=ngrams.width,
                first_replayed=self.data.new if self.earlier else len(seen),
                two_sets=len(collectors) == 2,
                seed=self.setup.seed,
                workspace=replace(workspace, memory=workspace.memory // 8 // threads),
            )
            results = matrix.map(partial(_solve_task, problem), tasks, executor)
            for block, sets in zip(
                blocks, (each for task in results for each in task), strict=True
            ):
                for collector, solved in zip(collectors, sets, strict=True):
                    collector.add(block.tags, solved)
                advance(len(block.tags))

    def _by_tag(self, rows: NDArray[np.bool_]) -> Ragged:
        tagged = self.data.tagged
        kept = Sparse.of_ones(tagged.where(rows[tagged.rows]), np.int8)
        return kept.transposed(len(self.data.tags.names)).pattern

    def _matrix(self, ngrams: NGrams) -> tuple[RowStore, Sparse]:
        matrix, rising = RowStore(self.setup.workspace, 5 / 16, self.pool), np.sort(self.indexed)

        def scale(item: tuple[int, Sparse]) -> tuple[Sparse, Sparse]:
            first, rows = item[0], ngrams.scaled(item[1])
            chosen = rising[slice(*rising.searchsorted([first, first + rows.height]))]
            return rows, neighbours.strongest(rows).take(chosen - first)

        indexed, first = [], 0
        for rows, kept in self.pool.map(scale, self.data.counts.numbered_chunks()):
            if self.data.extras:
                extras = self.data.extras.take(first + np.arange(rows.height))
                rows = rows.beside(extras, ngrams.width)
            matrix.append(rows)
            indexed.append(kept)
            first += rows.height
        return matrix, Sparse.joined(indexed).take(rising.searchsorted(self.indexed))
