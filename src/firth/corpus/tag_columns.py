"""Tell the tag columns that each answer a question of their own from those that pool."""

from dataclasses import replace
from itertools import combinations

import polars as pl

from firth.corpus.columns.fields import listed, named_fields
from firth.corpus.columns.keys import key_named, name_of, stem_of
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, options_of, with_column
from firth.errors import warn

_STRAYS = 0.01  # of the rows may have several values, as in `TagSet.one_each`
_SELDOM = 0.25  # of what chance would give; set by hand


def named_columns(corpus: Corpus) -> list[str]:
    """The tag fields that the user named, as the input spells them."""
    names = named_fields(options_of(corpus)).get("tags", [])
    keys = _first_reading(corpus).keys if names else []
    found = (name if (key := key_named(name, keys)) is None else name_of(key) for name in names)
    return list(dict.fromkeys(found))


def separate_columns(corpus: Corpus) -> dict[str, Corpus]:
    """The corpus for each of the named tag fields; empty if they pool, or if there is only one."""
    if corpus._column or len(names := named_columns(corpus)) < 2:
        return {}
    fields = _first_reading(corpus).fields
    stems = [stem_of(name) or name for name in names]
    if len(set(stems)) == 1 or ("marks" in fields and fields["marks"] == fields["tags"]):
        return {}
    if len(set(stems)) < len(names) or len(fields.get("tags", ())) > len(names):
        reason: str | None = "some of them are numbered or repeated"
    else:
        reason = _why_pooled({name: _tags(corpus, name) for name in names})
    if reason:
        warn(f"{corpus.name}: the tags of {listed(names)} are pooled, since {reason}.")
        return {}
    return {name: with_column(corpus, name) for name in names}


def _why_pooled(columns: dict[str, pl.DataFrame]) -> str | None:
    for name, rows in columns.items():
        if rows["tags"].list.len().sum() > (1 + _STRAYS) * rows.height:
            return f"{name!r} has several in a cell (--tag-separator none makes each cell one)"
        if rows["tag"].n_unique() < 2:
            return f"{name!r} has no two values to choose between"
    for a, b in combinations(columns, 2):
        if _are_one_list(columns[a], columns[b]):
            return f"{a!r} and {b!r} share their values"
    return None


def _are_one_list(a: pl.DataFrame, b: pl.DataFrame) -> bool:
    """A first and a second topic share their values, but a row doesn't have one of them twice.

    An impact and an urgency may share theirs too, and then often agree.
    """
    shares = [x["tag"].is_in(y["tag"].implode()).sum() / len(x) for x, y in ((a, b), (b, a))]
    # The codes of a short list are always among those of a long one.
    if (min if a["tag"].str.contains(r"^\d+$").all() else max)(shares) <= 0.5:
        return False
    both = a.join(b, on="row")
    first, second = (both[name].alias("tag").value_counts() for name in ("tag", "tag_right"))
    pairs = first.join(second, on="tag")
    by_chance = (pairs["count"] / max(both.height, 1) * pairs["count_right"]).sum()
    return bool((both["tag"] == both["tag_right"]).sum() <= _SELDOM * float(by_chance))


def _first_reading(corpus: Corpus) -> ReadContext:
    context = corpus._context(0).preview()
    next(corpus._inputs[0].batches(context), None)
    return context


def _tags(corpus: Corpus, name: str) -> pl.DataFrame:
    """The rows that have `tags` in one column, each with a hash as `row` and its first `tag`."""
    parts = [pl.DataFrame(schema={"row": pl.UInt64(), "tags": pl.List(pl.String)})]
    for at, each in enumerate(corpus._inputs):
        context = replace(corpus._context(at, keep_places=True).preview(), column=name)
        for batch in each.batches(context):
            parts.append(batch.select(row=batch.select("id", "place").hash_rows(at), tags="tags"))
    rows = pl.concat(parts).with_columns(tag=pl.col("tags").list.first())
    return rows.drop_nulls("tag").unique("row", keep="first")
