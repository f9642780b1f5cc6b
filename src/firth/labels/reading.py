"""Tell which form a file of labels has, and read its facts."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from firth.corpus.compression import SUFFIXES
from firth.corpus.lines import text_lines
from firth.errors import FirthError, check_path
from firth.labels.facts import Fact
from firth.labels.skos import skos_facts
from firth.labels.tables import table_facts
from firth.options import PathLike

_HEAD_LINES = 200
_XML = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?RDF\b)")
# A directive, or a line of N-Triples.
_TURTLE = re.compile(
    r"^\s*(?:@?(?i:prefix\s+[\w.-]*:|base\s)\s*<|<\S+>\s+<\S+>\s+[<\"].*\.\s*$)", re.MULTILINE
)
_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*["{])')


def file_facts(path: PathLike) -> Iterable[Fact]:
    if Path(check_path("path", path)).is_dir() or not Path(path).exists():
        raise FirthError(f"{path}: no such file. Labels are one TSV, CSV, text or SKOS file.")
    suffixes = [each for each in map(str.lower, Path(path).suffixes) if each not in SUFFIXES]
    suffix = suffixes[-1] if suffixes else ""
    if suffix in (".xlsx", ".xls", ".ods"):
        raise FirthError(f"{path} is a workbook. Save its sheet of labels as CSV.")
    # Files that were joined end to end have a byte order mark at each seam.
    lines = (line.removeprefix("\ufeff") for line in text_lines(path))
    head = list(islice(lines, _HEAD_LINES))
    start, everything = "\n".join(head), chain(head, lines)
    if _XML.match(start):
        return skos_facts(str(path), everything, xml=True)
    if _TURTLE.search(start) or suffix in (".ttl", ".nt", ".n3"):
        return skos_facts(str(path), everything, xml=False)
    if _JSON.match(start):
        raise FirthError(f"{path} is JSON. Give labels as TSV, CSV, a list, Turtle or RDF/XML.")
    return table_facts(str(path), list(everything), suffix)
