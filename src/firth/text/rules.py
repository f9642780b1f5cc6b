"""What counts as a word. Models store RULES_VERSION, so any change here needs a new version."""

import re
import unicodedata
from functools import cache, partial
from itertools import accumulate, pairwise

RULES_VERSION = 2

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
# Thai's vowel am and its vowel ae, as two signs that look like them.
_THAI_IN_PARTS = re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e40\u0e40")
# Arabic letters in the shapes that a PDF holds, except the ligatures of several words.
_SHAPES = re.compile("[\ufb1d-\ufdf9\ufe70-\ufefc]")
_OPTIONAL = (
    "\u0591-\u05c7"  # Hebrew's vowel points and accents
    "\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u08ca-\u08ff"  # Arabic's
    "\u0640\u200c\u200d "  # tatweel, which stretches a word, and the signs that control joins
)
_WITHOUT_OPTIONAL = partial(re.compile(f"[{_OPTIONAL}]").sub, "")
# Letters that writers use for one another, those of Persian keyboards, and both kinds of digit.
_PLAIN_LETTERS = str.maketrans("آأإٱىةیک٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "اااايهيك" + 2 * "0123456789")
may_have_variants = re.compile("[\u0591-\u06ff\u08ca-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]").search
_VOICING_MARKS = "\uff9e\uff9f"
MAY_BE_RESPELLED = (
    r"[\p{M}İ\u00ad\u0374\u0591-\u06ff\u0e40\ufb1d-\ufdff\ufe70-\ufefc"
    r"\u0958-\u095f\u09dc-\u09df\u0a33-\u0a5e\u0b5c\u0b5d\u0f43-\u0f69"
    r"\u1100-\u11ff\u1f71-\u1ffd\u2126-\u212b\uf900-\ufb4e\uff10-\uff19\uff21-\uff3a"
    r"\uff41-\uff5a\uff66-\uff9f\U0002f800-\U0002fa1d]"
)
"""In Polars' syntax, every letter, digit or mark that is respelled in more than its case."""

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


@cache
def gap_pattern(rules: str, character_pairs: bool) -> re.Pattern[str]:
    """A long text may be cut after a match. No word is parted, unless a run has no punctuation."""
    if rules == "whitespace":
        return re.compile("[ \t\n]")
    return re.compile("[ \t\n,.。，、；！？]" + f"|[{_UNSPACED}]{{1000}}" * (not character_pairs))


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


def without_variants(word: str) -> str:
    """The one spelling for all that a word has in Arabic or Hebrew script. It may be empty.

    >>> without_variants("أَحْمَـــد") == without_variants("احمد")
    True
    """
    if not may_have_variants(word):
        return word
    word = _SHAPES.sub(lambda shape: unicodedata.normalize("NFKC", shape[0]), word)
    return _WITHOUT_OPTIONAL(unicodedata.normalize("NFC", word)).translate(_PLAIN_LETTERS)


def _with_whole_vowels(word: str) -> str:
    """Thai as its dictionary spells it."""
    return _THAI_IN_PARTS.sub(lambda two: "แ" if two[1] is None else two[1] + "ำ", word)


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


def is_ideograph(character: str) -> bool:
    """Han, of which one is often a word."""
    return character >= "\u3400" and is_unspaced(character)


def pair_places(run: str) -> list[tuple[int, int]]:
    """Where each pair of characters lies in an unspaced token."""
    edges = _character_edges(run)
    return list(zip(edges, edges[2:], strict=False)) or [(0, len(run))]


def unspaced_words(run: str) -> list[tuple[str, int, int]]:
    """The words of an unspaced token, in their normal form, with where each starts and ends."""
    from firth.text.segmenting import segmented  # Other scripts never wait for ICU to load.

    if _with_whole_vowels(normal_form(run)) == run:
        words = segmented(run)
        ends = list(accumulate(map(len, words)))
        return list(zip(words, [0, *ends], ends, strict=False))
    # A word can start only where a character does both as given and in its normal form.
    inside = {parts.end() - 1 for parts in _THAI_IN_PARTS.finditer(run)}
    edges = [edge for edge in _character_edges(run) if edge not in inside]
    characters = [_with_whole_vowels(normal_form(run[a:b])) for a, b in pairwise(edges)]
    place_of = dict(zip(accumulate(map(len, characters), initial=0), edges, strict=True))
    plain = "".join(characters)
    cuts = [cut for cut in accumulate(map(len, segmented(plain)), initial=0) if cut in place_of]
    return [(plain[a:b], place_of[a], place_of[b]) for a, b in pairwise(cuts)]


def _character_edges(run: str) -> list[int]:
    """A mark belongs to the character before it."""
    return [0, *(place for place in range(1, len(run)) if not _is_mark(run[place])), len(run)]


def letters(word: str) -> int:
    """Marks count, and so do the signs of C++ and C#; digits don't."""
    if word.isalpha():
        return len(word)
    return sum(not (character.isnumeric() or character in "_\\") for character in word)


@cache
def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or character in _VOICING_MARKS
