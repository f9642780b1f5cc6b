"""The header of a table, below any title, and its rows as records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

from firth.corpus.fields import folded, match_fields, require_fields
from firth.corpus.options import ReadOptions
from firth.corpus.records import Record
from firth.corpus.source import Source

HEAD_ROWS = 50
Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    # How many rows come before the first of data, and how many names were recognised.
    skip: int
    known: int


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


def refuse_header(source: Source, rows: Sequence[Row]) -> NoReturn:
    row = max(rows[:10], key=_filled)
    listed = ", ".join(repr(cell.strip()[:40]) for cell in row[:20])
    wanted = source.options.text_field
    lacking = (
        f"no column is named {wanted!r}" if wanted else "no column is named as text usually is"
    )
    raise source.error(
        None,
        f"{lacking}. The header seems to be {listed}. Name the text's column with --text-field. "
        "If there is no header, give column numbers, as in --text-field 2 --tag-field 1.",
    )


def table_records(
    source: Source, header: Header, rows: Iterable[tuple[int, Row]]
) -> Iterator[tuple[int, Record]]:
    """Turn the numbered rows below a header into records of the columns that have a role."""
    names = header.names
    fields = match_fields(filter(None, names), source.options)
    require_fields(source, fields, filter(None, names))
    for name in fields.values():
        if names.count(name) > 1:
            raise source.error(None, f"two columns are named {name!r}. Rename one of them.")
    columns = [(name, names.index(name)) for name in fields.values()]
    least = max(index for index, name in enumerate(names) if name) + 1
    first = folded(names[least - 1])
    for place, row in rows:
        if not any(map(str.strip, row)):
            source.skip("empty row")
        elif len(row) < least or _filled(row[len(names) :]):
            source.bad_row(
                place,
                "it has more or fewer cells than the header",
                f"{len(row)}, not {len(names)}",
                fix="Put quotes around cells that hold the delimiter, check --delimiter",
            )
        elif header.skip and folded(row[least - 1]) == first and _same(row[:least], names):
            source.skip("repeated header")
        else:
            yield place, {name: row[index] for name, index in columns}


def skip_above(source: Source, header: Header, head: Sequence[Row]) -> None:
    above = head[: max(0, header.skip - 1)]
    source.skip("above the header", sum(_filled(row) > 0 for row in above))


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _same(row: Row, names: Row) -> bool:
    return all(folded(cell) == folded(name) for cell, name in zip(row, names, strict=False))
