"""The chance that a row of a file is like the training documents, judged from the whole file.

The file is a mixture: rows like the held-out ones, and rows on new topics. Against the held-out
rows, its density at a row x whose first suggestion is the tag t is

    exp(usual + usual[t]) + exp(novel + novel[t] + slopes · x)

This is an exponential tilt mixture (Qin, 1999). It is fitted by telling the file's rows from the
held-out ones. `usual[t]` lets a file simply have more of a tag, and `novel[t]` lets a new topic
hide under one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers
from firth.tagging.calibration import sigmoid
from firth.tagging.deciding.calibrating import has_nearness, is_mostly
from firth.tagging.deciding.regression import posterior_mode
from firth.tagging.method import Model
from firth.tagging.predictions import HeldOutTable, Origin, Predictions

# All were tuned on the train splits of banking, arxiv and cooking, and on stackoverflow's even ids,
# with tags left out of training, rows of another set, other shares of the tags, and boilerplate.
SLOPES, SLOPES_WITH_ENCODER = np.array([-0.5, -3, 0, 8]), np.array([-0.33, -1, -6, 8])
"""The prior means for a row's first logit, its familiarity, its nearness and its surplus."""
SLOPE_DEVIATIONS = np.array([0.09, 2.5, 2, 2])
NOVEL, NOVEL_DEVIATION, NOVEL_TAG_DEVIATION = -1.2, 2, 0.6
USUAL_TAG_DEVIATION = 0.2
"""At the least. It is as much as the file's mix of tags shows, and `usual` has half of it."""
LAGS = np.array([0.01, 0.07, 0.07, 0])
"""A fit that lacks a fifth of the documents gives inputs that are this many deviations lower."""
LAG_WITHOUT_SURPLUS = 0.1
"""The logit's, where a row has one tag. With no surplus to go by, a lag hides more new topics."""
CAUTION, MOST_CAUTION = 200, 1.2
"""The log-odds of a new topic are raised by the first times 1 / held-out rows + 1 / file's rows."""
LEAST_SPREAD, MOST_STRETCH = 1.8, 2.5
"""Logits that deviate less are stretched about their mean, or no new topic could stand out."""
SURE = 0.4
"""The rows that score above this quantile of the held-out ones show the file's mix of tags."""
_UNKNOWN_SHARE_DEVIATION = 1.5  # for a tag that only picked rows brought; by hand
_LOGITS = -8, 12
PSEUDO_ROWS, SHARPNESS = 3, 3
COMMON, LEAST_SHORTFALL = 0.05, 0.25
"""A word that this share of the rows holds counts only if their logits are lower than the file's
by the second, in deviations. Otherwise it is a greeting, a footer, or the word of a busy tag."""
_MOST_COUNTED = np.iinfo(np.uint16).max  # a model's counts of words stop here


class Surplus(NamedTuple):
    """How much commoner a row's words are in a file than they were in training.

    A new topic brings its own words often, even where its rows score high.
    """

    in_file: Doubles
    """For each of the model's words, the rows that hold it."""
    file_rows: int
    in_training: Doubles
    documents: int
    is_telling: NDArray[np.bool_]
    """Whether a surplus of each word speaks of a new topic."""

    @classmethod
    def of(cls, model: Model, sample: Predictions) -> Self:
        training, words = model.word_documents.astype(np.float64), sample.words
        in_file = np.bincount(words.values, minlength=len(training)).astype(np.float64)
        logits = sample.logits[:, 0].astype(np.float64)
        shortfalls = np.bincount(words.values, (logits.mean() - logits)[words.rows], len(training))
        is_telling = in_file < COMMON * sample.height
        is_telling |= shortfalls > LEAST_SHORTFALL * logits.std() * in_file
        is_telling &= training < _MOST_COUNTED
        return cls(in_file, sample.height, training, model.tags.documents, is_telling)

    def __call__(self, rows: Predictions, in_file: bool) -> Doubles:
        """A soft maximum of the log ratios of each row's words."""
        words = rows.words.values
        # A row is left out of its own side's counts.
        file = np.maximum(self.in_file[words] - in_file, 0) / self.file_rows
        training = np.maximum(self.in_training[words] - (not in_file), 1) / self.documents
        pseudo = PSEUDO_ROWS * (1 / self.file_rows + 1 / self.documents)
        ratios = (file + pseudo) / (training + pseudo)
        ratios = np.where(self.is_telling[words], ratios, np.minimum(ratios, 1))
        sums = np.bincount(rows.words.rows, ratios**SHARPNESS, rows.height)
        return np.asarray(np.log((sums + 1) / (rows.words.lengths + 1)) / SHARPNESS)


@dataclass(frozen=True, eq=False)
class Inputs:
    """What tells a new topic's rows from others."""

    surplus: Surplus | None
    scales: Doubles
    """0 for an input that the held-out table lacks."""
    centre: Doubles

    @classmethod
    def of(cls, held_out: Predictions, surplus: Surplus | None, by_score: bool) -> Self:
        logits = held_out.logits[:, 0].clip(*_LOGITS).astype(np.float64)
        stretch = np.clip(LEAST_SPREAD / (logits.std() + 1e-9), 1, MOST_STRETCH) * by_score
        inputs = cls(surplus, np.array([stretch, 1, has_nearness(held_out), 1]), np.zeros(4))
        centre = inputs(held_out, in_file=False).mean(axis=0)
        centre[0] -= logits.mean()  # a logit keeps its mean, which means the same in every corpus
        return replace(inputs, centre=centre)

    def __call__(self, rows: Predictions, *, in_file: bool) -> Doubles:
        surplus = self.surplus(rows, in_file) if self.surplus else np.zeros(rows.height)
        columns = rows.logits[:, 0].clip(*_LOGITS), rows.familiarity.clip(0), rows.nearness, surplus
        return np.asarray(np.column_stack(columns) * self.scales - self.centre)


@dataclass(frozen=True, eq=False)
class Novelty:
    inputs: Inputs
    slopes: Doubles
    log_odds: Doubles
    """Of being on a new topic, before the slopes: for each tag, and last for -1."""
    caution: float

    @classmethod
    def fit(cls, model: Model, table: HeldOutTable, sample: Predictions) -> "Novelty":
        """Copies count once, as they are no further evidence."""
        held_out = table.predictions
        sample = sample.take(np.sort(np.unique(sample.logits, axis=0, return_index=True)[1]))
        # Rows that were picked for being hard lack the telling words, so easy rows would seem new.
        are_usual = model.held_out.is_representative or Origin.FOUND in table.origins
        has_surplus = are_usual and is_mostly(held_out.words.lengths > 0)
        surplus = Surplus.of(model, sample) if has_surplus else None
        # People's tags contradict some of what `discover` found, which lowers every score.
        by_score = not 0 < model.held_out.checked < model.held_out.height
        return _fitted(model, table, sample, Inputs.of(held_out, surplus, by_score))

    def share(self, rows: Predictions) -> float:
        """The share of these rows that is on new topics."""
        return float(sigmoid(self._log_odds(rows, in_file=True)).mean())

    def familiar(self, rows: Predictions, *, in_file: bool = True) -> Doubles:
        """Each row's chance of being like the training documents, erring on the low side."""
        return sigmoid(-self._log_odds(rows, in_file) - self.caution)

    def _log_odds(self, rows: Predictions, in_file: bool) -> Doubles:
        tilt = (self.inputs(rows, in_file=in_file) * self.slopes).sum(axis=1)
        return np.asarray(self.log_odds[rows.tags[:, 0]] + tilt)


def _fitted(model: Model, table: HeldOutTable, sample: Predictions, inputs: Inputs) -> Novelty:
    held_out, lags = table.predictions, LAGS.copy()
    if model.tags.one_each and not inputs.surplus:
        lags[0] = LAG_WITHOUT_SURPLUS
    lagging = inputs(held_out, in_file=False)
    lagging += lags * min(5 * held_out.height / model.tags.documents, 1) * lagging.std(axis=0)
    x = np.vstack([lagging, inputs(sample, in_file=True)])
    in_file = np.arange(len(x)) >= held_out.height
    has_tags = is_mostly(held_out.tags[:, 0] >= 0)
    firsts = np.append(held_out.tags[:, 0], sample.tags[:, 0])
    met, numbers = np.unique(firsts if has_tags else np.full(len(x), -1), return_inverse=True)
    sizes = np.log(sample.height / held_out.height)
    cuts = np.cumsum([1, 1, x.shape[1], len(met)])

    def loss(found: Doubles) -> tuple[float, Doubles]:
        usual, novel, slopes, usual_by_tag, novel_by_tag = np.split(found, cuts)
        new = novel + novel_by_tag[numbers] + x @ slopes
        density = np.logaddexp(usual + usual_by_tag[numbers], new)
        errors = sigmoid(density + sizes) - in_file
        by_new = errors * np.exp(new - density)
        by_tag = [np.bincount(numbers, each, len(met)) for each in (errors - by_new, by_new)]
        gradient = np.hstack([by_tag[0].sum(), by_tag[1].sum(), by_new @ x, *by_tag])
        return (np.logaddexp(0, density + sizes) - in_file * (density + sizes)).sum(), gradient

    slopes = SLOPES_WITH_ENCODER if has_nearness(held_out) else SLOPES
    means = np.hstack([0, NOVEL, slopes, np.zeros(2 * len(met))])
    is_sure = x[:, 0] >= np.quantile(lagging[:, 0], SURE)
    spread = max(_mix_deviation(numbers[is_sure], in_file[is_sure]), USUAL_TAG_DEVIATION)
    by_tag = np.outer([spread, NOVEL_TAG_DEVIATION], met >= 0)
    new_tags = table.truth.take(np.flatnonzero(table.origins == Origin.NEW_TAG)).values
    by_tag[0, np.isin(met, new_tags)] = _UNKNOWN_SHARE_DEVIATION
    deviations = np.hstack([spread / 2, NOVEL_DEVIATION, SLOPE_DEVIATIONS, *by_tag])
    # An updated tagger finds every row more familiar, which must not read as a new topic.
    found = np.split(posterior_mode(loss, means, deviations, slice(*cuts[1:3])), cuts)
    usual, novel, slopes, usual_by_tag, novel_by_tag = found
    log_odds = np.full(len(model.tags.names) + 1, novel - usual)
    log_odds[met] += novel_by_tag - usual_by_tag
    caution = min(CAUTION * (1 / held_out.height + 1 / sample.height), MOST_CAUTION)
    return Novelty(inputs, slopes, log_odds, caution)


def _mix_deviation(tags: Integers, in_file: NDArray[np.bool_]) -> float:
    """How far the logarithms of the tags' shares differ between the two sides, beyond chance.

    This is the method of moments, from Pearson's statistic for a beta-binomial.
    """
    both, share = np.bincount(tags), in_file.mean()
    if not 0 < share < 1:
        return 0
    errors = (np.bincount(tags, in_file) - both * share)[both > 0] ** 2 / both[both > 0]
    excess = (errors / (share * (1 - share)) - 1).sum() / max((both[both > 0] - 1).sum(), 1)
    return float(np.sqrt(max(excess, 0) / (share * (1 - share))))
