"""The models being served, by name, each following its file."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import Any

from starlette.exceptions import HTTPException

from firth import storage
from firth.counts import Counts
from firth.counts.counts import in_memory
from firth.errors import FirthError
from firth.models import kind_of
from firth.tagging.stored import stored_columns
from firth.vectors import Vectors
from firth.web.models.suggester import Suggester
from firth.web.models.summaries import Summary, summary_of

KINDS = ("tagger", "vectors", "counts")
POLL_SECONDS = 0.5

log = logging.getLogger("firth.web")

Stamp = tuple[tuple[int, ...], ...]


@dataclass(eq=False)
class Served:
    """A request takes `model` once and keeps it, so swapping it disturbs no request."""

    id: str
    kind: str
    path: Path
    quotes: bool
    """Whether explanations may quote training documents."""
    column: str = ""
    """A tagger of several columns is served as one for each."""

    def __post_init__(self) -> None:
        self._seen = self._tried = _stamp(self.path)
        self.model = _load(self)
        self.modified = _modified(self._seen)
        self.stale = False
        self._summary: tuple[Any, Summary] | None = None

    @property
    def summary(self) -> Summary:
        """Made when it is first asked for, which in a review may be never."""
        model, made = self.model, self._summary
        if made is None or made[0] is not model:
            made = self._summary = model, summary_of(getattr(model, "tagger", model))
        return made[1]

    def refresh(self) -> None:
        """Load the file if it has changed, and has then stayed the same since the last call."""
        stamp, before = _stamp(self.path), self._seen
        self._seen = stamp
        if stamp != before or stamp == self._tried:
            return
        try:
            model = _load(self)
        except Exception as error:  # whatever is wrong with the new file, the old model serves on
            self._tried, self.stale = stamp, True
            log.warning("%s still serves its earlier model. %s", self.id, error)
            return
        if _stamp(self.path) == stamp:
            self.model, self.modified = model, _modified(stamp)
            self._tried, self.stale = stamp, False
            log.info("Reloaded %s from %s.", self.id, self.path)


class Catalogue:
    """Loads the models at `paths`, and those in any folder among them."""

    def __init__(self, paths: Sequence[Path], *, quotes: bool = False) -> None:
        found = {file.absolute(): kind for path in paths for file, kind in _models_at(path)}
        self._served: dict[tuple[str, str], Served] = {}
        for kind in KINDS:
            parts = [
                (file, column)
                for file in found
                if found[file] == kind
                for column in (stored_columns(file) if kind == "tagger" else [""])
            ]
            for name, (file, column) in zip(_names(parts), parts, strict=True):
                self._served[kind, name] = Served(name, kind, file, quotes, column)

    def __iter__(self) -> Iterator[Served]:
        return iter(self._served.values())

    def hold_only(self, served: Served | None) -> None:
        """For a review, whose tagger is a new one after each round."""
        self._served = {(served.kind, served.id): served} if served else {}

    def find(self, kind: str, name: str) -> Served:
        if served := self._served.get((kind, name)):
            return served
        others = ", ".join(served.id for served in self if served.kind == kind) or "none"
        raise HTTPException(404, f"No {kind} named {name[:80]!r}. This server has: {others}.")

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Follow the files until the block ends."""
        ended = Event()

        def watch() -> None:
            while not ended.wait(POLL_SECONDS):
                for served in self:
                    served.refresh()

        Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _models_at(path: Path) -> list[tuple[Path, str]]:
    """The model at `path`, or those that firth saved in that folder."""
    kind = kind_of(path)
    if kind == "counts" or not path.is_dir():
        return [(path, kind if kind in KINDS else "vectors")]
    kinds = {file: storage.stored_kind(file) for file in sorted(path.glob("[!.]*"))}
    if models := [(file, str(held)) for file, held in kinds.items() if held in KINDS]:
        return models
    raise FirthError(f"{path} holds no tagger, counts or vectors. Name a model, or its folder.")


def _names(parts: Sequence[tuple[Path, str]]) -> list[str]:
    """Each file's stem and column, after its folder's name where stems repeat, fit for a URL."""
    stems = Counter(file.stem for file in dict(parts))
    names: list[str] = []
    for file, column in parts:
        stem = file.stem if stems[file.stem] == 1 else f"{file.parent.name}-{file.stem}"
        plain = re.sub(r"[^\w.-]+", "-", f"{stem} {column}").strip("-.") or "model"
        numbered = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        names.append(next(name for name in numbered if name not in names))
    return names


def _load(served: Served) -> Any:
    """The whole model, so that nothing is read from the path again."""
    kind, path = served.kind, served.path
    if kind == "tagger":
        return Suggester(path, served.quotes, served.column)
    return in_memory(Counts.load(path)) if kind == "counts" else Vectors.load(path)


def _stamp(path: Path) -> Stamp:
    """What changes when a file, or any file in a folder, is written or replaced."""
    try:
        found = [file.stat() for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    except OSError:
        return ()
    return tuple((each.st_mtime_ns, each.st_ctime_ns, each.st_ino, each.st_size) for each in found)


def _modified(stamp: Stamp) -> datetime:
    return datetime.fromtimestamp(max((each[0] for each in stamp), default=0) / 1e9, UTC)
