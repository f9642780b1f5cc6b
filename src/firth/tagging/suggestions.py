"""Suggestions, and how a batch of documents gets them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from firth.features.passages import Texts
from firth.labels import Labels
from firth.tagging.method import Evidence, Explanation, Model
from firth.tagging.options import SuggestOptions


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A tag and the probability that it fits.

    With `explain`, `bias` plus the weights of `evidence` (highest first) is `logit`.
    With labels, `tag` is the id, `label` its name (or the id again) and `notation` its code.
    """

    tag: str
    score: float
    logit: float
    bias: float | None = None
    evidence: tuple[Evidence, ...] = ()
    label: str | None = None
    notation: str | None = None

    def to_json(self) -> dict[str, Any]:
        if self.label is None:
            plain = {"tag": self.tag, "score": self.score}
        else:
            plain = {
                "tag": self.tag,
                "label": self.label,
                "notation": self.notation,
                "score": self.score,
            }
        if self.bias is None:
            return plain
        parts = [{"word": e.word, "weight": e.weight, "kind": e.kind} for e in self.evidence]
        return plain | {"bias": self.bias, "logit": self.logit, "evidence": parts}

    def __repr__(self) -> str:
        reasons = "" if self.bias is None else f", evidence=<{len(self.evidence)} parts>"
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Suggestion(tag={self.tag!r}{label}, score={self.score:.3g}{reasons})"


class Suggested(NamedTuple):
    """One document's suggestions, best first."""

    id: str
    suggestions: list[Suggestion]

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "suggestions": [each.to_json() for each in self.suggestions]}


def suggest_texts(
    model: Model, texts: Texts, options: SuggestOptions, labels: Labels | None
) -> list[list[Suggestion]]:
    best, logits, scores, known, _ = model.rank(texts, options.k)
    counts = ((scores >= (options.threshold or 0)).sum(axis=1) * known).tolist()
    name = model.tags.names.__getitem__
    rows = zip(best.tolist(), counts, scores.tolist(), logits.tolist(), strict=True)
    make: Callable[..., Suggestion] = partial(_named, labels) if labels else Suggestion
    lists = [list(map(make, map(name, row[:count]), *rest)) for row, count, *rest in rows]
    for row, (title, text) in enumerate(zip(*texts, strict=True) if options.explain else ()):
        if counts[row]:
            reasons = model.explain(title, text, best[row, : counts[row]].tolist())
            lists[row] = list(map(_explained, lists[row], reasons))
    return lists


def _named(labels: Labels, tag: str, score: float, logit: float) -> Suggestion:
    return Suggestion(tag, score, logit, None, (), *labels.shown(tag))


def _explained(suggestion: Suggestion, reasons: Explanation) -> Suggestion:
    evidence = tuple(sorted(reasons.evidence, key=lambda part: (-part.weight, part.word)))
    return replace(suggestion, bias=reasons.bias, evidence=evidence)
