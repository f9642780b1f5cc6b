"""Tags that are written as one string, and the convention that a file follows for them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from firth.corpus.columns.cells import whole_characters
from firth.corpus.columns.keys import folded, literal
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.options import SIGNS

WHOLE, ANGLES, LIST, LINES = "none", "<a><b>", "['a', 'b']", "\n"
EMPTY = ("[]", "{}")
_NAMES = {sign: name for name, sign in SIGNS.items()} | {LINES: "line break"}
# With the full-width comma and semicolon, and the enumeration comma, of Chinese and Japanese.
_MARKS = "|;,\uff0c\uff1b\u3001"
_PUNCTUATION = (*_MARKS, LINES, "\t")
_ANY_SIGN = re.compile(rf"""[\s{_MARKS}<\[]|^[{{"']|^\(["')]|\w#\w""")
_ANY_CUT = re.compile(rf"[{_MARKS}<>\[\]{{}}\n]")
_BRACKETED = re.compile(r"(?<=\w) ?(?:\([^()]*+\)|\[[^][]*+\])")
_STAR = re.compile(r"^\s*\*(?=[A-Z])|(?<=/)\s*\*(?=\w)|(?<=[a-z]{3})\*(?=\s*(?:/|$))")
_URIS = re.compile(r"(?:\s*+(?:[a-z]++://|urn:)\S++)++")
_PHRASE = re.compile(r" (?:&|and|of|the) |^[A-Z][a-z]++ [A-Z][a-z]")
_ARXIV_CATEGORIES = re.compile(r"[a-z]++[-.][\w.-]++(?: [a-z]++[-.][\w.-]++)++")
_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_ITEM = re.compile(rf"""\s*+(?:({_QUOTED})\s*+,?|([^,]++),?|,)""", re.DOTALL)


def may_hold_several(cell: str) -> bool:
    cell = cell.strip()
    return cell not in EMPTY and _ANY_SIGN.search(cell) is not None


def describe(separator: str) -> str:
    return _NAMES.get(separator, separator)


def split_tags(cell: str, separator: str) -> list[str]:
    cell = cell.strip()
    if separator == WHOLE:
        return [cell]
    if separator == ANGLES and _is_angled(cell):
        return [tag.strip().removeprefix("<") for tag in cell[:-1].split(">")]
    if separator == LIST and _is_list(cell):
        return _list_items(cell if cell[0] in "\"'" else cell[1:-1].strip())
    if separator in (ANGLES, LIST):
        if may_hold_several(cell):
            raise BadRow(f"its tags are not written as {separator}, as the file's others are")
        return [cell]
    if separator == " ":
        return cell.split()
    pieces = cell.split(separator)
    return _outside_brackets(pieces, separator) if "(" in cell or "[" in cell else pieces


def _outside_brackets(pieces: list[str], separator: str) -> list[str]:
    """Join again what was cut inside brackets, as in "Heart (bypass, surgery)"."""
    tags, first, depth = [], 0, 0
    for end, piece in enumerate(pieces, 1):
        depth += piece.count("(") + piece.count("[") - piece.count(")") - piece.count("]")
        if depth <= 0:
            tags.append(separator.join(pieces[first:end]))
            first, depth = end, 0
    return tags + pieces[first:]


def parts_of(cell: str) -> list[str]:
    """The cell, and whatever any convention would cut it into."""
    return [cell, *cell.split(), *(part.strip(" '\"") for part in _ANY_CUT.split(cell))]


def without_star(tag: str) -> str:
    """MeSH marks a major heading or subheading with a star, which makes it no other tag."""
    return _STAR.sub("", tag) if "*" in tag else tag


def split_categories(items: list[Any]) -> list[Any]:
    """arXiv's harvesting script puts the string "math.CO cs.CG" into a list of its own."""
    if len(items) == 1 and isinstance(items[0], str) and _ARXIV_CATEGORIES.fullmatch(items[0]):
        return items[0].split()
    return items


def choose_separator(context: ReadContext, field: object, cells: Sequence[str]) -> str:
    """Settle a file's convention from a sample of its stripped cells. Shares were set by hand."""
    several = [cell for cell in cells if may_hold_several(cell)]
    for convention, fits in ((LIST, _is_list), (ANGLES, _is_angled)):
        if 2 * sum(map(fits, several)) > len(several):
            return convention
    several = [_BRACKETED.sub("", cell) for cell in several]
    counts = {sign: sum(sign in cell for cell in several) for sign in _PUNCTUATION}
    # Commas stand inside tags too, as in "Anemia, Sickle Cell". The other signs hardly ever do.
    best = max(counts, key=lambda sign: counts[sign] / (10 if sign in ",\uff0c" else 1))
    spaced = [c for c in several if len(c.split()) > 1 and not any(s in c for s in _PUNCTUATION)]
    shared = _shared_words(cells, spaced)
    # "machine learning" is one tag, and "tea brewing" two: the field's name is evidence too.
    plural = folded(field).endswith("s") and not folded(field).endswith(("ss", "us"))
    if counts[best] and not (len(spaced) > 20 * counts[best] and shared > 2 / 3):
        return _comma_or_none(context, cells, plural) if best == "," else best
    if _shared_parts(cells, "#") > 1 / 2:  # as doccano joins them
        return "#"
    if not spaced:
        return WHOLE
    if all(map(_URIS.fullmatch, spaced)):
        return " "
    if shared > (1 / 3 if plural else 2 / 3) and _free_words(cells, spaced) > 1 / 4:
        return " "
    apart = plural and 2 * sum(bool(_PHRASE.search(cell)) for cell in spaced) <= len(spaced)
    reading, other = ("several tags", "none") if apart else ("one tag", "space")
    context.warn(_doubt(spaced[0], reading, other))
    return " " if apart else WHOLE


def _comma_or_none(context: ReadContext, cells: Sequence[str], plural: bool) -> str:
    """A comma may stand inside one tag, as in "Cards, lost or stolen"."""
    own = [cell for cell in cells if "," in cell]
    has_conjunctions = 2 * sum(bool(re.search(", (?:and|or) ", cell)) for cell in own) >= len(own)
    is_prose = all(cell.count(",") == cell.count(", ") for cell in own)
    if not is_prose or (_shared_parts(cells, ",") >= 1 / 2 and not has_conjunctions):
        return ","
    if not plural or has_conjunctions or len(own) >= 2 * len(set(own)):
        reading, other = ("several tags", "none") if plural else ("one tag", "comma")
        context.warn(_doubt(own[0], reading, other), kind="rival separator")
    return "," if plural else WHOLE


def _doubt(cell: str, reading: str, other: str) -> str:
    return f"{cell[:60]!r} is read as {reading}. If that is wrong, pass --tag-separator {other}."


def _shared_parts(cells: Sequence[str], sign: str) -> float:
    """The share of the distinct parts around `sign` that also turn up in other company."""
    rows = [set(filter(None, map(str.strip, cell.split(sign)))) for cell in set(cells)]
    company = Counter(part for row in rows for part in row)
    parts = {part for row in rows if len(row) > 1 for part in row}
    return sum(company[part] > 1 for part in parts) / max(1, len(parts))


def warn_of_rival(context: ReadContext, place: int, cell: str, separator: str) -> None:
    """Warn if another convention would split this cell, at a sign that now stays in a tag."""
    if separator in (ANGLES, LIST):
        return
    signs = cell[0] if _is_list(cell) or _is_angled(cell) else _MARKS.replace(separator, "")
    if separator in ";|" and (separator in cell or ", " in cell):
        signs = signs.replace(",", "")
    if sign := next((s for s in signs if s in cell and s in _BRACKETED.sub("", cell)), None):
        context.warn(
            f"the tag separator is taken to be {describe(separator)}, so the {sign!r} in "
            f"{cell[:60]!r} ({context.unit} {place}) stays in a tag. "
            "If that is wrong, pass --tag-separator.",
            kind="rival separator",
        )


def _shared_words(cells: Sequence[str], spaced: Sequence[str]) -> float:
    """The share of the words of `spaced` that also turn up in other company, as tags do."""
    distinct = {*spaced, *(cell for cell in cells if not may_hold_several(cell))}
    company = Counter(word for cell in distinct for word in set(cell.split()))
    words = [word for cell in set(spaced) for word in cell.split()]
    return sum(company[word] > 1 for word in words) / max(1, len(words))


def _free_words(cells: Sequence[str], spaced: Sequence[str]) -> float:
    """The share of the words of `spaced` that both open and close cells, as a phrase's don't."""
    rows = [cell.split() for cell in cells]
    free = {row[0] for row in rows} & {row[-1] for row in rows}
    words = [word for cell in set(spaced) for word in cell.split()]
    return sum(word in free for word in words) / len(words)


def _is_angled(cell: str) -> bool:
    return cell.startswith("<") and cell.endswith(">")


def _is_list(cell: str) -> bool:
    """A list, a set, a PostgreSQL array, a tuple of strings, or strings in quotes."""
    ends = cell[:1] + cell[1:][-1:]
    return ends in ("[]", "{}", '""', "''") or (ends == "()" and cell[1] in "\"')")


def _list_items(inside: str) -> list[str]:
    """Items as Python, NumPy or JSON print them, or with no quotes."""
    return [_unquoted(quoted) if quoted else bare for quoted, bare in _ITEM.findall(inside)]


def _unquoted(quoted: str) -> str:
    value = literal(quoted) if "\\" in quoted else quoted
    return quoted[1:-1] if value == quoted else whole_characters(str(value))
