"""Suggestions, and how a batch of documents gets them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firth.features.passages import Texts
from firth.labels import Labels, name_and_notation
from firth.tagging.method import Evidence, Explanation, Model, Ranking
from firth.tagging.options import SuggestOptions


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A tag and the probability that it fits.

    With `explain`, `bias` plus the weights of `evidence` (highest first) is `logit`.
    With labels, `tag` is the id, `label` its name (or the id again) and `notation` its code.
    If `calibrated` is False, `score` only orders the tags, and is no probability: the text is far
    longer than the training documents, or the tagger has seen none.
    `column` is the tag column that it answers for, in a tagger of several.
    """

    tag: str
    score: float
    logit: float
    bias: float | None = None
    evidence: tuple[Evidence, ...] = ()
    label: str | None = None
    notation: str | None = None
    calibrated: bool = True
    column: str | None = None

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
        if self.column:
            plain["column"] = self.column
        if not self.calibrated:
            plain["calibrated"] = False
        if self.bias is None:
            return plain
        parts = [{"word": e.word, "weight": e.weight, "kind": e.kind} for e in self.evidence]
        return plain | {"bias": self.bias, "logit": self.logit, "evidence": parts}

    def __repr__(self) -> str:
        reasons = "" if self.bias is None else f", evidence=<{len(self.evidence)} parts>"
        label = "" if self.label is None else f", label={self.label!r}"
        column = f", column={self.column!r}" if self.column else ""
        return f"Suggestion(tag={self.tag!r}{label}, score={self.score:.3g}{column}{reasons})"


class Suggested(NamedTuple):
    """One document's suggestions, best first."""

    id: str
    suggestions: list[Suggestion]

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "suggestions": [each.to_json() for each in self.suggestions]}


def suggest_texts(
    model: Model, texts: Texts, options: SuggestOptions, labels: Labels | None
) -> list[list[Suggestion]]:
    """Each text's suggestions, best first."""
    ranking = best_tags(model, texts, options.k)
    reached = (ranking.scores >= (options.threshold or 0)).sum(axis=1)
    counts = np.where(ranking.known, reached, 0).tolist()
    columns = [row[:count] for row, count in zip(ranking.columns.tolist(), counts, strict=True)]

    # Making the objects is much of a batch's time, and `map` does it fastest.
    make: Callable[..., Suggestion] = partial(_named, labels) if labels else Suggestion
    tag_of = model.tags.names.__getitem__
    rows = zip(columns, ranking.scores.tolist(), ranking.logits.tolist(), strict=True)
    found = [list(map(make, map(tag_of, own), scores, logits)) for own, scores, logits in rows]
    for row in np.flatnonzero(~ranking.calibrated).tolist():
        found[row] = [replace(each, calibrated=False) for each in found[row]]
    if not options.explain:
        return found
    return [
        list(map(_explained, each, model.explain(title, text, own, fields))) if own else []
        for each, own, (title, text, fields) in zip(found, columns, texts.rows(), strict=True)
    ]


def best_tags(model: Model, texts: Texts, k: int) -> Ranking:
    """As `Model.rank`, without the answer that no tag fits."""
    if (none := model.tags.none) == len(model.tags.names):
        return model.rank(texts, k)
    found = model.rank(texts, k + 1)
    places = np.argsort(found.columns == none, axis=1, kind="stable")[:, :-1]
    at = np.arange(len(places))[:, None], places
    return found._replace(
        columns=found.columns[at], logits=found.logits[at], scores=found.scores[at]
    )


def _named(labels: Labels, tag: str, score: float, logit: float) -> Suggestion:
    return Suggestion(tag, score, logit, None, (), *name_and_notation(labels, tag))


def _explained(suggestion: Suggestion, reasons: Explanation) -> Suggestion:
    evidence = tuple(sorted(reasons.evidence, key=lambda part: (-part.weight, part.word)))
    return replace(suggestion, bias=reasons.bias, evidence=evidence)
