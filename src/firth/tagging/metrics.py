"""Running totals from which every measure of a ranking with scores follows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.tagging.curve import Floats
from firth.tagging.method import Logits
from firth.tagging.ranking import SHOWN

BINS = 10


class Judged(NamedTuple):
    """Some documents' scores beside the truth."""

    scores: Logits
    """Documents × tags."""
    best: NDArray[np.intp]
    """Each document's first columns, best first."""
    known: NDArray[np.bool_]
    """False where a document gets no suggestions."""
    truth: NDArray[np.bool_]
    """Documents × tags."""
    true_counts: NDArray[np.int64]
    """How many tags each document has, those that the model lacks included."""


class Tally:
    """Its size follows the tags and not the documents."""

    def __init__(self, tags: int, ranks: Sequence[int], threshold: float) -> None:
        self.ranks, self.threshold = ranks, threshold
        self.thresholds = np.union1d(np.arange(1, 100) / 100, [threshold])
        self.documents = self.true_tags = 0
        self.support = np.zeros(tags, np.int64)
        self.at_rank = np.zeros((4, len(ranks)))
        # By the highest threshold reached: all scores, then those of true tags.
        self.reached = np.zeros((2, len(self.thresholds), tags), np.int64)
        # For each bin of scores: how many, their sum, and how many were right.
        self.bins = np.zeros((3, BINS))

    def add(self, judged: Judged) -> None:
        scores, best, known, truth, true_counts = judged
        self.documents += len(known)
        self.true_tags += int(true_counts.sum())
        self.support += truth.sum(axis=0)
        right = np.take_along_axis(truth, best, axis=1) & known[:, None]
        discounts = 1 / np.log2(np.arange(max(best.shape[1], true_counts.max())) + 2)
        for at, k in enumerate(self.ranks):
            first = right[:, :k]
            hits, gains = first.sum(axis=1), (first * discounts[: first.shape[1]]).sum(axis=1)
            ideals = discounts.cumsum()[np.minimum(true_counts, k) - 1]
            measures = (hits / k, hits > 0, hits / true_counts, gains / ideals)
            self.at_rank[:, at] += [values.sum() for values in measures]

        rows, columns = np.nonzero((scores >= self.thresholds[0]) & known[:, None])
        levels = np.searchsorted(self.thresholds, scores[rows, columns], side="right") - 1
        np.add.at(self.reached[0], (levels, columns), 1)
        true = truth[rows, columns]
        np.add.at(self.reached[1], (levels[true], columns[true]), 1)

        shown = np.take_along_axis(scores, best[:, :SHOWN], axis=1)[known].ravel()
        bins = np.minimum((shown * BINS).astype(np.intp), BINS - 1)
        for totals, weights in zip(
            self.bins, (None, shown, right[known, :SHOWN].ravel()), strict=True
        ):
            totals += np.bincount(bins, weights, BINS)

    def by_threshold(self) -> tuple[Floats, Floats, Floats]:
        """Micro precision, recall and F1 at each threshold."""
        suggested, right = self.reached.sum(axis=2)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return _rates(right, suggested, self.true_tags)

    def by_tag(self) -> tuple[NDArray[np.int64], Floats, Floats, Floats]:
        """How often each tag reached the threshold, and its precision, recall and F1 there."""
        suggested, right = self.reached[:, self.thresholds >= self.threshold].sum(axis=1)
        return suggested, *_rates(right, suggested, self.support)

    def metrics(self, unseen_tags: int) -> dict[str, float]:
        values = {
            f"{name}_at_{k}": total / self.documents
            for name, totals in zip(
                ("precision", "hit", "recall", "ndcg"), self.at_rank, strict=True
            )
            for k, total in zip(self.ranks, totals, strict=True)
        }
        micro = self.by_threshold()[2]
        suggested, _, _, f1 = self.by_tag()
        # A tag that is neither true nor suggested anywhere has no F1, and is not averaged.
        averaged = np.count_nonzero(suggested + self.support) + unseen_tags
        tied = self.thresholds[micro == micro.max()]
        count, score, right = self.bins
        values |= {
            "micro_f1": micro[np.searchsorted(self.thresholds, self.threshold)],
            "macro_f1": f1.sum() / averaged,
            "best_micro_f1": micro.max(),
            "best_threshold": tied[len(tied) // 2],
            "calibration_error": np.abs(score - right).sum() / max(count.sum(), 1),
        }
        return {name: float(value) for name, value in values.items()}


def _rates(
    right: NDArray[Any], suggested: NDArray[Any], true: NDArray[Any] | int
) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1; each is 0 where its denominator is."""
    return (
        right / np.maximum(suggested, 1),
        right / np.maximum(true, 1),
        2 * right / np.maximum(suggested + true, 1),
    )
