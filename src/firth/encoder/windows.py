"""A text to windows of tokens, each as long as the model can read."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.encoder.faults import reading, unsupported
from firth.encoder.settings import MOST_TOKENS, Settings

# Of a huge text only some stretches are tokenised: enough, at any usual number of characters
# a token, to fill every window.
_STRETCHES = 16
_STRETCH_LENGTH = 2048
_VISIBLE = re.compile(r"\S")
_SURROGATE = re.compile("[\ud800-\udfff]")

TokenRows = NDArray[np.int64]
"""A row for each token: its id, and where it starts and ends in the text."""


class Window(NamedTuple):
    head: TokenRows
    """The special tokens that open it, and the prefix."""
    body: TokenRows
    tail: TokenRows

    @property
    def tokens(self) -> TokenRows:
        return np.concatenate(self)


class Splitter:
    def __init__(self, name: str, tokenizer: bytes, settings: Settings) -> None:
        from tokenizers import Tokenizer, models, normalizers

        self._name, self._prefix, self._length = name, settings.prefix, settings.length
        with reading(name, "tokenizer"):
            self._tokenizer = loaded = Tokenizer.from_buffer(tokenizer)
            # The file's padding and truncation are whatever its last user happened to set.
            loaded.no_padding()
            loaded.no_truncation()
            if isinstance(loaded.model, models.BPE):
                loaded.model.dropout = None
            if settings.lower_case:
                own = [] if loaded.normalizer is None else [loaded.normalizer]
                loaded.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])

    def highest_id(self) -> int:
        return int(max(self._tokenizer.get_vocab().values(), default=0))

    def windows(self, text: str) -> list[Window]:
        """Windows of equal length. They cover the text, or else are spread evenly over it."""
        parts = [self._tokenise(text, start, end) for start, end in _stretches(text)]
        parts = [part for part in parts if len(part.body)]
        if not parts:
            return []
        head, _, tail = parts[0]
        body = np.concatenate([part.body for part in parts])
        room = self._length - len(head) - len(tail)
        if room < 1:
            raise unsupported(self._name, f"reads {self._length} tokens, too few to hold any text")
        count = -(-len(body) // room)
        spans = list(pairwise(len(body) * edge // count for edge in range(count + 1)))
        most = MOST_TOKENS // self._length
        if count > most:
            spans = [(start, start + room) for start in _spread(most, len(body) - room)]
        return [Window(head, body[start:end], tail) for start, end in spans]

    def _tokenise(self, text: str, start: int, end: int) -> Window:
        stretch = _SURROGATE.sub("\ufffd", text[start:end].rstrip())
        # Together, because a prefix's last space can belong to the text's first token.
        with reading(self._name, "tokenizer"):
            encoding = self._tokenizer.encode(self._prefix + stretch)
        tokens = np.zeros((len(encoding), 3), np.int64)
        tokens[:, 0] = encoding.ids
        offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2) - len(self._prefix)
        own = np.flatnonzero(offsets[:, 1] > 0)
        first, last = (own[0], own[-1] + 1) if len(own) else (0, 0)
        tokens[first:last, 1:] = np.maximum(offsets[first:last], 0) + start
        return Window(tokens[:first], tokens[first:last], tokens[last:])


def _stretches(text: str) -> list[tuple[int, int]]:
    """Where to tokenise: all of the text, unless it is huge. No stretch starts with a space."""
    whole = len(text) <= _STRETCHES * _STRETCH_LENGTH
    length = len(text) if whole else _STRETCH_LENGTH
    stretches, end = [], 0
    for start in [0] if whole else _spread(_STRETCHES, len(text) - length):
        if not (visible := _VISIBLE.search(text, max(start, end))):
            break
        end = visible.start() + length
        stretches.append((visible.start(), end))
    return stretches


def _spread(count: int, last: int) -> list[int]:
    """Evenly spaced numbers from 0 to `last`."""
    return [last * step // max(count - 1, 1) for step in range(count)]
