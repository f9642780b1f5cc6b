"""A whole file as one document, such as a web page, or a post with front matter."""

import os
import re
import tomllib
from typing import Any

from firth.corpus.binary import PDF
from firth.corpus.columns.fields import text_key
from firth.corpus.columns.records import in_blocks, read_rows, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches
from firth.corpus.formats import FileFormat
from firth.corpus.lines import whole_text

# YAML between lines of dashes, or TOML between lines of plus signs. It opens with a key.
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(\s*(?:#[^\n]*\n\s*)*[\w\"'][^\n:=]{0,60}[:=].{0,65536}?\n)"
    r"(?:\1|\.\.\.)[ \t]*(?:\n+|$)",
    re.DOTALL,
)


def _read(context: ReadContext) -> Batches:
    name = os.fsencode(context.name).decode(errors="replace")
    fields, text = split_front_matter(context, whole_text(context))
    if not fields:
        return read_rows(context, [(1, {"id": name, "text": text})], dict)
    record = fields | {"id": name, text_key(context.options): text}
    return reader_of(lambda context: in_blocks(context, [(1, record)]))(context)


def split_front_matter(context: ReadContext, text: str) -> tuple[dict[str, Any], str]:
    """The fields at the start of a text, and the rest of it."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    import yaml

    try:
        # This loader makes only strings, so the tags no and 3.10 stay as they are.
        is_yaml = match[1] == "---"
        fields = yaml.load(match[2], yaml.BaseLoader) if is_yaml else tomllib.loads(match[2])
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        context.warn(f"front matter that is not valid is read as text ({cause}).", "front matter")
        return {}, text
    if not isinstance(fields, dict):
        return {}, text
    inner = fields.get("taxonomies")  # where Zola keeps them
    return fields | (inner if isinstance(inner, dict) else {}), text[match.end() :]


_SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd", ".html", ".htm")
FORMATS = {
    "document": FileFormat(_read, _SUFFIXES),
    "pdf": FileFormat(_read, (".pdf",), opening=PDF),  # `utf8_chunks` gives its text.
}
