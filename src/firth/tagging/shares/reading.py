"""Score a file, and count its rows by what the model and people say of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers
from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import key_named
from firth.corpus.corpus import Corpus, first_records, with_features
from firth.corpus.document import JOINER
from firth.corpus.grouping.groups import groups_of, values_of
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.tagging.checking.answers import tag_names
from firth.tagging.checking.population import HAS_TEXT
from firth.tagging.checking.sample import Check
from firth.tagging.options import SHOWN, SharesOptions
from firth.tagging.ranking import map_slices
from firth.tagging.shares.tally import Pairs, Rows, Tally

NO_GROUP = "(none)"
_MOST_GROUPS = 1_000
_MOST_CELLS = 1_000_000  # of groups × tags; each takes up to 3 KB
_MOST_LEARNED = 0.01
"""The share of the rows that a model may learn after the draw. It scores those better than any row
of the sample, which then misjudges its bands. On stackoverflow the intervals held for 1%, and began
to fail for 4%."""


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
    is_apart: bool
    """Whether the checked rows are other rows than the file's."""
    one_each: bool
    """Whether every row has exactly one of the tags, as far as anyone knows."""


def count(check: Check, options: SharesOptions, threads: int) -> Counted:
    for corpus in check.corpora if options.by else ():
        _require_field(corpus, options.by or "")
    rows = _rows(check, has_sample=options.checked is not None or bool(check.draw))
    scores, values, learned = _scored(check, options.by, threads)
    rows = rows.with_columns(values, is_own=pl.col("row") < check.size)
    has_content = pl.col("has_text") | pl.col("tags").is_not_null()
    kept = rows.filter(pl.col("is_own") & has_content | pl.col("is_drawn"))
    if not (own_rows := int(kept["is_own"].sum())):
        raise FirthError(f"{check.corpus.name} has no row with text. Check --text-field.")
    grouping, groups = _grouped(kept["values"], own_rows, options)
    kept, groups = kept.filter(groups >= 0).with_row_index("place"), groups[groups >= 0]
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

    marks = kept.select(pl.col("tags").is_not_null(), "could_be_drawn", "is_drawn", "is_own")
    marked = Rows(groups, *(column.to_numpy() for column in marks))
    shape = len(grouping.names), len(tags)
    tally = Tally.of(marked, pairs(scores), scores["score"].to_numpy(), pairs(true), shape)
    if learned > _MOST_LEARNED * own_rows:
        warn(
            "The tagger has changed since the sample was drawn, so the intervals rest on the "
            "sample alone. That makes them wider."
        )
        tally = tally.in_one_band()
    is_checked = marked.is_drawn & marked.is_known & kept["asked"].to_numpy()
    checked = np.bincount(groups[is_checked], minlength=shape[0])
    one_each = _has_one_each(check) and true.height == marked.is_known.sum()
    blank = check.size - own_rows
    return Counted(tally, tags, grouping, checked, blank, bool(check.apart), one_each)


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
    is_drawn = pl.col("row").is_in(sample.rows["row"].implode())
    return rows.with_columns(could_be_drawn=sample.stands_for, is_drawn=is_drawn)


def _scored(check: Check, by: str | None, threads: int) -> tuple[pl.DataFrame, pl.Series, int]:
    """The `row`, `tag` and `score` of each row's best tags; each row's values of `by`; and at most
    how many of the rows the model has learned since the draw."""
    model = check.model
    since = model.tags.documents - check.draw.number if check.draw else 0
    since = since if since >= 0 else model.tags.documents  # it was trained afresh
    by = by and next((own for own in model.fields if own.casefold() == by.casefold()), by)

    def scored(batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series, int]:
        texts = Texts.of(batch if not by or by in model.fields else _without_field(batch, by))
        ranking = model.rank(texts, SHOWN)
        learned = int(batch.select(HAS_TEXT.sum()).item())
        if since and not model.forgets_documents:
            learned -= int((~model.learned(texts)).sum())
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
        return pl.DataFrame(found), values.alias("values"), learned

    fields = list(dict.fromkeys([*model.fields, *filter(None, [by])]))
    corpora = (with_features(each, fields) for each in check.corpora)
    batches = (batch for each in corpora for batch in each.batches(keep_blank=True))
    parts, values, done, learned = [], [], 0, 0
    for part, own, known in map_slices(scored, batches, threads, SHOWN):
        parts.append(part.with_columns(pl.col("row") + done))
        values.append(own)
        done, learned = done + len(own), learned + known
    if done != check.rows.height:
        raise FirthError("The input changed while it was being read. Try again.")
    renamed = tag_names(model.tags, check.corpus).values()
    names = pl.Series(list(renamed), dtype=pl.List(pl.String))
    scores = pl.concat(parts)
    scores = scores.with_columns(tag=names.gather(scores["column"])).explode("tag").drop_nulls()
    merged = scores.group_by("row", "tag", maintain_order=True).agg(
        pl.col("score").sum().clip(0, 1)
    )
    return merged, pl.concat(values), min(learned, since)


def _without_field(batch: pl.DataFrame, field: str) -> pl.DataFrame:
    """With a field that it never had, the model would not know the rows that it has learned."""
    others = ~pl.element().str.starts_with(f"{field}=")
    return batch.with_columns(
        pl.col("fields").str.split(JOINER).list.filter(others).list.join(JOINER)
    )


def _grouped(values: pl.Series, own_rows: int, options: SharesOptions) -> tuple[Grouping, Integers]:
    """Each row is in one group. Several values make a group of their own.

    The rows after `own_rows` are a sample that was kept apart. Any in no such group get -1.
    """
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
    used = np.unique(groups[:own_rows])
    if 2 * (is_stray := ~np.isin(groups, used)).sum() > len(values) - own_rows:
        raise FirthError(
            f"Most of the sample's rows have a value of {options.by!r} that the input lacks, so it "
            "can't stand for the input. Draw one with `tags next --random`."
        )
    names = [[*found.names, NO_GROUP][at] for at in used]
    ordered = int((used < len(found.names)).sum()) if found.is_ordered else None
    return Grouping(names, found.per, ordered), np.where(is_stray, -1, used.searchsorted(groups))


def _has_one_each(check: Check) -> bool:
    tags = check.model.tags
    renamed = tag_names(tags, check.corpus).values()
    return tags.one_each and all(len(names) == 1 for names in renamed)
