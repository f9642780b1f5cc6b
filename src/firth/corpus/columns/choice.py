"""Choose an input's fields by what its first records hold. Names break the ties."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from firth.corpus.columns.cells import mostly, texts_of
from firth.corpus.columns.fields import (
    FLAGS,
    Fields,
    conditions,
    further_fields,
    hints_at,
    listed,
    match_fields,
    named_fields,
    names_tags,
)
from firth.corpus.columns.keys import Key, Nested, Record, folded, key_named, parsed
from firth.corpus.columns.marks import mark_columns, mostly_marks
from firth.corpus.columns.profile import Column, Profile, profile_of
from firth.corpus.columns.tag_objects import tags_in
from firth.corpus.columns.tag_strings import parts_of
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.options import TAG_COLUMN, is_added_column
from firth.errors import NoTextField

SAMPLE = 500
"""How many records settle the fields."""

_VERDICTS = {"accept", "reject", "ignore", "accepted", "rejected", "ignored"}


def choose_fields(context: ReadContext, keys: Iterable[Key], sample: Sequence[Record]) -> Fields:
    """Besides the roles, "marks" has the fields of tags that each stand for one tag, and
    "verdict" the field that accepts or rejects a row's tags."""
    options = replace(
        context.options, tag_field=context.options.tag_field or context.column or None
    )
    columns, named = profile_of(keys, sample), named_fields(options)
    fields = match_fields(columns, options)
    # Where the usual text is the same in every row, such columns describe the export itself.
    same = {key for key, c in columns.items() if len(c.values) == 1 and len(c.cells) > 9}
    if same & set(fields.get("text", ())) and any(c.is_prose for c in columns.values()):
        asked = {key for role in named for key in fields.get(role, ())}
        columns = {key: c for key, c in columns.items() if key not in same - asked}
        fields = {role: [key for key in own if key in columns] for role, own in fields.items()}
    answers = columns.get(key := key_named("answer", list(columns)), Column([])).cells
    if answers and mostly(str(answer).strip().lower() in _VERDICTS for answer in answers):
        fields["verdict"] = [key]
        if "tags" not in named and (accepted := key_named("accept", list(columns))):
            fields["tags"] = [accepted]
    for role, choose in (("id", _id), ("title", _title), ("text", _text), ("tags", _tags)):
        if role not in named:
            fields |= choose(context, columns, fields)
    if context.column and len(named["tags"]) > 1:  # only now, so that the others get no role
        fields["tags"] = [k for k in fields.get("tags", ()) if folded(k) == folded(context.column)]
    if len(tags := fields.get("tags", ())) > 1 and "marks" not in fields:
        cells = {key: columns[key].cells if key in columns else [] for key in tags}
        marks = [key for key in tags if mostly_marks(cells[key])]
        if any(map(cells.get, marks)) and ("tags" in named or marks == tags):
            fields["marks"] = marks
    return {role: own for role, own in fields.items() if own}


def free_columns(context: ReadContext, columns: Profile, fields: Fields) -> Profile:
    """Those that have no role, and are neither firth's own nor mere holders of others."""
    used = {key for own in fields.values() for key in own}
    others = {*further_fields(context, columns).values(), *_holders(columns)}
    names = list(map(str, columns))
    return {
        key: column
        for key, column in columns.items()
        if used.isdisjoint([key, getattr(key, "root", None)])
        if key not in others and not is_added_column(str(key), names)
    }


def _holders(columns: Profile) -> set[Key]:
    nested = [key for key in columns if isinstance(key, Nested)]
    return {Nested(key.root, key.steps[:-1]) if key.steps[1:] else key.root for key in nested}


def _id(context: ReadContext, columns: Profile, fields: Fields) -> Fields:
    """In Web of Science, ID is a list of keywords."""
    return {"id": [key for key in fields.get("id", ()) if not columns[key].is_list]}


def _title(context: ReadContext, columns: Profile, fields: Fields) -> Fields:
    """A name such as Source Title may be that of a journal, which many rows share."""
    hinted = (
        key
        for key, column in free_columns(context, columns, fields).items()
        if hints_at("title", key)
        if "title" not in folded(key)
        or (column.is_prose and len(column.values) > 0.9 * len(column.cells))
    )
    return {"title": fields.get("title") or list(hinted)[:1]}


def _text(context: ReadContext, columns: Profile, fields: Fields) -> Fields:
    """The column with the most running text, unless one that is named as a text is no worse."""
    usual = [key for key in fields.get("text", ()) if key not in _holders(columns)]
    free = free_columns(context, columns, fields | {"text": []})
    if not free.keys() - set(usual):
        return {"text": usual}
    prose = [key for key, column in free.items() if column.is_prose and not hints_at("tags", key)]
    prose.sort(key=lambda key: -free[key].prose)
    hinted = [key for key in [*prose, *free] if hints_at("text", key, anywhere=key in prose)]
    hinted = [key for key in hinted if free[key].values or not free[key].cells]  # no objects
    if fields.get("title"):  # Then only sentences will do, and not authors or a journal's name.
        prose = [key for key in prose if free[key].running_share >= 0.5]
    if prose:  # A column that only repeats a few questions, or is all but empty, is no text.
        hinted = [key for key in hinted if free[key].values.total() <= 2 * len(free[key].values)]
    least = len(free[prose[0]].values) / 5 if prose else 0
    text = [key for key in usual + hinted if len(free[key].values) >= least][:1] or prose[:1]
    others = [key for key in prose if key not in text]
    if text and text[0] not in usual + hinted:
        has_title = fields.get("title") or context.options.title_field
        title = [] if has_title else _heading(free, text[0], others)
        others = [key for key in others if key not in title]
        read = listed(title + text) + f", and not {listed(others[:3])}" * bool(others)
        context.warn(f"the text is read from {read}. Repeat --text-field to choose.")
        return {"text": text, "title": title or fields.get("title", [])}
    if others and len(free[others[0]].tokens) > 2 * len(free[text[0]].tokens):
        context.warn(
            f"{listed(others[:1])} holds more text than {listed(text)}, but is not read. To read "
            "several fields, repeat --text-field."
        )
    return {"text": text}


def _heading(columns: Profile, text: Key, others: list[Key]) -> list[Key]:
    """A title of any name stands before the text, is much shorter, and is each row's own."""
    rows, before = max(len(c.cells) for c in columns.values()), list(columns).index(text)
    return [
        key
        for key in others
        if key in list(columns)[:before] and len(columns[key].values) > 0.9 * rows
        if 3 * len(columns[key].tokens) < len(columns[text].tokens)
        if columns[key].running_share > 0.2
    ][:1]


def _tags(context: ReadContext, columns: Profile, fields: Fields) -> Fields:
    """Any column of a few values could be the tags, so one is read unasked only if a tagger knows
    its values, if its name says so, or if it is of marks and nothing else could be."""
    usual, free = fields.get("tags", []), free_columns(context, columns, fields)
    learned = (key_named(name, list(columns)) for name in context.reading.get(TAG_COLUMN, ()))
    own_column = [key for key in learned if key in free and _are_known(context, free[key])]
    if own_column and not any(columns[k].cells and _are_known(context, columns[k]) for k in usual):
        return _noted(context, own_column)
    if any(_are_known(context, columns[key]) for key in usual):
        return {}
    if known := [k for k, c in free.items() if c.cells and _are_known(context, c, words=True)]:
        return _noted(context, known[:1])
    if "tag_field" in context.reading:  # the tagger learned another column, so names mean nothing
        return {"tags": []}
    marks = mark_columns(context, {key: columns[key] for key in usual[:1]} | free)
    if usual:
        values = {value for key in usual for value in columns[key].values}
        named = [c for k, c in free.items() if hints_at("tags", k) and len(c.cells) > 9]
        if len(values) == 1 and any(len(column.values) > 1 for column in named):
            return {"tags": []}  # One value tells nothing apart, and another column may.
        if marks[:1] == usual and len(marks) > 2:
            context.warn(
                f"tags are read from {listed(usual)} alone, but {listed(marks[1:])} hold marks "
                "too. To read each such column as a tag, repeat --tag-field."
            )
        return {}
    own = {k: c for k, c in columns.items() if not isinstance(k, Nested) and _holds_tags(c)}
    if annotations := [key for key in own if folded(key) == "annotations"]:
        # Spans tag words, and not the document.
        are_spans = str(own[annotations[0]].cells[0]).startswith("[[")
        return {} if are_spans else {"tags": annotations}
    hinted = [k for k in own if k in free and k not in marks and names_tags(k, columns)]
    subject = [key for key in own if folded(key) == "subject" and own[key].repeats]
    if len(hinted or subject) == 1 and not (context.options.title_field and not hinted):
        titles = [key for key in fields.get("title", ()) if key not in (hinted or subject)]
        return _noted(context, hinted or subject) | {"title": titles}
    rivals = [key for key, column in free.items() if key not in marks and column.repeats]
    # A survey's boxes to tick are scattered among its other questions.
    places = [place for place, key in enumerate(free) if key in marks and free[key].cells]
    between = list(free)[places[0] : places[-1]] if places else []
    if hinted or len(places) <= 2 * len(rivals) or not set(rivals).isdisjoint(between):
        return {}
    context.warn(
        f"each of these columns holds marks, such as 0 and 1, and is read as a tag: "
        f"{listed(marks)}. To choose others, repeat --tag-field."
    )
    return {"tags": marks, "marks": marks}


def _noted(context: ReadContext, keys: list[Key]) -> Fields:
    context.warn(f"tags are read from {listed(keys)}. --tag-field names another field.")
    return {"tags": keys}


def _are_known(context: ReadContext, column: Column, words: bool = False) -> bool:
    """Whether most cells hold a tag of the tagger. With `words`, numbers and marks don't count."""
    if not context.known_tags or (words and mostly_marks(column.cells)):
        return False

    def holds_one(text: str) -> bool:
        found = [t for t in parts_of(text) if t in context.known_tags]
        if not words:
            return bool(found)
        # A sentence may well have a word that is also a tag.
        spaced = text.split()
        is_chance = all(t in spaced for t in found) and 2 * len(found) < len(spaced)
        return not is_chance and not all(map(str.isdecimal, found))

    known = [any(map(holds_one, texts_of(cell))) for cell in column.cells]
    return 2 * sum(known) >= len(known) and not (words and column.is_prose and not column.repeats)


def _holds_tags(column: Column) -> bool:
    with suppress(BadRow):
        return any([tags_in(parsed(cell)) for cell in column.cells])  # noqa: C419 (each is sound)
    return False


def require_fields(context: ReadContext, keys: list[Key], sample: Sequence[Record]) -> None:
    """Refuse an input that lacks a field that the user named, or anything to read."""
    options, fields, columns = context.options, context.fields, profile_of(keys, sample)
    asked: dict[str, Iterable[str]] = {FLAGS[r]: n for r, n in named_fields(options).items()}
    if context.column and len(names := list(asked.get("--tag-field", ()))) > 1:
        # A path is known to exist only once it is read, which each column does for itself.
        asked["--tag-field"] = [name for name in names if folded(name) == folded(context.column)]
    asked |= {"--where": conditions(options), "--feature-field": options.feature_field or ()}
    for flag, own in asked.items():
        for name in own:
            key = key_named(name, keys)
            if key is None or (isinstance(key, Nested) and key not in context.filled_paths):
                message = f"it has no field {name!r}. Its fields are {listed(columns)}"
                raise context.error(None, f"{message}; check {flag}.")
    further = further_fields(context, keys)
    if lacking := [name for name in context.feature_fields if name not in further]:
        context.warn(f"it lacks the field {lacking[0]!r}, so that is taken to be empty.")
    advice = f"Its fields are {listed(columns)}. Name the text's with --text-field."
    if "text" not in fields and "title" not in fields:
        raise NoTextField(f"{context.name}: no field holds running text. {advice}")
    if "text" not in fields and free_columns(context, columns, fields) and not options.text_field:
        context.warn(f"only titles are read, as no other field holds running text. {advice}")
