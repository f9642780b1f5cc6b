"""The compiled loops of training. Sixteen tags share each pass over a document's features.

A matrix of documents is `starts`, `features` and `values`, by rows. `spans` has the start and end
of each row's non-zero values. `weights` and `gains` have a row of sixteen for each feature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.simd import (
    LANES,
    inlined,
    kernel,
    lanes_type,
    load,
    muladd,
    operation,
    prefetch,
    splat,
    store,
)

Array = NDArray[Any]

_AHEAD = 24


@kernel
def fill_rows(
    documents: Array, counts: Array, ids: Array, lengths: Array, starts: Array,
    features: Array, row_counts: Array,
) -> None:  # fmt: skip
    """Turn cells sorted by feature into rows that begin at `starts[0]`; an id of -1 is skipped."""
    ends = np.zeros(len(starts), np.int64)
    for writing in range(2):
        cell = 0
        for run in range(len(ids)):
            if ids[run] >= 0:
                for at in range(cell, cell + lengths[run]):
                    place = ends[documents[at]]
                    ends[documents[at]] = place + 1
                    if writing:
                        features[place] = ids[run]
                        row_counts[place] = counts[at]
            cell += lengths[run]
        for row in range(0 if writing else len(starts) - 1):
            starts[row + 1] = starts[row] + ends[row]
            ends[row] = starts[row]


@kernel
def count_features(starts: Array, features: Array, rows: Array, amounts: Array, out: Array) -> None:
    """Each of these rows adds 1 to `out[f, 0]` and its amount to `out[f, 1]` for its features."""
    for row in rows:
        for feature in features[starts[row] : starts[row + 1]]:
            out[feature, 0] += 1
            out[feature, 1] += amounts[row]


@inlined
def _tally(
    starts: Array, ends: Array, features: Array, rows: Array, counts: Array, found: Array
) -> int:
    """Count these rows' features into zeroed `counts`, list them in `found`, say how many."""
    size = 0
    for row in rows:
        for feature in features[starts[row] : ends[row]]:
            found[size] = feature
            size += counts[feature] == 0
            counts[feature] += 1
    return size


@kernel
def tag_information(
    starts: Array, features: Array, tag_starts: Array, tag_rows: Array, all_tags: int,
    totals: Array, smoothing: float,
) -> Array:  # fmt: skip
    """What these tags' counts add to each feature's Σ p(t|w) ln(p(t|w) / p(t))."""
    sums = np.zeros(len(totals))
    counts, found = np.zeros(len(totals), np.int32), np.empty(len(totals) + 1, np.uint32)
    unseen = smoothing / (totals + smoothing)
    unseen_terms = unseen * np.log(unseen)
    for tag in range(len(tag_starts) - 1):
        rows = tag_rows[tag_starts[tag] : tag_starts[tag + 1]]
        share = len(rows) / all_tags
        for feature in found[: _tally(starts, starts[1:], features, rows, counts, found)]:
            ratio = unseen[feature] * (1 + counts[feature] / (smoothing * share))
            sums[feature] += share * (ratio * np.log(ratio) - unseen_terms[feature])
            counts[feature] = 0
    return sums


@kernel
def scale_rows(
    starts: Array, features: Array, counts: Array, count_values: Array, scales: Array,
    dense: Array, values: Array, spans: Array,
) -> None:  # fmt: skip
    """Give each row unit length, apart from its last values, which are its row of `dense`.

    Features of scale 0 move to the front of the row, out of its span.
    """
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1] - dense.shape[1]
        squares = 1e-30
        for at in range(first, end):
            feature, count = features[at], counts[at]
            value = count_values[count] * scales[feature]
            values[at] = value
            squares += value * value
            if value == 0:
                features[at], counts[at], values[at] = features[first], counts[first], values[first]
                features[first], counts[first] = feature, count
                first += 1
        values[first:end] *= np.float32(1 / np.sqrt(squares))
        for column in range(dense.shape[1]):
            values[end + column] = dense[row, column]
        spans[row, 0], spans[row, 1] = first, starts[row + 1]


@kernel
def co_occurring(spans: Array, features: Array, rows: Array, counts: Array) -> tuple[Array, Array]:
    """The features of these rows, and how many rows hold each. `counts` is zeroed scratch."""
    found = np.empty(len(counts) + 1, np.uint32)
    found = found[: _tally(spans[:, 0], spans[:, 1], features, rows, counts, found)]
    together = np.empty(len(found), np.float32)
    for at, feature in enumerate(found):
        together[at] = counts[feature]
        counts[feature] = 0
    return found, together


@inlined
def _dot(spans: Array, features: Array, values: Array, row: int, weights: Array) -> Any:
    """`features` has room past its end, so that looking ahead needs no test."""
    sums = splat(np.float32(0))
    for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
        prefetch(weights, np.int64(features[at + np.uint64(_AHEAD)]) * LANES)
        sums = muladd(splat(values[at]), load(weights, np.int64(features[at]) * LANES), sums)
    return sums


@operation
def _if_large(_: Any, value: Any, least: Any) -> Any:
    """_if_large(lanes, least): zero in each lane whose size is under `least`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">=", args[0], args[1])
        below = builder.fcmp_ordered("<=", args[0], builder.fneg(args[1]))
        return builder.select(builder.or_(above, below), args[0], args[0].type(None))

    return lanes_type(lanes_type, lanes_type), build


@kernel
def margins_of(
    spans: Array, features: Array, values: Array, rows: Array, weights: Array, least: float
) -> Array:
    """These rows' products with the weights whose size reaches `least`."""
    margins, limit = np.empty((len(rows), LANES), np.float32), splat(np.float32(least))
    for turn, row in enumerate(rows):
        sums = splat(np.float32(0))
        for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            prefetch(weights, np.int64(features[at + np.uint64(_AHEAD)]) * LANES)
            kept = _if_large(load(weights, np.int64(features[at]) * LANES), limit)
            sums = muladd(splat(values[at]), kept, sums)
        store(margins, turn * LANES, sums)
    return margins


@kernel
def descend(
    spans: Array, features: Array, values: Array, rows: Array, signs: Array, targets: Array,
    gains: Array, cost: float, bias_gain: float, tolerance: float,
    weights: Array, bias: Array, duals: Array, curvatures: Array, active: Array,
) -> None:  # fmt: skip
    """One step of dual coordinate descent on the squared hinge for each of these rows.

    The loss is cost · max(0, target - sign · margin)², and a weight pays (its move)² / 2 gain.
    `active[row]` says afterwards whether the row is inside any tag's margin.
    """
    ridge, zero = np.float32(0.5 / cost), splat(np.float32(0))
    slopes, steps = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for turn, row in enumerate(rows):
        upcoming = rows[min(turn + 2, len(rows) - 1)]
        prefetch(spans, 2 * rows[min(turn + 4, len(rows) - 1)])
        prefetch(duals, upcoming * LANES)
        prefetch(signs, upcoming * LANES)
        prefetch(targets, upcoming * LANES)
        for at in range(spans[upcoming, 0], spans[upcoming, 1], LANES):
            prefetch(features, at)
            prefetch(values, at)
        following = spans[rows[min(turn + 1, len(rows) - 1)], 0]
        for at in range(following, following + _AHEAD):
            prefetch(weights, np.int64(features[at]) * LANES)
        store(slopes, 0, _dot(spans, features, values, row, weights))
        inside = moves = False
        for lane in range(LANES):
            dual = duals[row, lane]
            slope = signs[row, lane] * (slopes[lane] + bias[lane]) + ridge * dual
            slope -= targets[row, lane]
            slopes[lane] = slope
            inside |= (dual > 0) | (slope < 0)
            moves |= (slope < -tolerance) | ((dual > 0) & (slope > tolerance))
        active[row] = inside
        if not moves:
            continue
        cells = range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1]))
        if curvatures[row, 0] == 0:
            sums = splat(np.float32(ridge + bias_gain))
            for at in cells:
                prefetch(gains, np.int64(features[at + np.uint64(_AHEAD)]) * LANES)
                gain = load(gains, np.int64(features[at]) * LANES)
                sums = muladd(splat(values[at] * values[at]), gain, sums)
            store(curvatures, row * LANES, sums)
        for lane in range(LANES):
            step = max(-duals[row, lane], -slopes[lane] / curvatures[row, lane])
            duals[row, lane] += step
            steps[lane] = step * signs[row, lane]
            bias[lane] += steps[lane] * bias_gain
        step_lanes = load(steps, 0)
        for at in cells:
            place = np.int64(features[at]) * LANES
            prefetch(gains, np.int64(features[at + np.uint64(_AHEAD)]) * LANES)
            change = muladd(splat(values[at]), step_lanes, zero)
            store(weights, place, muladd(change, load(gains, place), load(weights, place)))


@kernel
def large_weights(weights: Array, least: float) -> Array:
    """The positions of the weights whose size reaches `least`."""
    found, size = np.empty(weights.size + 1, np.int64), 0
    for feature in range(len(weights)):
        any_large = False
        for lane in range(LANES):
            any_large |= abs(weights[feature, lane]) >= least
        if any_large:
            for lane in range(LANES):
                found[size] = feature * LANES + lane
                size += abs(weights[feature, lane]) >= least
    return found[:size]
