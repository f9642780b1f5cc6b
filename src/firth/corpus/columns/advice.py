"""Advice on the flags that would find an input's tags, where no column could hold them."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from firth.corpus.columns.cells import mostly
from firth.corpus.columns.fields import listed
from firth.corpus.context import ReadContext
from firth.corpus.lines import head_lines, line_blocks
from firth.errors import FirthError, names_flags
from firth.runtime.printable import shell_quoted

_LABEL_FILE = re.compile(r"label|tag|class|target|(?:^|[_.-])y(?:[_.-]|$)", re.IGNORECASE)


def tag_advice(context: ReadContext) -> str:
    """For an input in which no document had a tag."""
    detected = context.detected
    if detected.format == "text":
        return _advice_on_lines(context)
    if detected.format in ("folder", "document") and not detected.fields:
        return "Put each file into a subfolder that is named after its tag."
    if "tags" in detected.fields:
        return f"Its field {detected.fields['tags']!r} holds none; --tag-field names another."
    if not detected.unused:
        return "It has no field for them. Add one that is named tags."
    used, unused = listed(detected.fields.values()), listed(detected.unused)
    return f"It uses {used}, and not {unused}. Name the tags' field with --tag-field."


def command_line(arguments: list[str]) -> str:
    """Flags, each followed by its value. In Python, quotes tell a value from the sentence."""
    quoted = shell_quoted if names_flags() else partial(json.dumps, ensure_ascii=False)
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    return " ".join(f"{flag} {quoted(value)}" for flag, value in pairs)


def _advice_on_lines(context: ReadContext) -> str:
    lines = [line for line in head_lines(context)[:-1] if line.strip()]
    for sign, name in (("\t", "tab"), ("|", "bar"), (";", "semicolon"), (",", "comma")):
        rows = [line.split(sign) for line in lines]
        if rows and len(rows[0]) > 1 and mostly(len(r) == len(rows[0]) for r in rows):
            return f"It looks like a table with no header. Try: --delimiter {name}"
    if file := _file_of_tags(context):
        flags = command_line(["--tag-file", str(file)])
        return (
            f"If {file.name} has the tags of each line, name only the file of texts. Try: {flags}"
        )
    first_words = Counter(line.split()[0] for line in lines)
    # Among the first words of real sentences, most occur once.
    once = sum(count == 1 for count in first_words.values())
    if 1 < len(first_words) <= 0.4 * len(lines) and 3 * once <= len(first_words):
        example = next(iter(first_words))[:40]
        return (
            f"Each line's first word, such as {example!r}, may be its tag. Try: --format first-word"
        )
    return (
        "It is read as one text on each line. Give a file with each line's tags as --tag-file, or "
        "save a table with the columns text and tags."
    )


def _file_of_tags(context: ReadContext) -> Path | None:
    """A file beside this one that is named as labels are, and has as many lines, but short ones."""

    def lines_and_bytes(path: Path) -> tuple[int, int]:
        blocks = line_blocks(replace(context.preview(), path=path))
        sizes = [len(line) for _, lines in blocks for line in lines if line.strip()]
        return len(sizes), sum(sizes)

    with suppress(OSError, FirthError):
        own, size = context.path, context.path.stat().st_size
        others = (p for p in own.parent.iterdir() if _LABEL_FILE.search(p.name) and p.is_file())
        by_name = {path.name: path for path in others if path.stat().st_size < size}
        for name in get_close_matches(own.name, by_name, 3, 0.4):
            (lines, length), (tags, tag_length) = map(lines_and_bytes, (own, by_name[name]))
            if lines == tags and 2 * tag_length < length:
                return by_name[name]
    return None
