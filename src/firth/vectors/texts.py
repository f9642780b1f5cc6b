"""One vector for a whole text: its words' unit vectors, common words counting for less."""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs, unit_rows
from firth.errors import FirthError, listed
from firth.text import Tokenizer, tokenize
from firth.text.lookup import PHRASE_JOINER, WordIndex
from firth.text.turkish import respelled
from firth.vectors.table import VectorTable

if TYPE_CHECKING:
    import polars as pl

# A word with this share of the corpus counts for half (Arora, Liang and Ma, 2017).
_HALF_WEIGHT_SHARE = 1e-3
_TEXTS_PER_BATCH, _GUESSES_KEPT = 2000, 100_000


def word_weights(vectors: VectorTable) -> Floats:
    """How much each word counts in a text. Without counts, Zipf's law estimates them by rank."""
    counts = 1 / np.arange(1, len(vectors) + 1) if vectors.counts is None else vectors.counts + 1.0
    return weights_of_counts(counts)


def weights_of_counts(counts: NDArray[Any], half: float = _HALF_WEIGHT_SHARE) -> Floats:
    shares = counts / counts.sum()
    weights: Floats = (half / (half + shares)).astype(np.float32)
    return weights


def texts_of(given: Any) -> Iterable[str]:
    """One text, several, or the documents of a frame or a corpus."""
    if isinstance(given, Mapping):
        raise FirthError("A dict is neither a text nor a list of them. Give its texts, or a frame.")
    if not _holds_documents(given):
        return listed("texts", given)
    from firth.corpus import read

    return (text for batch in read(given).batches(keep_blank=True) for text in whole_texts(batch))


def _holds_documents(given: Any) -> bool:
    """Told by attributes, since the modules of these types are slow to import."""
    if isinstance(given, list) and given:
        return isinstance(given[0], Mapping) or hasattr(given[0], "tags")
    # A Corpus, a Polars frame, a pandas frame and a path.
    marks = "batches", "collect_schema", "itertuples", "__fspath__"
    return any(hasattr(given, mark) for mark in marks)


def whole_texts(batch: "pl.DataFrame") -> list[str]:
    return (batch["title"] + "\n\n" + batch["text"]).to_list()


def embed_texts(vectors: VectorTable, texts: Iterable[str], guess: bool = False) -> Floats:
    # Another program's vectors have their words as people write them.
    tokenizer, index = vectors.tokenizer or Tokenizer(keep_variants=True), vectors.index
    weights, guessed = word_weights(vectors), lru_cache(_GUESSES_KEPT)(vectors.guess)
    sums = []
    remaining = iter(texts)
    while batch := list(islice(remaining, _TEXTS_PER_BATCH)):
        for text in batch:
            if not isinstance(text, str):
                raise FirthError(f"A text must be a string, not {text!r}.")
        # A lone surrogate, which a stray byte in an argument becomes, is no character.
        batch = [text.encode(errors="replace").decode() for text in batch]
        if vectors.settings.get("dotless_i"):
            batch = [respelled(text, partial(_frequencies, vectors)) for text in batch]
        tokens = tokenize(tokenizer, batch)
        known = np.array([index.token_row(word) for word in tokens.words], np.int64)
        unit, own_weights = vectors.unit, weights
        if guess and len(unknown := np.flatnonzero(known < 0)):
            guesses = np.array([guessed(tokens.words[word]) for word in unknown])
            known[unknown] = len(unit) + np.arange(len(unknown))
            unit = np.concatenate([unit, unit_rows(guesses)])
            own_weights = np.pad(weights, (0, len(unknown)), constant_values=1)
        for start, end in zip(tokens.offsets[:-1], tokens.offsets[1:], strict=True):
            ids = tokens.ids[start:end]
            rows = known[ids]
            if vectors.settings.get("phrases"):
                _join_phrases(rows, [tokens.words[word] for word in ids.tolist()], index)
            rows, repeats = np.unique(rows[rows >= 0], return_counts=True)
            sums.append(np.einsum("i,ij->j", own_weights[rows] * repeats, unit[rows]))
    return unit_rows(np.array(sums, np.float32).reshape(-1, vectors.dim))


def _frequencies(vectors: VectorTable, words: list[str]) -> list[int]:
    """Only their order counts, and the words are sorted commonest first."""
    return [len(vectors) - vectors.index.exact.get(word, len(vectors)) for word in words]


def _join_phrases(rows: Longs, words: list[str], index: WordIndex) -> None:
    """From the left, let each known phrase stand in for its two words."""
    place = 0
    while place < len(words) - 1:
        phrase = index.exact.get(words[place] + PHRASE_JOINER + words[place + 1])
        if phrase is not None:
            rows[place : place + 2] = phrase, -1
            place += 1
        place += 1
