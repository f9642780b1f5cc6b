"""Read a column of dates, in the forms that people and their programs write."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from firth.errors import FirthError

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
TIME = (
    r"(?i)(T|\b)\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\b\.?)?"
    r"( ?(GMT|UTC)?[+-]\d\d?(:?\d\d)?\b|Z)?"
)
"""A time of day with its offset. The date counts as it is written, in its own time zone."""
_QUARTER = re.compile(r"(\d{4})\W*q([1-4])|q([1-4])\W*(\d{4})")
_YEARS = range(1000, 2200)
_UNIX_SECONDS = range(3 * 10**8, 4 * 10**9)  # from 1979 to 2096
_SPREADSHEET_DAYS = range(10_000, 80_000)  # from 1927 to 2119
_CENTURY_TURNS_AT = 69  # as in POSIX


class Months(NamedTuple):
    """The months that a value stands for: one, a quarter or a year."""

    year: int
    first: int
    length: int = 1
    has_day: bool = False


def read_dates(values: Iterable[str], order: str, *, numbers: bool) -> dict[str, Months]:
    """Those of the values that are dates. They come without their `TIME`.

    `order` is "dmy", "mdy" or "ymd", for dates such as 03/04/24. With `numbers`, Unix times and a
    spreadsheet's serial numbers are dates too.
    """
    return {value: found for value in values if (found := _date(value, order, numbers))}


def one_reading(day_first: dict[str, str], month_first: dict[str, str]) -> dict[str, str]:
    """Of two readings of a column as periods, the one that its values bear out."""
    differing = [value for value in day_first if month_first.get(value) != day_first[value]]
    only_day, only_month = day_first.keys() - month_first, month_first.keys() - day_first
    if only_day and only_month:
        raise FirthError(
            f"some dates have the day first, as {min(only_day)!r}, and some the month, as "
            f"{min(only_month)!r}. Write them all in one way, or give --date-order."
        )
    if only_month:
        return month_first
    # No country puts the month first between dots.
    if only_day or all(value.count(".") >= 2 for value in differing):
        return day_first
    raise FirthError(
        f"{differing[0]!r} may have the day or the month first, and no other date tells which. "
        "Give --date-order dmy or --date-order mdy."
    )


def month_named(word: str) -> int | None:
    return _MONTHS.get(_plain(word))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _date(value: str, order: str, numbers: bool) -> Months | None:
    text = _plain(value)
    if quarter := _QUARTER.fullmatch(text):
        return Months(int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 3)
    with suppress(ValueError):
        if number := re.fullmatch(r"(\d{4})(?:\.0)?|(\d{5,19})(?:[.,]\d+)?", text):
            return _of_number(number[1] or number[2], numbers)
        parts, words = re.findall(r"\d+", text), re.findall("[a-z]+", text)
        # The last, as a weekday such as mar. for mardi stands before it.
        months = [_MONTHS[word] for word in words if word in _MONTHS]
        if months:
            return _with_month(parts, months[-1], order)
        if not re.match(r"[a-z]*[-_#]?\d", text) or text[0].isdigit():  # not a code, as v1.2.10
            return _of_parts(parts, order)
    return None


def _of_number(digits: str, numbers: bool) -> Months | None:
    if len(digits) == 4:
        return Months(_year(digits), 1, 12)
    if len(digits) in (8, 14):
        return _day(digits[:4], digits[4:6], digits[6:8])
    if not numbers:
        return None
    if len(digits) == 6:
        return _day(digits[:4], digits[4:])
    seconds = int(digits) // 1000 ** max((len(digits) - 8) // 3, 0)  # or thousandths, and so on
    if int(digits) in _SPREADSHEET_DAYS:
        day = date(1899, 12, 30) + timedelta(int(digits))
    elif seconds in _UNIX_SECONDS:
        day = date(1970, 1, 1) + timedelta(seconds=seconds)
    else:
        return None
    return Months(day.year, day.month, has_day=True)


def _with_month(parts: list[str], month: int, order: str) -> Months | None:
    if len(parts) not in (1, 2):
        return None
    year, *day = parts if len(parts[0]) == 4 or order == "ymd" else reversed(parts)
    return _day(year, month, *day)


def _of_parts(parts: list[str], order: str) -> Months | None:
    lengths = list(map(len, parts))
    if len(parts) == 2 and 4 in lengths:
        return _day(*sorted(parts, key=len, reverse=True))
    if len(parts) != 3:
        return None
    named = dict(zip("ymd" if lengths[0] == 4 else order, parts, strict=True))
    return _day(named["y"], named["m"], named["d"])


def _day(year: str, month: str | int, day: str = "") -> Months:
    """Raises ValueError if there is no such day."""
    if max(len(str(month)), len(day)) > 2:
        raise ValueError
    found = date(_year(year), int(month), int(day or 1))
    return Months(found.year, found.month, has_day=bool(day))


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        return year + (2000 if year < _CENTURY_TURNS_AT else 1900)
    if year not in _YEARS:
        raise ValueError
    return year
