"""Choose the n-grams to learn, and the words of the table behind `Tagger.words` and `table`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from firth.arrays.ragged import Integers, Sparse
from firth.errors import FirthError
from firth.features.bags import KeyIndex
from firth.features.hashing import Family, Hashes, families_of, word_keys
from firth.features.selection import chosen_keys
from firth.features.store import RowStore
from firth.runtime.workspace import release_freed_memory
from firth.storage import unpack_strings
from firth.tagging import memory
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.pmi.counting import WordTagCounter
from firth.tagging.training.warm_start import WarmStart, keys_of_unused
from firth.tagging.training_set import NGramCounts, TrainingSet
from firth.tagging.word_tags import (
    PMI_WORDS,
    WordTagCounts,
    commonest_words,
    pmi_tokenizer,
    stop_words_among,
)
from firth.text import Tokenizer, tokenize
from firth.text.tokenizer import following

# Numbers and signs are left out, so more words are looked at than are kept.
_CANDIDATES = 5 * PMI_WORDS
MOST_PAIRS = 20_000_000
"""Of a tag and a word that is no stop word. Beyond this many, a random sample is counted."""


def count_features(data: TrainingSet, start: WarmStart) -> tuple[NGramCounts, WordTagCounts]:
    """Both are counted in one pass over the bags, which frees them."""
    release_freed_memory()
    setup, of_unused = data.setup, keys_of_unused(data.tags, data.names)
    fewest = FEWEST_HOLDING if setup.forget_documents else 1
    frequent = data.key_counts.frequent(data.tagged.height, fewest, data.pool)
    keys = chosen_keys(*frequent, np.union1d(start.ngrams.keys, of_unused), setup.vocab_size)
    if not len(keys):
        raise FirthError(
            "No tagged document holds a word to learn from. Check the text field and any "
            "stop words."
        )
    counter = _word_counter(data, start.word_tags, *frequent)
    own_keys, places = np.unique(word_keys(counter.words), return_index=True)
    indexes, counts = (
        (KeyIndex(keys), KeyIndex(own_keys)),
        RowStore(setup.workspace, memory.COUNTS, data.pool),
    )

    def look_up(bags: Sparse) -> list[Sparse]:
        return [index.counts(bags) for index in indexes]

    for chunk, words in data.pool.map(look_up, data.bags.chunks(drain=True)):
        counts.append(chunk)
        counter.add(words.pattern.mapped(places.astype(np.int32)))
    release_freed_memory()
    pairs = np.cumsum((counter.lengths * data.tagged.lengths)[data.order])
    rows = np.sort(data.order[: pairs.searchsorted(MOST_PAIRS) + 1])
    table = counter.table(data.tagged, rows, len(data.tags.names))
    word_tags = table.plus(start.word_tags, data.earlier_columns).commonest(PMI_WORDS)
    return NGramCounts(keys, counts, keys.searchsorted(of_unused)), word_tags


def _word_counter(
    data: TrainingSet, earlier: WordTagCounts, keys: Hashes, documents: Integers
) -> WordTagCounter:
    """For the PMI method's words. `documents` hold each of `keys`."""
    found = _commonest_words(
        (unpack_strings(each.get()) for each in data.spellings), keys, documents
    )
    data.spellings.clear()
    tokenizer, known = data.setup.tokenizer, earlier.stop_words
    words = dict.fromkeys(_plain_words(found, tokenizer) + earlier.words)
    stop_words = dict.fromkeys(stop_words_among(found, tokenizer) + (known.words if known else []))
    others = [word for word in stop_words if word not in words]
    return WordTagCounter(list(words), others, data.setup.workspace, data.pool)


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
        following(pmi_tokenizer(), tokenizer),
        keep_case=tokenizer.keep_case,
        keep_hyphens=tokenizer.keep_hyphens,
        keep_apostrophes=tokenizer.keep_apostrophes,
    )
    tokens = tokenize(of_pmi, list(found))
    plain = [word for at in np.unique(tokens.ids).tolist() if (word := tokens.words[at]) in found]
    chosen = commonest_words(plain, np.array([found[word] for word in plain], np.int64), PMI_WORDS)
    return [plain[at] for at in chosen.tolist()]
