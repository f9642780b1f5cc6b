"""Join the pairs of words that belong together, such as black_hole."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Longs
from firth.arrays.ragged import Ragged
from firth.counts.tokens.kernels import END, Ids
from firth.counts.tokens.stream import TokenStream
from firth.runtime.compiling.decorators import kernel
from firth.text import Lexicon

Keys = NDArray[np.int64]
"""A pair of ids as one number: the first in the high half, the second in the low."""

# All were chosen by hand.
MIN_NPMI = 0.5  # the normalised PMI (Bouma, 2009) from which a pair is a phrase
_FEWEST = 5  # PMI is wild for rarer pairs, whatever the vocabulary's threshold
_BYTES_PER_PAIR, _MEMORY_SHARE = 32, 0.4  # they set how many passes the count of pairs takes


def with_phrases(
    stream: TokenStream, min_count: int, fixed: Sequence[str] | None = None
) -> TokenStream:
    """Join neighbours with a high normalised PMI, or those that a `fixed` vocabulary joins."""
    words = stream.vocabulary.words
    keys, scores = (
        _strong_pairs(stream, min_count) if fixed is None else _listed_pairs(stream, fixed)
    )
    lexicon = Lexicon()
    lexicon.add(words)
    ids = lexicon.add(f"{words[key >> 32]}_{words[key & 0xFFFFFFFF]}" for key in keys.tolist())
    starts = np.searchsorted(keys, np.arange(len(words) + 1, dtype=np.int64) << 32)
    followers = Ragged(starts, (keys & 0xFFFFFFFF).astype(np.int32))
    return stream.rewritten(lexicon.words, lambda block, _: _joined(block, followers, scores, ids))


def _strong_pairs(stream: TokenStream, min_count: int) -> tuple[Keys, Doubles]:
    counts, total = stream.vocabulary.counts, stream.tokens
    found = []
    for keys, together in _pair_counts(stream, max(min_count, _FEWEST)):
        apart = counts[keys >> 32] / total * counts[keys & 0xFFFFFFFF] / total
        npmi = np.log(together / total / apart) / -np.log(together / total)
        found.append((keys[npmi >= MIN_NPMI], npmi[npmi >= MIN_NPMI]))
    keys, scores = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(keys)
    return keys[order], scores[order]


def _pair_counts(stream: TokenStream, fewest: int) -> Iterator[tuple[Keys, Longs]]:
    """The frequent pairs and their counts, in as many passes as the memory asks for."""
    eligible = stream.vocabulary.counts >= fewest
    eligible &= [word[0].isalpha() for word in stream.vocabulary.words]
    passes = 1 + int(_BYTES_PER_PAIR * stream.tokens / (_MEMORY_SHARE * stream.workspace.memory))
    for turn in range(passes):
        keys = np.concatenate([_pairs(block, eligible, passes, turn) for block in stream])
        keys.sort()
        # In sorted order, a key that is frequent enough recurs `fewest - 1` places on.
        later = keys[fewest - 1 :]
        frequent = np.unique(later[later == keys[: len(later)]])
        yield frequent, np.searchsorted(keys, frequent, "right") - np.searchsorted(keys, frequent)


def _listed_pairs(stream: TokenStream, fixed: Sequence[str]) -> tuple[Keys, Doubles]:
    """Where two overlap, the one listed first wins."""
    index, scores = stream.vocabulary.index, {}
    for rank, phrase in enumerate(fixed, 1):
        # Either word may have an underscore of its own, as max_iter has.
        for joint in re.finditer("_", phrase):
            first, second = phrase[: joint.start()], phrase[joint.end() :]
            if first in index and second in index:
                scores[index[first] << 32 | index[second]] = 1 / rank
    keys = sorted(scores)
    return np.array(keys, np.int64), np.array([scores[key] for key in keys], np.float64)


@kernel
def _pairs(block: Ids, eligible: NDArray[np.bool_], passes: int, turn: int) -> Keys:
    keys = np.empty(len(block), np.int64)
    size = 0
    for place in range(len(block) - 1):
        first, second = block[place], block[place + 1]
        both = first != END and second != END and eligible[first] and eligible[second]
        if both and first != second and (first + second) % passes == turn:
            keys[size] = np.int64(first) << 32 | second
            size += 1
    return keys[:size].copy()


@kernel
def _joined(block: Ids, followers: Ragged, scores: Doubles, ids: Ids) -> Ids:
    """Row w of `followers` ends w's phrases. Of two that share a word, the stronger is joined."""
    starts, seconds = followers
    phrases = np.full(len(block) + 1, -1, np.int32)
    for place in range(len(block) - 1):
        if block[place] != END:
            start, stop = starts[block[place]], starts[block[place] + 1]
            found = start + np.searchsorted(seconds[start:stop], block[place + 1])
            if found < stop and seconds[found] == block[place + 1]:
                phrases[place] = found
    joined = np.empty_like(block)
    size = place = 0
    while place < len(block):
        here, following = phrases[place], phrases[place + 1]
        joins = here >= 0 and (following < 0 or scores[here] >= scores[following])
        joined[size] = ids[here] if joins else block[place]
        size, place = size + 1, place + 1 + joins
    return joined[:size]
