"""The sentence around a place in a text, found by its punctuation."""

import re

from firth.text.markup import PARAGRAPH

_MOST_CHARACTERS = 150  # on each side of a match; chosen by hand, to fit most sentences
_LONGEST_WORD = 30  # a cut moves this far at most to fall between words
_CUT = "..."

_ABBREVIATIONS = (
    r"[^\W_]",  # an initial, or an ordinal as German writes it
    r"\w\.\w",
    r"\d\d|Dr|Mr|Ms|St|Eq|Nr|al|ca|cf|vs",
    "Mrs|Fig|fig|Ref|bzw|vgl",
    "Prof|resp",
)
_CLOSING = "[\"'’”»)\\]」』）]*+"
_END = re.compile(
    "(?:" + "".join(rf"(?<!\b(?:{each}))" for each in _ABBREVIATIONS) + rf"\.|[!?…؟।]){_CLOSING}\s"
    rf"|[。！？]++{_CLOSING}|\n[^\S\n]*+\n|{PARAGRAPH}"
)
_SPACES = re.compile(r"\s+")


def sentence_around(text: str, places: list[int]) -> tuple[str, list[int]]:
    """The sentences from the first of `places` to the last, and those places in the result.

    The result is on one line. Where no sentence ends soon, it is cut off with three dots.

    >>> sentence_around("Boil it. Steep the\\n tea! Pour.", [20, 23])
    ('Steep the tea!', [10, 13])
    """
    (start, opening), (end, closing) = _start(text, min(places)), _end(text, max(places))

    def up_to(place: int) -> str:
        return opening + _SPACES.sub(" ", text[start:place]).lstrip()

    return up_to(end).rstrip() + closing, [len(up_to(place)) for place in places]


def _start(text: str, place: int) -> tuple[int, str]:
    earliest = max(place - _MOST_CHARACTERS, 0)
    if ends := list(_END.finditer(text, earliest, place)):
        return ends[-1].end(), ""
    if not earliest:
        return 0, ""
    space = _SPACES.search(text, earliest, earliest + _LONGEST_WORD)
    return space.end() if space else earliest, _CUT


def _end(text: str, place: int) -> tuple[int, str]:
    latest = place + _MOST_CHARACTERS
    if end := _END.search(text, place, latest):
        return end.end(), ""
    if latest >= len(text):
        return len(text), ""
    spaces = list(_SPACES.finditer(text, latest - _LONGEST_WORD, latest))
    return spaces[-1].start() if spaces else latest, _CUT
