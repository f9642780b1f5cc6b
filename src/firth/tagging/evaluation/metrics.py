"""Running totals from which every measure of a ranking with scores follows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged
from firth.tagging.evaluation.intervals import Parts
from firth.tagging.method import Ranking
from firth.tagging.options import SHOWN

BINS = 10
_AT_RANK = ("precision", "hit", "recall", "ndcg", "f1")
_USUAL_THRESHOLDS = np.arange(1, 100) / 100


class Tally:
    """Its size follows the tags and not the documents."""

    def __init__(self, tags: int, ranks: Sequence[int], threshold: float) -> None:
        self.ranks, self.threshold = ranks, threshold
        self.thresholds = np.union1d(_USUAL_THRESHOLDS, [threshold])
        self.documents = self.true_tags = 0
        self.support = np.zeros(tags, np.int64)
        self.at_rank = np.zeros((len(_AT_RANK), len(ranks)))
        # By the highest threshold reached: all scores, then those of true tags.
        self.reached = np.zeros((2, len(self.thresholds)), np.int64)
        # The same for each tag, since the best threshold is known only at the end.
        self.suggested = np.zeros((2, tags, len(self.thresholds)), np.uint32)
        # For each tag: how often it was among the first `SHOWN`, and how often rightly.
        self.shown = np.zeros((2, tags), np.int64)
        # For each bin of scores: how many, their sum, and how many were right.
        self.bins = np.zeros((3, BINS))

    def add(self, ranking: Ranking, truth: Ragged) -> Parts:
        """The ranking must go down to the lowest threshold. -1 is a tag that the model lacks."""
        best, scores, known = ranking.columns, ranking.scores, ranking.known
        true_counts, ones, parts = truth.lengths, np.ones(len(known)), Parts()
        right = (truth.find(Ragged.of_rows(best)).reshape(best.shape) >= 0) & known[:, None]
        self.documents += len(known)
        self.true_tags += len(truth.values)
        np.add.at(self.support, truth.values[truth.values >= 0], 1)
        discounts = 1 / np.log2(np.arange(max(best.shape[1], true_counts.max())) + 2)
        for at, k in enumerate(self.ranks):
            first = right[:, :k]
            hits, gains = first.sum(axis=1), (first * discounts[: first.shape[1]]).sum(axis=1)
            ideals = discounts.cumsum()[np.minimum(true_counts, k) - 1]
            # As in Annif, F1 is each document's own, and counts only the suggestions that it got.
            f1 = 2 * hits / (first.shape[1] + true_counts)
            measures = (hits / k, hits > 0, hits / true_counts, gains / ideals, f1)
            self.at_rank[:, at] += [values.sum() for values in measures]
            for name, values in zip(_AT_RANK, measures, strict=True):
                parts[f"{name}_at_{k}"] = values, ones

        levels = np.searchsorted(self.thresholds, scores, side="right") - 1
        for at, counted in enumerate((known[:, None], right)):
            reached = counted & (levels >= 0)
            np.add.at(self.reached[at], levels[reached], 1)
            np.add.at(self.suggested[at], (best[reached], levels[reached]), np.uint32(1))
            np.add.at(self.shown[at], best[counted & (np.arange(best.shape[1]) < SHOWN)], 1)

        chances = known & ranking.calibrated
        shown = scores[chances, :SHOWN].ravel()
        bins = np.minimum((shown * BINS).astype(np.intp), BINS - 1)
        for totals, weights in zip(
            self.bins, (None, shown, right[chances, :SHOWN].ravel()), strict=True
        ):
            totals += np.bincount(bins, weights, BINS)
        given = (scores >= self.threshold) & known[:, None]
        return parts | {"micro_f1": (2.0 * (given & right).sum(1), given.sum(1) + true_counts)}

    def by_threshold(self, tag: int | None = None) -> tuple[Doubles, Doubles, Doubles]:
        """Precision, recall and F1 at each threshold: of one tag, or over all."""
        reached = self.reached if tag is None else self.suggested[:, tag].astype(np.int64)
        suggested, right = reached[:, ::-1].cumsum(axis=1)[:, ::-1]
        return _rates(right, suggested, self.true_tags if tag is None else self.support[tag])

    def by_tag(self, threshold: float) -> tuple[NDArray[np.int64], Doubles, Doubles, Doubles]:
        """How often each tag reached one of `thresholds`, and its precision, recall and F1."""
        level = np.searchsorted(self.thresholds, threshold)
        suggested, right = self.suggested[:, :, level:].sum(axis=2, dtype=np.int64)
        return suggested, *_rates(right, suggested, self.support)

    def of_group(
        self, tags: NDArray[np.bool_], unseen: int
    ) -> tuple[int, int, float, float, float]:
        """These tags' true uses plus `unseen`, then their suggestions among the first `SHOWN`,
        and the precision, recall and F1 of those."""
        suggested, right = self.shown[:, tags].sum(axis=1)
        true = int(self.support[tags].sum()) + unseen
        precision, recall, f1 = map(float, _rates(right, suggested, true))
        return true, int(suggested), precision, recall, f1

    def metrics(self, unseen_tags: int, threshold: float) -> dict[str, float]:
        values = {
            f"{name}_at_{k}": total / self.documents
            for name, totals in zip(_AT_RANK, self.at_rank, strict=True)
            for k, total in zip(self.ranks, totals, strict=True)
        }
        micro = self.by_threshold()[2]
        suggested, _, _, f1 = self.by_tag(threshold)
        # A tag that is neither true nor suggested anywhere has no F1, and is not averaged.
        averaged = np.count_nonzero(suggested + self.support) + unseen_tags
        tied = self.thresholds[micro == micro.max()]
        count, score, right = self.bins
        values |= {
            "micro_f1": micro[np.searchsorted(self.thresholds, threshold)],
            "macro_f1": f1.sum() / averaged,
            "best_micro_f1": micro.max(),
            "best_threshold": tied[len(tied) // 2],
            "calibration_error": np.abs(score - right).sum() / max(count.sum(), 1),
        }
        return {name: float(value) for name, value in values.items()}


def _rates(
    right: NDArray[Any], suggested: NDArray[Any], true: NDArray[Any] | int
) -> tuple[Doubles, Doubles, Doubles]:
    """Precision, recall and F1; each is 0 where its denominator is."""
    return (
        right / np.maximum(suggested, 1),
        right / np.maximum(true, 1),
        2 * right / np.maximum(suggested + true, 1),
    )
