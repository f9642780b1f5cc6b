"""Typed words in which * stands for any letters, and ? for one."""

import fnmatch
import re
from collections.abc import Callable

from firth.text.tokenizer import Tokenizer, keeps, unfiltered

# Invisible letters (Hangul's fillers) stand in for the two signs, so that tokenising keeps them.
_ANY, _ONE = "\u115f", "\u1160"
SIGNS = _ANY + _ONE
# At a word's end, ? is a question mark. A backslash makes either an ordinary sign.
_TYPED = re.compile(r"\\([*?])|([*＊])|[?？](?=[?？]*[\w*＊])")


def words_of(typed: str, tokenizer: Tokenizer) -> list[str]:
    """As `tokenizer.words`. Signs with no word are no wildcards, as they would match everything."""
    marked = _TYPED.sub(lambda sign: sign[1] or (_ANY if sign[2] else _ONE), typed)
    words: list[str] = []
    last_end = -1
    for word, start, end in unfiltered(tokenizer).spans(marked):
        # The tokeniser parts a stand-in from a letter of an unspaced script.
        if start == last_end and are_in(words[-1][-1] + word[0]):
            word = words.pop() + word
        words.append(word)
        last_end = end
    if not "".join(words).strip(SIGNS):
        return tokenizer.words(typed)
    return [word for word in words if are_in(word) or keeps(tokenizer, word)]


def are_in(word: str) -> bool:
    return _ANY in word or _ONE in word


def as_typed(word: str) -> str:
    return word.replace(_ANY, "*").replace(_ONE, "?")


def matcher(word: str) -> Callable[[str], bool]:
    """Whether another word is one that `word`, from `words_of`, stands for."""
    if not are_in(word):
        return word.__eq__
    # A sigma has another form at a word's end.
    glob = re.sub("[σς]", "[σς]", as_typed(re.sub(r"[*?[]", r"[\g<0>]", word)))
    matches = re.compile(fnmatch.translate(glob)).match
    return lambda other: matches(other) is not None
