"""Which suggestions can be accepted unread, if a given share of them must be right.

`apply`, `evaluate` and the server all decide by this one rule.
"""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.corpus.options import NO_TAG
from firth.features.passages import Texts
from firth.tagging.deciding.calibrating import Calibration, is_mostly
from firth.tagging.deciding.novelty import Novelty
from firth.tagging.deciding.protection import least_chances, never_sure, vetoes
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.method import Model
from firth.tagging.options import SHOWN
from firth.tagging.predictions import FEWEST_CHECKED, NO_KNOWN_WORD, NO_WORDS, TOO_LONG, Predictions
from firth.tagging.ranking import predict

FEWEST_TO_ESTIMATE, FEWEST_TO_RELY = 20, 100
"""The rows that it takes to estimate a file's new topics, and to rely on that estimate."""
# In a smaller file, each row alone must be this much less likely to be wrong than was asked. On
# banking's train split, that keeps the precision with a fifth of the rows on new topics.
_SURER_ALONE = 2
# A row is never accepted if it is less familiar than all but this share of the held-out ones, and
# also less than the second figure. Both were chosen by hand.
_UNFAMILIAR_SHARE, _FAMILIAR = 0.01, 0.7
_TOLERANCE, _Z = 0.03, 1.28  # a promise is to hold within 3 points, 9 times in 10
# New topics' share of the accepted rows is uncertain by about this over √(held-out rows), once they
# are a tenth of the file. Tuned as the constants in `novelty.py` were.
_NOVELTY_ERROR, _MANY_NOVEL = 0.4, 0.1
# With few examples of each tag, new topics look like hard rows, and some go unnoticed. The error is
# about this over the examples of a typical row's tag. Tuned on 10 a tag from banking's train split.
_FEW_EXAMPLES_ERROR = 0.25
_MOST_NOVEL = 0.5  # beyond this the held-out rows say too little of the file; by hand


class Reason(IntEnum):
    SURE = 0
    UNSURE = 1
    UNTESTED = 2
    UNFAMILIAR = 3
    UNKNOWN = 4
    """It has no word that the model knows."""
    TOO_LONG = 5
    RIVALLED = 6
    """It may have a tag that would otherwise lose too many of its rows."""


class Wording(NamedTuple):
    code: str
    """The `reason` in the server's reply."""
    why: str = ""
    """The `why` in an applied file. With none, the row's own evidence stands there."""


WORDING = {
    Reason.SURE: Wording("sure"),
    Reason.UNSURE: Wording("unsure"),
    Reason.RIVALLED: Wording("unsure"),
    Reason.UNTESTED: Wording("untested"),
    Reason.UNFAMILIAR: Wording("unfamiliar", "(unlike the training documents)"),
    Reason.UNKNOWN: Wording("unfamiliar", "(no known word)"),
    Reason.TOO_LONG: Wording("unfamiliar", "(far longer than the training documents)"),
}


class Verdicts(NamedTuple):
    accepted: NDArray[np.bool_]
    """Rows × their first places. A later one is accepted only with the first."""
    chances: Doubles
    """Of those suggestions, in this file."""
    familiar: Doubles
    """Each row's chance of being like the training documents."""
    reasons: NDArray[np.int64]
    rivals: NDArray[np.int32]
    """The tag for which a row is `RIVALLED`."""


class Judge:
    """What a model's held-out table says, for any file and any precision."""

    def __init__(self, model: Model) -> None:
        self.model, self._usual = model, model.held_out.usual()
        self.is_unchecked = model.held_out.is_unchecked
        self.table = self._usual if self.is_unchecked else model.held_out.representative()
        self.none, own = model.tags.none, self._usual.predictions
        self.calibration = Calibration.fit(self.table, len(model.tags.names), model.tags.one_each)
        self.held_out_chances = self.calibration(self.table.predictions)
        measures = self._familiarity(own)[own.familiarity >= 0]
        lowest = np.quantile(measures, _UNFAMILIAR_SHARE) if len(measures) else 0
        self._least_familiarity = min(float(lowest), _FAMILIAR)

    def of_file(self, file: ScoredFile | None) -> "Estimates":
        """With None, for rows that come one at a time."""
        if file is None or file.rows < FEWEST_TO_ESTIMATE or not self.table.height:
            return Estimates(self, None, file or ScoredFile())
        return Estimates(self, Novelty.fit(self.model, self._usual, file.sample()), file)

    def is_familiar(self, rows: Predictions) -> NDArray[np.bool_]:
        return (self._familiarity(rows) >= self._least_familiarity) & (rows.familiarity >= 0)

    def acceptable(self, rows: Predictions, chances: Doubles) -> Doubles:
        """The chances, with 0 in an unfamiliar row and for a score under 0.5."""
        is_likely = rows.logits[:, : chances.shape[1]] >= 0
        return np.asarray(chances * (is_likely & self.is_familiar(rows)[:, None]))

    def __getstate__(self) -> dict[str, Any]:
        """A worker only calls a `Rule` that is set, which takes no model."""
        return vars(self) | {"model": None}

    def _familiarity(self, rows: Predictions) -> NDArray[np.float32]:
        return rows.nearness if self.calibration.uses_nearness else rows.familiarity


@dataclass(frozen=True, eq=False)
class Estimates:
    """The chances that suggestions are right in one file."""

    judge: Judge
    novelty: Novelty | None
    file: ScoredFile

    def familiar(self, rows: Predictions, in_file: bool = True) -> Doubles:
        if self.novelty is None:
            return np.ones(rows.height)
        return self.novelty.familiar(rows, in_file=in_file)

    @property
    def unfamiliar_share(self) -> float | None:
        if self.novelty is None:
            return None
        rows, too_long = self.file.rows, self.file.too_long
        return (self.novelty.share(self.file.sample()) * rows + too_long) / (rows + too_long)

    @cached_property
    def of_sample(self) -> Doubles:
        rows = self.file.sample()
        return self._acceptable(rows, self.judge.calibration(rows), in_file=True)

    @cached_property
    def of_held_out(self) -> Doubles:
        judge = self.judge
        return self._acceptable(judge.table.predictions, judge.held_out_chances, in_file=False)

    def __getstate__(self) -> dict[str, Any]:
        """As the judge's."""
        return {"judge": self.judge, "novelty": self.novelty}

    def _acceptable(self, rows: Predictions, chances: Doubles, in_file: bool) -> Doubles:
        return self.judge.acceptable(rows, chances * self.familiar(rows, in_file)[:, None])


@dataclass(frozen=True, eq=False)
class Rule:
    """What a suggestion must reach, in one file at one precision."""

    estimates: Estimates
    precision: float
    least_chances: Doubles
    """For each tag, and last for -1."""
    vetoes: Doubles
    support: int
    """How many held-out rows would be accepted."""
    borne_out: float
    """Their right suggestions, as a share of those expected; at most 1."""
    is_tested: bool = False
    """Whether a sample of the file has set it, so that it needs no held-out rows."""

    @classmethod
    def of(cls, estimates: Estimates, precision: float) -> Self:
        judge, sample = estimates.judge, estimates.file.sample()
        held_out, tags = judge.table.predictions, judge.model.tags
        if judge.is_unchecked:  # no precision can be aimed at, so any acceptable tag will do
            any_chance = np.full(len(tags.names) + 1, np.finfo(np.float64).tiny)
            return cls(estimates, precision, any_chance, np.full_like(any_chance, np.inf), 0, 1)
        least, borne_out = _threshold(estimates, precision)
        supporting = estimates.of_held_out[:, 0] >= least
        reached = estimates.of_sample >= least
        of_tags = sample.tags[:, : reached.shape[1]][reached], estimates.of_sample[reached]
        by_tag = np.maximum(least_chances(*of_tags, precision, len(tags.names)), least)
        ruled_out = never_sure(held_out, judge.held_out_chances, precision, len(tags.names))
        by_tag[ruled_out] = np.inf
        no_vetoes = np.full(len(by_tag), np.inf)
        rule = cls(estimates, precision, by_tag, no_vetoes, int(supporting.sum()), borne_out)
        if not tags.one_each:
            return rule
        if is_mostly(held_out.tags[:, 0] >= 0):
            known = held_out, judge.held_out_chances, judge.table.right, supporting
            return replace(rule, vetoes=vetoes(*known, precision, tags))
        # The file stands in for a table without tags.
        guessed = sample, judge.calibration(sample), None, reached[:, 0]
        return replace(rule, vetoes=vetoes(*guessed, precision, tags))

    def __call__(self, rows: Predictions) -> Verdicts:
        judge, familiar = self.estimates.judge, self.estimates.familiar(rows)
        chances = judge.calibration(rows) * familiar[:, None]
        tags = rows.tags[:, : chances.shape[1]]
        is_sure = judge.acceptable(rows, chances) >= self.least_chances[tags]
        vetoed = rows.logits[:, 1:] >= self.vetoes[rows.tags[:, 1:]]
        # The first that holds is a row's reason.
        holds = {
            Reason.UNKNOWN: np.isin(rows.familiarity, (NO_WORDS, NO_KNOWN_WORD)),
            Reason.TOO_LONG: rows.familiarity == TOO_LONG,
            Reason.UNTESTED: np.full(rows.height, not (judge.table.height or self.is_tested)),
            Reason.UNFAMILIAR: ~judge.is_familiar(rows) | (familiar < 0.5),
            Reason.UNSURE: ~is_sure[:, 0],
            Reason.RIVALLED: vetoed.any(axis=1),
        }
        reasons = np.select(list(holds.values()), list(holds), Reason.SURE)
        accepted = is_sure & (reasons == Reason.SURE)[:, None]
        # "No tag fits" stands alone.
        is_none = tags == judge.none
        accepted[:, 1:] &= ~is_none[:, 1:] & ~is_none[:, :1]
        rivals = rows.tags[np.arange(rows.height), 1 + vetoed.argmax(axis=1)]
        chances[accepted] *= self.borne_out
        return Verdicts(accepted, chances, familiar, reasons, rivals)

    def doubt(self, expected: float | None) -> str | None:
        """Why the precision can't be promised, if `expected` is that of what was accepted."""
        documents = self.estimates.judge.table.height
        unfamiliar = self.estimates.unfamiliar_share or 0
        if not documents:
            return (
                "this tagger has no held-out documents that a person has read. Train it again on "
                "tagged documents, by the linear method, or give a sample as --checked"
            )
        if self.estimates.judge.is_unchecked:
            checked = self.estimates.judge.model.held_out.checked
            who = f"people have checked only {checked}" if checked else "no person has checked any"
            return (
                f"firth found these themes itself, and {who} of their rows. Check at least "
                f"{FEWEST_CHECKED} from `tags next --random`, and give them as --checked"
            )
        if unfamiliar > _MOST_NOVEL:
            return (
                f"about {unfamiliar:.0%} of the rows are unlike the training documents. Tag some "
                "of them, and train again"
            )
        right, rows = self.precision if expected is None else expected, self.support
        # The lower end of Wilson's interval (1927), with the errors in the new topics' share.
        variance = (rows * right * (1 - right) + _Z**2 / 4) / (rows + _Z**2) ** 2
        variance += (_NOVELTY_ERROR * min(unfamiliar / _MANY_NOVEL, 1)) ** 2 / documents
        counts = self.estimates.judge.model.tags.counts.astype(np.float64)
        variance += (_FEW_EXAMPLES_ERROR * counts.sum() / (counts**2).sum()) ** 2
        lowest = (rows * right + _Z**2 / 2) / (rows + _Z**2) - _Z * math.sqrt(variance)
        if lowest < self.precision - _TOLERANCE:
            return (
                f"the tagger has too few examples, and only {rows:,} held-out documents would be "
                "accepted. Tag more rows, or lower --precision"
            )
        return None


class Acceptor:
    """What `apply` would decide for texts that come one at a time."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rule = lru_cache(16)(lambda precision: Rule.of(self._estimates, precision))

    def __call__(self, text: Texts, precision: float) -> dict[str, Any]:
        """The accepted `tags`, the `reason`, and whether the precision is `promised`."""
        model, rule = self._model, self._rule(precision)
        rows, _ = predict(model, text, model.rank(text, SHOWN))
        verdicts = rule(rows)
        columns = rows.tags[0, : verdicts.accepted.shape[1]][verdicts.accepted[0]]
        tags, reason = [model.tags.names[at] for at in columns], WORDING[verdicts.reasons[0]].code
        if tags == [NO_TAG]:
            tags, reason = [], "none"
        return {"tags": tags, "reason": reason, "promised": not rule.doubt(None)}

    @cached_property
    def _estimates(self) -> Estimates:
        return Judge(self._model).of_file(None)


def _threshold(estimates: Estimates, precision: float) -> tuple[float, float]:
    """The lowest chance from which the suggestions are right often enough, and `borne_out`."""
    table, is_small = estimates.judge.table, estimates.file.rows < FEWEST_TO_RELY
    held = estimates.of_held_out
    if is_small:  # the held-out rows stand in for it
        own, lowest = held, max(1 - (1 - precision) / _SURER_ALONE, 0.5)
    else:
        own, lowest = estimates.of_sample, 0.5
    levels = np.unique(np.append(own[own >= lowest], lowest))

    def sums(values: Doubles, amounts: Doubles | float) -> Doubles:
        """At each level, over the suggestions that reach it."""
        reached = levels.searchsorted(values.ravel(), side="right")
        weights = np.broadcast_to(amounts, values.shape).ravel()
        return np.bincount(reached, weights, len(levels) + 1)[:0:-1].cumsum()[::-1]

    # One more wrong suggestion is counted in, so that a handful of right ones proves nothing.
    right = sums(held, table.right[:, : held.shape[1]].astype(np.float64))
    expected = sums(held, estimates.judge.held_out_chances)
    borne_out = np.minimum(right / (expected + 1), 1)
    met = borne_out * sums(own, own) >= precision * np.maximum(sums(own, 1.0), 1)
    if not met.any():
        return math.inf, 1
    return float(levels[met.argmax()]), float(borne_out[met.argmax()])
