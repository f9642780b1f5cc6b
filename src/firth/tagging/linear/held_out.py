"""Documents that a fit has not seen, and what that fit makes of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Batch
from firth.features.passages import Form, Passages, Texts
from firth.features.product import Best
from firth.features.sentence_vectors import Steps
from firth.tagging.linear.curves import FormCurves, Judged
from firth.tagging.linear.scorer import Scorer
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.predictions import Origin
from firth.tagging.reranking.fitting import Cases
from firth.tagging.reranking.source import Source
from firth.tagging.reranking.stage import shortlist
from firth.text import Tokenizer

# These were tuned on parts of the train splits of tibsid, mathse and cooking.
CALIBRATED = 1_500
"""The documents that the curves are fitted on. They are also recast in the other forms."""
_MOST_HELD, _HELD_PER_TAG = 6_000, 0.2
"""The second stage gets more of them, the more tags there are."""
_FOLDS = 5
# With this many rows for each one held out, those are too few to matter to the scales. One fit
# then serves: it gives weights without them, and learns them afterwards.
_ROWS_FOR_ONE_FIT = 12
_AT_ONCE = 500
DEPTH = 64


def folds_of(data: TrainingSet) -> tuple[list[Integers], bool]:
    """The places in `data.order` that each fit leaves out, and whether one fit serves."""
    rows = data.tagged.height
    wanted = CALIBRATED + int(_HELD_PER_TAG * np.count_nonzero(data.tags.counts))
    wanted = min(wanted, max(CALIBRATED, rows // _ROWS_FOR_ONE_FIT))
    # Picked rows can't stand for the others, so they are held out besides.
    given = int(np.count_nonzero(data.origins == Origin.GIVEN))
    held = min(data.new, _MOST_HELD, wanted * data.new // (given or data.new))
    size = min(held, -(-rows // _FOLDS))
    # Each fold runs on to the end of its last group, unless that would double it.
    ends, starts = np.append(np.arange(size, held, size), held), data.group_starts
    later = np.append(starts, data.new)[starts.searchsorted(ends)]
    ends = np.unique(np.where(later - ends < size, later, ends))
    folds: list[Any] = np.split(np.arange(ends[-1]), ends[:-1]) if rows > 1 else []
    return folds, held >= CALIBRATED and rows >= _ROWS_FOR_ONE_FIT * held


class HeldOut(NamedTuple):
    """Some documents as they came or recast in another form, and their first stage's margins."""

    batch: Batch
    matrix: Sparse
    scorer: Scorer
    places: Integers
    """Each one's place in the training set's `order`."""
    recast: bool
    truth: Ragged
    weights: NDArray[np.float32]

    @classmethod
    def of(
        cls, data: TrainingSet, texts: Texts, places: Integers, form: Form | None, scorer: Scorer,
        tokenizer: Tokenizer,
    ) -> "HeldOut":  # fmt: skip
        """With a `form`, only those documents that it changes."""
        if form is not None:
            passages = Passages.read(tokenizer, texts)
            texts = passages.recast(form)._replace(fields=texts.fields)
            changed = (Passages.read(tokenizer, texts).forms == form) & (passages.forms != form)
            texts, places = texts.take(np.flatnonzero(changed).tolist()), places[changed]
        batch, truth = Batch.read(tokenizer, texts), data.tagged.take(data.order[places])
        truth = truth.where(np.isfinite(scorer.weights.bias)[truth.values])
        matrix, weights = scorer.rows(batch).matrix, data.weights[data.order[places]]
        return cls(batch, matrix, scorer, places, form is not None, truth, weights)

    def judged(self) -> Judged:
        best, forms = self.scorer.weights.best(self.matrix, DEPTH), self.batch.passages.forms
        right = self.truth.find(Ragged.of_rows(best.columns)).reshape(best.columns.shape) >= 0
        return Judged(best.values, right, forms, np.full(len(forms), self.recast), self.weights)

    def encoded(self, vectors: Steps) -> "HeldOut":
        return self._replace(batch=self.batch._replace(vectors=vectors))

    @property
    def is_cut(self) -> bool:
        """Whether only the documents' leads are left."""
        return self.recast and bool((self.batch.passages.forms == Form.SHORT).all())

    def cases(
        self, sources: list[Source], depth: int, curves: FormCurves, counts: NDArray[np.int64]
    ) -> Cases:
        def first(k: int, asked: Ragged) -> Best:
            return curves.applied(
                self.scorer.weights.best(self.matrix, k, asked), self.batch, asked
            )

        found = shortlist(sources, depth, 0, self.batch, self.matrix, first, counts)
        tags, rows, logits = found.candidates[:3]
        weights = self.weights[rows] * np.float64(0.25 if self.recast else 1)
        inputs: dict[str, Any] = {name: a.astype(np.float32) for name, a in found.inputs.items()}
        right = self.truth.find(tags) >= 0
        cases = Cases(inputs, logits, right, weights, self.places[rows], tags.values, self.recast)
        return cases.where(np.isfinite(self.scorer.weights.bias)[tags.values])


def pieces_of(data: TrainingSet, fold: Integers) -> list[tuple[Texts, Integers, Form | None]]:
    """The arguments of `HeldOut.of` for a fold, a few hundred documents at a time."""
    texts, pieces = data.texts.take(data.order[fold]), []
    for first in range(0, len(fold), _AT_ONCE):
        some = range(first, min(first + _AT_ONCE, len(fold)))
        forms = [None, *Form] if fold[first] < CALIBRATED else [None]
        pieces += [(texts.take(some), fold[some], form) for form in forms]
    return pieces
