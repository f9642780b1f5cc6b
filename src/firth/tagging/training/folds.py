"""Fit the first stage with and without held-out documents, and see what it makes of those."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.features.bags import Features
from firth.features.passages import Form
from firth.features.store import RowStore
from firth.tagging.kept_texts import KeptTexts
from firth.tagging.linear.curves import FormCurves, Judged
from firth.tagging.linear.first_stage import FirstStage
from firth.tagging.linear.fitting.scaling import scale
from firth.tagging.linear.fitting.weights import fit_weights
from firth.tagging.linear.summary import familiarity
from firth.tagging.predictions import Origin
from firth.tagging.training.warm_start import WarmStart
from firth.tagging.training_set import NGramCounts, TrainingSet
from firth.text import Tokenizer

# These were tuned on parts of the train splits of tibsid, mathse and cooking.
_CALIBRATED = 1_500
"""The documents that the curves are fitted on. They are also rewritten in the other forms."""
_MOST_HELD, _HELD_PER_TAG = 6_000, 0.2
"""The second stage gets more of them, the more tags there are."""
_FOLDS = 5
# With this many rows for each one held out, those are too few to matter to the scales. One fit
# then serves: it gives weights without them, and learns them afterwards.
_ROWS_FOR_ONE_FIT = 12
_AT_ONCE = 500
_JUDGED_DEPTH = 64
_NO_ROWS = np.zeros(0, np.intp)


class Piece(NamedTuple):
    """Some held-out documents, as they came or `rewritten` in another form."""

    features: Features
    places: Integers
    """Each one's place in the training set's `order`."""
    rewritten: bool
    truth: Ragged
    weights: NDArray[np.float32]
    familiar: tuple[NDArray[np.float32], Ragged] | None
    """Their `familiarity`, unless they are rewritten."""


class Fit(NamedTuple):
    """A first stage, and the rows that it has not seen."""

    stage: FirstStage
    tf_idf: RowStore
    held: Integers = _NO_ROWS
    pieces: Sequence[Piece] = ()


def fit_first_stage(
    data: TrainingSet, counts: NGramCounts, start: WarmStart
) -> tuple[list[Fit], Fit]:
    """A fit without each fold of held-out rows, and one with all rows."""
    start_weights, (folds, one_fit) = start.start_weights(data, counts.keys), _folds(data)

    def fit(places: Integers, then_all: bool) -> list[Fit]:
        seen = np.ones(data.tagged.height, np.bool_)
        seen[data.order[places]] = False
        scaled = scale(data, counts, seen, start.ngrams, is_last=then_all or not len(places))
        weights = fit_weights(data, scaled, start_weights, seen, then_all)
        corrections = start.corrections.renumbered(data.earlier_columns)
        corrections = corrections.without(data.hashed.documents[seen[: data.new]])
        stage = partial(FirstStage, scaled.ngrams, data.setup.word_vectors, corrections=corrections)
        return [Fit(stage(each), scaled.tf_idf) for each in weights]

    if one_fit:
        without, final = fit(folds[0], then_all=True)
        return [with_held_out(data, without, folds[0])], final
    fits = [with_held_out(data, fit(fold, then_all=False)[0], fold) for fold in folds]
    return fits, fit(_NO_ROWS, then_all=False)[0]


def fit_curves(data: TrainingSet, fits: list[Fit], start: WarmStart) -> FormCurves:
    judged = [
        each
        for fit in fits
        for each in data.executor.map(
            partial(_judged, fit.stage),
            (piece for piece in fit.pieces if piece.places[0] < _CALIBRATED),
        )
    ]
    # A tagger that has only ever had picked rows must go by those.
    picked = np.isin(data.origins, (Origin.PICKED, Origin.NEW_TAG)).sum()
    picked_share = picked / data.tags.documents if start.held_out.is_representative else 0.0
    return FormCurves.fit(judged, start.curves, data.new_share, picked_share)


def _judged(stage: FirstStage, piece: Piece) -> Judged:
    features, _, rewritten, truth, weights, _ = piece
    best, forms = stage.margins(features.matrix, _JUDGED_DEPTH), features.passages.forms
    right = truth.find(Ragged.of_rows(best.columns)).reshape(best.columns.shape) >= 0
    return Judged(best.values, right, forms, np.full(len(forms), rewritten), weights)


def _folds(data: TrainingSet) -> tuple[list[Integers], bool]:
    """The places in `data.order` that each fit leaves out, and whether one fit serves."""
    rows = data.tagged.height
    wanted = _CALIBRATED + int(_HELD_PER_TAG * np.count_nonzero(data.tags.counts))
    wanted = min(wanted, max(_CALIBRATED, rows // _ROWS_FOR_ONE_FIT))
    # Picked rows can't stand for the others, so they are held out besides.
    given = int(np.count_nonzero(data.origins == Origin.GIVEN))
    held = min(data.new, _MOST_HELD, wanted * data.new // (given or data.new))
    size = min(held, -(-rows // _FOLDS))
    # Each fold runs on to the end of its last group, unless that would double it.
    ends, starts = np.append(np.arange(size, held, size), held), data.group_starts
    later = np.append(starts, data.new)[starts.searchsorted(ends)]
    ends = np.unique(np.where(later - ends < size, later, ends))
    folds: list[Any] = np.split(np.arange(ends[-1]), ends[:-1]) if rows > 1 else []
    return folds, held >= _CALIBRATED and rows >= _ROWS_FOR_ONE_FIT * held


def with_held_out(data: TrainingSet, fit: Fit, places: Integers) -> Fit:
    """With the documents at these places of the order, a few hundred at a time."""
    held, tags, weights = data.order[places], data.tags, fit.stage.weights
    # A model without these documents would lack the tags that only they bring, unless labelled.
    lacking = data.counts_without(held) == 0
    lacking[lacking] = [tags.names[at] not in (tags.labels or ()) for at in np.flatnonzero(lacking)]
    bias = np.where(lacking, np.float32(-np.inf), weights.bias)
    stage = replace(fit.stage, weights=replace(weights, bias=bias))
    truth = data.tagged.take(held)
    truth, jobs = truth.where(np.isfinite(bias)[truth.values]), []
    for first in range(0, len(places), _AT_ONCE):
        some = np.arange(first, min(first + _AT_ONCE, len(places)))
        given = data.texts.part(held[some]), places[some], truth.take(some)
        jobs.append(_Held(*given, data.weights[held[some]]))
    found = data.executor.map(partial(_pieces, data.setup.tokenizer, stage), jobs)
    pieces = [piece for own in found for piece in own if len(piece.places)]
    return Fit(stage, fit.tf_idf, held, pieces)


class _Held(NamedTuple):
    texts: KeptTexts
    places: Integers
    truth: Ragged
    weights: NDArray[np.float32]


def _pieces(tokenizer: Tokenizer, stage: FirstStage, held: _Held) -> list[Piece]:
    """The documents as they came, and then those that each form changes."""

    def piece(features: Features, rows: Integers, *, rewritten: bool) -> Piece:
        features = features._replace(matrix=stage.rows(features.bags).matrix)
        truth = held.truth.take(rows)
        familiar = None if rewritten else familiarity(stage.ngrams, features.passages)
        return Piece(features, held.places[rows], rewritten, truth, held.weights[rows], familiar)

    given = Features.read(tokenizer, held.texts.get())
    pieces = [piece(given, np.arange(len(held.places)), rewritten=False)]
    for form in Form if held.places[0] < _CALIBRATED else ():
        if not len(rows := np.flatnonzero(given.passages.forms != form)):
            continue
        texts = given.passages.in_form(form)._replace(fields=given.texts.fields)
        features = Features.read(tokenizer, texts.take(rows.tolist()))
        if not (changed := features.passages.forms == form).all():
            rows = rows[changed]
            features = Features.read(tokenizer, texts.take(rows.tolist()))
        pieces.append(piece(features, rows, rewritten=True))
    return pieces
