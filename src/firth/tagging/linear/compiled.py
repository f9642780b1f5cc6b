"""The linear method's ranking as kernels, for a server that gets short texts one by one.

NumPy's many passes pay only on large batches. These kernels take a document at a time from its
characters to its margins, at the price of importing Numba.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.counts.word_tags import cells_of
from firth.simd import inlined, kernel, prefetch
from firth.tagging.linear import hashing
from firth.tagging.linear.calibration import log_odds, sigmoid
from firth.tagging.linear.features import (
    _HASH_BITS,
    _MOST_PARTS,
    _PART_LETTERS,
    _STEM_LETTERS,
    COUNT_VALUES,
    Family,
)
from firth.tagging.linear.hashing import _GOLDEN, Hashes
from firth.tagging.linear.model import LinearMethod
from firth.tagging.linear.passages import _LONGEST_FIRST_LINE, GUESSED_LEAD, Form, _first_line
from firth.tagging.linear.space import VALUE_STEPS
from firth.tagging.linear.weights import UNIT
from firth.tagging.method import Logits
from firth.text.scanning import Characters, characters_of, preparer, scan

Array = NDArray[Any]
Tables = tuple[Array, Array, Array, Array, Array]

_KEY_BITS = int(_HASH_BITS) + max(Family).bit_length()
_SPACE = ord(" ")
# A whole row is added with vector instructions, which wins once it holds one weight in this many.
_DENSE_ADVANTAGE = 12
_MOST_DENSE_CELLS = 24_000_000
_AHEAD = 8
_INT32_ROOM = 2.0**31

_mixed, _paired = inlined(hashing.mixed), inlined(hashing.paired)


class CompiledRanker:
    """For a model without word vectors. Any thread may call it."""

    def __init__(self, model: LinearMethod) -> None:
        self._model, self._prepare = model, preparer(model.tokenizer)
        keys, weights, tags = model.space.keys, model.weights, len(model.tags.names)
        # Keys are hashes in order, so their first bits tell where to look to within a few places.
        shift = np.uint64(_KEY_BITS - len(keys).bit_length())
        firsts = np.arange((1 << len(keys).bit_length()) + 1, dtype=np.uint64) << shift
        self._index = keys, np.searchsorted(keys, firsts).astype(np.uint32), shift

        sizes = np.diff(weights.starts)
        full = np.flatnonzero(sizes * _DENSE_ADVANTAGE >= tags)
        full = full[np.argsort(-sizes[full], kind="stable")][: _MOST_DENSE_CELLS // tags]
        dense = np.zeros((len(full) + 1, tags), np.int16)
        cells, lengths = cells_of(weights.starts, full)
        rows = np.repeat(np.arange(len(full)), lengths)
        dense[rows, weights.columns[cells]] = weights.steps[cells]
        # All that a feature needs, in one cache line: its weights' start, end and row, its scale.
        records = np.full((len(keys), 4), -1, np.float64)
        records[:, 0], records[:, 1] = weights.starts[:-1], weights.starts[1:]
        records[full, 2], records[:, 3] = np.arange(len(full)), model.space.scales
        peaks = np.maximum(dense.max(axis=1), -dense.min(axis=1).astype(np.float64))
        self._weights = records, weights.columns, weights.steps, dense, peaks

    def best(
        self, titles: Sequence[str], texts: Sequence[str], k: int
    ) -> tuple[NDArray[np.intp], Logits, NDArray[np.bool_]]:
        """Each document's `k` best columns, their scores, and whether it holds a known word."""
        model, prepare = self._model, self._prepare
        parts = [
            prepare(part)
            for title, text in zip(titles, texts, strict=True)
            for part in (_first_line(text[: _LONGEST_FIRST_LINE + 1]), title, text)
        ]
        edges = np.cumsum([0, *map(len, parts)])
        shape = len(texts), min(k, len(model.tags.names))
        best, logits = np.empty(shape, np.intp), np.empty(shape)
        tables = self._index, self._weights, model.weights.bias
        forms, known = _rank(characters_of(parts), edges, *tables, best, logits)
        for form in set(forms.tolist()):
            logits[forms == form] = log_odds(model.calibration[form], logits[forms == form])
        return best, sigmoid(logits), known


@kernel
def _rank(
    text: Characters,
    edges: Array,
    index: tuple[Hashes, Array, np.uint64],
    weights: Tables,
    bias: Array,
    best: NDArray[np.intp],
    margins: Logits,
) -> tuple[Array, NDArray[np.bool_]]:
    """Fill `best` and its `margins`. Return the forms, and which documents hold a known word.

    A document is three runs of `text`: its first line, its title and its text.
    """
    forms, known = np.empty(len(margins), np.int64), np.empty(len(margins), np.bool_)
    for document in range(len(margins)):
        line, title, body, end = edges[3 * document : 3 * document + 4]
        spans = np.empty((end - line, 2), np.int64)
        none: Any = np.int64(0)  # a literal would compile `scan` a second time
        marked = scan(text, line, title, spans, none)
        titles = scan(text, title, body, spans, none)
        length = scan(text, body, end, spans, titles)
        marked = titles if titles else marked
        lead = min(marked if marked else GUESSED_LEAD, length)
        form = Form.SHORT if lead == length else Form.TITLED if marked else Form.UNTITLED
        forms[document] = form.value

        keys = _keys(text, spans, length, titles, lead)
        features, counts, known[document] = _bag(keys, index, weights[0])
        sums = np.zeros(len(bias))
        _add_weights(features, counts, weights, sums)
        for tag in range(len(sums)):
            sums[tag] = sums[tag] * UNIT + bias[tag]
        _keep_highest(sums, best[document], margins[document])
    return forms, known


@kernel
def _keep_highest(values: Array, places: Array, highest: Array) -> None:
    """By insertion, which suits a few. Ties go to the lower place."""
    highest[:] = -np.inf
    for place in range(len(values)):
        if values[place] > highest[-1]:
            at = len(highest) - 1
            while at > 0 and values[place] > highest[at - 1]:
                highest[at], places[at] = highest[at - 1], places[at - 1]
                at -= 1
            highest[at], places[at] = values[place], place


@inlined
def _key(family: Family, hashed: Any) -> Any:
    return (np.uint64(family.value) << _HASH_BITS) | (hashed >> (np.uint64(64) - _HASH_BITS))


@kernel
def _hashed(text: Characters, start: int, end: int, first: int, stop: int) -> Any:
    """The hash of `text[first:stop]`, with spaces beyond the word from `start` to `end`."""
    total: Any = np.uint64(0)
    for at in range(stop - 1, first - 1, -1):
        sign: Any = np.uint64(text[at] if start <= at < end else _SPACE)
        total = total * _GOLDEN + _mixed(sign)
    return _mixed(total)


@kernel
def _keys(text: Characters, spans: Array, length: int, titles: int, lead: int) -> Hashes:
    """The key of each occurrence of a feature, as `features.sightings` finds them."""
    keys, size = np.empty(3 * length + (2 + _MOST_PARTS) * lead, np.uint64), 0
    before: Any = np.uint64(0)
    for place in range(length):
        start, end = spans[place, 0], spans[place, 1]
        word = _hashed(text, start, end, start - 1, end + 1)
        stem = _hashed(text, start, end, start, min(end, start + _STEM_LETTERS))
        keys[size], keys[size + 1] = _key(Family.WORD, word), _key(Family.STEM, stem)
        size += 2
        if place != 0 and place != titles:
            keys[size] = _key(Family.PAIR, _paired(before, word))
            size += 1
        before = word
        if place < lead:
            keys[size], keys[size + 1] = _key(Family.LEAD_WORD, word), _key(Family.LEAD_STEM, stem)
            size += 2
            for first in range(start - 1, min(end + 2 - _PART_LETTERS, start - 1 + _MOST_PARTS)):
                part = _hashed(text, start, end, first, first + _PART_LETTERS)
                keys[size] = _key(Family.LEAD_PART, part)
                size += 1
    return keys[:size]


@kernel
def _bag(
    keys: Hashes, index: tuple[Hashes, Array, np.uint64], records: Array
) -> tuple[Array, Array, bool]:
    """The known features, how often each occurs, and whether one is a word.

    Each pass prefetches what the next will read, so that the cache misses overlap.
    """
    known_keys, firsts, shift = index
    room = 16
    while room < 2 * len(keys):
        room *= 2
    slots, counts, distinct = np.zeros(room, np.int64), np.zeros(len(keys), np.int64), 0
    for key in keys:
        slot = np.int64(key) & (room - 1)
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + 1) & (room - 1)
        if not slots[slot]:
            keys[distinct] = key
            distinct += 1
            slots[slot] = distinct
            prefetch(firsts, np.int64(key >> shift))
        counts[slots[slot] - 1] += 1
    for at in range(distinct):
        prefetch(known_keys, np.int64(firsts[keys[at] >> shift]))

    features, found, has_word = slots, 0, False
    for at in range(distinct):
        bucket = np.int64(keys[at] >> shift)
        for feature in range(np.int64(firsts[bucket]), np.int64(firsts[bucket + 1])):
            if known_keys[feature] == keys[at]:
                prefetch(records, 4 * feature)
                features[found], counts[found] = feature, min(counts[at], len(COUNT_VALUES) - 1)
                found += 1
                has_word |= keys[at] >> _HASH_BITS == np.uint64(Family.WORD.value)
                break
    return features[:found], counts[:found], has_word


@kernel
def _add_weights(features: Array, counts: Array, weights: Tables, sums: Array) -> None:
    """Every product and sum is a whole number, so their order changes nothing."""
    records, columns, steps, dense, peaks = weights
    values, squares = np.empty(len(features)), 0.0
    for at in range(len(features)):
        values[at] = records[features[at], 3] * COUNT_VALUES[counts[at]]
        squares += values[at] * values[at]
    to_steps = VALUE_STEPS / np.sqrt(squares + 1e-30)

    # Three rows of zeros fill up the last four.
    rows, factors = np.full(len(features) + 3, len(dense) - 1), np.zeros(len(features) + 3)
    full = 0
    for at in range(len(features)):
        later = features[min(at + _AHEAD, len(features) - 1)]
        if records[later, 2] < 0:
            for cell in range(np.int64(records[later, 0]), np.int64(records[later, 1]), 32):
                prefetch(columns, cell)
                prefetch(steps, cell)
        feature, value = features[at], np.rint(values[at] * to_steps)
        row = np.int64(records[feature, 2])
        if row >= 0 and 4 * abs(value) * peaks[row] < _INT32_ROOM:
            rows[full], factors[full] = row, value
            full += 1
        else:
            for entry in range(np.uint64(records[feature, 0]), np.uint64(records[feature, 1])):
                sums[columns[entry]] += value * steps[entry]
    _add_rows(dense, peaks, rows, factors, full, sums)


@kernel
def _add_rows(
    dense: Array, peaks: Array, rows: Array, factors: Array, count: int, sums: Array
) -> None:
    """Four rows at a time into 32-bit sums, which are emptied before they could overflow."""
    partial, bound = np.zeros(len(sums), np.int32), 0.0
    for at in range(0, count, 4):
        growth = 0.0
        for each in range(at, at + 4):
            growth += abs(factors[each]) * peaks[rows[each]]
        if bound + growth >= _INT32_ROOM:
            for tag in range(len(sums)):
                sums[tag] += partial[tag]
                partial[tag] = 0
            bound = 0.0
        bound += growth
        a, b, c, d = dense[rows[at]], dense[rows[at + 1]], dense[rows[at + 2]], dense[rows[at + 3]]
        fa, fb = np.int32(factors[at]), np.int32(factors[at + 1])
        fc, fd = np.int32(factors[at + 2]), np.int32(factors[at + 3])
        for tag in range(len(sums)):
            partial[tag] += np.int32(fa * a[tag] + fb * b[tag] + fc * c[tag] + fd * d[tag])
    for tag in range(len(sums)):
        sums[tag] += partial[tag]
