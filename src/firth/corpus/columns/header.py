"""The header of a table, below any title, and its rows as records."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from statistics import median_low
from typing import NamedTuple, NoReturn

from firth.corpus.columns.advice import field_advice, prose_length
from firth.corpus.columns.choice import SAMPLE, columns_of
from firth.corpus.columns.fields import listed, match_fields, named_fields
from firth.corpus.columns.keys import Record, folded, keys_of, parsed
from firth.corpus.columns.records import PlacedRows, RecordBlocks, in_blocks, settle_fields
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.options import ReadOptions

HEAD_ROWS = 50
Row = Sequence[str]

_NAME = re.compile(r"[^\W\d][\w.]*(?: \w+)?")


class Header(NamedTuple):
    names: list[str]
    skip: int  # How many rows come before the first of data.
    known: int  # How many of the names were recognised.
    is_written: bool = True  # If not, the names are the columns' numbers.


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The first row that names the most fields, or column numbers if the user gave those."""
    named = named_fields(options)
    if named.get("text") and all(name.isdecimal() for name in named["text"]):
        return _by_numbers(rows, named)
    best, best_rank, widest = None, (False, 0, False), 0
    for index, row in enumerate(rows):
        names = [cell.strip() for cell in row]
        fields, width = match_fields(filter(None, names), options), _filled(row)
        # A cell may hold the fields as JSON, as in an export from a database.
        below = dict(zip(names, map(parsed, chain(*rows[index + 1 : index + 2])), strict=False))
        inner = [key for cell in below.values() if isinstance(cell, dict) for key in cell]
        fields = (match_fields(inner, options) if index == 0 else {}) | fields
        rank = ("text" in fields, len(fields), width > 1)
        # A row of data may hold a word such as "review", but it is no wider than those above.
        likely = len(fields) > 1 or width > widest
        if ("text" in fields or "title" in fields) and likely and rank > best_rank:
            best, best_rank = Header(names, index + 1, len(fields)), rank
        widest = max(widest, width)
    return best


def _by_numbers(rows: Sequence[Row], named: dict[str, list[str]]) -> Header | None:
    if not any(map(_filled, rows)):
        return None
    first = _below_title(rows)
    cells, given = [cell.strip() for cell in rows[first]], list(chain(*named.values()))
    # pandas names the columns of a plain table 0, 1, 2.
    is_numbered = set(given) <= set(cells) and all(len(cell.split()) < 2 for cell in cells)
    has_names = any(name in cells for name in given if not name.isdecimal())
    if is_numbered or has_names or _is_header(rows[first:]):
        return Header(cells, first + 1, 0)
    filled = max(number for number, cell in enumerate(cells, 1) if cell)
    least = max(filled, *(int(name) for name in given if name.isdecimal()))
    return Header([str(n) if n <= least else "" for n in range(1, len(cells) + 1)], first, 0, False)


def _below_title(rows: Sequence[Row]) -> int:
    """The first row that is about as wide as most."""
    usual = median_low([len(row) for row in rows if _filled(row)] or [0])
    is_title = [len(row) < usual or not _filled(row) or row[0] == "sep=" for row in rows]
    return is_title.index(False) if False in is_title else 0


def _is_header(rows: Sequence[Row]) -> bool:
    """Whether the first row has only names, which don't recur, above a column of sentences."""
    first, below = rows[0], [row for row in rows[1:] if _filled(row)]
    columns = [[row[at] for row in below if at < len(row)] for at in range(len(first))]
    return any(map(prose_length, columns)) and all(
        _NAME.fullmatch(cell.strip()) and cell not in column
        for cell, column in zip(first, columns, strict=True)
        if cell.strip()
    )


def refuse_header(context: ReadContext, rows: Sequence[Row]) -> NoReturn:
    rows = rows[_below_title(rows) :]
    names = [cell.strip() for cell in rows[0]]
    wanted = named_fields(context.options).get("text")
    lacking = f"named {wanted[0]!r}" if wanted else "named as text usually is"
    if _is_header(rows) or match_fields(names, ReadOptions()) or len(rows) == 1:
        keys, rows, seen = keys_of(names), rows[1:], f"The header seems to be {listed(names)}."
    else:
        keys, seen = [str(n + 1) for n in range(len(names))], "It seems to have no header."
    columns = columns_of(keys, [dict(zip(keys, row, strict=False)) for row in rows])
    advice = field_advice(columns, match_fields(keys, context.options))
    raise context.error(
        None, f"no column is {lacking}. {seen} A column can also go by its number. {advice}"
    )


def table_blocks(
    context: ReadContext, header: Header, head: list[Row], rows: PlacedRows
) -> RecordBlocks:
    """Turn the numbered rows below the header into records. `head` is the table's first rows."""
    names, keys, rows = header.names, keys_of(header.names), iter(rows)
    context.skip(
        "above the header", sum(_filled(row) > 0 for row in head[: header.skip - header.is_written])
    )
    context.layout.names = list(names)
    least = max(index for index, name in enumerate(names) if name) + 1
    last = folded(names[least - 1])
    if header.is_written and not header.known:
        context.warn(f"its first row is taken as the header: {listed(filter(None, names))}.")

    def parse(row: Row) -> Record | str:
        if not any(map(str.strip, row)):
            return "empty row"
        if len(row) < least or _filled(row[len(names) :]):
            reason = "it has more or fewer cells than the header"
            fix = "Put quotes around cells that hold the delimiter, check --delimiter and --quote"
            raise BadRow(reason, f"{len(row)}, not {len(names)}", fix)
        if header.is_written and folded(row[least - 1]) == last and _same(row[:least], names):
            return "repeated header"
        return {key: row[index] for key, index in columns if index < len(row)}

    first = list(islice(rows, SAMPLE))
    sound = (row for _, row in first if len(row) >= least and not _same(row, names))
    needed = set(settle_fields(context, keys, [dict(zip(keys, r, strict=False)) for r in sound]))
    columns = [(key, index) for index, key in enumerate(keys) if key in needed]
    for role, (key, *_) in context.fields.items():
        if role not in ("tags", "marks") and names.count(key) > 1:
            raise context.error(None, f"two columns are named {key!r}. Rename one of them.")
    return in_blocks(context, chain(first, rows), parse)


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _same(row: Row, names: Row) -> bool:
    return all(folded(cell) == folded(name) for cell, name in zip(row, names, strict=False))
