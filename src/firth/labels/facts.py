"""What every reader yields: single facts about ids, and the columns that state them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from firth.errors import FirthError

Kind = Literal[
    "id", "name", "alternative", "notation", "broader", "description", "scheme", "deprecated",
    "successor",
]  # fmt: skip
LINKS = ("broader", "scheme", "successor")
"""The kinds whose value is an id. A collection or a class counts as a scheme."""


class Fact(NamedTuple):
    """One thing that is known of an id. The kind "id" says only that it exists."""

    id: str
    kind: Kind
    value: str = ""
    language: str = ""


_HEADINGS: dict[Kind, str] = {
    "id": "uri|id|tag",
    "name": "(?:pref_?)?label|name",
    "alternative": "alt_?labels?|synonyms?",
    "notation": "notation",
    "broader": "broader|parent",
    "description": "description|definition",
    "scheme": "(?:in_?)?scheme",
    "deprecated": "deprecated",
    "successor": "(?:is_?)?replaced_?by|successor",
}
_LANGUAGE = "(?:_(?!(?:id|uri|url|old|new|raw|key|num|txt)$)([a-z]{2,3}(?:_[a-z0-9]{2,8})*))?"
_BRACKETED = re.compile(r"<[^<>\s]+>")


@lru_cache
def column_of(heading: str) -> tuple[Kind, str] | None:
    """The kind and language of a column such as `label_en`; None for one that means nothing."""
    folded = re.sub(r"[\s@-]+", "_", heading.strip().lower())
    for kind, pattern in _HEADINGS.items():
        if match := re.fullmatch(f"(?:{pattern}){_LANGUAGE}", folded):
            return kind, (match[1] or "").replace("_", "-")
    return None


def clean_id(text: str) -> str:
    """As documents' tags are read: trimmed, in NFC, and without Annif's angle brackets."""
    text = unicodedata.normalize("NFC", text.strip())
    return text[1:-1] if _BRACKETED.fullmatch(text) else text


def clean_name(text: str) -> str:
    """Exports with fields of a fixed width pad them with NULs."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def given_facts(given: Mapping[str, Any] | Iterable[str]) -> Iterator[Fact]:
    """The facts in what a caller passed to `Labels`."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise FirthError(f"labels is {given!r}; give a dict, a list of tags, or read a file.")
    pairs = given.items() if isinstance(given, Mapping) else ((tag, tag) for tag in given)
    for id, entry in pairs:
        if not isinstance(id, str) or not id.strip():
            raise FirthError(f"labels has the id {id!r}; each must be a string with some text.")
        yield Fact(id, "id")
        for heading, cell in (entry if isinstance(entry, Mapping) else {"label": entry}).items():
            column = column_of(str(heading))
            values = cell if isinstance(cell, list | tuple) else [] if cell is None else [cell]
            if column is None or not all(isinstance(value, str) for value in values):
                raise FirthError(
                    f"labels has {heading!r}: {cell!r} for {id!r}. Give strings under label, "
                    "label_LANGUAGE, alt_label, notation, broader, description, scheme, "
                    "deprecated or replaced_by."
                )
            yield from (Fact(id, column[0], value, column[1]) for value in values)


def reached(starts: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    """These ids, and all that any number of steps lead to. Links may run in a circle."""
    found, waiting = set(), list(starts)
    while waiting:
        if (id := waiting.pop()) not in found:
            found.add(id)
            waiting += step(id)
    return found
