"""Read a column of dates as people and exports write them, as far as the month."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from firth.corpus.grouping.options import DateOrder, Period
from firth.errors import FirthError

MONTHS_IN: dict[Period, int] = {"month": 1, "quarter": 3, "year": 12}

# English, German, French, Spanish, Italian, Portuguese and Dutch, without their accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:letters]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for letters in (3, 4, len(name))
    if name[:letters] != "jui"
}
# With its offset. A date counts as it is written, in its own time zone.
_TIME = re.compile(
    r"(?:(?:t|\b)\d\d?:|(?<=\d{4} )\d\d?\.)\d\d(?:[:.,]\d+)*(?: ?[ap]\.?m\b\.?)?"
    r"(?: ?(?:gmt|utc)?[+-]\d\d?(?::?\d\d)?\b|z)?",
    re.IGNORECASE,
)
_MEANS_A_DATE = re.compile(r"date|datum|time|created|when|month|day|utc|_at$|^ts$", re.IGNORECASE)
_QUARTER = re.compile(r"(\d{4})\W*q([1-4])|q([1-4])\W*(\d{4})")
_YEARS = range(1400, 2200)
_UNIX_SECONDS = range(3 * 10**8, 4 * 10**9)  # from 1979 to 2096
_SPREADSHEET_DAYS = range(10_000, 80_000)  # from 1927 to 2119
_LONGEST = 80
_CENTURY_TURNS_AT = 69  # as in POSIX


class Date(NamedTuple):
    month: int
    """The first month that it may be in, counted from January of the year 0."""
    span: int = 1
    """How many months it may be in: 12 for a bare year."""
    has_day: bool = False


def readings_of(
    values: Sequence[str], field: str, per: Period | None, order: DateOrder | None
) -> list[list[Date | None]]:
    """The values as dates, or None: in this order, or else with the day and the month first.

    A spreadsheet's serial number may be a postcode, so the field's name or the user must say so.
    """
    serials = bool(per or order or _MEANS_A_DATE.search(field))
    days = [_TIME.sub(" ", value).strip() for value in values]
    orders = [order] if order else ["dmy", "mdy"]
    read = ({day: _date(day, each, serials) for day in set(days)} for each in orders)
    return [[dates[day] for day in days] for dates in read]


def one_reading(
    values: Sequence[str], field: str, day_first: list[str | None], month_first: list[str | None]
) -> list[str | None]:
    """Of two lists of the values' periods, the one that the whole column bears out."""
    differing = [
        row for row in zip(values, day_first, month_first, strict=True) if row[1] != row[2]
    ]
    only_day = [value for value, _, other in differing if not other]
    only_month = [value for value, other, _ in differing if not other]
    if only_day and only_month:
        if all(len(name) == len("2031") for name in filter(None, day_first)):  # only years count
            return [one or other for one, other in zip(day_first, month_first, strict=True)]
        raise FirthError(
            f"The field {field!r} has dates with the day first, as {only_day[0]!r}, and with the "
            f"month first, as {only_month[0]!r}. Write them all in one way."
        )
    if only_month:
        return month_first
    # Between dots, the day comes first.
    if only_day or not (unsure := [value for value, *_ in differing if value.count(".") < 2]):
        return day_first
    raise FirthError(
        f"The field {field!r} doesn't show whether the day or the month comes first in "
        f"{unsure[0]!r}. Give --date-order dmy, or --date-order mdy."
    )


def period_name(month: int, per: Period) -> str:
    """
    >>> [period_name(2031 * 12 + 4, per) for per in MONTHS_IN]
    ['2031-05', '2031-Q2', '2031']
    """
    year, within = divmod(month, 12)
    ending = {"month": f"-{within + 1:02}", "quarter": f"-Q{within // 3 + 1}", "year": ""}
    return f"{year}{ending[per]}"


def month_named(word: str) -> int | None:
    return _MONTHS.get(_plain(word))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _date(value: str, order: str, serials: bool) -> Date | None:
    if len(value) > _LONGEST:
        return None
    text = _plain(value)
    if quarter := _QUARTER.fullmatch(text):
        return Date(12 * int(quarter[1] or quarter[4]) + 3 * (int(quarter[2] or quarter[3]) - 1), 3)
    with suppress(ValueError):
        if number := re.fullmatch(r"(\d{4})(?:\.0)?|(\d{5,19})(?:[.,]\d+)?", text):
            return _of_number(number[1] or number[2], serials)
        parts, words = re.findall(r"\d+", text), re.findall("[a-z]+", text)
        if months := [_MONTHS[word] for word in words if word in _MONTHS]:
            # A weekday, as mar. for mardi, stands before the month. 2031 Mar-Apr starts in March.
            return _with_month(parts, months[0 if text[0].isdigit() else -1], order)
        if not re.match(r"[a-z]*[-_#]?\d", text) or text[0].isdigit():  # not a code, as v1.2.10
            return _of_parts(parts, order)
    return None


def _of_number(digits: str, serials: bool) -> Date | None:
    if len(digits) == 4:
        return Date(12 * _year(digits), 12)
    if len(digits) in (8, 14):
        return _day(digits[:4], digits[4:6], digits[6:8])
    if len(digits) == 6:
        return _day(digits[:4], digits[4:])
    seconds = int(digits) // 1000 ** max((len(digits) - 8) // 3, 0)  # or thousandths, and so on
    if serials and int(digits) in _SPREADSHEET_DAYS:
        day = date(1899, 12, 30) + timedelta(int(digits))
    elif seconds in _UNIX_SECONDS:
        day = date(1970, 1, 1) + timedelta(seconds=seconds)
    else:
        return None
    return Date(12 * day.year + day.month - 1, has_day=True)


def _with_month(parts: list[str], month: int, order: str) -> Date | None:
    if len(parts) not in (1, 2):
        return None
    year, *day = parts if len(parts[0]) == 4 or order == "ymd" else reversed(parts)
    return _day(year, month, *day)


def _of_parts(parts: list[str], order: str) -> Date | None:
    lengths = list(map(len, parts))
    if len(parts) == 2 and 4 in lengths:
        return _day(*sorted(parts, key=len, reverse=True))
    if len(parts) != 3:
        return None
    named = dict(zip("ymd" if lengths[0] == 4 else order, parts, strict=True))
    return _day(named["y"], named["m"], named["d"])


def _day(year: str, month: str | int, day: str = "") -> Date:
    """Raises ValueError if there is no such day."""
    if max(len(str(month)), len(day)) > 2:
        raise ValueError
    found = date(_year(year), int(month), int(day or 1))
    return Date(12 * found.year + found.month - 1, has_day=bool(day))


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        return year + (2000 if year < _CENTURY_TURNS_AT else 1900)
    if year not in _YEARS:
        raise ValueError
    return year
