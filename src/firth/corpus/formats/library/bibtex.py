"""BibTeX and BibLaTeX, with LaTeX's accents and symbols as letters."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from firth.corpus.columns.records import RecordBlocks, in_blocks
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.formats.library.fields import PREFACE, check_extra, library_reader
from firth.corpus.formats.library.headings import main_headings
from firth.corpus.lines import whole_text

_OPENING = rb"(?i:@string\s*[{(]|@\w+\s*[{(][^,{}\n]*,\s*[\w-]+\s*=)"
_KEYWORDS = ("author_keywords", "keywords", "keyword")
_VERBATIM = ("url", "doi", "file", "eprint")
_COMMA = re.compile(r",(?![^{]{0,200}\})")  # outside braces
_NO_COMMA = re.compile(r'(?m)^[^%\n]*[}"]\s*\n\s*[\w-]{3,}\s*=\s*[{"]')  # It would join two fields.
_MARKUP = re.compile(
    r"""\\(?:[`'^"~=.]|[bcdHkrtuv](?![a-zA-Z]))\s*(?:\{[^{}]{0,8}\}|\\[ij]\b ?|\w)"""  # an accent
    r"|\\(?:ss|aa|AA|ae|AE|oe|OE|[oOlLij])(?![a-zA-Z]) ?"  # a letter, whose name a space may end
    r"|\\(?:[a-zA-Z]+|.)|[{}~]"
)
_SIGNS = {"{": "", "}": "", "~": " ", r"\textless": "<", r"\textgreater": ">", r"\textbar": "|"}
_FORMULA = re.compile(r"(?<!\\)\$([^$]*[\\^_][^$]*)(?<!\\)\$")

for _name in ("bibtexparser", "pylatexenc"):  # What they would print becomes our own message.
    logging.getLogger(_name).addHandler(logging.NullHandler())


def _blocks(context: ReadContext) -> RecordBlocks:
    entries = list(_entries(context))
    # Among keywords that semicolons separate, a comma belongs to its keyword.
    cells = [fields[name] for _, fields in entries for name in _KEYWORDS if name in fields]
    commas = sum("," in c and ";" not in c for c in cells) >= sum(";" in c for c in cells)

    def keywords(cell: str) -> list[str]:
        if separator := context.options.tag_separator:
            return [cell] if separator == "none" else cell.split(separator)
        return _COMMA.split(cell) if commas and ";" not in cell else cell.split(";")

    def record(fields: dict[str, str]) -> dict[str, Any]:
        words = (word for name in _KEYWORDS for word in keywords(fields.get(name, "")))
        own = {name: v if name in ("id", *_VERBATIM) else _plain(v) for name, v in fields.items()}
        fixed = {"id": "", "title": "", "abstract": ""}
        return fixed | own | {"keywords": main_headings(map(_plain, words))}

    return in_blocks(context, entries, record)


def _entries(context: ReadContext) -> Iterator[tuple[int, dict[str, str]]]:
    check_extra(context, "bibtexparser", "BibTeX")
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    text = whole_text(context)
    context.whole_bytes, blocks = 22 * len(text), parse_string(text).blocks
    if blocks and all(isinstance(block, model.ImplicitComment) for block in blocks):
        raise context.error(None, "it has no entry, such as @book{…}. Give another --format.")
    for block in blocks:
        line, enclosing = (block.start_line or 0) + 1, ""
        if isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block:
            block, enclosing = block.ignore_error_block, '"'  # It only repeats a key or a field.
        if isinstance(block, model.ParsingFailedBlock) or (
            isinstance(block, model.Entry) and _NO_COMMA.search(block.raw or "")
        ):
            context.bad_row(line, "it is not valid BibTeX", "check its braces and commas")
        elif isinstance(block, model.Entry):
            fields: dict[str, str] = {}
            for field in block.fields:  # As in BibTeX itself, the first of a name counts.
                value = str(field.value)
                value = value.removeprefix(enclosing).removesuffix(enclosing)
                if enclosing and field.value.startswith("{"):
                    value = value[1:-1]
                # Any remark since the last field comes as a part of the name.
                for name in re.sub("%.*", "", field.key).lower().split()[-1:]:
                    fields.setdefault(name, value)
            yield line, fields | {"id": block.key, "entry_type": block.entry_type}


def _plain(latex: str) -> str:
    """Command by command, since exports leave % and & bare. Read as a whole, an abstract would
    end at its first percent sign."""
    return " ".join(_MARKUP.sub(lambda m: _decoded(m[0]), _FORMULA.sub(r"\1", latex)).split())


@lru_cache(2**12)
def _decoded(markup: str) -> str:
    if markup in _SIGNS:
        return _SIGNS[markup]
    with suppress(LookupError):  # The command needs an argument, which then stays as text.
        text = str(_decoder().latex_to_text(markup))
        return "" if "%s" in text or "%(" in text else text
    return ""


@cache
def _decoder() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


FORMATS = {
    "bibtex": FileFormat(library_reader(_blocks, "keywords"), (".bib",), opening=PREFACE + _OPENING)
}
