"""How many rows have each tag: an estimate, an interval, and how to make that narrower.

This is prediction-powered inference (Angelopoulos and others, 2023) with a prediction in steps: the
model only sorts the rows into bands, and the sample says how many of each band have the tag. So
each band is a plain count, for which there are intervals that hold however few its rows are.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from firth.arrays.dense import Doubles
from firth.tagging.shares.tally import Tally

# These three were tuned on stackoverflow's even ids, and the train splits of banking and cooking.
_CAUTION = 0.75
"""A band's limit is set as if so much of one more row had gone against it. With 1 that is Clopper
and Pearson's limit, and with 0.5 Jeffreys's, which fails too often if the sample met no mistake."""
_SCORES_WORTH = 2
"""In an estimate, a band's mean score counts as so many checked rows."""
_FILE_WORTH = 30
"""In a group's estimate, what the whole file leads one to expect counts as so many."""

_TINY = 1e-9
_LEAST_SCORE = 1e-3
_STEPS = 6  # of halving, among numbers of rows that are evenly spaced on a log scale

Bounds = tuple[Doubles, Doubles]


def estimate(tally: Tally, *, one_each: bool) -> Doubles:
    """With `one_each` every row has one of the tally's tags, so the counts add up to the rows."""
    counted = tally.outside + tally.found.sum(axis=0)
    expected = ((tally.size - tally.answered) * _rates(tally)).sum(axis=0)
    rest = np.clip(counted + expected - tally.least, 0, tally.unknown)
    if one_each:
        rest *= tally.unknown / np.maximum(rest.sum(axis=1, keepdims=True), _TINY)
    return np.asarray(tally.least + rest)


def interval(tally: Tally, tail: float | Doubles = 0.025) -> Bounds:
    """The fewest and the most rows with each tag. Each limit fails with a chance of `tail`.

    It rests on the group's own rows alone, since a model may fail in just one group.
    """
    alone = _limits(tally.in_one_band(), tail, 1)
    banded = _limits(tally, tail, _CAUTION) if len(tally.size) > 1 else alone
    # With few checked rows to a band, the sample alone can say more.
    is_narrower = alone[1] - alone[0] < banded[1] - banded[0]
    return np.where(is_narrower, alone[0], banded[0]), np.where(is_narrower, alone[1], banded[1])


def extremes(tally: Tally, tail: Doubles) -> Bounds:
    """The counts if every band is at its own limit at once."""
    return _limits(tally, tail, 1, power=1)


def more_rows(tally: Tally, margin: float) -> Doubles:
    """About how many more of the file's rows must be checked for each interval to be at most twice
    `margin` wide, if they turn out as expected."""
    unknown, expected = tally.whole().unknown.max(initial=0), _rates(tally)
    tally = tally._replace(
        found=tally.found + expected * tally.unanswered, unanswered=0 * tally.unanswered
    )
    hidden = estimate(tally, one_each=False) - tally.least

    def is_enough(rows: Doubles) -> NDArray[np.bool_]:
        part = rows / max(unknown, 1)
        later = tally._replace(
            drawn=tally.drawn + part * tally.undrawn,
            found=tally.found + part * tally.undrawn * expected,
            least=tally.least + part * hidden,
            unknown=(1 - part) * tally.unknown,
        )
        low, high = interval(later)
        return high - low <= 2 * margin * tally.rows

    ladder = np.geomspace(10, max(unknown, 10), 2**_STEPS - 1)
    unit = 10 ** np.floor(np.log10(ladder) - 1).clip(1)
    ladder = np.append(0, np.minimum(np.ceil(ladder / unit) * unit, unknown))
    rung = np.full(tally.rows.shape, len(ladder) - 1)
    for step in reversed(range(_STEPS)):
        rung -= 2**step * is_enough(ladder[rung - 2**step])
    return np.asarray(ladder[rung])


def beta_quantile(a: Doubles, b: Doubles, chance: Doubles) -> Doubles:
    """Most rare tags have the same counts, and each different case is worked out once."""
    cases = np.array([np.maximum(a, _TINY), np.maximum(b, _TINY), chance])
    order = np.lexsort(cases)
    is_new = np.diff(cases[:, order], prepend=-1).any(axis=0)
    found = np.empty(len(order))
    found[order] = betaincinv(*cases[:, order[is_new]])[is_new.cumsum() - 1]
    return found


def _limits(tally: Tally, tail: float | Doubles, caution: float, power: int = 2) -> Bounds:
    """An unanswered row counts as whatever is worse."""
    lacking = tally.answered - tally.found
    low = _fewest(tally.found, tally, tail, caution, power)
    high = tally.size.sum(axis=0) - _fewest(lacking, tally, tail, caution, power)
    low, high = (
        np.clip(np.rint(tally.outside + each), tally.least, tally.least + tally.unknown)
        for each in (low, high)
    )
    return low, high


def _fewest(
    found: Doubles, tally: Tally, tail: float | Doubles, caution: float, power: int
) -> Doubles:
    """The lower limit for all the bands' rows of a kind, of which the sample has `found`."""
    is_open = (found > 0) & (tally.undrawn > 0)
    hits, drawn, rest = found[is_open], tally.drawn[is_open], tally.undrawn[is_open]
    # The undrawn rows' count is beta-binomial. This is the beta with its mean and variance.
    scale = np.maximum(rest - 1, 1e-3) / (rest + drawn + 1)
    a, b = scale * (hits + 1 - caution), scale * (drawn - hits + caution)
    least = beta_quantile(a, b, np.broadcast_to(tail, found.shape)[is_open])
    expected, margins = np.zeros((2, *found.shape))
    expected[is_open], margins[is_open] = rest * hits / drawn, rest * (hits / drawn - least).clip(0)
    # The bands err independently, so with a power of 2 their margins add as standard errors do.
    return np.asarray((found + expected).sum(axis=0) - np.linalg.norm(margins, power, axis=0))


def _rates(tally: Tally) -> Doubles:
    """The share of each band's undrawn rows that are expected to have the tag."""
    whole = tally.whole()
    usual = _mean_score(whole)
    overall = (whole.found + _SCORES_WORTH * usual) / (whole.answered + _SCORES_WORTH)
    if len(tally.rows) == 1:
        return overall
    # The file's rate, moved as far as the group's scores are from the file's.
    moved = overall * _odds(_mean_score(tally)) / _odds(usual)
    expected = np.where(whole.answered > 0, moved / (moved + 1 - overall), _mean_score(tally))
    return np.asarray((tally.found + _FILE_WORTH * expected) / (tally.answered + _FILE_WORTH))


def _mean_score(tally: Tally) -> Doubles:
    return np.asarray(tally.scores / tally.size.clip(1)).clip(0, 1)


def _odds(chance: Doubles) -> Doubles:
    return (chance + _LEAST_SCORE) / (1 - chance + _LEAST_SCORE)
