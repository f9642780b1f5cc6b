"""Score a file, and count its rows by what the model and people say of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers
from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import key_named
from firth.corpus.corpus import Corpus, first_records, with_fields
from firth.corpus.grouping.groups import groups_of, values_of
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.tagging.checking.answers import tag_names
from firth.tagging.checking.sample import Check
from firth.tagging.options import SHOWN, SharesOptions
from firth.tagging.ranking import map_slices
from firth.tagging.shares.tally import Pairs, Rows, Tally

NO_GROUP = "(none)"
_MOST_GROUPS = 1_000
_MOST_CELLS = 1_000_000  # of groups × tags; each takes up to 3 KB


class Grouping(NamedTuple):
    names: list[str]
    per: str | None = None
    ordered: int | None = None
    """If the groups are periods or numbers, how many are. `NO_GROUP` may follow them."""


class Counted(NamedTuple):
    tally: Tally
    tags: list[str]
    grouping: Grouping
    checked: Integers
    """For each group."""
    blank: int
    one_each: bool
    """Whether every row has exactly one of the tags, as far as anyone knows."""


def count(check: Check, options: SharesOptions, threads: int) -> Counted:
    if options.by:
        _require_field(check.corpus, options.by)
    rows = _rows(check, has_sample=options.checked is not None or bool(check.draw))
    scores, values = _scored(check, options.by, threads)
    kept = rows.with_columns(values).filter(pl.col("has_text") | pl.col("tags").is_not_null())
    if kept.is_empty():
        raise FirthError(f"{check.corpus.name} has no row with text. Check --text-field.")
    grouping, groups = _grouped(kept["values"], options)
    kept = kept.with_row_index("place")
    true = kept.select("place", tag="tags").explode("tag").drop_nulls()
    scores = scores.join(kept["row", "place"], on="row", maintain_order="left")
    own = (name for names in tag_names(check.model.tags, check.corpus).values() for name in names)
    tags = list(dict.fromkeys([*own, *true["tag"].unique().sort()]))
    if not tags:
        raise FirthError("The tagger has no tags, so there are no shares. Train it on tagged rows.")
    if len(tags) * len(grouping.names) > _MOST_CELLS:
        raise FirthError(
            f"{len(tags):,} tags in {len(grouping.names):,} groups are too many shares. Make fewer "
            "groups, or pick some with --where."
        )

    def pairs(table: pl.DataFrame) -> Pairs:
        places = table["tag"].replace_strict(tags, range(len(tags)), return_dtype=pl.Int64)
        return Pairs(table["place"].to_numpy(), places.to_numpy())

    marks = kept.select(pl.col("tags").is_not_null(), "could_be_drawn", "is_drawn")
    marked = Rows(groups, *(column.to_numpy() for column in marks))
    shape = len(grouping.names), len(tags)
    tally = Tally.of(marked, pairs(scores), scores["score"].to_numpy(), pairs(true), shape)
    is_checked = marked.is_drawn & marked.is_known & kept["asked"].to_numpy()
    checked = np.bincount(groups[is_checked], minlength=shape[0])
    one_each = _has_one_each(check) and true.height == marked.is_known.sum()
    return Counted(tally, tags, grouping, checked, rows.height - kept.height, one_each)


def _require_field(corpus: Corpus, field: str) -> None:
    context, batches = first_records(corpus)
    if next(batches, None) is not None and key_named(field, context.keys) is None:
        fields = listed(context.keys)
        raise context.error(
            None, f"it has no field {field!r}. Its fields are {fields}; check --by."
        )


def _rows(check: Check, *, has_sample: bool) -> pl.DataFrame:
    rows = check.rows
    if not has_sample:
        could_be_drawn = pl.col("tags").is_null()
        return rows.with_columns(could_be_drawn=could_be_drawn, is_drawn=False)
    sample = check.sample()
    if check.draw and check.model.tags.documents > check.draw.number:
        warn(
            "The tagger has learned more since the sample was drawn. If that was from rows of this "
            "file, the shares can be off: use the tagger that drew the sample."
        )
    is_drawn = pl.col("row").is_in(sample.rows["row"].implode())
    return rows.with_columns(could_be_drawn=sample.stands_for, is_drawn=is_drawn)


def _scored(check: Check, by: str | None, threads: int) -> tuple[pl.DataFrame, pl.Series]:
    """The `row`, `tag` and `score` of each row's best tags, and each row's values of `by`."""
    model = check.model
    by = by and next((own for own in model.fields if own.casefold() == by.casefold()), by)

    def scored(batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        ranking = model.rank(Texts.of(batch), SHOWN)
        # Scores that are no chances still say which tag comes first.
        is_first = np.arange(ranking.scores.shape[1]) == 0
        scores = np.where(ranking.calibrated[:, None], ranking.scores, is_first)
        rows, places = np.nonzero(ranking.known[:, None] & (ranking.columns >= 0) & (scores > 0))
        found = {
            "row": rows,
            "column": ranking.columns[rows, places],
            "score": scores[rows, places],
        }
        values = values_of(batch, by) if by else batch["tags"].list.head(0)
        return pl.DataFrame(found), values.alias("values")

    fields = list(dict.fromkeys([*model.fields, *filter(None, [by])]))
    corpus = with_fields(check.corpus, fields, model.tags.index, model.tags.reading)
    parts, values, done = [], [], 0
    for part, own in map_slices(scored, corpus.batches(keep_blank=True), threads, SHOWN):
        parts.append(part.with_columns(pl.col("row") + done))
        values.append(own)
        done += len(own)
    if done != check.rows.height:
        raise FirthError("The input changed while it was being read. Try again.")
    renamed = tag_names(model.tags, check.corpus).values()
    names = pl.Series(list(renamed), dtype=pl.List(pl.String))
    scores = pl.concat(parts)
    scores = scores.with_columns(tag=names.gather(scores["column"])).explode("tag").drop_nulls()
    merged = scores.group_by("row", "tag", maintain_order=True).agg(
        pl.col("score").sum().clip(0, 1)
    )
    return merged, pl.concat(values)


def _grouped(values: pl.Series, options: SharesOptions) -> tuple[Grouping, Integers]:
    """Each row is in one group. Several values make a group of their own."""
    if options.by is None:
        return Grouping([""]), np.zeros(len(values), np.int64)
    joined = values.list.unique().list.sort().list.join("; ").replace(NO_GROUP, "")
    joined = joined.reshape((-1, 1)).arr.to_list()
    found = groups_of(joined, options.by, options.per, options.date_order)
    if len(found.names) > _MOST_GROUPS:
        raise FirthError(
            f"The field {options.by!r} makes {len(found.names):,} groups, such as "
            f"{found.names[0][:40]!r}. Give --by a field of categories or dates."
        )
    groups = np.full(len(values), len(found.names))
    groups[found.members.lengths > 0] = found.members.values
    names = found.names + [NO_GROUP] * int(groups.max() == len(found.names))
    return Grouping(names, found.per, len(found.names) if found.is_ordered else None), groups


def _has_one_each(check: Check) -> bool:
    tags = check.model.tags
    renamed = tag_names(tags, check.corpus).values()
    return tags.one_each and all(len(names) == 1 for names in renamed)
