"""Set the threshold from a checked sample, with a bound on the precision that needs no trust.

Put a file's wrong rows in order, surest first. Whatever they are, the sample holds each with the
same chance, so it is unlikely to have missed many before the first that it holds, or the second,
and so on. `most_missed` gives limits that hold for all of those at once. A threshold may then be
chosen after looking at the sample.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import stats

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers

RISK = 0.04
"""The most that the share of samples with too high a bound can be. firth promises 5%, which leaves
room for a sample that ends where a person stopped, and not at a number that was set before."""
# Limits are set for no more errors than could prove the precision, which leaves more of the risk
# for the others. Chosen on parts of banking's train split and stackoverflow's even ids.
_USUAL_LEVEL = 0.02
# Nothing is accepted under a bound that allows this many times the errors asked for. By hand.
_MOST_SHORT = 4
_HALVINGS = 14


class Proof(NamedTuple):
    threshold: float = np.inf
    missed: int = 0
    """At most so many of the accepted rows are wrong."""
    reached: int = 0
    wrong: int = 0
    """The sample's rows that reach the threshold, and those of them that are wrong."""


def prove(sure: Doubles, wrong: Doubles, others: Doubles, size: int, precision: float) -> Proof:
    """The lowest threshold that is shown to give `precision`.

    Failing that, the one with the best bound among those that give it in the sample.

    Args:
        sure: For each row of the sample, the highest threshold at which it is accepted, or 0.
        wrong: Likewise, the highest at which it is accepted with a wrong tag.
        others: As `sure`, for the rows that are to be decided.
        size: How many rows the sample was drawn from.
    """
    drawn = len(sure)
    errors = np.arange(max(int(stats.binom.ppf(_USUAL_LEVEL, drawn, 1 - precision)), 1))
    # Each threshold stops just short of the next error.
    thresholds = np.nextafter(np.append(np.sort(wrong)[::-1], np.zeros(len(errors)))[errors], 2)
    seen, reached, accepted = (_reaching(each, thresholds) for each in (wrong, sure, others))
    missed = most_missed(size, drawn, len(errors))[seen]
    bounds = np.where(seen <= (1 - precision) * reached, 1 - missed / accepted.clip(1), 0)
    bounds[(accepted == 0) | (reached == 0)] = 0
    if bounds.max() < max(1 - _MOST_SHORT * (1 - precision), 0.5):
        return Proof()
    at = np.flatnonzero(bounds >= min(precision, bounds.max()))[-1]
    return Proof(float(thresholds[at]), int(missed[at]), int(reached[at]), int(seen[at]))


@lru_cache(16)
def most_missed(size: int, drawn: int, count: int) -> Integers:
    """For k below `count`: the most wrong rows outside the sample before its wrong row k + 1.

    Each limit is that of Clopper and Pearson at one level, which is raised as far as the exact
    chance that any limit fails allows.
    """
    seen = np.arange(count)

    def limits(level: float) -> Integers:
        shares = stats.beta.isf(level, seen + 1, drawn - seen) if level else np.ones(count)
        return np.asarray((size - drawn) * shares).astype(np.int64)

    low, high = 0.0, 0.5
    for _ in range(_HALVINGS):
        level = (low + high) / 2
        holds = chance_of_more(limits(level), size, drawn) <= RISK
        low, high = (level, high) if holds else (low, level)
    return limits(low)


def chance_of_more(limits: Integers, size: int, drawn: int) -> float:
    """That for some k, the sample holds at most k of the first k + limits[k] + 1 rows of an order.

    Rows are taken one by one with equal chances, on the condition that `drawn` are taken in all.
    """
    share, counts = drawn / size, np.arange(len(limits))
    ends = (counts + limits + 1)[counts + limits < size]
    steps = np.asarray(stats.binom.pmf(counts, np.diff(ends, prepend=0)[:, None], share))
    rests = np.asarray(stats.binom.pmf(drawn - counts[: len(ends)], size - ends, share))
    chances, failed = (counts == 0).astype(np.float64), 0.0  # of each count so far, with no failure
    for k, (step, rest) in enumerate(zip(steps, rests, strict=True)):
        chances = np.convolve(chances, step)[: len(counts)]
        failed, chances[k] = failed + chances[k] * rest, 0
    return float(failed / stats.binom.pmf(drawn, size, share))


def _reaching(values: Doubles, thresholds: Doubles) -> Integers:
    return np.asarray(len(values) - np.sort(values).searchsorted(thresholds))
