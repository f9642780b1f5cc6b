"""The table behind `Tagger.words` and `Tagger.table`, with the words of the PMI method."""

from collections.abc import Iterable

import numpy as np

from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.store import RowStore, group_sums
from firth.parallel import Pool
from firth.ragged import Integers, Ragged, Sparse
from firth.storage.workspace import Workspace
from firth.tagging.method import TagSet
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.word_tags import PMI_WORDS, WordTagCounts, commonest_words, pmi_tokenizer

# Numbers, signs and stop words are left out, so more words are looked at than are kept.
_CANDIDATES = 5 * PMI_WORDS


def word_table(
    bags: RowStore,
    spellings: Iterable[list[str]],
    keys: Hashes,
    documents: Integers,
    tagged: Ragged,
    new: int,
    tags: TagSet,
    earlier: LinearModel | None,
    workspace: Workspace,
    pool: Pool,
) -> WordTagCounts:
    """`documents` hold each of `keys`. Only the first `new` rows count: `earlier` has the rest."""
    words = _commonest_plain_words(spellings, keys, documents)
    words = list(dict.fromkeys(words + (earlier.word_tags.words if earlier else [])))
    own_keys, order = np.unique(word_keys(words), return_index=True)
    held = RowStore(workspace, 1 / 16, pool)
    for chunk in pool.map(KeyIndex(own_keys).counts, bags.chunks()):
        held.append(chunk)
    by_tag = Sparse.of_ones(tagged).part(slice(0, new)).transposed(len(tags.names)).pattern
    groups = Ragged.joined([by_tag, Ragged(np.array([0, new]), np.arange(new, dtype=np.int32))])
    runs = group_sums(held, groups, len(order), lambda _, sums: sums, pool, only_count=True)
    sums = Sparse.joined(list(runs)).to_scipy(len(order))
    spelled = [words[at] for at in order.tolist()]
    table = WordTagCounts.of(spelled, sums[[-1]].toarray()[0], sums[:-1].T)
    if earlier:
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
        words = [word for word in batch if word not in found]
        places = index.find(word_keys(words))
        found |= {words[at]: counts[wanted[places[at]]] for at in np.flatnonzero(places >= 0)}
    tokens = pmi_tokenizer().encode(list(found))
    plain = [word for at in np.unique(tokens.ids).tolist() if (word := tokens.words[at]) in found]
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
