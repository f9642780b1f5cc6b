"""Take out of a model the words and features that few documents hold, such as a surname."""

from dataclasses import replace

import numpy as np

from firth.features.ngrams import NGrams
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.training_set import keys_of_unused
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.reranking.names import name_passages


def without_rare_words(model: LinearModel) -> LinearModel:
    """For an update to start from. That makes the second stage's sources again."""
    ngrams, _, weights = model.scorer
    of_names = keys_of_unused(model.tags, *name_passages(model.tags, model.tokenizer))
    kept = np.flatnonzero((ngrams.documents >= FEWEST_HOLDING) | np.isin(ngrams.keys, of_names))
    rows = weights.rows.take(np.append(kept, np.arange(ngrams.width, weights.rows.height)))
    ngrams = NGrams(ngrams.keys[kept], ngrams.scales[kept], ngrams.documents[kept])
    return replace(
        model,
        scorer=model.scorer._replace(ngrams=ngrams, weights=replace(weights, rows=rows)),
        word_tags=model.word_tags.held_by(FEWEST_HOLDING),
        held_out=model.held_out.without_words(),
    )
