"""Signs that a sample depends on the model or on the file's order, which no figure allows for."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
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
    return _excess(known, base) < (_IF_IN_DOUBT if has_changed or not draw else _FALSE_ALARMS)


def is_apart(keys: pl.Series, population: pl.DataFrame) -> bool:
    """Whether rows with these keys were split off from the population, and are not among its rows.

    They would then have copies in it only as often as its own rows do.
    """
    own = population.filter("has_text")["key"]
    is_met = keys.is_in(own.implode())
    return (
        not is_met.all()
        and _excess(is_met.to_numpy(), own.is_duplicated().to_numpy()) > _FALSE_ALARMS
    )


def is_unlike(model: Model, answered: Texts, others: Texts, *, in_doubt: bool) -> bool:
    """Whether the rows seem picked, for being hard or for being easy."""
    if not others.titles:
        return False
    own, usual = (model.rank(texts, 1).logits[:, 0] for texts in (answered, others))
    level = _IF_IN_DOUBT if in_doubt else _FALSE_ALARMS
    return bool(stats.ks_2samp(own, usual, method="asymp").pvalue < level)


def is_bunched(rows: pl.DataFrame) -> bool:
    """Whether the `asked` rows are from a part of the file, as its first are. Copies can't tell."""
    asked = rows.filter(pl.col("key").is_unique())["asked"].to_numpy()
    if asked.all() or not asked.any():
        return False
    own, others = np.flatnonzero(asked), np.flatnonzero(~asked)
    return bool(stats.ks_2samp(own, others, method="asymp").pvalue < _FALSE_ALARMS)


def _excess(own: NDArray[np.bool_], others: NDArray[np.bool_]) -> float:
    """How often chance makes so many more of `own` true than of `others`."""
    table = np.array([[each.sum(), (~each).sum()] for each in (own, others)])
    return float(stats.fisher_exact(table, alternative="greater").pvalue)
