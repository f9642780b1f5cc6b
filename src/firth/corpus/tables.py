"""The header of a table, below any title, and its rows as records."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from firth.corpus.context import BadRow, ReadContext
from firth.corpus.fields import folded, further_fields, match_fields, require_fields
from firth.corpus.options import ReadOptions
from firth.corpus.records import PlacedRows, Record, RecordBlocks, in_blocks

HEAD_ROWS = 50
Row = Sequence[str]


class Header(NamedTuple):
    names: list[str]
    skip: int  # How many rows come before the first of data.
    known: int  # How many of the names were recognised.


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The first row that names the most fields, or column numbers if the user gave those."""
    best, best_rank, widest = None, (False, 0, False), 0
    for index, row in enumerate(rows):
        names = [cell.strip() for cell in row]
        fields, width = match_fields(filter(None, names), options), _filled(row)
        rank = ("text" in fields, len(fields), width > 1)
        # A row of data may hold a word such as "review", but it is no wider than those above.
        likely = len(fields) > 1 or width > widest
        if ("text" in fields or "title" in fields) and likely and rank > best_rank:
            best, best_rank = Header(names, index + 1, len(fields)), rank
        widest = max(widest, width)
    if (options.text_field or "").isdecimal() and not (best and best.skip == 1):
        width = next((len(row) for row in rows if _filled(row)), 0)
        return Header([str(number + 1) for number in range(width)], 0, 0)
    return best


def refuse_header(context: ReadContext, rows: Sequence[Row]) -> NoReturn:
    row = max(rows[:10], key=_filled)
    listed = ", ".join(repr(cell.strip()[:40]) for cell in row[:20])
    wanted = context.options.text_field
    lacking = (
        f"no column is named {wanted!r}" if wanted else "no column is named as text usually is"
    )
    raise context.error(
        None,
        f"{lacking}. The header seems to be {listed}. Name the text's column with --text-field. "
        "If there is no header, give column numbers, as in --text-field 2 --tag-field 1.",
    )


def table_blocks(
    context: ReadContext, header: Header, head: list[Row], rows: PlacedRows
) -> RecordBlocks:
    """Turn the numbered rows below the header into records. `head` is the table's first rows."""
    names, columns = header.names, _columns(context, header.names)
    context.skip("above the header", sum(_filled(row) > 0 for row in head[: header.skip][:-1]))
    context.layout.names = list(names)
    least = max(index for index, name in enumerate(names) if name) + 1
    last = folded(names[least - 1])

    def parse(row: Row) -> Record | str:
        if not any(map(str.strip, row)):
            return "empty row"
        if len(row) < least or _filled(row[len(names) :]):
            reason = "it has more or fewer cells than the header"
            fix = "Put quotes around cells that hold the delimiter, check --delimiter"
            raise BadRow(reason, f"{len(row)}, not {len(names)}", fix)
        if header.skip and folded(row[least - 1]) == last and _same(row[:least], names):
            return "repeated header"
        return {name: row[index] for name, index in columns if index < len(row)}

    return in_blocks(context, rows, parse)


def _columns(context: ReadContext, names: list[str]) -> list[tuple[str | int, int]]:
    """The key and index of each column to keep. One with no name of its own goes by its number."""
    fields = match_fields(filter(None, names), context.options)
    require_fields(context, fields, filter(None, names))
    for name in fields.values():
        if names.count(name) > 1:
            raise context.error(None, f"two columns are named {name!r}. Rename one of them.")
    wanted = [*fields.values(), *further_fields(context, names).values()]
    kept = [i for i, name in enumerate(names) if context.keep_records or name in wanted]
    return [(names[i] if names[i] and names[i] not in names[:i] else i + 1, i) for i in kept]


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _same(row: Row, names: Row) -> bool:
    return all(folded(cell) == folded(name) for cell, name in zip(row, names, strict=False))
