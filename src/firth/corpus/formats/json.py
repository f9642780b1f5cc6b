"""JSON that is not one object to a line: an array, or objects spread over several lines."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from firth.corpus.context import ReadContext
from firth.corpus.document import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.fields import match_fields
from firth.corpus.formats import FileFormat
from firth.corpus.formats.jsonl import TOO_DEEP, as_record
from firth.corpus.lines import newline_chunks, not_text
from firth.corpus.records import Record, RecordBlocks, in_blocks, reader_of

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder(strict=False)
# An error this near the end of the buffer may only mean that a value is cut there.
_LONGEST_TOKEN = 16


def _blocks(context: ReadContext) -> RecordBlocks:
    return in_blocks(context, _values(context), partial(as_record, context))


def _values(context: ReadContext) -> Iterator[tuple[int, Any]]:
    stream, is_first = _JsonStream(context), True
    while sign := stream.peek():
        if sign == "[":
            yield from stream.items()
        else:
            line, value = stream.value()
            rows = _rows_of_columns(context, value) if is_first and not stream.peek() else []
            yield from ((line, row) for row in rows or _unwrapped(context, value))
        is_first = False


def _rows_of_columns(context: ReadContext, table: Any) -> list[Record]:
    """The rows of a table that is written column by column, as pandas does by default."""
    if not isinstance(table, dict) or "text" not in match_fields(table, context.options):
        return []
    columns = list(table.values())
    if all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        columns = [[column[key] for key in columns[0]] for column in columns]
    if not all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return []
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _unwrapped(context: ReadContext, value: Any) -> list[Any]:
    """An object such as {"data": […]} stands for the one list of records that it holds."""
    if not isinstance(value, dict) or "text" in match_fields(value, context.options):
        return [value]
    inner = [
        items
        for items in value.values()
        if isinstance(items, list) and items and isinstance(items[0], dict)
        if {"text", "title"} & match_fields(items[0], context.options).keys()
    ]
    return inner[0] if len(inner) == 1 else [value]


class _JsonStream:
    """Feeds `json`'s decoder from a buffer that holds little more than the value being read."""

    def __init__(self, context: ReadContext) -> None:
        self._context, self._chunks = context, codecs.iterdecode(newline_chunks(context), "utf-8")
        self._text, self._at, self._line = "", 0, 1

    def peek(self) -> str:
        """Move to the next sign and return it; it is empty at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._extend():
                return ""
        self._move(found.start())
        return found[0]

    def items(self) -> Iterator[tuple[int, Any]]:
        self._at += 1
        while self.peek() != "]":
            yield self.value()
            if (sign := self.peek()) == ",":
                self._at += 1
            elif sign != "]":
                cause = "expecting ',' or ']'" if sign else "the file ends inside an array"
                raise self._invalid(self._line, cause)
        self._at += 1

    def value(self) -> tuple[int, Any]:
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise self._context.error(line, f"{TOO_DEEP}. Mend it.") from None
            except json.JSONDecodeError as error:
                left = len(self._text) - error.pos
                cut = error.msg.startswith("Unterminated") or left < _LONGEST_TOKEN
                place, cause = line + self._text.count("\n", self._at, error.pos), error.msg
            except ValueError:
                raise self._invalid(line, "a number has too many digits") from None
            else:
                self._move(end)
                return line, value
            if not (cut and self._extend()):
                raise self._invalid(place, cause)

    def _invalid(self, line: int, cause: str) -> Exception:
        return self._context.error(line, f"it is not valid JSON ({cause}). Mend it.")

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """At least double what is unread, so that a long value takes linear time."""
        unread = len(self._text) - self._at
        if unread > MAX_DOCUMENT_BYTES:
            message = f"{TOO_LONG}. Look for a quote that is left open."
            raise self._context.error(self._line, message)
        text, self._text, self._at = self._text[self._at :], "", 0
        try:
            for chunk in self._chunks:
                text += chunk
                if len(text) > min(2 * unread, MAX_DOCUMENT_BYTES):
                    break
        except UnicodeDecodeError as error:
            raise not_text(self._context, self._line + text.count("\n"), error) from None
        self._text = text
        return len(text) > unread


FORMAT = FileFormat(reader_of(_blocks), (".json",), trust_suffix=False)
