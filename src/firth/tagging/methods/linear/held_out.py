"""Choose documents to hold out, and score them by a fit that has not seen them."""

from typing import NamedTuple

import numpy as np

from firth.features.bags import Batch
from firth.features.passages import Form, Passages, Texts
from firth.ragged import Integers, Ragged
from firth.tagging.methods.linear.curves import Judged
from firth.tagging.methods.linear.scorer import Scorer
from firth.tagging.methods.linear.training_set import TrainingSet
from firth.tagging.metrics import marks_of
from firth.text import Tokenizer

_DOCUMENTS = 1_500
_FOLDS = 5
# With this many rows for each one held out, those are too few to matter to the scales. One fit
# then serves: it gives weights without them, and learns them afterwards.
_ROWS_FOR_ONE_FIT = 12
_DEPTH = 100


def folds_of(data: TrainingSet) -> tuple[list[Integers], bool]:
    """The rows that each fit leaves out, and whether one fit serves."""
    rows, held = data.tagged.height, data.order[:_DOCUMENTS]
    size = min(len(held), -(-rows // _FOLDS))
    folds = np.split(held, range(size, len(held), size)) if rows > 1 else []
    return folds, len(held) == _DOCUMENTS and rows >= _ROWS_FOR_ONE_FIT * len(held)


class HeldOut(NamedTuple):
    """Some documents as they came, and then recast in the other forms."""

    texts: Texts
    tagged: Ragged
    recast: np.ndarray

    @classmethod
    def of(cls, data: TrainingSet, rows: Integers, tokenizer: Tokenizer) -> "HeldOut":
        texts = data.texts.take(rows)
        passages = Passages.read(tokenizer, texts)
        titles, bodies, sources = list(texts.titles), list(texts.bodies), [rows]
        for form in Form:
            recast = passages.recast(form)
            changed = (Passages.read(tokenizer, recast).forms == form) & (passages.forms != form)
            recast = recast.take(np.flatnonzero(changed).tolist())
            titles += recast.titles
            bodies += recast.bodies
            sources.append(rows[changed])
        tagged = data.tagged.take(np.concatenate(sources))
        return cls(Texts(titles, bodies), tagged, np.arange(tagged.height) >= len(rows))

    def judged(self, scorer: Scorer, tokenizer: Tokenizer, lacking: Integers) -> Judged:
        """A model without these documents would not even have the names of the `lacking` tags."""
        batch = Batch.read(tokenizer, self.texts)
        best = scorer.weights.best(scorer.rows(batch).matrix, _DEPTH)
        margins = np.where(np.isin(best.columns, lacking), -np.inf, best.values)
        order = np.argsort(-margins, axis=1, kind="stable")
        right = marks_of(best.columns, self.tagged) & (margins > -np.inf)
        margins, right = (np.take_along_axis(each, order, axis=1) for each in (margins, right))
        return Judged(margins, right, batch.passages.forms, self.recast)
