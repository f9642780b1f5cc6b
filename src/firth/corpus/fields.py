"""Which field of a record holds the text, the title, the tags, the id, the group and the weight."""

from collections.abc import Iterable
from typing import Any

from firth.corpus.context import ReadContext
from firth.corpus.options import ReadOptions

# In order of preference.
USUAL = {
    "text": ("text", "body", "abstract", "content", "contents", "description", "summary",
             "document", "sentence", "review", "message", "question", "texts"),
    "title": ("title", "headline"),
    "tags": ("tags", "labels", "label", "categories", "tag", "category", "keywords", "subjects",
             "topics", "topic", "class"),
    "id": ("id", "doc_id", "document_id", "post_id", "_id"),
    "group": ("parent_id", "parentid"),
    "weight": (),  # Only on request: a column of this name is as likely to hold kilograms.
}  # fmt: skip
FLAGS = {role: f"--{role.removesuffix('s')}-field" for role in USUAL}


def folded(name: object) -> str:
    return str(name).strip().strip("\ufeff").casefold().replace(" ", "_")


def named_fields(options: ReadOptions) -> dict[str, str]:
    names = {role: getattr(options, f"{role.removesuffix('s')}_field") for role in USUAL}
    return {role: name for role, name in names.items() if name}


def match_fields(names: Iterable[Any], options: ReadOptions) -> dict[str, Any]:
    """Give each role the name that the user chose for it, or else the most usual one."""
    names = list(names)
    by_fold = {folded(name): name for name in reversed(names)}
    chosen = named_fields(options)
    found = {
        role: name if name in names else by_fold[folded(name)]
        for role, name in chosen.items()
        if folded(name) in by_fold
    }
    for role, usual in USUAL.items():
        free = [by_fold[n] for n in usual if n in by_fold and by_fold[n] not in found.values()]
        if free and role not in chosen:
            found[role] = free[0]
    return found


def further_fields(context: ReadContext, names: Iterable[Any]) -> dict[str, Any]:
    """The input's name for each field that picks rows or is a feature, if it has that field."""
    by_fold = {folded(name): name for name in reversed(list(names))}
    wanted = [*conditions(context.options), *context.feature_fields]
    return {name: by_fold[folded(name)] for name in wanted if folded(name) in by_fold}


def conditions(options: ReadOptions) -> dict[str, set[str]]:
    """The values, in lower case, of which each field of `where` must have one."""
    found: dict[str, set[str]] = {}
    for name, _, value in (pair.partition("=") for pair in options.where or ()):
        found.setdefault(folded(name), set()).add(value.strip().casefold())
    return found


def require_fields(context: ReadContext, found: dict[str, Any], names: Iterable[Any]) -> None:
    """Refuse an input that lacks a field that the user named, or anything to read."""
    names = list(names)
    listed = ", ".join(repr(str(name)[:40]) for name in names[:20]) or "none"
    for role, name in named_fields(context.options).items():
        if role not in found and name.lower() != "none":
            raise context.error(
                None, f"it has no field {name!r}. Its fields are {listed}; check {FLAGS[role]}."
            )
    further = further_fields(context, names)
    asked = {
        "--where": conditions(context.options),
        "--feature-field": context.options.feature_field,
    }
    for flag, wanted in asked.items():
        if lacking := [name for name in wanted or () if name not in further]:
            raise context.error(
                None, f"it has no field {lacking[0]!r}. Its fields are {listed}; check {flag}."
            )
    if lacking := [name for name in context.feature_fields if name not in further]:
        context.warn(f"it lacks the field {lacking[0]!r}, so the tagger must do without.")
    advice = f"Its fields are {listed}; name the text's with --text-field."
    if "text" not in found and "title" not in found:
        raise context.error(None, f"no field is named as text usually is. {advice}")
    if "text" not in found and len(names) > len(found) and not context.options.text_field:
        context.warn(f"only titles are read, as no field is named as text is. {advice}")
