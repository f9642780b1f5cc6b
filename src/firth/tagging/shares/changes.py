"""Find the differences between groups that are beyond chance, among all that could be looked for.

The scores of all the rows show where to look, and the checked rows must bear a difference out: the
scores alone would also move for a new topic that the model mistakes for an old one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, rel_entr

from firth.arrays.dense import Doubles
from firth.tagging.shares.estimates import Bounds, beta_quantile, extremes, interval
from firth.tagging.shares.tally import Tally

# The ways to claim a change falsely in a file. Their chances add up to 5%.
_BY_SCORES = 0.02  # the scores differ by chance
_BY_SAMPLE = 0.025  # they truly differ, and the sample bears that out by chance
_UNSUGGESTED = 0.005  # the sample shows one by chance where the scores have none
_ALL_AT_ONCE = 0.4
"""A gap must also outlast every source of error going this part of the way to its limit. That is
1/√6, for about six sources, and so asks nothing more of large counts."""
_LEAST_STRENGTH = 2  # A weaker difference passes no test, even with every row checked.


class Difference(NamedTuple):
    tag: int
    group: int
    is_step: bool
    """Whether it is between the periods from `group` on and those before, and not between the group
    and all the others."""
    share: float
    other: float
    is_confirmed: bool


def differences(tally: Tally, counts: Doubles, periods: int | None) -> list[Difference]:
    """The clearest first. `counts` are the estimates. If the groups are periods of time, `periods`
    says how many are; any others are left out."""
    groups = np.arange(len(counts))
    compared = len(groups) if periods is None else periods
    if compared < 2:
        return []
    alone = groups[compared == 2 : compared]  # two groups have one difference
    steps = groups[2 : (periods or 1) - 1]
    these = np.vstack([groups == alone[:, None], groups >= steps[:, None]]) & (groups < compared)
    members = these, ~these & (groups < compared)
    sides = [tally.joined(each) for each in members]
    is_step, tests = np.arange(len(these)) >= len(alone), len(these) * counts.shape[1]

    scores = [(side.outside + side.scores.sum(axis=0)) / side.rows for side in sides]
    shares = [np.einsum("kg,gt->kt", members[at], counts) / sides[at].rows for at in (0, 1)]
    evidence, strength = _evidence(scores, sides), _evidence(shares, sides)
    is_higher = shares[0] > shares[1]
    is_suggested = _clearest(evidence * (evidence > np.log(tests / _BY_SCORES)), is_step)
    # Each test gets a part of the chance of a false claim, and a suggested one by its evidence.
    weights = evidence * is_suggested / max(evidence[is_suggested].sum(), 1)
    is_suggested &= is_higher == (scores[0] > scores[1])
    tails = _BY_SAMPLE * weights * is_suggested + _UNSUGGESTED / (2 * tests)

    holds = strength > _LEAST_STRENGTH
    tested = [Tally(*(each[..., holds] for each in side)) for side in sides]
    asked = tested, is_higher[holds], tails[holds]
    holds[holds.copy()] = _borne_out(*asked) & _stays_apart(*asked)
    is_confirmed = _clearest(strength * holds, is_step)
    is_listed = is_confirmed | (is_suggested & ~is_confirmed.any(axis=0))
    named = np.append(alone, steps)
    return [
        Difference(
            int(tag), int(named[at]), bool(is_step[at]), float(shares[0][at, tag]),
            float(shares[1][at, tag]), bool(is_confirmed[at, tag]),
        )
        for at, tag in np.argwhere(is_listed)[np.argsort(-strength[is_listed], kind="stable")]
    ]  # fmt: skip


def _evidence(shares: list[Doubles], sides: list[Tally]) -> Doubles:
    """The log of the likelihood ratio. Chance gives so much with a probability under exp(−it)."""
    pairs = [(share.clip(0, 1), side.rows) for share, side in zip(shares, sides, strict=True)]
    both = sum(share * rows for share, rows in pairs) / (sides[0].rows + sides[1].rows)
    parts = (rows * (rel_entr(p, both) + rel_entr(1 - p, 1 - both)) for p, rows in pairs)
    return np.nan_to_num(sum(parts), posinf=0)


def _clearest(strength: Doubles, is_step: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each tag, its strongest step or else the single groups that outdo that.

    One step makes most periods differ from the others, and one peak looks like several steps.
    """
    steps, singles = strength * is_step[:, None], strength * ~is_step[:, None]
    is_best = np.arange(len(steps))[:, None] == steps.argmax(axis=0)
    return np.asarray((singles > steps.max(axis=0)) | (is_best & (steps > singles.max(axis=0))))


def _borne_out(
    sides: list[Tally], is_higher: NDArray[np.bool_], tails: Doubles
) -> NDArray[np.bool_]:
    """Whether the gap exceeds what two chances explain: which rows were checked, and which rows
    happened to come into each group."""
    centres, below, above = [], [], []
    for side in sides:
        low, high = interval(side, tails)
        # A band with no checked row counts as halfway, whatever the model says of it.
        rate = np.where(side.answered > 0, side.found / side.answered.clip(1), 0.5)
        count = np.clip(side.outside + (side.size * rate).sum(axis=0), low, high)
        least, most = _by_chance(count, count, side.rows, tails)
        centres.append(count / side.rows)
        below.append(np.hypot(count - low, count - least) / side.rows)
        above.append(np.hypot(high - count, most - count) / side.rows)
    gap = centres[0] - centres[1]
    margin = np.where(is_higher, np.hypot(below[0], above[1]), np.hypot(above[0], below[1]))
    return np.asarray(np.where(is_higher, gap, -gap) > margin)


def _stays_apart(
    sides: list[Tally], is_higher: NDArray[np.bool_], tails: Doubles
) -> NDArray[np.bool_]:
    """Margins don't add as standard errors do where one lucky row stands for a whole band."""
    tails = ndtr(_ALL_AT_ONCE * ndtri(tails))
    own, other = (
        np.array(_by_chance(*extremes(side, tails), side.rows, tails)) / side.rows for side in sides
    )
    return np.asarray(np.where(is_higher, own[0] > other[1], own[1] < other[0]))


def _by_chance(low: Doubles, high: Doubles, rows: Doubles, tails: Doubles) -> Bounds:
    """How far beyond these counts their usual values may lie, by Clopper and Pearson's limits."""
    least = beta_quantile(low, rows - low + 1, tails)
    return rows * least, rows * (1 - beta_quantile(rows - high, high + 1, tails))
