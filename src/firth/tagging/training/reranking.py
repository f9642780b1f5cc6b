"""Fit the second stage on held-out documents, and record how the whole model does on those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged
from firth.features.passages import Form
from firth.runtime.progress import progress
from firth.runtime.workspace import release_freed_memory
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.first_stage import FirstStage
from firth.tagging.linear.model import shortlist
from firth.tagging.method import TagSet
from firth.tagging.options import SHOWN
from firth.tagging.predictions import HeldOutTable, Predictions
from firth.tagging.reranking.fitting import (
    ENCODER_KINDS,
    Cases,
    Chosen,
    cross_fitted,
    fit_stage,
    prior_tables,
)
from firth.tagging.reranking.source import MANY_TAGS, Fitter, Fold, Source, source_among
from firth.tagging.reranking.stage import SOURCES, SecondStage, nearness, scales_of, supported
from firth.tagging.training.folds import Fit, Piece, fit_curves
from firth.tagging.training.warm_start import WarmStart
from firth.tagging.training_set import TrainingSet

# On parts of the train splits of tibsid and mathse, deeper lists changed nothing that is shown.
_DEPTHS = 16, 48
_REWRITTEN_WEIGHT = 0.25

Prepared = dict[str, Fitter]
"""What fits each kind of source."""


class Stages(NamedTuple):
    first: FirstStage
    second: SecondStage | None
    held_out: HeldOutTable


def depth_for(tags: TagSet) -> int:
    return _DEPTHS[len(tags.names) > MANY_TAGS]


def prepare_sources(data: TrainingSet, start: WarmStart) -> Prepared:
    kinds = list(SOURCES.values())
    if _keeps_tables(data, start):
        kinds = list(map(type, start.second_stage.sources)) if start.second_stage else []
    found = {kind.KIND: kind.prepare(data, source_among(start.sources, kind)) for kind in kinds}
    able = {kind: fit for kind, fit in found.items() if fit}
    return {kind: able[kind] for kind in supported(list(able))}


def fit_stages(
    data: TrainingSet, start: WarmStart, prepared: Prepared, fits: list[Fit], final: Fit
) -> Stages:
    """Calibrate the final fit, and give it a second stage."""
    if data.setup.distil:
        prepared = {kind: fit for kind, fit in prepared.items() if kind not in ENCODER_KINDS}
        data = replace(data, encoded=None)
    of_folds = [_started(data, prepared, fit) for fit in fits]
    curves = fit_curves(data, fits, start)
    second, held_out = fit_second_stage(data, start, prepared, fits, of_folds, final, curves)
    return Stages(replace(final.stage, curves=curves), second, held_out)


def fitted_sources(prepared: Prepared, kinds: list[str], fit: Fit) -> list[Source]:
    return _sources(prepared, kinds, Fold(fit.held, fit.stage.ngrams, fit.tf_idf, []))


def _started(data: TrainingSet, prepared: Prepared, fit: Fit) -> Callable[[], list[Source]]:
    """Fit all the sources beside the next steps."""
    fold = Fold(fit.held, fit.stage.ngrams, fit.tf_idf, [])
    return data.executor.start(partial(_sources, prepared, list(prepared), fold))


def _sources(prepared: Prepared, kinds: list[str], fold: Fold) -> list[Source]:
    for kind in kinds:
        fold.sources.append(prepared[kind](fold))
    return fold.sources


def fit_second_stage(
    data: TrainingSet, start: WarmStart, prepared: Prepared, fits: list[Fit],
    of_folds: list[Callable[[], list[Source]]], final: Fit, curves: FormCurves,
) -> tuple[SecondStage | None, HeldOutTable]:  # fmt: skip
    """The stage is None where it doesn't help."""
    kinds, is_kept, earlier = list(prepared), _keeps_tables(data, start), start.second_stage
    depth, tables = depth_for(data.tags), prior_tables(kinds)
    # Where the final fit is made afresh, its margins grow with the counts and make up for them.
    # So it was on parts of the train splits of tibsid and cooking.
    alike = next((fit for fit in fits if fit.stage.ngrams is final.stage.ngrams), final)
    total, spare = int(data.counts_without(alike.held).sum()), None
    if is_kept and earlier:
        depth, tables = earlier.depth, earlier.additive.only(scales_of(kinds))
        total = earlier.total_count or int(data.earlier_tags.counts.sum())
        spare = earlier.spare and earlier.spare.only(scales_of(kinds))

    parts: list[Cases] = []
    with progress("Weighing the evidence", len(fits), "folds") as advance:
        for fit in fits:
            parts += _cases(data, fit, curves, SecondStage(of_folds.pop(0)(), depth, tables, total))
            advance(1)
    sources = _started(data, prepared, final)
    natural, seed = [part for part in parts if not part.rewritten], data.setup.seed
    if is_kept:
        chosen = Chosen(kinds, tables, spare) if earlier else None
    else:
        chosen = fit_stage(parts, kinds, seed, data.executor)
    held_out = HeldOutTable.empty()
    if natural:
        cases = Cases.joined(natural)
        logits = cases.logits
        if chosen and is_kept:
            logits = logits + tables(cases.inputs)
        elif chosen:
            logits = cross_fitted(cases, *chosen[:2], seed, data.executor)
        held_out = _held_out_table(data, cases, logits, fits)
    fitted = sources()  # even if none is wanted, so that no step outlives the training
    if not chosen:
        return None, held_out
    kept = [each for each in fitted if each.KIND in chosen.kinds]
    return SecondStage(kept, depth, chosen.tables, total, chosen.spare), held_out


def _keeps_tables(data: TrainingSet, start: WarmStart) -> bool:
    """An update does, if it brings fewer documents than the model had."""
    return start.is_settled and data.new_share < 0.5


def _cases(data: TrainingSet, fit: Fit, curves: FormCurves, second: SecondStage) -> list[Cases]:
    first, counts = replace(fit.stage, curves=curves), data.counts_without(fit.held)

    def cases(piece: Piece) -> Cases:
        found = shortlist(first, second, piece.features, counts)
        tags, rows, logits = found.candidates[:3]
        weights = piece.weights[rows] * np.float64(_REWRITTEN_WEIGHT if piece.rewritten else 1)
        inputs = {name: values.astype(np.float32) for name, values in found.inputs.items()}
        right, places = piece.truth.find(tags) >= 0, piece.places[rows]
        every = Cases(inputs, logits, right, weights, places, tags.values, piece.rewritten)
        return every.where(np.isfinite(first.weights.bias)[tags.values])

    pieces = _encoded(data, fit.pieces) if data.encoded else fit.pieces
    release_freed_memory()
    return list(data.executor.map(cases, pieces))


def _encoded(data: TrainingSet, pieces: Sequence[Piece]) -> list[Piece]:
    """A document is encoded once, so one that is cut to its lead is left out: its vector would
    give away the rest."""
    return [
        piece._replace(
            features=features._replace(encoded=data.encoded_rows(data.order[piece.places]))
        )
        for piece in pieces
        for features in [piece.features]
        if not (piece.rewritten and (features.passages.forms == Form.SHORT).all())
    ]


def _held_out_table(
    data: TrainingSet, cases: Cases, logits: Doubles, fits: list[Fit]
) -> HeldOutTable:
    """The folds hold the first places of the training set's order, each once."""
    found = (piece.familiar for fit in fits for piece in fit.pieces if piece.familiar)
    shares, words = zip(*found, strict=True)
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
