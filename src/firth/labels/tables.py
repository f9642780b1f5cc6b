"""Labels in rows: a table with a header (Annif's CSV), Annif's TSV, or a plain list."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from firth.errors import FirthError, warn
from firth.labels.facts import LINKS, Fact, Kind, column_of

_HEADER_LINES = 20  # a title and empty rows may stand above the header
_URI = re.compile(r'"?<?(?:[a-z]+://|urn:)', re.IGNORECASE)
_URI_AND_MORE = re.compile(r'"?<[^<>]+:[^<>]+>.*\w|"?[a-z]+://\S+?[\s,;].*\w')
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')
_CELL = re.compile(r'(?: *"((?:[^"]++|"")*+)" *|([^\t\n]*))([\t\n])')  # quoted or bare; its end
_ALSO_NAMES = re.compile(
    "tag(?:[ _]?name)?|label[ _](?:text|name)|title|term|category|class|topic|subject",
    re.IGNORECASE,
)
_NUMBERED_LEVEL = re.compile(r"((?:\w+[ _])?(?:level|tier|l))[ _]?(\d\d?)")
_NAMED_LEVEL = re.compile("(?:sub[ _-]?)*(category|class|topic|subject|theme)")
_WORD = re.compile(r"[a-z]{4}")

Columns = list[tuple[Kind, str] | None]
NumberedRows = list[tuple[int, list[str]]]
"""Each row that has any text, after the number of its line."""


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: Columns
    levels: list[int]
    """The columns that name a tag and those above it, the top one first."""


def table_facts(name: str, lines: list[str], suffix: str) -> Iterator[Fact]:
    if header := _header(lines, suffix):
        if header.levels:
            return _facts(name, *_flattened(header, _rows_below(name, header, lines)))
        headings = lines[header.line - 1].split(header.delimiter)
        unused = [
            h.strip() for h, column in zip(headings, header.columns, strict=True) if not column
        ]
        if any(unused) and not any(column and column[0] == "name" for column in header.columns):
            listed = ", ".join(map(repr, filter(None, unused)))
            warn(f"{name}: {listed} is not read. Put the heading label above the tags' names.")
        return _facts(name, header.columns, _rows_below(name, header, lines))
    rows = _tab_rows(name, lines)
    if any("".join(cells[1:]).strip() for _, cells in rows):
        rows = _annif_rows(name, rows)
        _check_notations(name, rows)
        return _facts(name, [("id", ""), ("name", ""), ("notation", "")], rows)
    for number, _ in rows:
        line = lines[number - 1].strip()
        several = suffix == ".csv" and re.search("[,;]", line) and not _QUOTED.fullmatch(line)
        if several or _URI_AND_MORE.match(line):
            raise FirthError(
                f"{name}, line {number}: it seems to have several columns. Put tabs between the "
                "id and the name, or add a header such as uri,label_en."
            )
    return _facts(name, [("id", "")], rows)


def _header(lines: list[str], suffix: str) -> _Header | None:
    """The first row that names two known columns, or a spreadsheet's first row that names one."""
    filled = [
        (number, line) for number, line in enumerate(lines[:_HEADER_LINES], 1) if line.strip()
    ]
    for least, candidates in ((2, filled), (1, filled[:1] if suffix == ".csv" else [])):
        for number, line in candidates:
            for delimiter in ",\t;|":
                headings = list(map(_unquoted, line.split(delimiter)))
                if levels := _levels(headings):
                    columns = [
                        None if at in levels else column_of(h) for at, h in enumerate(headings)
                    ]
                    return _Header(number, delimiter, columns, levels)
                columns = _columns_of(headings)
                kinds = {column[0] for column in columns if column}
                if kinds & {"id", "name"} and len(set(filter(None, columns))) >= least:
                    return _Header(number, delimiter, columns, [])
    return None


def _levels(headings: list[str]) -> list[int]:
    """Headings such as level 1 and level 2, or topic and subtopic, where none holds the names."""
    by_stem: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for at, heading in enumerate(each.strip().lower() for each in headings):
        if match := _NUMBERED_LEVEL.fullmatch(heading):
            by_stem[match[1]][int(match[2])] = at
        elif match := _NAMED_LEVEL.fullmatch(heading):
            by_stem[match[1]][heading.count("sub")] = at
    by_depth = max(by_stem.values(), key=len, default={})
    levels = [by_depth[depth] for depth in sorted(by_depth)]
    others = _columns_of([heading for at, heading in enumerate(headings) if at not in levels])
    return [] if len(levels) < 2 or any(each and each[0] == "name" for each in others) else levels


def _flattened(header: _Header, rows: NumberedRows) -> tuple[Columns, NumberedRows]:
    """A row names its deepest level, below the level before. Empty cells at its start repeat the
    row above, as in an outline. With no column of ids, each level is a tag."""
    path, paths = list[str](), []
    for number, cells in rows:
        own = ["".join(cells[at : at + 1]).strip() for at in header.levels]
        first = next((at for at, name in enumerate(own) if name), 0)
        path = path[:first] + own[first:]
        paths.append((number, ("", *filter(None, path)), cells))
    ids, flat = {}, []
    if ("id", "") in header.columns:
        key = header.columns.index(("id", ""))
        ids = {names: "".join(cells[key : key + 1]) for _, names, cells in paths}
    else:
        flat = [(n, [name, above]) for n, names, _ in paths for above, name in pairwise(names)]
    flat += [(n, [names[-1], ids.get(names[:-1], ""), *cells]) for n, names, cells in paths]
    return [("name", ""), ("broader", ""), *header.columns], flat


def _columns_of(headings: list[str]) -> Columns:
    """A heading such as title holds the names only if no plainer one does."""
    columns = list(map(column_of, headings))
    kinds = [column and column[0] for column in columns]
    for at, heading in enumerate(headings):
        is_first_id = kinds[at] == "id" and "id" not in kinds[:at]
        if _ALSO_NAMES.fullmatch(heading.strip()) and not is_first_id:
            if (
                "id" not in kinds
                and "name" in kinds
                and heading.strip().lower().startswith("label")
            ):
                columns[kinds.index("name")] = "id", ""  # as in label,label_text
            elif "name" in kinds:
                break
            columns[at] = "name", ""
            break
    return columns


def _rows_below(name: str, header: _Header, lines: list[str]) -> NumberedRows:
    below = (line + "\n" for line in lines[header.line :])
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    rows, number = [], header.line + 1
    advice = 'Put quotes around a cell that holds a delimiter, and write a quote inside as "".'
    try:
        for cells in reader:
            if "".join(cells[len(header.columns) :]).strip():
                raise csv.Error("it has more cells than the header")
            repeats_header = lines[number - 1] == lines[header.line - 1]
            if "".join(cells).strip() and not repeats_header:
                rows.append((number, cells))
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise FirthError(f"{name}, line {number}: {error}. {advice}") from error
    return rows


def _tab_rows(name: str, lines: list[str]) -> NumberedRows:
    """Annif's TSV has no quoting, but a spreadsheet that saves it adds some. So only quotes
    around a whole cell count, which is a rule that `csv` lacks."""
    rows, cells, number = [], [], 1
    for quoted, bare, end in _CELL.findall("\n".join([*lines, ""])):
        if "\t" in quoted and "\n" in quoted:
            raise FirthError(
                f"{name}, line {number}: a quote opens here and closes in a later row. If it is "
                'part of the name, put quotes around the cell, and write the one inside as "".'
            )
        cells.append(bare or quoted.replace('""', '"'))
        if end == "\n":
            if (text := "".join(cells)).strip():
                rows.append((number, cells))
            cells, number = [], number + 1 + text.count("\n")
    return rows


def _check_notations(name: str, rows: NumberedRows) -> None:
    """With no header, only its place says that a column holds notations."""
    advice = "Add a header that names each column, such as uri, label, notation and comment."
    for number, cells in rows:
        if len(cells) > 3 and "".join(cells[3:]).strip():
            raise FirthError(
                f"{name}, line {number}: it has more than an id, a name and a notation. {advice}"
            )
    third = [cells[2] for _, cells in rows if len(cells) > 2 and cells[2].strip()]
    codes = {cell for cell in third if not _WORD.search(cell)}
    if third and 2 * len(codes) <= len(third):
        warn(
            f"{name}: its third column is read as notations, as in Annif, but holds words or "
            f"repeats, such as {third[0][:40]!r}. {advice}"
        )


def _annif_rows(name: str, rows: NumberedRows) -> NumberedRows:
    """The rows of a TSV with no header that firth knows."""
    first, second = (
        sum(bool(_URI.match("".join(cells[at : at + 1]).strip())) for _, cells in rows)
        for at in (0, 1)
    )
    if 2 * second > len(rows) > 2 * first:
        raise FirthError(f"{name} has URIs in its second column. Put the id first, then the name.")
    if first == len(rows) - 1 > 1 and not _URI.match(rows[0][1][0].strip()):
        warn(f"{name}: line {rows[0][0]} has no URI, as all the others do, and is left out.")
        return rows[1:]
    return rows


def _facts(name: str, columns: Columns, rows: NumberedRows) -> Iterator[Fact]:
    """With no column of names an id is its own name, and with no column of ids the reverse."""
    kinds = [column and column[0] for column in columns]
    key, nameless, named = kinds.index("id" if "id" in kinds else "name"), [], set()
    for number, cells in rows:
        if not (id := "".join(cells[key : key + 1]).strip()):
            raise FirthError(f"{name}, line {number}: it has no id. Give it one, or remove it.")
        facts = [
            Fact(id, column[0], value, column[1])
            for column, cell in zip(columns, cells, strict=False)
            if column and cell.strip()
            for value in (cell.split("|") if column[0] in ("alternative", *LINKS) else [cell])
        ]
        if "name" not in kinds and not _URI.match(id):
            facts.append(Fact(id, "name", id))
        stated = {fact.kind for fact in facts}
        if "name" in kinds and stated.isdisjoint(("name", "deprecated", "successor")):
            nameless.append((number, id))
        else:
            named.add(id)
            yield from facts
    if nameless:
        warn(
            f"{name}: left out {len(nameless):,} of {len(rows):,} rows, such as line "
            f"{nameless[0][0]}. They have no name, which in Annif's files marks a deprecated "
            "subject."
        )
    # Annif's ids are URIs. Any other may be a tag in use that needs no name.
    gone = (id for _, id in nameless if id not in named and _URI.match(id))
    yield from (Fact(id, "deprecated", "true") for id in gone)


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
