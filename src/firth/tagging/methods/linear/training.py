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
from firth.tagging.methods.linear.fitting import Fit, Fitter
from firth.tagging.methods.linear.held_out import CALIBRATED, HeldOut, folds_of, pieces_of
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.methods.linear.scorer import EXTRA_FEATURES
from firth.tagging.methods.linear.second_stage import SourceMaker
from firth.tagging.methods.linear.start import start_of
from firth.tagging.methods.linear.training_set import read_training_set
from firth.tagging.reranking.fitting import Cases, fit_stage
from firth.tagging.reranking.neighbours import Neighbours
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
        forget = setup.forget_documents or not earlier.replay.bags.height
        setup = replace(setup, vocab_size=earlier.vocab_size, forget_documents=forget)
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
        maker = SourceMaker(data, base, not setup.forget_documents)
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
        setup.vocab_size,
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
    data, ngrams = maker.data, final.scorers[-1].ngrams
    indexes: dict[int, Neighbours] = {}

    def index_of(fit: Fit, kinds: list[str]) -> Neighbours | None:
        if Neighbours.KIND in kinds and id(fit) not in indexes:
            indexes[id(fit)] = maker.index(fit.documents, fit.scorers[0].ngrams)
        return indexes.get(id(fit))

    if (old or maker.base) and 2 * data.new < data.tags.documents:
        if old is None:
            return None
        kinds = [source.KIND for source in old.sources if source.KIND in maker.kinds]
        return SecondStage.of(
            maker.sources(kinds, _NONE, ngrams, index_of(final, kinds)), old.depth, old.additive
        )
    parts: list[Cases] = []
    with progress(
        "Weighing the evidence", sum(len(trial.pieces) for trial in trials), "batches"
    ) as advance:
        for fold, fit, pieces in trials:
            sources = maker.sources(
                maker.kinds, fold, fit.scorers[0].ngrams, index_of(fit, maker.kinds)
            )
            release_freed_memory()
            given = sources, maker.depth, curves, maker.counts(fold)
            for cases in pool.map(lambda piece, given=given: piece.cases(*given), pieces):  # type: ignore[misc]
                parts.append(cases)
                advance(1)
    if not parts or (fitted := fit_stage(Cases.joined(parts), maker.kinds, seed)) is None:
        return None
    kinds, additive = fitted
    return SecondStage.of(
        maker.sources(kinds, _NONE, ngrams, index_of(final, kinds)), maker.depth, additive
    )
