"""Find the tags that seem missing or wrong, by models that did not see the document."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from firth.arrays.ragged import Ragged
from firth.errors import FirthError
from firth.features.passages import Texts
from firth.labels import display_names
from firth.runtime.progress import progress
from firth.tagging.method import Evidence, Model, Ranking, Setup, TagSet
from firth.tagging.options import AuditOptions
from firth.tagging.ranking import rank_down_to
from firth.tagging.training.setup import train_model
from firth.tagging.training.tagged_corpus import (
    TaggedCorpus,
    commonest,
    shuffled_groups,
    side,
    tagged,
    with_kept_tags,
)

# A model that has seen fewer documents of a tag is no judge of it.
_FEWEST_TO_DOUBT = 5
# The lowest scores can be 70 times too low, so without this power doubts bury the missing tags.
# It is set by hand, not fitted. benchmarks/audit.py measures its effect on arxiv.
_DAMPING = 0.4


@dataclass(frozen=True)
class Finding:
    """A document whose tags seem wrong. Both lists have the surest first."""

    id: str
    missing: list[str]
    doubtful: list[str]
    scores: dict[str, float]
    """The score of each of those tags."""
    confidence: float
    """From 0 to 1, for the surest of them."""
    tags: list[str]
    title: str
    """The title, or the start of the text where there is none."""
    labels: dict[str, str] = field(default_factory=dict)
    """The name of each tag above, where the audit was given labels."""
    column: str | None = None
    """The tag column that it is about, if several were audited. Each has its own findings."""
    evidence: dict[str, list[Evidence]] = field(default_factory=dict)
    """With `explain`, the reasons for each tag above, from a fit that has not seen it."""


def audit(corpus: TaggedCorpus, options: AuditOptions, setup: Setup) -> list[Finding]:
    method, top_tags = options.method, options.top_tags
    documents, name, threads = list(corpus.batches()), corpus.name, setup.threads
    slim = (batch.select("group", "tags") for batch in documents)
    labels, only = pl.concat(list(tagged(slim, corpus, corpus.only, quiet=True))), corpus.only
    if top_tags is not None:
        only = commonest(Counter(labels["tags"].explode()), top_tags)
    groups = shuffled_groups(next(with_kept_tags([labels], only))["group"], setup.seed)
    if len(groups) < 2:
        raise FirthError(f"{name} has one tagged document, and an audit compares several.")
    folds = min(options.folds, len(groups))
    # Documents with no tag to learn from are judged too.
    everyone = pl.concat([batch["group"] for batch in documents])
    groups = pl.concat([groups, everyone]).unique(maintain_order=True)
    findings: list[Finding] = []
    if setup.encoder:
        setup = replace(setup, encoder=replace(setup.encoder, remembered={}))
    with progress("Auditing", folds, "folds") as advance:
        for fold in range(folds):
            held = groups.gather_every(folds, fold)
            others = with_kept_tags(side(documents, held, inside=False), only)
            model = train_model(method, others, setup)
            judged, given = side(documents, held, inside=True), partial(_given, model.tags)
            for run in rank_down_to(model, judged, 1, options.threshold, threads, given):
                findings += _findings(model, options, *run)
            del model, given  # before the next one is trained
            advance(1)
    return surest_first(findings)


def surest_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (not finding.tags, -finding.confidence))


def doubt_of(score: float, share: float) -> float:
    """How sure it is that a tag doesn't belong, given its score and its share of the documents."""
    # Rare tags always score low, so a score is weighed against the share.
    against, behind = share**_DAMPING, score**_DAMPING
    # A tag on most documents may score under its share and still be likely.
    return float(min(against / (against + behind), 1 - score))


def _given(tags: TagSet, batch: pl.DataFrame) -> Ragged:
    """The documents' own tags, as far as the model has them."""
    columns = tags.of_documents(batch)
    return columns.where(columns.values >= 0)


def _findings(
    model: Model, options: AuditOptions, batch: pl.DataFrame, ranking: Ranking
) -> list[Finding]:
    tags, threshold = model.tags, options.threshold
    given = _given(tags, batch)
    given_scores = given._replace(values=ranking.asked)
    rows: list[Any] = batch.select(
        "id", "tags", pl.coalesce(pl.col("title").replace("", None), pl.col("text").str.head(200))
    ).rows()
    findings = []
    for row in np.flatnonzero(ranking.known).tolist():
        has = dict(zip(given.row(row).tolist(), given_scores.row(row).tolist(), strict=True))
        best = dict(zip(ranking.columns[row].tolist(), ranking.scores[row].tolist(), strict=True))
        sureness = {column: score for column, score in best.items() if column not in has}
        for column, score in has.items():
            if tags.counts[column] >= _FEWEST_TO_DOUBT:
                sureness[column] = doubt_of(score, int(tags.counts[column]) / tags.documents)
        # Where a document has one tag, another can be missing only as far as its own is doubted.
        if tags.one_each and (doubts := [sureness[column] for column in has if column in sureness]):
            sureness = {c: s if c in has else min(s, max(doubts)) for c, s in sureness.items()}
        sure = [column for column in sureness if sureness[column] >= threshold]
        if order := sorted(sure, key=lambda column: -sureness[column]):
            id, names, title = rows[row]
            every = best | has
            scores = {tags.names[column]: every[column] for column in order}
            explained = dict.fromkeys([*order, *has]) if options.explain else {}
            findings.append(
                Finding(
                    id,
                    missing=[tags.names[column] for column in order if column not in has],
                    doubtful=[tags.names[column] for column in order if column in has],
                    scores=scores,
                    confidence=sureness[order[0]],
                    tags=names,
                    title=title,
                    labels=display_names(tags.labels, [*names, *scores]) if tags.labels else {},
                    evidence=_evidence(model, batch[row], list(explained)) if explained else {},
                )
            )
    return findings


def _evidence(model: Model, row: pl.DataFrame, columns: list[int]) -> dict[str, list[Evidence]]:
    [(title, text, fields)] = Texts.of(row).rows()
    return {
        model.tags.names[column]: sorted(own.evidence, key=lambda part: -part.weight)
        for column, own in zip(columns, model.explain(title, text, columns, fields), strict=True)
    }
