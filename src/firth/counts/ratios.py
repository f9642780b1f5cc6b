"""Which of two words a third belongs to: the ratio P[a, x] / P[b, x]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firth.text import Vocabulary

Row = NDArray[np.float64]


@dataclass(frozen=True)
class Ratio:
    """How a probe word compares between two words, a and b.

    Attributes:
        log_ratio: ln(P(word | a) / P(word | b)), which is positive if it goes with a.
        difference: P(word | a) − P(word | b).
        count: How often the word occurs in the corpus.
        estimated: It never stands near one of the two, so the true ratio is not finite.
    """

    word: str
    log_ratio: float
    difference: float
    count: int
    estimated: bool


def ratios_of(vocabulary: Vocabulary, a: Row, b: Row, probes: Sequence[int]) -> list[Ratio]:
    """A cell that is zero is given half of the least probability that either row holds."""
    p_a, p_b = a / a.sum(), b / b.sum()
    floor = min(p_a[a > 0].min(), p_b[b > 0].min()) / 2
    return [
        Ratio(
            vocabulary.words[x],
            float(np.log(max(p_a[x], floor) / max(p_b[x], floor))),
            float(p_a[x] - p_b[x]),
            int(vocabulary.counts[x]),
            not (a[x] and b[x]),
        )
        for x in probes
    ]


def telling_probes(a: Row, b: Row, left_out: Sequence[int], k: int) -> list[int]:
    """For each side, the `k` words whose log ratio is largest after two standard errors.

    The ratio alone would pick words seen once, and its significance alone would pick "the".
    """
    share = a.sum() / (a.sum() + b.sum())
    smooth_a, smooth_b = a + share, b + 1 - share
    log_ratio = np.log(smooth_a / share) - np.log(smooth_b / (1 - share))
    error = np.sqrt(1 / (a + 0.5) + 1 / (b + 0.5))
    surely = np.abs(log_ratio) - 2 * error
    # Below zero, common words would come first for their small errors alone.
    surely = np.where(surely > 0, surely, surely / error)
    side = np.sign(a * b.sum() - b * a.sum())
    side[list(left_out)] = 0
    order = np.argsort(-surely, kind="stable")
    return [int(x) for sign in (1, -1) for x in order[side[order] == sign][:k]]
