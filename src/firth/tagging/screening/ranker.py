"""Rank a file's rows for one tag: an SVM on TF-IDF, quick enough to fit after every decision."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Floats
from firth.arrays.ragged import Integers, Sparse
from firth.features.bags import Features
from firth.features.neighbours import TfIdf
from firth.features.passages import Texts
from firth.runtime.parallel import Pool
from firth.tagging.ranking import rows_at_once
from firth.text import Tokenizer

# Tuned on the even ids of the screening sets and stackoverflow, and arxiv's and mathse's train.
COST = 0.3
"""The SVM's C, on average over the rows that were read."""
OTHERS_WEIGHT = 0.1
"""The rows that lack the tag together weigh this much of those that have it. So do the unread."""
_UNREAD, _PASSES = 500, 4
_MOST_READ = 2_000  # of each kind; more would only make a round slower


class Ranker:
    """Holds the rows' features, which no tag has a part in. The rows must be in random order."""

    def __init__(self, rows: pl.DataFrame, tokenizer: Tokenizer, threads: int) -> None:
        with Pool(threads) as pool:
            parts = map(Texts.of, rows.iter_slices(rows_at_once(1)))
            bags = pool.run(lambda part: Features.read(tokenizer, part).bags, parts)
            tf_idf = replace(TfIdf.of(Sparse.joined(bags)), least_idf=0)
            is_shared = tf_idf.ngrams.documents > 1  # the others say nothing of another row

            def shared(part: Sparse) -> Sparse:
                vectors = tf_idf.of_bags(part)
                vectors = vectors.where(is_shared[vectors.columns])
                return vectors._replace(values=(vectors.values / tf_idf.steps).astype(np.float32))

            self._rows, self._width = _narrowed(Sparse.joined(pool.run(shared, bags)), is_shared)
        self.height = rows.height

    def scores(self, has_tag: NDArray[np.bool_], is_read: NDArray[np.bool_]) -> Floats:
        """Higher for a likelier row. All are 0 until a row that was read has the tag.

        Few of the unread rows have the tag, so some of them stand in as rows that lack it. That is
        why one example is enough.
        """
        kinds = [
            np.flatnonzero(is_read & has_tag)[:_MOST_READ],
            np.flatnonzero(is_read & ~has_tag)[:_MOST_READ],
            np.flatnonzero(~is_read)[:_UNREAD],
        ]
        sizes = np.array(list(map(len, kinds)))
        if not sizes[0]:
            return np.zeros(self.height, np.float32)
        total = COST * sizes[:2].sum() / (1 + OTHERS_WEIGHT)
        costs = total * np.array([1, OTHERS_WEIGHT, OTHERS_WEIGHT]) / sizes.clip(1)
        rows, is_used = self._rows.take(np.concatenate(kinds)), np.zeros(self._width, np.bool_)
        is_used[rows.columns] = True
        weights = np.zeros(self._width, np.float32)
        marks = np.repeat([1, 0, 0], sizes)
        weights[is_used] = _svm(*_narrowed(rows, is_used), marks, costs.repeat(sizes))
        from firth.tagging.screening.kernels import product

        return product(self._rows, weights)


def _narrowed(rows: Sparse, is_kept: NDArray[np.bool_]) -> tuple[Sparse, int]:
    """With the kept columns numbered anew, and their number. The rows hold no others."""
    numbers = is_kept.cumsum(dtype=np.int32) - 1
    return rows._replace(columns=numbers.take(rows.columns)), int(is_kept.sum())


def _svm(rows: Sparse, width: int, marks: Integers, costs: NDArray[np.float64]) -> Floats:
    """The tagger's own solver."""
    from firth.tagging.linear.fitting.kernels import ROW_STEPS
    from firth.tagging.linear.fitting.solver import one_svm

    steps = np.rint(rows.values * ROW_STEPS).astype(np.int16)
    rows = Sparse(rows.starts, rows.columns.astype(np.int32, copy=False), steps)
    return one_svm(rows, width, marks, costs, _PASSES)
