"""JSON that is not one object to a line: an array, or objects spread over several lines."""

import json
import re
from functools import partial
from itertools import chain
from typing import Any

from firth.corpus.columns.advice import command_line
from firth.corpus.columns.choice import SAMPLE, choose_fields
from firth.corpus.columns.fields import listed, match_fields
from firth.corpus.columns.keys import Nested, Record
from firth.corpus.columns.profile import profile_of
from firth.corpus.columns.records import RecordBlocks, in_blocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches
from firth.corpus.formats import FileFormat
from firth.corpus.formats.jsonl import TOO_DEEP, as_record
from firth.corpus.lines import whole_text

# A file is read whole, since the parsers that stream refuse the NaN that Python writes.
_MAX_BYTES = 2**30
_TOO_BIG = "it is over the limit of 1 GB. Save it as JSON Lines, as `jq -c '.[]'` does."
_FILLED = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder(strict=False)


def _read(context: ReadContext) -> Batches:
    values = _values(context)  # once, also for the passes that look ahead
    context.unit = "record"
    return reader_of(partial(_blocks, values=values))(context)


def _blocks(context: ReadContext, values: list[Any]) -> RecordBlocks:
    rows = (row for value in values for row in _rows_in(context, value, is_alone=len(values) == 1))
    return in_blocks(context, enumerate(rows, 1), partial(_as_record, context))


def _as_record(context: ReadContext, row: Any) -> Record:
    if isinstance(row, list):
        return {str(number): cell for number, cell in enumerate(row, 1)}
    return as_record(context, row)


def _rows_in(context: ReadContext, value: Any, *, is_alone: bool) -> list[Any]:
    """The records of an array, of a wrapper such as {"data": […]}, or of a table from pandas."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if is_alone and (rows := _rows_of_table(context, value)):
        return rows
    lists = {
        name: items
        for name, items in value.items()
        if isinstance(items, list) and items and isinstance(items[0], dict | list)
    }
    if context.options.sheet in lists:
        return lists[context.options.sheet]
    if not lists or "text" in _roles(context, value):
        return [value]
    roles = {name: _own_roles(context, items) for name, items in lists.items()}
    own = {name: items for name, items in lists.items() if roles[name] & {"text", "title"}} or lists
    if len(own) > 1 or context.options.sheet:
        # A tracker's issues have more roles than its comments and its log, which are longer.
        best = max(own, key=lambda n: ("train" in n.lower(), len(roles[n]), len(own[n])))
        advice = f"Try: {command_line(['--sheet', best])}"
        raise context.error(None, f"choose one of its lists of records, {listed(own)}. {advice}")
    return next(iter(own.values()))


def _own_roles(context: ReadContext, items: list[Any]) -> set[str]:
    """Those that a field of the records themselves has, and not one of an object inside them."""
    sample = [_as_record(context, item) for item in items[:SAMPLE] if isinstance(item, dict | list)]
    fields = choose_fields(context.preview(), dict.fromkeys(chain(*sample)), sample)
    return {role for role, keys in fields.items() if not isinstance(keys[0], Nested)}


def _roles(context: ReadContext, record: Record) -> set[str]:
    """By names alone, since a wrapper may hold a sentence of its own."""
    return set(match_fields(profile_of(record, [record]), context.options))


def _rows_of_table(context: ReadContext, table: dict[str, Any]) -> list[Record]:
    """In each of the ways that pandas writes one: by columns, by rows with their ids, or split."""
    parts = list(table.values())
    if isinstance(table.get("columns"), list) and isinstance(table.get("data"), list):
        names, rows = list(map(str, table["columns"])), table["data"]
        return [dict(zip(names, row, strict=False)) for row in rows if isinstance(row, list)]
    are_alike = all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts)
    if "text" not in _roles(context, dict.fromkeys(table)):
        is_by_id = len(parts) > 1 and all(isinstance(part, dict) for part in parts)
        has_texts = is_by_id and all("text" in _roles(context, part) for part in parts[:2])
        return [{"id": id} | row for id, row in table.items()] if has_texts else []
    if are_alike:
        parts = [[part[key] for key in parts[0]] for part in parts]
    if not all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return []
    return [dict(zip(table, row, strict=True)) for row in zip(*parts, strict=True)]


def _values(context: ReadContext) -> list[Any]:
    """Most files hold one. Those that were joined end to end, or that jq wrote, hold several."""
    text, values, at = whole_text(context, _MAX_BYTES, _TOO_BIG), [], 0
    context.whole_bytes = 6 * len(text)
    try:
        while start := _FILLED.search(text, at):
            value, at = _DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise context.error(error.lineno, f"it is not valid JSON ({error.msg}). Mend it.") from None
    except (RecursionError, ValueError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else "a number has too many digits"
        raise context.error(None, f"{cause}. Mend it.") from None
    return values


FORMATS = {"json": FileFormat(_read, (".json",), trust_suffix=False)}
