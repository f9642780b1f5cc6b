"""From tagged batches to a calibrated model, afresh or on top of an earlier one."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers
from firth.errors import FirthError
from firth.runtime.cluster import connected
from firth.runtime.parallel import Pool
from firth.tagging.fingerprints import Fingerprints
from firth.tagging.linear import memory
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.encoded import Encoded
from firth.tagging.linear.fitting import Fitter
from firth.tagging.linear.forgetting import without_rare_words
from firth.tagging.linear.held_out import CALIBRATED, HeldOut, folds_of, pieces_of
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.scorer import EXTRA_FEATURES
from firth.tagging.linear.second_stage import SourceMaker
from firth.tagging.linear.start import start_of
from firth.tagging.linear.training_set import read_training_set
from firth.tagging.linear.weighing import NO_ROWS, Trial, weigh_evidence
from firth.tagging.method import Setup
from firth.text import Tokenizer
from firth.text.turkish import is_turkish

_BYTES_PER_THREAD = 250_000_000  # a few times what a thread holds while it reads


def train(
    batches: Iterable[pl.DataFrame], tokenizer: Tokenizer, setup: Setup, earlier: LinearModel | None
) -> LinearModel:
    if earlier:
        setup = replace(
            setup, vocab_size=earlier.vocab_size, encoder=earlier.encoder, balance=earlier.balance
        )
        earlier = without_rare_words(earlier) if setup.forget_documents else earlier
    makers = EXTRA_FEATURES.values()
    extras = earlier.scorer.extras if earlier else [make(setup, tokenizer) for make in makers]
    # A model that still holds all of its documents is simply trained again.
    base = earlier if earlier and earlier.tags.documents > earlier.replay.bags.height else None
    setup = replace(setup, workspace=memory.for_data(setup.workspace))
    workspace, threads = setup.workspace, setup.threads
    with ExitStack() as stack:
        pool = stack.enter_context(Pool(min(threads, 1 + workspace.memory // _BYTES_PER_THREAD)))
        address = setup.cluster
        cluster = (
            None
            if address is None
            else stack.enter_context(connected(address, threads, workspace.folder))
        )
        data = read_training_set(batches, tokenizer, extras, earlier, base, setup, pool)
        if not len(data.keys):
            raise FirthError(
                "No tagged document holds a word to learn from. Check the text field and any "
                "stop words."
            )
        encoded = Encoded.of(data, setup.encoder, earlier, setup, pool) if setup.encoder else None
        maker = SourceMaker(data, base, not setup.forget_documents, encoded)
        start, ngrams = start_of(data, base), base.scorer.ngrams if base else None
        fitter = Fitter(data, extras, start, ngrams, maker.indexed, setup, pool, cluster)
        folds, one_fit = folds_of(data)
        trials = [_trial(fitter, maker, fold, one_fit, tokenizer) for fold in folds]
        final = trials[0].fit if one_fit else fitter.fit(NO_ROWS, False)
        first = [
            piece for trial in trials for piece in trial.pieces if piece.places[0] < CALIBRATED
        ]
        new_share = data.new / data.tags.documents
        curves = FormCurves.fit(
            pool.run(HeldOut.judged, first), earlier.curves if earlier else None, new_share
        )
        old_stage = earlier.second_stage if earlier else None
        stage, table = weigh_evidence(maker, trials, final, curves, old_stage, setup.seed, pool)
    replay = data.replay.take(NO_ROWS) if setup.forget_documents else data.replay
    if earlier and earlier.forgets_documents == setup.forget_documents:  # or it has other sources
        columns = data.tags.columns_of(earlier.tags.names)
        words = data.keys.searchsorted(earlier.scorer.ngrams.keys)
        table = table.followed_by(earlier.held_out.renumbered(columns, words))
    if setup.forget_documents:
        table = table.without_words()
    return LinearModel(
        tokenizer=tokenizer,
        tags=data.tags,
        word_tags=data.word_tags,
        scorer=final.scorers[-1],
        curves=curves,
        second_stage=stage,
        length=data.length,
        replay=replay,
        vocab_size=setup.vocab_size,
        encoder=setup.encoder,
        balance=setup.balance,
        fields=setup.fields,
        held_out=table,
        fingerprints=Fingerprints.of(data.hashed, forgets=setup.forget_documents),
        dotless_i=is_turkish(tokenizer, data.word_tags.words),
    )


def _trial(
    fitter: Fitter, maker: SourceMaker, fold: Integers, late: bool, tokenizer: Tokenizer
) -> Trial:
    data = fitter.data
    fit = fitter.fit(data.order[fold], late)
    scorer = fit.scorers[0]
    # A model without these documents would lack the tags that only they bring, unless labelled.
    lacking = maker.counts(fold) == 0
    lacking[lacking] = [
        data.tags.names[at] not in (data.tags.labels or ()) for at in np.flatnonzero(lacking)
    ]
    bias = np.where(lacking, np.float32(-np.inf), scorer.weights.bias)
    scorer = scorer._replace(weights=replace(scorer.weights, bias=bias))
    pieces = fitter.pool.run(
        lambda piece: HeldOut.of(data, *piece, scorer, tokenizer), pieces_of(data, fold)
    )
    return Trial(fold, fit, [piece for piece in pieces if len(piece.places)])
