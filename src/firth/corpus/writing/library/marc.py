"""Add 650 fields to MARC records, and the 883 which says that a machine assigned them.

They are put between the file's own bytes. pymarc would write each record afresh, in UTF-8.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.encoding import utf8_chunks
from firth.corpus.formats.library import marc
from firth.corpus.writing.library.copying import NewSubjects, Subject, in_own_encoding

_URI = re.compile(r"(?:[a-z]+://|urn:)\S+")
_LINK = re.compile(rb"""(?:\x1f8|code\s*=\s*["']8["']\s*>)\s*(\d{1,9})""")  # The number in $8.
_LEADER, _ENTRY, _MOST_FIELD_BYTES = 24, 12, 9_999


class _Field(NamedTuple):
    tag: str
    indicators: str
    subfields: list[tuple[str, str]]


def _new_fields(record: bytes, subjects: list[Subject]) -> list[_Field]:
    """A 650's indicator 4 names no thesaurus, and an 883's 0 means fully machine-generated. The
    883 has no date, so that the same input gives the same bytes."""
    link, fields = ("8", f"{max(map(int, _LINK.findall(record)), default=0) + 1}\\p"), []
    for id, name, by_machine in subjects:
        own = [("a", name), *[("0", id)] * bool(_URI.fullmatch(id))]
        marked = [link, *own, ("7", "machine-generated")]
        fields.append(_Field("650", " 4", marked if by_machine else own))
    note = _Field("883", "0 ", [link, ("a", "firth")])
    return fields + [note] * any(each.by_machine for each in subjects)


def _position(tags: list[str], tag: str) -> int:
    """After the fields that precede it by number, also where a local field stands out of turn."""
    return max((at + 1 for at, own in enumerate(tags) if own <= tag), default=0)


def copy_marc(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    new = NewSubjects(batches, added)
    with path.open("wb") as file:
        for number, piece in enumerate(marc.raw_records(context.preview()), 1):
            if subjects := new.at(number):
                raw = piece.lstrip(marc.PADDING)
                piece = piece[: -len(raw)] + _extended(context, number, raw, subjects)
            file.write(piece)


def _extended(context: ReadContext, number: int, raw: bytes, subjects: list[Subject]) -> bytes:
    encoding, extended = context.options.encoding or ("utf-8" if marc.is_utf8(raw) else None), raw
    for tag, indicators, subfields in _new_fields(raw, subjects):
        text = indicators + "".join(f"\x1f{code}{value}" for code, value in subfields) + "\x1e"
        data = b"".join(_encoded(sign, encoding) for sign in unicodedata.normalize("NFC", text))
        extended = _inserted(extended, tag, data)
        if len(data) > _MOST_FIELD_BYTES or len(extended) > marc.MOST_RECORD_BYTES:
            context.warn(f"record {number:,} gets no subjects: MARC allows no longer a record.")
            return raw
    return extended


def _inserted(raw: bytes, tag: str, data: bytes) -> bytes:
    """Of what was there, only the lengths and the offsets that now must differ do."""
    base = int(raw[12:17])
    entries = [raw[at : at + _ENTRY] for at in range(_LEADER, base - 1, _ENTRY)]
    at = _position([entry[:3].decode() for entry in entries], tag)
    start = int(entries[at][7:]) if at < len(entries) else len(raw) - base - 1
    entries = [e[:7] + b"%05d" % (int(e[7:]) + len(data) * (int(e[7:]) >= start)) for e in entries]
    entries.insert(at, b"%s%04d%05d" % (tag.encode(), len(data), start))
    leader = b"%05d%s%05d%s" % (len(raw) + _ENTRY + len(data), raw[5:12], base + _ENTRY, raw[17:24])
    return b"".join([leader, *entries, raw[base - 1 : base + start], data, raw[base + start :]])


def _encoded(sign: str, encoding: str | None) -> bytes:
    """In MARC-8 if there is no `encoding`: its accents stand before their letter. The standard
    has a reference for any character that can't be written."""
    reference = b"&#x%04X;" % ord(sign)
    if encoding or sign.isascii():
        return sign.encode(encoding or "ascii", "ignore") or reference
    letter, *accents = list(sign if sign in _marc8() else unicodedata.normalize("NFD", sign))
    if unicodedata.combining(letter) or not _marc8().keys() >= {letter, *accents}:
        return reference
    return bytes(_marc8()[each] for each in (*accents, letter))


@cache
def _marc8() -> dict[str, int]:
    from pymarc.marc8_mapping import CODESETS

    latin = {chr(point): byte for byte, (point, _) in CODESETS[marc.ANSEL].items()}
    return latin | {chr(byte): byte for byte in range(128)}


def copy_marcxml(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    """With expat, since SAX, through which pymarc reads, tells no offsets."""
    new, parser = NewSubjects(batches, added), expat.ParserCreate("utf-8")
    held, done, number = bytearray(), 0, 0  # What is not yet written, and how much is.
    fields: list[tuple[str, int]] = []  # Each one's tag, and where in `held` it starts.

    def start(name: str, attributes: dict[str, str]) -> None:
        if name.rpartition(":")[2] in ("controlfield", "datafield"):
            fields.append((attributes["tag"], parser.CurrentByteIndex - done))

    def end(name: str) -> None:
        nonlocal done, number
        if name.rpartition(":")[2] == "record" and fields:
            record = bytes(held[: parser.CurrentByteIndex - done])
            done, number = done + len(record), number + 1
            write(_extended_xml(record, name.removesuffix("record"), fields, new.at(number)))
            del held[: len(record)], fields[:]

    parser.StartElementHandler, parser.EndElementHandler = start, end
    with in_own_encoding(context, path) as write:
        for chunk in utf8_chunks(context.preview()):
            held += chunk
            parser.Parse(chunk)
        parser.Parse(b"", True)
        write(bytes(held))


def _extended_xml(
    record: bytes, prefix: str, fields: list[tuple[str, int]], subjects: list[Subject]
) -> bytes:
    """`record` lacks its end tag. What is added is ASCII, which fits any declared encoding."""
    tags, starts = [tag for tag, _ in fields], [*(at for _, at in fields), len(record)]
    indent = record[len(record[: starts[0]].rstrip()) : starts[0]]
    for tag, indicators, subfields in reversed(_new_fields(record, subjects)):
        inside = "".join(
            f'<{prefix}subfield code="{code}">{escape(value)}</{prefix}subfield>'
            for code, value in subfields
        )
        attributes = f'tag="{tag}" ind1="{indicators[0]}" ind2="{indicators[1]}"'
        element = f"<{prefix}datafield {attributes}>{inside}</{prefix}datafield>"
        at = len(record[: starts[_position(tags, tag)]].rstrip())
        record = record[:at] + indent + element.encode("ascii", "xmlcharrefreplace") + record[at:]
    return record
