"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from firth.corpus.limits import TOO_DEEP
from firth.corpus.lines import decoded, line_blocks
from firth.corpus.records import Block, Record
from firth.corpus.source import Source


def jsonl_blocks(source: Source) -> Iterator[Block]:
    for first, lines in line_blocks(source):
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            records = []
        if set(map(type, records)) == {dict}:
            yield range(first, first + len(lines)), records
        else:
            parsed = {n: _parse(source, n, line) for n, line in enumerate(lines, first)}
            kept = {number: record for number, record in parsed.items() if record is not None}
            yield list(kept), list(kept.values())


def as_record(source: Source, number: int, value: Any) -> Record | None:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {source.options.text_field or "text": value}
    source.bad_row(number, 'it is not an object such as {"text": "…"}')
    return None


def _parse(source: Source, number: int, line: bytes) -> Record | None:
    with suppress(orjson.JSONDecodeError):
        return as_record(source, number, orjson.loads(line))
    text = decoded(source, number, line)
    if text is None:
        return None
    text = text.removeprefix("\ufeff")
    if not text.strip():
        source.skip("blank line")
        return None
    try:
        # Slower than orjson, but it takes the NaN and the half characters that Python writes.
        value = json.loads(text, strict=False)
    except RecursionError:
        source.bad_row(number, TOO_DEEP)
    except ValueError as error:
        detail = (
            f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        )
        source.bad_row(number, "it is not valid JSON", detail)
    else:
        return as_record(source, number, value)
    return None
