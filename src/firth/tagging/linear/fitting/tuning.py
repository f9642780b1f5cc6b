"""The constants of a fit. They follow the corpus's size, its tags, and `--balance`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.features.hashing import FAMILY_WEIGHTS
from firth.runtime.simd import LANES
from firth.tagging.method import TagSet

_FEW_DOCUMENTS = 20_000


class Tuning(NamedTuple):
    """The defaults were tuned on parts of the train splits of cooking, arxiv, mathse and tibsid."""

    family_weights: Doubles = FAMILY_WEIGHTS
    pseudo_counts: float = 10
    """How far p(t|w) is smoothed toward p(t)."""
    least_scale: float = 0.55
    """Features under this share of the mean scale are left out: a quarter of the work."""
    cost: float = 0.5
    least_cost: float = 0.35
    """The SVM's C falls from `cost` to this, with the tenth root of a tag's documents past 50."""
    least_sums: tuple[float, float] = (0.05, 0.4)
    """A feature gets weights if its values in a tag's documents add up to the first times the root
    of their number, or to the second. With zeros, none is left out for its sum."""
    later_passes: int = 1
    least_dual: float = 0.08
    """A row is met again only while it has a dual above this."""
    least_gain: float = 0.3
    gain_per_pmi: float = 0.7
    """A weight's penalty is divided by its gain, which grows with its feature's PMI."""
    bias_gain: float = 0.1
    weight_per_pmi: float = 0.03
    """The hinge is blind outside its margin. A little PMI in each weight ranks the later tags."""

    def costs(self, documents: NDArray[Any]) -> Doubles:
        falling = self.cost / np.maximum(documents / 50, 1) ** 0.1
        return np.asarray(np.maximum(falling, self.least_cost))


# Checked on 22,000 titles of arxiv's train split, with two tags and with `--balance`.
_THOROUGH = Tuning(least_cost=0.5, least_sums=(0, 0), later_passes=2, least_dual=0)
"""The defaults skip what matters little among many tags, in rows that weigh alike. One block has
little time to save, and with `--balance` a small dual or sum may matter."""
# Tuned on small parts of banking, cooking, arxiv and mathse. On all of arxiv, neither gains.
_FEW = Tuning(
    pseudo_counts=2,
    least_scale=0,
    least_cost=0.5,
    least_sums=(0, 0),
    least_dual=0,
    weight_per_pmi=0.04,
)
"""With few documents, a rare word is much of what is known of a tag."""
_FEW_WITH_ONE_TAG = _FEW._replace(
    family_weights=np.array([1, 1, 1, 1, 0.7, 0.9, 2]),
    cost=1.5,
    least_cost=1.5,
    later_passes=11,
    least_gain=1,
    gain_per_pmi=0,
    bias_gain=0.5,
)
"""Where tags exclude each other, any word may tell two of them apart."""


def tuning_for(tags: TagSet, balance: bool) -> Tuning:
    if tags.documents < _FEW_DOCUMENTS:
        return _FEW_WITH_ONE_TAG if tags.one_each else _FEW
    return _THOROUGH if balance or len(tags.names) <= LANES else Tuning()
