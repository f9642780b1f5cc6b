"""Choose an input's fields, by their names and by what its first records hold."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from firth.corpus.columns.advice import field_advice, prose_length, repeats_itself
from firth.corpus.columns.cells import is_blank, mostly, texts_of
from firth.corpus.columns.fields import (
    FLAGS,
    USUAL,
    Fields,
    conditions,
    further_fields,
    last_word,
    listed,
    match_fields,
    named_fields,
    usual_keys,
    words_of,
)
from firth.corpus.columns.keys import (
    Key,
    Nested,
    Record,
    cells_of,
    folded,
    key_named,
    name_of,
    parsed,
)
from firth.corpus.columns.marks import mark_of, mostly_marks
from firth.corpus.columns.tag_objects import tags_in
from firth.corpus.context import BadRow, ReadContext

SAMPLE = 500
"""How many records settle the fields."""

Columns = dict[Key, list[Any]]
"""Each field's cells that are not empty."""

_DEEPEST = 2
# Objects that describe the record itself, unlike one such as `author`.
_OWN_PARTS = ("metadata", "meta", "data", "fields", "attributes", "properties", "_source")
_TAG_ENDINGS = ("label", "labels", "tag", "tags", "category", "categories", "class", "topic")
_NOT_GIVEN = {"suggested", "predicted", "pred", "auto", "n", "num", "has", "is"}
_VERDICTS = {"accept", "reject", "ignore", "accepted", "rejected", "ignored"}


def choose_fields(context: ReadContext, keys: Iterable[Key], sample: Sequence[Record]) -> Fields:
    """Besides the roles, "marks" has the fields of tags that each stand for one tag, and
    "verdict" the field that accepts or rejects a row's tags."""
    columns, named = columns_of(keys, sample), named_fields(context.options)
    # An object such as {"content": {"text": …}} holds the text, and is not it.
    holders = {key.root for key in columns if isinstance(key, Nested)}
    own = [key for key in columns if not isinstance(key, Nested)]
    fields = match_fields(own, context.options)
    for role in ("text", "title"):
        if role in fields and role not in named and fields[role][0] in holders:
            del fields[role]
    fields |= _nested_fields(columns, fields, named)
    answers = columns.get(verdict := key_named("answer", own))
    if answers and mostly(str(answer).strip().lower() in _VERDICTS for answer in answers):
        fields["verdict"] = [verdict]
        if "tags" not in named and (accepted := key_named("accept", own)):
            fields["tags"] = [accepted]
    if "tags" not in fields and "tags" not in named:
        fields |= _guessed_tags(context, columns, fields, named)
    elif "tags" not in named and len(fields["tags"]) == 1:
        _note_other_marks(context, columns, fields)
    if len(tags := fields.get("tags", ())) > 1 and "marks" not in fields:
        marks = [key for key in tags if mostly_marks(columns.get(key) or cells_of(sample, key))]
        if any(map(columns.get, marks)) and ("tags" in named or marks == tags):
            fields["marks"] = marks
    return {role: own for role, own in fields.items() if own}


def columns_of(keys: Iterable[Key], sample: Sequence[Record]) -> Columns:
    """With the fields inside any that holds only objects."""
    columns: Columns = {key: [] for key in keys}
    for record in sample:
        for key, cell in record.items():
            if key in columns and not is_blank(cell):
                columns[key].append(cell)
    for key in (waiting := list(columns)):
        root, steps = (key.root, key.steps) if isinstance(key, Nested) else (key, ())
        if len(steps) < _DEEPEST and all(isinstance(parsed(c), Mapping) for c in columns[key]):
            for inner in map(parsed, columns[key]):
                for step, cell in inner.items():
                    if (nested := Nested(root, (*steps, str(step)))) not in columns:
                        columns[nested] = []
                        waiting.append(nested)
                    columns[nested] += [] if is_blank(cell) else [cell]
    return columns


def unused(keys: Iterable[Key], fields: Fields) -> list[Key]:
    used = {key for own in fields.values() for key in own}
    return [key for key in keys if key not in used and getattr(key, "root", None) not in used]


def _nested_fields(columns: Columns, fields: Fields, named: Mapping[str, Any]) -> Fields:
    """For the roles that no field of the record's own has."""
    found: Fields = {}
    for role in [role for role in ("text", "title", "tags") if role not in (*fields, *named)]:
        # With nothing else to read, a text is welcome from anywhere.
        anywhere = role == "text" and "title" not in fields
        parts = {*_OWN_PARTS, *USUAL[role], *(folded(key.root) for key in found.get("text", ()))}
        by_name: dict[str, Nested] = {}
        for key in unused(columns, fields | found):
            if isinstance(key, Nested) and (anywhere or folded(key.root) in parts):
                are_texts = all(isinstance(cell, str) for cell in columns[key])
                if _holds_tags(columns[key]) if role == "tags" else are_texts:
                    by_name.setdefault(key.steps[-1], key)
        if names := usual_keys(role, list(by_name)):
            found[role] = [by_name[name] for name in names]
    return found


def _guessed_tags(
    context: ReadContext, columns: Columns, fields: Fields, named: Mapping[str, Any]
) -> Fields:
    """Where no field has a usual name of tags."""
    further = further_fields(context, columns).values()
    free = [k for k in unused(columns, fields) if not isinstance(k, Nested) and k not in further]
    if annotations := [k for k in free if folded(k) == "annotations" and _holds_tags(columns[k])]:
        return {"tags": annotations}
    title = fields.get("title", ()) if "title" not in named else ()
    subjects = [key for key in (*title, *free) if folded(key) == "subject"]
    likely = [
        key
        for key in free
        if last_word(key) in _TAG_ENDINGS and _NOT_GIVEN.isdisjoint(words_of(key))
        if _holds_tags(columns[key])
    ] or [key for key in subjects if repeats_itself(columns[key])]
    marks = _mark_columns(
        context, {key: columns[key] for key in free}, len(max(columns.values(), key=len))
    )
    if len(likely) == 1 and not set(likely) <= set(marks):
        context.warn(f"tags are read from {name_of(likely[0])!r}. --tag-field names another field.")
        return {"tags": likely} | ({"title": []} if likely[0] in title else {})
    if marks:
        context.warn(
            f"each of these columns holds marks, such as 0 and 1, and is read as a tag: "
            f"{listed(marks)}. To choose others, repeat --tag-field."
        )
    return {"tags": marks, "marks": marks}


def _note_other_marks(context: ReadContext, columns: Columns, fields: Fields) -> None:
    """One of several columns of marks may happen to have a usual name of tags, such as class."""
    own = {key: columns.get(key, []) for key in (*fields["tags"], *unused(columns, fields))}
    marks = _mark_columns(context, own, 0)
    if marks[:1] == fields["tags"] and len(marks) > 2:
        context.warn(
            f"tags are read from {listed(marks[:1])} alone, but {listed(marks[1:])} hold marks "
            "too. To read each such column as a tag, repeat --tag-field."
        )


def _mark_columns(context: ReadContext, columns: Columns, height: int) -> list[Key]:
    """Two or more, or none. One alone is as likely to be a flag as a tag."""
    named = {key: cells for key, cells in columns.items() if getattr(key, "name", True)}
    marks = [
        key
        for key, cells in named.items()
        if cells
        and mostly_marks(cells)
        and 2 * sum(mark_of(c) in (0, 1) for c in cells) >= len(cells)
    ]
    if len(marks) < 2:
        return []
    # A tagger that knows none of them is being given a file with flags of its own.
    if context.known_tags and not any(name_of(key) in context.known_tags for key in marks):
        return []
    # Where an empty cell stands for no, a rare tag may have no mark among the first rows.
    has_blanks = all(len(columns[key]) < height for key in marks)
    return [key for key, cells in named.items() if key in marks or (has_blanks and not cells)]


def _holds_tags(cells: list[Any]) -> bool:
    with suppress(BadRow):
        return any([tags_in(parsed(cell)) for cell in cells])  # noqa: C419 (each must be sound)
    return False


def require_fields(context: ReadContext, keys: list[Key], sample: Sequence[Record]) -> None:
    """Refuse an input that lacks a field that the user named, or anything to read."""
    options, fields, columns = context.options, context.fields, columns_of(keys, sample)
    asked: dict[str, Iterable[str]] = {FLAGS[r]: n for r, n in named_fields(options).items()}
    asked |= {"--where": conditions(options), "--feature-field": options.feature_field or ()}
    for flag, names in asked.items():
        for name in names:
            key = key_named(name, keys)
            if key is None or (isinstance(key, Nested) and key not in context.filled_paths):
                message = f"it has no field {name!r}. Its fields are {listed(columns)}"
                raise context.error(None, f"{message}; check {flag}.")
    further = further_fields(context, keys)
    if lacking := [name for name in context.feature_fields if name not in further]:
        context.warn(f"it lacks the field {lacking[0]!r}, so that is taken to be empty.")
    advice = f"Its fields are {listed(columns)}. {field_advice(columns, fields)}"
    if "text" not in fields and "title" not in fields:
        raise context.error(None, f"no field is named as text usually is. {advice}")
    left = [key for key in unused(columns, fields) if key not in further.values()]
    if "text" not in fields and left and not options.text_field:
        context.warn(f"only titles are read, as no field is named as text is. {advice}")
    elif left and not options.text_field:
        _note_longer_text(context, columns, left)


def _note_longer_text(context: ReadContext, columns: Columns, left: list[Key]) -> None:
    read = [key for role in ("title", "text") for key in context.fields.get(role, ())]
    longest = max(left, key=lambda key: prose_length(columns[key]))
    words = sum(len(text.split()) for k in read for c in columns.get(k, ()) for text in texts_of(c))
    if prose_length(columns[longest]) > 2 * words and folded(longest) not in USUAL["tags"]:
        context.warn(
            f"{listed([longest])} holds more text than {listed(read)}, but is not read. To read "
            "several fields, repeat --text-field."
        )
