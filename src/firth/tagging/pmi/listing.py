"""List the words of a tag, or the tags of a word, from any model's table of PMI."""

from typing import NamedTuple

import numpy as np

from firth.tagging.method import Model
from firth.tagging.naming import PmiWords
from firth.tagging.options import WordRank


class WordPmi(NamedTuple):
    """A word's PMI with a tag, and how many of the tag's documents hold it."""

    word: str
    pmi: float
    documents: int


class TagPmi(NamedTuple):
    """A tag's PMI with a word, and how many of the tag's documents hold the word."""

    tag: str
    pmi: float
    documents: int


def words_of(model: Model, id: str, k: int, negative: bool, rank: WordRank) -> list[WordPmi]:
    tags, table = model.tags, model.word_tags
    column = tags.index[id]
    if not tags.counts[column]:
        return []
    pmi, together = table.of_tag(column)
    if rank == "evidence":
        rows = table.by_evidence(column, negative)
    else:
        # Words that only this tag has all share one PMI, so the commoner ones go first.
        rows = np.lexsort((-table.word_documents, np.round(pmi, 12) * (1 if negative else -1)))
    return [WordPmi(table.words[row], float(pmi[row]), int(together[row])) for row in rows[:k]]


def cells_of(
    model: Model, words: PmiWords, word: str, rank: WordRank
) -> list[tuple[float, int, float]]:
    """For each tag: its PMI with the word, the documents that have both, and what to rank it by."""
    pmi, together, documents = words.tags_of(word)
    table = model.word_tags
    order = pmi if rank == "pmi" else table.lowest_pmi(pmi, together, documents)
    return list(zip(pmi.tolist(), together.tolist(), order.tolist(), strict=True))
