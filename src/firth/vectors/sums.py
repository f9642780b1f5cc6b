"""Read a sum of words, such as "king - man + woman"."""

import re
from collections.abc import Container, Sequence

from firth.errors import FirthError, check_iterable

_SIGNS = {"+": 1, "-": -1, "−": -1}

Terms = list[tuple[str, int]]
"""Words as they were typed, each with its sign."""


def terms_of(query: str | Sequence[str], known: Container[str]) -> Terms:
    """Read a word, a sum, or a list of words to add. What is `known` is never split."""
    if isinstance(query, str):
        terms = [(query, 1)] if query in known else _spaced_sum(query, known)
    else:
        terms = [(word, 1) for word in check_iterable("query", query)]
    if not terms:
        raise FirthError(f"The query {query!r} holds no word. Give a word or a sum of words.")
    return terms


def _spaced_sum(query: str, known: Container[str]) -> Terms:
    parts = re.split(r"(?<!\S)([-+−])(?!\S)", query)
    if any(part.strip() for part in parts[:-1:2]) and not parts[-1].strip():
        raise FirthError(f"The query {query!r} ends in a sign. Put a word after it.")
    return [
        (word, _SIGNS[sign] * inner_sign)
        for sign, part in zip(["+", *parts[1::2]], parts[::2], strict=True)
        for typed in ([part.strip()] if part in known else part.split())
        for word, inner_sign in _unspaced_sum(typed, known)
    ]


def _unspaced_sum(typed: str, known: Container[str]) -> Terms:
    """Read "king-man+woman" as a sum, but leave "x-ray" a word, even an unknown one."""
    is_sum = ("+" in typed or typed.startswith("-")) and not re.search(r"[-+]([-+]|$)", typed)
    if typed in known or not is_sum:
        return [(typed, 1)]
    return [(word, _SIGNS.get(sign, 1)) for sign, word in re.findall(r"([-+]?)([^-+]+)", typed)]
