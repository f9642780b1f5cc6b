"""One squared-hinge SVM for each tag, sixteen tags at a time.

The constants were tuned on parts of the train splits of cooking, arxiv and mathse.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of, starts_of
from firth.features.ngrams import VALUE_STEPS
from firth.features.store import RUN_CELLS, RowSource
from firth.runtime.simd import LANES, aligned_zeros
from firth.runtime.workspace import SpilledArray, Workspace
from firth.tagging.linear.first_stage import WEIGHT_STEPS
from firth.tagging.linear.fitting import kernels
from firth.tagging.linear.fitting.kernels import Duals, Lanes
from firth.tagging.linear.fitting.tuning import Tuning

TOLERANCE = 0.05
WEIGHT_PER_PMI = 0.04
"""The hinge is blind outside its margin. A little PMI in each weight ranks the later tags."""
LEAST_WEIGHT = 0.03
MOST_STIFFNESS = 5
"""An update is this much slower, at most, to change a tag of which it brings few documents."""


def plain_descend(rows: NDArray[np.float32], order: Integers, state: Duals, model: Lanes) -> None:
    """Dual coordinate descent (Hsieh and others, 2008), one step for each row of `order`.

    It minimises Σ (w - start)² / 2 gain + Σ max(0, sign · (goal - margin))² / 2 ridge.
    """
    for row in order:
        x, duals, ridge = rows[row], state.duals[row], state.ridges[row]
        signs = 2 * (int(state.marks[row]) >> np.arange(LANES) & 1) - 1
        gradient = signs * (x @ model.weights + model.bias - state.goals[row]) + ridge * duals
        hessian = (x * x) @ model.gains + model.bias_gain + ridge
        step = np.maximum(-duals, -gradient / hessian)
        duals += step
        model.weights[:] += np.outer(x, signs * step) * model.gains
        model.bias[:] += signs * step * model.bias_gain


class StartWeights(NamedTuple):
    """What the weights are drawn toward, with a row for each tag."""

    weights: Sparse
    bias: NDArray[np.float32]
    new_shares: NDArray[np.float64]
    """The share of each tag's documents that those weights have not seen."""

    def take(self, tags: Integers) -> "StartWeights":
        return StartWeights(self.weights.take(tags), self.bias[tags], self.new_shares[tags])


class Problem(NamedTuple):
    """What all blocks share. The arrays come through `Executor.share`."""

    lengths: Callable[[], Integers]
    """Each row's cells."""
    weights: Callable[[], NDArray[np.float32]]
    """Multiplies each row's cost."""
    is_held: Callable[[], NDArray[np.bool_]]
    """The rows that the first set of weights must not learn from."""
    shares: Callable[[], NDArray[np.float32]]
    """The share of the other rows that holds each feature."""
    ngrams: int
    """The later features are dense."""
    first_learned: int
    """The start's weights have already seen the rows from here on."""
    two_sets: bool
    tuning: Tuning
    seed: int
    workspace: Workspace


class Block(NamedTuple):
    """Up to sixteen tags, the rising rows that they learn from, and each tag's own rows."""

    tags: Integers
    rows: Integers
    positives: Ragged
    start: StartWeights
    own_features: bool
    """Whether only the features of the positives get weights."""


class Solved(NamedTuple):
    steps: Sparse
    """Tags × features."""
    bias: NDArray[np.float32]


def working_bytes(block: Block, lengths: Integers, features: int) -> int:
    """The most that `solve` holds, besides its copy of the rows."""
    own = block.positives.values if block.own_features else block.rows
    size = min(features, int(lengths[own].sum()) + len(block.start.weights.values))
    return 3 * 4 * LANES * (size + len(block.rows)) + 16 * min(
        RUN_CELLS, int(lengths[block.rows].sum())
    )


def solve(problem: Problem, source: RowSource, block: Block) -> list[Solved]:
    """With `two_sets`, the weights without the held-out rows. Then those with all rows."""
    solver = _Solver(problem, source, block)
    solver.learn(~solver.is_held)
    for _ in range(problem.tuning.later_passes):
        solver.learn(solver.state.active)
    found = [solver.result()]
    if problem.two_sets:
        solver.learn(solver.is_held)
        solver.learn(solver.state.active)
        found.append(solver.result())
    return found


class _Solver:
    """Works on a copy of the block's rows, in random order and with only the block's features."""

    def __init__(self, problem: Problem, source: RowSource, block: Block) -> None:
        self._problem, self._block, self._tuning = problem, block, problem.tuning
        self._random = np.random.default_rng([problem.seed, block.tags[0]])
        order = self._random.permutation(len(block.rows))
        rows, marks = block.rows[order], np.zeros(len(order), np.uint16)
        lanes = (1 << block.positives.rows).astype(np.uint16)
        np.add.at(marks, block.rows.searchsorted(block.positives.values), lanes)
        self.is_held, self.state = problem.is_held()[rows], first_state(marks[order])
        self._copy_rows(source, rows)
        self._model = self._first_model()
        self._add_pmi_to_gains()
        self._ease_replayed(rows >= problem.first_learned)

    def learn(self, chosen: NDArray[np.bool_]) -> None:
        for run, matrix in map(self._runs.__getitem__, self._random.permutation(len(self._runs))):
            if len(rows := self._random.permutation(np.flatnonzero(chosen[run]))):
                state = Duals(*(array[run] for array in self.state))
                kernels.descend(_opened(matrix), rows, state, self._model, TOLERANCE)

    def result(self) -> Solved:
        weights, tags = self._model.weights.ravel(), len(self._block.tags)
        hinge_weights = weights[self._pmi_places]
        weights[self._pmi_places] += self._pmi_weights
        places = kernels.large_cells(self._model.weights, LEAST_WEIGHT)
        lanes = (places % LANES).astype(np.uint8)
        places = places[np.argsort(lanes, kind="stable")]
        steps = np.rint(weights[places] * WEIGHT_STEPS).clip(-32767, 32767).astype(np.int16)
        weights[self._pmi_places] = hinge_weights
        by_lane = Sparse(
            starts_of(np.bincount(lanes, minlength=LANES)), self._features[places // LANES], steps
        )
        return Solved(by_lane.part(slice(0, tags)), self._model.bias[:tags].copy())

    def _copy_rows(self, source: RowSource, rows: Integers) -> None:
        lengths, start = self._problem.lengths(), self._block.start.weights
        bits = np.zeros(len(self._problem.shares()) // 64 + 1, np.uint64)
        np.bitwise_or.at(
            bits, start.columns >> 6, np.uint64(1) << (start.columns & 63).astype(np.uint64)
        )
        own = rows[self.state.marks > 0] if self._block.own_features else rows
        for matrix, places in source.gather([own[run] for run in runs_of(lengths[own], RUN_CELLS)]):
            kernels.mark_columns(matrix, places, bits)
        self._features, before = kernels.marked_columns(bits)
        runs, file = runs_of(lengths[rows], RUN_CELLS), self._problem.workspace.spill_file(1)
        self._runs: list[tuple[slice, list[SpilledArray]]] = []
        for run, found in zip(runs, source.gather([rows[run] for run in runs]), strict=True):
            matrix = kernels.cut_out(*found, bits, before, 1 / VALUE_STEPS, self.state.ridges[run])
            self._runs.append((run, list(map(file.keep, matrix))))
        # A feature that is left out would have taken up some of its row's error.
        costs = self._tuning.cost * self._problem.weights()[rows]
        self.state.ridges[:] = 0.5 / costs + self._tuning.least_gain * self.state.ridges

    def _first_model(self) -> Lanes:
        start, size = self._block.start, len(self._features)
        weights, bias = aligned_zeros(size, LANES), np.full(LANES, -1, np.float32)
        cells = self._features.searchsorted(start.weights.columns), start.weights.pattern.rows
        weights[cells], bias[: len(start.bias)] = start.weights.values, start.bias
        self._new_shares = np.append(start.new_shares, np.ones(LANES - len(start.bias)))
        self._ease = np.clip(3 * self._new_shares, 1 / MOST_STIFFNESS, 1).astype(np.float32)
        bias_gain = self._tuning.bias_gain * float(self._ease.min()) ** 2
        return Lanes(weights, aligned_zeros(size, LANES), bias, bias_gain)

    def _add_pmi_to_gains(self) -> None:
        """Also set aside the PMI's own part in the weights."""
        gains, marks = self._model.gains, self.state.marks * ~self.is_held
        for run, matrix in self._runs:
            kernels.count_together(_opened(matrix), marks[run], gains)
        places = kernels.large_cells(gains, 1.0)
        together, lanes = gains.ravel()[places], places % LANES
        positives = (marks[marks > 0, None] >> np.arange(LANES, dtype=np.uint16) & 1).sum(axis=0)
        expected = (
            self._problem.shares()[self._features][places // LANES]
            * positives.astype(np.float32)[lanes]
        )
        pmi = np.maximum(np.log((together + 1) / (expected + 1)), 0)
        gains[:] = self._tuning.least_gain
        gains[self._features.searchsorted(self._problem.ngrams) :] = 1
        gains.ravel()[places] += self._tuning.gain_per_pmi * pmi
        if self._ease.min() < 1:
            gains *= self._ease
        repeated = (together > 1) & (pmi > 0)
        self._pmi_places = places[repeated]
        self._pmi_weights = pmi[repeated] * (WEIGHT_PER_PMI * self._new_shares[lanes[repeated]])

    def _ease_replayed(self, replayed: NDArray[np.bool_]) -> None:
        """An earlier model has already weighed its own documents: they need only get no worse."""
        for run, matrix in self._runs if replayed.any() else ():
            rows, goals = np.flatnonzero(replayed[run]), self.state.goals[run]
            margins = kernels.products_of(_opened(matrix), rows, self._model.weights)
            reached = np.minimum(goals[rows] * (margins + self._model.bias), 1)
            goals[rows] *= np.where(self._new_shares < 1, reached, 1)


def first_state(marks: NDArray[np.uint16]) -> Duals:
    size = len(marks)
    goals = np.full((size, LANES), -1, np.float32)
    goals[marks > 0] += 2 * (marks[marks > 0, None] >> np.arange(LANES, dtype=np.uint16) & 1)
    lanes = aligned_zeros(size, LANES), aligned_zeros(size, LANES)
    return Duals(marks, np.empty(size, np.float32), np.zeros(size, np.bool_), goals, *lanes)


def _opened(matrix: list[SpilledArray]) -> Sparse:
    return Sparse(*(array.get() for array in matrix))
