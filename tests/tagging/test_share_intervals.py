"""The statistics behind shares, on simulated scores whose faults are known."""

import numpy as np
import pytest
from scipy import stats

from firth.tagging.shares.changes import differences
from firth.tagging.shares.estimates import estimate, interval
from firth.tagging.shares.tally import Pairs, Rows, Tally


def tally_of(scores, true, drawn, groups):
    is_drawn = np.isin(np.arange(len(true)), drawn)
    every = np.ones(len(true), bool)
    rows = Rows(groups, is_drawn, every, is_drawn, every)
    scored, known = Pairs(*scores.nonzero()), Pairs(*(true & is_drawn[:, None]).nonzero())
    return Tally.of(rows, scored, scores[scored], known, (groups.max() + 1, true.shape[1]))


def every_sample(size, having, drawn):
    """A tally with one band, and a tag for each number of rows that the sample may find."""
    found = np.arange(min(having, drawn) + 1.0)[None]
    found = found[:, drawn - found[0] <= size - having]
    ones = np.ones_like(found)
    banded = (each[None] for each in (size * ones, 0 * ones, drawn * ones, found, 0 * ones))
    return Tally(*banded, size * ones, 0 * ones, found, (size - drawn) * ones)


@pytest.mark.parametrize(
    ("size", "drawn"), [(5, 1), (100, 0), (100, 1), (100, 3), (100, 60), (3_000, 200), (3_000, 600)]
)
def test_whatever_a_model_misses_the_interval_holds_and_is_no_wider_than_exact(size, drawn):
    """The chance is summed over all samples, for each number of rows that may have the tag."""
    for having in range(min(size, 100) + 1):
        tally = every_sample(size, having, drawn)
        (low,), (high,), found = *interval(tally), tally.least[0]
        chances = stats.hypergeom.pmf(found, size, having, drawn)
        assert chances[(low <= having) & (having <= high)].sum() >= 0.925
        exact = np.nan_to_num(stats.beta.ppf(0.975, found + 1, drawn - found), nan=1)
        exact -= np.nan_to_num(stats.beta.ppf(0.025, found, drawn - found + 1))
        assert ((high - low) / size <= 1.05 * exact).all()


def test_a_model_that_is_sure_and_sometimes_wrong():
    """Each tag has another number of rows that the model misses, and that it wrongly takes."""
    random, rows = np.random.default_rng(0), np.arange(3_000)[:, None]
    missed, taken = np.array([(m, t) for m in (0, 10, 45, 60, 300) for t in (0, 10, 45, 150)]).T
    scores, true = 0.99 * (rows < 150 + 0 * taken), (rows >= taken) & (rows < 150 + missed)
    held, widths = [], []
    for _ in range(200):
        drawn = random.choice(3_000, 200, replace=False)
        (low,), (high,) = interval(tally_of(scores, true, drawn, 0 * rows[:, 0]))
        held.append((low <= true.sum(axis=0)) & (true.sum(axis=0) <= high))
        widths.append(high[0] - low[0])
    assert np.mean(held) >= 0.95 and np.mean(held, axis=0).min() >= 0.91
    assert np.mean(widths) / 3_000 < 0.5 * 0.066  # the exact width for 10 of 200


def claims(random, chance, seen, checked=400, periods=6):
    """Six groups of 500 rows, and four tags. The model gives a high score to the `seen` rows."""
    groups = np.arange(3_000) // 500
    true = random.random((3_000, 4)) < chance
    scores = np.where(seen(true, groups[:, None]), 0.9, 0.01)
    tally = tally_of(scores, true, random.choice(3_000, checked, replace=False), groups)
    found = differences(tally, estimate(tally, one_each=False).clip(*interval(tally)), periods)
    return [[each[:3] for each in found if each.is_confirmed == kind] for kind in (True, False)]


def test_no_change_is_claimed_where_there_is_none():
    random = np.random.default_rng(0)

    def fooled(true, groups):
        """In one group, a new topic looks like the tags."""
        return true | ((groups == 2) & (random.random(true.shape) < 0.2))

    assert sum(bool(claims(random, 0.1, lambda true, _: true)[0]) for _ in range(60)) <= 3
    found = [claims(random, 0.1, fooled) for _ in range(60)]
    assert sum(bool(confirmed) for confirmed, _ in found) <= 3
    assert (0, 2, False) in found[0][1]


def test_a_peak_is_found_even_if_the_model_is_blind_to_it():
    random, chance = np.random.default_rng(0), np.full((3_000, 4), 0.05)
    chance[1_500:2_000, 1] = 0.5
    for seen in (lambda true, _: true, lambda true, _: true & False):
        for periods in (6, None):
            confirmed = claims(random, chance, seen, periods=periods)[0]
            assert confirmed[0] == (1, 3, False) and {tag for tag, *_ in confirmed} == {1}


def test_two_lucky_rows_make_no_change():
    """Each is the only checked row of its band, in one of 50 groups with the same share."""
    rows = np.arange(5_000)[:, None].repeat(20, axis=1)
    scores, true = np.where(rows % 100 < 5, 0.9, 0.01), (rows % 100 < 4) | (rows % 100 == 50)
    drawn = [0, 50, *range(101, 5_000, 200), *range(110, 5_000, 50)]
    tally = tally_of(scores, true, drawn, rows[:, 0] // 100)
    assert not differences(tally, estimate(tally, one_each=False).clip(*interval(tally)), None)
