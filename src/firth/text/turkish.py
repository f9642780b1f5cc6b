"""Turkish writes the small form of I as ı, and other languages as i. A model knows which it met."""

import re
from collections.abc import Callable, Sequence

from firth.text.rules import fold
from firth.text.tokenizer import Tokenizer

# Not in the name of an HTML element, an entity or a LaTeX command, and not İ in two code points.
_WORD = r"(?<![\w&\\<])(?<!</)(?=\w*?I)\w{2,}+(?!\u0307)"
_LEAST_SHARE = 0.005


def is_turkish(tokenizer: Tokenizer, words: Sequence[str]) -> bool:
    """Whether a model folds letter case, and more of its words have ı than a few names would."""
    folds = tokenizer.rules == "words" and not tokenizer.keep_case
    return folds and sum("ı" in w for w in words) > _LEAST_SHARE * len(words)


def respelled(text: str, frequencies: Callable[[list[str]], list[int]]) -> str:
    """With ı for I in each word that is commoner that way. Every character keeps its place.

    >>> respelled("Irmak, Istanbul", lambda words: [word == "ırmak" for word in words])
    'ırmak, Istanbul'
    """
    if "I" not in text or not (words := list(set(re.findall(_WORD, text)))):
        return text
    dotless = [word.replace("I", "ı") for word in words]
    counts = (frequencies(list(map(fold, spellings))) for spellings in (words, dotless))
    better = {word: new for word, new, a, b in zip(words, dotless, *counts, strict=True) if b > a}
    return re.sub(_WORD, lambda match: better.get(match[0], match[0]), text)
