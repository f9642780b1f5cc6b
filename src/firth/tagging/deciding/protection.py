"""Limits for each tag, so that the file's precision can't hide what happens to one of them."""

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers
from firth.tagging.calibration import sigmoid
from firth.tagging.method import TagSet
from firth.tagging.predictions import Predictions

TAG_ERRORS = 2
"""One tag may be wrong, or lose its rows, this many times as often as the file may be wrong."""
# A tag that loses more is brought down to this, since its few rows give only a rough measure. Tuned
# on the screening sets' even ids, and on banking.
_LOSSES_AIMED_AT = 1.1
# With fewer training documents, or fewer held-out rows, a tag's losses can't be measured. By hand.
_FEWEST_DOCUMENTS, _FEWEST_MEASURED = 3, 2
_ENOUGH_TO_RULE_OUT = 30  # held-out suggestions: a like row beats them all once in 31 times


def least_chances(tags: Integers, chances: Doubles, precision: float, width: int) -> Doubles:
    """For each tag, the chance that it takes for its accepted suggestions to be right often enough.

    `tags` and `chances` are the suggestions that would be accepted otherwise.
    """
    floor = _floor(precision)
    order = np.lexsort((-chances, tags))
    tags, chances = tags[order], chances[order]
    spare = _sums_within(tags, chances - floor)
    least = np.full(width + 1, floor)
    least[tags] = 0
    np.maximum.at(least, tags[spare < 0], np.nextafter(chances[spare < 0], 1))
    return least


def never_sure(rows: Predictions, chances: Doubles, precision: float, width: int) -> Integers:
    """The tags with many held-out suggestions, of which none is sure enough.

    The final fit may score such a tag higher, as it does for copies, but nothing bears that out.
    """
    likely = rows.logits[:, : chances.shape[1]] >= 0
    tags, chances = rows.tags[:, : chances.shape[1]][likely], chances[likely]
    tags, is_sure = tags[tags >= 0], chances[tags >= 0] >= _floor(precision)
    is_tested = np.bincount(tags, minlength=width) >= _ENOUGH_TO_RULE_OUT
    return np.flatnonzero(is_tested & (np.bincount(tags[is_sure], minlength=width) == 0))


def vetoes(
    rows: Predictions, chances: Doubles, right: NDArray[np.bool_] | None,
    accepted: NDArray[np.bool_], precision: float, tags: TagSet,
) -> Doubles:  # fmt: skip
    """For each tag, the logit from which a row that may have it is not accepted under another.

    Each of these rows has one tag. `chances` and `accepted` are for their first suggestions.
    """
    # How far each row counts as each tag's: half by its chances, which are steady, and half by the
    # truth, which is not biased.
    belongs = shares_of_tags(rows, chances, np.ones(rows.height))
    belongs = belongs if right is None else (belongs + right) / 2
    width, filled = len(tags.names), rows.tags >= 0
    sizes = np.bincount(rows.tags[filled], belongs[filled], width)
    lost = filled & accepted[:, None] & (np.arange(filled.shape[1]) > 0)
    order = np.lexsort((rows.logits[lost], rows.tags[lost]))
    owners, logits, amounts = rows.tags[lost][order], rows.logits[lost][order], belongs[lost][order]
    allowed = (1 - precision) * sizes
    at_risk = np.bincount(owners, amounts, width) > TAG_ERRORS * allowed
    at_risk &= (tags.counts >= _FEWEST_DOCUMENTS) & (sizes >= _FEWEST_MEASURED)
    too_many = _sums_within(owners, amounts) > _LOSSES_AIMED_AT * allowed[owners]
    found, vetoed = np.full(width + 1, np.inf), too_many & at_risk[owners]
    np.minimum.at(found, owners[vetoed], logits[vetoed])
    return found


def shares_of_tags(rows: Predictions, chances: Doubles, familiar: Doubles) -> Doubles:
    """How far each row is expected to have each of its suggested tags.

    Where a row has one tag, only the first has a chance, and the others share what that leaves.
    """
    if chances.shape == rows.tags.shape:
        return chances
    rivals = sigmoid(rows.logits[:, 1:].astype(np.float64))
    rivals *= ((familiar - chances[:, 0]) / rivals.sum(axis=1))[:, None]
    return np.column_stack([chances, rivals])


def _floor(precision: float) -> float:
    return 1 - TAG_ERRORS * (1 - precision)


def _sums_within(groups: Integers, values: Doubles) -> Doubles:
    """Running sums that start again with each of the sorted groups."""
    sums = np.append(0, values.cumsum())
    return np.asarray(sums[1:] - sums[groups.searchsorted(groups)])
