"""A fixed vocabulary: from a list, a file of words, a vocab.txt or counts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from firth.corpus import text_lines
from firth.counts import stanford, stored
from firth.counts.options import Counted, WordList
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.storage import stored_kind
from firth.text import Tokenizer
from firth.text.tokenizer import following, spelled


def fixed_words(vocab: WordList, tokenizer: Tokenizer) -> list[str]:
    """The words in their given order, spelled as the tokeniser would, each once."""
    if isinstance(vocab, Counted):
        return vocab.words
    if not isinstance(vocab, os.PathLike | Iterable):
        raise FirthError(f"vocab is {vocab!r}; it must be words, counts or a path.")
    if not isinstance(vocab, str | os.PathLike):
        return _spelled(_in_order(vocab), tokenizer, "vocab")
    if stanford.holds_counts(vocab):
        return stanford.load_vocabulary(vocab).words
    if _is_stored(vocab):
        return stored.load(vocab).words
    return _spelled(_listed(vocab), tokenizer, str(vocab))


def tokenizer_for(vocab: WordList | None, tokenizer: Tokenizer) -> Tokenizer:
    """With the words of other counts, each script is read as it was for those."""
    if isinstance(vocab, str | os.PathLike) and _is_stored(vocab):
        return following(tokenizer, stored.load(vocab).settings.tokenizer)
    return (
        following(tokenizer, vocab.settings.tokenizer) if isinstance(vocab, Counted) else tokenizer
    )


def _is_stored(path: PathLike) -> bool:
    return not stanford.holds_counts(path) and (Path(path).is_dir() or bool(stored_kind(path)))


def _in_order(vocab: Iterable[str]) -> list[str]:
    """A set's own order differs from one run to the next, and the result's bytes would too."""
    words = list(vocab)
    for word in words:
        if not isinstance(word, str) or not word:
            raise FirthError(f"vocab holds {word!r}; each of its items must be a word.")
    words = list(map(str, words))
    return sorted(words) if isinstance(vocab, set | frozenset) else words


def _listed(path: PathLike) -> Iterator[str]:
    for number, line in enumerate(text_lines(path), 1):
        fields = line.split()
        if len(fields) > 1 and not (len(fields) == 2 and fields[1].isdecimal()):
            raise FirthError(
                f"{path}, line {number}: a vocabulary has one word a line, with or without its "
                f"count, but this line is {line[:60]!r}."
            )
        yield from fields[:1]


def _spelled(listed: Iterable[str], tokenizer: Tokenizer, name: str) -> list[str]:
    words = list(dict.fromkeys(filter(None, (spelled(tokenizer, w) for w in listed))))
    if not words:
        raise FirthError(f"{name} holds no words. A vocabulary has one word a line.")
    plain = replace(tokenizer, stop_words=frozenset(), min_letters=0)
    split = [word for word in words if not word.isalnum() and plain.words(word) != [word]]
    if split:
        warn(
            f"{len(split):,} of the words in {name}, such as {split[0]!r}, are not single tokens "
            "and will never be counted. --tokenizer whitespace splits at spaces only."
        )
    return words
