"""The cell in which a row records what firth wrote, so that a person's changes can be told.

`filled area: billing #3f2a1.91c07` has the decision, the tag column that it answers for, the tags
that firth put into that column, and a checksum of each of the other cells of text. Being in the
row, it lasts through sorting, and through saving in another format.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from firth.corpus.columns.cells import texts_of
from firth.corpus.columns.keys import Key, Record, folded, name_of
from firth.corpus.options import ADDED

STAMP = ADDED[-1]
CHECKED = ("suggested_tags", "why", "suggested_labels")

Added = dict[str, Key]
"""The key of each of `ADDED` that a file has, for one tag column."""

_THROUGH = " .. "  # stands between the first and the last of several tag columns
_STAMP = re.compile(r"\W*([a-z]+) ?([^:]*?)(?:: (.+))? #([0-9a-f.]+)\W*", re.DOTALL)
_WORD = re.compile(r"""[^\0\s;,|/'"\\\[\]{}()<>\uff0c\uff1b\u3001]+""")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")


class Stamp(NamedTuple):
    decision: str
    column: str = ""
    filled: str = ""
    """The tags that firth put into the column, joined by semicolons."""
    checks: str = ""
    """Of the cells of `CHECKED`, joined by full stops."""


def stamp_text(decision: str, column: str, filled: str, *checked: str) -> str:
    checks = ".".join(map(checksum, checked))
    return f"{decision}{column and ' '}{column}{filled and ': '}{filled} #{checks}"


def stamp_of(record: Record, added: Added) -> Stamp | None:
    if match := _STAMP.fullmatch(cell_text(record, added, STAMP)):
        return Stamp(*match.groups(""))
    # Tidying the stamps away must not turn firth's tags into a person's.
    if cell_text(record, added, "decision") == "filled":
        return Stamp("filled", filled=cell_text(record, added, "suggested_tags"))
    return None


def is_confirmed(stamp: Stamp, record: Record, added: Added) -> bool:
    """Whether a person has accepted the row by typing its decision."""
    decision = cell_text(record, added, "decision").lower()
    return decision != stamp.decision and decision in ("accept", "kept")


def is_adopted(stamp: Stamp, record: Record, added: Added) -> bool:
    """Whether what a person has confirmed are the tags that firth filled in."""
    shown = (words(cell_text(record, added, name)) for name in ADDED[:2])
    return is_confirmed(stamp, record, added) and words(stamp.filled) in shown


def cell_text(record: Record, added: Added, name: str) -> str:
    cell = record.get(added[name]) if name in added else ""
    return cell.strip() if type(cell) is str else "; ".join(texts_of(cell))


def added_among(keys: Iterable[Key]) -> dict[str, Added]:
    """The columns of each earlier run, under the prefix that they share."""
    by_fold = {folded(key): key for key in reversed(list(keys))}
    prefixes = (
        name[: -len(end)]
        for name in map(name_of, reversed(by_fold.values()))
        for end in (ADDED[0], STAMP)
        if f"_{folded(name)}".endswith(f"_{end}")
    )
    return {
        prefix: {name: by_fold[own] for name in ADDED if (own := folded(prefix + name)) in by_fold}
        for prefix in prefixes
    }


def column_name(keys: Sequence[Key]) -> str:
    """What a stamp calls the tag columns."""
    ends = dict.fromkeys(name_of(key).replace(":", "") for key in (*keys[:1], *keys[-1:]))
    return _THROUGH.join(ends)


def other_columns(name: str, read: Sequence[Key], keys: Sequence[Key]) -> list[Key]:
    """Those that a stamp names. None if they are just those `read`, or have been renamed."""
    if folded(name) == folded(column_name(read)):
        return []
    names, ends = [folded(column_name([key])) for key in keys], name.split(_THROUGH)
    places = [at for at, own in enumerate(names) if own in map(folded, ends)]
    return list(keys[places[0] : places[-1] + 1]) if len(places) >= len(ends) else []


@lru_cache(4096)
def words(text: str) -> tuple[str, ...]:
    """What stays of tags in any order and convention, and after a spreadsheet has saved them,
    which makes 007 a 7 and true a TRUE."""

    def saved(word: str) -> str:
        if _NUMBER.fullmatch(word):
            return f"{float(word):.15g}"
        return word.lower() if word.lower() in ("true", "false") else word

    return tuple(sorted(map(saved, _WORD.findall(unicodedata.normalize("NFC", text)))))


@lru_cache(4096)
def checksum(text: str) -> str:
    return f"{crc32(' '.join(words(text)).encode(errors='replace')) & 0xFFFFF:x}"
