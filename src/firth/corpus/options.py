"""What a user can say about how input is read. `firth --help` loads this, so it imports little."""

import codecs
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from firth.errors import FirthError, check_choice, check_strings
from firth.options import Check, Options, PathLike, option, whole

# Each has its reader in `formats/`. A file's first lines are sniffed in this order.
Format = Literal[
    "jsonl",
    "json",
    "mediawiki",
    "stackexchange",
    "xml-records",
    "marc",
    "marcxml",
    "ris",
    "medline",
    "wos",
    "bibtex",
    "fasttext",
    "annif",
    "csv",
    "tsv",
    "text",
    "first-word",
    "parquet",
    "xlsx",
    "xls",
    "document",
    "pdf",
]
FORMATS: tuple[Format, ...] = get_args(Format)
SIGNS = {"comma": ",", "semicolon": ";", "bar": "|", "space": " ", "tab": "\t"}
NO_TAG = "(no tag)"
"""The answer that no tag fits. A tagger learns it as a tag, but never suggests it."""
Reading = dict[str, list[str]]
"""The values of the options with which a file was read, as far as a tagger remembers them."""
TAG_COLUMN = "tag_column"
"""In a reading, it is no option: in a file of any kind, that column only comes before others."""
MISSING = ("N/A", "n/a", "NA", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "\\N", "-", "--", "?")
"""What exports and people put into a cell that has no tag yet."""
_ALIASES = {"txt": "text", "ndjson": "jsonl", "xml": "stackexchange", "excel": "xlsx"}
ADDED = ("suggested_tags", "suggested_labels", "score", "decision", "why", "firth_wrote")
"""The columns that `apply` adds. They may share a prefix, as in area_score."""


def is_added_column(name: str, among: Collection[str] | None = None) -> bool:
    """Whether `apply` gives a column this name.

    Give the table's names as `among`, so that a user's own `final_decision` is told from firth's,
    which stands beside a `final_suggested_tags`.
    """
    name = name.strip().casefold()
    prefixes = [name.removesuffix(end) for end in ADDED if f"_{name}".endswith(f"_{end}")]
    if among is None or not prefixes or name.endswith(ADDED[-1]):
        return bool(prefixes)
    return prefixes[0] + ADDED[0] in (other.strip().casefold() for other in among)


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


def _quote(name: str, value: object) -> str:
    text = _text(name, value)
    return check_choice(name, {"double": '"', "single": "'"}.get(text, text), ['"', "'", "none"])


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


def assignments(name: str, value: Any) -> tuple[str, ...]:
    """FIELD=VALUE for each of one string, several, or a dict whose values may be lists."""
    if isinstance(value, Mapping):
        lists = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in value.items()}
        value = [f"{k}={'' if v is None else v}" for k, own in lists.items() for v in own]
    pairs = check_strings(name, value) if value else []
    for pair in pairs:
        if pair.find("=") < 1:
            raise FirthError(f"{name} is {pair!r}; it must be FIELD=VALUE, such as product=cards.")
    return tuple(pairs)


def _names(name: str, value: Iterable[str]) -> tuple[str, ...]:
    names = check_strings(name, value) if value or value == "" else []
    return tuple(_text(name, each.strip()) for each in names)


def _path(name: str, value: object) -> Path:
    return Path(value if isinstance(value, Path) else _text(name, value))


def _option(help: str, check: Check = _text, metavar: str = "NAME", flag: Any = ...) -> Any:
    return option(None, help, check, flag=flag, metavar=metavar, panel="Reading")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The keywords of `firth.read`, and the flags of every command that reads documents."""

    format: Format | None = _option(
        f"{', '.join(FORMATS[:-1])} or {FORMATS[-1]}. "
        "By default, it follows the file's first lines and its name.",
        _format,
    )
    text_field: str | Sequence[str] | None = _option(
        "The text's field: a name, a column's number or a path such as data.text. Repeat for more.",
        _names,
        flag=list[str] | None,
    )
    title_field: str | None = _option("The title's field.")
    tag_field: str | Sequence[str] | None = _option(
        "The tags' field. Repeat to predict each of several, or to pool tag1 and tag2, or columns "
        "of marks such as 0 and 1.",
        _names,
        flag=list[str] | None,
    )
    id_field: str | None = _option("The id's field.")
    group_field: str | None = _option("Rows that agree in it stay on one side of a split.")
    weight_field: str | None = _option(
        "The field that says how much a row counts in training a tagger; 0 leaves it out."
    )
    feature_field: str | Sequence[str] | None = _option(
        "A field, such as a product, whose value helps to choose the tags. Repeat for more.",
        _names,
        flag=list[str] | None,
    )
    where: str | Sequence[str] | Mapping[str, Any] | None = _option(
        "Read only the rows with this value. Repeat for other values, or for more fields.",
        assignments,
        "FIELD=VALUE",
        list[str] | None,
    )
    tag_map: PathLike | None = _option(
        "Rename, merge or drop tags: lines of OLD,NEW.", _path, "FILE", Path | None
    )
    tag_file: PathLike | None = _option(
        "For plain text: a file with the tags of each line.", _path, "FILE", Path | None
    )
    decisions: PathLike | None = _option(
        "Take tags from this file of `firth review` or `serve --feedback`.",
        _path,
        "FILE",
        Path | None,
    )
    without_sample: bool | None = option(
        None,
        "With decisions, leave out those on the random sample. Training does so by default, so "
        "that the sample can still check the tagger.",
        panel="Reading",
    )
    tag_separator: str | None = _option(
        "What joins tags: any text, or space, tab or none.", _sign, "TEXT"
    )
    missing: str | Sequence[str] | None = _option(
        "A cell that holds just this has no tags. Repeat for more, or give none. By default: N/A, "
        "NULL, a dash and the like, and -1 among 0 and 1.",
        _names,
        "TEXT",
        list[str] | None,
    )
    delimiter: str | None = _option("What separates a CSV file's columns.", _delimiter, "SIGN")
    quote: str | None = _option("What encloses a CSV file's cells: \", ' or none.", _quote, "SIGN")
    sheet: str | None = _option("The worksheet to read, or the list in a JSON object.")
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


def flags_of(reading: ReadOptions) -> list[str]:
    """The arguments that give these options to a command."""
    arguments, usual = [], vars(ReadOptions())
    for name, value in vars(reading).items():
        if value != usual[name] and value is not False:
            flag = "--" + name.replace("_", "-")
            for each in value if isinstance(value, list | tuple) else [value]:
                arguments += [flag] if each is True else [flag, str(each)]
    return arguments


def fields_in(reading: Reading) -> list[str]:
    return [name for option, own in reading.items() if option.endswith("_field") for name in own]


def checked_reading(stored: Mapping[str, Any]) -> Reading:
    known = (
        name
        for name in stored
        if (name in vars(ReadOptions()) and name.endswith(("_field", "_separator", "missing")))
        or name == TAG_COLUMN
    )
    return {name: list(check_strings(name, stored[name])) if stored[name] else [] for name in known}
