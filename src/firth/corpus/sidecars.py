"""Annif's folders, in which a file beside each text holds its subjects."""

import json
import re
from pathlib import Path
from typing import Any

from firth.corpus.context import ReadContext
from firth.corpus.lines import whole_text

_SUFFIXES = (".tsv", ".key", ".json")  # in order of preference
_SUBJECT_LINE = re.compile(r"\s*(?:<?[a-z]+:[^\s<>]+>?(?:\t.*)?|[^\t]*)\s*")
_LARGEST = 2**20


def sidecars_of(folder: Path, files: list[Path]) -> dict[Path, list[Path]]:
    """The files beside each text that has any. A table of many documents is not one of them."""
    by_name = {(file.with_suffix(""), file.suffix.lower()): file for file in files}
    found = {
        file: own
        for (stem, suffix), file in by_name.items()
        if suffix == ".txt"
        if (own := [by_name[stem, end] for end in _SUFFIXES if (stem, end) in by_name])
    }
    first = next((folder / own[0] for own in found.values()), None)
    return found if first and first.is_file() and _holds_subjects(first) else {}


def _holds_subjects(path: Path) -> bool:
    if path.stat().st_size > _LARGEST:
        return False
    text = path.read_text("utf-8-sig", errors="replace").replace("\0", "").strip("\ufffd \n")
    if path.suffix.lower() == ".json":
        return text.startswith("{") and "}\n{" not in text
    return all(map(_SUBJECT_LINE.fullmatch, text.splitlines()))


def fields_in(context: ReadContext) -> dict[str, Any]:
    """Of the sidecar, or the JSON document, that `context` reads."""
    text = whole_text(context)
    if context.path.suffix.lower() != ".json":
        cells = (next(filter(str.strip, line.split("\t")), "") for line in text.split("\n"))
        return {"subjects": [re.sub(r"^<(\S+)>$", r"\1", cell.strip()) for cell in cells]}
    try:
        fields = json.loads(text.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise context.error(None, f"it is not valid JSON ({error}). Mend it.") from None
    if not isinstance(fields, dict):
        raise context.error(None, 'it is not an object such as {"subjects": […]}. Mend it.')
    return fields
