"""The data behind the report's search: every tag's names, figures, words and confusions.

It is stored as one list for each property, which compresses far better than a record for each tag.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from firth.labels import Labels, display_names
from firth.report.cards import TagLookup
from firth.report.figures.accuracy import rates
from firth.runtime.printable import printable
from firth.tagging import Tagger
from firth.tagging.evaluation import Evaluation, TagResult
from firth.tagging.word_tags import WordTagCounts

WORDS_FOR, WORDS_AGAINST = 10, 5
_CONFUSIONS = 4


def tag_lookup(tagger: Tagger, result: Evaluation | None, chosen: Sequence[str]) -> TagLookup:
    """The chosen tags come first, then the commonest, then the test's that the tagger lacks."""
    sizes, model = tagger.tags, tagger._model
    ids = list(dict.fromkeys([*chosen, *sizes, *(result.unseen_tags if result else ())]))
    names = display_names(tagger.labels, ids)
    words = dict(zip(model.tags.names, _words_of_tags(model.word_tags), strict=True))
    rows, pmi, together = zip(*(words.get(id, ([], [], [])) for id in ids), strict=True)
    data: dict[str, Any] = {
        "name": [printable(names[id]) for id in ids],
        "aliases": [_aliases(tagger.labels, id, names[id]) for id in ids],
        "documents": [sizes.get(id) for id in ids],
        "vocabulary": list(map(printable, model.word_tags.words)),
        "words": rows,
        "pmi": pmi,
        "together": together,
    }
    caption = "Find any tag by a name or its id, for the words that speak for and against it."
    if result:
        data |= _figures(result, ids) | _confusions(result, ids)
        caption += (
            f" Its figures are from the test, at threshold {result.threshold:g}. A dash means "
            "that there is nothing to measure, as for the precision of a tag that was never "
            "suggested."
        )
    return TagLookup("Look up a tag", caption, data)


def _words_of_tags(table: WordTagCounts) -> Iterator[tuple[list[int], list[float], list[int]]]:
    """For each tag, its words' rows in the table, their PMI and their documents with the tag.

    They are those of `Tagger.words` by evidence, which reads the whole table for each tag.
    """
    by_tag, counts = table.pmi.transposed(table.width), table.counts.transposed(table.width).values
    evidence = table.evidence(by_tag.columns, counts, by_tag.values)
    for column in range(table.width):
        cells = slice(*by_tag.starts[column : column + 2])
        rows, pmi = by_tag.columns[cells], by_tag.values[cells]
        order = np.argsort(-evidence[cells], kind="stable")
        against = pmi[order] < 0
        shown = np.append(order[~against][:WORDS_FOR], order[against][:WORDS_AGAINST][::-1])
        yield rows[shown].tolist(), pmi[shown].round(2).tolist(), counts[cells][shown].tolist()


def _aliases(labels: Labels | None, id: str, name: str) -> list[str]:
    """What else finds the tag: its other names, its notation and its id."""
    others = [*labels.names_of(id), labels.notation_of(id), id] if labels else []
    return [printable(other) for other in dict.fromkeys(others) if other and other != name]


def _figures(result: Evaluation, ids: Sequence[str]) -> dict[str, Any]:
    tested = {row.tag: row for row in result.per_tag}
    rows = [tested.get(id) or TagResult(id, 0, 0, 0, 0, 0) for id in ids]
    percentages = ([None if x is None else round(100 * x, 1) for x in rates(row)] for row in rows)
    return {
        "support": [row.support for row in rows],
        "suggested": [row.suggested for row in rows],
        **dict(zip(("precision", "recall", "f1"), zip(*percentages, strict=True), strict=True)),
    }


def _confusions(result: Evaluation, ids: Sequence[str]) -> dict[str, Any]:
    """Pairs of another tag's place and a number of documents, the commonest first."""
    places = {id: at for at, id in enumerate(ids)}
    got: dict[str, list[tuple[int, int]]] = {id: [] for id in ids}
    given: dict[str, list[tuple[int, int]]] = {id: [] for id in ids}
    for true, suggested, documents in result.confusions:
        if true in places and suggested in places:
            got[true].append((places[suggested], documents))
            given[suggested].append((places[true], documents))
    return {
        "gotInstead": [pairs[:_CONFUSIONS] for pairs in got.values()],
        "givenInstead": [pairs[:_CONFUSIONS] for pairs in given.values()],
    }
