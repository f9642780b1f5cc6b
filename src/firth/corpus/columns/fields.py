"""The names of the fields that hold the text, the title, the tags, the id, group and weight."""

import re
from collections.abc import Iterable

from firth.corpus.columns.keys import Key, Nested, Numbered, folded, key_named, name_of, root_of
from firth.corpus.context import ReadContext
from firth.corpus.options import ReadOptions

Fields = dict[str, list[Key]]
"""The keys of each role. Only the text and the tags have several."""

# In order of preference.
USUAL = {
    "text": ("text", "body", "abstract", "content", "contents", "description", "summary",
             "document", "sentence", "review", "message", "question", "texts", "comment", "tweet",
             "utterance", "query"),
    "title": ("title", "headline", "subject", "summary"),
    "tags": ("tags", "labels", "label", "categories", "tag", "category", "keywords", "subjects",
             "topics", "topic", "class", "subject_uris", "classes", "cats", "intent", "intents"),
    "id": ("id", "doc_id", "document_id", "post_id", "_id", "ticket_id", "issue_key", "issue_id",
           "case_id", "record_id"),
    "group": ("parent_id", "parentid", "_group"),
    "weight": ("_weight",),  # A column named weight is as likely to hold kilograms.
}  # fmt: skip
FLAGS = {role: f"--{role.removesuffix('s')}-field" for role in USUAL}

# Objects that describe the record itself, unlike one such as `author`.
_OWN_PARTS = {"metadata", "meta", "data", "fields", "attributes", "properties", "_source"}
_NOT_GIVEN = {"suggested", "predicted", "pred", "auto", "n", "num", "has", "is"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[^\W_]+")
_LONGEST_NAME = 40
# As in tag1, Label 2, tags/0, tags[0], and the names that pandas and Polars give to repeats.
_SERIAL = re.compile(r"(?:_duplicated_|[_./\[-]?)\d+\]?$")
_MOST_LISTED = 20


def named_fields(options: ReadOptions) -> dict[str, list[str]]:
    """The names that the user gave for each role; none at all where that was "none"."""
    given = {role: getattr(options, f"{role.removesuffix('s')}_field") for role in USUAL}
    names = {role: [own] if isinstance(own, str) else own for role, own in given.items() if own}
    return {role: [n for n in own if n.lower() != "none"] for role, own in names.items()}


def text_key(options: ReadOptions) -> str:
    """The field under which a bare string is read."""
    return next(iter(named_fields(options).get("text", ())), "text")


def match_fields(keys: Iterable[Key], options: ReadOptions) -> Fields:
    """Give each role the fields that the user named for it, or else the most usual one."""
    keys, chosen = list(keys), named_fields(options)
    outer = [key for key in keys if not isinstance(key, Nested)]
    found = {
        role: [key for name in names if (key := key_named(name, outer)) is not None]
        for role, names in chosen.items()
    }
    for role in [role for role in USUAL if role not in chosen]:
        taken = {key for own in found.values() for key in own}
        free = [key for key in keys if taken.isdisjoint([key, root_of(key)])]
        found[role] = usual_keys(role, [key for key in free if not isinstance(key, Nested)])
        if not found[role] and role in ("text", "title", "tags"):
            parts = _OWN_PARTS | {folded(root_of(key)) for key in found.get("text", ())}
            inner = [k for k in free if isinstance(k, Nested) and folded(k.root) in parts]
            by_name = {key.steps[-1]: key for key in reversed(inner)}
            found[role] = [by_name[name] for name in usual_keys(role, list(by_name)[::-1])]
    if tags := found["tags"]:
        names = set(map(folded, tags))
        repeats = [key for key in keys if isinstance(key, Numbered) and folded(key) in names]
        found["tags"] = list(dict.fromkeys(tags + repeats))
    return {role: own for role, own in found.items() if own}


def usual_keys(role: str, keys: list[Key]) -> list[Key]:
    # In the search for a header, whole lines of text come here as names.
    keys = [key for key in keys if len(name_of(key)) <= _LONGEST_NAME]
    by_fold = {folded(key): key for key in reversed(keys)}
    stems = {name: _SERIAL.sub("", name) for name in by_fold} if role == "tags" else {}
    for name in USUAL[role]:
        if role == "tags":
            if own := [by_fold[n] for n in reversed(by_fold) if stems[n] == name]:
                return own
        elif name in by_fold:
            return [by_fold[name]]
    return []


def words_of(key: Key) -> list[str]:
    return [word.lower() for word in _WORD.findall(name_of(key))]


def hints_at(role: str, key: Key, anywhere: bool = False) -> bool:
    """Whether a short name ends in a usual one, as comment_text and Author Keywords do."""
    words = words_of(key)
    if len(words) > 3 + 2 * anywhere or not _NOT_GIVEN.isdisjoint(words):
        return False
    # A column such as Ticket Summary is as likely to be the text as the title.
    usual = set(USUAL[role]) - ({"summary"} if role == "title" else set())
    return not usual.isdisjoint(words if anywhere else words[-1:])


def names_tags(key: Key, keys: Iterable[Key], anywhere: bool = False) -> bool:
    """Status Category beside Status describes that column, and not the document."""
    rest = folded(" ".join(words_of(key)[:-1]))
    return hints_at("tags", key, anywhere) and not (rest and rest in map(folded, keys))


def further_fields(context: ReadContext, keys: Iterable[Key]) -> dict[str, Key]:
    """The key of each field that picks rows or is a feature, if the input has that field."""
    keys, wanted = list(keys), [*conditions(context.options), *context.feature_fields]
    return {name: key for name in wanted if (key := key_named(name, keys)) is not None}


def conditions(options: ReadOptions) -> dict[str, set[str]]:
    """The values, in lower case, of which each field of `where` must have one."""
    found: dict[str, set[str]] = {}
    for name, _, value in (pair.partition("=") for pair in options.where or ()):
        found.setdefault(folded(name), set()).add(value.strip().casefold())
    return found


def listed(keys: Iterable[Key]) -> str:
    names = list(dict.fromkeys(repr(name_of(key)[:_LONGEST_NAME]) for key in keys))
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0) or "none"
