"""Find the differences between groups that are beyond chance, among all that could be looked for.

The scores of all the rows show where to look, and the checked rows must bear a difference out: the
scores alone would also move for a new topic that the model mistakes for an old one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from firth.arrays.dense import Doubles
from firth.tagging.shares.estimates import beta_quantile, interval
from firth.tagging.shares.tally import Tally

# The ways to claim a change falsely in a file. Their chances add up to 5%.
_BY_SCORES = 0.02  # the scores differ by chance
_BY_SAMPLE = 0.025  # they truly differ, and the sample bears that out by chance
_UNSUGGESTED = 0.005  # the sample shows one by chance where the scores have none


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
    sides = tally.joined(these), tally.joined(~these & (groups < compared))
    is_step, tests = np.arange(len(these)) >= len(alone), these.shape[0] * counts.shape[1]

    scores = [(side.outside + side.scores.sum(axis=0)) / side.rows for side in sides]
    evidence = _evidence(scores, sides)
    weights = evidence * _clearest(evidence * (evidence > np.log(tests / _BY_SCORES)), is_step)
    tails = _BY_SAMPLE * weights / max(weights.sum(), 1) + _UNSUGGESTED / (2 * tests)

    shares = [
        np.einsum("kg,gt->kt", members, counts) / side.rows
        for members, side in zip((these, ~these & (groups < compared)), sides, strict=True)
    ]
    is_higher = shares[0] > shares[1]
    is_suggested = (weights > 0) & (is_higher == (scores[0] > scores[1]))
    tails = np.where(is_suggested, tails, _UNSUGGESTED / (2 * tests))
    strength = _evidence(shares, sides)
    is_confirmed = _clearest(strength * _borne_out(sides, is_higher, tails), is_step)
    is_listed = is_confirmed | (is_suggested & ~is_confirmed.any(axis=0))
    named = np.append(alone, steps)
    return [
        Difference(
            int(tag), int(named[at]), bool(is_step[at]), float(shares[0][at, tag]),
            float(shares[1][at, tag]), bool(is_confirmed[at, tag]),
        )
        for at, tag in np.argwhere(is_listed)[np.argsort(-strength[is_listed], kind="stable")]
    ]  # fmt: skip


def _evidence(shares: list[Doubles], sides: tuple[Tally, Tally]) -> Doubles:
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
    sides: tuple[Tally, Tally], is_higher: NDArray[np.bool_], tails: Doubles
) -> NDArray[np.bool_]:
    """Whether the gap exceeds what two chances explain: which rows were checked, and which rows
    happened to come into each group."""
    centres, below, above = [], [], []
    for side in sides:
        low, high = interval(side, tails)
        # A band with no checked row counts as halfway, whatever the model says of it.
        rate = np.where(side.answered > 0, side.found / side.answered.clip(1), 0.5)
        count = np.clip(side.outside + (side.size * rate).sum(axis=0), low, high)
        rest = side.rows - count
        least = side.rows * beta_quantile(count, rest + 1, tails)
        most = side.rows * (1 - beta_quantile(rest, count + 1, tails))
        centres.append(count / side.rows)
        below.append(np.hypot(count - low, count - least) / side.rows)
        above.append(np.hypot(high - count, most - count) / side.rows)
    gap = centres[0] - centres[1]
    margin = np.where(is_higher, np.hypot(below[0], above[1]), np.hypot(above[0], below[1]))
    return np.asarray(np.where(is_higher, gap, -gap) > margin)
