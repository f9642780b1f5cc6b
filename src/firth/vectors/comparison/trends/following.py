"""From a study to a trend: the changes that are beyond chance, and each word in each group."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers
from firth.corpus.grouping.groups import Groups
from firth.runtime.progress import progress
from firth.vectors.comparison.options import TrendOptions
from firth.vectors.comparison.study import Shifts, Study, Uses
from firth.vectors.comparison.study.contexts import FEWEST_BLOCKS
from firth.vectors.comparison.study.frequencies import share_intervals
from firth.vectors.comparison.trends.results import (
    Change,
    GroupNeighbour,
    Kind,
    Trend,
    TrendPoint,
    verdict_on_all,
    verdict_on_word,
)
from firth.vectors.comparison.trends.sentences import Sentences

_MILLION, _SENTENCES = 1e6, 2
Sides = NDArray[np.bool_]
"""A row for each of two sides, which marks its groups."""


def follow(study: Study, groups: Groups, options: TrendOptions) -> Trend:
    follower = _Follower(study, groups, options)
    is_asked = len(study.asked) > 0
    tested = np.unique(study.asked) if is_asked else _candidates(study)
    k = len(tested) if is_asked else options.k
    frequencies, changed = follower.frequency_changes(tested, k)
    shifts = study.shifts(tested)
    changes = [*frequencies, *(follower.shift(shifts, item) for item in shifts.ranked()[:k])]
    ids = study.texts.stream.vocabulary.index
    words = [study.words[word] for word in study.asked] or [each.word for each in changes]
    words, points = list(dict.fromkeys(words)), list[TrendPoint]()
    with progress("Following", len(words), "words") as advance:
        for word in words:
            points += follower.points(study.uses(ids[word]), shifts.bar)
            advance(1)
    standing_out, compared = (changed, len(shifts.ranked())), len(shifts.words)
    verdicts = [verdict_on_all(standing_out, compared, len(changes))]
    if is_asked:
        verdicts = [verdict_on_word(word, changes, ids[word] in shifts.words) for word in words]
    tokens = {
        name: size
        for name, size in zip(groups.names, study.texts.tokens.tolist(), strict=True)
        if size
    }
    return Trend(
        str(options.by), tokens, groups.is_ordered, is_asked, words, points, changes, compared,
        standing_out, verdicts, study.texts.notes,
    )  # fmt: skip


def _candidates(study: Study) -> Integers:
    """Numbers are left out: that 2031 became common in 2031 is no finding."""
    words = [word for word in study.frequent if not study.words[word].isdigit()]
    return np.array(words or [0])


class _Follower:
    def __init__(self, study: Study, groups: Groups, options: TrendOptions) -> None:
        self._study, self._groups, self._seed = study, groups, options.seed
        self._sentences = Sentences(study)

    def frequency_changes(self, words: Integers, k: int) -> tuple[list[Change], int]:
        """The greatest `k` of each kind, and how many there are in all."""
        ratios, contrasts = self._study.ratios(words)
        found: dict[Kind, list[Change]] = {kind: [] for kind in get_args(Kind)}
        for item in (ranked := ratios.ranked()):
            sides = self._study.sides(contrasts[item])
            figures = np.array([ratios.logs[item], ratios.lows[item], ratios.highs[item]])
            # The ratio is of the first side to the second, and a change's is the other way round.
            if self._is_turned(sides) or (self._is_pair and figures[0] > 0):
                sides = sides[::-1]
            else:
                figures = -figures[[0, 2, 1]]
            ratio, low, high = figures.tolist()
            kinds: list[Kind] = ["fell", "rose"] if self._is_split(sides) else ["rarer", "commoner"]
            if len(found[kind := kinds[ratio > 0]]) < k:
                change = self._change(words[item], kind, sides)
                found[kind].append(replace(change, log_ratio=ratio, low=low, high=high))
        return [change for own in found.values() for change in own], len(ranked)

    def shift(self, shifts: Shifts, item: int) -> Change:
        sides = self._study.sides(shifts.contrasts[item])
        change = self._change(
            shifts.words[item], "shifted", sides[::-1] if self._is_turned(sides) else sides
        )
        distance, control = float(shifts.distances[item]), float(shifts.controls[item])
        return replace(change, distance=distance, control=control)

    def points(self, uses: Uses, bar: float) -> Iterator[TrendPoint]:
        study, tokens = self._study, self._study.texts.tokens
        lows, highs = share_intervals(study.blocks, uses.cells, tokens)
        distances = self._distances(uses, bar)
        for group in np.flatnonzero(tokens).tolist():
            own, count = np.arange(len(tokens)) == group, int(uses.counts[group])
            rates = _MILLION * np.array([count / tokens[group], lows[group], highs[group]])
            per_million, low, high = rates.tolist()
            distance, control = distances.get(group, (None, None))
            yield TrendPoint(
                study.words[uses.word], self._groups.names[group], count, per_million, low, high,
                distance, control, self._neighbours(uses, own),
                next(iter(self._sentences.typical(uses, own, 1)), None),
            )  # fmt: skip

    @property
    def _is_pair(self) -> bool:
        """Of two categories, either may be the one in which a word is commoner."""
        return len(self._groups.names) == 2 and not self._groups.is_ordered

    def _is_split(self, sides: Sides) -> bool:
        """Into earlier and later groups."""
        return self._groups.is_ordered and bool(sides[0, 0] != sides[0, -1])

    def _is_turned(self, sides: Sides) -> bool:
        """A change has the earlier groups first, or else the rest."""
        return not (self._is_pair or (self._is_split(sides) and sides[0, 0]))

    def _name(self, side: NDArray[np.bool_]) -> str:
        first, *others = (self._groups.names[at] for at in np.flatnonzero(side))
        is_run = self._groups.is_ordered and not (side[0] and side[-1])
        return first if not others else f"{first} to {others[-1]}" if is_run else "the rest"

    def _change(self, word: int, kind: Kind, sides: Sides) -> Change:
        study, uses = self._study, self._study.uses(word)
        names = list(map(self._name, sides))
        counts = (sides @ uses.counts).tolist()
        rates = (_MILLION * (sides @ uses.counts) / (sides @ study.texts.tokens)).tolist()
        near = [study.nearest(uses, side) for side in sides]
        lines = [
            self._sentences.typical(uses, side, _SENTENCES, kind == "shifted") for side in sides
        ]
        return Change(
            word=study.words[word],
            kind=kind,
            sides=(names[0], names[1]),
            groups=[self._groups.names[at] for at in np.flatnonzero(sides[1])],
            counts=(counts[0], counts[1]),
            per_million=(rates[0], rates[1]),
            neighbours=(near[0], near[1]),
            sentences=(lines[0], lines[1]),
        )

    def _distances(self, uses: Uses, bar: float) -> dict[int, tuple[float, float]]:
        """For each group that can be set against the rest: the distance, and its control."""
        contrasts = self._study.contrasts
        singles = contrasts.where(contrasts.stops - contrasts.firsts == 1)
        if (found := self._study.tests(uses, singles)) is None:
            return {}
        kept, tests, _ = found
        figures = zip(tests.distances.tolist(), tests.controls(bar).tolist(), strict=True)
        distances: dict[int, tuple[float, float]]
        distances = dict(zip(singles.firsts[kept].tolist(), figures, strict=True))
        return distances | {1: distances[0]} if len(uses.counts) == 2 else distances

    def _neighbours(self, uses: Uses, group: NDArray[np.bool_]) -> list[GroupNeighbour]:
        if len(contexts := uses.contexts[group[uses.groups]]) < FEWEST_BLOCKS:
            return []
        rows, *figures = self._study.space.with_intervals(uses.word, contexts, group, self._seed)
        return [
            GroupNeighbour(self._study.words[row], *own)
            for row, own in zip(rows, np.column_stack(figures).tolist(), strict=True)
        ]
