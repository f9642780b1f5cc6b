"""The two sides of a comparison as documents: two corpora, or the parts of one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from firth.corpus import Corpus
from firth.corpus.corpus import with_fields
from firth.corpus.document import JOINER, Batches
from firth.errors import FirthError
from firth.vectors.comparison.results import side_names

_MOST_LISTED = 10


class Side(NamedTuple):
    name: str
    batches: Callable[[], Batches]


def two_corpora(first: Corpus, second: Corpus) -> tuple[Side, Side]:
    names = side_names(first.paths, second.paths)
    return Side(names[0], first.batches), Side(names[1], second.batches)


def parts_of(corpus: Corpus, field: str, chosen: Sequence[str]) -> tuple[Side, Side]:
    """A document with both sides' values, or with no value, is on neither side."""
    found, spellings = Counter[str](), dict[str, str]()
    for _, values in _values(corpus, field):
        for value, count in values.explode(empty_as_null=False).value_counts(sort=True).rows():
            found[spellings.setdefault(value.lower(), value)] += count
    if not found:
        raise FirthError(
            f"No document of {corpus.name} has a value in a field {field!r}. "
            "`firth corpus info` lists the fields."
        )
    ranked = sorted(found, key=lambda value: (-found[value], value))
    listing = ", ".join(f"{value!r} ({found[value]:,})" for value in ranked[:_MOST_LISTED])
    has = f"The field {field!r} has {len(found):,} value(s): {listing}"
    has += " and more." if len(found) > _MOST_LISTED else "."
    if len(found) < 2:
        raise FirthError(f"{has} A comparison needs two.")
    if not chosen and len(found) > 2:
        raise FirthError(f"{has} Set one against the rest with --side {ranked[0]!r}, or give two.")
    for value in chosen:
        if value.lower() not in spellings:
            raise FirthError(f"No document has the value {value!r}. {has}")
    first, *others = [spellings[value.lower()] for value in chosen] or sorted(found)
    if others == [first]:
        raise FirthError(f"Both sides are {first!r}. Give --side two different values.")
    second = others[0] if others else None
    having = partial(_having, corpus, field)
    return (
        Side(first, partial(having, first, second)),
        Side("the rest" if second is None else second, partial(having, second, first)),
    )


def _having(corpus: Corpus, field: str, wanted: str | None, unwanted: str | None) -> Batches:
    """The documents with the `wanted` value, or with any if that is None, and not the other."""
    is_empty = True
    for batch, values in _values(corpus, field):
        has = values.list.eval(pl.element().str.to_lowercase()).list
        kept = has.len() > 0 if wanted is None else has.contains(wanted.lower())
        if unwanted is not None:
            kept &= ~has.contains(unwanted.lower())
        if kept.any():
            is_empty = False
            yield batch.filter(kept)
    if is_empty:
        which = "" if wanted is None else f" with {wanted!r}"
        raise FirthError(f"Every document{which} has {unwanted!r} too, so one side is empty.")


def _values(corpus: Corpus, field: str) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    """Each batch, with a list of each document's values. "tags" means the tags, however kept."""
    if field.lower() == "tags":
        yield from ((batch, batch["tags"]) for batch in corpus.batches())
        return
    value = pl.element().str.strip_prefix(f"{field}=").str.strip_chars()
    for batch in with_fields(corpus, [field]).batches():
        values = batch["fields"].str.split(JOINER).list.eval(value)
        yield batch, values.list.filter(pl.element() != "")
