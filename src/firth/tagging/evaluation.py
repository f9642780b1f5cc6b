"""Test a model on tagged documents, beside the baseline that suggests the commonest tags."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firth.features.passages import Texts
from firth.labels import Labels, display_names
from firth.ragged import Integers, Ragged
from firth.tagging.acceptance import Rule
from firth.tagging.method import Model, Ranking, Summary, TagSet
from firth.tagging.metrics import BINS, Tally
from firth.tagging.options import SHOWN, THRESHOLD, SuggestOptions
from firth.tagging.ranking import rank_down_to, rows_at_once
from firth.tagging.selection import commonest
from firth.tagging.suggestions import Suggestion, suggest_texts

RANKS = (1, 3, 5)
_CONFUSIONS = 50
_PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
# Each group of tags, with the fewest and the most training documents that one of them has.
_FREQUENCIES = (("common", 100, None), ("middling", 10, 99), ("rare", 0, 9))


class TagResult(NamedTuple):
    """One tag at the evaluation's threshold. `support` counts the documents that truly have it."""

    tag: str
    support: int
    suggested: int
    precision: float
    recall: float
    f1: float


class FrequencyResult(NamedTuple):
    """The `tags` that have from `fewest` to `most` training documents, over all test documents.

    `support` counts their true uses, and `suggested` their places among the first five.
    """

    group: str
    fewest: int
    most: int | None
    tags: int
    support: int
    suggested: int
    precision_at_5: float
    recall_at_5: float
    f1_at_5: float

    @property
    def title(self) -> str:
        bounds = f"{self.fewest} or more" if self.most is None else f"{self.fewest} to {self.most}"
        return f"{self.group}: {bounds}"


class ThresholdResult(NamedTuple):
    """The measures over all tags, if a tag counts as suggested from a score of `threshold`."""

    threshold: float
    precision: float
    recall: float
    f1: float


class AcceptanceResult(NamedTuple):
    """At the precision `asked`, the share of the documents that `apply` would accept, and the
    share of their accepted tags that is right."""

    asked: float
    accepted: float
    precision: float


class ScoreBin(NamedTuple):
    """The first five suggestions that scored from `low` to `high`, and the share that was right."""

    low: float
    high: float
    suggestions: int
    score: float
    accuracy: float


class Confusion(NamedTuple):
    """`documents` had the tag `true`, and wrongly got `suggested` first."""

    true: str
    suggested: str
    documents: int


class Example(NamedTuple):
    """A test document, with its true `tags` and the tagger's `suggestions`."""

    id: str
    title: str
    text: str
    tags: list[str]
    suggestions: list[Suggestion]


@dataclass(frozen=True)
class Evaluation:
    """`evaluation["hit_at_3"]` is short for `evaluation.metrics["hit_at_3"]`."""

    documents: int
    metrics: dict[str, float]
    baseline: dict[str, float] = field(repr=False)
    threshold: float = field(repr=False)
    unanswered: int = field(repr=False)
    """Documents with no known word, which got no suggestions."""
    unseen_tags: dict[str, int] = field(repr=False)
    """True tags that the model lacks, each with its documents. They count as misses."""
    per_tag: list[TagResult] = field(repr=False)
    thresholds: list[ThresholdResult] = field(repr=False)
    reliability: list[ScoreBin] = field(repr=False)
    confusions: list[Confusion] = field(repr=False)
    examples: list[Example] = field(repr=False)
    by_frequency: list[FrequencyResult] = field(repr=False, default_factory=list)
    """Common, middling and rare tags apart. Those that the model lacks count as rare."""
    acceptance: list[AcceptanceResult] = field(repr=False, default_factory=list)
    labels: Labels | None = field(repr=False, compare=False, default=None)
    """The tagger's, which name the tags above."""
    _at_best: "Evaluation | None" = field(repr=False, compare=False, default=None)
    """For the report: the same, with the tagger and the baseline each at its best threshold."""

    def __getitem__(self, name: str) -> float:
        return self.metrics[name]

    @property
    def names(self) -> dict[str, str]:
        """What to show for each tag in `per_tag` and `confusions`."""
        wrong = (row.suggested for row in self.confusions)
        return display_names(self.labels, [*(row.tag for row in self.per_tag), *wrong])

    def to_json(self, *, per_tag: bool = False) -> dict[str, Any]:
        result: dict[str, Any] = {
            **self.metrics,
            "baseline": self.baseline,
            "documents": self.documents,
            "threshold": self.threshold,
            "unanswered": self.unanswered,
            "unseen_tags": self.unseen_tags,
            "thresholds": [row._asdict() for row in self.thresholds],
            "reliability": [row._asdict() for row in self.reliability],
            "acceptance": [row._asdict() for row in self.acceptance],
            "by_frequency": [row._asdict() for row in self.by_frequency],
        }
        if per_tag:
            result["per_tag"] = [row._asdict() for row in self.per_tag]
            if self.labels:
                for row in result["per_tag"]:
                    row["label"] = self.labels.shown(row["tag"])[0]
            result["confusions"] = [row._asdict() for row in self.confusions[:_CONFUSIONS]]
        if self.examples:
            result["examples"] = [
                row._asdict() | {"suggestions": [each.to_json() for each in row.suggestions]}
                for row in self.examples
            ]
        return result


def evaluate(
    model: Model,
    batches: Iterable[pl.DataFrame],
    labels: Labels | None,
    *,
    threads: int,
    ranks: Sequence[int] = RANKS,
    threshold: float = THRESHOLD,
    examples: int = 0,
) -> Evaluation:
    """Evaluate on batches in which every document has a tag."""
    names, depth = model.tags.names, max(*ranks, SHOWN)
    tally, baseline = Tally(len(names), ranks, threshold), Tally(len(names), ranks, threshold)
    lowest = float(tally.thresholds[0])
    unseen: Counter[str] = Counter()
    confused: Counter[tuple[str, str]] = Counter()
    drawn: list[tuple[float, tuple[Any, ...]]] = []
    random, unanswered = np.random.default_rng(0), 0
    usual = _commonest_tags(model.tags, depth, lowest)
    rules = [model.track_record.rule(each, model.tags.one_each) for each in _PRECISIONS]
    accepted = np.zeros((len(rules), 3), np.int64)
    for batch, ranking in rank_down_to(model, batches, depth, lowest, threads):
        truth = model.tags.of_documents(batch)
        tally.add(ranking, truth)
        _add_baseline(baseline, model.tags, usual, truth)
        accepted += _accepted(rules, ranking, model.summarise(Texts.of(batch), None), truth)
        unanswered += int((~ranking.known).sum())
        firsts = zip(ranking.columns[:, 0].tolist(), ranking.known.tolist(), strict=True)
        for tags, (first, known) in zip(batch["tags"].to_list(), firsts, strict=True):
            unseen.update(tag for tag in tags if tag not in model.tags.index)
            if known and names[first] not in tags:
                confused.update((tag, names[first]) for tag in tags)
        if examples:
            rows = zip(batch["id"], batch["tags"].to_list(), Texts.of(batch).rows(), strict=True)
            lots = zip(random.random(batch.height).tolist(), rows, strict=True)
            drawn = heapq.nsmallest(examples, [*drawn, *lots])
    curve = np.column_stack([tally.thresholds, *tally.by_threshold()])
    result = Evaluation(
        documents=tally.documents,
        metrics=tally.metrics(len(unseen), threshold),
        baseline=baseline.metrics(len(unseen), threshold),
        threshold=threshold,
        unanswered=unanswered,
        unseen_tags={tag: unseen[tag] for tag in commonest(unseen, len(unseen))},
        per_tag=_per_tag(tally, names, unseen, threshold),
        thresholds=[ThresholdResult(*row) for row in curve.tolist()],
        reliability=[
            ScoreBin(at / BINS, (at + 1) / BINS, int(count), score / count, right / count)
            for at, (count, score, right) in enumerate(tally.bins.T.tolist())
            if count
        ],
        confusions=sorted(
            (Confusion(*pair, count) for pair, count in confused.items()),
            key=lambda row: (-row.documents, row),
        ),
        examples=_examples(model, labels, [row for _, row in drawn]),
        by_frequency=_by_frequency(tally, model.tags, unseen),
        acceptance=[
            AcceptanceResult(rule.precision, documents / tally.documents, right / max(tags, 1))
            for rule, (documents, tags, right) in zip(rules, accepted.tolist(), strict=True)
            if rule.documents
        ],
        labels=labels,
    )
    best = result["best_threshold"]
    at_best = replace(
        result,
        threshold=best,
        metrics=tally.metrics(len(unseen), best),
        baseline=baseline.metrics(len(unseen), result.baseline["best_threshold"]),
        per_tag=_per_tag(tally, names, unseen, best),
    )
    return replace(result, _at_best=at_best)


def _accepted(
    rules: list[Rule], ranking: Ranking, summary: Summary, truth: Ragged
) -> list[list[int]]:
    """For each rule: the documents that it accepts, their accepted tags, and the right ones."""
    best = ranking.columns[:, :SHOWN]
    right = truth.find(Ragged.of_rows(best)).reshape(best.shape) >= 0
    masks = (r.accepts(ranking.logits, summary.familiarity) & ranking.known[:, None] for r in rules)
    return [[m[:, 0].sum(), m.sum(), (m & right[:, : m.shape[1]]).sum()] for m in masks]


def _commonest_tags(tags: TagSet, depth: int, lowest: float) -> Integers:
    """At least `depth`, and all whose share reaches `lowest`; but none that no document has."""
    used = np.argsort(-tags.counts, kind="stable")[: np.count_nonzero(tags.counts)]
    return used[: max(depth, int((tags.shares >= lowest).sum()))]


def _add_baseline(tally: Tally, tags: TagSet, usual: Integers, truth: Ragged) -> None:
    """Every document gets the `usual` tags, each scored by its share of the training documents."""
    step = rows_at_once(len(usual))  # they may be many more than the model's ranking needed
    for rows in np.split(np.arange(truth.height), range(step, truth.height, step)):
        columns = np.tile(usual.astype(np.int32), (len(rows), 1))
        scores, known = tags.shares[columns], np.ones(len(rows), np.bool_)
        tally.add(Ranking(columns, scores, scores, known, np.zeros(0)), truth.take(rows))


def _per_tag(
    tally: Tally, names: list[str], unseen: Counter[str], threshold: float
) -> list[TagResult]:
    columns = [values.tolist() for values in (tally.support, *tally.by_tag(threshold))]
    rows = [row for row in map(TagResult, names, *columns) if row.support or row.suggested]
    rows += [TagResult(tag, count, 0, 0.0, 0.0, 0.0) for tag, count in unseen.items()]
    return sorted(rows, key=lambda row: (-row.support, row.tag))


def _by_frequency(tally: Tally, tags: TagSet, unseen: Counter[str]) -> list[FrequencyResult]:
    rows = []
    for group, fewest, most in _FREQUENCIES:
        inside = (tags.counts >= fewest) & (tags.counts <= (most or np.inf))
        lacking = Counter() if fewest else unseen
        size, figures = int(inside.sum()) + len(lacking), tally.of_group(inside, lacking.total())
        rows.append(FrequencyResult(group, fewest, most, size, *figures))
    return rows


def _examples(model: Model, labels: Labels | None, rows: list[tuple[Any, ...]]) -> list[Example]:
    examples = []
    for id, tags, (title, text, fields) in rows:
        [found] = suggest_texts(model, Texts([title], [text], [fields]), SuggestOptions(), labels)
        examples.append(Example(id, title, text, tags, found))
    return examples
