"""From tagged batches to a calibrated model, afresh or on top of an earlier one."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from firth import twins
from firth.errors import FirthError
from firth.parallel import Pool
from firth.progress import progress
from firth.tagging.method import Setup
from firth.tagging.methods.linear.curves import FormCurves, Judged
from firth.tagging.methods.linear.fitting import Fitter
from firth.tagging.methods.linear.held_out import HeldOut, folds_of
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.methods.linear.scorer import EXTRA_FEATURES, Scorer
from firth.tagging.methods.linear.start import start_of
from firth.tagging.methods.linear.training_set import read_training_set
from firth.text import Tokenizer


def train(
    batches: Iterable[pl.DataFrame], tokenizer: Tokenizer, setup: Setup, earlier: LinearModel | None
) -> LinearModel:
    twins.expect()
    vocab_size = earlier.vocab_size if earlier else setup.vocab_size
    makers = EXTRA_FEATURES.values()
    extras = earlier.scorer.extras if earlier else [make(setup, tokenizer) for make in makers]
    # A model that still holds all of its documents is simply trained again.
    base = earlier if earlier and earlier.tags.documents > earlier.replay.bags.height else None
    with Pool(setup.threads) as pool:
        data = read_training_set(
            batches,
            tokenizer,
            extras,
            earlier,
            known_keys=base.scorer.ngrams.keys if base else np.zeros(0, np.uint64),
            vocab_size=vocab_size,
            seed=setup.seed,
            workspace=setup.workspace,
            pool=pool,
        )
        if not len(data.keys):
            raise FirthError(
                "No tagged document holds a word to learn from. Check the text field and any "
                "stop words."
            )
        start = start_of(data.keys, data.tags, tokenizer, base)
        fitter = Fitter(data, extras, start, base.scorer.ngrams if base else None, setup, pool)
        scorer, judged = _fit_and_judge(fitter, tokenizer)
    new_share = data.new / data.tags.documents
    curves = FormCurves.fit(judged, earlier.curves if earlier else None, new_share)
    return LinearModel(
        tokenizer, data.tags, data.word_tags, scorer, curves, data.replay, vocab_size
    )


def _fit_and_judge(fitter: Fitter, tokenizer: Tokenizer) -> tuple[Scorer, Judged]:
    """The final scorer, and the held-out documents' margins from fits without them."""
    data, none = fitter.data, np.zeros(0, np.intp)
    (folds, one_fit), tags = folds_of(data), len(data.tags.names)
    parts = [
        Judged(
            np.zeros((0, min(tags, 100))), np.zeros((0, min(tags, 100)), np.bool_), none, none > 0
        )
    ]
    with progress("Learning", tags * (len(folds) + (not one_fit)), "tags") as advance:
        for fold in folds:
            scorers = fitter.fit(fold, one_fit, advance)
            held_counts = np.bincount(data.tagged.take(fold).values, minlength=tags)
            lacking = np.flatnonzero(held_counts == data.tags.counts)
            parts.append(HeldOut.of(data, fold, tokenizer).judged(scorers[0], tokenizer, lacking))
        if not one_fit:
            scorers = fitter.fit(none, False, advance)
    return scorers[-1], Judged(*map(np.concatenate, zip(*parts, strict=True)))
