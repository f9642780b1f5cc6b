"""A file that renames, merges and drops tags: an old tag and its new one on each line."""

import csv
import unicodedata

import polars as pl

from firth.corpus.lines import text_lines
from firth.errors import FirthError
from firth.options import PathLike

_HEADERS = {("old", "new"), ("from", "to"), ("old tag", "new tag"), ("tag", "new tag")}


class TagMap:
    """Every tag is looked up once, so two tags can be swapped."""

    def __init__(self, path: PathLike) -> None:
        self._new: dict[str, list[str]] = {}
        for old, new in _pairs(path):
            self._new.setdefault(old, []).extend([new] if new else [])
        if not self._new:
            raise FirthError(f"{path} is empty. Each line needs an old tag and its new one.")
        self._spellings = {old.casefold(): old for old in self._new}
        self.unused = dict.fromkeys(self._new)

    def __call__(self, tag: str) -> list[str]:
        """Letter case matters only where the file has a tag in several."""
        old = tag if tag in self._new else self._spellings.get(tag.casefold())
        if old is None:
            return [tag]
        self.unused.pop(old, None)
        return self._new[old]

    @property
    def is_final(self) -> bool:
        """Whether applying it a second time changes nothing."""
        return all(self(tag) == [tag] for tags in self._new.values() for tag in tags)

    def removed(self, tags: list[str]) -> list[str]:
        """Those of the tags that no document has once this is applied."""
        given = {tag for own in self._new.values() for tag in own}
        return [tag for tag in tags if tag not in given and tag not in self(tag)]

    def applied(self, tags: pl.Series) -> pl.Series:
        rows = [list(dict.fromkeys(n for tag in row for n in self(tag))) for row in tags.to_list()]
        return pl.Series(tags.name, rows, tags.dtype)


def _pairs(path: PathLike) -> list[tuple[str, str]]:
    lines = [unicodedata.normalize("NFC", line) for line in text_lines(path)]

    def rows_by(delimiter: str) -> list[list[str]]:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]

    try:
        rows = max(map(rows_by, "\t;,"), key=lambda rows: sum(len(row) > 1 for row in rows))
    except csv.Error as error:
        raise FirthError(f"{path} is not a table of old and new tags: {error}.") from error
    heads = [tuple(cell.casefold().replace("_", " ") for cell in row[:2]) for row in rows]
    first = next((at + 1 for at, head in enumerate(heads) if {head, head[::-1]} & _HEADERS), 0)
    if first and heads[first - 1] not in _HEADERS:
        rows = [row[1::-1] + row[2:] for row in rows]
    pairs = []
    for number, row in enumerate(rows[first:], first + 1):
        if not any(row):
            continue
        if len(row) < 2 or not row[0] or any(row[2:]):
            raise FirthError(
                f"{path}, line {number}: a line needs an old tag, a comma or a tab, and the new "
                "tag. To drop a tag, leave the new one empty and keep the comma."
            )
        pairs.append((row[0], row[1]))
    return pairs
