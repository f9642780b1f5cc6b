"""Put rows into groups by a field: by its values, or by the month, quarter or year of its dates."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.columns.cells import texts_of
from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import cells_of, key_named
from firth.corpus.document import Batches
from firth.corpus.groups.dates import TIME, Months, month_named, one_reading, read_dates
from firth.corpus.options import GroupOptions
from firth.errors import FirthError, warn
from firth.runtime.printable import counted

NO_VALUE = "(none)"
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_MOST_PERIODS = 24  # by default; more would not be read
_MOSTLY = 0.8
_MEANS_A_DATE = re.compile(r"(?i)date|datum|time|created|month|day|utc|_at$|^ts$")
_NO_DATE = re.compile(r"(?i)\W*|n/?a|nan|nat|null|none|unknown|0|0000-00-00")


class Groups(NamedTuple):
    names: list[str]
    """In order, with `NO_VALUE` last."""
    of_rows: NDArray[np.int32]
    period: str | None = None
    """If the groups are periods of time: "month", "quarter" or "year"."""


def with_values(batches: Batches, field: str, name: str) -> Batches:
    """The batches with `by`, each row's value in the field, in place of their `record`.

    A list is one value. `name` is what messages call the input.
    """
    for number, batch in enumerate(batches):
        records = batch["record"].to_list()
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        if (key := key_named(field, keys)) is None and not number:
            raise FirthError(
                f"{name}: it has no field {field!r}. Its fields are {listed(keys)}; check --by."
            )
        values = ["; ".join(texts_of(cell)) for cell in cells_of(records, key)]
        yield batch.drop("record").with_columns(by=pl.Series(values, dtype=pl.String))


def groups_of(values: pl.Series, options: GroupOptions) -> Groups:
    """`values` has each row's, from `with_values`."""
    values = values.str.normalize("NFC").str.replace_all(r"\s+", " ")
    try:
        if options.period != "none" and (groups := _periods(values, options)):
            return groups
    except FirthError as error:
        raise FirthError(f"In the field {options.by!r}, {error}") from None
    spellings: dict[str, str] = {"": NO_VALUE}
    sizes = _sizes(values)
    names = {value: spellings.setdefault(value.casefold(), value) for value in sizes}
    return _numbered(values, names)


def _periods(values: pl.Series, options: GroupOptions) -> Groups | None:
    """None if the values are not dates."""
    days = values.str.replace(TIME, " ").str.strip_chars()
    sizes = {day: size for day, size in _sizes(days).items() if not _NO_DATE.fullmatch(day)}
    is_asked = bool(options.period or options.date_order)
    numbers = is_asked or bool(_MEANS_A_DATE.search(options.by or ""))
    orders = [options.date_order] if options.date_order else ["dmy", "mdy"]
    readings = [read_dates(sizes, order, numbers=numbers) for order in orders]
    dates = readings[0] | readings[-1]
    if sum(sizes[day] for day in dates) <= _MOSTLY * sum(sizes.values()):
        if is_asked:
            value = next((day for day in sizes if day not in dates), "")
            raise FirthError(
                f"{value[:40]!r} is not read as a date. Write dates as 2024-03-31, or leave out "
                "--period and --date-order to make each value a group."
            )
        return None
    period = options.period or _fitting_period(max(readings, key=len), sizes)
    named = [
        {day: _name(at, period) for day, at in own.items() if at.length <= _MONTHS_IN[period]}
        for own in readings
    ]
    names = one_reading(named[0], named[-1])
    if lost := [day for day in sizes if day not in names]:
        rows = counted(sum(sizes[day] for day in lost), "row")
        warn(
            f"The field {options.by!r} gives no {period} for {rows}, such as {lost[0][:40]!r}. "
            f"They are in the group {NO_VALUE}."
        )
    return _numbered(days, names)._replace(period=period)


def _fitting_period(dates: Mapping[str, Months], sizes: Mapping[str, int]) -> str:
    """The column's own, if it has months, quarters or years. Days get the shortest that fits."""
    for period, months in _MONTHS_IN.items():
        fitting = {day: at for day, at in dates.items() if at.length <= months}
        if sum(sizes[day] for day in fitting) <= _MOSTLY * sum(sizes[day] for day in dates):
            continue
        names = {_name(at, period) for at in fitting.values()}
        if len(names) <= _MOST_PERIODS or not any(at.has_day for at in fitting.values()):
            return period
    return "year"


def _name(at: Months, period: str) -> str:
    rest = {"month": f"-{at.first:02}", "quarter": f"-Q{(at.first + 2) // 3}", "year": ""}
    return f"{at.year}{rest[period]}"


def _sizes(values: pl.Series) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(values.to_list()).most_common())


def _numbered(values: pl.Series, names: Mapping[str, str]) -> Groups:
    named = values.replace_strict(names, default=NO_VALUE, return_dtype=pl.String)
    ordered = sorted(named.unique(), key=_place)
    numbers = named.replace_strict(ordered, range(len(ordered)), return_dtype=pl.Int32)
    return Groups(ordered, numbers.to_numpy())


def _place(name: str) -> tuple[bool, int, str, str]:
    """Months' names are in the calendar's order, and 9 comes before 10."""
    padded = re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
    return name == NO_VALUE, month_named(name) or 13, padded, name
