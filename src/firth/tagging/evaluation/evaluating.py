"""Test a model on tagged documents, beside the baseline that suggests the commonest tags."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers, Ragged
from firth.errors import warn
from firth.features.passages import Texts
from firth.labels import Labels
from firth.runtime.parallel import thread_count
from firth.tagging.evaluation.accepting import AcceptanceTest
from firth.tagging.evaluation.intervals import Ratios
from firth.tagging.evaluation.metrics import BINS, Tally
from firth.tagging.evaluation.results import (
    Confusion,
    Evaluation,
    Example,
    FrequencyResult,
    ScoreBin,
    TagResult,
    ThresholdResult,
)
from firth.tagging.method import Model, Ranking, TagSet
from firth.tagging.options import SHOWN, EvaluateOptions, SuggestOptions
from firth.tagging.ranking import predict, rank_down_to, rows_at_once
from firth.tagging.suggestions import ColumnModel, suggest_texts
from firth.tagging.training.tagged_corpus import commonest

RANKS = (1, 3, 5)
_MOST_CURVES = 200  # each has a hundred rows
# Each group of tags, with the fewest and the most training documents that one of them has.
_FREQUENCIES = (("common", 100, None), ("middling", 10, 99), ("rare", 0, 9))
_CHECKED_PER_BATCH = 200


def evaluate(
    model: Model, batches: Iterable[pl.DataFrame], labels: Labels | None, options: EvaluateOptions
) -> tuple[Evaluation, Ratios]:
    """Evaluate on batches in which every document has a tag. The ratios can be compared."""
    ranks, threshold = np.union1d(RANKS, np.array(options.k, int)).tolist(), options.threshold
    names, depth = model.tags.names, max(*ranks, SHOWN)
    tally, baseline = Tally(len(names), ranks, threshold), Tally(len(names), ranks, threshold)
    lowest, threads = float(tally.thresholds[0]), thread_count(options.threads)
    unseen: Counter[str] = Counter()
    confused: Counter[tuple[str, str]] = Counter()
    drawn: list[tuple[float, tuple[Any, ...]]] = []
    random, unanswered = np.random.default_rng(0), 0
    learned: list[bool] = []
    usual = _commonest_tags(model.tags, depth, lowest)
    accepting, ratios = AcceptanceTest(model), Ratios()
    for batch, ranking in rank_down_to(model, batches, depth, lowest, threads):
        truth = model.tags.of_documents(batch)
        ratios.add(tally.add(ranking, truth), batch["group"].hash().to_numpy())
        _add_baseline(baseline, model.tags, usual, truth)
        accepting.add(predict(model, Texts.of(batch), ranking)[0], batch["tags"])
        unanswered += int((~ranking.known).sum())
        sample = batch.gather_every(1 + batch.height // _CHECKED_PER_BATCH)
        learned += model.learned(Texts.of(sample)).tolist()
        firsts = zip(ranking.columns[:, 0].tolist(), ranking.known.tolist(), strict=True)
        for tags, (first, known) in zip(batch["tags"].to_list(), firsts, strict=True):
            unseen.update(tag for tag in tags if tag not in model.tags.index)
            if known and names[first] not in tags:
                confused.update((tag, names[first]) for tag in tags)
        if options.examples:
            rows = zip(batch["id"], batch["tags"].to_list(), Texts.of(batch).rows(), strict=True)
            lots = zip(random.random(batch.height).tolist(), rows, strict=True)
            drawn = heapq.nsmallest(options.examples, [*drawn, *lots])
    accepted = accepting.results(options.precision)
    result = Evaluation(
        documents=tally.documents,
        metrics=tally.metrics(len(unseen), threshold),
        baseline=baseline.metrics(len(unseen), threshold),
        threshold=threshold,
        unanswered=unanswered,
        unseen_tags={tag: unseen[tag] for tag in commonest(unseen, len(unseen))},
        per_tag=_per_tag(tally, names, unseen, threshold),
        thresholds=_curve(tally, None),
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
        acceptance=accepted.by_precision,
        precision=options.precision,
        acceptance_by_tag=accepted.by_tag,
        unfamiliar_share=accepted.unfamiliar_share,
        thresholds_by_tag=_curves_by_tag(tally, model.tags),
        intervals=ratios.intervals(),
        learned_share=sum(learned) / max(len(learned), 1),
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
    return replace(result, _at_best=at_best), ratios


def _curve(tally: Tally, tag: int | None) -> list[ThresholdResult]:
    rows = np.column_stack([tally.thresholds, *tally.by_threshold(tag)])
    return [ThresholdResult(*row) for row in rows.tolist()]


def _curves_by_tag(tally: Tally, tags: TagSet) -> dict[str, list[ThresholdResult]]:
    """Where tags exclude each other, the curve over all of them is mostly the commonest one's."""
    tested = np.argsort(-tally.support, kind="stable")[: np.count_nonzero(tally.support)]
    shown = tested[:_MOST_CURVES].tolist() if tags.one_each else []
    return {tags.names[tag]: _curve(tally, tag) for tag in shown}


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
        tally.add(Ranking.of(columns, scores, scores, known, np.zeros(0)), truth.take(rows))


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
        texts = Texts([title], [text], [fields])
        [found] = suggest_texts([ColumnModel(model, labels)], texts, SuggestOptions())
        examples.append(Example(id, title, text, tags, found))
    return examples


def warn_of_overlap(result: Evaluation, name: str, tagger: str = "the tagger") -> None:
    if result._is_flattered:
        warn(
            f"{name}: {tagger} has learned from about {result.learned_share:.0%} of these "
            "documents, so the figures are too good. Test on others, or train with --holdout."
        )
