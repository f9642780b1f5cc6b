"""The header of a table, below any title, and its rows as records."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from firth.corpus.columns.choice import SAMPLE
from firth.corpus.columns.fields import listed, match_fields, named_fields
from firth.corpus.columns.keys import Record, folded, keys_of
from firth.corpus.columns.records import (
    PlacedRows,
    RecordBlocks,
    in_blocks,
    needed_keys,
    settle_fields,
)
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.options import Reading, ReadOptions, fields_in

HEAD_ROWS = 50
Row = Sequence[str]

_MOST_HEADER_ROWS = 4
_FEWEST_BELOW = 4  # rows that it takes to tell a second row of a header from a first of data
_NUMBER = re.compile(r"\W*\d[^a-z]*", re.IGNORECASE)
_TOTALS = {"Total", "Total:", "Totals", "TOTAL", "Subtotal", "Grand Total", "Grand total"}


class Header(NamedTuple):
    names: list[str]
    skip: int  # How many rows come before the first of data.
    known: int  # How many of the names were recognised.
    is_written: bool = True  # If not, the names are the columns' numbers.
    rows: int = 1  # The names are in the first of these rows.


def find_header(
    rows: Sequence[Row], options: ReadOptions, reading: Reading | None = None
) -> Header:
    """Header rows are those that don't fit the columns below them, or that hold a name which the
    user gave or a tagger's `reading` has. Titles are narrower."""
    expected = set(map(folded, chain(*named_fields(options).values(), fields_in(reading or {}))))
    widths = list(map(_filled, rows))
    in_use = sorted(filter(None, widths))[3 * sum(map(bool, widths)) // 4]
    # A column's number would match any row.
    options = ReadOptions() if any(map(str.isdecimal, options.text_field or ())) else options

    def rank(at: int) -> tuple[bool, int, bool]:
        fields = match_fields(filter(None, map(str.strip, rows[at])), options)
        is_wide = 2 * (widths[at] + (not rows[at][0].strip())) > in_use
        # SurveyMonkey's second row is the wider, but starts empty, as one below a title doesn't.
        is_wide = is_wide or (
            widths[at] > 1 and _is_further_header(rows, at + 1) and not rows[at + 1][0]
        )
        # A row of data may hold a word such as "review", but it is no wider than those above.
        is_first = is_wide and widths[at] > max(widths[:at], default=0)
        if fields.keys() & {"text", "title"} and (
            len(fields) > 1 or (is_first and _misfit(rows, at) >= 0)
        ):
            return "text" in fields, len(fields), is_wide
        return False, 0, is_wide

    first = max((at for at, width in enumerate(widths) if width), key=rank)
    names, known = [cell.strip() for cell in rows[first]], rank(first)[1]
    known = known or sum(folded(name) in expected for name in names if name[:1].isalpha())
    if not known and _misfit(rows, first) <= 0:
        last = max(n for row in rows[first:] for n, cell in enumerate(row, 1) if cell.strip())
        width = min(last, len(names))
        first = next(
            at
            for at, row in enumerate(rows)
            if widths[at] and len(row) >= width and row[0] != "sep="
        )
        return Header([str(n + 1) for n in range(width)], first, 0, False, 0)
    skip = first + 1
    while skip - first < _MOST_HEADER_ROWS and _is_further_header(rows, skip):
        # SurveyMonkey names a question's later columns only in the second row.
        names = [
            name or cell.strip() for name, cell in zip_longest(names, rows[skip], fillvalue="")
        ]
        skip += 1
    return Header(names, skip, known, True, skip - first)


def _shape(cell: str) -> str:
    """A number or a date, an object, a code with digits, a few words, or a longer text."""
    text = cell.strip()
    if not text or text[0] in "{[":
        return text[:1]
    if _NUMBER.fullmatch(text):
        return "number"
    if len(text) > 30 or text.count(" ") > 2:
        return "text"
    return "code" if any(map(str.isdigit, text)) else "words"


def _below(rows: Sequence[Row], at: int, gap: int = 0) -> list[tuple[str, Row]]:
    """Each cell of a row, with the cells further down its column."""
    others = [row for row in rows[at + 1 + gap :] if _filled(row) and list(row) != list(rows[at])]
    return list(zip(rows[at], zip_longest(*others, fillvalue=""), strict=False))


def _misfit(rows: Sequence[Row], at: int) -> float:
    """Above 0 if more of a row's cells are unlike their columns than are like them."""
    total = 0.0
    for cell, column in _below(rows, at, gap=_MOST_HEADER_ROWS * (len(rows) > at + 12)):
        values = Counter(filter(str.strip, column))
        if not cell.strip() or not values:
            continue
        alike = (
            sum(n for value, n in values.items() if _shape(value) == _shape(cell)) / values.total()
        )
        if cell in values or (alike and _shape(cell) == "number"):
            total -= 1
        elif alike < 0.25:
            total += 1 - alike
        elif 2 * len(values) <= values.total():
            total += 1 - len(values) / values.total()  # a new value in a column of few
    return total


def _is_further_header(rows: Sequence[Row], at: int) -> bool:
    """It has no number in the columns that always hold one. A row of data may lack them too."""
    if at + _MOST_HEADER_ROWS + _FEWEST_BELOW > len(rows) or not _filled(rows[at]):
        return False
    row, above, below = rows[at], rows[at - 1], _below(rows, at, gap=_MOST_HEADER_ROWS - 2)
    numbers = [
        (cell, shapes)
        for cell, column in below
        if (shapes := set(map(_shape, column))) <= {"number", "code"}
    ]
    if not numbers or any(_shape(cell) in shapes for cell, shapes in numbers):
        return False
    said = [cell for cell, _ in numbers if cell.strip()]
    supplied = sum(bool(cell) and not name for name, cell in zip(above, row, strict=False))
    if supplied > 1 or (said and set(said) <= set(above)):  # It adds names, or repeats them.
        return len(numbers) > bool(row[0])
    # Or it describes a survey's questions alone, or else every column.
    if not said or not row[0]:
        return len(numbers) > 1 and _misfit(rows, at) > 1
    has_a_value = any(cell.strip() and cell in column for cell, column in below)
    return len(numbers) > 1 and _filled(row) >= _filled(above) and not has_a_value


def table_blocks(
    context: ReadContext, header: Header, head: list[Row], rows: PlacedRows
) -> RecordBlocks:
    """Turn the numbered rows below the header into records. `head` is the table's first rows."""
    names, keys, rows = header.names, keys_of(header.names), iter(rows)
    if context.is_at_start:
        above = head[: header.skip - header.rows]
        context.skip("above the header", sum(_filled(row) > 0 for row in above))
        context.skip("further rows of the header", max(header.rows - 1, 0))
    if not context.span:
        _warn_of_header(context, header)
        context.layout.names = list(names)
    least = max(index for index, name in enumerate(names) if name) + 1
    # Mechanical Turk names two last columns, for the user to fill, that no row has a cell for.
    widths = Counter(len(row) for row in head[header.skip : -1] if _filled(row))
    if len(widths) == 1 and widths.total() >= _FEWEST_BELOW and min(widths) > 0.8 * least:
        least = min(least, *widths)
    last = folded(names[least - 1]).rpartition("_")[2]  # a quick first test for a header

    def parse(row: Row) -> Record | str:
        if not any(map(str.strip, row)):
            return "empty row"
        if len(row) < least or (len(row) > len(names) and _filled(row[len(names) :])):
            reason = "it has more or fewer cells than the header"
            fix = "Put quotes around cells that hold the delimiter, check --delimiter and --quote"
            raise BadRow(reason, f"{len(row)}, not {len(names)}", fix)
        if header.is_written and last in row[least - 1].casefold() and _same(row[:least], names):
            return "repeated header"
        if may_remark and not any(row[1:]) and row[0].count(" ") > 3:
            return "remark across the table"
        if may_remark and row[0] in _TOTALS and set(map(_shape, row[1:])) <= {"", "number"}:
            return "row of totals"
        return {key: row[index] for key, index in columns if index < len(row)}

    if not context.span:
        first = list(islice(rows, SAMPLE))
        sound = (row for _, row in first if len(row) >= least and not _same(row, names))
        settle_fields(context, keys, [dict(zip(keys, row, strict=False)) for row in sound])
        rows = chain(first, rows)
    needed = set(needed_keys(context))
    columns = [(key, index) for index, key in enumerate(keys) if key in needed]
    # A sentence alone in a column of other things, such as "Generated on 2 May by the desk".
    texts = [*context.fields.get("text", ()), *context.fields.get("title", ())]
    may_remark = len(keys) > 2 and keys[0] not in texts
    for role, (key, *_) in context.fields.items():
        if role not in ("tags", "marks") and names.count(key) > 1:
            raise context.error(None, f"two columns are named {key!r}. Rename one of them.")
    return in_blocks(context, rows, parse)


def _warn_of_header(context: ReadContext, header: Header) -> None:
    if header.rows > 1:
        context.warn(f"its header is taken to have {header.rows} rows.")
    by_number = any(name.isdecimal() for name in context.options.text_field or ())
    if header.is_written and by_number and not header.known:
        context.warn(f"its first row is taken as the header: {listed(filter(None, header.names))}.")
    elif not header.is_written and not by_number:
        context.warn("its first row is like the others, so its columns go by their numbers.")


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _same(row: Row, names: Row) -> bool:
    return all(folded(cell) == folded(name) for cell, name in zip(row, names, strict=False))
