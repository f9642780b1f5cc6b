"""Suggestions, and how a batch of documents gets them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from firth.features.passages import Texts
from firth.labels import Labels, name_and_notation
from firth.runtime.printable import json_lines
from firth.tagging.method import Evidence, Explanation, Model, Ranking
from firth.tagging.options import SuggestOptions

if TYPE_CHECKING:
    import polars as pl

Item = TypeVar("Item")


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


class ColumnModel(NamedTuple):
    """A tagger has one of these for each tag column."""

    model: Model
    labels: Labels | None
    column: str | None = None

    def suggestion(self, tag: int, score: float = 0, logit: float = 0) -> Suggestion:
        id = self.model.tags.names[tag]
        label, notation = name_and_notation(self.labels, id) if self.labels else (None, None)
        return Suggestion(id, score, logit, None, (), label, notation, True, self.column)


def suggest_texts(
    models: Sequence[ColumnModel], texts: Texts, options: SuggestOptions
) -> list[list[Suggestion]]:
    """Each text's suggestions, best first, one column after another."""
    return _side_by_side([_suggestions(each, texts, options) for each in models])


def suggest_batch(
    models: Sequence[ColumnModel], options: SuggestOptions, batch: "pl.DataFrame"
) -> list[Suggested]:
    found = suggest_texts(models, Texts.of(batch), options)
    return list(map(Suggested, batch["id"].to_list(), found))


def suggest_as_json(
    models: Sequence[ColumnModel], options: SuggestOptions, batch: "pl.DataFrame"
) -> str:
    """`suggest_batch` as JSON Lines. It makes no `Suggestion` that it can do without, since those
    would take a fifth of a short text's time."""
    if options.explain:
        return json_lines(each.to_json() for each in suggest_batch(models, options, batch))
    texts = Texts.of(batch)
    found = _side_by_side([_as_json(each, texts, options) for each in models])
    rows = zip(batch["id"].to_list(), found, strict=True)
    return json_lines({"id": id, "suggestions": own} for id, own in rows)


def _side_by_side(columns: list[list[list[Item]]]) -> list[list[Item]]:
    if len(columns) == 1:
        return columns[0]
    return [list(chain(*row)) for row in zip(*columns, strict=True)]


def _shown(model: Model, texts: Texts, options: SuggestOptions) -> tuple[Ranking, list[list[int]]]:
    """With each text's tags that reach the threshold."""
    ranking = best_tags(model, texts, options.k)
    reached = (ranking.scores >= (options.threshold or 0)).sum(axis=1)
    counts = np.where(ranking.known, reached, 0).tolist()
    rows = zip(ranking.columns.tolist(), counts, strict=True)
    return ranking, [row[:count] for row, count in rows]


def _suggestions(own: ColumnModel, texts: Texts, options: SuggestOptions) -> list[list[Suggestion]]:
    ranking, tags = _shown(own.model, texts, options)
    rows = zip(tags, ranking.scores.tolist(), ranking.logits.tolist(), strict=True)
    found = [list(map(own.suggestion, *row)) for row in rows]
    for row in np.flatnonzero(~ranking.calibrated).tolist():
        found[row] = [replace(each, calibrated=False) for each in found[row]]
    if not options.explain:
        return found
    return [
        list(map(_explained, each, own.model.explain(title, text, shown, fields))) if shown else []
        for each, shown, (title, text, fields) in zip(found, tags, texts.rows(), strict=True)
    ]


def _as_json(own: ColumnModel, texts: Texts, options: SuggestOptions) -> list[list[dict[str, Any]]]:
    ranking, tags = _shown(own.model, texts, options)
    blanks = {tag: own.suggestion(tag).to_json() for tag in set(chain.from_iterable(tags))}
    found = [
        [{**blanks[tag], "score": score} for tag, score in zip(shown, scores, strict=False)]
        for shown, scores in zip(tags, ranking.scores.tolist(), strict=True)
    ]
    for row in np.flatnonzero(~ranking.calibrated).tolist():
        found[row] = [each | {"calibrated": False} for each in found[row]]
    return found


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


def _explained(suggestion: Suggestion, reasons: Explanation) -> Suggestion:
    evidence = tuple(sorted(reasons.evidence, key=lambda part: (-part.weight, part.word)))
    return replace(suggestion, bias=reasons.bias, evidence=evidence)
