"""Figures of the words that go with a tagger's tags."""

from collections.abc import Iterable

import numpy as np
import plotly.graph_objects as go

from firth.errors import check_strings, check_type
from firth.labels import display_names
from firth.report.figures import choosing, style
from firth.report.text import label
from firth.runtime.printable import counted
from firth.tagging import Tagger


def tag_words(tagger: Tagger, tag: str, *, k: int = 10) -> go.Figure:
    """Draw the PMI of the `k` words with the most evidence for `tag`, and the `k` against it.

    Returns a Plotly figure. Raises FirthError for a tag that `tagger` lacks.

    >>> tagger = Tagger.train([{"text": "tea", "tag": "drink"}, {"text": "rye", "tag": "food"}])
    >>> tag_words(tagger, "drink").layout.yaxis.ticktext
    ('tea',)
    """
    check_type("tagger", tagger, Tagger)
    tag = tagger.id_of(tag)
    name = display_names(tagger.labels, [tag])[tag]
    words = tagger.words(tag, k=k)
    words += reversed(tagger.words(tag, k=k, negative=True))
    hovers = [
        f"{label(word)}<br>PMI {pmi:.2f}<br>in {counted(documents, 'document')} of this tag"
        for word, pmi, documents in words
    ]
    colours = [style.ORANGE if word.pmi < 0 else style.BLUE for word in words]
    return style.figure(
        f"Words for and against {label(name)}",
        [style.bars(style.numbers([word.pmi for word in words]), hovers, colours)],
        style.rows_height(len(words)),
        {
            "xaxis": style.titled("PMI with the tag"),
            "yaxis": style.rows_axis(style.axis_labels(word.word for word in words)),
        },
    )


def pmi_heatmap(
    tagger: Tagger, words: Iterable[str] | None = None, tags: Iterable[str] | None = None
) -> go.Figure:
    """Draw the PMI of `words` with `tags`. Whichever is left out is chosen to suit the other.

    Returns a Plotly figure. Raises FirthError for a word or tag that `tagger` lacks.

    >>> tagger = Tagger.train([{"text": "tea", "tag": "drink"}, {"text": "rye", "tag": "food"}])
    >>> pmi_heatmap(tagger, ["tea"], ["drink", "food"]).data[0].z
    ([0.6931, 0.0],)
    """
    check_type("tagger", tagger, Tagger)
    rows = None if words is None else check_strings("words", words)
    if tags is not None:
        columns = list(dict.fromkeys(map(tagger.id_of, check_strings("tags", tags))))
    else:
        columns = choosing.tags_of_words(tagger, rows) if rows else choosing.common_tags(tagger)
    rows = rows or choosing.telling_words(tagger, columns)
    values = [[table[tag] for tag in columns] for table in map(tagger.table, rows)]
    # One rare word far below zero must not wash out the other colours.
    limit = max(np.max(values, initial=0), 0.8 * np.abs(values).max(initial=0)) or 1
    names = list(display_names(tagger.labels, columns).values())
    return style.heatmap("PMI of words with tags", rows, names, values, "PMI", float(limit))
