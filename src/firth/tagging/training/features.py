"""Choose the n-grams to learn, and count them in each document."""

from collections.abc import Callable

import numpy as np

from firth.arrays.ragged import Sparse
from firth.errors import FirthError
from firth.features.bags import KeyIndex
from firth.features.selection import chosen_keys
from firth.features.store import Chunk, RowStore
from firth.runtime.workspace import release_freed_memory
from firth.tagging import memory
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.training.warm_start import WarmStart, keys_of_unused
from firth.tagging.training.word_table import Candidates, WordTable
from firth.tagging.training_set import NGramCounts, TrainingSet
from firth.tagging.word_tags import WordTagCounts


def count_features(
    data: TrainingSet, start: WarmStart
) -> tuple[NGramCounts, Callable[[], WordTagCounts]]:
    """This frees the bags. It also starts the table of words, and gives what waits for that."""
    release_freed_memory()
    setup, of_unused = data.setup, keys_of_unused(data.tags, data.names)
    fewest = FEWEST_HOLDING if setup.forget_documents else 1
    frequent = data.key_counts.frequent(data.tagged.height, fewest)
    keys = chosen_keys(*frequent, np.union1d(start.ngrams.keys, of_unused), setup.vocab_size)
    if not len(keys):
        raise FirthError(
            "No tagged document holds a word to learn from. Check the text field and any "
            "stop words."
        )
    candidates = Candidates.of(*frequent, start.word_tags)
    counts, words = (
        RowStore(setup.workspace, share, data.executor)
        for share in (memory.COUNTS, memory.WORD_TABLE)
    )
    lookups = (KeyIndex(keys), counts.keep), (candidates.lookup, words.keep)

    def look_up(_: int, bags: Sparse) -> list[Chunk]:
        return [keep(index.counts(bags)) for index, keep in lookups]

    for own_counts, own_words in data.bags.each(look_up, drain=True):
        counts.add(own_counts)
        words.add(own_words)
    release_freed_memory()
    table = WordTable(
        candidates=candidates,
        held=words,
        spellings=data.spellings.copy(),
        tagged=data.tagged,
        tags=len(data.tags.names),
        order=data.order,
        earlier=start.word_tags,
        earlier_columns=data.earlier_columns,
        tokenizer=setup.tokenizer,
        workspace=setup.workspace,
        executor=data.executor,
    )
    data.spellings.clear()
    word_tags = data.executor.start(table.counted)
    return NGramCounts(keys, counts, keys.searchsorted(of_unused)), word_tags
