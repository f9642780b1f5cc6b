"""Read a person's answers for a sample: from a filled-in sheet, a tagged file or decisions."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from firth.corpus.columns.keys import flag_value, key_named
from firth.corpus.columns.remembered import reading_of
from firth.corpus.columns.tag_strings import describe
from firth.corpus.context import ReadContext
from firth.corpus.corpus import (
    Corpus,
    Documents,
    first_records,
    latest_pass,
    no_documents,
    options_of,
    read,
    with_column,
    with_fields,
    with_options,
)
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.decisions.tickets import TICKET
from firth.corpus.options import NO_TAG, TAG_COLUMN
from firth.errors import FirthError, NoTextField
from firth.labels import display_names, ids_meant
from firth.tagging.checking.population import text_keys
from firth.tagging.method import TagSet

_SQLITE = b"SQLite format 3\0"
_NO_TAG_FITS = ("none", "no tag", "no tags", "no tag fits", "none fits", "none of these")
_BETWEEN_WORDS = re.compile(r"[\s_()-]+")


def opened(corpus: Corpus, checked: Documents | None) -> tuple[Corpus, Corpus | None]:
    """The corpus and the sheet. Decisions are no sheet: the corpus is read with them."""
    if checked is None:
        return corpus, None
    own = options_of(corpus)
    if isinstance(checked, str | os.PathLike) and _is_log(path := Path(checked).expanduser()):
        if own.decisions and Path(own.decisions).expanduser().resolve() != path.resolve():
            raise FirthError("--checked and --decisions name two files of decisions. Give one.")
        return with_options(corpus, decisions=path, without_sample=None), None
    if isinstance(checked, Corpus):
        return corpus, checked
    return corpus, read(checked, tag_map=own.tag_map)


def tag_column(corpus: Corpus, tags: TagSet, column: str) -> str:
    """What a sheet calls it. The corpus has been read."""
    own = own_name(latest_pass(corpus)[0], "tags")
    return column or own or tags.reading.get(TAG_COLUMN, ["tags"])[0]


def own_name(context: ReadContext, role: str) -> str:
    """That of the one plain column that has this role, if there is one."""
    keys = context.fields.get(role, [])
    return keys[0] if len(keys) == 1 and type(keys[0]) is str else ""


def columns_of(sheet: Corpus) -> list[str]:
    context, batches = first_records(sheet)
    with suppress(FirthError):  # It may have no text. Any other fault shows when it is read.
        next(batches, None)
    return list(map(flag_value, context.keys))


def is_drawn(sheet: Corpus) -> bool:
    return key_named(TICKET, list(columns_of(sheet))) is not None


def read_like(
    sheet: Corpus, corpus: Corpus, tags: TagSet, column: str, features: Sequence[str] = ()
) -> Corpus:
    """In a sheet that firth drew, the ticket stands for the text. The corpus has been read."""
    names, name = columns_of(sheet), tag_column(corpus, tags, column)
    reading = tags.reading | reading_of(latest_pass(corpus)[0])
    reading = {option: own for option, own in reading.items() if own or option != "tag_field"}
    if key_named(TICKET, list(names)) is not None:
        usual = [name, *tags.reading.get(TAG_COLUMN, ()), "tags"][: 1 if column else None]
        there = [each for each in usual if key_named(each, list(names)) is not None]
        fields = {"text_field": TICKET, "title_field": "none"}
        if there and not options_of(sheet).tag_field:
            fields["tag_field"] = there[0]
        sheet = with_options(sheet, **fields)
        reading = {"text_field": [TICKET]} | {
            option: own for option, own in reading.items() if not option.endswith("_field")
        }
    sheet = with_column(with_fields(sheet, features, tags.index, reading), column)
    context, batches = first_records(sheet)
    try:
        next(batches, None)
    except NoTextField:
        raise _no_texts(sheet) from None
    is_guessed = (
        context.detected.tag_separator == describe(" ") and not context.options.tag_separator
    )
    # Where each row has one tag, "late delivery" is a new one, and not two.
    return with_options(sheet, tag_separator="none") if is_guessed and tags.one_each else sheet


def answers_in(sheet: Corpus) -> pl.DataFrame:
    """Each row's `id`, its `text` and that's `key`, and its `tags`, which may be null."""
    parts = [
        batch.select(
            "id",
            pl.when(pl.col("tags").list.len() > 0).then("tags"),
            text=(pl.col("title") + " " + pl.col("text")).str.strip_chars(),
            key=text_keys(batch),
        )
        for batch in sheet.batches()
    ]
    if not parts:
        raise no_documents(sheet)
    if not (answers := pl.concat(parts))["text"].str.contains(r"\w").any():
        raise _no_texts(sheet)
    return answers


def _no_texts(sheet: Corpus) -> FirthError:
    return FirthError(
        f"{sheet.name} has no texts, and an id is not enough to find a row in the input. Put back "
        f"the column {TICKET} if firth drew the sample, or else add each row's text."
    )


def tag_names(tags: TagSet, corpus: Corpus) -> dict[str, list[str]]:
    """What each of the tagger's tags is called in the corpus, whose tag map renames them."""
    renamed = TagMap(file) if (file := options_of(corpus).tag_map) else lambda tag: [tag]
    return {tag: renamed(tag) for tag in tags.names}


def speller(tags: TagSet, known: Iterable[str]) -> Callable[[list[str]], list[str]]:
    """Gives those of `known` that a person means: by their names, or in another letter case.

    Any other tag keeps the first of its spellings.
    """
    known, meanings = set(known), dict[str, set[str]]()
    for tag, name in display_names(tags.labels, known).items():
        for form in (tag, name):
            meanings.setdefault(_plain(form), set()).add(tag)
    meanings = {form: {NO_TAG} for form in _NO_TAG_FITS} | meanings

    @cache
    def meant(typed: str) -> str:
        if typed in known:
            return typed
        named = set(ids_meant(tags.labels, typed)) & known if tags.labels else set()
        found = named or meanings.setdefault(_plain(typed), {typed})
        return min(found) if len(found) == 1 else typed

    def spelled(typed: list[str]) -> list[str]:
        own = list(dict.fromkeys(map(meant, typed)))
        # Where spaces part the tags, they also part "no tag fits".
        return (
            own
            if known.issuperset(own) or (whole := meant(" ".join(typed))) not in known
            else [whole]
        )

    return spelled


def _plain(tag: str) -> str:
    return _BETWEEN_WORDS.sub(" ", tag.casefold()).strip(" .")


def _is_log(path: Path) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
