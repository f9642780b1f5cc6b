"""Invented records of catalogues and databases, and small PDF files."""

import re

import pymarc
import pypdf
from pypdf.generic import DictionaryObject, NameObject, StreamObject

LEADER = "00000nam a2200000 a 4500"


def marc_record(*lines, leader=LEADER):
    """Each line is a field, as in "245 10$aTitle"."""
    record = pymarc.Record(leader=leader)
    for line in lines:
        tag, rest = line[:3], line[4:]
        if tag < "010":
            record.add_field(pymarc.Field(tag, data=rest))
        else:
            subfields = [pymarc.Subfield(part[0], part[1:]) for part in rest.split("$")[1:]]
            record.add_field(pymarc.Field(tag, pymarc.Indicators(*rest[:2]), subfields))
    return record


def as_marc(records):
    return b"".join(record.as_marc() for record in records)


def as_marcxml(records):
    inside = b"\n".join(map(pymarc.record_to_xml, records))
    inside = re.sub(rb"<(?=\w+field (?!code))", b"\n  <", inside)
    return b'<collection xmlns="http://www.loc.gov/MARC21/slim">\n' + inside + b"\n</collection>\n"


def unflagged(raw):
    """With a leader that says MARC-8."""
    return raw[:9] + b" " + raw[10:]


def write_pdf(path, *pages, password=None):
    """Each page is a list of lines."""

    def names(**own):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in own.items()})

    font = names(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    writer = pypdf.PdfWriter()
    for lines in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        shown = " T* ".join(f"({line}) Tj" for line in lines)
        content.set_data(f"BT /F 9 Tf 12 TL 9 280 Td {shown} ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F=font))
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer.write(path)
    return path
