"""Choose the tags and words that tell the most about a model."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

import numpy as np

from firth.arrays.dense import Floats, unit_rows
from firth.counts import Counts
from firth.counts.counts import table_of
from firth.runtime.blas import one_blas_thread
from firth.tagging import Tagger
from firth.text import english_stop_words
from firth.vectors import Vectors

# These, and the weights in `telling_seeds`, were chosen by hand.
SEEDS = 6  # how many words a map grows from
_HEATMAP_TAGS, _HEATMAP_WORDS = 12, 24
_CANDIDATES = 1500  # the commonest words, among which seeds are sought
_CONTEXTS = 3000  # the commonest words, by which counts tell how a word is used
_NEIGHBOURS = 40  # a seed is judged by its cosines with this many nearest words
_STEM = 5  # words that share this many first letters are taken for forms of one


def common_tags(tagger: Tagger) -> list[str]:
    return [tag for tag, size in islice(tagger.tags.items(), _HEATMAP_TAGS) if size]


def telling_words(tagger: Tagger, tags: Sequence[str]) -> list[str]:
    """A few words for each tag, those with the most evidence for it."""
    each, everything = max(1, _HEATMAP_WORDS // max(len(tags), 4)), len(tagger.vocabulary) or 1
    chosen: list[str] = []
    for tag in tags:
        found = tagger.words(tag, k=everything)
        chosen += islice((word.word for word in found if not _resembles(word.word, chosen)), each)
    return chosen


def tags_of_words(tagger: Tagger, words: Sequence[str]) -> list[str]:
    """The tags that go most with these words."""
    sizes = tagger.tags
    rankings = [list(filter(sizes.get, table)) for table in map(tagger.table, words)]
    depth = max(1, _HEATMAP_TAGS // len(words))
    return list(dict.fromkeys(tag for ranking in rankings for tag in ranking[:depth]))


def telling_seeds(vectors: Vectors, favoured: Collection[str] = ()) -> list[str]:
    """Common words with close neighbours and far from one another, `favoured` ones first."""
    # Unlearned words all have zeros, and would pass for the closest neighbours of all.
    learned = np.flatnonzero(vectors.matrix.any(axis=1)).tolist() or [0]
    rows = [learned[at] for at in _content_rows([vectors.words[row] for row in learned])]
    unit = unit_rows(vectors.unit[rows] - vectors.unit[rows].mean(axis=0))
    with one_blas_thread():
        cosines = unit @ unit.T
    closeness = np.sort(cosines, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
    merit = closeness / max(closeness.std(), 1e-3) - 0.8 * np.log(np.arange(len(rows)) + 20)
    merit += [10 * (vectors.words[row] in favoured) for row in rows]
    chosen: list[int] = []
    for _ in range(min(SEEDS, (len(rows) + 2) // 3)):
        scores = merit - 8 * cosines[:, chosen].max(axis=1, initial=0.1)
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
    return [vectors.words[rows[at]] for at in chosen]


def telling_pairs(
    counts: Counts, words: Sequence[str], favoured: Collection[str]
) -> list[tuple[str, str]]:
    """`words` two by two. A last one, or a word chosen here, gets one that is used much alike."""
    pairs = list(zip(words[::2], words[1::2], strict=False))
    if words and len(words) % 2 == 0:
        return pairs
    contexts = _contexts(counts)
    if contexts is None:
        return pairs
    for word in words[-1:] or telling_seeds(contexts, favoured):
        own = _positive_pmi(counts, counts.row(word)[None, : contexts.dim].astype(np.float32))
        cosines = np.einsum("wc,c->w", contexts.unit, own[0])
        near = [contexts.words[row] for row in np.argsort(-cosines, kind="stable")[:20]]
        near.sort(key=lambda other: _resembles(other, [word]))
        partner = next(other for other in near if other != word)
        if (partner, word) not in pairs:
            pairs.append((word, partner))
    return pairs


def _contexts(counts: Counts) -> Vectors | None:
    """The common content words' positive PMI with the common words, if two have any context."""
    size = min(len(counts.words), _CONTEXTS)
    table = np.zeros((size, size), np.float32)
    for shard in table_of(counts).shards():
        cells = shard.starts[min(shard.stop, size) - shard.first]
        rows, columns = shard.rows()[:cells], shard.columns[:cells]
        table[rows, columns] = table[columns, rows] = shard.sums[:cells]
        if shard.stop >= size:
            break
    used = np.flatnonzero(table.any(axis=1))
    kept = used[_content_rows([counts.words[row] for row in used])]
    if len(kept) < 2:
        return None
    return Vectors([counts.words[row] for row in kept], _positive_pmi(counts, table[kept]))


def _positive_pmi(counts: Counts, rows: Floats) -> Floats:
    frequencies = table_of(counts).vocabulary.counts[: rows.shape[1]] + 1
    expected = rows.sum(axis=1, keepdims=True) * (frequencies / frequencies.sum())
    pmi: Floats = np.log(np.maximum(rows / np.maximum(expected, 1e-30), 1)).astype(np.float32)
    return pmi


def _content_rows(words: Sequence[str]) -> list[int]:
    """The first words that are made of letters and are no stop words; any, if those are few."""
    rows = list(islice((at for at, word in enumerate(words) if _has_content(word)), _CANDIDATES))
    return rows if len(rows) >= 2 * SEEDS else list(range(min(len(words), _CANDIDATES)))


def _has_content(word: str) -> bool:
    if word.isascii():
        plain = word.replace("_", "").isalpha() and len(word) > 3
        return plain and word.lower() not in english_stop_words()
    return len(word) > 1 and word[0].isalpha()


def _resembles(word: str, others: Iterable[str]) -> bool:
    """It starts as one of the others does, as a plural or another form of it would."""
    return any(word[:_STEM] in (other[:_STEM], other) or other[:-1] == word for other in others)
