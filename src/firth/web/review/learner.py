"""The slow work of a review. Each method is one call on a tagger."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import firth
import firth.report
from firth.corpus.corpus import Corpus
from firth.corpus.decisions.log import DecisionLog, drawn_among, standing_among
from firth.errors import FirthError, collected_notes
from firth.labels import Labels
from firth.labels.themes import Theme
from firth.tagging import Finding, Shares, Tagger
from firth.tagging.options import TrainOptions
from firth.tagging.themes import editing
from firth.web.models.taggers import Loaded, load_tagger
from firth.web.review.annotations import Tags
from firth.web.review.job import Job
from firth.web.review.sheet import Sheet, read_numbered, sheets_of

QUEUE = 300
_MOST_SHARES, _MOST_CHANGES = 300, 10

Rows = np.ndarray
"""Positions in the sheet."""


class Scored(NamedTuple):
    rows: Rows
    tags: list[Tags]
    scores: np.ndarray
    accepted: float
    """The share of the rows that `apply` would accept."""


class Learner:
    job: Job
    """Its file and how that is read stay the same."""

    def __init__(self, column: str, threads: int) -> None:
        self._column, self._threads = column, threads
        self._tagger: Tagger | None = None
        self._lessons: object = None
        self._trainings = self._saved = 0

    def learn(self) -> int:
        """Save the tagger that has learned all but the sample. The result changes when it does."""
        tagger = self._current()
        if self._saved != self._trainings:
            if tagger is None or (self._given and tagger is self._given.tagger):
                self.job.tagger.unlink(missing_ok=True)
            else:
                tagger.save(self.job.tagger)
            self._saved = self._trainings
        return self._trainings

    def useful(self, rows: Rows) -> list[int]:
        if self._tagger is None or not len(rows):
            return []
        found = self._tagger.next(self._numbered(rows), n=QUEUE, threads=self._threads)
        return [int(each.id) for each in found]

    def likeliest(self, tag: str, tags: list[Tags], recall: float) -> dict[str, Any]:
        every = self._numbered(np.arange(len(tags)), tags)
        found: Any = self._needed().next(
            every, find=tag, recall=recall, n=QUEUE, threads=self._threads
        )
        return dict(found.to_json() | {"next": [int(each.id) for each in found]})

    def scored(self, rows: Rows) -> Scored | None:
        if self._tagger is None or not len(rows):
            return None
        found = self._tagger.apply(
            self._numbered(rows), precision=self.job.precision, threads=self._threads
        )
        tags, scores, decisions = (
            found[next(name for name in reversed(found.columns) if name.endswith(end))]
            for end in ("suggested_tags", "score", "decision")
        )
        accepted = float((decisions == "accept").mean())
        return Scored(rows, list(map(tuple, tags.to_list())), scores.to_numpy(), accepted)

    def doubts(self, rows: Rows, tags: list[Tags], settled: set[int]) -> list[Finding]:
        found = Tagger.audit(
            self._numbered(rows, tags), labels=self._labels, explain=True, threads=self._threads
        )
        excluded = self._given.excluded if self._given else ()
        kept = (
            replace(each, missing=[tag for tag in each.missing if tag not in excluded])
            for each in found
            if int(each.id) not in settled
        )
        return [each for each in kept if each.missing or each.doubtful][:QUEUE]

    def themes(self, rows: Rows, count: int | None, only_new: bool) -> list[Theme]:
        known = self._needed() if only_new else None
        return Tagger.discover(
            self._numbered(rows),
            themes=count,
            known=known,
            encoder=self.job.encoder,
            threads=self._threads,
        ).themes

    def split(self, themes: list[Theme], name: str) -> list[Theme]:
        options = TrainOptions(encoder=self.job.encoder, threads=self._threads)
        return editing.split(themes, name, self._sheet.by_position(), options)

    def draw(self, count: int) -> dict[int, str]:
        """Further rows of the random sample, each with its ticket."""
        found: list[Any] = self._needed().next(self.job.corpus(), random=True, n=count)
        return {each.row: each.ticket for each in found}

    def write(self, kind: str, path: Path, is_checked: bool, asked: dict[str, Any]) -> Any:
        """Returns the figures of what it wrote, with its notes."""
        tagger, job, figures = self._needed(), self.job, None
        asked = asked | {"threads": self._threads, "checked": job.log if is_checked else None}
        with collected_notes() as notes:
            if kind == "model":
                tagger.save(path)
            elif kind == "tagged":
                applied = tagger.apply(job.corpus(), output=path, precision=job.precision, **asked)
                figures = applied.to_json()
            elif kind == "table":
                (shares := tagger.shares(job.corpus(), **asked)).save(path)
                figures = _figures(shares)
            else:
                parts = {"Shares": tagger.shares(job.corpus(), **asked), "The tagger": tagger}
                firth.report.write_report(path, parts, title=job.name, threads=self._threads)
        return {"figures": figures, "notes": notes}

    def _needed(self) -> Tagger:
        try:
            tagger = self._current()
        except FirthError:
            if not (tagger := self._tagger or (self._given and self._given.tagger)):
                raise  # otherwise the page says why it can't learn, and the decisions still count
        if tagger is None:
            raise FirthError("firth has learned nothing yet. Tag a few rows first.")
        return tagger

    def _current(self) -> Tagger | None:
        log = self._log.all()
        sample = {each.key for _, each in drawn_among(log)}
        taught = [
            each
            for key, each in standing_among(log).items()
            if each.action == "tag" and key not in sample
        ]
        if (lessons := ([each.number for each in taught], self.job.renames)) != self._lessons:
            has_tags = (
                any(each.tags for each in taught) or self._sheet.rows["tags"].list.len().sum()
            )
            self._tagger = self._trained(bool(taught), bool(has_tags))
            self._lessons, self._trainings = lessons, self._trainings + 1
        return self._tagger

    def _trained(self, has_decisions: bool, has_tags: bool) -> Tagger | None:
        """A given tagger is taught only the decisions, since it may know the input's own tags."""
        job, shared = self.job, dict[str, Any](labels=self._labels, threads=self._threads)
        if self._given and not has_decisions:
            return self._given.tagger
        if self._given:
            renamed = job.options.tag_map
            decided = firth.read([], decisions=job.log, tag_map=renamed, without_sample=True)
            return self._given.tagger.update(decided, **shared)
        if not (has_tags or (job.labels and job.encoder)):
            return None
        # It trains after every few decisions, so it can't wait to guess the others' tags.
        documents = job.corpus(without_sample=True) if has_tags else None
        return Tagger.train(documents, encoder=job.encoder, tagged_only=True, **shared)

    def _numbered(self, rows: Rows, tags: list[Tags] | None = None) -> Corpus:
        return read_numbered(self._sheet.numbered(rows, tags))

    @cached_property
    def _log(self) -> DecisionLog:
        return DecisionLog(self.job.log)

    @cached_property
    def _given(self) -> Loaded | None:
        return load_tagger(Path(self.job.model), self._column) if self.job.model else None

    @cached_property
    def _labels(self) -> Labels | None:
        return self.job.read_labels(self._given.tagger.labels if self._given else None)

    @cached_property
    def _sheet(self) -> Sheet:
        corpus = self.job.as_it_came()
        *_, whole = sheets_of(self._given.reading(corpus) if self._given else corpus)
        return whole


def _figures(shares: Shares) -> dict[str, Any]:
    """As many as a page can show. The tags that changed come first."""
    room = max(_MOST_SHARES // max(len(shares.groups), 3), 1)
    tags = list(dict.fromkeys([c.tag for c in shares.changes] + [s.tag for s in shares.overall]))
    places = {tag: at for at, tag in enumerate(tags[:room])}
    shown = sorted((each for each in shares if each.tag in places), key=lambda s: places[s.tag])
    listed = [each.to_json() for each in shown[:_MOST_SHARES]]
    cut = f"The table has all {len(tags):,} tags." * (len(shown) < len(shares))
    is_flat = shares.grouped and shares.has_intervals and not shares.changes
    flat = "No difference between the groups is beyond chance." * bool(is_flat)
    return {
        "overall": [] if shares.grouped else listed,
        "grouped": listed if shares.grouped else [],
        "per": shares.per,
        "remarks": list(filter(None, [shares.basis, shares.advice, flat, cut])),
        "changes": list(map(str, shares.changes[:_MOST_CHANGES])),
    }
