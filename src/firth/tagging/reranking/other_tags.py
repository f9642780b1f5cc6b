"""Evidence from the other suggested tags: those that go with a tag, and those that beat it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse
from firth.features.bags import Features
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex, largest
from firth.storage import Stored
from firth.tagging.calibration import sigmoid
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.source import Candidates, Fitter, Found, Inputs

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

VOTERS = 10
"""This many of the first stage's best tags speak for the others."""
_PSEUDO_COUNTS = 2
_MOST_PARTNERS = 200
_MOST_TAGS = 50  # a document with more says little of any pair, and has very many pairs
_STEPS = 2**15 - 1


@dataclass(frozen=True, eq=False)
class OtherTags:
    KIND: ClassVar = "tags"
    NEEDS: ClassVar[tuple[str, ...]] = ()
    SCALES: ClassVar = {
        "together": (float(np.log(1e-3)), 0.5),
        "implying": (0, 1),
        "behind": (-4, 8),
        "others": (0, 2),
    }
    TERMS: ClassVar = [
        ("together", "logit"),
        ("together", "frequency"),
        ("implying", "logit"),
        ("behind", "others"),
    ]

    table: InvertedIndex
    """Row s has p(t | s) for the other tags t."""

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        return lambda fold: cls._of(data, fold.held, earlier)

    @classmethod
    def _of(cls, data: "TrainingSet", held: Integers, earlier: Self | None) -> Self:
        tagged = data.tagged.take(data.rows_without(held, replayed=not earlier))
        counts = data.counts_without(held)
        marks = Sparse.of_ones(
            tagged.where((tagged.lengths <= _MOST_TAGS)[tagged.rows]), np.float32
        )
        holds = marks.to_scipy(len(counts))
        pairs = holds.T.tocsr() @ holds
        if earlier:
            rows, columns, old_counts = (
                earlier.table.rows,
                data.earlier_columns,
                data.earlier_tags.counts,
            )
            steps = rows.values * (old_counts[rows.pattern.rows] + _PSEUDO_COUNTS) / _STEPS
            pairs += type(pairs)(
                (steps, (columns[rows.pattern.rows], columns[rows.columns])), pairs.shape
            )
        pairs.sort_indices()
        together = Sparse.of_scipy(pairs)
        together = largest(
            together.where(together.columns != together.pattern.rows), _MOST_PARTNERS
        )
        shares = together.values / (counts[together.pattern.rows] + _PSEUDO_COUNTS)
        return cls(
            InvertedIndex.of(
                together._replace(values=np.rint(shares * _STEPS)), len(counts), _STEPS**-2
            )
        )

    def search(self, features: Features) -> Found:
        return Found(np.zeros((features.bags.height, 0), np.int32), None)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        voters, rows = candidates.best_tags[:, :VOTERS], candidates.rows
        scores = np.rint(sigmoid(candidates.best_logits[:, :VOTERS]) * _STEPS).astype(np.int32)
        votes = Sparse.of_rows(voters, scores)
        together = self.table.best(votes, 0, candidates.tags).asked
        # Bayes' rule turns p(t | s) into p(s | t).
        sizes = candidates.tag_counts + _PSEUDO_COUNTS
        weighted = Sparse.of_rows(
            voters, np.minimum(scores * sizes[voters] >> 8, 2**31 - 1).astype(np.int32)
        )
        implying = (
            self.table.best(weighted, 0, candidates.tags).asked
            * 2**8
            / sizes[candidates.tags.values]
        )
        best, second = candidates.best_logits[:, 0], candidates.best_logits[:, :2][:, -1]
        is_best = candidates.tags.values == voters[rows, 0]
        rival = np.where(is_best, second[rows], best[rows])
        others = scores.sum(axis=1)[rows] / _STEPS - sigmoid(candidates.logits)
        return {
            "together": np.log(together + 1e-3),
            "implying": np.sqrt(implying),
            "behind": rival - candidates.logits,
            "others": np.sqrt(np.maximum(others, 0)),
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        return [Evidence("the other suggested tags", weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        return self.table.tensors("other_tags")

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        return cls(InvertedIndex.restore(stored, "other_tags", tags, tags, _STEPS**-2))
