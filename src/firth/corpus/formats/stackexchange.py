"""Stack Exchange's Posts.xml.

Each row is parsed on its own. So a broken one can be left out, and no entity that the file
declares is in force: none is ever expanded or fetched.
"""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from firth.corpus.columns.cells import whole_characters
from firth.corpus.columns.fields import further_fields
from firth.corpus.columns.keys import Record
from firth.corpus.columns.records import read_rows
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.document import JOINER, Batches, join_tags
from firth.corpus.formats import FileFormat, Head
from firth.corpus.lines import decoded, newline_chunks

QUESTION, ANSWER = "1", "2"
_MAX_ROW_BYTES = 10**7
_FABRICATED = ("1000000001", "1000000010")  # posts that recent dumps add, and no site has
_ORPHAN = "answer whose question is missing"
_REFERENCES = re.compile(r"(?:&#(?:x[0-9a-fA-F]{1,8}|[0-9]{1,8});)++")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TAG_SIGNS = str.maketrans("<>", "||")


def _sniff(head: Head) -> str | None:
    text = "".join(head.filled_lines)
    return "stackexchange" if text.startswith(("<?xml", "<posts")) and "<row" in text else None


def _read(context: ReadContext) -> Batches:
    context.detected.fields = {"text": "Body", "title": "Title", "tags": "Tags", "id": "Id"}
    # An answer may come before its question, so the questions' tags take a pass of their own.
    parents = _question_tags(context) if context.options.answers else {}
    yield from read_rows(context, _rows(context), partial(_post, context, parents))
    if orphans := context.skipped[_ORPHAN]:
        context.warn(f"answers left out because their question is missing: {orphans:,}.")


def _post(context: ReadContext, parents: dict[str, str], row: Mapping[str, str]) -> Record | str:
    """A row's columns, or why it is left out."""
    options = context.options
    kind, parent = row.get("PostTypeId", "").strip(), row.get("ParentId", "").strip()
    if not kind:
        raise BadRow("it has no PostTypeId")
    if row.get("Id", "").strip() in _FABRICATED:
        return "post that the dump's makers added"
    if kind not in (QUESTION, ANSWER):
        return "neither a question nor an answer"
    if kind == ANSWER and not options.answers:
        return "answer (--answers reads them)"
    if options.min_score is not None and _score(row) < options.min_score:
        return "score under --min-score"
    if kind == ANSWER and parent not in parents:
        return _ORPHAN
    tags = row.get("Tags", "") if kind == QUESTION else parents[parent]
    if tags and not context.detected.tag_separator:
        context.detected.tag_separator = "<a><b>" if "<" in tags else "bar"
    return {
        "id": row.get("Id", "").strip(),
        "title": row.get("Title", ""),
        "text": row.get("Body", ""),
        "tags": join_tags(tags.translate(_TAG_SIGNS).split("|")),
        "group": parent if kind == ANSWER else "",
        **({"fields": _fields(context, row)} if context.feature_fields else {}),
        **({"record": dict(row)} if context.keep_records else {}),
    }


def _fields(context: ReadContext, row: Mapping[str, str]) -> str:
    keys = further_fields(context, row)
    return JOINER.join(
        f"{name}={row[keys[name]]}" for name in context.feature_fields if name in keys
    )


def _question_tags(context: ReadContext) -> dict[str, str]:
    return {
        row.get("Id", "").strip(): sys.intern(row.get("Tags", ""))
        for _, row in _rows(context.preview())
        if row.get("PostTypeId", "").strip() == QUESTION
    }


def _score(row: Mapping[str, str]) -> int:
    try:
        return int(row.get("Score", "0"))
    except ValueError:
        raise BadRow("its Score is not a whole number") from None


def _rows(context: ReadContext) -> Iterator[tuple[int, Mapping[str, str]]]:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    parse: Callable[[bytes], Any] = partial(etree.fromstring, parser=parser)
    pieces = _pieces(context)
    if opening := next(pieces)[1].strip():
        _check_opening(context, opening, parse)
    for line, piece in pieces:
        piece = piece.partition(b"</posts")[0]
        try:
            yield line, parse(piece).attrib
        except SyntaxError:
            try:
                if (text := decoded(context, line, piece)) is not None:
                    yield line, parse(_without_forbidden(text).encode()).attrib
            except SyntaxError as error:
                context.bad_row(line, "it is not valid XML", _cause(error))


def _pieces(context: ReadContext) -> Iterator[tuple[int, bytes]]:
    """Cut the file before each `<row`, which can't stand inside an attribute."""
    line, rest, start = 1, b"", b""
    for chunk in newline_chunks(context):
        *whole, rest = (rest + chunk).split(b"<row")
        for piece in whole:
            yield line, start + piece
            line, start = line + piece.count(b"\n"), b"<row"
        if len(rest) > _MAX_ROW_BYTES:
            limit = f"{_MAX_ROW_BYTES // 10**6} MB"
            raise context.error(line, f"a row is over the limit of {limit}. Is this a Posts.xml?")
    yield line, start + rest
    if start and b"</posts" not in rest:
        fix = "Download it again"
        context.bad_row(line + rest.count(b"\n"), "the file is cut short before </posts>", fix=fix)


def _check_opening(context: ReadContext, opening: bytes, parse: Callable[[bytes], Any]) -> None:
    """Check what stands before the first row."""
    if b"<!ENTITY" in opening:
        raise context.error(None, "it declares entities, which are never expanded. Remove them.")
    closed = b"</posts" in opening or opening.endswith(b"/>")
    try:
        root = parse(opening if closed else opening + b"</posts>")
    except SyntaxError as error:
        cause = _cause(error)
    else:
        if root.tag.rpartition("}")[2] == "posts" and not root.findall("*"):
            return
        cause = "it is not <posts> with a <row> for each post"
    raise context.error(
        None,
        f"it is not Stack Exchange's Posts.xml ({cause}), nor XML with an element for each "
        "record and field. Save it as CSV or JSON.",
    )


def _cause(error: SyntaxError) -> str:
    return re.split(", line|, use XML_", str(error.msg))[0].strip()[:200]


def _without_forbidden(text: str) -> str:
    """Replace what XML 1.0 forbids: control characters by spaces, half characters by whole."""

    def mended(run: re.Match[str]) -> str:
        numbers = run[0][2:-1].split(";&#")
        codes = [int(n[1:], 16) if n.startswith("x") else int(n) for n in numbers]
        halves = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
        return "".join(f"&#{ord(sign)};" for sign in _FORBIDDEN.sub(" ", whole_characters(halves)))

    return _FORBIDDEN.sub(" ", _REFERENCES.sub(mended, text))


FORMATS = {
    "stackexchange": FileFormat(
        _read, (".xml",), _sniff, trust_suffix=False, options=("min_score", "answers")
    )
}
