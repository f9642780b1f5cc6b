"""One squared-hinge SVM for each tag, sixteen tags at a time.

The constants were tuned on parts of the train splits of cooking, arxiv, mathse and tibsid.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of
from firth.features.store import RUN_CELLS, RowSource
from firth.runtime.simd import LANES, aligned_zeros
from firth.tagging.linear.first_stage import WEIGHT_STEPS
from firth.tagging.linear.fitting import kernels
from firth.tagging.linear.fitting.kernels import ROW_STEPS, Duals, Lanes
from firth.tagging.linear.fitting.tuning import Tuning

TOLERANCE = 0.05
LEAST_WEIGHT = 0.03
MOST_STIFFNESS = 5
"""An update is this much slower, at most, to change a tag of which it brings few documents."""
_LEAST_GAIN_STEPS = 10  # which leaves room in a byte for 25 times the least gain

Reserve = Callable[[int], AbstractContextManager[object]]
"""Waits until there are this many bytes of memory."""


def plain_descend(
    rows: NDArray[Any], order: Integers, state: Duals, model: Lanes, gains: NDArray[Any]
) -> None:
    """Dual coordinate descent (Hsieh and others, 2008), one step for each row of `order`.

    It minimises Σ (w - start)² / 2 gain + Σ max(0, sign · (goal - margin))² / 2 ridge.
    """
    for row in order:
        x, duals, ridges = rows[row], state.duals[row], state.ridges[row] * model.ridges
        signs = 2 * (int(state.tags[row]) >> np.arange(LANES) & 1) - 1
        gradient = signs * (x @ model.weights + model.bias - state.goals[row]) + ridges * duals
        hessian = (x * x) @ gains + model.bias_gain + ridges
        step = np.maximum(-duals, -gradient / hessian)
        duals += step
        model.weights[:] += np.outer(x, signs * step) * gains
        model.bias[:] += signs * step * model.bias_gain


def plain_pmi(together: NDArray[Any], shares: NDArray[Any], positives: NDArray[Any]) -> Any:
    """Features × tags, from how many of each tag's `positives` hold each feature."""
    return np.maximum(np.log((together + 1) / (np.outer(shares, positives) + 1)), 0)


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


class Block(NamedTuple):
    """Up to sixteen tags, each one's own rows, and the others that they learn from."""

    tags: Integers
    positives: Ragged
    start: StartWeights
    near: Integers
    """These are learned from the first, with the positives."""
    far: Integers
    """These come in the second pass, by when few of them are still inside a margin. A block
    that learns from every row has none."""

    @property
    def size(self) -> int:
        return len(self.positives.values) + len(self.near) + len(self.far)

    @property
    def rows(self) -> Integers:
        """With repeats."""
        return np.concatenate([self.positives.values, self.near, self.far])


class Solved(NamedTuple):
    steps: Sparse
    """Tags × features."""
    bias: NDArray[np.float32]


def solve(
    problem: Problem, source: RowSource, block: Block, least_steps: int, reserve: Reserve
) -> list[Solved]:
    """With `two_sets`, the weights without the held-out rows. Then those with all rows.

    Weights of under `least_steps` may be left out.
    """
    solver = _Solver(problem, source, block)
    with reserve(solver.working_bytes):
        solver.start()
        solver.learn(solver.is_near & ~solver.is_held)
        solver.learn(solver.state.active | ~(solver.is_near | solver.is_held))
        for _ in range(problem.tuning.later_passes):
            solver.learn(solver.state.active)
        found = [solver.result(least_steps)]
        if problem.two_sets:
            solver.learn(solver.is_held)
            solver.learn(solver.state.active)
            found.append(solver.result(least_steps))
        del solver
    return found


def one_svm(
    rows: Sparse, width: int, has_tag: NDArray[Any], costs: NDArray[Any], passes: int
) -> NDArray[np.float32]:
    """The weights for one tag, where all have a gain of 1. The rows' values are in `ROW_STEPS`."""
    state, ones = _first_state(has_tag.astype(np.uint16), costs, 0), np.ones(LANES, np.float32)
    weights, marks = aligned_zeros(width, LANES), np.full(width // 32 + 1, -1)
    weights.view(np.int32)[:] = _with_gain(np.zeros(1), 1)
    kernels.marked_columns(marks)
    model, random = Lanes(marks, weights, ones, 0 * ones, 1.0, ones, 0.0), np.random.default_rng(0)
    for _ in range(passes):
        order = random.permutation(rows.height)
        kernels.descend(rows, order.astype(np.int32), order, state, model, TOLERANCE)
    return weights[:, 0]


class _Solver:
    """Reads the rows where they lie. A *document* is a row's place among the block's own."""

    def __init__(self, problem: Problem, source: RowSource, block: Block) -> None:
        self._problem, self._source, self._block = problem, source, block
        self._random = np.random.default_rng([problem.seed, block.tags[0]])
        rows = np.sort(block.rows).astype(np.int32)
        rows = rows[np.append(True, rows[1:] != rows[:-1])[: len(rows)]]
        # Falling, so that the replayed rows come first.
        self._rows, last = rows[::-1].copy(), len(rows) - 1
        self._own = last - rows.searchsorted(block.positives.values)
        tags = np.bincount(self._own, 1 << block.positives.rows, len(rows)).astype(np.uint16)
        self.is_near = tags > 0
        self.is_near[last - rows.searchsorted(block.near)] = True
        self.is_held, self._lengths = problem.is_held()[self._rows], problem.lengths()[self._rows]
        self.state = _first_state(tags, problem.weights()[self._rows], problem.tuning.least_dual)
        self._sizes = np.bincount(block.positives.rows, ~self.is_held[self._own], LANES)
        self._marks = np.zeros(len(problem.shares()) // 32 + 1, np.int64)
        self._features = self._mark_features(self._marks)
        # Two rows of sixteen for each feature and each document, and the results.
        self.working_bytes = 3 * 4 * LANES * (len(self._features) + len(rows))

    def start(self) -> None:
        self._model = self._first_model(self._marks)
        self._ease_replayed()

    def learn(self, chosen: NDArray[np.bool_]) -> None:
        for found in self._runs(self._random.permutation(np.flatnonzero(chosen))):
            kernels.descend(*found, self.state, self._model, TOLERANCE)

    def result(self, least_steps: int) -> Solved:
        tags, weights = len(self._block.tags), self._model.weights
        factors = self._problem.tuning.weight_per_pmi * self._new_shares
        least = max(LEAST_WEIGHT, (least_steps - 1) / WEIGHT_STEPS)
        steps = kernels.large_weights(
            weights, self._pmi, factors, self._features, least, WEIGHT_STEPS
        )
        return Solved(steps.part(slice(0, tags)), self._model.bias[:tags].copy())

    def _runs(self, documents: Integers) -> Iterator[tuple[Sparse, Integers, Integers]]:
        """A matrix, the rows in it of some of these documents, and those documents."""
        lengths = self._lengths[documents]
        cuts = runs_of(lengths, RUN_CELLS) if lengths.sum() > RUN_CELLS else [slice(None)]
        runs = [documents[cut] for cut in cuts if len(documents)]
        found = self._source.gather([self._rows[run] for run in runs])
        return ((*each, run) for each, run in zip(found, runs, strict=True))

    def _mark_features(self, marks: NDArray[np.int64]) -> Integers:
        """Those that get weights. The others' would mostly be too small to keep."""
        problem, block = self._problem, self._block
        # Blocks with rivals are many, and each holds few of all the features.
        takes_all = not (any(problem.tuning.least_sums) or len(block.far))
        columns = np.arange(problem.ngrams) if takes_all else self._own_features(marks)
        dense, started = np.arange(problem.ngrams, len(problem.shares())), block.start.weights
        columns = np.concatenate([columns, dense, started.columns], dtype=np.int32)
        row = Sparse(np.array([0, len(columns)]), columns, np.zeros(0, np.int16))
        marks[:] = 0
        kernels.mark_columns(row, np.zeros(1, np.int32), marks)
        return kernels.marked_columns(marks)

    def _own_features(self, marks: NDArray[np.int64]) -> Integers:
        """Those of the tags' own documents that reach `least_sums`. This writes over `marks`."""
        own, (for_one, most) = np.flatnonzero(self.state.tags), self._problem.tuning.least_sums
        for matrix, rows, _ in self._runs(own):
            kernels.mark_columns(matrix, rows, marks)
        columns = kernels.marked_columns(marks)
        if not most:
            return columns
        least = ROW_STEPS * (for_one * np.sqrt(self._sizes)).clip(for_one, most)
        sums, factors = np.zeros(len(columns), np.float32), np.zeros(len(self._rows), np.float32)
        by_lane = (1 / least).astype(np.float32)
        np.maximum.at(factors, self._own, by_lane[self._block.positives.rows])
        for matrix, rows, documents in self._runs(own):
            kernels.add_values(matrix, rows, factors[documents], marks, sums)
        return columns[sums >= 1]

    def _first_model(self, marks: NDArray[np.int64]) -> Lanes:
        start, tuning = self._block.start, self._problem.tuning
        gain_step = tuning.least_gain / _LEAST_GAIN_STEPS
        weights = self._zero_weights(marks, gain_step)
        cells = self._features.searchsorted(start.weights.columns), start.weights.pattern.rows
        bits = weights.view(np.int32)
        bits[cells] = _with_gain(start.weights.values, bits[cells] & 255)
        bias, self._new_shares = np.full(LANES, -1, np.float32), np.ones(LANES, np.float32)
        bias[: len(start.bias)], self._new_shares[: len(start.bias)] = start.bias, start.new_shares
        ease = np.clip(3 * self._new_shares, 1 / MOST_STIFFNESS, 1)
        bias_gain = tuning.bias_gain * float(ease.min()) ** 2
        ridges = (1 / tuning.costs(self._sizes)).astype(np.float32)
        return Lanes(
            marks, weights, gain_step * ease, bias, bias_gain, ridges, float(tuning.least_gain)
        )

    def _zero_weights(self, marks: NDArray[np.int64], gain_step: float) -> NDArray[np.float32]:
        """Their gains grow with the PMI. This also sets aside the PMI's own part in the weights."""
        problem, features, tags = self._problem, self._features, self.state.tags
        table = aligned_zeros(len(features), LANES)
        for matrix, rows, documents in self._runs(np.flatnonzero(tags * ~self.is_held)):
            kernels.count_together(matrix, rows, tags[documents], marks, table)
        least = np.full(len(features), _LEAST_GAIN_STEPS, np.float32)
        least[features.searchsorted(problem.ngrams) :] = 1 / gain_step
        shares, sizes = problem.shares()[features], self._sizes.astype(np.float32)
        slope, self._pmi = problem.tuning.gain_per_pmi / gain_step, np.empty_like(table)
        kernels.start_weights(table, shares, sizes, least, slope, self._pmi)
        return table

    def _ease_replayed(self) -> None:
        """An earlier model has already weighed its own documents: they need only get no worse."""
        if not len(replayed := np.flatnonzero(self._rows >= self._problem.first_learned)):
            return
        goals = 2 * (self.state.tags[replayed, None] >> np.arange(LANES) & 1).astype(np.float32) - 1
        for matrix, rows, documents in self._runs(replayed):
            reached = goals[documents] * kernels.margins_of(matrix, rows, self._model)
            goals[documents] *= np.where(self._new_shares < 1, np.minimum(reached, 1), 1)
        self.state = self.state._replace(goals=goals)


def _with_gain(weights: NDArray[Any], steps: Any) -> Any:
    """Their bits."""
    return (weights + kernels.TINY).astype(np.float32).view(np.int32) & -256 | steps


def _first_state(tags: NDArray[np.uint16], costs: NDArray[Any], least_dual: float) -> Duals:
    size, ridges = len(tags), (0.5 / costs).astype(np.float32)
    lanes = aligned_zeros(size, LANES), aligned_zeros(size, LANES), np.zeros((0, LANES), np.float32)
    return Duals(tags, ridges, np.zeros(size, np.bool_), *lanes, float(least_dual))
