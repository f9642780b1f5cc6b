"""A log of decisions in an SQLite file. Rows are only ever added."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Any, Literal, NamedTuple

from firth.corpus.decisions.tickets import Ticket, latest_draw
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.runtime.printable import counted

_APPLICATION_ID, _VERSION = 0x66727468, 3  # "frth"
# What turns a file of each version into the next. An empty file has version 0.
_UPGRADES = (
    """CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    action TEXT NOT NULL,  -- tag, skip or undo
    id TEXT,               -- null for a document that is known only by its title and text
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    fields TEXT NOT NULL,  -- a JSON list of NAME=VALUE
    tags TEXT NOT NULL,    -- a JSON list
    undoes INTEGER,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)""",
    "ALTER TABLE decisions ADD COLUMN seen TEXT",
    """ALTER TABLE decisions ADD COLUMN origin TEXT NOT NULL DEFAULT 'picked';
    ALTER TABLE decisions ADD COLUMN ticket TEXT NOT NULL DEFAULT '';
    ALTER TABLE decisions ADD COLUMN tag_column TEXT NOT NULL DEFAULT ''""",
)
_WAIT_SECONDS = 5  # for a lock; a page gives up on its request after 10
_CAUSES = {
    "SQLITE_BUSY": "another program has locked it. Close that program, and try again",
    "SQLITE_FULL": "the disk is full. Free some space, and try again",
    "SQLITE_READONLY": "it can't be written. Check its permissions, and its folder's",
}

DocumentKey = tuple[str | None, str, str, tuple[str, ...]]
"""A document's id, title, text and feature fields. An id alone may stand for several texts."""


class UnusableLog(FirthError):
    """Its `cause` names no path, so a server can pass it on."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} can't be used for decisions: {cause}.")
        self.cause = cause


class Conflict(FirthError):
    """Nothing was saved, since the documents with these `keys` have been decided meanwhile."""

    def __init__(self, keys: list[DocumentKey]) -> None:
        super().__init__(f"{counted(len(keys), 'row')} changed meanwhile. Look again, then decide.")
        self.keys = keys


class Decision(NamedTuple):
    action: Literal["tag", "skip", "undo"]
    id: str | None = None
    title: str = ""
    text: str = ""
    fields: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    undoes: int | None = None
    seen: tuple[str, ...] | None = None
    """The tags that the row had in its file at the time, if that is known."""
    time: str = ""
    """In UTC. The log sets it, and the number."""
    number: int = 0
    origin: Literal["picked", "random", "bulk"] = "picked"
    """Whether a person read the row after it was picked, or drawn; or tagged many at once."""
    ticket: str = ""
    """For "random", the one that `Tagger.next` gave the row. A skip needs it too."""
    tag_column: str = ""
    """The one that it is about, if that is known."""

    @property
    def key(self) -> DocumentKey:
        return self.id, self.title, self.text, self.fields

    @property
    def answer(self) -> tuple[str, ...]:
        """The tags that it gives its document."""
        return self.tags or (NO_TAG,)

    @property
    def timestamp(self) -> float:
        return datetime.fromisoformat(self.time).replace(tzinfo=UTC).timestamp()


class DecisionLog:
    """Several processes may share the file, and several threads one object.

    A sync client may put another copy in the file's place. A log that may `create` the file then
    writes back what it had seen there, and says so in `notice`.
    """

    def __init__(self, path: PathLike, *, create: bool = False) -> None:
        self.path, self.notice = Path(path).expanduser(), ""
        self._writes, self._lock = create, RLock()
        self._read: dict[int, Decision] = {}
        self._renumbered: dict[int, int] = {}
        self._newest: dict[DocumentKey, int] = {}
        self._indexed = 0  # How many of `_read` are in `_newest`.
        if not (create or self.path.is_file()):
            raise FirthError(f"{path}: there is no such file of decisions. Check the path.")
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.add([])
        self.all()

    def add(
        self, decisions: Iterable[Decision], if_newest: Mapping[DocumentKey, int] | None = None
    ) -> list[int]:
        """Return their numbers, once all of them are on disk.

        Raises Conflict, and adds none, unless `newest` still gives the numbers in `if_newest`.
        """
        now = datetime.now(UTC).replace(tzinfo=None).isoformat(" ", "milliseconds")
        with self._lock:
            with self._transaction(writes=True) as database:
                if not self._catch_up(database):
                    self._write_back(database)
                self._index()
                if changed := [
                    key
                    for key, number in (if_newest or {}).items()
                    if self._newest.get(key, 0) != self._renumbered.get(number, number)
                ]:
                    raise Conflict(changed)
                added = [_insert(database, each._replace(time=now)) for each in decisions]
            self._read |= {each.number: each for each in added}
        return [each.number for each in added]

    def all(self) -> dict[int, Decision]:
        """By their rising numbers."""
        with self._lock:
            with self._transaction(writes=False) as database:
                is_whole = self._catch_up(database)
                if not (is_whole or self._writes):
                    self._read, self._indexed = _rows_from(database, 0), 0
            if self._writes and not is_whole:
                self.add([])
            return self._read

    def numbered(self, number: int) -> Decision | None:
        """The one that `add` gave this number, also if it has been written back since."""
        return self.all().get(self._renumbered.get(number, number))

    def standing(self) -> dict[DocumentKey, Decision]:
        """Each document's latest decision that was not undone. A skip takes no tags away."""
        return standing_among(self.all())

    def newest(self) -> Mapping[DocumentKey, int]:
        """The number of each document's last decision, skip or undo. One with none counts as 0."""
        with self._lock:
            self.all()
            self._index()
            return self._newest

    def _index(self) -> None:
        if not self._indexed:
            self._newest = {}
        for each in islice(self._read.values(), self._indexed, None):
            self._newest[self._read.get(each.undoes or 0, each).key] = each.number
        self._indexed = len(self._read)

    def _catch_up(self, database: sqlite3.Connection) -> bool:
        """Read the new rows. False if this is not the file that the others came from."""
        last = next(reversed(self._read), 0)
        rows = _rows_from(database, last)
        if rows.get(last) != self._read.get(last):
            return False
        self._read |= rows
        return True

    def _write_back(self, database: sqlite3.Connection) -> None:
        rows = _rows_from(database, 0)
        present = {each._replace(number=0): number for number, each in rows.items()}
        numbers, size = dict[int, int](), len(rows)
        # A page may still hold one of the old numbers, so none of them is given out again.
        free = 1 + max([*rows, *self._read])
        for old, each in self._read.items():
            each = each._replace(undoes=numbers.get(each.undoes or 0), number=0)
            if each not in present:
                rows[free] = _insert(database, each._replace(number=free))
                present[each], free = free, free + 1
            numbers[old] = present[each]
        database.commit()
        database.execute("BEGIN IMMEDIATE")
        earlier = {first: numbers[last] for first, last in self._renumbered.items()}
        self._read, self._renumbered, self._indexed = rows, numbers | earlier, 0
        self._catch_up(database)
        self.notice = (
            f"Another program replaced or removed {self.path.name}, perhaps a sync client. "
            f"firth wrote back the {counted(len(rows) - size, 'decision')} "
            "that it lacked. Keep the file outside a synced folder."
        )
        warn(self.notice)

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode={'rwc' if self._writes else 'rw'}"
        try:
            with closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True)) as database, database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                version = self._version(database)
                if writes and version < _VERSION:
                    for statement in ";".join(_UPGRADES[version:]).split(";"):
                        database.execute(statement)
                    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    database.execute(f"PRAGMA user_version = {_VERSION}")
                yield database
        except (sqlite3.Error, json.JSONDecodeError) as error:
            name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            cause = _CAUSES.get(name, f"{error}. Check the path and the disk")
            raise UnusableLog(self.path, cause) from error

    def _version(self, database: sqlite3.Connection) -> int:
        if self._writes and _is_empty(database):
            return 0
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise FirthError(f"{self.path} is not a file of firth's decisions. Name another.")
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            raise FirthError(f"{self.path} is of a newer version. Upgrade firth to open it.")
        return version


def standing_among(decisions: dict[int, Decision]) -> dict[DocumentKey, Decision]:
    undone, found = {each.undoes for each in decisions.values()}, dict[DocumentKey, Decision]()
    for number, each in decisions.items():
        replaces = each.action == "tag" or (each.action == "skip" and each.key not in found)
        if replaces and number not in undone:
            found.pop(each.key, None)  # so that they stand in the order of their making
            found[each.key] = each
    return found


def drawn_among(decisions: dict[int, Decision]) -> list[tuple[Ticket, Decision]]:
    """Those on the rows of the latest random draw, skips included, that were not undone."""
    undone = {each.undoes for each in decisions.values()}
    drawn = [
        (ticket, each)
        for each in decisions.values()
        if each.origin == "random" and each.number not in undone
        if (ticket := Ticket.parse(each.ticket))
    ]
    latest = latest_draw(ticket for ticket, _ in drawn)
    return [pair for pair in drawn if pair[0].draw == latest]


def _is_empty(database: sqlite3.Connection) -> bool:
    return not database.execute("SELECT 1 FROM sqlite_master").fetchone()


def _rows_from(database: sqlite3.Connection, first: int) -> dict[int, Decision]:
    if _is_empty(database):
        return {}
    cursor = database.execute("SELECT * FROM decisions WHERE number >= ? ORDER BY number", [first])
    names, found = [column[0] for column in cursor.description], {}
    for values in cursor:
        row = dict(zip(names, values, strict=True))
        lists = {n: tuple(json.loads(row[n])) for n in ("fields", "tags", "seen") if row.get(n)}
        own: Any = {
            name: value for name, value in (row | lists).items() if name in Decision._fields
        }
        found[row["number"]] = Decision(**own)
    return found


def _insert(database: sqlite3.Connection, decision: Decision) -> Decision:
    """Return it with its number."""
    row = decision._asdict() | {"number": decision.number or None}
    values = [json.dumps(value) if isinstance(value, tuple) else value for value in row.values()]
    insert = f"INSERT INTO decisions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return decision._replace(number=database.execute(insert, values).lastrowid or 0)
