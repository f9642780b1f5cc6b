"""A workbook as the zip archive of XML parts that it is, and the links between those."""

import posixpath
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from firth.corpus.compression import WORKBOOK
from firth.corpus.sheets.area import Area

Element = Any

# ECMA-376, 22.9.2.19: what XML can't hold is written _xHHHH_, and so is an underscore before that.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


class Link(NamedTuple):
    id: str
    kind: str  # The last word of its type, such as "worksheet".
    part: str


class Sheet(NamedTuple):
    name: str
    part: str
    is_visible: bool


class Table(NamedTuple):
    """A table that the user has declared, with Excel's Format as Table."""

    name: str
    part: str
    area: Area
    has_header: bool
    totals: int  # How many of its last rows are totals.


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        # A link may spell a part's name in another letter case.
        self.parts = {name.lower(): name for name in archive.namelist()}
        self.changed: dict[str, bytes | Element] = {}

    def xml(self, part: str) -> Element:
        if part in self.changed:
            return self.changed[part]
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.archive.read(part), parser)

    def edit(self, part: str) -> Element:
        """The part's XML, which `save` will write as it then is."""
        return self.changed.setdefault(part, self.xml(part))

    def links(self, part: str) -> list[Link]:
        folder, name = posixpath.split(part)
        own, found = self.parts.get(f"{folder}/_rels/{name}.rels".lower()), []
        for link in self.xml(own) if own else ():
            target = posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target"))))
            kind = link.get("Type").rpartition("/")[2]
            found.append(Link(link.get("Id"), kind, self.parts.get(target[1:].lower(), target[1:])))
        return found

    def linked(self, part: str, kind: str) -> list[str]:
        found = (link.part for link in self.links(part) if link.kind == kind)
        return [each for each in found if each.lower() in self.parts]

    def sheets(self) -> list[Sheet]:
        """Those that have cells, which a chart's own sheet has not."""
        parts = {link.id: link.part for link in self.links(WORKBOOK) if link.kind == "worksheet"}
        return [
            Sheet(unescaped(sheet.get("name")), parts[id], sheet.get("state") in (None, "visible"))
            for sheet in self.xml(WORKBOOK).iterfind("{*}sheets/{*}sheet")
            for key, id in sheet.items()
            if key.endswith("}id") and id in parts
        ]

    def tables(self, sheet: Sheet) -> list[Table]:
        found = []
        for part in self.linked(sheet.part, "table"):
            table = self.xml(part)
            area, totals = Area.parse(table.get("ref")), int(table.get("totalsRowCount", 0))
            has_header = table.get("headerRowCount") != "0"
            found.append(Table(table.get("displayName", ""), part, area, has_header, totals))
        return sorted(found, key=lambda table: table.area)

    def remove(self, kind: str) -> None:
        """Take out a part that the workbook links to, and each mention of it."""
        for part in self.linked(WORKBOOK, kind):
            del self.parts[part.lower()]
            for index in ("xl/_rels/workbook.xml.rels", "[content_types].xml"):
                entries = self.edit(self.parts[index])
                for entry in list(entries):
                    is_link = entry.get("Type", "").endswith(f"/{kind}")
                    if is_link or entry.get("PartName", "").lower() == f"/{part.lower()}":
                        entries.remove(entry)

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
            for part in self.parts.values():
                with self.archive.open(part) as old, target.open(part, "w") as new:
                    if (own := self.changed.get(part)) is None:
                        shutil.copyfileobj(old, new)
                    elif isinstance(own, bytes):
                        new.write(own)
                    else:
                        new.write(etree.tostring(own, encoding="UTF-8", standalone=True))


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescaped(text: str) -> str:
    halves = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
