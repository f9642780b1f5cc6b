"""Suggestions, and how a batch of documents gets them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from firth.features.passages import Texts
from firth.tagging.method import Evidence, Explanation, Model
from firth.tagging.options import SuggestOptions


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


def suggest_texts(model: Model, texts: Texts, options: SuggestOptions) -> list[list[Suggestion]]:
    best, logits, scores, known, _ = model.rank(texts, options.k)
    counts = ((scores >= (options.threshold or 0)).sum(axis=1) * known).tolist()
    name = model.tags.names.__getitem__
    rows = zip(best.tolist(), counts, scores.tolist(), logits.tolist(), strict=True)
    lists = [list(map(Suggestion, map(name, row[:count]), *rest)) for row, count, *rest in rows]
    for row, (title, text) in enumerate(zip(*texts, strict=True) if options.explain else ()):
        if counts[row]:
            reasons = model.explain(title, text, best[row, : counts[row]].tolist())
            lists[row] = list(map(_explained, lists[row], reasons))
    return lists


def _explained(suggestion: Suggestion, reasons: Explanation) -> Suggestion:
    evidence = tuple(sorted(reasons.evidence, key=lambda part: (-part.weight, part.word)))
    return replace(suggestion, bias=reasons.bias, evidence=evidence)
