"""From each document's values in a field to the groups that it is in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from firth.arrays.ragged import Integers, Ragged
from firth.corpus.corpus import Corpus, with_fields
from firth.corpus.document import JOINER, Batches
from firth.corpus.grouping.dates import (
    MONTHS_IN,
    Date,
    month_named,
    one_reading,
    period_name,
    readings_of,
)
from firth.corpus.grouping.options import DateOrder, Period
from firth.corpus.options import MISSING
from firth.errors import FirthError, warn
from firth.runtime.printable import counted

_MOST_PERIODS = 24
_MOSTLY = 0.8  # of a field's values, the share that makes it one of dates; chosen by hand
_MOST_LISTED = 10


class Groups(NamedTuple):
    names: list[str]
    """Periods and numbers rise, and other values are in alphabetical order. None is empty."""
    members: Ragged
    """Each document's groups, as places in `names`. It may have none, or several."""
    is_ordered: bool
    """They are periods or numbers, so that one can speak of a rise."""
    per: Period | None
    """If they are periods."""

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.members.values, minlength=len(self.names))

    @property
    def listing(self) -> str:
        """The largest, for a message."""
        largest = sorted(zip(self.names, self.sizes, strict=True), key=lambda pair: -pair[1])
        listed = ", ".join(f"{name!r} ({size:,})" for name, size in largest[:_MOST_LISTED])
        return listed + " and more" * (len(largest) > _MOST_LISTED)


def batches_with_values(corpus: Corpus, field: str) -> Batches:
    """With the further column `values`, for `groups_of`."""
    own = corpus if _is_tags(field) else with_fields(corpus, [field])
    return (batch.with_columns(values=values_of(batch, field)) for batch in own.batches())


def values_of(batch: pl.DataFrame, field: str) -> pl.Series:
    """A list for each document, from a corpus that is read `with_fields`. "tags" is the tags."""
    if _is_tags(field):
        return batch["tags"]
    pairs, name = batch["fields"].str.split(JOINER), f"{field}="
    own = pairs.list.filter(pl.element().str.starts_with(name))
    return own.list.eval(pl.element().str.strip_prefix(name))


def groups_of(
    values: pl.Series,
    field: str,
    per: Period | None = None,
    date_order: DateOrder | None = None,
    as_dates: bool = True,
) -> Groups:
    """Letter case makes no difference, and a placeholder such as N/A is no value.

    >>> groups_of(pl.Series([["2031-04-30"], [], ["2 May 2031"]]), "sent").names
    ['2031-04', '2031-05']
    """
    rows = values.to_frame("value").with_row_index("document").explode("value").drop_nulls()
    rows = rows.filter(~pl.col("value").is_in([*MISSING, ""]))
    if rows.is_empty():
        raise FirthError(
            f"No document has a value in a field {field!r}. `firth corpus info` lists the fields."
        )
    found = rows.group_by("value").len().sort("len", "value", descending=[True, False])
    distinct, counts = found["value"].to_list(), found["len"].to_numpy()
    readings = readings_of(distinct, field, per, date_order)
    dates = [either or other for either, other in zip(readings[0], readings[-1], strict=True)]
    named: Sequence[str | None]
    if as_dates and counts[[date is not None for date in dates]].sum() >= _MOSTLY * rows.height:
        fuller = max(readings, key=lambda own: sum(map(bool, own)))
        per = per or _period_for([*filter(None, fuller)], counts[list(map(bool, fuller))].tolist())
        periods = [
            [period_name(at.month, per) if at and at.span <= MONTHS_IN[per] else None for at in own]
            for own in readings
        ]
        named = one_reading(distinct, field, periods[0], periods[-1])
        _note_undated(distinct, counts.tolist(), named, field, per)
    elif per:
        odd = next(value for value, date in zip(distinct, dates, strict=True) if not date)
        raise FirthError(
            f"--per groups dates, but the field {field!r} has values such as {odd!r}. "
            "Write its dates as 2031-12-24, or leave --per out."
        )
    else:
        commonest = {value.casefold(): value for value in reversed(distinct)}
        named = [commonest[value.casefold()] for value in distinct]
    names = sorted(set(filter(None, named)), key=_in_order)
    place = {name: at for at, name in enumerate(names)}
    group = pl.Series([place.get(name or "") for name in named], dtype=pl.Int32)
    rows = rows.join(found.with_columns(group=group), "value").select("document", "group")
    rows = rows.drop_nulls().unique().sort("document", "group")
    lengths = np.bincount(rows["document"].to_numpy(), minlength=len(values))
    is_ordered = per is not None or all(map(_is_number, names))
    return Groups(names, Ragged.of_lengths(lengths, rows["group"].to_numpy()), is_ordered, per)


def _is_tags(field: str) -> bool:
    return field.lower() == "tags"


def _period_for(dates: list[Date], counts: list[int]) -> Period:
    """The shortest that most of the dates are exact enough for, and that makes few groups.

    A column of months or quarters keeps them, however many they are.
    """
    has_days = any(date.has_day for date in dates)
    for per, months in MONTHS_IN.items():
        exact = sum(n for date, n in zip(dates, counts, strict=True) if date.span <= months)
        periods = {date.month // months for date in dates}
        if exact >= _MOSTLY * sum(counts) and (len(periods) <= _MOST_PERIODS or not has_days):
            return per
    return "year"


def _note_undated(
    values: list[str], counts: list[int], named: Sequence[str | None], field: str, per: Period
) -> None:
    if not (lacking := [at for at, name in enumerate(named) if name is None]):
        return
    example = f"The field {field!r} gives no {per} in {values[lacking[0]]!r}"
    if len(lacking) == len(named):
        raise FirthError(f"{example}, or in any other value. Leave --per out.")
    many = counted(sum(counts[at] for at in lacking), "value")
    warn(f"{example}. Such values are in no group: {many} in all.")


def _is_number(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", name))


def _in_order(name: str) -> tuple[float, str, str]:
    """Wave 9 comes before wave 10, and January before February."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
    return float(name) if _is_number(name) else month_named(name) or np.inf, padded, name
