"""A workbook's numbers as text: dates, times and codes as their formats mean them."""

import re
from datetime import datetime
from decimal import Decimal

import polars as pl

from firth.corpus.compression import WORKBOOK
from firth.corpus.sheets.package import Package

# ECMA-376, 18.8.30: the formats that a workbook need not spell out, each as one of its kind.
_BUILT_IN = {
    **dict.fromkeys([*range(14, 18), *range(27, 32), *range(34, 37), *range(50, 59)], "d"),
    **dict.fromkeys([*range(18, 22), 32, 33, 45, 47], "h"),
    22: "d h",
    46: "[h]",
}
# Quoted or escaped characters, padding, colours and locales, and all sections but the first.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^][]*\]|;.*')
_START = datetime(1899, 12, 30)
_MOST_DAYS = 2_958_466  # to the year 10000
_MILLISECONDS_A_DAY = 86_400_000


class NumberFormats:
    def __init__(self, package: Package) -> None:
        flags = package.xml(WORKBOOK).iterfind("{*}workbookPr")
        self._from_1904 = any(each.get("date1904") in ("1", "true") for each in flags)
        self._styles: dict[str, list[int]] = {}  # For each format, the styles that have it.
        for styles in map(package.xml, package.linked(WORKBOOK, "styles")):
            own = styles.iterfind("{*}numFmts/{*}numFmt")
            codes = _BUILT_IN | {int(each.get("numFmtId")): each.get("formatCode") for each in own}
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                code = codes.get(int(style.get("numFmtId", 0))) or ""
                self._styles.setdefault(_DECORATION.sub("", code.lower()), []).append(number)

    def texts(self, values: pl.Series, styles: pl.Series) -> pl.Series:
        """`values` are as the file writes them. A null stays one."""
        numbers = values.str.strip_chars().cast(pl.Float64, strict=False)
        texts, used = _plain(values, numbers), set(styles.unique())
        for code, own in self._styles.items():
            if not used.isdisjoint(own) and (shown := self._shown(code)) is not None:
                rows = (styles.is_in(own) & numbers.is_finite()).arg_true()
                cells = pl.DataFrame({"number": numbers[rows], "plain": texts[rows]})
                texts = texts.scatter(rows, cells.select(pl.coalesce(shown, "plain")).to_series())
        return texts

    def _shown(self, code: str) -> pl.Expr | None:
        """What the format hides of a date and its time is written too, unless it is nothing."""
        if re.fullmatch("00+", code):
            return pl.col("plain").str.zfill(len(code))
        has_time = "h" in code or "s" in code
        has_day = "d" in code or "y" in code or ("m" in code and not has_time)
        if not (has_day or has_time):
            return None
        days = pl.when(pl.col("number").abs() < _MOST_DAYS).then("number")
        since = pl.duration(milliseconds=(days * _MILLISECONDS_A_DAY).round().cast(pl.Int64))
        hours = since.abs().dt.total_hours().cast(pl.String).str.zfill(2)
        rest = (_START + since.abs()).dt.to_string(":%M:%S%.f")
        clock = pl.when(days < 0).then("-" + hours).otherwise(hours) + rest
        if "[" in code:
            return clock
        # Excel counts a 29 February 1900, which there was not.
        early = pl.duration(days=days.is_between(0, 60, closed="none").cast(pl.Int8))
        start = datetime(1904, 1, 1) if self._from_1904 else _START + early
        moment = (start + since).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        if has_day:
            return moment if has_time else moment.str.strip_suffix(" 00:00:00")
        return pl.when(days.is_between(0, 1, closed="left")).then(clock).otherwise(moment)


def _plain(values: pl.Series, numbers: pl.Series) -> pl.Series:
    """Whole numbers have all their digits. Fractions have Excel's 15, so 0.1 + 0.2 is 0.3."""
    fractions = numbers.abs().is_between(1e-7, 1e15, closed="left")  # where rounding is exact
    rounded = pl.when(fractions).then(numbers.round_sig_figs(15)).otherwise(numbers)
    shortest = rounded.cast(pl.String).str.strip_suffix(".0")
    as_written = values.str.contains("^-?[0-9]+$") | numbers.is_null()
    texts = pl.select(pl.when(as_written).then(values).otherwise(shortest)).to_series()
    large = (~as_written & numbers.abs().is_between(1e16, 1e30)).arg_true()
    in_full = [f"{Decimal(text):f}" for text in texts.gather(large)]
    return texts.scatter(large, pl.Series(in_full, dtype=pl.String))
