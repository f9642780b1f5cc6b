"""Plotly figures of taggers, counts and vectors, and the HTML report that gathers them.

Each function but `write_report` returns a `plotly.graph_objects.Figure`. It raises FirthError for
a word or tag that the model lacks, and for a number that is out of range.

Example:
    >>> import firth.report
    >>> posts = [{"text": "green tea", "tags": "drink"}, {"text": "rye loaf", "tags": "food"}] * 9
    >>> tagger = firth.Tagger.train(posts, method="pmi")
    >>> firth.report.tag_accuracy(tagger.evaluate(posts)).data[0].x
    (1.0, 1.0)
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
