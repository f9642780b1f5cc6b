"""How much commoner a row's words are in a file than they were in training.

A new topic brings its own words often, even where its rows score high.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.tagging.method import Model
from firth.tagging.predictions import Predictions

# All were tuned as the constants in `novelty.py` were.
PSEUDO_ROWS, SHARPNESS = 3, 3
COMMON, LEAST_SHORTFALL = 0.05, 0.25
"""A word that this share of the rows holds counts only if their logits are lower than the file's
by the second, in deviations. Otherwise it is a greeting, a footer, or the word of a busy tag."""
_MOST_COUNTED = np.iinfo(np.uint16).max  # a model's counts of words stop here


class Surplus(NamedTuple):
    in_file: Doubles
    """For each of the model's words, the rows that hold it."""
    file_rows: int
    in_training: Doubles
    documents: int
    is_telling: NDArray[np.bool_]
    """Whether a surplus of each word speaks of a new topic."""

    @classmethod
    def of(cls, model: Model, sample: Predictions) -> Self:
        training, words = model.word_documents.astype(np.float64), sample.words
        in_file = np.bincount(words.values, minlength=len(training)).astype(np.float64)
        logits = sample.logits[:, 0].astype(np.float64)
        shortfalls = np.bincount(words.values, (logits.mean() - logits)[words.rows], len(training))
        is_telling = in_file < COMMON * sample.height
        is_telling |= shortfalls > LEAST_SHORTFALL * logits.std() * in_file
        is_telling &= training < _MOST_COUNTED
        return cls(in_file, sample.height, training, model.tags.documents, is_telling)

    def __call__(self, rows: Predictions, in_file: bool) -> Doubles:
        """A soft maximum of the log ratios of each row's words."""
        words = rows.words.values
        # A row is left out of its own side's counts.
        file = np.maximum(self.in_file[words] - in_file, 0) / self.file_rows
        training = np.maximum(self.in_training[words] - (not in_file), 1) / self.documents
        pseudo = PSEUDO_ROWS * (1 / self.file_rows + 1 / self.documents)
        ratios = (file + pseudo) / (training + pseudo)
        ratios = np.where(self.is_telling[words], ratios, np.minimum(ratios, 1))
        sums = np.bincount(rows.words.rows, ratios**SHARPNESS, rows.height)
        return np.asarray(np.log((sums + 1) / (rows.words.lengths + 1)) / SHARPNESS)
