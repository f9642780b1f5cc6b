"""From tagged batches to a calibrated model, afresh or on top of an earlier one."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from firth import twins
from firth.cluster import connected
from firth.errors import FirthError
from firth.parallel import Pool
from firth.progress import progress
from firth.ragged import Integers
from firth.storage.workspace import release_freed_memory
from firth.tagging.method import Setup
from firth.tagging.methods.linear import memory
from firth.tagging.methods.linear.curves import FormCurves
from firth.tagging.methods.linear.encoded import Encoded
from firth.tagging.methods.linear.fitting import Fit, Fitter
from firth.tagging.methods.linear.held_out import CALIBRATED, HeldOut, folds_of, pieces_of
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.methods.linear.scorer import EXTRA_FEATURES
from firth.tagging.methods.linear.second_stage import SourceMaker
from firth.tagging.methods.linear.start import start_of
from firth.tagging.methods.linear.training_set import read_training_set
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.fitting import Cases, fit_stage
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.source import Source
from firth.tagging.reranking.stage import SecondStage
from firth.text import Tokenizer

_BYTES_PER_THREAD = 250_000_000  # a few times what a thread holds while it reads
_NONE = np.zeros(0, np.intp)


class _Trial(NamedTuple):
    """A fit without one fold, and that fold's documents."""

    fold: Integers
    fit: Fit
    pieces: list[HeldOut]


def train(
    batches: Iterable[pl.DataFrame], tokenizer: Tokenizer, setup: Setup, earlier: LinearModel | None
) -> LinearModel:
    twins.expect()
    if earlier:
        forgot = earlier.tags.documents > 0 and not earlier.replay.bags.height
        setup = replace(
            setup,
            vocab_size=earlier.vocab_size,
            forget_documents=setup.forget_documents or forgot,
            encoder=earlier.encoder,
            balance=earlier.balance,
        )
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
        final = trials[0].fit if one_fit else fitter.fit(_NONE, False)
        first = [
            piece for trial in trials for piece in trial.pieces if piece.places[0] < CALIBRATED
        ]
        new_share = data.new / data.tags.documents
        curves = FormCurves.fit(
            pool.run(HeldOut.judged, first), earlier.curves if earlier else None, new_share
        )
        old_stage = earlier.second_stage if earlier else None
        stage = _second_stage(maker, trials, final, curves, old_stage, setup.seed, pool)
    replay = data.replay.take(_NONE) if setup.forget_documents else data.replay
    return LinearModel(
        tokenizer, data.tags, data.word_tags, final.scorers[-1], curves, stage, data.length, replay,
        setup.vocab_size, setup.encoder, setup.balance,
    )  # fmt: skip


def _trial(
    fitter: Fitter, maker: SourceMaker, fold: Integers, late: bool, tokenizer: Tokenizer
) -> _Trial:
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
    return _Trial(fold, fit, [piece for piece in pieces if len(piece.places)])


def _second_stage(
    maker: SourceMaker, trials: list[_Trial], final: Fit, curves: FormCurves,
    old: SecondStage | None, seed: int, pool: Pool,
) -> SecondStage | None:  # fmt: skip
    """An update that brings fewer documents than the model had keeps the `old` tables."""
    indexes: dict[int, Neighbours] = {}  # where one fit serves, so does one index

    def sources(kinds: list[str], fit: Fit, held: Integers) -> list[Source]:
        ngrams = fit.scorers[0].ngrams
        if Neighbours.KIND in kinds and id(fit) not in indexes:
            indexes[id(fit)] = maker.index(fit.documents, ngrams)
        return maker.sources(kinds, held, ngrams, indexes.get(id(fit)))

    loses_examples = old and old.source(Examples) and Examples.KIND not in maker.kinds
    is_small = 2 * maker.data.new < maker.data.tags.documents
    if (old or maker.base) and is_small and not loses_examples:
        if old is None:
            return None
        kinds = [source.KIND for source in old.sources if source.KIND in maker.kinds]
        return SecondStage.of(sources(kinds, final, _NONE), old.depth, old.additive)
    parts: list[Cases] = []
    with progress("Weighing the evidence", len(trials), "folds") as advance:
        for trial in trials:
            parts += _cases(maker, trial, sources(maker.kinds, trial.fit, trial.fold), curves, pool)
            advance(1)
    if (fitted := fit_stage(parts, maker.kinds, seed)) is None:
        return None
    kinds, additive = fitted
    return SecondStage.of(sources(kinds, final, _NONE), maker.depth, additive)


def _cases(
    maker: SourceMaker, trial: _Trial, sources: list[Source], curves: FormCurves, pool: Pool
) -> list[Cases]:
    pieces, counts = trial.pieces, maker.counts(trial.fold)
    if encoded := maker.encoded:
        # A document is encoded once, and its vector would give away what was cut from it.
        whole = (piece for piece in pieces if not piece.is_cut)
        pieces = [each.encoded(encoded.vectors(maker.data.order[each.places])) for each in whole]
    release_freed_memory()
    return pool.run(lambda piece: piece.cases(sources, maker.depth, curves, counts), pieces)
