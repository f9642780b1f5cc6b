"""`apply` with a checked sample, which sets the threshold and bounds the precision."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from firth.arrays.dense import Doubles
from firth.corpus.parts.batches import SharedBatch, shared
from firth.errors import FirthError
from firth.runtime.parallel import Pool
from firth.runtime.printable import counted, percent_down
from firth.tagging.checking.answers import tag_names
from firth.tagging.checking.proof import Proof, prove
from firth.tagging.checking.sample import Check
from firth.tagging.deciding.acceptance import Rule
from firth.tagging.deciding.applying import Applier
from firth.tagging.deciding.outlook import Outlook
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.deciding.scoring import score
from firth.tagging.predictions import Predictions


class CheckedApplier(Applier):
    """The tagger only puts the rows in order. The sample says how far down they are accepted."""

    def __init__(self, check: Check, *settings: Any, **named: Any) -> None:
        self._sample, self._proof = check.sample(), Proof()
        # A row that had its tags before the draw says nothing of the untagged ones.
        self._drawn = self._sample.rows.filter(pl.col("asked") | pl.col("tags").is_null())
        self._is_drawn = np.isin(np.arange(len(self._sample.known)), self._drawn["row"])
        self._is_open = self._sample.known.is_null().to_numpy() & ~self._is_drawn
        self._is_open[check.size :] = False
        self._size = check.size
        self._apart = check.apart.batches(keep_blank=True) if check.apart else iter(())
        self._tag_names = [*tag_names(check.model.tags, check.corpus).values(), []]
        super().__init__(check.model, *settings, **named)

    def extend(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return super().extend(self._with_answers(batches))

    def _first_reading(self) -> Iterator[SharedBatch]:
        """The sample knows the rows by their numbers, so this process reads them."""
        batches = (
            each.drop("cells", strict=False) for each in self.corpus.batches(keep_blank=True)
        )
        return shared(self._executor, self._with_answers(batches))

    def _with_answers(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """An answer counts as a decision on its row. `drawn` marks the sample."""
        done = 0
        for batch in batches:
            own, done = slice(done, done + batch.height), done + batch.height
            if done > self._size:
                raise FirthError("The input changed while it was being read. Try again.")
            known = self._sample.known[own]
            is_new = known.is_not_null() & (batch["tags"].list.len() == 0)
            yield batch.with_columns(
                tags=pl.when(is_new).then(known).otherwise("tags"),
                decided=pl.when(is_new).then(1).otherwise("decided" if "decided" in batch else 0),
                drawn=self._is_drawn[own],
            )

    def _rule(self, scored: ScoredFile) -> Rule:
        usual = super()._rule(scored)
        lowest = usual.least_chances[-1] if usual.estimates.judge.is_unchecked else 0.5
        widest = _with_threshold(usual, lowest)
        sure, wrong, done = [], [], 0
        truths = dict(self._drawn["row", "tags"].rows())
        with Pool(1) as pool:  # It is a sample, and so is small.
            others = shared(pool, (each.with_columns(drawn=True) for each in self._apart))
            apart = score(pool, self._model, others, ScoredFile())
        for rows, _ in chain(scored, apart):
            levels = self._levels(widest, rows)
            sure.append(levels.max(axis=1))
            for at in np.flatnonzero(self._is_drawn[done : done + rows.height]).tolist():
                true = set(truths[done + at] or ())  # with no answer, every tag counts as wrong
                places = zip(levels[at], rows.tags[at], strict=False)
                errors = (own for own, tag in places if not true.issuperset(self._tag_names[tag]))
                wrong.append(max(errors, default=0))
            done += rows.height
        every, drawn, sample = np.concatenate(sure), self._drawn.height, self._sample
        # Rows that were tagged after the draw show in how few tagged ones the draw met.
        untagged = int((self._is_open & sample.stands_for).sum()) + drawn
        size = max(untagged, math.ceil(drawn * sample.stands_for.sum() / sample.rows.height))
        self._proof = prove(
            every[self._is_drawn],
            np.array(wrong),
            every[self._is_open],
            size,
            self.result.precision,
        )
        return _with_threshold(usual, max(self._proof.threshold, lowest))

    def _levels(self, widest: Rule, rows: Predictions) -> Doubles:
        """The highest threshold at which each suggestion is accepted, or 0."""
        verdicts = widest(rows)
        columns = rows.tags[:, : verdicts.accepted.shape[1]]
        is_kept = np.array(list(map(bool, self._tag_names)))[columns]
        levels = np.minimum(verdicts.chances, verdicts.chances[:, :1])
        return np.asarray(levels * (verdicts.accepted & is_kept))

    def _conclude(self, rule: Rule, outlook: Outlook) -> str | None:
        result, (_, missed, reached, wrong) = self.result, self._proof
        result.checked, result.tags = self._sample.checked, []
        if result.accept:
            result.precision_bound = max(1 - missed / result.accept, 0)
            result.expected_precision = max(1 - wrong / reached, result.precision_bound)
            result.checked_accepted, result.checked_wrong = reached, wrong
        if self._sample.is_doubtful:
            return "the sample may not be random"
        is_proved = (result.precision_bound or 0) >= result.precision
        if is_proved or not (result.accept or result.review):
            return None
        sample = f"the sample of {counted(result.checked, 'row')}"
        if not result.accept:
            return f"{sample} shows it for no rows. Train on more, or lower --precision"
        return (
            f"{sample} shows only {percent_down(result.precision_bound or 0)}. Check more "
            "rows of it, or lower --precision"
        )


def _with_threshold(rule: Rule, least: float) -> Rule:
    chances = np.full_like(rule.least_chances, least)
    return replace(rule, least_chances=chances, borne_out=1, is_tested=True)
