"""People's decisions on documents, as a log in an SQLite file. Rows are only ever added."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from firth.errors import FirthError
from firth.options import PathLike

_APPLICATION_ID, _VERSION = 0x66727468, 1  # "frth"
_SCHEMA = """CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    action TEXT NOT NULL,  -- tag, skip or undo
    id TEXT,               -- null for a document that is known only by its title and text
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    fields TEXT NOT NULL,  -- a JSON list of NAME=VALUE
    tags TEXT NOT NULL,    -- a JSON list
    undoes INTEGER,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)"""
_COLUMNS = "action, id, title, text, fields, tags, undoes"

Key = tuple[str | None, str, str, tuple[str, ...]]
"""A document's id, title, text and feature fields. An id alone may stand for several texts."""


class Decision(NamedTuple):
    action: Literal["tag", "skip", "undo"]
    id: str | None = None
    title: str = ""
    text: str = ""
    fields: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    undoes: int | None = None

    @property
    def key(self) -> Key:
        return self.id, self.title, self.text, self.fields


class DecisionLog:
    """Several processes may share the file. One object must not be used by two threads at once."""

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        self._read: dict[int, Decision] = {}
        if not (create or self.path.is_file()):
            raise FirthError(f"{path}: there is no such file of decisions. Check the path.")
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction(writes=create) as database:
            if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(_SCHEMA)
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {_VERSION}")
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise FirthError(f"{path} is not a file of firth's decisions. Name another.")
            if database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise FirthError(f"{path} is of a newer version. Upgrade firth to open it.")

    def add(self, decisions: Iterable[Decision]) -> list[int]:
        """Return their numbers, once all of them are on disk."""
        insert = f"INSERT INTO decisions ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        rows = [(*d[:4], json.dumps(d.fields), json.dumps(d.tags), d.undoes) for d in decisions]
        with self._transaction(writes=True) as database:
            return [database.execute(insert, row).lastrowid or 0 for row in rows]

    def all(self) -> dict[int, Decision]:
        """By their rising numbers."""
        select = f"SELECT number, {_COLUMNS} FROM decisions WHERE number > ? ORDER BY number"
        with self._transaction(writes=False) as database:
            for row in database.execute(select, [next(reversed(self._read), 0)]):
                number, action, id, title, text, fields, tags, undoes = row
                lists = tuple(json.loads(fields)), tuple(json.loads(tags))
                self._read[number] = Decision(action, id, title, text, *lists, undoes)
        return self._read

    def standing(self) -> dict[Key, Decision]:
        """Each document's latest decision that was not undone. A skip takes no tags away."""
        decisions, found = self.all(), dict[Key, Decision]()
        undone = {each.undoes for each in decisions.values()}
        for number, each in decisions.items():
            replaces = each.action == "tag" or (each.action == "skip" and each.key not in found)
            if replaces and number not in undone:
                found.pop(each.key, None)  # so that they stand in the order of their making
                found[each.key] = each
        return found

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=10)) as database, database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield database
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise FirthError(
                f"{self.path} can't be used for decisions: {error}. Check the path and the disk."
            ) from error
