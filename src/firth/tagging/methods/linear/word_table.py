"""The table behind `Tagger.words` and `Tagger.table`, with the words of the PMI method."""

from collections.abc import Iterable, Iterator

import numpy as np

from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.store import RowStore, group_sums
from firth.parallel import Pool
from firth.ragged import Integers, Ragged, Sparse
from firth.storage.workspace import Workspace
from firth.tagging.method import TagSet
from firth.tagging.methods.linear import memory
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.product import column_type
from firth.tagging.word_tags import PMI_WORDS, WordTagCounts, commonest_words, pmi_tokenizer

# Numbers, signs and stop words are left out, so more words are looked at than are kept.
_CANDIDATES = 5 * PMI_WORDS
MOST_PAIRS = 20_000_000
"""Of a word and a tag. Beyond this many, the table counts a random sample of the documents."""


class WordCounter:
    """Chooses the words. The caller then appends each document's to `held`, by `index`."""

    def __init__(
        self,
        spellings: Iterable[list[str]],
        keys: Hashes,
        documents: Integers,
        earlier: LinearModel | None,
        workspace: Workspace,
        pool: Pool,
    ) -> None:
        """`documents` hold each of `keys`."""
        words = _commonest_plain_words(spellings, keys, documents)
        words = list(dict.fromkeys(words + (earlier.word_tags.words if earlier else [])))
        own_keys, order = np.unique(word_keys(words), return_index=True)
        self.index, self.held = KeyIndex(own_keys), RowStore(workspace, memory.WORD_TABLE, pool)
        self._earlier, self._workspace, self._pool = earlier, workspace, pool
        self._words = [words[at] for at in order.tolist()]

    def table(self, tagged: Ragged, rows: Integers, tags: TagSet) -> WordTagCounts:
        """From these rows, which are in random order, and the earlier model's table."""
        pairs = np.cumsum((self.held.lengths * tagged.lengths)[rows])
        rows = np.sort(rows[: pairs.searchsorted(MOST_PAIRS) + 1]).astype(np.int32)
        by_tag = Sparse.of_ones(tagged.take(rows), np.int8).transposed(len(tags.names)).pattern
        by_tag, everything = by_tag.mapped(rows), Ragged.of_rows(rows[None])
        [(_, words, counts)] = self._counts(everything)
        documents = np.bincount(words, counts, len(self._words)).astype(np.int64)

        # The table may be among the model's largest parts, so it is made in its final order.
        kept = commonest_words(self._words, documents, None)
        places, narrow = np.zeros(len(documents), np.int32), np.min_scalar_type(len(rows))
        places[kept] = np.arange(len(kept))
        sums = RowStore(self._workspace, memory.WORD_TABLE, self._pool)
        for starts, words, counts in self._counts(by_tag):
            sums.append(Sparse(starts, places[words], counts.astype(narrow)))
        by_word = sums.transposed(np.arange(by_tag.height), len(kept), column_type(by_tag.height))
        spellings = [self._words[at] for at in kept.tolist()]
        table = WordTagCounts(spellings, documents[kept], by_word, by_tag.height)
        if not (earlier := self._earlier):
            return table
        columns = np.arange(table.width), tags.columns_of(earlier.tags.names)
        total = WordTagCounts.total([table, earlier.word_tags], columns, table.width)
        return total.commonest(PMI_WORDS)

    def _counts(self, groups: Ragged) -> Iterator[Sparse]:
        """How many of each group's rows hold each word, for a run of groups at a time."""
        width = len(self._words)
        return group_sums(
            self.held, groups, width, lambda _, sums: sums, self._pool, only_count=True
        )


def _commonest_plain_words(
    spellings: Iterable[list[str]], keys: Hashes, documents: Integers
) -> list[str]:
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
    tokens = pmi_tokenizer().encode(list(found))
    plain = [word for at in np.unique(tokens.ids).tolist() if (word := tokens.words[at]) in found]
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
