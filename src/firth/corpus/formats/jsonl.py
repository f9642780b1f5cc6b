"""JSON Lines: one object on each line."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat, Head
from firth.corpus.limits import TOO_DEEP
from firth.corpus.lines import decoded, line_blocks
from firth.corpus.records import Record, RecordBlocks, reader_of

_OPENS_JSON = re.compile(r'\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*(?:\{\s*"|\]$|"[^"]*+"\s*[,\]])')


def _sniff(head: Head) -> str | None:
    """Tell JSON Lines from other JSON, since people give either the other's suffix."""
    lines, opening, named = head.filled_lines, " ".join(head.filled_lines[:10]), head.named
    if named not in ("json", "jsonl") and not _OPENS_JSON.match(opening):
        return None
    whole = sum(line.startswith("{") and line.endswith("}") for line in lines)
    if opening.startswith("[") and not (named == "jsonl" and 2 * whole >= len(lines)):
        return "json"
    spread = lines[:1] == ["{"] or (named != "jsonl" and not whole)
    # One line may be an object that wraps the records, and the other reader takes both.
    return "json" if spread or (named == "json" and len(lines) == 1) else "jsonl"


def _blocks(context: ReadContext) -> RecordBlocks:
    for first, lines in line_blocks(context):
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            records = []
        if set(map(type, records)) == {dict}:
            yield range(first, first + len(lines)), records
        else:
            parsed = {n: _parse(context, n, line) for n, line in enumerate(lines, first)}
            kept = {number: record for number, record in parsed.items() if record is not None}
            yield list(kept), list(kept.values())


def as_record(context: ReadContext, number: int, value: Any) -> Record | None:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {context.options.text_field or "text": value}
    context.bad_row(number, 'it is not an object such as {"text": "…"}')
    return None


def _parse(context: ReadContext, number: int, line: bytes) -> Record | None:
    with suppress(orjson.JSONDecodeError):
        return as_record(context, number, orjson.loads(line))
    text = decoded(context, number, line)
    if text is None:
        return None
    text = text.removeprefix("\ufeff")
    if not text.strip():
        context.skip("blank line")
        return None
    try:
        # Slower than orjson, but it takes the NaN and the half characters that Python writes.
        value = json.loads(text, strict=False)
    except RecursionError:
        context.bad_row(number, TOO_DEEP)
    except json.JSONDecodeError as error:
        context.bad_row(number, "it is not valid JSON", f"{error.msg}, column {error.colno}")
    except ValueError:
        context.bad_row(number, "it is not valid JSON")
    else:
        return as_record(context, number, value)
    return None


FORMAT = FileFormat(reader_of(_blocks), (".jsonl", ".ndjson"), _sniff, trust_suffix=False)
