"""Self-training: fit the first stage again with guessed tags, and keep it if it is better.

Each fold guesses for itself, so no held-out tag reaches the fit that is judged on it.
"""

from dataclasses import replace
from functools import partial
from itertools import chain, cycle
from typing import NamedTuple, Self

import numpy as np

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Features, KeyIndex
from firth.features.hashing import Hashes
from firth.features.passages import Texts
from firth.features.selection import KeyCounts, chosen_keys
from firth.features.store import RowStore
from firth.runtime.progress import progress
from firth.tagging import memory
from firth.tagging.calibration import sigmoid
from firth.tagging.linear.corrections import Corrections
from firth.tagging.linear.first_stage import WEIGHT_STEPS, FirstStage
from firth.tagging.linear.fitting.scaling import scale
from firth.tagging.linear.fitting.weights import fit_weights
from firth.tagging.options import SHOWN
from firth.tagging.predictions import HeldOutTable
from firth.tagging.training.folds import Fit, with_held_out
from firth.tagging.training.guessing import Guesses, Untagged
from firth.tagging.training.reranking import Prepared, Stages, fit_stages
from firth.tagging.training.warm_start import WarmStart, keys_of_unused
from firth.tagging.training_set import NGramCounts, TrainingSet

LEAST_GAIN = 1.5
"""In standard errors; chosen by hand."""
_PARTS = 5
_AT_ONCE = 500


def learn_from_untagged(
    texts: Texts, data: TrainingSet, sources: Prepared, fits: list[Fit], final: Fit, plain: Stages
) -> Stages:
    """`plain` came from these fits. It stays unless the held-out documents bear the guesses out."""
    if not (fits and (untagged := Untagged.read(texts, data))):
        return plain
    rows, folds = _Rows.of(data, untagged, final.stage.ngrams.keys), []
    guess = partial(untagged.guess, data, sources, curves=plain.first.curves)
    parts: list[Integers] = [
        np.arange(first, len(untagged.hashes), _PARTS) for first in range(_PARTS)
    ]
    with progress("Learning from untagged documents", len(fits), "folds") as advance:
        # A fold lacks a part of the guesses too, as do the fits that the corrections come from.
        for fit, part in zip(fits, cycle(parts)):
            again = rows.fit(guess(fit), np.append(fit.held, data.new + part))
            folds.append(with_held_out(data, again, np.flatnonzero(np.isin(data.order, fit.held))))
            advance(1)
    guesses = guess(final)
    stages = fit_stages(data, WarmStart(), sources, folds, rows.fit(guesses, final.held))
    if not _is_better(stages.held_out, plain.held_out, data):
        return plain
    corrections = _corrections(rows, untagged, guesses, parts, stages.first)
    return stages._replace(first=replace(stages.first, corrections=corrections))


def _is_better(table: HeldOutTable, other: HeldOutTable, data: TrainingSet) -> bool:
    """Beyond chance. Both tables have the first rows of the training set's order."""
    gains = data.weights[data.order[: table.height]] * (_errors(other) - _errors(table))
    return bool(gains.sum() > LEAST_GAIN * np.sqrt(np.square(gains).sum()))


def _errors(table: HeldOutTable) -> Doubles:
    """Each row's Brier score. A true tag that is not suggested has a score of 0."""
    squares = np.square(sigmoid(table.predictions.logits.astype(np.float64)) - table.right)
    return np.asarray((squares - table.right).sum(axis=1) + table.truth.lengths)


class _Rows(NamedTuple):
    """The tagged rows of `data`, and then the untagged ones."""

    data: TrainingSet
    counts: NGramCounts
    word_vectors: RowStore

    @classmethod
    def of(cls, data: TrainingSet, untagged: Untagged, keys: Hashes) -> Self:
        """With the n-grams that two untagged documents hold, besides these `keys`."""
        setup, pool, workspace = data.setup, data.pool, data.setup.workspace
        shared = KeyCounts(workspace.spill_file(memory.KEYS_AND_SPELLINGS), pool)
        for part in untagged.parts:
            shared.add(shared.count(part.bags))
        keys = chosen_keys(*shared.frequent(len(untagged.hashes), 2), keys, setup.vocab_size)
        counts, vectors = (
            RowStore(workspace, share, data.executor)
            for share in (memory.COUNTS, memory.WORD_VECTORS)
        )
        tagged = pool.map(partial(Features.read, setup.tokenizer), data.texts.runs(_AT_ONCE))
        index = KeyIndex(keys)
        for part in chain(tagged, untagged.parts):
            counts.append(index.counts(part.bags))
            if setup.word_vectors:
                vectors.append(setup.word_vectors.rows(part.bags).matrix)
        of_unused = keys.searchsorted(keys_of_unused(data.tags, data.names))
        return cls(data, NGramCounts(keys, counts, of_unused), vectors)

    def fit(self, guesses: Guesses, without: Integers) -> Fit:
        data, start, size = self.data, WarmStart(), self.data.new + guesses.tags.height
        weights = np.append(data.weights, guesses.weights).astype(np.float32)
        seen = weights > 0
        seen[without] = False
        both = replace(
            data,
            new=size,
            first_learned=size,
            tagged=Ragged.joined([data.tagged, guesses.tags]),
            weights=np.where(seen, weights, np.float32(1)),
            word_vectors=data.word_vectors and self.word_vectors,
            guessed=np.arange(data.new, size),
        )
        scaled = scale(both, self.counts, seen, start.ngrams, is_last=False)
        [found] = fit_weights(
            both, scaled, start.start_weights(both, self.counts.keys), seen, False
        )
        return Fit(FirstStage(scaled.ngrams, data.setup.word_vectors, found), scaled.tf_idf)


def _corrections(
    rows: _Rows, untagged: Untagged, guesses: Guesses, parts: list[Integers], final: FirstStage
) -> Corrections:
    """For each document's best tags, both by `final` and by a fit without the document's part."""
    bags, found = Sparse.joined([each.bags for each in untagged.parts]), []
    with progress("Scoring them as if unseen", len(parts), "parts") as advance:
        for part in filter(len, parts):
            stages = rows.fit(guesses, rows.data.new + part).stage, final
            margins = [partial(each.margins, each.rows(bags.take(part)).matrix) for each in stages]
            best = np.sort(np.hstack([of(SHOWN).columns for of in margins]))
            tags = Ragged.of_rows(best).where(np.diff(best, prepend=-1).ravel() > 0)
            unseen, seen = (of(0, tags).asked for of in margins)
            found.append(Sparse(*tags, np.rint((unseen - seen) * WEIGHT_STEPS).astype(np.int16)))
            advance(1)
    steps = Sparse.joined(found).take(np.argsort(np.concatenate(parts)))
    return Corrections(untagged.hashes, steps)
