"""Choose the documents and tags to learn from or to test on, and say what was left out."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from firth.arrays.ragged import Ragged
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.tagging.method import Model
from firth.tagging.options import SHOWN
from firth.tagging.predictions import HeldOutTable, Origin
from firth.tagging.ranking import predict

if TYPE_CHECKING:
    from firth.tagging.training.tagged_corpus import TaggedCorpus

_HAS_TAGS = pl.col("tags").list.len() > 0


def tagged(
    batches: Iterable[pl.DataFrame],
    name: str,
    only: Collection[str] | None = None,
    *,
    quiet: bool = False,
) -> Iterator[pl.DataFrame]:
    """The documents that have a tag, after dropping the tags that are not in `only`."""
    read = with_tags = kept = 0
    for batch in batches:
        read += batch.height
        batch = batch.filter(_HAS_TAGS)
        with_tags += batch.height
        batch = _keep_tags(batch, only)
        kept += batch.height
        if batch.height:
            yield batch
    if not kept:
        raise FirthError(
            f"{name}: no document has a tag that the model knows, such as {min(only or [''])!r}. "
            "Check the tags' spelling, or leave out --known-tags."
        )
    if with_tags < read and not quiet:
        warn(
            f"{name}: left out {read - with_tags:,} of {read:,} documents, which have no tags. "
            "If that means that no tag fits them, add --count-untagged."
        )
    if kept < with_tags:
        warn(
            f"{name}: left out {with_tags - kept:,} of {read:,} documents, which have none of "
            f"the {len(only or ()):,} tags kept."
        )


def with_kept_tags(
    batches: Iterable[pl.DataFrame], only: Collection[str] | None
) -> Iterator[pl.DataFrame]:
    """As `tagged`, for documents that it has already reported on."""
    return (part for batch in batches if (part := _keep_tags(batch, only)).height)


def _keep_tags(batch: pl.DataFrame, only: Collection[str] | None) -> pl.DataFrame:
    if only is not None:
        batch = batch.with_columns(_kept_tags(only))
    return batch.filter(_HAS_TAGS)


def _kept_tags(only: Collection[str]) -> pl.Expr:
    return pl.col("tags").list.filter(pl.element().is_in([*only, NO_TAG]))


def with_left_out(model: Model, batches: Iterable[pl.DataFrame], only: Collection[str]) -> Model:
    """Add to the held-out table its share of the documents that have no tag in `only`.

    A file will hold such documents too, and whatever is suggested for them is wrong.
    """
    if not (table := model.held_out).height:
        return model
    is_other = _HAS_TAGS & (_kept_tags(only).list.len() == 0)
    step = max(1, model.tags.documents // table.height)
    sample = [batch.filter(is_other).gather_every(step) for batch in batches]
    if not (texts := Texts.of(pl.concat(sample, how="diagonal"))).titles:
        return model
    rows, _ = predict(model, texts, model.rank(texts, SHOWN))
    origins = np.full(rows.height, Origin.GIVEN, np.uint8)
    table = HeldOutTable.joined([table, HeldOutTable.of(rows, Ragged.empty(rows.height), origins)])
    table = table.without_words() if model.forgets_documents else table
    return cast(Model, replace(cast(Any, model), held_out=table))


def survey(
    corpus: "TaggedCorpus", top_tags: int | None, holdout: float, seed: int
) -> tuple[list[str] | None, pl.Series | None]:
    """The commonest tags and the groups to hold out. Only these options cost a first reading."""
    if top_tags is None and not holdout:
        return None, None
    counts: Counter[str] = Counter()
    groups = []
    for batch in corpus.batches():
        batch = batch.select("group", "tags").filter(_HAS_TAGS)
        counts.update(dict(batch["tags"].explode().value_counts().iter_rows()))
        if holdout:
            groups.append(batch)
    counts.pop(NO_TAG, 0)
    if not counts:
        return None, None  # `tagged` says why
    only = None if top_tags is None else commonest(counts, top_tags)
    if not holdout:
        return only, None
    usable = _keep_tags(pl.concat(groups), only)
    shuffled = shuffled_groups(usable["group"], seed)
    held = max(1, round(holdout * len(shuffled)))
    if held >= len(shuffled):
        raise FirthError(
            f"{corpus.name}: holding out {holdout:g} of {len(shuffled):,} tagged documents leaves "
            "none to train on. Lower holdout, or add documents."
        )
    return only, shuffled[:held]


def commonest(counts: Counter[str], size: int) -> list[str]:
    return sorted(counts, key=lambda tag: (-counts[tag], tag))[:size]


def shuffled_groups(groups: pl.Series, seed: int) -> pl.Series:
    """Each group once. A question and its answers are one group, and so are copies."""
    distinct = groups.unique(maintain_order=True)
    return distinct.gather(np.random.default_rng(seed).permutation(len(distinct)))


def side(
    batches: Iterable[pl.DataFrame], groups: pl.Series, *, inside: bool
) -> Iterator[pl.DataFrame]:
    """The documents inside these groups, or those outside."""
    chosen = pl.col("group").is_in(groups.implode()) == inside
    return (part for batch in batches if (part := batch.filter(chosen)).height)
