"""The constants of a fit. They follow the corpus's size, and whether documents have one tag."""

from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles
from firth.features.hashing import FAMILY_WEIGHTS
from firth.tagging.method import TagSet

_FEW_DOCUMENTS = 20_000


class Tuning(NamedTuple):
    """The defaults were tuned on parts of the train splits of cooking, arxiv and mathse."""

    family_weights: Doubles = FAMILY_WEIGHTS
    pseudo_counts: float = 10
    """How far p(t|w) is smoothed toward p(t)."""
    least_scale: float = 0.55
    """Features under this share of the mean scale are left out: a quarter of the work."""
    cost: float = 0.5
    """The SVM's C."""
    later_passes: int = 2
    """After the first pass, only over the rows that were inside a margin when last met."""
    least_gain: float = 0.3
    gain_per_pmi: float = 0.7
    """A weight's penalty is divided by its gain, which grows with its feature's PMI."""
    bias_gain: float = 0.1


# Tuned on small parts of banking, cooking, arxiv and mathse. On all of arxiv, neither gains.
_FEW = Tuning(pseudo_counts=2, least_scale=0)
"""With few documents, a rare word is much of what is known of a tag."""
_FEW_WITH_ONE_TAG = _FEW._replace(
    family_weights=np.array([1, 1, 1, 1, 0.7, 0.9, 2]),
    cost=1.5,
    later_passes=12,
    least_gain=1,
    gain_per_pmi=0,
    bias_gain=0.5,
)
"""Where tags exclude each other, any word may tell two of them apart."""


def tuning_for(tags: TagSet) -> Tuning:
    if tags.documents >= _FEW_DOCUMENTS:
        return Tuning()
    return _FEW_WITH_ONE_TAG if tags.one_each else _FEW
