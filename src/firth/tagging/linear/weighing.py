"""Fit the second stage on held-out documents, and record how the whole model does on those."""

from typing import NamedTuple

import numpy as np

from firth.arrays.ragged import Integers, Ragged
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.runtime.workspace import release_freed_memory
from firth.tagging.calibration import Floats
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.fitting import Fit
from firth.tagging.linear.held_out import HeldOut
from firth.tagging.linear.second_stage import SourceMaker
from firth.tagging.linear.summary import familiarity
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.options import SHOWN
from firth.tagging.predictions import HeldOutTable, Predictions
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.fitting import Cases, cross_fitted, fit_stage
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.source import Source
from firth.tagging.reranking.stage import SecondStage, nearness

NO_ROWS = np.zeros(0, np.intp)


class Trial(NamedTuple):
    """A fit without one fold, and that fold's documents."""

    fold: Integers
    fit: Fit
    pieces: list[HeldOut]


def weigh_evidence(
    maker: SourceMaker, trials: list[Trial], final: Fit, curves: FormCurves,
    old: SecondStage | None, seed: int, pool: Pool,
) -> tuple[SecondStage | None, HeldOutTable]:  # fmt: skip
    """An update that brings fewer documents than the model had keeps the `old` tables."""
    indexes: dict[int, Neighbours] = {}  # where one fit serves, so does one index

    def sources(kinds: list[str], fit: Fit, held: Integers) -> list[Source]:
        ngrams = fit.scorers[0].ngrams
        if Neighbours.KIND in kinds and id(fit) not in indexes:
            indexes[id(fit)] = maker.index(fit.documents, ngrams)
        return maker.sources(kinds, held, ngrams, indexes.get(id(fit)))

    kinds, keeps_tables = maker.kinds, _keeps_tables(maker, old)
    if keeps_tables:
        kinds = [each.KIND for each in old.sources if each.KIND in kinds] if old else []
    parts: list[Cases] = []
    with progress("Weighing the evidence", len(trials), "folds") as advance:
        for trial in trials:
            parts += _cases(maker, trial, sources(kinds, trial.fit, trial.fold), curves, pool)
            advance(1)
    natural = [part for part in parts if not part.recast]
    fitted = (old and (kinds, old.additive)) if keeps_tables else fit_stage(parts, kinds, seed)
    stage = None
    if fitted:
        depth = old.depth if old and keeps_tables else maker.depth
        stage = SecondStage.of(sources(fitted[0], final, NO_ROWS), depth, fitted[1])
    if not natural:
        return stage, HeldOutTable.empty()
    cases = Cases.joined(natural)
    logits = cases.logits
    if stage and keeps_tables:
        logits = logits + stage.additive(cases.inputs)
    elif stage:
        logits = cross_fitted(cases, [each.KIND for each in stage.sources], stage.additive, seed)
    return stage, _held_out_table(maker.data, cases, logits, trials)


def _keeps_tables(maker: SourceMaker, old: SecondStage | None) -> bool:
    loses_examples = old and old.source(Examples) and Examples.KIND not in maker.kinds
    is_small = 2 * maker.data.new < maker.data.tags.documents
    return bool(old or maker.base) and is_small and not loses_examples


def _cases(
    maker: SourceMaker, trial: Trial, sources: list[Source], curves: FormCurves, pool: Pool
) -> list[Cases]:
    pieces, counts = trial.pieces, maker.counts(trial.fold)
    if encoded := maker.encoded:
        # A document is encoded once, and its vector would give away what was cut from it.
        whole = (piece for piece in pieces if not piece.is_cut)
        pieces = [each.encoded(encoded.vectors(maker.data.order[each.places])) for each in whole]
    release_freed_memory()
    return pool.run(lambda piece: piece.cases(sources, maker.depth, curves, counts), pieces)


def _held_out_table(
    data: TrainingSet, cases: Cases, logits: Floats, trials: list[Trial]
) -> HeldOutTable:
    """The folds hold the first places of the training set's order, each once."""
    pieces = [piece for trial in trials for piece in trial.pieces if not piece.recast]
    shares, words = zip(
        *(familiarity(piece.scorer.ngrams, piece.batch.passages) for piece in pieces), strict=True
    )
    own = Predictions.blank(sum(map(len, shares)))
    own = own._replace(familiarity=np.concatenate(shares), words=Ragged.joined(words))
    order = np.lexsort((-logits, cases.documents))
    documents = cases.documents[order]
    ranks = np.arange(len(order)) - documents.searchsorted(documents)
    shown, cells = order[ranks < SHOWN], (documents[ranks < SHOWN], ranks[ranks < SHOWN])
    own.tags[cells], own.logits[cells] = cases.tags[shown], logits[shown]
    own.nearness[documents[ranks == 0]] = nearness(cases.inputs, order[ranks == 0])
    rows = data.order[: own.height]
    return HeldOutTable.of(own, data.tagged.take(rows), data.origins[rows])
