"""What `apply` would do with the test documents, against their true tags."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.ragged import Ragged
from firth.tagging.deciding.acceptance import Judge, Rule
from firth.tagging.deciding.outlook import Outlook
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.evaluation.intervals import wilson
from firth.tagging.evaluation.results import AcceptanceResult, TagAcceptance
from firth.tagging.method import Model
from firth.tagging.predictions import Predictions

_PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


class Accepted(NamedTuple):
    by_precision: list[AcceptanceResult]
    by_tag: list[TagAcceptance]
    unfamiliar_share: float | None


class AcceptanceTest:
    def __init__(self, model: Model) -> None:
        self._model, self._file = model, ScoredFile()
        # The model's tags, and then those that only the test has.
        self._columns, self._support = dict(model.tags.index), Counter[str]()
        self._documents = 0

    def add(self, rows: Predictions, tags: pl.Series) -> None:
        names = tags.explode().to_list()
        columns = [self._columns.setdefault(name, len(self._columns)) for name in names]
        self._file.add(rows, *Ragged.of_lengths(tags.list.len(), np.array(columns, np.int32)))
        self._support.update(names)
        self._documents += rows.height

    def results(self, precision: float) -> Accepted:
        """Each tag's are at this `precision`."""
        if not self._model.held_out.height or self._model.held_out.is_unchecked:
            return Accepted([], [], None)
        estimates = Judge(self._model).of_file(self._file)
        asked = sorted({*_PRECISIONS, precision})
        found = {each: self._tested(Rule.of(estimates, each)) for each in asked}
        by_precision = [result for result, _ in found.values()]
        return Accepted(by_precision, self._by_tag(found[precision][1]), estimates.unfamiliar_share)

    def _tested(self, rule: Rule) -> tuple[AcceptanceResult, np.ndarray]:
        """Also each tag's documents: accepted with it, rightly so, and accepted without it."""
        outlook, documents = Outlook(len(self._model.tags.names)), 0
        counts = np.zeros((3, len(self._columns)), np.int64)
        for rows, arrays in self._file:
            verdicts, truth = rule(rows), Ragged(*arrays)
            outlook.add(rows, verdicts)
            accepted = verdicts.accepted
            given = Ragged.of_lengths(accepted.sum(1), rows.tags[:, : accepted.shape[1]][accepted])
            is_given = given.find(truth) >= 0
            is_lost = ~is_given & accepted[truth.rows, 0]
            marked = given.values, truth.values[is_given], truth.values[is_lost]
            counts += [np.bincount(tags, minlength=counts.shape[1]) for tags in marked]
            documents += int(accepted[:, 0].sum())
        tags, right, _ = counts.sum(axis=1).tolist()
        share, expected = right / max(tags, 1), outlook.precision
        figures = documents / self._documents, share, *wilson(share, documents)
        promised = rule.doubt(expected) is None
        return AcceptanceResult(rule.precision, *figures, expected, promised), counts

    def _by_tag(self, counts: np.ndarray) -> list[TagAcceptance]:
        found = []
        for tag, (accepted, right, lost) in zip(self._columns, counts.T.tolist(), strict=True):
            if (support := self._support[tag]) or accepted:
                shares = right / accepted if accepted else None, lost / support if support else None
                found.append(TagAcceptance(tag, support, accepted, *shares))
        return sorted(found, key=lambda row: (-row.support, row.tag))
