"""JSON that is not one object to a line: an array, or objects spread over several lines."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from firth.corpus.columns.advice import command_line, field_advice
from firth.corpus.columns.choice import SAMPLE, choose_fields, columns_of
from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import RecordBlocks, in_blocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.document import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.formats import FileFormat
from firth.corpus.formats.jsonl import TOO_DEEP, as_record
from firth.corpus.lines import newline_chunks, not_text

_SPACE: Any = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
# An error this near the end of the buffer may only mean that a value is cut there.
_LONGEST_TOKEN = 16


def _blocks(context: ReadContext) -> RecordBlocks:
    values = _values(context)
    first = list(islice(values, 2))
    rows = (
        (line, row)
        for line, value, in_array in chain(first, values)
        for row in ([value] if in_array else _rows_in(context, value, is_alone=len(first) == 1))
    )
    return in_blocks(context, rows, partial(_as_record, context))


def _as_record(context: ReadContext, row: Any) -> Record:
    if isinstance(row, list):
        return {str(number): cell for number, cell in enumerate(row, 1)}
    return as_record(context, row)


def _rows_in(context: ReadContext, value: Any, *, is_alone: bool) -> list[Any]:
    """The records that an object stands for, as in {"data": […]} or a table that pandas wrote."""
    if not isinstance(value, dict):
        return [value]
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
    own = {
        name: items
        for name, items in lists.items()
        if {"text", "title"} & _roles(context, _as_record(context, items[0]))
    } or lists
    if len(own) > 1 or context.options.sheet:
        longest = max(own, key=lambda name: len(own[name]) * ("train" in name.lower() or 0.1))
        step = len(own[longest]) // SAMPLE + 1
        sample = [
            _as_record(context, r) for r in own[longest][::step] if isinstance(r, dict | list)
        ]
        fields = choose_fields(context.preview(), sample[0], sample)
        flags = field_advice(columns_of(sample[0], sample), fields) or "Try:"
        advice = f"{flags} {command_line(['--sheet', longest])}"
        raise context.error(None, f"choose one of its lists of records, {listed(own)}. {advice}")
    return next(iter(own.values()))


def _roles(context: ReadContext, record: Record) -> set[str]:
    return set(choose_fields(context.preview(), record, [record]))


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


def _values(context: ReadContext) -> Iterator[tuple[int, Any, bool]]:
    """Each outermost value or item of an outermost array, with its line and which it is.

    Streaming parsers refuse the NaN that Python writes. So `json` is given a piece at a time.
    """
    chunks = codecs.iterdecode(newline_chunks(context), "utf-8")
    text, at, end, line, in_array = "", 0, 0, 1, False
    while True:
        start = _SPACE.match(text, end).end()
        at, line = start, line + text.count("\n", at, start)
        if text.startswith("]" if in_array else "[", at):
            end, in_array = at + 1, not in_array
            continue
        try:
            value, end = _DECODER.raw_decode(text, at)
            if in_array and not text.startswith((",", "]"), end := _SPACE.match(text, end).end()):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
        except json.JSONDecodeError as error:
            place = line + text.count("\n", at, error.pos)
            is_cut = error.msg.startswith("Unterminated") or len(text) - error.pos < _LONGEST_TOKEN
            if is_cut and (more := _more(context, chunks, line, text[at:])):
                text, at, end = text[at:] + more, 0, 0
            elif at == len(text) and not in_array:
                return
            else:
                raise context.error(
                    place, f"it is not valid JSON ({error.msg}). Mend it."
                ) from None
        except (RecursionError, ValueError) as error:
            cause = (
                TOO_DEEP if isinstance(error, RecursionError) else "a number has too many digits"
            )
            raise context.error(line, f"{cause}. Mend it.") from None
        else:
            yield line, value, in_array
            end += in_array and text[end] == ","


def _more(context: ReadContext, chunks: Iterator[str], line: int, unread: str) -> str:
    """At least as much again as is `unread`, so that a long value takes linear time."""
    if len(unread) > MAX_DOCUMENT_BYTES:
        raise context.error(line, f"{TOO_LONG}. Look for a quote that is left open.")
    more, enough = "", min(len(unread), MAX_DOCUMENT_BYTES - len(unread))
    try:
        while len(more) <= enough and (chunk := next(chunks, "")):
            more += chunk
    except UnicodeDecodeError as error:
        raise not_text(context, line + (unread + more).count("\n"), error) from None
    return more


FORMATS = {"json": FileFormat(reader_of(_blocks), (".json",), trust_suffix=False)}
