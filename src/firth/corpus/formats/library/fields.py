"""What these formats share: fields whose roles are fixed, and that a user may name by code."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain

from firth.corpus.columns.fields import conditions, named_fields
from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.columns.remembered import recall
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches
from firth.corpus.options import fields_in
from firth.errors import missing_extra

PREFACE = rb"(?:%.*+\s*+)*+(?:[^`\n]*+\n\s*+){0,8}?"
"""What may stand before the first record: comments, and a few lines that say where the export is
from. A backtick opens an example in Markdown, which is no record."""
BY_MACHINE = "machine_suggested_tags"
"""The field for a machine's subjects. Named like a column of `apply`, it is never taken unasked."""


def check_extra(context: ReadContext, module: str, kind: str) -> None:
    if find_spec(module) is None:
        raise missing_extra("library", f"{context.name} is a {kind} file, which")


def names_asked(context: ReadContext) -> list[str]:
    """Every field that the options or a tagger name."""
    named = chain(*named_fields(context.options).values(), fields_in(context.reading))
    return [
        *named,
        *filter(None, [context.column]),
        *conditions(context.options),
        *context.feature_fields,
    ]


def library_reader(
    blocks: Callable[[ReadContext], RecordBlocks], tags: str
) -> Callable[[ReadContext], Batches]:
    """The format says which field is the text, the title and the `tags`, so none is guessed."""
    roles = {"text_field": "abstract", "title_field": "title", "tag_field": tags}

    def settled(context: ReadContext) -> RecordBlocks:
        for number, (places, records) in enumerate(blocks(context)):
            if number == 0:
                recall(context, list(dict.fromkeys(chain(*records))))
                taken = set(map(str.lower, chain(*named_fields(context.options).values())))
                defaults = {
                    option: "none" if name in taken else name
                    for option, name in roles.items()
                    if not getattr(context.options, option) and option not in context.reading
                    if not (context.column and option == "tag_field")
                }
                context.options = replace(context.options, **defaults)  # type: ignore[arg-type]
            yield places, records

    return reader_of(settled)
