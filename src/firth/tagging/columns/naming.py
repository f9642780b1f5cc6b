"""The tags of several columns under one set of names."""

from collections import Counter
from collections.abc import Mapping

from firth.errors import FirthError
from firth.tagging.columns.choosing import quoted
from firth.tagging.method import TagSet
from firth.tagging.naming import id_among, lacking


class TagNames:
    """A tag goes by its id, or by COLUMN=ID if another column has it too."""

    def __init__(self, columns: Mapping[str, TagSet]) -> None:
        self._columns = columns
        self._uses = Counter(id for tags in columns.values() for id in tags.names)

    def of(self, column: str, id: str) -> str:
        return id if self._uses[id] == 1 else f"{column}={id}"

    def find(self, typed: str) -> tuple[str, str]:
        """The column and the id that a user means."""
        found = [
            (column, id)
            for column, tags in self._columns.items()
            if (id := id_among(tags.index, tags.labels, typed.removeprefix(f"{column}=")))
        ]
        if not found:
            raise lacking(f"The model has no tag {typed!r}.", typed, self._uses)
        if len(found) > 1:
            names = quoted(map("=".join, found))
            raise FirthError(f"Several columns have the tag {typed!r}. Give one of {names}.")
        return found[0]
