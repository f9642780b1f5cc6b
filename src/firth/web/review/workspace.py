"""The work folder: the jobs that it keeps, and the one that is open."""

import filecmp
import re
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any

from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.runtime.parallel import thread_count
from firth.storage import check_output
from firth.web.models.catalogue import Catalogue
from firth.web.options import ReviewOptions
from firth.web.review.job import SETTINGS, Job
from firth.web.review.session import Session

_COLUMNS = "text_field", "title_field", "tag_field", "id_field", "sheet"
_NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]')


class Workspace:
    def __init__(self, options: ReviewOptions, reading: ReadOptions, model: Path | None) -> None:
        """These flags hold for every job that is opened."""
        beside = reading.decisions and f"{reading.decisions}-work"
        self.folder = Path(options.work or beside or "firth-work").expanduser().absolute()
        self.options, self.catalogue = options, Catalogue([])
        self.job: Job | None = None
        self.session: Session | None = None
        self.refusal = ""
        """Why the job has no session, unless it is still being opened."""
        self._lock = RLock()
        usual = vars(ReadOptions())
        self._reading = {n: _stored(v) for n, v in vars(reading).items() if v != usual[n]}
        flags = {
            "decisions": self._reading.pop("decisions", None),
            "model": model,
            "labels": options.labels,
            "label_language": options.label_language,
            "encoder": options.encoder,
            "precision": options.precision != Job.precision and options.precision,
        }
        self._flags = {name: _stored(value) for name, value in flags.items() if value}

    def jobs(self) -> list[Job]:
        """The one that was worked on last comes first."""
        found = []
        for file in self.folder.glob(f"*/{SETTINGS}"):
            with suppress(FirthError):
                found.append(Job.load(file.parent))
        return sorted(found, key=changed_at, reverse=True)

    def open_inputs(self, inputs: list[str]) -> None:
        """Go on with the earlier work on these, or begin. Bad arguments leave nothing behind."""
        paths = [Path(each).expanduser().absolute() for each in inputs]
        earlier = (job for job in self.jobs() if job.paths == paths and self._fits(job))
        kept = next(earlier, None) or Job(self._new_folder(paths[0]), list(map(str, paths)))
        job = replace(kept, reading=kept.reading | self._reading, **self._flags)
        for output in (job.log, job.tagger):
            check_output(output, [*paths, *filter(None, [job.model])])
        if job != kept:
            job.tagger.unlink(missing_ok=True)
        self.open(job)
        if self.refusal:
            raise FirthError(self.refusal)

    def open_upload(self, name: str, upload: Path) -> None:
        """The file `upload` is moved into a new job, unless an earlier one has the same."""
        name = _NOT_IN_NAMES.sub("_", name).strip(" .")[-100:] or "file"
        with self._lock:
            for job in self.jobs():
                [path, *others] = job.paths
                is_alike = path.name == name and not others and path.is_file()
                if is_alike and filecmp.cmp(path, upload, shallow=False):
                    return self.open(job)
            flags = {name: own for name, own in self._flags.items() if name != "decisions"}
            job = Job(self._new_folder(Path(name)), [f"input/{name}"], self._reading, **flags)
            job.paths[0].parent.mkdir(parents=True)
            upload.replace(job.paths[0])
            job.save()
            return self.open(job)

    def open_named(self, name: str) -> None:
        if not (found := [job for job in self.jobs() if job.folder.name == name]):
            raise FirthError("That work is no longer in the folder. Open its file again.")
        self.open(found[0])

    def read_as(self, changes: dict[str, Any]) -> None:
        """Decisions are about the columns that they were made on, so others begin a new job."""
        with self._lock:
            if not (job := self.session.job if self.session else self.job):
                raise FirthError("Open a file first.")
            reading = {name: own for name, own in (job.reading | changes).items() if own}
            ReadOptions(**reading)
            if self.session and self.session.annotations.steps:
                inputs, folder = list(map(str, job.paths)), self._new_folder(job.paths[0])
                job = replace(job, folder=folder, inputs=inputs, decisions=Job.decisions)
                job = replace(job, renames={}, sample=0)
            job = replace(job, reading=reading, several=None)
            self.close()
            job.tagger.unlink(missing_ok=True)
            job.save()
            self.open(job)

    def open(self, job: Job) -> None:
        """A file that can't be read is open too, so that its columns can be chosen."""
        with self._lock:
            self.close()
            threads = self.options.threads or max(1, thread_count(None) - 1)
            self.job, self.session, self.refusal = job, None, ""
            try:
                self.session = Session(job, self.catalogue, threads)
            except FirthError as error:
                self.refusal = str(error)

    def current(self) -> Session | None:
        """A file that has been saved again since it was read is read again."""
        if (session := self.session) and session.is_stale():
            with self._lock:
                if session is self.session:
                    self.open(session.job)
        return self.session

    def close(self) -> None:
        if self.session:
            self.session.close()

    def _fits(self, job: Job) -> bool:
        """Whether the flags ask for the same decisions, about the same columns."""
        given = {name: self._reading[name] for name in _COLUMNS if name in self._reading}
        agree = all(job.reading.get(name) == value for name, value in given.items())
        return agree and job.decisions == self._flags.get("decisions", job.decisions)

    def _new_folder(self, source: Path) -> Path:
        stem = _NOT_IN_NAMES.sub("_", source.stem).strip(" .")[:50] or "work"
        folders = (self.folder / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
        return next(folder for folder in folders if not folder.exists())


def changed_at(job: Job) -> float:
    return max(file.stat().st_mtime for file in (job.folder / SETTINGS, job.log) if file.exists())


def _stored(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value.expanduser().absolute())
    return list(value) if isinstance(value, tuple) else value
