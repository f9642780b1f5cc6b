"""One squared-hinge SVM for each tag, sixteen tags at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from firth.parallel import Pool
from firth.simd import LANES, aligned_zeros
from firth.tagging.linear import kernels
from firth.tagging.linear.hashing import Integers
from firth.tagging.linear.matrix import Matrix
from firth.tagging.linear.weights import WEIGHT_STEPS

COST = 0.5
TOLERANCE = 0.05
BIAS_GAIN = 0.1
# A weight is freer to grow, the higher its feature's PMI with the tag.
LEAST_GAIN = 0.3
GAIN_PER_PMI = 0.7
# The hinge is blind outside its margin. A little PMI in each weight ranks the later tags.
WEIGHT_PER_PMI = 0.04
LEAST_WEIGHT = 0.03
# After the first pass, only over the rows that were inside a margin when last met.
LATER_PASSES = 2
# Rare tags of a large corpus learn from this many negatives for each positive, within limits.
_NEGATIVES_PER_POSITIVE = 2_000
_LEAST_NEGATIVES = 30_000
_LEAST_SHARE = 0.35
# An update is this much slower, at most, to change a tag of which it brings few documents.
_MOST_STIFFNESS = 5


class Start(NamedTuple):
    """What the weights are drawn toward.

    `novelty` is the share of each tag's documents that those weights have not seen, and
    `recalled` has the rows that they have.
    """

    weights: "csc_array[Any]"
    bias: NDArray[np.float32]
    novelty: NDArray[np.float64]
    recalled: NDArray[np.intp]


class Block(NamedTuple):
    """Sixteen tags' results. A weight's place is its feature × 16 + its lane.

    A tag that the fit never met has trial margins of -inf.
    """

    trial_margins: NDArray[np.float32]
    places: NDArray[np.int64]
    steps: NDArray[np.int16]
    bias: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Solver:
    """Learns `rows`, gives the margins of `trials`, and then learns `late` too.

    `tagged` has the tags of `rows`, and `all_tagged` of `late` too. `documents` counts the
    `rows` that hold each feature.
    """

    matrix: Matrix
    documents: NDArray[np.float64]
    tagged: "csc_array[Any]"
    all_tagged: "csc_array[Any]"
    rows: Integers
    trials: Integers
    late: Integers
    start: Start
    seed: int

    def blocks(self, pool: Pool) -> Iterator[Block]:
        return pool.map(self._block, range(0, self.tagged.shape[1], LANES))

    def _block(self, first: int) -> Block:
        matrix, random = self.matrix, np.random.default_rng([self.seed, first])
        tags = slice(first, min(first + LANES, self.tagged.shape[1]))
        lanes, height = tags.stop - first, len(matrix.starts) - 1
        weights, gains = aligned_zeros(matrix.width, LANES), aligned_zeros(matrix.width, LANES)
        start, bias = self.start.weights[:, tags].tocoo(), np.full(LANES, -1, np.float32)
        weights[start.row, start.col], bias[:lanes] = start.data, self.start.bias[tags]
        pmi_places, pmi_weights = self._set_gains(tags, gains)
        ease = np.clip(3 * self.start.novelty[tags], 1 / _MOST_STIFFNESS, 1).astype(np.float32)
        if ease.min() < 1:
            gains[:, :lanes] *= ease
        bias_gain = BIAS_GAIN * float(ease.min()) ** 2
        signs, positives = (
            np.full((height, LANES), -1, np.float32),
            self.all_tagged[:, tags].tocoo(),
        )
        signs[positives.row, positives.col] = 1
        duals, curvatures = aligned_zeros(height, LANES), aligned_zeros(height, LANES)
        active = np.zeros(height, np.bool_)
        arrays = matrix.spans, matrix.features, matrix.values
        # The earlier model has already weighed its own documents: they need only get no worse.
        targets, old = np.ones_like(signs), self.start.recalled
        reached = signs[old] * (kernels.margins_of(*arrays, old, weights, 0.0) + bias)
        known = np.flatnonzero(self.start.novelty[tags] < 1)
        targets[old[:, None], known] = np.minimum(reached[:, known], 1)

        def learn(rows: Integers) -> None:
            for run in matrix.runs(random.permutation(rows)):
                kernels.descend(
                    *arrays, run, signs, targets, gains, COST, bias_gain, TOLERANCE,
                    weights, bias, duals, curvatures, active,
                )  # fmt: skip

        learn(self._needed_rows(tags, random))
        for _ in range(LATER_PASSES):
            learn(np.flatnonzero(active))
        hinge_weights = weights.ravel()[pmi_places]
        weights.ravel()[pmi_places] = hinge_weights + pmi_weights
        # Most small weights are negative, so a curve fitted with them would score too high.
        margins = kernels.margins_of(*arrays, self.trials, weights, LEAST_WEIGHT) + bias
        # A model without the trials would not even have the name of a tag that only they bring.
        lacking = (np.diff(self.tagged.indptr)[tags] == 0) & (self.start.novelty[tags] == 1)
        margins[:, np.flatnonzero(lacking)] = -np.inf
        if len(self.late):
            weights.ravel()[pmi_places] = hinge_weights
            learn(self.late)
            learn(np.flatnonzero(active))
            weights.ravel()[pmi_places] += pmi_weights
        places = kernels.large_weights(weights, LEAST_WEIGHT)
        steps = np.rint(weights.ravel()[places] * WEIGHT_STEPS).clip(-32767, 32767)
        return Block(margins[:, :lanes], places.copy(), steps.astype(np.int16), bias[:lanes])

    def _needed_rows(self, tags: slice, random: np.random.Generator) -> Integers:
        positives = self.tagged[:, tags]
        wanted = max(_LEAST_NEGATIVES, _NEGATIVES_PER_POSITIVE * np.diff(positives.indptr).max())
        needed = random.random(positives.shape[0]) < max(_LEAST_SHARE, wanted / len(self.rows))
        needed[positives.indices] = True
        return self.rows[needed[self.rows]]

    def _set_gains(self, tags: slice, gains: NDArray[np.float32]) -> tuple[Integers, NDArray[Any]]:
        """Also return the places and sizes of the PMI's own part in the weights."""
        matrix, scratch = self.matrix, np.zeros(self.matrix.width, np.int32)
        gains[:] = LEAST_GAIN
        gains[len(matrix.keys) :] = 1
        places, weights = [], []
        for lane, tag in enumerate(range(tags.start, tags.stop)):
            rows = self.tagged.indices[self.tagged.indptr[tag] : self.tagged.indptr[tag + 1]]
            features, together = kernels.co_occurring(
                matrix.spans, matrix.features, rows.astype(np.int64), scratch
            )
            expected = self.documents[features] * (len(rows) / len(self.rows))
            pmi = np.maximum(np.log((together + 1) / (expected + 1)), 0).astype(np.float32)
            at = features.astype(np.int64) * LANES + lane
            gains.ravel()[at] += GAIN_PER_PMI * pmi
            repeated = (together > 1) & (pmi > 0)
            places.append(at[repeated])
            weights.append(pmi[repeated] * np.float32(WEIGHT_PER_PMI * self.start.novelty[tag]))
        return np.concatenate(places), np.concatenate(weights)
