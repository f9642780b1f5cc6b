"""What a user can say about how input is read. `firth --help` loads this, so it imports little."""

import codecs
from dataclasses import dataclass
from typing import Any, Literal, get_args

from firth.errors import FirthError, check_choice
from firth.options import Check, Options, option, whole

# Each is the name of a module in `formats/`. A file's first lines are sniffed in this order.
Format = Literal[
    "jsonl",
    "json",
    "stackexchange",
    "fasttext",
    "annif",
    "csv",
    "tsv",
    "text",
    "parquet",
    "xlsx",
    "document",
]
FORMATS: tuple[Format, ...] = get_args(Format)
SIGNS = {"comma": ",", "semicolon": ";", "bar": "|", "space": " ", "tab": "\t"}
_ALIASES = {"txt": "text", "ndjson": "jsonl", "xml": "stackexchange", "excel": "xlsx"}


def _text(name: str, value: object) -> str:
    if isinstance(value, str) and value:
        return value
    raise FirthError(f"{name} is {value!r}; it must be a string that is not empty.")


def _format(name: str, value: object) -> str:
    format = _text(name, value).lower()
    return check_choice(name, _ALIASES.get(format, format), FORMATS)


def _sign(name: str, value: object) -> str:
    text = _text(name, value)
    return "\t" if text == "\\t" else SIGNS.get(text, text)


def _delimiter(name: str, value: object) -> str:
    sign = _sign(name, value)
    if len(sign) != 1 or sign in '"\r\n':
        raise FirthError(
            f"{name} is {sign!r}; it must be one character other than a quote "
            f"or a line break, or one of {', '.join(SIGNS)}."
        )
    return sign


def _encoding(name: str, value: object) -> str:
    encoding = _text(name, value)
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise FirthError(
            f"{name} is {encoding!r}, which is not a known one. "
            "Some that are: utf-8, utf-16, windows-1252, latin-1, shift-jis."
        ) from None
    return codecs.lookup(encoding).name


def _option(help: str, check: Check = _text, metavar: str = "NAME") -> Any:
    return option(None, help, check, metavar=metavar, panel="Reading")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The keywords of `firth.read`, and the flags of every command that reads documents."""

    format: Format | None = _option(
        f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}. "
        "By default, it follows the file's name and first lines.",
        _format,
    )
    text_field: str | None = _option("The text's field.")
    title_field: str | None = _option("The title's field.")
    tag_field: str | None = _option("The tags' field.")
    id_field: str | None = _option("The id's field.")
    group_field: str | None = _option("Rows that agree in it stay on one side of a split.")
    weight_field: str | None = _option(
        "The field that says how much a row counts in training a tagger; 0 leaves it out."
    )
    tag_separator: str | None = _option(
        "What joins tags: any text, or space, tab or none.", _sign, "TEXT"
    )
    delimiter: str | None = _option("What separates a CSV file's columns.", _delimiter, "SIGN")
    sheet: str | None = _option("The worksheet to read.")
    encoding: str | None = _option("Needed for any but UTF-8, UTF-16 and Windows-1252.", _encoding)
    skip_bad_rows: bool = option(
        False, "Count and report broken rows, and carry on.", panel="Reading"
    )
    min_score: int | None = _option(
        "Leave out Stack Exchange posts that score less.", whole(-(10**9)), "N"
    )
    answers: bool = option(
        False, "Read Stack Exchange answers too, with their questions' tags.", panel="Reading"
    )
