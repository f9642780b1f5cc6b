"""RIS, in which reference managers and literature databases export records."""

import re
from collections.abc import Iterator
from typing import Any

from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import RecordBlocks, in_blocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import line_tables

_ENTRY = re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-–](?:\s(.*))?$", re.DOTALL)
# Each has a newer code and an older. All other fields keep their codes as names.
_NAMES = {"title": ("TI", "T1"), "abstract": ("AB", "N2")}


def _sniff(head: Head) -> str | None:
    codes = [match[1] for line in head.filled_lines if (match := _ENTRY.match(line))]
    return "ris" if codes[:1] == ["TY"] and len(codes) > 2 else None


def _blocks(context: ReadContext) -> RecordBlocks:
    return in_blocks(context, _references(context), _record)


def _references(context: ReadContext) -> Iterator[tuple[int, dict[str, list[str]]]]:
    first, code, entries = 0, "", dict[str, list[str]]()
    for place, line in (row for lines in line_tables(context) for row in lines.iter_rows()):
        match = _ENTRY.match(line.strip())
        if match and match[1] in ("TY", "ER") and entries:
            yield first, entries
            entries = {}
        if match and match[1] != "ER":
            first, code = first if entries else place, match[1]
            entries.setdefault(code, []).append((match[2] or "").strip())
        elif entries and line.strip():
            entries[code].append(line.strip())  # EndNote writes KW only before the first keyword
    if entries:
        yield first, entries


def _record(entries: dict[str, list[str]]) -> Record:
    record: dict[str, Any] = {}
    for name, codes in _NAMES.items():
        values = [" ".join(entries.pop(code)) for code in codes if code in entries]
        record[name] = next(filter(None, values), "")
    record["keywords"] = [word for line in entries.pop("KW", []) for word in line.split(";")]
    return record | {code: own if len(own) > 1 else own[0] for code, own in entries.items()}


FORMATS = {"ris": FileFormat(reader_of(_blocks), (".ris",), _sniff)}
