"""Stack Exchange's Posts.xml.

Each row is parsed on its own. So a broken one can be left out, and no entity that the file
declares is in force: none is ever expanded or fetched.
"""

import re
import sys
from collections.abc import Iterator, Mapping

import polars as pl
from lxml import etree

from firth.corpus.document import BadRow, join_tags, make_batch
from firth.corpus.lines import decoded, newline_chunks
from firth.corpus.memory import in_blocks
from firth.corpus.records import Record
from firth.corpus.source import Source

QUESTION, ANSWER = "1", "2"
_MAX_ROW_BYTES = 10**7
_ORPHAN = "answer whose question is missing"
_REFERENCES = re.compile(r"(?:&#(?:x[0-9a-fA-F]{1,8}|[0-9]{1,8});)++")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TAG_SIGNS = str.maketrans("<>", "||")


def read_posts(source: Source) -> Iterator[pl.DataFrame]:
    source.findings.fields = {"text": "Body", "title": "Title", "tags": "Tags", "id": "Id"}
    for lines, posts in in_blocks(_posts(source)):
        columns = {name: [post[name] for post in posts] for name in posts[0]}
        yield make_batch(lines, columns.pop("text"), prefix=source.id_prefix, **columns)
    if orphans := source.findings.skipped[_ORPHAN]:
        source.announce(f"answers left out because their question is missing: {orphans:,}.")


def _posts(source: Source) -> Iterator[tuple[int, Record]]:
    options = source.options
    # An answer may come before its question, so the questions' tags take a pass of their own.
    parents = _question_tags(source) if options.answers else {}
    for line, row in _rows(source):
        kind, parent = row.get("PostTypeId", "").strip(), row.get("ParentId", "").strip()
        try:
            if not kind:
                raise BadRow("it has no PostTypeId")
            if kind not in (QUESTION, ANSWER):
                source.skip("neither a question nor an answer")
            elif kind == ANSWER and not options.answers:
                source.skip("answer (--answers reads them)")
            elif options.min_score is not None and _score(row) < options.min_score:
                source.skip("score under --min-score")
            elif kind == ANSWER and parent not in parents:
                source.skip(_ORPHAN)
            else:
                tags = row.get("Tags", "") if kind == QUESTION else parents[parent]
                if tags and not source.findings.tag_separator:
                    source.findings.tag_separator = "<a><b>" if "<" in tags else "bar"
                post = {
                    "id": row.get("Id", "").strip(),
                    "title": row.get("Title"),
                    "text": row.get("Body"),
                    "tags": join_tags(tags.translate(_TAG_SIGNS).split("|")),
                    "group": parent if kind == ANSWER else None,
                }
                yield line, post
        except BadRow as problem:
            source.bad_row(line, str(problem))


def _question_tags(source: Source) -> dict[str, str]:
    return {
        row.get("Id", "").strip(): sys.intern(row.get("Tags", ""))
        for _, row in _rows(source.preview())
        if row.get("PostTypeId", "").strip() == QUESTION
    }


def _score(row: Mapping[str, str]) -> int:
    try:
        return int(row.get("Score", "0"))
    except ValueError:
        raise BadRow("its Score is not a whole number") from None


def _rows(source: Source) -> Iterator[tuple[int, Mapping[str, str]]]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    pieces = _pieces(source)
    line, opening = next(pieces)
    if opening.strip():
        _check_opening(source, opening.strip(), parser)
    for line, piece in pieces:
        if b"</posts" in piece:
            piece = piece[: piece.index(b"</posts")]
        try:
            row = etree.fromstring(piece, parser)
        except etree.XMLSyntaxError:
            if (text := decoded(source, line, piece)) is None:
                continue
            try:
                row = etree.fromstring(_without_forbidden(text).encode(), parser)
            except etree.XMLSyntaxError as error:
                source.bad_row(line, "it is not valid XML", _cause(error))
                continue
        yield line, row.attrib  # type: ignore[misc]


def _pieces(source: Source) -> Iterator[tuple[int, bytes]]:
    """Cut the file before each `<row`, which can't stand inside an attribute."""
    line, rest, start = 1, b"", b""
    for chunk in newline_chunks(source):
        *whole, rest = (rest + chunk).split(b"<row")
        for piece in whole:
            yield line, start + piece
            line, start = line + piece.count(b"\n"), b"<row"
        if len(rest) > _MAX_ROW_BYTES:
            limit = f"{_MAX_ROW_BYTES // 10**6} MB"
            raise source.error(line, f"a row is over the limit of {limit}. Is this a Posts.xml?")
    yield line, start + rest
    if start and b"</posts" not in rest:
        fix = "Download it again"
        source.bad_row(line + rest.count(b"\n"), "the file is cut short before </posts>", fix=fix)


def _check_opening(source: Source, opening: bytes, parser: etree.XMLParser) -> None:
    """Check what stands before the first row."""
    if b"<!ENTITY" in opening:
        raise source.error(None, "it declares entities, which are never expanded. Remove them.")
    closed = b"</posts" in opening or opening.endswith(b"/>")
    try:
        root = etree.fromstring(opening if closed else opening + b"</posts>", parser)
    except etree.XMLSyntaxError as error:
        cause = _cause(error)
    else:
        if etree.QName(root).localname == "posts" and not root.findall("*"):
            return
        cause = "it is not <posts> with a <row> for each post"
    raise source.error(
        None, f"it is not Stack Exchange's Posts.xml ({cause}), the only XML that firth reads."
    )


def _cause(error: etree.XMLSyntaxError) -> str:
    cause = str(error.msg).partition(", line")[0].partition(", use XML_")[0]
    return cause.strip()[:200]


def _without_forbidden(text: str) -> str:
    """Replace what XML 1.0 forbids: control characters by spaces, half characters by whole."""

    def mended(run: re.Match[str]) -> str:
        numbers = run[0][2:-1].split(";&#")
        codes = [int(n[1:], 16) if n.startswith("x") else int(n) for n in numbers]
        halves = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
        whole = halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        return "".join(f"&#{ord(character)};" for character in _FORBIDDEN.sub(" ", whole))

    return _FORBIDDEN.sub(" ", _REFERENCES.sub(mended, text))
