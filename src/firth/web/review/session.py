"""An open job: its sheet and its decisions, which all tabs share, and the learning behind them."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event, RLock, Thread
from typing import Any, Literal

import numpy as np

from firth.corpus.columns.fields import named_fields
from firth.corpus.decisions import Conflict, Decision, DecisionLog
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.options import NO_TAG
from firth.encoder import Encoder
from firth.errors import FirthError, collected_notes
from firth.tagging import Suggestion
from firth.tagging.columns.choosing import chosen, to_learn
from firth.tagging.deciding.progress import Estimate
from firth.tagging.stored import stored_columns
from firth.web.models.catalogue import Catalogue, Served
from firth.web.models.taggers import load_tagger
from firth.web.review.annotations import Annotations, State, Tags
from firth.web.review.background import BackgroundLearner, Task, cause_of
from firth.web.review.job import Job
from firth.web.review.learner import QUEUE
from firth.web.review.queues import Queue, Queues
from firth.web.review.sheet import Sheet, sheets_of
from firth.web.review.vocabulary import Vocabulary

RECALL = 0.95
_MOST_JUDGED = 20_000  # rows, so that a round stays short


class Session:
    """Hold `lock` to use its sheet, annotations or queues. `fresh` does, and reads the log."""

    suggested: list[Tags]
    """For each untagged row, as of the last time that all were scored."""

    def __init__(self, job: Job, catalogue: Catalogue, threads: int) -> None:
        """Only the first rows are read by now, so that the page can open at once."""
        self.job, self.lock, self._catalogue = job, RLock(), catalogue
        self._files = _stamps(job)
        seen = repr((job.folder.name, sorted(job.reading.items()), self._files))
        self.stamp = hashlib.blake2b(seen.encode(errors="replace"), digest_size=8).hexdigest()
        """It changes whenever a row's position might."""
        with collected_notes() as self.notes:
            self.column = _column_of(job)
            self._given = given = load_tagger(Path(job.model), self.column) if job.model else None
            labels = job.read_labels(given.tagger.labels if given else None)
            if job.encoder:
                Encoder.open(job.encoder)
            self.corpus = given.reading(job.as_it_came()) if given else job.as_it_came()
            sheets = sheets_of(self.corpus)
            first = next(sheets)
        known, excluded = (given.tagger.tags, given.excluded) if given else ((), ())
        self.vocabulary, self.log = (
            Vocabulary(labels, known, excluded),
            DecisionLog(job.log, create=True),
        )
        job.save()
        self._take(first)
        self.queues, self.estimate, self.is_whole, self.trouble = Queues(), Estimate(), False, ""
        self.tasks = {name: Task() for name in ("themes", "doubts", "draw", "tagged", "table")}
        # Themes and audits take long, and the learning goes on meanwhile.
        self.learner = BackgroundLearner(self.column, threads)
        self.helper = BackgroundLearner(self.column, threads)
        self.served: Served | None = None
        self._changed, self._is_learning, self._has_ended = Event(), True, False
        self._training, self._is_scored, self.scorings = 0, False, 0
        Thread(target=self._work, args=[sheets], daemon=True).start()

    @property
    def is_learning(self) -> bool:
        return self._is_learning or self._changed.is_set()

    @property
    def allows_several(self) -> bool:
        return self._came_with_several if self.job.several is None else self.job.several

    def is_stale(self) -> bool:
        """A file that is gone for the moment, as while it is being saved, is not."""
        return (now := _stamps(self.job)) != self._files and len(now) == len(self._files)

    def close(self) -> None:
        with self.lock:
            self._has_ended = True
            self._catalogue.hold_only(None)
        self._changed.set()
        self.learner.close()
        self.helper.close()

    @contextmanager
    def fresh(self) -> Iterator[None]:
        """Another program may have added decisions."""
        with self.lock:
            before = self.annotations.newest
            self.annotations.catch_up(self.log.all())
            if self.annotations.newest != before:
                self._changed.set()
            yield

    def shown_notes(self) -> list[str]:
        """Of how the file was read."""
        return [note.replace(f"{self.job.paths[0]}: ", "") for note in dict.fromkeys(self.notes)]

    def spelled(self, typed: str) -> str:
        return self.vocabulary.spelled(typed, self.annotations.counts)

    def prepare(self, queue: Queue, tag: str) -> dict[str, Any]:
        """Have a queue filled if it needs that, and say how it stands."""
        queues, annotations = self.queues, self.annotations
        if not self.is_whole:
            return {"is_working": not self.trouble}
        if queue == "likeliest":
            search = queues.searches.get(tag, {})
            if is_behind := search.get("seen") != annotations.newest:
                queues.sought.add(tag)
                self._changed.set()
            return search | {"next": None, "is_working": is_behind and not self.trouble}
        if queue not in ("doubts", "check"):
            return {"is_working": False}
        task = self.tasks["doubts" if queue == "doubts" else "draw"]
        left = sum(1 for _ in queues.waiting(annotations, queue))
        if queue == "doubts" and not left:
            task.start((annotations.newest, self.job.renames), self._audit)
        elif (
            queue == "check"
            and (lacking := self.job.sample - len(annotations.drawn)) > 0
            and not left
        ):
            task.start((self.job.sample, annotations.newest), partial(self._draw, lacking))
        return {
            "is_working": task.is_working,
            "trouble": task.trouble * (not task.is_working),
            "left": left,
        }

    def ticket_for(self, row: int) -> str:
        """A tab may have got the row before the server started again."""
        if row not in self.queues.tickets and row not in self.annotations.drawn:
            self.prepare("check", "")
            raise FirthError("firth is drawing the sample again. Try once more in a moment.")
        return self.queues.tickets.get(row, "")

    def write(self, kind: str, path: Path, asked: dict[str, Any]) -> Any:
        """It waits for the learner, so don't hold the lock."""
        is_checked = bool(self.annotations.count(State.CHECKED))
        return self.learner.call(self.job, "write", kind, path, is_checked, asked)

    def rename(self, old: str, new: str | None) -> None:
        """To a tag that there is, it merges the two. None takes a renaming back."""
        if new is None:
            return self.change(self.job.without_rename(old))
        if old not in self.vocabulary.all(self.annotations.counts):
            raise FirthError(f"There is no tag {old!r} any more.")
        if (self.vocabulary.labels and old in self.vocabulary.labels) or self.spelled(new) != old:
            new = self.spelled(new)
        job = self.job
        # The file may have a tag by its label's name.
        for written in [old, *self.annotations.spellings(old)] * (new != old):
            job = job if written in job.renames else job.renamed(written, new)
        return self.change(job)

    def suggest(self, title: str, text: str, fields: Sequence[str]) -> list[Suggestion]:
        if not (served := self.served):
            return []
        found = served.model.tagger.suggest(text, title=title, fields=fields, explain=True)
        # Until the next round, the tagger may have tags that were since renamed.
        return [each for each in found if self.annotations.renamed([each.tag]) == (each.tag,)]

    def save(
        self, tags: Mapping[int, Sequence[str] | None], seen: int,
        origin: Literal["picked", "random", "bulk"],
    ) -> int | None:  # fmt: skip
        """Give each row its tags, or skip it for None, and return the first decision's number.

        They are on disk by then. If a row has a later entry than `seen`, nothing is saved.
        """
        rows, decisions = list(tags), dict[Any, Decision]()
        for row, document in zip(rows, self.sheet.documents(rows), strict=True):
            own = tuple(dict.fromkeys(tag for tag in tags[row] or () if tag != NO_TAG))
            decisions[document.key] = document._replace(
                action="skip" if tags[row] is None else "tag",
                tags=own,
                origin=origin,
                ticket=self.queues.tickets[row] if origin == "random" else "",
                tag_column=self._tag_column,
            )
        newest = self.log.newest()
        expected = {key: newest.get(key, 0) for key in decisions}
        with self.fresh():
            if (self.annotations.versions[rows] > seen).any():
                return None
            try:
                numbers = self.log.add(decisions.values(), if_newest=expected)
            except Conflict:
                numbers = []
        with self.fresh():
            return numbers[0] if numbers else None

    def undo(self, number: int) -> list[int]:
        """The whole step that began with this decision. Returns the rows that it was about."""
        first, annotations = self.log.numbered(number), self.annotations
        steps = (step for step in reversed(annotations.steps) if first and step[0] == first)
        if not (step := next(steps, None)):
            raise FirthError("There is no such decision.")
        standing = (each.number for each in step if each.number not in annotations.undone)
        self.log.add([Decision("undo", undoes=each) for each in standing])
        with self.fresh():
            return [row for each in step for row in annotations.rows_of[each.number]]

    def change(self, job: Job) -> None:
        """Of its settings, none of which changes how the file is read."""
        gone = [tag for tag in job.renames if self._given and tag in self._given.tagger.tags]
        if gone:
            raise FirthError(
                f"{gone[0]!r} belongs to the tagger that this work started from, which can't "
                "unlearn it. To rename it, train that tagger again with --tag-map."
            )
        job.save()
        before, self.job = self.job, job
        if job.precision != before.precision:
            self.estimate, self._is_scored = Estimate(), False
        if job.renames != before.renames:
            self._settle()
            self.suggested = list(map(self.annotations.renamed, self.suggested))
            self.queues.doubts, self.scorings = {}, self.scorings + 1
        self._changed.set()

    @property
    def _tag_column(self) -> str:
        named = named_fields(self.job.options).get("tags", [])
        return self.column or (named[0] if len(named) == 1 else "")

    def _take(self, sheet: Sheet) -> None:
        lengths = sheet.rows["tags"].list.len().to_numpy()
        # As a tagger judges it. With no tags yet, one is the simpler start.
        several = lengths.sum() > 1.01 * (lengths > 0).sum()
        if self._given and self._given.tagger.documents:
            several = not self._given.one_each
        annotations = self._annotations_of(sheet)
        with self.lock:
            annotations.catch_up(self.log.all())
            self.sheet, self.annotations, self._came_with_several = (
                sheet,
                annotations,
                bool(several),
            )
            self.suggested = [()] * len(sheet)
            self.scores = np.full(len(sheet), np.nan)

    def _settle(self) -> None:
        self.annotations = self._annotations_of(self.sheet)
        self.annotations.catch_up(self.log.all())

    def _annotations_of(self, sheet: Sheet) -> Annotations:
        tag_map = TagMap(path) if (path := self.job.options.tag_map) else lambda tag: [tag]
        changed = max(each[0] for each in self._files) / 1e9
        column = self._tag_column
        return Annotations(
            sheet, lambda tag: list(map(self.vocabulary.id_of, tag_map(tag))), column, changed
        )

    def _work(self, sheets: Iterator[Sheet]) -> None:
        with self._reported(), collected_notes() as notes:
            self.vocabulary.prepare()
            for sheet in sheets:
                self._take(sheet)
            self.is_whole = True
            self.notes += notes
            self._serve()
            self.sheet.searchable  # noqa: B018
        while self.is_whole and not self._has_ended:
            self._is_learning = True
            self._changed.clear()
            with self._reported():
                self._round()
                self.trouble = ""
            self._is_learning = False
            self._changed.wait()
        self._is_learning = False

    def _round(self) -> None:
        with self.lock:
            sought, self.queues.sought, job = self.queues.sought, set(), self.job
            if not (job.model or job.encoder or self.served or sought or +self.annotations.counts):
                return  # there is nothing to learn from, so no process need start
        for tag in sought:
            self._search(tag)
        if (training := self.learner.call(job, "learn")) != self._training:
            self._serve()
            with self.lock:
                rows = np.random.default_rng(0).permutation(self.annotations.where(State.UNTAGGED))
            self.queues.useful = self.learner.call(job, "useful", np.sort(rows[:_MOST_JUDGED]))
            self._training, self._is_scored = training, False
        if not self._is_scored:
            self._score()

    def _search(self, tag: str) -> None:
        with self.lock:  # a row that was tagged in bulk has not been read
            pairs = zip(self.annotations.tags, self.annotations.states.tolist(), strict=True)
            tags, seen = (
                [() if at == State.BULK else own for own, at in pairs],
                self.annotations.newest,
            )
        try:
            found = self.learner.call(self.job, "likeliest", tag, tags, RECALL)
        except FirthError as error:
            found = {"trouble": str(error)}
        self.queues.searches[tag] = found | {"seen": seen}

    def _audit(self) -> None:
        with self.lock:
            annotations, seen = self.annotations, self.annotations.newest
            rows = annotations.where(State.GIVEN, State.BULK, State.READ, State.CHECKED)
            tags = [annotations.tags[row] for row in rows]
            read = map(int, annotations.where(State.READ, State.CHECKED))
            settled = set(filter(annotations.is_confirmed, read)) | self.queues.settled
        if len(rows) > 1:
            found = self.helper.call(self.job, "doubts", rows, tags, settled)
            with self.lock:
                self.queues.doubts, self.queues.audited = {int(f.id): f for f in found}, seen

    def _draw(self, count: int) -> None:
        tickets = self.learner.call(self.job, "draw", min(count, QUEUE))
        with self.lock:
            self.queues.tickets |= tickets

    def _score(self) -> None:
        """Every untagged row, which takes long. So it waits for a pause, or for many decisions."""
        with self.lock:
            rows = self.annotations.where(State.UNTAGGED, State.SKIPPED)
            tagger = self.served.model.tagger if self.served else None
            unread = self.annotations.count(State.BULK)
        documents, tags = (tagger.documents, tagger.tags) if tagger else (0, {})
        is_due = self.estimate.is_due(documents, tags, unread)
        if self._changed.is_set() and not is_due:
            return
        scored, self._is_scored = self.learner.call(self.job, "scored", rows), True
        suggested: list[Tags] = [()] * len(self.sheet)
        scores = np.full(len(self.sheet), np.nan)
        if scored:
            scores[scored.rows] = scored.scores
            for row, own in zip(scored.rows.tolist(), scored.tags, strict=True):
                suggested[row] = own
            if is_due:
                self.estimate.add(scored.accepted)
        self.suggested, self.scores = suggested, scores
        self.scorings += 1

    def _serve(self) -> None:
        """The explorer and the API answer with the same tagger as the cards."""
        job = self.job
        path, column = (job.tagger, "") if job.tagger.exists() else (job.model, self.column)
        served = Served("review", "tagger", Path(path), False, column) if path else None
        with self.lock:
            if not self._has_ended:
                self.served = served
                self._catalogue.hold_only(served)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except FirthError as error:
            self.trouble = str(error)
        except OSError as error:
            self.trouble = cause_of(error)


def _column_of(job: Job) -> str:
    """The one that is reviewed, if the given tagger has several. One review is about one."""
    tag_map = job.reading.get("tag_map")
    if tag_map and not TagMap(tag_map).is_final:
        raise FirthError(
            f"{tag_map} renames a tag to one that it also renames, which would change the "
            "decisions too. Make those changes in the file itself."
        )
    columns = stored_columns(job.model) if job.model else []
    if columns == [""]:
        return ""
    corpus = job.as_it_came()
    found = chosen(columns, corpus) if columns else to_learn(corpus)
    if len(found) > 1:
        raise FirthError(
            "A review and its decisions are about one column. Name just one of "
            f"{', '.join(map(repr, found))} with --tag-field."
        )
    return next(iter(found), "")


def _stamps(job: Job) -> list[tuple[int, int]]:
    found = (path.stat() for path in job.paths if path.exists())
    return [(each.st_mtime_ns, each.st_size) for each in found]
