"""A job's themes: found by the helper, changed by a person, and kept in the job's folder."""

import json
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from firth.errors import FirthError
from firth.labels.themes import Theme
from firth.storage import atomic_file
from firth.tagging.themes import editing
from firth.web.review.annotations import State
from firth.web.review.session import Session

_MOST_UNDONE = 10
_NONE_SOUGHT = {"themes": [], "are_new": False, "among": []}


class ThemeList:
    """A theme's ids are its rows' positions. Hold the session's lock."""

    def __init__(self, session: Session) -> None:
        self._session, self._task = session, session.tasks["themes"]
        self._path = session.job.folder / "themes.json"
        try:
            kept = json.loads(self._path.read_bytes())
        except (OSError, ValueError):  # they can be found again
            kept = {}
        self._versions: list[dict[str, Any]] = kept.get("versions", [])
        """The list after each change, with the rows that it was sought `among`."""
        if self._versions and kept["stamp"] != session.stamp:
            self._follow(kept["texts"])

    @property
    def themes(self) -> list[Theme]:
        listed = self._latest["themes"]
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
            "were_sought": bool(self._versions),
            "are_new": self._latest["are_new"],
            "among": len(self._latest["among"]),
            "can_undo": len(self._versions) > 1,
            "is_working": self._task.is_working,
            "trouble": self._task.trouble * (not self._task.is_working),
        }

    def find(self, count: int | None, only_new: bool) -> None:
        rows = self._session.annotations.where(State.UNTAGGED, State.SKIPPED)
        if not len(rows):
            raise FirthError("Every row has tags, and themes are sought among those with none.")
        keep = partial(self._keep, are_new=only_new, among=list(map(str, rows)))
        self._later(keep, "themes", rows, count, only_new)

    def split(self, name: str) -> None:
        self._check([name])
        self._later(self._keep, "split", self.themes, name)

    def rename(self, names: dict[str, str]) -> None:
        self._check(list(names))
        self._keep(editing.renamed(self.themes, names))

    def undo(self) -> None:
        self._check([])
        self._save(self._versions[:-1] or self._versions)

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

    @property
    def _latest(self) -> dict[str, Any]:
        return self._versions[-1] if self._versions else _NONE_SOUGHT

    def _follow(self, texts: list[str]) -> None:
        """The file was saved again, so each row is found by its text, wherever that now is."""
        places = defaultdict[str, deque[str]](deque)
        for row, text in enumerate(self._session.sheet.fingerprints):
            places[text].append(str(row))
        now = {str(row): places[text].popleft() for row, text in enumerate(texts) if places[text]}

        def moved(ids: list[str]) -> list[str]:
            return [now[id] for id in ids if id in now]

        for version in self._versions:
            found = ((each, moved(each["ids"])) for each in version["themes"])
            version["themes"] = [
                each | {"ids": ids, "size": len(ids)} for each, ids in found if ids
            ]
            version["among"] = moved(version["among"])
        # This is not saved until the next change, so a wrong choice of columns loses nothing.
        self._versions = [each for each in self._versions if each["among"]]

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

    def _keep(self, themes: list[Theme], **changes: object) -> None:
        self._task.trouble = ""
        version = self._latest | changes | {"themes": list(map(asdict, themes))}
        self._save([*self._versions[-_MOST_UNDONE:], version])

    def _save(self, versions: list[dict[str, Any]]) -> None:
        session, self._versions = self._session, versions
        kept = {"stamp": session.stamp, "texts": session.sheet.fingerprints, "versions": versions}
        with atomic_file(self._path) as temporary:
            temporary.write_text(json.dumps(kept))
