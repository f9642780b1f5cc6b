"""Text for a terminal or a page: users' text that acts on neither, and counts with their noun."""

import json
import re
import shlex
import sys
from collections.abc import Iterable

# Control characters, the marks that reorder a line or break it, and halves of characters.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPED_IN_JSON = re.compile("[^\x00-\x7e]+")


def printable(text: str) -> str:
    """Text on one line, with each control character written as its escape."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def shell_quoted(text: str) -> str:
    """An argument of a suggested command, as this system's shell needs it."""
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else '"' + text.replace('"', '""') + '"'


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent_down(share: float) -> str:
    """For a lower bound, which rounding must not raise."""
    return f"{int(round(1000 * share, 6)) / 10:.1f}%"


def json_lines(values: Iterable[object]) -> str:
    """orjson is several times faster than json, but does not escape what is not ASCII."""
    import orjson

    lines = b"\n".join([*map(orjson.dumps, values), b""]).decode()
    if lines.isascii() and "\x7f" not in lines:
        return lines
    return _ESCAPED_IN_JSON.sub(lambda match: json.dumps(match[0])[1:-1], lines)
