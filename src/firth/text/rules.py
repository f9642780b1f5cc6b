"""What counts as a word. Models store RULES_VERSION, so any change here needs a new version."""

import re
import unicodedata
from functools import cache

RULES_VERSION = 1

# Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana, Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# Ligatures, as in text copied from a PDF, and full-width and half-width forms.
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufb06\uff01-\uff9f]+")
# Soft hyphens and variation selectors change how a word looks, not which word it is.
_INVISIBLE = re.compile("[\u00ad\ufe00-\ufe0f]")
_VOICING_MARKS = "\uff9e\uff9f"
MAY_BE_RESPELLED = (
    r"[\p{M}İ\u00ad\u0374\u0958-\u095f\u09dc-\u09df\u0a33-\u0a5e\u0b5c\u0b5d\u0f43-\u0f69"
    r"\u1100-\u11ff\u1f71-\u1ffd\u2126-\u212b\uf900-\ufb4e\uff10-\uff19\uff21-\uff3a"
    r"\uff41-\uff5a\uff66-\uff9f\U0002f800-\U0002fa1d]"
)
"""In Polars' syntax, every letter, digit or mark that `fold` changes in more than its case."""

# The plain sign comes first, and stands for the others. Dashes are not hyphens.
HYPHENS = "-\u2010\u2011\uff0d"
APOSTROPHES = "'\u2019\u02bc\uff07"


@cache
def token_pattern(rules: str, symbols: bool, joiners: str) -> str:
    """The pattern of a raw token, in Polars' syntax. No match holds a space.

    `joiners` are the signs, besides the underscore, that may stand inside a word.
    """
    if rules == "whitespace":
        return r"[^\s\x1c-\x1f]+"
    letter = rf"[[\p{{L}}\p{{N}}--[{_UNSPACED}]][\p{{Nd}}]]"
    part = rf"{letter}(?:[\u200c\u200d\u00ad]*[{letter}\p{{M}}])*"
    unspaced = rf"[\p{{L}}\p{{Nl}}&&[{_UNSPACED}]]"
    pattern = _tokens(part, joiners) + rf"|{unspaced}[{unspaced}\p{{M}}]*"
    return pattern + r"|\p{S}" if symbols else pattern


@cache
def ascii_token_pattern(rules: str, symbols: bool, joiners: str) -> re.Pattern[str]:
    """The same pattern for ASCII text, which spares a short text the cost of a call to Polars."""
    if rules == "whitespace":
        return re.compile(r"\S+")
    pattern = _tokens("[A-Za-z0-9]++", joiners)
    return re.compile(pattern + r"|[$+<=>^`|~]" if symbols else pattern)


def _tokens(part: str, joiners: str) -> str:
    """A LaTeX command, a name such as C#, or a word such as max_iter or g++."""
    joint = "[_" + joiners.replace("-", r"\-") + "]"
    return rf"\\[A-Za-z]+|[A-Za-z]#|{part}(?:{joint}{part})*(?:\+\+)?"


def fold(token: str) -> str:
    """The one spelling that stands for every letter case and Unicode form of a token."""
    if token.isascii():
        return token.lower()
    # Turkish İ lowers to an i with a second dot.
    return unicodedata.normalize("NFC", normal_form(token).replace("İ", "i").lower())


def normal_form(token: str) -> str:
    """As `fold`, but the letter case stays."""
    token = _PRESENTATION_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), token)
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", token))


def with_plain_joiners(word: str, joiners: str) -> str:
    """With - and ' for the typographic forms among `joiners`."""
    for signs in (HYPHENS, APOSTROPHES):
        if signs in joiners:
            # At either end, U+02BC is a letter.
            word = re.sub(f"(?<=.)[{signs}](?=.)", signs[0], word)
    return word


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that puts no space between words."""
    return bool(_STARTS_UNSPACED(word)) and not word[0].isdecimal()


def pieces(token: str) -> list[tuple[int, int]]:
    """Where the words of a raw token lie: all of it, or each pair of its unspaced characters."""
    if not is_unspaced(token):
        return [(0, len(token))]
    edges = [0]
    edges += (place for place in range(1, len(token)) if not _is_mark(token[place]))
    edges.append(len(token))
    return list(zip(edges, edges[2:], strict=False)) or [(0, len(token))]


def letters(word: str) -> int:
    """Marks count, and so do the signs of C++ and C#; digits don't."""
    if word.isalpha():
        return len(word)
    return sum(not (character.isnumeric() or character in "_\\") for character in word)


@cache
def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or character in _VOICING_MARKS
