"""JSON Lines: one object on each line."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

import orjson

from firth.corpus.columns.fields import text_key
from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import RecordBlocks, in_blocks, reader_of
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import decoded, line_blocks

TOO_DEEP = "its nesting is over the limit of about 1,000 levels"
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
            lines.clear()
            yield range(first, first + len(records)), records
        else:
            texts = ((n, decoded(context, n, line)) for n, line in enumerate(lines, first))
            rows = ((number, text) for number, text in texts if text is not None)
            yield from in_blocks(context, rows, partial(_parse, context))


def _parse(context: ReadContext, line: str) -> Record | str:
    with suppress(orjson.JSONDecodeError):
        return as_record(context, orjson.loads(line))
    if not (line := line.removeprefix("\ufeff")).strip():
        return "blank line"
    try:
        # Slower than orjson, but it takes the NaN and the half characters that Python writes.
        return as_record(context, json.loads(line, strict=False))
    except RecursionError:
        raise BadRow(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadRow("it is not valid JSON", f"{error.msg}, column {error.colno}") from None
    except ValueError:
        raise BadRow("it is not valid JSON") from None


def as_record(context: ReadContext, value: Any) -> Record:
    if not isinstance(value, dict | str):
        raise BadRow('it is not an object such as {"text": "…"}')
    return value if isinstance(value, dict) else {text_key(context.options): value}


FORMATS = {
    "jsonl": FileFormat(
        reader_of(_blocks), (".jsonl", ".ndjson"), _sniff, trust_suffix=False, cut="lines"
    )
}
