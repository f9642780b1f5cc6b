"""A MediaWiki export or dump: each article is a document, and its categories are its tags."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import read_rows
from firth.corpus.context import ReadContext
from firth.corpus.document import Batches, join_tags
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import newline_chunks

_CATEGORIES = "14"  # the number of their namespace, whose name is in the wiki's language
_HIDDEN = re.compile(r"<!--.{0,5000}?-->|<ref\b[^<>]*/>|<ref\b[^<>]*>[^<]*</ref>", re.DOTALL)
_TEMPLATE = re.compile(r"\{\{[^{}]*\}\}")
_LINK = re.compile(r"\[\[(?:[^\[\]]*\|)?([^\[\]|]*)\]\]")
_SIGNS = re.compile(r"'{2,}|={2,}|\[https?://[^\s\]]*")
_NESTING = 4


def _sniff(head: Head) -> str | None:
    opening = "".join(head.filled_lines[:3])
    return "mediawiki" if re.match(r"(?:<\?xml[^<>]*>\s*)?<mediawiki\b", opening) else None


def _read(context: ReadContext) -> Batches:
    context.detected.fields = {"text": "text", "title": "title", "tags": "categories", "id": "id"}
    prefixes = ["Category"]
    return read_rows(context, _pages(context, prefixes), partial(_article, prefixes))


def _pages(context: ReadContext, prefixes: list[str]) -> Iterator[tuple[int, Any]]:
    """Adds the wiki's own word for a category to `prefixes`."""
    from lxml import etree

    parser = etree.XMLPullParser(
        ["end"], tag=("{*}page", "{*}namespace"), resolve_entities=False, encoding="utf-8"
    )
    try:
        for chunk in newline_chunks(context):
            parser.feed(chunk)
            events: Any = parser.read_events()
            for _, element in events:
                if element.tag.endswith("page"):
                    yield element.sourceline, element
                    element.getparent().remove(element)
                elif element.get("key") == _CATEGORIES and element.text:
                    prefixes.append(element.text)
        parser.close()
    except SyntaxError as error:
        message = f"it is not valid XML ({str(error.msg)[:200]}). Export or download it again."
        raise context.error(None, message) from None


def _article(prefixes: list[str], page: Any) -> Record | str:
    if page.findtext("{*}ns", "0") != "0" or page.find("{*}redirect") is not None:
        return "redirect, or page that is no article"
    revisions = page.findall("{*}revision/{*}text")
    text = _HIDDEN.sub(" ", (revisions and revisions[-1].text) or "")
    names = "|".join(map(re.escape, prefixes))
    category = re.compile(rf"\[\[\s*(?:{names})\s*:([^\[\]|]*)[^\[\]]*\]\]", re.IGNORECASE)
    tags, text = [tag.replace("_", " ") for tag in category.findall(text)], category.sub("", text)
    for _ in range(_NESTING):
        text = _LINK.sub(r"\1", _TEMPLATE.sub(" ", text))
    return {
        "id": page.findtext("{*}id", "").strip(),
        "title": page.findtext("{*}title", ""),
        "text": _SIGNS.sub("", text).strip(),
        "tags": join_tags(tags),
    }


FORMATS = {"mediawiki": FileFormat(_read, sniff=_sniff, options=())}
