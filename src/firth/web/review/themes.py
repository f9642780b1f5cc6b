"""A job's themes: found by the helper, changed by a person, and kept in the job's folder."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from firth.errors import FirthError
from firth.labels.themes import Theme
from firth.storage import atomic_file
from firth.tagging.themes import editing
from firth.web.review.annotations import State
from firth.web.review.session import Session

_MOST_UNDONE = 10


class ThemeList:
    """A theme's ids are its rows' positions. Hold the session's lock."""

    def __init__(self, session: Session) -> None:
        self._session, self._task = session, session.tasks["themes"]
        self._path = session.job.folder / "themes.json"
        try:
            kept = json.loads(self._path.read_bytes())
        except (OSError, ValueError):  # they can be found again
            kept = {}
        self._kept: dict[str, Any] = kept if kept.get("stamp") == session.stamp else {}

    @property
    def themes(self) -> list[Theme]:
        listed = self._kept.get("lists", [[]])[-1]
        return [
            Theme(**{name: tuple(own) if type(own) is list else own for name, own in each.items()})  # type: ignore[arg-type]
            for each in listed
        ]

    def shown(self) -> dict[str, Any]:
        states = self._session.annotations.states
        themes = [
            vars(each) | {"ids": None, "is_tag": bool(states[int(each.ids[0])] > State.SKIPPED)}
            for each in self.themes
        ]
        return {
            "themes": themes,
            "were_sought": bool(self._kept),
            "are_new": self._kept.get("are_new", False),
            "among": self._kept.get("among", 0),
            "can_undo": len(self._kept.get("lists", ())) > 1,
            "is_working": self._task.is_working,
            "trouble": self._task.trouble * (not self._task.is_working),
        }

    def find(self, count: int | None, only_new: bool) -> None:
        rows = self._session.annotations.where(State.UNTAGGED, State.SKIPPED)
        if not len(rows):
            raise FirthError("Every row has tags, and themes are sought among those with none.")

        def keep(found: list[Theme]) -> None:
            self._kept = {"are_new": only_new, "among": len(rows), "lists": []}
            self._keep(found)

        self._later(keep, "themes", rows, count, only_new)

    def split(self, name: str) -> None:
        self._check([name])
        self._later(self._keep, "split", self.themes, name)

    def rename(self, names: dict[str, str]) -> None:
        self._check(list(names))
        self._keep(editing.renamed(self.themes, names))

    def undo(self) -> None:
        self._check([])
        self._save(lists=self._kept.get("lists", [[]])[:-1] or self._kept.get("lists", [[]]))

    def make_tags(self, names: list[str], share: float) -> int:
        """Their most typical rows are tagged in bulk, if those still have no tags."""
        self._check(names)
        session, tags = self._session, dict[int, list[str]]()
        rows = session.sheet.by_position()
        for theme in self.themes:
            if theme.name in names:
                tag = session.spelled(theme.name)
                seeds = map(int, editing.seeds(theme, rows, share))
                tags |= {
                    row: [tag] for row in seeds if session.annotations.states[row] <= State.SKIPPED
                }
        if tags and session.save(tags, session.annotations.newest, "bulk") is None:
            raise FirthError("Some of these rows have just been decided elsewhere. Try again.")
        return len(tags)

    def _check(self, names: list[str]) -> None:
        if self._task.is_working:
            raise FirthError("The themes are still being worked on. Try again in a moment.")
        if not {each.name for each in self.themes}.issuperset(names):
            raise FirthError("Another tab has changed the themes. Here they are now.")

    def _later(self, keep: Callable[[list[Theme]], None], method: str, *arguments: object) -> None:
        def work() -> None:
            found = self._session.helper.call(self._session.job, method, *arguments)
            with self._session.lock:
                keep(found)

        self._task.start(object(), work)

    def _keep(self, themes: list[Theme]) -> None:
        self._task.trouble = ""
        self._save(lists=[*self._kept["lists"][-_MOST_UNDONE:], list(map(asdict, themes))])

    def _save(self, **changes: Any) -> None:
        self._kept |= changes | {"stamp": self._session.stamp}
        with atomic_file(self._path) as temporary:
            temporary.write_text(json.dumps(self._kept))
