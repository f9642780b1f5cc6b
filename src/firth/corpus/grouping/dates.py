"""Read a column of dates as exports write them, as far as the month."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from firth.corpus.grouping.options import Period
from firth.errors import FirthError

MONTHS_IN: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}

_YEAR = r"(?P<year>1[4-9]\d\d|2[01]\d\d)"
_SHORT_YEAR = r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_NAME = rf"(?P<name>{'|'.join(_NAMES)})[a-z]{{0,6}}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_TIME = r"(?:(?:,? |t)(?:at )?\d\d?[:.]\d\d.*)?"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        rf"{_YEAR}(?:[-/.年] ?{_MONTH}(?:[-/.月] ?\d\d?日?)?)?[/年月]*",
        rf"{_YEAR}(?P<month>0[1-9]|1[0-2])(?:[0-3]\d)?",
        rf"{_MONTH}[-/.]{_YEAR}",
        rf"(?P<first>[0-3]?\d)(?P<sign>[-/.]) ?(?P<second>[0-3]?\d)[-/.] ?{_SHORT_YEAR}",
        rf"{_WEEKDAY}(?:{_DAY}[-/ ])?{_NAME}(?:[-/]|,? (?=\d{{4}})|(?<=\d ...) ){_SHORT_YEAR}",
        rf"{_WEEKDAY}{_NAME} +{_DAY},? (?:[\d:]+ (?:\S+ )?)?{_YEAR}",
        rf"{_YEAR}[-/ ]{_NAME}(?:[-/ ].*)?",
        rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        r"(?P<seconds>1\d{9})(?:\d{3}|\.\d+)?",  # since 1970, or milliseconds
    )
]
_CENTURY_TURNS = 69  # as POSIX has it: 68 is 2068, and 69 is 1969


class Date(NamedTuple):
    month: int
    """The first month that it may be in, counted from January of the year 0."""
    span: int
    """How many months it may be in: 12 for a bare year."""


def dates_of(values: Sequence[str], field: str, per: Period | None) -> list[Date | None]:
    """None for what is no date. The whole column says whether the day or the month comes first."""
    parts = [_parts(value) for value in values]
    numbered = {value: own for value, own in zip(values, parts, strict=True) if "first" in own}
    fits = [at for at in ("first", "second") if all(int(p[at]) <= 12 for p in numbered.values())]
    unsure = [
        value for value, own in numbered.items()
        if int(own["first"]) != int(own["second"]) and (own["sign"] != "." or not fits)
    ]  # fmt: skip
    if len(fits) != 1 and unsure and per != "year":
        raise FirthError(
            f"The field {field!r} doesn't show whether the day or the month comes first in "
            f"{unsure[0]!r}. Write its dates as 2031-12-24, or pass --per year."
        )
    month = fits[-1] if fits else None
    return [_date(own, month) if own else None for own in parts]


def period_name(month: int, per: Period) -> str:
    """
    >>> [period_name(2031 * 12 + 4, per) for per in MONTHS_IN]
    ['2031-05', '2031-Q2', '2031']
    """
    year, within = divmod(month, 12)
    ending = {"month": f"-{within + 1:02}", "quarter": f"-Q{within // 3 + 1}", "year": ""}
    return f"{year}{ending[per]}"


def _parts(value: str) -> dict[str, str]:
    match = next(filter(None, (form.fullmatch(value.lower()) for form in _FORMS)), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else {}


def _date(parts: dict[str, str], month_at: str | None) -> Date:
    if "seconds" in parts:
        moment = datetime.fromtimestamp(int(parts["seconds"]), UTC)
        return Date(12 * moment.year + moment.month - 1, 1)
    year = int(parts["year"])
    if year < 100:
        year += 2000 if year < _CENTURY_TURNS else 1900
    if "quarter" in parts:
        return Date(12 * year + 3 * (int(parts["quarter"]) - 1), 3)
    if "name" in parts:
        return Date(12 * year + _NAMES.index(parts["name"]), 1)
    month = int(parts.get("month") or parts.get(month_at or "") or 0)
    return Date(12 * year + month - 1, 1) if month else Date(12 * year, 12)
