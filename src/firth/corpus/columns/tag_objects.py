"""Tags that are written as objects, as Annif, spaCy, Label Studio and many APIs do."""

import re
from collections.abc import Mapping
from typing import Any

from firth.corpus.columns.cells import as_text, is_blank, is_list
from firth.corpus.columns.keys import folded
from firth.corpus.columns.marks import LEAST, are_marks, mark_of
from firth.corpus.context import BadRow

# The keys under which an object holds its tag, or further objects, in order of preference.
_HOLDERS = ("uri", "label", "name", "tag", "term", "category", "class", "display_name", "title",
            "slug", "labels", "tags", "cats", "choices", "taxonomy", "result", "text",
            "value", "id")  # fmt: skip
# An object was not confirmed if one of these holds a low mark, or one of those a refusal.
_MARKS = ("value", "score", "confidence", "probability", "selected", "checked", "accepted",
          "present", "correct")  # fmt: skip
_VERDICTS = ("answer", "status", "verdict", "decision")
_REFUSAL = re.compile("reject|ignore|declined|denied|dismissed", re.IGNORECASE)
_DEEPEST = 12


def tags_in(value: Any, holder: str = "", depth: int = 0) -> list[str]:
    """The tags in a list or an object. `holder` is the key under which it stands."""
    if depth > _DEEPEST:
        raise BadRow(f"its tags are nested over {_DEEPEST} levels deep")
    if isinstance(value, set | frozenset):
        return sorted(as_text("tags", tag) for tag in value)
    if is_list(value):
        if depth and _is_span(value):
            return [value[2]]
        # A taxonomy's entries are paths. Elsewhere, a list in a list may be a tag and its score.
        if holder != "taxonomy" and any(is_list(item) and not _is_span(item) for item in value):
            raise BadRow("its tags must be strings, numbers or objects, not lists in a list")
        return [tag for item in value for tag in tags_in(item, holder, depth + 1)]
    if isinstance(value, Mapping):
        return _of_object(value, holder, depth) if value else []
    return [as_text("tags", value)]


def _is_span(items: Any) -> bool:
    """A start, an end and a label, as doccano and spaCy write them."""
    return list(map(type, items)) == [int, int, str]


def _of_object(value: Mapping[Any, Any], holder: str, depth: int) -> list[str]:
    by_fold = {folded(key): inner for key, inner in value.items()}
    own = [key for key in _HOLDERS if key in by_fold]
    # A class may have the name of a holder. In a list, {"label": 1, "score": 1} is the class 1.
    may_be_classes = 2 * len(own) < len(value) or (
        depth == 0 and not by_fold.keys() & {"label", "score"} and len(value) > 1
    )
    if may_be_classes and are_marks(value.values()):
        return [
            as_text("tags", tag) for tag, mark in value.items() if (mark_of(mark) or 0) >= LEAST
        ]
    if own:
        key = next((key for key in own if not is_blank(by_fold[key])), own[0])
        inner = by_fold[key]
        # The score of a whole annotation, as in Label Studio, is not that of its tags.
        judged = (
            by_fold | {"score": None} if is_list(inner) or isinstance(inner, Mapping) else by_fold
        )
        return [] if _is_refused(judged, key) else tags_in(inner, key, depth + 1)
    if holder == "value":  # Label Studio's answers of other kinds, such as a rating
        return []
    if depth and list(map(type, value.values())) == [str]:  # as in [{"Department": "Prints"}]
        return tags_in(*value.values())
    key = str(next(iter(value)))[:40]
    fix = f"Add the key that holds them to --tag-field, as in --tag-field FIELD.{key}"
    raise BadRow("its tags are objects with no name or label", "", fix)


def _is_refused(by_fold: Mapping[str, Any], name: str) -> bool:
    """`name` is the key of the tag itself."""
    given = {key: cell for key, cell in by_fold.items() if key != name and not is_blank(cell)}
    marks = (mark_of(given[key]) for key in _MARKS if key in given)
    return (
        any(mark is not None and mark < LEAST for mark in marks)
        or any(_REFUSAL.match(str(given[key])) for key in _VERDICTS if key in given)
        or any(given.get(key) is True for key in ("was_cancelled", "rejected"))
    )
