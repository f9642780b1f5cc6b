"""What a user can say about how input is read, checked before any of it is."""

import codecs
from dataclasses import dataclass

from firth.errors import FirthError, check_choice, check_int

FORMATS = (
    "jsonl",
    "json",
    "csv",
    "tsv",
    "text",
    "fasttext",
    "annif",
    "stackexchange",
    "parquet",
    "xlsx",
    "document",
)
_FORMAT_ALIASES = {"txt": "text", "ndjson": "jsonl", "xml": "stackexchange", "excel": "xlsx"}
SIGNS = {"comma": ",", "semicolon": ";", "bar": "|", "space": " ", "tab": "\t"}


@dataclass(frozen=True, kw_only=True)
class Options:
    format: str | None = None
    text_field: str | None = None
    title_field: str | None = None
    tag_field: str | None = None
    id_field: str | None = None
    group_field: str | None = None
    tag_separator: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    min_score: int | None = None
    answers: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_text = name not in ("skip_bad_rows", "min_score", "answers")
            if is_text and value is not None and not (isinstance(value, str) and value):
                raise FirthError(f"{name} is {value!r}; it must be a string that is not empty.")
        if self.format:
            name = _FORMAT_ALIASES.get(self.format.lower(), self.format.lower())
            object.__setattr__(self, "format", check_choice("format", name, FORMATS))
        for name in ("tag_separator", "delimiter"):
            sign = getattr(self, name)
            object.__setattr__(self, name, "\t" if sign == "\\t" else SIGNS.get(sign, sign))
        if self.delimiter and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise FirthError(
                f"delimiter is {self.delimiter!r}; it must be one character other than a quote "
                f"or a line break, or one of {', '.join(SIGNS)}."
            )
        if self.min_score is not None:
            check_int("min_score", self.min_score, -(10**9))
        if self.encoding:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise FirthError(
                    f"encoding is {self.encoding!r}, which is not a known one. "
                    "Some that are: utf-8, utf-16, windows-1252, latin-1, shift-jis."
                ) from None
            object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
