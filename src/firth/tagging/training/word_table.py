"""Count the table behind `Tagger.words` and `table`, from the words in the documents' bags."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.features import kernels
from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.store import RowStore
from firth.runtime.parallel import Executor
from firth.runtime.workspace import Workspace
from firth.tagging.pmi.counting import WordTagCounter
from firth.tagging.word_tags import (
    PMI_WORDS,
    WordTagCounts,
    commonest_words,
    pmi_tokenizer,
    stop_words_among,
)
from firth.text import Tokenizer, tokenize
from firth.text.tokenizer import following
from firth.text.tokens import code_points

# Numbers and signs are left out, so more words are looked at than are kept. The first try is
# enough for most corpora.
_FIRST_TRY, _CANDIDATES = 3 * PMI_WORDS // 2, 5 * PMI_WORDS
MOST_PAIRS = 20_000_000
"""Of a tag and a word that is no stop word. Beyond this many, a random sample is counted."""


class Candidates(NamedTuple):
    """The commonest words, which so far have only their keys."""

    keys: Hashes
    documents: Integers
    lookup: KeyIndex
    """It has an earlier model's words too."""

    @classmethod
    def of(cls, keys: Hashes, documents: Integers, earlier: WordTagCounts) -> "Candidates":
        """`documents` hold each of `keys`, of which the words come first."""
        counts = documents[families_of(keys) == Family.WORD]
        wanted = np.flatnonzero(counts >= _least_of_highest(counts, _CANDIDATES))
        # Millions of words may tie for the last place.
        wanted = np.sort(wanted[np.argsort(-counts[wanted], stable=True)[: 4 * _CANDIDATES]])
        known = word_keys(earlier.words + _stop_words_of(earlier))
        return cls(keys[wanted], counts[wanted], KeyIndex(np.union1d(keys[wanted], known)))


class WordTable(NamedTuple):
    """All that the table is made from. No other step needs it, so it is counted beside them."""

    candidates: Candidates
    held: RowStore
    """Each document's words, as places in the candidates' `lookup`."""
    spellings: list[Callable[[], NDArray[np.uint8]]]
    tagged: Ragged
    tags: int
    order: Integers
    earlier: WordTagCounts
    earlier_columns: Integers
    tokenizer: Tokenizer
    workspace: Workspace
    executor: Executor

    def counted(self) -> WordTagCounts:
        counter, index = self._counter(), self.candidates.lookup
        own_keys, firsts = np.unique(word_keys(counter.words), return_index=True)
        places = np.full(len(index.keys), -1, np.int32)
        places[index.find(own_keys)] = firsts
        for words in self.held.each(lambda _, rows: rows.pattern.mapped(places), drain=True):
            counter.add(words.where(words.values >= 0))
        pairs = np.cumsum((counter.lengths * self.tagged.lengths)[self.order])
        rows = np.sort(self.order[: pairs.searchsorted(MOST_PAIRS) + 1])
        table = counter.table(self.tagged, rows, self.tags)
        return table.plus(self.earlier, self.earlier_columns).commonest(PMI_WORDS)

    def _counter(self) -> WordTagCounter:
        """For the PMI method's words."""
        found = self._spelt()
        words = dict.fromkeys(_plain_words(found, self.tokenizer) + self.earlier.words)
        stop_words = stop_words_among(found, self.tokenizer) + _stop_words_of(self.earlier)
        others = [word for word in dict.fromkeys(stop_words) if word not in words]
        return WordTagCounter(list(words), others, self.workspace, self.executor)

    def _spelt(self) -> dict[str, int]:
        """The candidates, with their documents."""
        (keys, documents, _), found = self.candidates, dict[str, int]()
        index, is_missing = KeyIndex(keys), np.append(np.ones(len(keys), np.bool_), False)
        while self.spellings and is_missing.any():
            text = self.spellings.pop(0)().tobytes().decode()
            places = index.find(kernels.key_words(code_points(text)))
            if len(new := np.flatnonzero(is_missing[places])):
                words, is_missing[places[new]] = text.split(" "), False
                counts = documents[places[new]].tolist()
                found.update(zip(map(words.__getitem__, new.tolist()), counts, strict=True))
        self.spellings.clear()
        return found


def spellings_of(words: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(" ".join([*words, ""]).encode(), np.uint8)


def _stop_words_of(table: WordTagCounts) -> list[str]:
    return table.stop_words.words if table.stop_words else []


def _least_of_highest(counts: Integers, size: int) -> int:
    return int(np.sort(counts)[-size:].min(initial=np.iinfo(np.int64).max))


def _plain_words(found: dict[str, int], tokenizer: Tokenizer) -> list[str]:
    """The commonest of those that the PMI method would count."""
    of_pmi = replace(
        following(pmi_tokenizer(), tokenizer),
        keep_case=tokenizer.keep_case,
        keep_hyphens=tokenizer.keep_hyphens,
        keep_apostrophes=tokenizer.keep_apostrophes,
    )
    for least in (_least_of_highest(np.fromiter(found.values(), np.int64), _FIRST_TRY), 0):
        tried = {word: count for word, count in found.items() if count >= least}
        tokens = tokenize(of_pmi, list(tried))
        plain = [w for at in np.unique(tokens.ids).tolist() if (w := tokens.words[at]) in tried]
        if len(plain) >= PMI_WORDS or len(tried) == len(found):
            break
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
