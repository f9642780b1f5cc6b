"""How low a share may be, given the counts that it was measured on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles

TAIL = 0.025
"""The chance that is left beyond each end of a 95% interval."""


def lowest_share(hits: NDArray[Any], misses: NDArray[Any], tail: float | Doubles = TAIL) -> Doubles:
    """The lower end of the exact interval of hits / (hits + misses) (Clopper and Pearson, 1934).

    Sums of weights serve as counts. No weight is above 1, so their interval errs on the wide side.

    >>> lowest_share(np.array([0, 3, 300]), np.array([5, 0, 0])).round(2).tolist()
    [0.0, 0.29, 0.99]
    """
    from scipy.special import betaincinv

    lowest, seen = np.zeros(len(hits)), hits > 0
    lowest[seen] = betaincinv(hits[seen], misses[seen] + 1.0, tail)
    return lowest
