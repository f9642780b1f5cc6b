"""One fit of the linear model: scale the features, deal the tags into blocks, and solve each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from firth.features.kind import Features
from firth.features.ngrams import NGrams
from firth.features.store import RowStore
from firth.parallel import Pool
from firth.ragged import Integers, Ragged, Sparse
from firth.tagging.method import Setup
from firth.tagging.methods.linear.blocks import deal_blocks
from firth.tagging.methods.linear.scaling import scale_ngrams
from firth.tagging.methods.linear.scorer import Scorer
from firth.tagging.methods.linear.solver import Problem, Solved, solve
from firth.tagging.methods.linear.start import Start
from firth.tagging.methods.linear.training_set import TrainingSet
from firth.tagging.methods.linear.weights import weights_table
from firth.tagging.product import Table


@dataclass(frozen=True, eq=False)
class Fitter:
    data: TrainingSet
    extras: list[Features]
    start: Start
    earlier: NGrams | None
    """The n-grams of a model whose weights are the start."""
    setup: Setup
    pool: Pool

    def fit(self, held: Integers, late: bool, advance: Callable[[int], None]) -> list[Scorer]:
        """A scorer that has not seen the `held` rows; with `late`, then one that has too."""
        data, setup = self.data, self.setup
        seen = np.ones(data.tagged.height, np.bool_)
        seen[held] = False
        ngrams, documents = scale_ngrams(data, seen, self._by_tag(seen), self.earlier, self.pool)
        dense = np.ones(sum(kind.width for kind in self.extras), np.float32)
        shares, matrix = np.append(documents / seen.sum(), dense), self._matrix(ngrams)
        used = seen | late
        blocks = deal_blocks(self._by_tag(used), np.flatnonzero(used), self.start, setup.seed)
        problem = Problem(
            lengths=self.pool.share(matrix.lengths),
            is_late=self.pool.share(~seen),
            shares=self.pool.share(shares.astype(np.float32)),
            ngrams=ngrams.width,
            first_replayed=data.new if self.earlier else len(seen),
            two_sets=late,
            seed=setup.seed,
            workspace=replace(setup.workspace, memory=setup.workspace.memory // 8 // setup.threads),
        )
        results = []
        for found in matrix.map(partial(solve, problem), blocks, self.pool):
            results.append(found)
            advance(len(found[0].bias))
        tags = np.concatenate([block.tags for block in blocks])
        tables = (_table_of(parts, tags, len(shares)) for parts in zip(*results, strict=True))
        return [Scorer(ngrams, self.extras, table) for table in tables]

    def _by_tag(self, rows: NDArray[np.bool_]) -> Ragged:
        tagged = self.data.tagged
        kept = Sparse.of_ones(tagged.where(rows[tagged.rows]), np.int8)
        return kept.transposed(len(self.data.tags.names)).pattern

    def _matrix(self, ngrams: NGrams) -> RowStore:
        matrix, first = RowStore(self.setup.workspace, 3 / 8, self.pool), 0
        for rows in self.pool.map(ngrams.scaled, self.data.counts.chunks()):
            if self.data.extras:
                extras = self.data.extras.take(first + np.arange(rows.height))
                rows = rows.beside(extras, ngrams.width)
            matrix.append(rows)
            first += rows.height
        return matrix


def _table_of(parts: Sequence[Solved], tags: Integers, width: int) -> Table:
    """The parts have these tags' rows, in this order."""
    starts, places, steps = Sparse.joined([part.steps for part in parts]).transposed(width)
    bias = np.concatenate([part.bias for part in parts])[np.argsort(tags)]
    return weights_table(Sparse(starts, tags.astype(np.int32)[places], steps), bias)
