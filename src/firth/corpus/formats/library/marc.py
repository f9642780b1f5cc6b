"""MARC 21 bibliographic records, in the exchange format (ISO 2709) or in MARCXML."""

import codecs
import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stderr, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from firth.corpus.binary import MARC
from firth.corpus.columns.records import RecordBlocks, in_blocks
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.encoding import utf8_chunks
from firth.corpus.formats import FileFormat
from firth.corpus.formats.library.fields import BY_MACHINE, check_extra, library_reader, names_asked

if TYPE_CHECKING:
    from pymarc import Field, Record

END_OF_RECORD = b"\x1d"
PADDING = b" \t\r\n\0\x1a\xef\xbb\xbf"  # What transfers and editors leave between records.
MOST_RECORD_BYTES = 99_999
ANSEL = 0x45  # MARC-8's default set for the bytes above 127

# Persons, bodies, meetings, works, events, periods, topics and places.
_SUBJECTS = ("600", "610", "611", "630", "647", "648", "650", "651")
_INDEXING = re.compile(r"6\d\d|0[5-8]\d")  # subjects of any kind, and class numbers
_SUBDIVISIONS = "vxyz"
_NOT_BIBLIOGRAPHIC = "quvwxyz"  # in Leader/06
_ASKED = re.compile(r"(\d{3})\$?([a-z0-9])?")
_IN_WORDS = re.compile(r"(?i:machine|automat|generated)|\bAI\b")
# Cataloguing rules end a field with punctuation. The full stop of an initial stays.
_CLOSING = re.compile(r"(?:\s*[,:;/=]|(?<![.,][A-Z])(?<![.,] [A-Z])\.)$")
_NON_SORTING = dict.fromkeys([0x98, 0x9C])  # They enclose an article such as "The".
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{4,5});")  # for a letter that MARC-8 lacks
# What stands in CDATA or after a backtick is an example.
_XML_OPENING = rb"(?:<(?!!\[)[^<`]*+)+?<(?:\w+:)?(?:control|data)field\s[^<>]*\btag\b"

logging.getLogger("pymarc").addHandler(logging.NullHandler())  # It reports what it mends.


def raw_records(context: ReadContext) -> Iterator[bytes]:
    """Each with any padding before it. The last piece is what follows the last record."""
    rest = b""
    for chunk in context.chunks():
        *whole, rest = (rest + chunk).split(END_OF_RECORD)
        yield from (raw + END_OF_RECORD for raw in whole)
        if len(rest) > 10 * MOST_RECORD_BYTES:
            raise context.error(None, "a record has no end, so it is not MARC. Check --format.")
    yield rest


def is_utf8(raw: bytes) -> bool:
    """Many systems write UTF-8 and leave the leader saying MARC-8."""
    if raw[9:10] == b"a":
        return True
    return not raw.isascii() and raw.decode(errors="ignore").encode() == raw


def _parsed(raw: bytes, encoding: str | None) -> "Record":
    from pymarc import Record, marc8_mapping
    from pymarc.exceptions import PymarcException

    if raw[:5] != b"%05d" % len(raw) or not raw.endswith(END_OF_RECORD):
        raise BadRow("it is cut short, or not as long as its leader says", "", "Export it again")
    if encoding:  # pymarc takes Latin-1's other name, iso8859-1, to mean MARC-8.
        raw = raw[:9] + b" " + raw[10:]
        options: dict[str, Any] = {"file_encoding": encoding.replace("iso8859-1", "iso8859_1")}
    else:
        options = {"force_utf8": is_utf8(raw)}
    fix = "Name the file's encoding with --encoding"
    is_ansel = not (encoding or options["force_utf8"] or b"\x1b" in raw)
    if is_ansel and any(b > 127 and b not in marc8_mapping.CODESETS[ANSEL] for b in set(raw)):
        raise BadRow("it is neither MARC-8 nor UTF-8", "", fix)
    # In MARC-8's other scripts, pymarc makes a space of a damaged letter, and only prints so.
    printed, is_escaped = io.StringIO(), b"\x1b" in raw
    try:
        with redirect_stderr(printed) if is_escaped else nullcontext():
            record = Record(raw, hide_utf8_warnings=not is_escaped, **options)
    except UnicodeDecodeError as error:
        raise BadRow("it has bytes that are not valid text", error.encoding, fix) from None
    except (PymarcException, ValueError, IndexError) as error:
        raise BadRow("it is not a valid MARC record", str(error)[:80]) from None
    if re.search("Multi-byte position|Unable to parse character (?!0x20 )", printed.getvalue()):
        raise BadRow("it has bytes that are not valid text", "MARC-8", fix)
    return record


def _xml_records(context: ReadContext) -> Iterator["Record"]:
    """Those that have fields, wherever they stand, as in a harvest by OAI-PMH or SRU."""
    from xml.sax import SAXParseException, handler, make_parser

    from pymarc import XmlHandler
    from pymarc.exceptions import RecordLeaderInvalid

    class Handler(XmlHandler):
        def endElementNS(self, name: Any, qname: Any) -> None:
            with suppress(RecordLeaderInvalid):  # XML tools often trim a leader's spaces.
                super().endElementNS(name, qname)  # type: ignore[no-untyped-call]

    parser: Any = make_parser()
    parser.setFeature(handler.feature_namespaces, True)
    parser.setContentHandler(found := Handler())  # type: ignore[no-untyped-call]
    try:
        for text in codecs.iterdecode(utf8_chunks(context), "utf-8"):
            if "<!ENTITY" in text:
                cause = "it declares entities, which are never expanded. Remove them."
                raise context.error(None, cause)
            parser.feed(text)
            yield from (record for record in found.records if record.fields)
            found.records.clear()
        parser.close()
        yield from (record for record in found.records if record.fields)
    except UnicodeDecodeError:
        cause = f"it is not valid {context.detected.encoding}. Name its encoding with --encoding."
        raise context.error(None, cause) from None
    except (SAXParseException, KeyError) as error:
        cause = error.getMessage() if isinstance(error, SAXParseException) else "no tag or code"
        where = f"line {parser.getLineNumber()}: {cause}"
        raise context.error(None, f"it is not valid MARCXML ({where}). Export it again.") from None


def _blocks(context: ReadContext) -> RecordBlocks:
    check_extra(context, "pymarc", "MARC")
    context.unit, fields = "record", partial(_fields, _asked(context))
    pieces = enumerate((raw.lstrip(PADDING) for raw in raw_records(context)), 1)
    rows = ((number, raw) for number, raw in pieces if raw)
    return in_blocks(context, rows, lambda raw: fields(_parsed(raw, context.options.encoding)))


def _xml_blocks(context: ReadContext) -> RecordBlocks:
    check_extra(context, "pymarc", "MARC")
    context.unit = "record"
    return in_blocks(
        context, enumerate(_xml_records(context), 1), partial(_fields, _asked(context))
    )


def _asked(context: ReadContext) -> list[re.Match[str]]:
    return [match for name in names_asked(context) if (match := _ASKED.fullmatch(name.lower()))]


def _fields(asked: list[re.Match[str]], record: "Record") -> dict[str, Any] | str:
    """Each field under its tag. A subfield is there only if it was `asked` for, as in 650a."""
    if record.leader[6] in _NOT_BIBLIOGRAPHIC:
        return "record of holdings or authorities"
    by_tag: dict[str, list[Field]] = {}
    links, by_machine = _machine_links(record), list["Field"]()
    for field in record.fields:
        is_machine = _INDEXING.fullmatch(field.tag) and _is_by_machine(field, links)
        (by_machine if is_machine else by_tag.setdefault(field.tag, [])).append(field)
    if "245" not in by_tag and "200" in by_tag:
        raise BadRow("it has no title in field 245", "UNIMARC is not read", "Give MARC 21")

    def values(tag: str, codes: str) -> list[str]:
        return [_clean(" ".join(field.get_subfields(*codes))) for field in by_tag.get(tag, ())]

    whole = {tag: list(map(_whole, fields)) for tag, fields in by_tag.items()}
    own: dict[str, Any] = {
        "id": whole.get("001", [""])[0],
        "title": _CLOSING.sub("", " ".join(values("245", "abfgknps"))),
        "abstract": "\n\n".join(values("520", "ab")),
        "subjects": _subjects_of([field for tag in _SUBJECTS for field in by_tag.get(tag, ())]),
        "language": (by_tag["008"][0].data or "")[35:38].strip(" |") if "008" in by_tag else "",
    }
    if machine_subjects := _subjects_of(by_machine):
        own[BY_MACHINE] = machine_subjects
    for name, tag, code in (match.group(0, 1, 2) for match in asked):
        parts = (each for field in by_tag.get(tag, ()) for each in field.get_subfields(code or ""))
        own[name] = [_CLOSING.sub("", _clean(each)) for each in parts] if code else []
    return own | whole


def _subjects_of(fields: list["Field"]) -> list[str]:
    """The main headings among these fields. With its subdivisions, nearly each would be unique."""
    return list(dict.fromkeys(_parts(field)[0] for field in fields if field.tag in _SUBJECTS))


def _parts(field: "Field") -> list[str]:
    """A heading, and then its subdivisions. $e is the subject's role, such as "depicted"."""
    parts = [""]
    for code, value in field.subfields:
        if code in _SUBDIVISIONS:
            parts.append(value)
        elif code.isalpha() and code != "e":
            parts[-1] += " " + value
    return [_CLOSING.sub("", _clean(part)).removeprefix("*") for part in parts]


def _whole(field: "Field") -> str:
    if field.control_field:
        return (field.data or "").strip()
    if field.tag.startswith("6"):
        return "--".join(filter(None, _parts(field)))
    return _clean(" ".join(value for code, value in field.subfields if code.isalpha()))


def _clean(text: str) -> str:
    if "&#x" in text:
        text = _REFERENCE.sub(lambda match: chr(int(match[1], 16)), text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NON_SORTING))
    return " ".join(text.split())


def _links_of(field: "Field") -> set[str]:
    r"""The linking numbers in $8, as the 1 of 1\p or of 1.2\p."""
    return {re.split(r"[.\\]", link.strip())[0] for link in field.get_subfields("8")}


def _machine_links(record: "Record") -> set[str]:
    """Field 883 says how the fields that it links were made. Only 2 means not by a machine."""
    notes = (field for field in record.get_fields("883") if field.indicator1 != "2")
    return {link for field in notes for link in _links_of(field)}


def _is_by_machine(field: "Field", links: set[str]) -> bool:
    """$7 says in words where a field's data came from."""
    in_words = any(map(_IN_WORDS.search, field.get_subfields("7")))
    return in_words or not links.isdisjoint(_links_of(field))


FORMATS = {
    "marc": FileFormat(library_reader(_blocks, "subjects"), (".mrc", ".marc"), opening=MARC),
    "marcxml": FileFormat(
        library_reader(_xml_blocks, "subjects"), (".marcxml",), opening=_XML_OPENING
    ),
}
