"""Signs that a sample depends on the model or on the file's order, which no figure allows for."""

import numpy as np
import polars as pl
from scipy import stats

from firth.corpus.decisions.tickets import Draw
from firth.features.passages import Texts
from firth.tagging.learned import Hashed
from firth.tagging.method import Model

# How often a test may refuse a sound sample: as a rule, and with cause for doubt. By hand.
_FALSE_ALARMS, _IF_IN_DOUBT = 1e-5, 1e-3


def has_learned(model: Model, answered: pl.DataFrame, others: Texts, draw: Draw | None) -> bool:
    """Whether it knows more of the answered rows than of the file's others.

    Some rows of any file are copies of training documents, and a sample must have its share.
    """
    if answered.is_empty():
        return False
    known, base = model.learned(Texts.of(answered)), model.learned(others)
    has_changed = draw is not None and model.tags.documents != draw.number
    if has_changed and known.any() and not base.any():
        return True
    if model.forgets_documents or 2 * len(known) < answered.height:  # it can hardly tell
        if draw and model.tags.documents > draw.number:
            return True
        if model.fingerprints.hold(Hashed.read(model.tokenizer, [answered])).mean() > 0.5:
            return True
    table = np.array([[each.sum(), (~each).sum()] for each in (known, base)])
    level = _IF_IN_DOUBT if has_changed or not draw else _FALSE_ALARMS
    return bool(stats.fisher_exact(table, alternative="greater").pvalue < level)


def is_unlike(model: Model, answered: Texts, others: Texts) -> bool:
    """Whether the rows seem picked, for being hard or for being easy."""
    if not others.titles:
        return False
    own, usual = (model.rank(texts, 1).logits[:, 0] for texts in (answered, others))
    return bool(stats.ks_2samp(own, usual, method="asymp").pvalue < _FALSE_ALARMS)


def is_bunched(rows: pl.DataFrame) -> bool:
    """Whether the `asked` rows are from a part of the file, as its first are. Copies can't tell."""
    asked = rows.filter(pl.col("key").is_unique())["asked"].to_numpy()
    if asked.all() or not asked.any():
        return False
    own, others = np.flatnonzero(asked), np.flatnonzero(~asked)
    return bool(stats.ks_2samp(own, others, method="asymp").pvalue < _FALSE_ALARMS)
