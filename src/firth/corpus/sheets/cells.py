"""The filled cells of a sheet, as a frame with a row for each.

The fast libraries hold a sheet as one rectangle, which a single far-off cell makes larger than
memory, and they don't tell an error or a formula with no result from an empty cell. An XML parser
would double the time that reading takes. So Polars matches the few elements that a cell can hold.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import NamedTuple

import polars as pl

from firth.corpus.compression import WORKBOOK
from firth.corpus.sheets.area import LAST_COLUMN, Area, column_number
from firth.corpus.sheets.numbers import NumberFormats
from firth.corpus.sheets.package import Package, Sheet, unescaped

_CHUNK_BYTES = 2**22
_ASIDE = re.compile(r"<!--.*?(-->|\Z)|<\?.*?(\?>|\Z)|<!\[CDATA\[(.*?)(\]\]>|\Z)", re.DOTALL)
_ENTITY = re.compile("&(#x?)?([0-9A-Za-z]+);")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_GAP, _QUOTE = r"[ \t\n]*", "[\"']"
_IS = f"{_GAP}={_GAP}{_QUOTE}"
_ANY = f"{_IS}[^\"']*"
# Each character leaves only one way on, which makes it three times as fast to match.
_ATTRIBUTE = (
    f"r{_IS}(?<letters>[A-Za-z]{{0,3}})(?<row>[0-9]+)"
    f"|t(?:{_IS}(?<type>[A-Za-z]*)|[A-Za-z]+{_ANY})"
    f"|s(?:{_IS}(?<style>[0-9]*)|[A-Za-z]+{_ANY})"
    f"|[a-qu-z][A-Za-z0-9:]*{_ANY}"
)
# What follows "<c" in a cell, with its value if that comes first. A row's tag is respelled "<c_".
_START = f"^(?<mark>_?){_GAP}(?:(?:{_ATTRIBUTE}){_QUOTE}{_GAP})*/?>(?:<v>(?<value>[^<]*))?"
_AROUND_TEXT = r"(?s)(?:^|</t\s*>).*?(?:<t(?:\s(?:[^>]*[^/>])?)?>|$)"


class Grid(NamedTuple):
    cells: pl.DataFrame
    """`row`, `column`, `text`, `is_number`, `style` and `formula`. An error's text is in `error`,
    and `is_uncomputed` marks a formula with no result. Both of these have an empty `text`."""
    merged: list[Area]
    filter: Area | None


class CellReader:
    def __init__(self, package: Package) -> None:
        self._package, self._formats = package, NumberFormats(package)
        settings = package.xml(WORKBOOK).iterfind("{*}calcPr")
        self._awaits_computing = any(s.get("fullCalcOnLoad") in ("1", "true") for s in settings)

    def grid(self, sheet: Sheet) -> Grid:
        pieces, frames, row = _pieces(self._package, sheet.part, "row"), [], 0
        inside = False
        for xml in pieces:
            if not inside:
                _, found, xml = xml.partition("<sheetData")
                inside, xml = bool(found), re.sub(r"\A\s*/>", "></sheetData>", xml, count=1)
            xml, end, tail = xml.partition("</sheetData")
            cells, row = _placed(xml, row)
            frames.append(self._valued(cells))
            if end:
                break
        else:
            raise ValueError(f"the cells of the sheet {sheet.name!r} have no end")
        cells = pl.concat(frames)
        # A program that can't compute formulas may write 0 for each.
        if self._awaits_computing and cells["formula"].count():
            is_formula = pl.col("formula").is_not_null()
            zeros = is_formula & (~is_formula | (pl.col("text") == "0")).all().over("column")
            cells = cells.with_columns(
                is_uncomputed=pl.col("is_uncomputed") | zeros,
                text=pl.when(zeros).then(pl.lit("")).otherwise("text"),
            )
        # A saved view has a filter of its own.
        before, _, after = "".join([tail, *pieces]).partition("<customSheetViews")
        filters = _areas("autoFilter", before)
        return Grid(cells, _areas("mergeCell", before + after), filters[0] if filters else None)

    @cached_property
    def _strings(self) -> pl.Series:
        found = [pl.Series(dtype=pl.String)]
        for part in self._package.linked(WORKBOOK, "sharedStrings"):
            for xml in _pieces(self._package, part, "si"):
                items = pl.Series([xml]).str.split("<si").explode().slice(1)
                found.append(_decoded(_texts_in(items)))
        return pl.concat(found, rechunk=True)

    def _valued(self, cells: pl.DataFrame) -> pl.DataFrame:
        kind, value = pl.col("type"), pl.col("value")
        other = pl.when(value.is_null()).then("xml")
        cells = cells.with_columns(
            type=kind.fill_null("n"),
            style=pl.col("style").cast(pl.Int32, strict=False).fill_null(0),
            value=pl.coalesce(value, other.str.extract(r"<v(?:\s[^>]*)?>([^<]*)")).replace(
                "", None
            ),
            formula=other.str.extract(r"<f(?:\s[^>]*|/)?>([^<]*)"),
            inline=pl.when(other.str.contains("<is", literal=True)).then("xml"),
        )
        index, number, written = cells.select(
            index=pl.when(kind == "s").then(value).str.strip_chars().cast(pl.UInt32),
            number=pl.when(kind == "n").then(value),
            written=pl.coalesce(
                _texts_in(cells["inline"]),
                pl.when(kind == "b").then(value).replace({"0": "false", "1": "true"}),
                pl.when(kind == "d").then(value).str.replace("T", " ").str.strip_chars(),
                pl.when(~kind.is_in(["s", "n"])).then(value),
            ),
        )
        numbers = self._formats.texts(number, cells["style"])
        text = pl.coalesce(self._strings.gather(index), _decoded(written), numbers, pl.lit(""))
        has_formula = pl.col("formula").is_not_null()
        return cells.select(
            "row",
            "column",
            "style",
            "formula",
            text=pl.when(kind == "e").then(pl.lit("")).otherwise(text),
            is_number=number.is_not_null(),
            error=pl.when(kind == "e").then(value),
            is_uncomputed=has_formula & value.is_null() & ~kind.is_in(["str", "inlineStr"]),
        ).filter((pl.col("text") != "") | pl.col("error").is_not_null() | pl.col("is_uncomputed"))


def _pieces(package: Package, part: str, item: str) -> Iterator[str]:
    """A part's XML, cut after items. Comments, prefixes and the formats within a text are gone."""
    last_item = re.compile(rf".*</(?:[\w.-]+:)?{item}>", re.DOTALL)
    with package.archive.open(part) as file:
        more, pending = file.read(_CHUNK_BYTES), ""
        encoding = "utf-16" if more[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        decoder = codecs.getincrementaldecoder(encoding)()
        while more:
            pending += decoder.decode(more)
            more = file.read(max(_CHUNK_BYTES, len(pending) // 2))
            if (cut := _first_aside(pending)) < len(pending):
                cut = _first_aside(pending := _ASIDE.sub(_without_aside, pending))
            if more:
                cut = whole.end() if (whole := last_item.match(pending, 0, cut)) else 0
            elif cut < len(pending):
                raise ValueError(f"{part} has a DTD, or a comment with no end")
            xml, pending = pending[:cut], pending[cut:]
            yield _plain(xml)


def _plain(xml: str) -> str:
    """Most files need none of this, and looking is faster than replacing."""
    if "\r" in xml:
        xml = xml.replace("\r\n", "\n").replace("\r", "\n")
    if re.search(r":\w+/?>", xml):
        xml = pl.Series([xml]).str.replace_all("<(/?)[A-Za-z0-9_.-]+:", "<$1").item()
    if re.search("P[rh]>", xml):
        xml = re.sub(r"(?s)<rPr>.*?</rPr>|<rPh\s.*?</rPh>", "", xml)
    return xml


def _without_aside(match: re.Match[str]) -> str:
    """One that is still open waits for more of the file."""
    return escape(match[3] or "", quote=False) if match[1] or match[2] or match[4] else match[0]


def _first_aside(xml: str) -> int:
    starts = (xml.find(f"<{sign}") for sign in "!?" if sign in xml)
    return min((at for at in starts if at >= 0), default=len(xml))


def _placed(xml: str, row_before: int) -> tuple[pl.DataFrame, int]:
    """The cells in some whole rows, and the last row's number."""
    tags = _tags(xml)  # The rows' own tags are needed only where a cell names no place.
    if tags.is_empty() or tags["column"].has_nulls():
        is_row, every = pl.col("mark") == "_", pl.int_range(pl.len())
        tags = _tags(xml.replace("<row", "<c_")).with_columns(
            row=_counted(pl.col("row"), is_row.cum_sum(), row_before),
            column=_counted(pl.when(is_row).then(0).otherwise("column"), every, 0),
        )
    return tags.filter(mark=""), tags["row"][-1] if len(tags) else row_before


def _tags(xml: str) -> pl.DataFrame:
    pieces = pl.Series([xml]).str.split("<c").explode().slice(1)
    tags = pieces.str.extract_groups(_START).struct.unnest()
    numbers = {each: column_number(each) for each in tags["letters"].drop_nulls().unique() if each}
    if tags["mark"].has_nulls() or max(numbers.values(), default=0) > LAST_COLUMN:
        raise ValueError("a sheet holds something that is neither a row nor a cell")
    column = pl.col("letters").replace_strict(numbers, default=None, return_dtype=pl.Int32)
    return tags.with_columns(pl.col("row").cast(pl.Int32), column=column, xml=pieces)


def _counted(given: pl.Expr, count: pl.Expr, before: int) -> pl.Expr:
    """A row or a cell that names no place follows the one before it."""
    count = count.cast(pl.Int32)
    return (count + (given - count).forward_fill().fill_null(before)).cast(pl.Int32)


def _texts_in(items: pl.Series) -> pl.Series:
    """Most are one plain <t>...</t>, which is found in a third of the time without a pattern."""
    if not items.count():
        return items
    texts = items.str.splitn("<t>", 2).struct[1].str.splitn("<", 2).struct[0]
    others = (texts.is_null() | items.str.contains(r"<r[\s>]")) & items.is_not_null()
    return texts.scatter(others.arg_true(), items.filter(others).str.replace_all(_AROUND_TEXT, ""))


def _decoded(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains("&|_x").arg_true()
    plain = [unescaped(_ENTITY.sub(_character, text)) for text in texts.gather(rows)]
    return texts.scatter(rows, pl.Series(plain, dtype=pl.String))


def _character(entity: re.Match[str]) -> str:
    if entity[1]:
        return chr(int(entity[2], 16 if entity[1] == "#x" else 10))
    return _NAMED.get(entity[2], entity[0])


def _areas(element: str, xml: str) -> list[Area]:
    found = re.findall(rf"""<{element}\s[^<>]*?(?<=\s)ref\s*=\s*["']([^"']+)""", xml)
    return list(map(Area.parse, found))
