"""The table behind `Tagger.words` and `Tagger.table`, with the words of the PMI method."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.product import column_type
from firth.features.store import RowStore, group_sums
from firth.runtime.parallel import Pool
from firth.runtime.workspace import Workspace
from firth.tagging.linear import memory
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import TagSet
from firth.tagging.word_tags import (
    PMI_WORDS,
    WordTagCounts,
    commonest_words,
    pmi_tokenizer,
    stop_words_among,
)
from firth.text import Tokenizer, tokenize

# Numbers and signs are left out, so more words are looked at than are kept.
_CANDIDATES = 5 * PMI_WORDS
MOST_PAIRS = 20_000_000
"""Of a tag and a word that is no stop word. Beyond this many, a random sample is counted."""


class WordCounter:
    """Chooses the words. The caller then finds each document's by `index`, and adds them."""

    def __init__(
        self,
        spellings: Iterable[list[str]],
        keys: Hashes,
        documents: Integers,
        tokenizer: Tokenizer,
        earlier: LinearModel | None,
        workspace: Workspace,
        pool: Pool,
    ) -> None:
        """`documents` hold each of `keys`."""
        found = _commonest_words(spellings, keys, documents)
        words = _plain_words(found, tokenizer) + (earlier.word_tags.words if earlier else [])
        known = earlier and earlier.word_tags.stop_words
        stop_words = stop_words_among(found, tokenizer) + (known.words if known else [])
        only_stopped = set(stop_words).difference(words)
        words = list(dict.fromkeys(words + stop_words))
        own_keys, order = np.unique(word_keys(words), return_index=True)
        self.index, self._held = KeyIndex(own_keys), RowStore(workspace, memory.WORD_TABLE, pool)
        self._earlier, self._workspace, self._pool = earlier, workspace, pool
        self._words = [words[at] for at in order.tolist()]
        self._stopped = np.array([word in only_stopped for word in self._words], np.bool_)
        self._plain_lengths: list[Integers] = []

    def add(self, held: Sparse) -> None:
        self._held.append(held)
        self._plain_lengths.append(held.pattern.where(~self._stopped[held.columns]).lengths)

    def table(self, tagged: Ragged, rows: Integers, tags: TagSet) -> WordTagCounts:
        """From these rows, which are in random order, and the earlier model's table."""
        pairs = np.cumsum((np.concatenate(self._plain_lengths) * tagged.lengths)[rows])
        rows = np.sort(rows[: pairs.searchsorted(MOST_PAIRS) + 1]).astype(np.int32)
        by_tag = Sparse.of_ones(tagged.take(rows), np.int8).transposed(len(tags.names)).pattern
        by_tag, everything = by_tag.mapped(rows), Ragged.of_rows(rows[None])
        [(_, words, counts)] = self._counts(everything)
        documents = np.bincount(words, counts, len(self._words)).astype(np.int64)

        # The table may be among the model's largest parts, so it is made in its final order.
        kept = commonest_words(self._words, documents * ~self._stopped, None)
        order = np.append(kept, np.flatnonzero(self._stopped))
        places, narrow = np.zeros(len(documents), np.int32), np.min_scalar_type(len(rows))
        places[order] = np.arange(len(order))
        sums = RowStore(self._workspace, memory.WORD_TABLE, self._pool)
        for starts, words, counts in self._counts(by_tag):
            sums.append(Sparse(starts, places[words], counts.astype(narrow)))
        width = by_tag.height
        by_word = sums.transposed(np.arange(width), len(order), column_type(width))

        def part(first: int, stop: int) -> WordTagCounts:
            starts, own = by_word.starts[first : stop + 1], order[first:stop]
            cells = slice(starts[0], starts[-1])
            counts = Sparse(starts - starts[0], by_word.columns[cells], by_word.values[cells])
            return WordTagCounts([self._words[at] for at in own], documents[own], counts, width)

        table, columns, old = part(0, len(kept)), np.arange(width), None
        if earlier := self._earlier:
            old = earlier.word_tags, tags.columns_of(earlier.tags.names)
            table = WordTagCounts.total([table, old[0]], [columns, old[1]], width)
            table = table.commonest(PMI_WORDS)
        return table.with_stop_words((part(len(kept), len(order)), columns), old)

    def _counts(self, groups: Ragged) -> Iterator[Sparse]:
        """How many of each group's rows hold each word, for a run of groups at a time."""
        width = len(self._words)
        return group_sums(
            self._held, groups, width, lambda _, sums: sums, self._pool, only_count=True
        )


def _commonest_words(
    spellings: Iterable[list[str]], keys: Hashes, documents: Integers
) -> dict[str, int]:
    counts = documents[families_of(keys) == Family.WORD]
    least = np.sort(counts)[-_CANDIDATES:].min(initial=np.iinfo(np.int64).max)
    wanted = np.flatnonzero(counts >= least)  # the words' keys come first
    index, found = KeyIndex(keys[wanted]), dict[str, int]()
    for batch in spellings:
        words = list(set(batch).difference(found))
        places = index.find(word_keys(words))
        found |= {words[at]: counts[wanted[places[at]]] for at in np.flatnonzero(places >= 0)}
        if len(found) == len(wanted):
            break
    return found


def _plain_words(found: dict[str, int], tokenizer: Tokenizer) -> list[str]:
    """The commonest of those that the PMI method would count."""
    of_pmi = replace(
        pmi_tokenizer(),
        keep_case=tokenizer.keep_case,
        keep_hyphens=tokenizer.keep_hyphens,
        keep_apostrophes=tokenizer.keep_apostrophes,
    )
    tokens = tokenize(of_pmi, list(found))
    plain = [word for at in np.unique(tokens.ids).tolist() if (word := tokens.words[at]) in found]
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
