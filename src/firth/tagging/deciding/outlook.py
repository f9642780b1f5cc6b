"""What to expect of the rows that were accepted, from their chances."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles
from firth.tagging.deciding.acceptance import Verdicts
from firth.tagging.deciding.protection import shares_of_tags
from firth.tagging.predictions import Predictions

_FEWEST_LOST = 5  # rows, for a warning; by hand


class TagOutlook(NamedTuple):
    """A `tag` was `accepted` for this many rows, and `expected_precision` of them should be right.

    Of all the untagged rows that truly have it, the share `expected_lost` was accepted without it.
    The precision is None if it was never accepted.
    """

    tag: str
    accepted: int
    expected_precision: float | None
    expected_lost: float


class Outlook:
    """Running totals, whose size follows the tags."""

    def __init__(self, tags: int) -> None:
        # For each tag: accepted, expected to be right, expected to be true, expected to be lost.
        self.sums = np.zeros((4, tags))

    def add(self, rows: Predictions, verdicts: Verdicts) -> None:
        accepted = np.zeros(rows.tags.shape, np.bool_)
        accepted[:, : verdicts.accepted.shape[1]] = verdicts.accepted
        true = shares_of_tags(rows, verdicts.chances, verdicts.familiar)
        true = true * (rows.familiarity >= 0)[:, None]
        amounts = accepted, true * accepted, true, true * (accepted[:, :1] & ~accepted)
        filled = rows.tags >= 0
        for sums, each in zip(self.sums, amounts, strict=True):
            sums += np.bincount(rows.tags[filled], each[filled], len(sums))

    @property
    def precision(self) -> float | None:
        accepted, right = self.sums[:2].sum(axis=1).tolist()
        return right / accepted if accepted else None

    def mostly_lost(self, names: list[str]) -> list[str]:
        _, _, true, lost = self.sums
        columns = np.flatnonzero((lost > true / 2) & (lost >= _FEWEST_LOST))
        return [names[column] for column in columns.tolist()]

    def by_tag(
        self, names: list[str], renamed: Callable[[str], list[str]] | None
    ) -> list[TagOutlook]:
        """The tags that were accepted, or that at least one row should have; commonest first."""
        merged: defaultdict[str, Doubles] = defaultdict(lambda: np.zeros(len(self.sums)))
        for column in np.flatnonzero(self.sums[0] + self.sums[2] >= 1).tolist():
            tag = names[column]
            for name in renamed(tag) if renamed else [tag]:
                merged[name] += self.sums[:, column]
        found = [
            TagOutlook(tag, int(accepted), right / accepted if accepted else None, lost / true)
            for tag, sums in merged.items()
            for accepted, right, true, lost in [sums.tolist()]
        ]
        return sorted(found, key=lambda each: (-each.accepted, each.tag))
