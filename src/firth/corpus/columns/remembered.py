"""What a tagger remembers of how its file was read, so that the next file needs no flags."""

from dataclasses import replace

from firth.corpus.columns.fields import FLAGS, match_fields, named_fields
from firth.corpus.columns.keys import Key, flag_value, key_named
from firth.corpus.columns.profile import profile_of
from firth.corpus.context import ReadContext
from firth.corpus.options import TAG_COLUMN, Reading, ReadOptions

_OPTIONS = {
    role: FLAGS[role][2:].replace("-", "_") for role in ("text", "title", "tags", "id", "group")
}


def reading_of(context: ReadContext) -> Reading:
    """After a pass. It has no option for a file that the usual names alone would read the same."""
    tags = list(map(flag_value, context.fields.get("tags", ())))
    has_own_name = len(tags) == 1 and tags[0] != "tags" and not tags[0].isdecimal()
    column = {TAG_COLUMN: tags} if has_own_name else {}
    usual = match_fields(profile_of(context.keys, context.sample), ReadOptions())
    other = [role for role in _OPTIONS if context.fields.get(role) != usual.get(role)]
    separator, missing = context.options.tag_separator, context.options.missing
    if not (other or separator or missing):
        return column
    # The text's fields tell whether a later file is of the same kind.
    roles = dict.fromkeys([*other, "text", *["title"] * ("title" in context.fields)])
    reading = {
        _OPTIONS[role]: list(map(flag_value, context.fields.get(role, ()))) for role in roles
    }
    signs = {"tag_separator": [separator] if separator else [], "missing": list(missing or ())}
    return column | reading | {option: values for option, values in signs.items() if values}


def recall(context: ReadContext, keys: list[Key]) -> None:
    """Fill in the options that the user left out, if the input has the remembered text's fields."""
    reading, options = context.reading, context.options
    given = {name for names in named_fields(options).values() for name in names}

    def are_there(names: list[str]) -> bool:
        return all(key_named(name, keys) is not None and name not in given for name in names)

    texts = [*reading.get("text_field", ()), *reading.get("title_field", ())]
    if not texts or not (options.text_field or are_there(texts)):
        context.reading = {name: own for name, own in reading.items() if name == TAG_COLUMN}
        return
    for option, names in reading.items():
        if option == TAG_COLUMN:
            continue
        if getattr(options, option) or (option == "tag_field" and (context.column or not names)):
            continue
        if not option.endswith("_field") or are_there(names):
            takes_several = option in ("text_field", "tag_field", "missing")
            value = names if takes_several else next(iter(names), "")
            context.options = replace(context.options, **{option: value or "none"})  # type: ignore[arg-type]
