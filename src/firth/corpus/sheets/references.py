"""Keep a workbook's references right when columns are inserted, or a formula is written over."""

import re
from collections.abc import Callable, Collection
from functools import partial

from firth.corpus.compression import WORKBOOK
from firth.corpus.sheets.area import LAST_COLUMN, Area, column_letters, column_number
from firth.corpus.sheets.package import Element, Package, Sheet

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]+"
# Strings, tables' columns and names are matched too, so that nothing in them passes for a cell.
_TOKEN = re.compile(
    rf"""(?P<sheet>(?:'(?:[^']|'')*+'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?
    (?P<cells>{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[!])
    |"[^"]*+"|'(?:[^']|'')*+'|\[(?:'.|[^][])*+\]|[\w.\\]++""",
    re.VERBOSE,
)
_COORDINATE = re.compile(r"(\$?)(?:([A-Za-z]+)|([0-9]+))")
# The elements that hold a formula, and the attributes that hold one or name cells.
_FORMULAS = [
    *"f formula formula1 formula2 sqref definedName".split(),
    *"calculatedColumnFormula totalsRowFormula".split(),
]
_ATTRIBUTES = {"ref", "sqref", "activeCell", "topLeftCell", "location", "r1", "r2", "textlink"}
_ATTRIBUTES |= {"fmlaLink", "fmlaRange"}
# The old drawing format that places comments and buttons. Excel doesn't keep it well-formed.
_VML_COLUMN = re.compile(rb"(<\w+:Column>)(\d+)")
_VML_ANCHOR = re.compile(rb"(<\w+:Anchor>\s*)(\d+)((?:\s*,\s*\d+){3}\s*,\s*)(\d+)")


def shift_references(package: Package, sheet: Sheet, first: int, count: int) -> None:
    """Make all that names the sheet's columns from `first` on name those `count` further right.

    The cells themselves are the caller's to move.
    """

    def moved(column: int) -> int:
        return min(column + count, LAST_COLUMN) if first <= column <= LAST_COLUMN else column

    def coordinate(match: re.Match[str]) -> str:
        return match[1] + column_letters(moved(column_number(match[2]))) if match[2] else match[0]

    def shifted(text: str, is_own: bool) -> str:
        def token(match: re.Match[str]) -> str:
            name = (
                (match["sheet"] or "")[:-1].removeprefix("'").removesuffix("'").replace("''", "'")
            )
            applies = name.casefold() == sheet.name.casefold() if name else is_own
            return _with_cells(match, coordinate) if applies else match[0]

        return _TOKEN.sub(token, text) if is_own or "!" in text else text

    def from_0(digits: bytes) -> bytes:
        return b"%d" % (moved(int(digits) + 1) - 1)

    own = {sheet.part, *(link.part for link in package.links(sheet.part))}
    for part in package.parts.values():
        is_own = part in own
        if part.endswith(".vml") and is_own:
            drawing = _VML_COLUMN.sub(lambda m: m[1] + from_0(m[2]), package.archive.read(part))
            package.changed[part] = _VML_ANCHOR.sub(
                lambda m: m[1] + from_0(m[2]) + m[3] + from_0(m[4]), drawing
            )
        elif re.fullmatch(r"xl/.*\.xml", part) and not re.search("sharedStrings|external", part):
            root = package.xml(part)
            if _shift_part(root, sheet, is_own, shifted) or is_own:
                package.changed[part] = root
            for corner in root.iterfind(".//{*}colOff/../{*}col") if is_own else ():
                corner.text = from_0(corner.text.encode()).decode()  # of a chart or a picture
    root = package.edit(sheet.part)
    for run in root.findall("{*}cols/{*}col"):
        if int(run.get("min")) + count > LAST_COLUMN:
            run.getparent().remove(run)
        run.attrib.update({end: str(moved(int(run.get(end)))) for end in ("min", "max")})
    for page_break in root.iterfind("{*}colBreaks/{*}brk"):
        page_break.set("id", str(moved(int(page_break.get("id", 0)))))
    package.remove("calcChain")  # It lists the formulas' cells, and Excel makes it anew.


def _shift_part(
    root: Element, sheet: Sheet, is_own: bool, shifted: Callable[[str, bool], str]
) -> bool:
    """Returns whether anything has changed."""
    # Cells that share a formula across columns may now need different ones.
    shared = [(f, Area.parse(f.get("ref"))) for f in root.iterfind(".//{*}f[@t='shared'][@ref]")]
    wide = [f for f, area in shared if area.right > area.left and (is_own or "!" in (f.text or ""))]
    unshare_formulas(root, {formula.get("si") for formula in wide})
    changed = False
    for element in root.iter(*(f"{{*}}{name}" for name in _FORMULAS)):
        if element.text and (text := shifted(element.text, is_own)) != element.text:
            element.text, changed = text, True
    for element in root.xpath(f"//*[@{' or @'.join(_ATTRIBUTES)}]"):
        is_here = element.get("sheet") == sheet.name if element.get("sheet") else is_own
        for name in _ATTRIBUTES.intersection(element.keys()):
            if (text := shifted(element.get(name), is_here)) != element.get(name):
                element.set(name, text)
                changed = True
    return changed


def unshare_formulas(root: Element, groups: Collection[str]) -> None:
    """Give each cell its own copy of a formula that only the first of its group spells out."""
    formulas = [f for f in root.iterfind(".//{*}f[@t='shared']") if f.get("si") in groups]
    firsts = {f.get("si"): (f.text, Area.parse(f.getparent().get("r"))) for f in formulas if f.text}
    for formula in formulas:
        (text, first), own = firsts[formula.get("si")], Area.parse(formula.getparent().get("r"))
        step = partial(_stepped, own.top - first.top, own.left - first.left)
        formula.text = _TOKEN.sub(partial(_with_cells, coordinate=step), text)
        for name in ("t", "si", "ref"):
            formula.attrib.pop(name, None)


def recalculate_on_opening(package: Package) -> None:
    for settings in package.edit(WORKBOOK).iterfind("{*}calcPr"):
        settings.set("fullCalcOnLoad", "1")


def _with_cells(token: re.Match[str], coordinate: Callable[[re.Match[str]], str]) -> str:
    if not token["cells"]:
        return token[0]
    return (token["sheet"] or "") + _COORDINATE.sub(coordinate, token["cells"])


def _stepped(rows: int, columns: int, coordinate: re.Match[str]) -> str:
    is_fixed, letters, digits = coordinate.groups()
    if is_fixed:
        return coordinate[0]
    return column_letters(column_number(letters) + columns) if letters else str(int(digits) + rows)
