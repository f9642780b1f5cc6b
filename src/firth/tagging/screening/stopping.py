"""Which rows must be read before a search may stop.

The test needs an order of reading, and a sheet has none. So the search is played again from the
start, with each row revealing its tag only when its turn comes, and with an unread row taken to
lack the tag. If the test ends that search and every row up to there has really been read, nothing
was taken for granted: it is the very search that the true tags would have led to. So the verdict
does not depend on the order in which people read, or on how often they ask.
"""

import math

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers
from firth.tagging.screening.ranker import Ranker

RISK = 0.05
_FIRST_STAGE, _GROWTH = 10, 0.5  # shorter stages take longer, and save next to no reading


def gap_needed(found: int, left: int, recall: float) -> int:
    """How many of the `left` rows must lack the tag, one after another, after the latest find.

    This is the hypergeometric test of Callaghan and Müller-Hansen (2020), on the rows since that
    find. If the recall is too low, at least k rows with the tag are left. A ranking no worse than
    chance then misses them all, in a share g of the rows, with a chance of at most (1 - g)^k. But
    the test was also tried after each earlier find, with k + 1 left, k + 2, and so on. Those
    chances add up to (1 - g)^k / g, which is what must stay under the risk.
    """
    missed = math.floor(found / recall + 1e-9) + 1 - found
    low, high = 0, max(left - missed + 1, 0)  # by then, too few rows are left to hide them
    while low < high:
        gap = (low + high) // 2
        is_enough = (1 - gap / left) ** missed <= RISK * gap / left
        low, high = (low, gap) if is_enough else (gap + 1, high)
    return low


def reading_needed(has_tag: NDArray[np.bool_], recall: float) -> int:
    """After how many rows the test ends a search that meets them in this order."""
    after = [0, *(np.flatnonzero(has_tag) + 1).tolist()]
    known, size = len(after) - 1, len(has_tag)
    # It can't end while the finds that are yet to come show its recall to be too low.
    for found in range(math.ceil(recall * known - 1e-9), known + 1):
        end = after[found] + gap_needed(found, size - after[found], recall)
        if found == known or end < after[found + 1]:
            break
    return end


class Replay:
    """Keeps its stages, since a further find changes only those that follow its own."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self._has_tag = np.zeros(ranker.height, np.bool_)
        self._stages: list[tuple[int, Integers]] = [(0, np.arange(ranker.height, dtype=np.int32))]
        """How many rows had been read at each fit, and the order of all rows from then on."""

    def order(self, has_tag: NDArray[np.bool_]) -> Integers:
        """All rows as the search meets them: at random up to the first find, and then ranked."""
        changed, self._has_tag = has_tag != self._has_tag, has_tag.copy()
        self._stages = [(at, rows) for at, rows in self._stages if not changed[rows[:at]].any()]
        read, order = self._stages[-1]
        while has_tag[order[read:]].any():
            # It learns again a little after the next find, from all rows that have come by then.
            read += int(has_tag[order[read:]].argmax())
            read += max(_FIRST_STAGE, int(_GROWTH * read))
            is_read, rest = np.zeros(len(order), np.bool_), order[read:]
            is_read[order[:read]] = True
            ranks = np.argsort(-self._ranker.scores(has_tag, is_read)[rest], stable=True)
            order = np.concatenate([order[:read], rest[ranks]])
            self._stages.append((read, order))
        return order
