"""What `tags apply` would decide for one text."""

from functools import cached_property, lru_cache
from typing import Any

from firth.corpus.options import NO_TAG
from firth.features.passages import Texts
from firth.tagging.deciding.acceptance import Estimates, Judge, Reason, Rule
from firth.tagging.method import Model
from firth.tagging.options import SHOWN
from firth.tagging.ranking import predict

_REASONS = {
    Reason.SURE: "sure",
    Reason.UNSURE: "unsure",
    Reason.RIVALLED: "unsure",
    Reason.UNTESTED: "untested",
}


class Acceptor:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._rule = lru_cache(16)(lambda precision: Rule.of(self._estimates, precision))

    def __call__(self, text: Texts, precision: float) -> dict[str, Any]:
        """As `schemas.Acceptance` describes it."""
        model, rule = self._model, self._rule(precision)
        rows, _ = predict(model, text, model.rank(text, SHOWN))
        verdicts = rule(rows)
        columns = rows.tags[0, : verdicts.accepted.shape[1]][verdicts.accepted[0]]
        tags = [model.tags.names[column] for column in columns]
        reason = _REASONS.get(verdicts.reasons[0], "unfamiliar")
        if tags == [NO_TAG]:
            tags, reason = [], "none"
        return {"tags": tags, "reason": reason, "promised": not rule.doubt(None)}

    @cached_property
    def _estimates(self) -> Estimates:
        return Judge(self._model).of_file(None)
