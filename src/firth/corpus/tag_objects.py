"""Tags that are written as objects, as Annif, spaCy, Label Studio and many APIs do."""

from collections.abc import Mapping
from typing import Any

from firth.corpus.cells import as_text, is_blank, is_list
from firth.corpus.context import BadRow
from firth.corpus.keys import folded
from firth.corpus.marks import LEAST, are_marks, mark_of

# The keys under which an object holds its tag, or further objects, in order of preference.
_HOLDERS = ("uri", "label", "name", "tag", "term", "category", "class", "display_name", "title",
            "slug", "labels", "tags", "cats", "choices", "taxonomy", "result", "value",
            "id")  # fmt: skip
# An object with one of these was not confirmed.
_REFUSALS = {
    "was_cancelled": [True],
    "answer": ["reject", "ignore"],
    **{key: [False] for key in ("value", "score", "selected", "checked", "accepted")},
}
_DEEPEST = 12


def tags_in(value: Any, holder: str = "", depth: int = 0) -> list[str]:
    """The tags in a list or an object. `holder` is the key under which it stands."""
    if depth > _DEEPEST:
        raise BadRow(f"its tags are nested over {_DEEPEST} levels deep")
    if isinstance(value, set | frozenset):
        return sorted(as_text("tags", tag) for tag in value)
    if is_list(value):
        # A taxonomy's entries are paths. Elsewhere, a list in a list is a span or a pair.
        if holder != "taxonomy" and any(map(is_list, value)):
            raise BadRow("its tags must be strings, numbers or objects, not lists in a list")
        return [tag for item in value for tag in tags_in(item, holder, depth + 1)]
    if isinstance(value, Mapping):
        return _of_object(value, holder, depth) if value else []
    return [as_text("tags", value)]


def _of_object(value: Mapping[Any, Any], holder: str, depth: int) -> list[str]:
    by_fold = {folded(key): inner for key, inner in value.items()}
    own = [key for key in _HOLDERS if key in by_fold]
    if 2 * len(own) < len(value) and are_marks(value.values()):
        return [
            as_text("tags", tag) for tag, mark in value.items() if (mark_of(mark) or 0) >= LEAST
        ]
    if own:
        if any(_is_among(by_fold.get(key), signs) for key, signs in _REFUSALS.items()):
            return []
        key = next((key for key in own if not is_blank(by_fold[key])), own[0])
        return tags_in(by_fold[key], key, depth + 1)
    if holder == "value":  # Label Studio's answers of other kinds, such as a rating
        return []
    key = str(next(iter(value)))[:40]
    fix = f"Add the key that holds them to --tag-field, as in --tag-field FIELD.{key}"
    raise BadRow("its tags are objects with no name or label", "", fix)


def _is_among(cell: Any, signs: Any) -> bool:
    return isinstance(cell, str | int | float) and cell in signs
