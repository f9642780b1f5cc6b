"""Whether `tags shares` keeps its promises, over many simulated samples.

A set's own tags stand in for the person who checks. Each file is scored once, and the samples then
go straight to the statistics. `whole_call` checks a few against `Tagger.shares` itself.
"""

from functools import cache
from random import Random

import numpy as np
from scipy import stats

import firth
from firth.tagging.shares.changes import differences
from firth.tagging.shares.estimates import estimate, interval, more_rows
from firth.tagging.shares.tally import Pairs, Rows, Tally
from harness import table
from promise import main

DRAWS, CHECKED, RARE, GROUP = 200, (200, 600), 0.02, 100
# The training rows of a good model and of a poor one.
SETS = {"stackoverflow": (600, 60), "banking": (3_000, 150), "cooking": (4_000, 300)}
MODELS = "good", "poor", "unseen topics"


class Scored:
    """A file whose tags are known, with a tagger's scores for it."""

    def __init__(self, tagger, documents):
        self.tagger, self.documents, self.size = tagger, documents, len(documents)
        self.texts = [{"id": str(at), "text": each["text"]} for at, each in enumerate(documents)]
        tags = dict.fromkeys([*tagger.tags, *(tag for each in documents for tag in each["tags"])])
        self.places = {tag: at for at, tag in enumerate(tags)}
        found = [
            (row, self.places[each.tag], each.score)
            for row, (_, suggestions) in enumerate(tagger.suggest_many(self.texts))
            for each in suggestions
        ]
        rows, columns, self.scores = map(np.array, zip(*found, strict=True))
        self.scored = Pairs(rows, columns)
        true = [(row, self.places[t]) for row, each in enumerate(documents) for t in each["tags"]]
        self.true = Pairs(*np.array(true).T)
        self.one_each = len(true) == self.size
        self.first_tags = np.array([self.places[each["tags"][0]] for each in documents])

    def tally(self, drawn, groups=None):
        groups = np.zeros(self.size, int) if groups is None else groups
        is_drawn, every = np.isin(np.arange(self.size), drawn), np.ones(self.size, bool)
        rows = Rows(groups, is_drawn, every, is_drawn, every)
        known = Pairs(*(each[is_drawn[self.true.rows]] for each in self.true))
        shape = groups.max() + 1, len(self.places)
        return Tally.of(rows, self.scored, self.scores, known, shape)

    def counts(self, groups=None):
        return self.tally(np.arange(self.size), groups).least

    def estimate(self, tally):
        return estimate(tally, one_each=self.one_each).clip(*interval(tally))

    def samples(self, size):
        random = np.random.default_rng(size)
        return (random.choice(self.size, size, replace=False) for _ in range(DRAWS))


@cache
def scored(bench, name, model):
    if name == "stackoverflow":  # the even ids served for tuning
        documents = bench.read("themes/stackoverflow.jsonl")
        train, test = ([each for each in documents if int(each["id"]) % 2 == odd] for odd in (0, 1))
    else:
        train, test = bench.splits(name)
    train = Random(0).sample(train, SETS[name][model == "poor"])
    if model == "unseen topics":
        tags = sorted({tag for each in train for tag in each["tags"]})
        gone = set(Random(0).sample(tags, len(tags) // 4))
        train = [each for each in train if gone.isdisjoint(each["tags"])]
    return Scored(firth.Tagger.train(train), [each for each in test if each["tags"]])


@cache
def exact_widths(most):
    """Clopper and Pearson's, for each number of rows checked and found."""
    checked, found = np.mgrid[: most + 1, : most + 1]
    high = np.nan_to_num(stats.beta.ppf(0.975, found + 1, checked - found), nan=1)
    return high - np.nan_to_num(stats.beta.ppf(0.025, found, checked - found + 1))


def judged(file, checked, groups=None):
    """How often each interval held; their mean and their greatest width against the exact ones; and
    the estimates' error against the sample's own."""
    true, held, widths, errors, most = file.counts(groups), 0, np.zeros(2), np.zeros(2), 0
    for drawn in file.samples(checked):
        tally = file.tally(drawn, groups)
        (low, high), found, met = interval(tally), tally.least, tally.drawn.sum(axis=0)
        held += (low <= true) & (true <= high)
        own = (high - low) / tally.rows
        exact = exact_widths(max(CHECKED))[met.astype(int), found.astype(int)]
        widths, most = widths + np.array([own.sum(), exact.sum()]), max(most, (own / exact).max())
        guesses = estimate(tally, one_each=file.one_each).clip(low, high), found / met.clip(1)
        errors += [((g - true) ** 2).sum() for g in (guesses[0], guesses[1] * tally.rows)]
    return held / DRAWS, true, widths[0] / widths[1], most, np.sqrt(errors[0] / errors[1])


def percent(held):
    return f"{held.mean():.1%}" if held.size else "-"


def intervals(bench):
    """Only a tag that the rows have counts. Like tags are mostly in like groups."""
    rows = []
    for name, model in ((name, model) for name in SETS for model in MODELS):
        file = scored(bench, name, model)
        noise = np.random.default_rng(0).normal(0, 0.3 * len(file.places), file.size)
        groups = (file.first_tags + noise).argsort().argsort() // GROUP
        for checked in CHECKED:
            held, true, width, most, error = judged(file, checked)
            in_groups, true_in_groups, _, most_in_groups, _ = judged(file, checked, groups)
            rare = (true > 0) & (true < RARE * file.size)
            covered = held[true > 0], held[rare], in_groups[true_in_groups > 0]
            covered += (np.quantile(held[true > 0], [0.05]),)
            ratios = (f"{each:.2f}" for each in (width, max(most, most_in_groups), error))
            rows.append([name, model, checked, *map(percent, covered), *ratios])
    headers = [
        "all tags",
        "under 2%",
        "groups of 100",
        "worst twentieth",
        "width",
        "widest",
        "error",
    ]
    table(["set", "model", "checked", *headers], rows)


def claimed(file, drawn, groups, periods):
    tally = file.tally(drawn, groups)
    return [each for each in differences(tally, file.estimate(tally), periods) if each.is_confirmed]


def no_change(bench):
    """Every file has its groups drawn afresh."""
    rows, random = [], np.random.default_rng(0)
    for name, model in ((name, model) for name in SETS for model in MODELS[1:]):
        file, cells = scored(bench, name, model), []
        for checked in CHECKED:
            for count, periods in ((2, None), (12, 12), (file.size // GROUP, None)):
                files = (
                    claimed(file, drawn, random.integers(count, size=file.size), periods)
                    for drawn in file.samples(checked)
                )
                cells.append(f"{sum(map(bool, files)) / DRAWS:.1%}")
        rows.append([name, model, *cells])
    headers = [f"{n} checked, {kind}" for n in CHECKED for kind in ("2", "12 months", "of 100")]
    table(["set", "model", *headers], rows)


def planted(bench):
    """A part of one tag's rows is moved to March, or to the second half of the year."""
    file, random, rows = scored(bench, "stackoverflow", "good"), np.random.default_rng(0), []
    for months, part in (([2], 0.2), ([2], 0.4), (range(6, 12), 0.33), (range(6, 12), 0.6)):
        cells, sides = [], []
        for checked in CHECKED:
            found = 0
            for drawn in file.samples(checked):
                groups, tag = random.integers(12, size=file.size), random.integers(len(file.places))
                has_tag = file.first_tags == tag
                moved = has_tag & (random.random(file.size) < part)
                groups[moved] = random.choice(months, moved.sum())
                inside = np.isin(groups, months)
                sides.append([has_tag[~inside].mean(), has_tag[inside].mean()])
                found += any(each.tag == tag for each in claimed(file, drawn, groups, 12))
            cells.append(f"{found / DRAWS:.0%}")
        usual, raised = np.mean(sides, axis=0)
        rows.append([f"{usual:.1%} to {raised:.1%}", len(months), *cells])
    table(["change", "months", *(f"found, {n} checked" for n in CHECKED)], rows)


def margin(bench):
    """From 200 checked rows, as many more are checked as `more_rows` says."""
    rows = []
    for name, wanted in (("stackoverflow", 0.015), ("banking", 0.01), ("cooking", 0.02)):
        file, found = scored(bench, name, "good"), []
        true = file.counts()
        for order in file.samples(file.size):
            more = int(more_rows(file.tally(order[:200]), wanted).max())
            low, high = interval(file.tally(order[: 200 + more]))
            halves = (high - low) / 2 / file.size
            held = ((low <= true) & (true <= high))[true > 0].mean()
            found.append([more, halves.max() / wanted, (halves <= wanted).mean(), held])
        more, widest, *shares = np.mean(found, axis=0)
        rows.append([name, f"{wanted:.1%}", f"{more:.0f}", f"{widest:.2f}", *map(percent, shares)])
    table(["set", "margin", "more rows", "widest, against it", "tags within it", "held"], rows)


def whole_call(bench):
    rows = []
    for name in SETS:
        file = scored(bench, name, "unseen topics")
        drawn = next(file.samples(200))
        sample = [file.texts[at] | {"tags": file.documents[at]["tags"]} for at in drawn]
        found = file.tagger.shares(file.texts, checked=sample)
        (low,), (high,) = interval(file.tally(drawn))
        places = [file.places[each.tag] for each in found]
        gaps = np.array([(each.count_low, each.count_high) for each in found]).T
        rows.append([name, int(np.abs(gaps - [low[places], high[places]]).max())])
    table(["set", "greatest gap between the two ways, in rows"], rows)


PARTS = {part.__name__: part for part in (whole_call, intervals, no_change, planted, margin)}


if __name__ == "__main__":
    main(PARTS, __doc__)
