"""The second stage's kernels. Each names its plain twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged
from firth.runtime.compiling.decorators import helper, kernel
from firth.tagging.reranking.letters import EARLY_WORDS, GRAMS, MOST_REPEATS, SpeltNames

Array = NDArray[Any]

# What is known of a run of letters: two marks, and above them its count.
_IN_LEAD, _EARLY, _ONCE = 1, 2, 4


@kernel
def gram_sums(ids: Ragged, leads: Array, grams: Ragged, tags: Ragged, names: SpeltNames) -> Array:
    """Twin: `letters.plain_gram_sums`."""
    sums, held = np.zeros((5, len(tags.values)), np.int64), np.zeros(GRAMS, np.uint8)
    for row in range(len(leads)):
        words, lead = ids.values[ids.starts[row] : ids.starts[row + 1]], leads[row]
        # Numba would compile `_count` again for each bare constant.
        _count(words[:lead], grams, held, np.int64(_IN_LEAD | _EARLY))
        _count(words[lead : lead + EARLY_WORDS], grams, held, np.int64(_EARLY))
        _count(words[lead + EARLY_WORDS :], grams, held, np.int64(0))
        for at in range(tags.starts[row], tags.starts[row + 1]):
            _sum_best_name(names, tags.values[at], held, sums, at)
        _forget(words, grams, held)
    return sums


@helper
def _count(words: Array, grams: Ragged, held: Array, marks: np.int64) -> None:
    for word in words:
        for at in range(np.uint64(grams.starts[word]), np.uint64(grams.starts[word + 1])):
            gram = np.uint32(grams.values[at])
            held[gram] = (held[gram] | marks) + _ONCE * (held[gram] < _ONCE * MOST_REPEATS)


@helper
def _forget(words: Array, grams: Ragged, held: Array) -> None:
    for word in words:
        for at in range(np.uint64(grams.starts[word]), np.uint64(grams.starts[word + 1])):
            held[np.uint32(grams.values[at])] = 0


@helper
def _sum_best_name(names: SpeltNames, tag: int, held: Array, sums: Array, at: int) -> None:
    (starts, grams), best = names.grams, 0.0
    for name in range(names.firsts[tag], names.firsts[tag + 1]):
        total = in_text = in_lead = early = repeated = np.int64(0)
        for place in range(np.uint64(starts[name]), np.uint64(starts[name + 1])):
            mark, weight = np.int64(held[np.uint32(grams[place])]), np.int64(names.weights[place])
            total += weight
            in_text += weight * (mark > 0)
            in_lead += weight * (mark & _IN_LEAD)
            early += weight * (mark // _EARLY & 1)
            repeated += weight * (mark // _ONCE)
        share = (in_text + in_lead) / max(int(total), 1)
        if share > best:
            best, sums[0, at], sums[1, at], sums[2, at] = share, total, in_text, in_lead
            sums[3, at], sums[4, at] = early, repeated


@kernel
def interpolate(inputs: Array, pairs: Array, tables: Array) -> Array:
    """Twin: `additive.plain_interpolate`."""
    knots, sums = tables.shape[1], np.empty(inputs.shape[1])
    cells, past, one = np.empty(len(inputs), np.uint64), np.empty(len(inputs)), np.uint64(1)
    for case in range(len(sums)):
        for at in range(len(inputs)):
            place = inputs[at, case] * (knots - 1)
            knot = max(min(np.int64(place), knots - 2), 0)
            cells[at], past[at] = knot, place - knot
        total = 0.0
        for term in range(len(pairs)):
            first, second = np.uint64(pairs[term, 0]), np.uint64(pairs[term, 1])
            row, column = cells[first], cells[second]
            upper, lower = tables[term, row, column], tables[term, row + one, column]
            upper += (tables[term, row, column + one] - upper) * past[second]
            lower += (tables[term, row + one, column + one] - lower) * past[second]
            total += upper + (lower - upper) * past[first]
        sums[case] = total
    return sums
