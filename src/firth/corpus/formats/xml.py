"""XML that repeats one element for each record, as EndNote, PubMed, Jira and feeds write it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from firth.corpus.columns.fields import USUAL
from firth.corpus.columns.records import RecordBlocks, in_blocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import whole_text

_MAX_BYTES = 2**28
_TOO_BIG = "it is over the limit of 256 MB. Export it in parts, or as CSV or RIS."
_FORMATTING = [f"{{*}}{name}" for name in ("style", "i", "b", "u", "em", "sub", "sup")]


def _sniff(head: Head) -> str | None:
    """A dump of Stack Exchange has its fields in attributes, and so no end tags but the last."""
    text = "".join(head.filled_lines)
    is_xml = head.suffix == ".xml" or text.startswith("<?xml")
    is_other = re.search(r"<(?:posts|html)\b", text[:1000])
    return "xml-records" if is_xml and text.count("</") > 2 and not is_other else None


def _blocks(context: ReadContext) -> RecordBlocks:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True)
    content = whole_text(context, _MAX_BYTES, _TOO_BIG).encode()
    context.whole_bytes = 4 * len(content) + 500 * content.count(b"</")
    try:
        root = etree.fromstring(content, parser)
    except SyntaxError as error:
        message = f"it is not valid XML ({str(error.msg)[:200]}). Export or download it again."
        raise context.error(None, message) from None
    del content
    etree.strip_tags(root, *_FORMATTING)
    context.unit = "record"
    records = list(map(_fields, _records(context, root)))
    # A field that is a list in one record is one in all, or its single values would be split.
    lists = {name for record in records for name, texts in record.items() if len(texts) > 1}
    empty = dict.fromkeys(name for record in records for name in record)
    rows = (
        empty | {name: texts if name in lists else texts[0] for name, texts in record.items()}
        for record in records
    )
    return in_blocks(context, enumerate(rows, 1))


def _records(context: ReadContext, root: Any) -> list[Any]:
    """The elements nearest to the root that repeat, and that hold most of the file's others."""
    size, level = sum(1 for _ in root.iter()), list(root)
    while level:
        sizes = Counter(element.tag for element in level for _ in element.iterdescendants())
        for tag, held in sizes.most_common(1):
            records = [element for element in level if element.tag == tag]
            if len(records) > 1 and 2 * (held + len(records)) > size:
                return records
        level = [child for element in level for child in element]
    raise context.error(None, "it is XML in which no element repeats as a record. Save it as CSV.")


def _fields(record: Any) -> dict[str, list[str]]:
    texts = defaultdict[str, list[str]](list)
    for name, text in _texts(record):
        texts[name].append(text)
    return texts


def _texts(parent: Any) -> Iterator[tuple[str, str]]:
    """The text of each innermost element under its name, or its list's, as in keywords/keyword."""
    for element in parent.iterchildren("{*}*"):
        if len(element) and not (element.text or "").strip():
            yield from _texts(element)
        else:
            name = element.tag.rpartition("}")[2]
            is_item = parent.tag == f"{element.tag}s" and f"{name}s" in USUAL["tags"]
            yield name + "s" * is_item, "".join(element.itertext()).strip()


FORMATS = {"xml-records": FileFormat(reader_of(_blocks), sniff=_sniff)}
