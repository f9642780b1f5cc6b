"""JSON that is not one object to a line: an array, or objects spread over several lines."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from firth.corpus.fields import match_fields
from firth.corpus.jsonl import as_record
from firth.corpus.limits import MAX_DOCUMENT_BYTES, TOO_DEEP, TOO_LONG
from firth.corpus.lines import newline_chunks
from firth.corpus.memory import in_blocks
from firth.corpus.records import Block, Record
from firth.corpus.source import Source

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder(strict=False)
# An error this near the end of the buffer may only mean that a value is cut there.
_LONGEST_TOKEN = 16


def json_blocks(source: Source) -> Iterator[Block]:
    return in_blocks(_records(source))


def _records(source: Source) -> Iterator[tuple[int, Record]]:
    stream = _Stream(source)
    is_first = True
    while sign := stream.peek():
        if sign == "[":
            values = stream.items()
        else:
            line, whole = stream.value()
            rows = _rows_of_columns(source, whole) if is_first and not stream.peek() else []
            values = ((line, row) for row in rows) if rows else _unwrapped(source, line, whole)
        is_first = False
        for place, value in values:
            if (record := as_record(source, place, value)) is not None:
                yield place, record


def _rows_of_columns(source: Source, table: Any) -> list[Record]:
    """The rows of a table that is written column by column, as pandas does by default."""
    if not isinstance(table, dict) or "text" not in match_fields(table, source.options):
        return []
    columns = list(table.values())
    if all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        columns = [[column[key] for key in columns[0]] for column in columns]
    if not all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return []
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _unwrapped(source: Source, line: int, value: Any) -> Iterator[tuple[int, Any]]:
    """An object such as {"data": […]} stands for the one list of records that it holds."""
    inner = []
    if isinstance(value, dict) and "text" not in match_fields(value, source.options):
        inner = [
            items
            for items in value.values()
            if isinstance(items, list) and items and isinstance(items[0], dict)
            if {"text", "title"} & match_fields(items[0], source.options).keys()
        ]
    return ((line, item) for item in (inner[0] if len(inner) == 1 else [value]))


class _Stream:
    """JSON values from a buffer that holds little more than the value being read."""

    def __init__(self, source: Source) -> None:
        self._source, self._chunks = source, newline_chunks(source)
        self._decoder = codecs.getincrementaldecoder("utf-8")()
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
                raise self._source.error(line, f"{TOO_DEEP}. Mend it.") from None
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
        return self._source.error(line, f"it is not valid JSON ({cause}). Mend it.")

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """At least double what is unread, so that a long value takes linear time."""
        unread = len(self._text) - self._at
        if unread > MAX_DOCUMENT_BYTES:
            raise self._source.error(self._line, f"{TOO_LONG}. Look for a quote that is left open.")
        parts, added = [self._text[self._at :]], 0
        self._text, self._at = "", 0
        for chunk in self._chunks:
            try:
                parts.append(self._decoder.decode(chunk))
            except UnicodeDecodeError as error:
                above = sum(part.count("\n") for part in parts) + chunk.count(b"\n", 0, error.start)
                encoding = self._source.findings.encoding
                message = f"it is not valid {encoding}. Name the file's encoding with --encoding."
                raise self._source.error(self._line + above, message) from None
            added += len(parts[-1])
            if added > min(unread, MAX_DOCUMENT_BYTES - unread):
                break
        self._text = "".join(parts)
        return added > 0
