"""The errors and warnings that users see, and the checks of options that raise them.

A message names an option by its flag, as in "pass --tag-separator space". In Python it then reads
"pass `tag_separator="space"`". What stands in quotes or backticks is left as it is, so put users'
text there.
"""

import math
import os
import re
import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any, TypeVar

Item = TypeVar("Item")

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBER = r"-?\d++(?:\.\d++)?(?:e-?\d++)?"
# A flag's value is told from the next word of the sentence by its form, or as one of the choices.
_CHOICES = (
    "none|space|tab|comma|semicolon|bar|fasttext|jsonl|first-word|json|csv|tsv|text|annif|whitespace|flat|"
    "blend|glove|svd|plateau|cpu|cuda|local|linear|pmi|month|quarter|year|dmy|mdy"
)
_VALUE = rf"{_QUOTED}|{_NUMBER}|[A-Z]{{2,}}|[\w-]++(?:[/.][\w-]++)+|[a-z]++_\w++|{_CHOICES}"
_END = r"(?=[.,;:)]*+(?:\s|$))"
_FLAG = (
    rf"(?<!\w)(?:{_QUOTED}|`[^`]*+`)"
    rf"|(?<![^\s(])--(?P<name>[a-z]++(?:-[a-z]++)*+)(?: (?P<value>{_VALUE}))?{_END}"
    r"(?P<more> (?=--))?"
)
# Where Python has more than the flag's name with underscores.
_IN_PYTHON = {
    "answers": "answers=True",
    "count_untagged": "count_untagged=True",
    "forget_documents": "forget_documents=True",
    "guess": "guess=True",
    "keep_apostrophes": "Tokenizer(keep_apostrophes=True)",
    "keep_repeats": "keep_repeats=True",
    "keep_hyphens": "Tokenizer(keep_hyphens=True)",
    "skip_bad_rows": "skip_bad_rows=True",
    "stop_words": "Tokenizer(stop_words=...)",
    'tokenizer="whitespace"': 'tokenizer=Tokenizer(rules="whitespace")',
}

_names_flags = False
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class FirthError(ValueError):
    """Bad input or a bad option. The message names the cause and the fix."""

    def __str__(self) -> str:
        return _worded(super().__str__())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class AmbiguousChoice(FirthError):
    """The user must choose. `choices` has the flags for each line that is shown, best first."""

    def __init__(self, question: str, choices: dict[str, list[str]], first: str) -> None:
        super().__init__("\n  ".join([question, *choices]) + f"\nTry: {first}")
        self.question, self.choices = question, choices

    def __reduce__(self) -> Any:
        return FirthError, self.args


class NoTextField(FirthError):
    """A table has no column that holds running text."""


class FirthWarning(UserWarning):
    """Something that was decided or left out on the user's behalf."""


def warn(message: str) -> None:
    if (notes := _notes.get()) is None:
        warnings.warn(_worded(message), FirthWarning, stacklevel=3)
    elif message not in notes:
        notes.append(message)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """This thread's warnings go to the list. A server's are for the caller, not its console."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


@contextmanager
def naming_flags() -> Iterator[None]:
    """While a command runs, messages on every thread name flags, as they are written."""
    global _names_flags
    before, _names_flags = _names_flags, True
    try:
        yield
    finally:
        _names_flags = before


def _worded(message: str) -> str:
    if _names_flags or "--" not in message:
        return message
    return re.sub(_FLAG, _keyword, message).replace("repeat `", "give a list as `")


def names_flags() -> bool:
    return _names_flags


def _keyword(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    keyword, value = match["name"].replace("-", "_"), match["value"]
    if value:
        # A field is a string even where it is a column's number.
        bare = _QUOTED if keyword.endswith("_field") else f"{_QUOTED}|{_NUMBER}"
        keyword += f"={value}" if re.fullmatch(f"{bare}|[A-Z]+", value) else f'="{value}"'
    return f"`{_IN_PYTHON.get(keyword, keyword)}`" + (", " if match["more"] else "")


def check_int(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise FirthError(f"{name} is {value!r}; it must be a whole number {allowed}.")


def check_float(
    name: str, value: object, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` if it is finite and from `low` (or `above` it) to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (above and number == low):
            return number
    allowed = f"above {low:g}" if above else f"of at least {low:g}"
    if math.isfinite(high):
        allowed += f" and at most {high:g}"
    raise FirthError(f"{name} is {value!r}; it must be a finite number {allowed}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    raise FirthError(f"{name} is {value!r}; it must be one of {', '.join(choices)}.")


def check_bool(name: str, value: object) -> bool:
    """0, 1, None and NumPy's booleans pass. A string doesn't: "no" would count as true."""
    if value is None or (getattr(value, "shape", ()) == () and value in (False, True)):
        return bool(value)
    raise wrong_type(name, value, "True or False")


def check_string(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    raise wrong_type(name, value, "a string")


def check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise wrong_type(name, value, f"firth's {kind.__name__}")


def check_path(name: str, value: object) -> str | os.PathLike[str]:
    if isinstance(value, str | os.PathLike) and "\0" not in str(value):
        return value
    raise wrong_type(name, value, "a path")


def check_iterable(name: str, value: Iterable[Item]) -> Iterable[Item]:
    if isinstance(value, Iterable) or hasattr(value, "__getitem__"):
        return value
    raise wrong_type(name, value, "a list or another iterable")


def listed(name: str, items: Iterable[Item]) -> Iterable[Item | str]:
    """A lone string is one item, not its letters."""
    return [items] if isinstance(items, str) else check_iterable(name, items)


def check_strings(name: str, given: Iterable[str]) -> list[str]:
    """Return the strings that a caller chose, each once. A lone string is one of them."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items or not all(isinstance(item, str) for item in items):
        raise FirthError(f"{name} is {given!r}; it must be one or more strings, or None.")
    return list(dict.fromkeys(map(str, items)))


def converted(name: str, value: object, convert: Callable[[Any], Item], wanted: str) -> Item:
    try:
        return convert(value)
    except (TypeError, ValueError):
        raise wrong_type(name, value, wanted) from None


def wrong_type(name: str, value: object, wanted: str) -> FirthError:
    return FirthError(f"{name} is {reprlib.repr(value)}; it must be {wanted}.")


def missing_extra(extra: str, purpose: str) -> FirthError:
    return FirthError(
        f"{purpose} needs the '{extra}' extra. In firth's folder, run: pip install \".[{extra}]\""
    )
