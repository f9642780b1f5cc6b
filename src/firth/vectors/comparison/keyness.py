"""Words that are commoner on one side: keywords, in the sense of corpus linguistics."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles
from firth.vectors.comparison.results import Keyword

ERROR_RATE = 0.01
"""The chance that any word at all is listed, where the two sides are samples of one corpus."""


class Frequencies(NamedTuple):
    """One side's count of each word, and the variance of that count."""

    counts: Doubles
    variances: Doubles
    total: float
    """What the counts are shares of."""

    def log_shares(self) -> tuple[Doubles, Doubles]:
        """Each word's ln share, and its variance. Half a sighting keeps both finite."""
        counts = self.counts + 0.5
        # Never surer than if the words fell independently.
        return np.log(counts / self.total), np.maximum(self.variances, counts) / counts**2


def keywords_of(
    words: list[str], first: Frequencies, second: Frequencies, k: int
) -> tuple[list[Keyword], list[Keyword]]:
    """For each side, the `k` words whose log ratio is largest at the near end of its bounds."""
    (own, own_variances), (other, other_variances) = first.log_shares(), second.log_shares()
    z = NormalDist().inv_cdf(1 - ERROR_RATE / 2 / len(words))  # Bonferroni's correction
    ratios, margins = own - other, z * np.sqrt(own_variances + other_variances)

    def keyword(row: int) -> Keyword:
        ratio, margin = float(ratios[row]), float(margins[row])
        counts = int(first.counts[row]), int(second.counts[row])
        return Keyword(words[row], ratio, ratio - margin, ratio + margin, counts)

    def best(surely: Doubles) -> list[Keyword]:
        return [keyword(row) for row in np.argsort(-surely, kind="stable")[:k] if surely[row] > 0]

    return best(ratios - margins), best(-ratios - margins)
