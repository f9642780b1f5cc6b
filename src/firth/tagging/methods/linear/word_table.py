"""The table behind `Tagger.words` and `Tagger.table`, with the words of the PMI method."""

from collections.abc import Iterable

import numpy as np

from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.store import RowStore, group_sums
from firth.parallel import Pool
from firth.ragged import Integers, Ragged, Sparse
from firth.tagging.method import TagSet
from firth.tagging.methods.linear.model import LinearModel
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
        held: RowStore,
    ) -> None:
        """`documents` hold each of `keys`."""
        words = _commonest_plain_words(spellings, keys, documents)
        words = list(dict.fromkeys(words + (earlier.word_tags.words if earlier else [])))
        own_keys, order = np.unique(word_keys(words), return_index=True)
        self.index, self.held, self._earlier = KeyIndex(own_keys), held, earlier
        self._words = [words[at] for at in order.tolist()]

    def table(self, tagged: Ragged, rows: Integers, tags: TagSet, pool: Pool) -> WordTagCounts:
        """From these rows, which are in random order, and the earlier model's table."""
        pairs = np.cumsum((self.held.lengths * tagged.lengths)[rows])
        rows = np.sort(rows[: pairs.searchsorted(MOST_PAIRS) + 1]).astype(np.int32)
        by_tag = Sparse.of_ones(tagged.take(rows), np.int8).transposed(len(tags.names)).pattern
        groups = Ragged.joined([by_tag.mapped(rows), Ragged.of_rows(rows[None])])

        def narrowed(_: int, sums: Sparse) -> Sparse:
            return Sparse(sums.starts, sums.columns.copy(), sums.values.astype(np.int32))

        sums = Sparse.joined(
            list(group_sums(self.held, groups, len(self._words), narrowed, pool, only_count=True))
        )
        _, words, counts = sums.part(slice(by_tag.height, sums.height))
        documents = np.bincount(words, counts, len(self._words)).astype(np.int64)
        sums = sums.part(slice(0, by_tag.height)).transposed(len(self._words))
        table = WordTagCounts(self._words, documents, sums, by_tag.height)
        if earlier := self._earlier:
            columns = np.arange(table.width), tags.columns_of(earlier.tags.names)
            table = WordTagCounts.total([table, earlier.word_tags], columns, table.width)
        return table.commonest(PMI_WORDS)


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
    tokens = pmi_tokenizer().encode(list(found))
    plain = [word for at in np.unique(tokens.ids).tolist() if (word := tokens.words[at]) in found]
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
