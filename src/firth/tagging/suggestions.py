"""Suggestions, and how a batch of documents gets them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firth.tagging.method import Evidence, Explanation, Method
from firth.tagging.ranking import best_columns


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A tag and the probability that it fits.

    With `explain`, `bias` plus the weights of `evidence` (highest first) is `logit`.
    """

    tag: str
    score: float
    logit: float
    bias: float | None = None
    evidence: tuple[Evidence, ...] = ()

    def to_json(self) -> dict[str, Any]:
        if self.bias is None:
            return {"tag": self.tag, "score": self.score}
        return {
            "tag": self.tag,
            "score": self.score,
            "bias": self.bias,
            "logit": self.logit,
            "evidence": [{"word": part.word, "weight": part.weight} for part in self.evidence],
        }

    def __repr__(self) -> str:
        reasons = "" if self.bias is None else f", evidence=<{len(self.evidence)} words and pairs>"
        return f"Suggestion(tag={self.tag!r}, score={self.score:.3g}{reasons})"


class Suggested(NamedTuple):
    """One document's suggestions, best first."""

    id: str
    suggestions: list[Suggestion]

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "suggestions": [each.to_json() for each in self.suggestions]}


def suggest_batch(
    model: Method, batch: pl.DataFrame, *, k: int, threshold: float, explain: bool
) -> list[Suggested]:
    logits, known = model.logits(batch)
    best = best_columns(logits, k)
    scores = model.scores(logits, best).astype(np.float64)
    counts = ((scores >= threshold).sum(axis=1) * known).tolist()
    names = np.array(model.tags.names, object)[best].tolist()
    rows = zip(names, scores.tolist(), np.take_along_axis(logits, best, 1).tolist(), strict=True)
    lists = [list(map(Suggestion, *row))[:count] for row, count in zip(rows, counts, strict=True)]
    if explain:
        for row, (title, text) in enumerate(batch.select("title", "text").iter_rows()):
            if counts[row]:
                reasons = model.explain(title, text, best[row, : counts[row]].tolist())
                lists[row] = list(map(_explained, lists[row], reasons))
    return list(map(Suggested, batch["id"].to_list(), lists))


def _explained(suggestion: Suggestion, reasons: Explanation) -> Suggestion:
    evidence = tuple(sorted(reasons.evidence, key=lambda part: (-part.weight, part.word)))
    return replace(suggestion, bias=reasons.bias, evidence=evidence)
