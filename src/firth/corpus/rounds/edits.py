"""What a person has done to a row since `apply` wrote it."""

import re
from collections.abc import Container
from typing import NamedTuple

from firth.corpus.columns.filled.stamps import (
    CHECKED,
    STAMP,
    Added,
    Stamp,
    cell_text,
    checksum,
    is_adopted,
    is_confirmed,
    words,
)
from firth.corpus.columns.keys import Record

_SCORE = re.compile(r"[\d.,eE%\s-]*")  # Spreadsheets round it, so only a remark there is an edit.


class Edits(NamedTuple):
    edited: bool = False
    """Whether writing the added cells again would lose something."""
    filled: str = ""
    """The tags of its tag column, if they are still firth's."""
    corrected: list[str] | None = None
    """The tags that a person has settled on in the added cells."""


def edits_of(
    record: Record, added: Added, stamp: Stamp | None, tags: str, known: Container[str]
) -> Edits:
    """`tags` are those of its tag column, and `known` those of the tagger."""
    cells = {name: cell_text(record, added, name) for name in added if name != STAMP}
    if stamp is None:
        return Edits(edited=any(cells.values()))
    is_firths = words(stamp.filled) == words(tags) and not is_adopted(stamp, record, added)
    filled = stamp.filled * is_firths
    if not any(cells.values()):  # which asks firth to decide the row again
        return Edits(filled=filled)
    checks = zip(CHECKED, stamp.checks.split("."), strict=False)
    changed = [name for name, check in checks if name in cells and checksum(cells[name]) != check]
    has_new_decision = cells.get("decision", "").lower() not in ("", stamp.decision)
    has_remark = not _SCORE.fullmatch(cells.get("score", ""))
    is_emptied = bool(stamp.filled) and not tags
    if not (changed or has_new_decision or has_remark or is_emptied or not stamp.checks):
        return Edits(filled=filled)
    own = _split(cells.get("suggested_tags", ""), known)
    # Unless it is accepted by hand, a cell with an unknown tag is as likely to hold a remark.
    is_corrected = "suggested_tags" in changed and all(tag in known for tag in own)
    is_settled = is_confirmed(stamp, record, added) or (is_corrected and not has_new_decision)
    return Edits(True, filled, own if is_settled else None)


def _split(cell: str, known: Container[str]) -> list[str]:
    """firth joins tags with semicolons. A person may use commas, and a data frame a list."""
    tags = [tag for part in cell.split(";") if (tag := part.strip())]
    others = [part.strip(" []'\"") for part in cell.replace(";", ",").split(",")]
    fits = [all(tag in known for tag in own) for own in (tags, others)]
    return others if fits == [False, True] else tags
