"""RIS, and the formats of MEDLINE and Web of Science: a field on each line, after its code."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import rispy

from firth.corpus.columns.records import RecordBlocks, in_blocks
from firth.corpus.columns.tag_strings import split_tags
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.formats.library.fields import BY_MACHINE, PREFACE, library_reader, names_asked
from firth.corpus.formats.library.headings import main_headings
from firth.corpus.lines import line_tables
from firth.corpus.options import MISSING

MACHINE_NOTE = "Keywords assigned by machine (firth): "
"""RIS has no mark for this. A note, unlike a code of our own, survives a reference manager."""
RIS_LINE = re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-–](?:\s(.*))?$", re.DOTALL)

_MEDLINE_LINE = re.compile(r"([A-Z][A-Z0-9]{1,3}) {0,2}-(?:\s(.*))?$", re.DOTALL)
_WOS_LINE = re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?$", re.DOTALL)
_NOTED = re.compile(re.escape(MACHINE_NOTE) + r"(.*?)(?:</p>|$)")  # Zotero adds the </p>

Entries = dict[str, list[str]]
"""The lines of each code in one record."""


class _Parser(rispy.RisParser):  # type: ignore[misc]
    """It is told of no code. Of those that it knows, rispy would mostly keep only one line."""

    START_TAG, UNKNOWN_TAG = "", "codes"  # Records come one at a time, after an empty line.

    def __init__(self, line: re.Pattern[str]) -> None:
        super().__init__(mapping={"": "start", "codes": "codes"})
        self._match = line.match

    def parse_line(self, line: str) -> tuple[str | None, str]:
        match = self._match(line)
        return (match[1], (match[2] or "").strip()) if match else (None, line.strip())

    def entries(self, lines: list[str]) -> Entries:
        return dict(self.parse_lines(iter(["", *lines, "ER  -"]))[0]["codes"])


class _Dialect(NamedTuple):
    line: re.Pattern[str]
    first: tuple[str, ...]  # The codes that may open a record, and that it has only once.
    fields: Callable[[Entries, str], dict[str, Any]]
    """Takes out the codes that it gives a name. Its second argument separates keywords."""
    names: dict[str, str]  # For a user who asks for one of those codes.
    wraps: bool = False  # A line without a code goes on with the value above it.


def _blocks(dialect: _Dialect, context: ReadContext) -> RecordBlocks:
    parser = _Parser(dialect.line)
    asked = {name.upper() for name in names_asked(context)}
    also = {code: name for code, name in dialect.names.items() if code in asked}

    def record(lines: list[str]) -> dict[str, Any]:
        entries = parser.entries(lines)
        named = dialect.fields(entries, context.options.tag_separator or ";")
        others = {code: own if len(own) > 1 else own[0] for code, own in entries.items()}
        return named | others | {code: named[name] for code, name in also.items()}

    return in_blocks(context, _references(context, dialect), record)


def _references(context: ReadContext, dialect: _Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its lines. rispy takes a whole file at once, gives no line
    numbers, and loses a record whose last line is missing."""
    first, lines, opened = 0, list[str](), set[str]()
    edges, wraps, has_text = ("ER", *dialect.first), dialect.wraps, False
    for table in line_tables(context):
        has_text = has_text or not table.is_empty()
        # In the other two, spaces at the start mark a line that has no code.
        texts = table["text"].str.strip_chars() if dialect is _RIS else table["text"]
        for place, line in zip(table["place"].to_list(), texts.to_list(), strict=True):
            if lines and wraps and line[:1].isspace():
                lines[-1] += " " + line.strip()
            elif lines and not line.startswith(edges):
                lines.append(line)
            else:
                code = match[1] if (match := dialect.line.match(line)) else None
                if lines and (code == "ER" or code in opened):
                    yield first, lines
                    lines, opened = [], set()
                if lines or code not in (None, "ER", "FN", "VR", "EF"):
                    first = first if lines else place
                    lines.append(line)
                    if code in dialect.first and not (opened and code == "OWN"):
                        opened.add(code)
    if lines:
        yield first, lines
    elif has_text and not first:
        raise context.error(None, "no line starts with a field's code. Give another --format.")


def _text(entries: Entries, *codes: str) -> str:
    """That of the first of these codes which has any."""
    values = [" ".join(entries.pop(code)) for code in codes if code in entries]
    return next(filter(None, values), "")


def _split(lines: list[str], separator: str) -> list[str]:
    return main_headings(word for line in lines for word in split_tags(line, separator))


def _ris(entries: Entries, separator: str) -> dict[str, Any]:
    texts = {"title": _text(entries, "TI", "T1"), "abstract": _text(entries, "AB", "N2")}
    keywords = _split(entries.pop("KW", []), separator)  # EndNote writes KW only before the first
    notes = [each for note in entries.get("N1", ()) for each in _NOTED.findall(note)]
    if noted := _split(notes, ";"):
        entries["N1"] = [_NOTED.sub("", note) for note in entries["N1"]]
        machine = set(map(str.casefold, [*noted, *_split(noted, separator)]))
        keywords = [word for word in keywords if word.casefold() not in machine]
    # As text, a lone n/a is a cell like any other that stands for no tags.
    own = keywords[0] if len(keywords) == 1 and keywords[0] in MISSING else keywords
    return texts | {"keywords": own} | ({BY_MACHINE: noted} if noted else {})


def _medline(entries: Entries, separator: str) -> dict[str, Any]:
    """An article that is not yet indexed is untagged, though it has its authors' keywords. ERIC
    writes this format too, with no PMID and with its descriptors under OT."""
    headings = [each.replace("*", "").split("/") for each in entries.pop("MH", [])]
    keywords = _split(entries.pop("OT", []), separator)
    subjects = main_headings(main for main, *_ in headings) if "PMID" in entries else keywords
    return {
        "id": _text(entries, "PMID", "OID"),
        "title": _text(entries, "TI", "BTI"),
        "abstract": _text(entries, "AB", "OAB"),
        "subjects": subjects,
        "subheadings": [f"{main}/{each}" for main, *others in headings for each in others],
        "OT": keywords,
    }


def _web_of_science(entries: Entries, separator: str) -> dict[str, Any]:
    def items(code: str) -> list[str]:
        return _split([_text(entries, code)], separator)

    fields = {
        "id": _text(entries, "UT"),
        "title": _text(entries, "TI"),
        "abstract": _text(entries, "AB"),
        "keywords": items("DE"),
        "keywords_plus": items("ID"),  # Its code would pass for the record's id.
        "WC": items("WC"),
        "SC": items("SC"),
    }
    for code in entries.keys() - rispy.WokParser.DEFAULT_LIST_TAGS:
        entries[code] = [" ".join(entries[code])]
    return fields


_NAMES = {"TI": "title", "AB": "abstract"}
_RIS = _Dialect(
    RIS_LINE, ("TY",), _ris, _NAMES | {"T1": "title", "N2": "abstract", "KW": "keywords"}
)
_MEDLINE = _Dialect(
    _MEDLINE_LINE,
    ("PMID", "OWN"),
    _medline,
    _NAMES | {"PMID": "id", "MH": "subjects"},
    wraps=True,
)
_WOS = _Dialect(
    _WOS_LINE,
    ("PT",),
    _web_of_science,
    _NAMES | {"UT": "id", "DE": "keywords", "ID": "keywords_plus"},
)


def _format(dialect: _Dialect, tags: str, suffix: str, opening: bytes) -> FileFormat:
    reader = library_reader(partial(_blocks, dialect), tags)
    return FileFormat(reader, (suffix,), opening=PREFACE + opening)


FORMATS = {
    "ris": _format(_RIS, "keywords", ".ris", rb"TY\s{1,2}(?:-|\xe2\x80\x93).*+\s+\w\w\s{1,2}\W"),
    "medline": _format(_MEDLINE, "subjects", ".nbib", rb"(?:PMID|OWN )- .*+\s+[A-Z ]{4}- "),
    "wos": _format(_WOS, "keywords", ".ciw", rb"(?:FN .*+\s+VR \d|PT [A-Z] *\s+A[A-Z] )"),
}
