"""Score a file, and count its rows by what the model and people say of them."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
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
    renamed = tag_names(check.model.tags, check.corpus).values()
    own = list(dict.fromkeys(chain.from_iterable(renamed)))
    scored, scores, values, learned = _scored(check, own, options.by, threads)
    rows = rows.with_columns(values, is_own=pl.col("row") < check.size)
    has_content = pl.col("has_text") | pl.col("tags").is_not_null()
    kept = rows.filter(pl.col("is_own") & has_content | pl.col("is_drawn"))
    if not (own_rows := int(kept["is_own"].sum())):
        raise FirthError(f"{check.corpus.name} has no row with text. Check --text-field.")
    grouping, groups = _grouped(kept["values"], own_rows, options)
    kept, groups = kept.filter(groups >= 0).with_row_index("place"), groups[groups >= 0]
    true = kept.select("place", tag="tags").explode("tag").drop_nulls()
    places = np.full(rows.height, -1, np.int32)
    places[kept["row"].to_numpy()] = np.arange(kept.height)
    is_kept = (places := places[scored.rows]) >= 0
    scored, scores = Pairs(places[is_kept], scored.tags[is_kept]), scores[is_kept]
    tags = list(dict.fromkeys([*own, *true["tag"].unique().sort()]))
    if not tags:
        raise FirthError("The tagger has no tags, so there are no shares. Train it on tagged rows.")
    if len(tags) * len(grouping.names) > _MOST_CELLS:
        raise FirthError(
            f"{len(tags):,} tags in {len(grouping.names):,} groups are too many shares. Make fewer "
            "groups, or pick some with --where."
        )

    numbers = true["tag"].replace_strict(tags, range(len(tags)), return_dtype=pl.Int64)
    known = Pairs(true["place"].to_numpy(), numbers.to_numpy())
    marks = kept.select(pl.col("tags").is_not_null(), "could_be_drawn", "is_drawn", "is_own")
    marked = Rows(groups, *(column.to_numpy() for column in marks))
    shape = len(grouping.names), len(tags)
    tally = Tally.of(marked, scored, scores, known, shape)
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


def _scored(
    check: Check, tags: list[str], by: str | None, threads: int
) -> tuple[Pairs, Doubles, pl.Series, int]:
    """Each row's best of the `tags`, and their scores; each row's values of `by`; and at most how
    many of the rows the model has learned since the draw."""
    model = check.model
    since = model.tags.documents - check.draw.number if check.draw else 0
    since = since if since >= 0 else model.tags.documents  # it was trained afresh
    by = by and next((own for own in model.fields if own.casefold() == by.casefold()), by)
    numbers = {name: number for number, name in enumerate(tags)}
    renamed = tag_names(model.tags, check.corpus).values()
    stands_for = Ragged.of_lengths(
        list(map(len, renamed)), np.array([numbers[name] for own in renamed for name in own], int)
    )

    def scored(batch: pl.DataFrame) -> tuple[Pairs, Doubles, pl.Series, int]:
        texts = Texts.of(batch if not by or by in model.fields else _without_field(batch, by))
        ranking = model.rank(texts, SHOWN)
        learned = int(batch.select(HAS_TEXT.sum()).item())
        if since and not model.forgets_documents:
            learned -= int((~model.learned(texts)).sum())
        # Scores that are no chances still say which tag comes first.
        is_first = np.arange(ranking.scores.shape[1]) == 0
        scores = np.where(ranking.calibrated[:, None], ranking.scores, is_first)
        rows, places = np.nonzero(ranking.known[:, None] & (ranking.columns >= 0) & (scores > 0))
        named = stands_for.take(ranking.columns[rows, places])
        cells, merged = np.unique(rows[named.rows] << 32 | named.values, return_inverse=True)
        sums = np.bincount(merged, scores[rows, places][named.rows]).clip(0, 1)
        pairs = Pairs((cells >> 32).astype(np.int32), cells.astype(np.int32))
        values = values_of(batch, by) if by else batch["tags"].list.head(0)
        return pairs, sums, values.alias("values"), learned

    fields = list(dict.fromkeys([*model.fields, *filter(None, [by])]))
    corpora = (with_features(each, fields) for each in check.corpora)
    batches = (batch for each in corpora for batch in each.batches(keep_blank=True))
    parts, values, done, learned = [], [], 0, 0
    for pairs, sums, own, known in map_slices(scored, batches, threads, SHOWN):
        parts.append((pairs.rows + done, pairs.tags, sums))
        values.append(own)
        done, learned = done + len(own), learned + known
    if done != check.rows.height:
        raise FirthError("The input changed while it was being read. Try again.")
    rows, columns, scores = map(np.concatenate, zip(*parts, strict=True))
    return Pairs(rows, columns), scores, pl.concat(values), min(learned, since)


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
