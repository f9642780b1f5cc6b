"""Figures of an evaluation: how often a tagger is right, and where it goes wrong."""

from collections.abc import Iterable
from dataclasses import replace
from math import hypot

import plotly.graph_objects as go

from firth.errors import FirthError, check_int, check_strings, check_type
from firth.labels import display_names
from firth.report.figures import style
from firth.report.text import label, percent
from firth.runtime.printable import counted
from firth.tagging.evaluation import Evaluation, FrequencyResult, TagResult, ThresholdResult
from firth.tagging.naming import id_among

_SHARE = {"range": [-0.03, 1.03], "dtick": 0.2, "tickformat": ".0%", "zeroline": False}
_SCORE = _SHARE | {"tickformat": ".1f"}
_MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_MARKED_THRESHOLDS = (0.1, 0.5, 0.9)
_LEAST_GAP = 0.08  # between two marks, so that their labels stay apart
_HEIGHT = 380
_GUIDE = {"color": style.GREY, "dash": "dot", "width": 1.5}
_DIAGONAL = {"mode": "lines", "x": [0, 1], "y": [0, 1], "line": _GUIDE, "hoverinfo": "skip"}


def precision_recall(evaluation: Evaluation) -> go.Figure:
    """Draw `evaluation`'s precision against recall at each threshold, with the best F1 marked.

    Returns a Plotly figure.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> evaluation = Tagger.train(posts).evaluate(posts)
    >>> precision_recall(evaluation).layout.xaxis.title.text
    'Recall'
    """
    _check(evaluation)
    rows = _answered(evaluation)
    best = [row for row in rows if row.threshold == evaluation["best_threshold"]]
    marked: list[ThresholdResult] = []
    for row in rows:
        apart = all(
            hypot(row.recall - other.recall, row.precision - other.precision) > _LEAST_GAP
            for other in marked
        )
        if round(row.threshold, 6) in _MARKED_THRESHOLDS and apart:
            marked.append(row)

    def points(chosen: list[ThresholdResult]) -> style.Spec:
        return {
            "x": style.numbers([row.recall for row in chosen]),
            "y": style.numbers([row.precision for row in chosen]),
            "hovertext": [_threshold_hover(row) for row in chosen],
        }

    curve = points(rows) | {"mode": "lines", "line": {"color": style.BLUE}, "showlegend": False}
    marks = points(marked) | {
        "name": "Threshold",
        "mode": "markers+text",
        "text": [f"{row.threshold:g}" for row in marked],
        "textposition": "bottom left",
        "marker": {"color": style.BLUE, "size": 7},
        "cliponaxis": False,
    }
    star = points(best) | {
        "name": "".join(f"Best F1: {row.f1:.1%} at {row.threshold:g}" for row in best),
        "mode": "markers",
        "marker": {"color": style.ORANGE, "size": 11, "symbol": "diamond"},
    }
    axes = {"xaxis": _SHARE | style.titled("Recall"), "yaxis": _SHARE | style.titled("Precision")}
    return style.figure(
        "Precision against recall", [curve, marks, star], _HEIGHT, axes | {"showlegend": True}
    )


def acceptance(evaluation: Evaluation) -> go.Figure:
    """Draw the share of `evaluation`'s documents that `apply` accepts, at each precision asked.

    A second line shows the share of the accepted tags that is right. Returns a Plotly figure.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> acceptance(Tagger.train(posts).evaluate(posts)).layout.xaxis.title.text
    'Precision asked for'
    """
    _check(evaluation)
    rows = evaluation.acceptance
    answered = [row for row in rows if row.accepted]
    lines = [
        {
            "name": name,
            "x": style.numbers([row.asked for row in shown]),
            "y": style.numbers([getattr(row, figure) for row in shown]),
            "mode": "lines+markers",
            "line": {"color": colour},
            "hovertext": [
                f"Asked for {row.asked:.0%}<br>{row.accepted:.1%} accepted"
                + f"<br>{row.precision:.1%} of those right" * bool(row.accepted)
                for row in shown
            ],
        }
        for name, figure, shown, colour in (
            ("Documents accepted", "accepted", rows, style.BLUE),
            ("Their tags that are right", "precision", answered, style.ORANGE),
        )
    ]
    promise = _DIAGONAL | {"name": "Asked for"}
    asked = _SHARE | {"range": [0.48, 1.01], "dtick": 0.1} | style.titled("Precision asked for")
    axes = {"xaxis": asked, "yaxis": _SHARE, "showlegend": True}
    return style.figure("What can be accepted unread", [*lines, promise], _HEIGHT, axes)


def threshold_curves(evaluation: Evaluation, tag: str | None = None) -> go.Figure:
    """Draw `evaluation`'s precision, recall and F1 against the threshold, with the best marked.

    Where each document has one tag, `tag` chooses that tag's own curves. Returns a Plotly figure.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> evaluation = Tagger.train(posts).evaluate(posts)
    >>> [line.name for line in threshold_curves(evaluation).data]
    ['Precision', 'Recall', 'F1']
    """
    _check(evaluation)
    if tag is not None:
        evaluation = _of_tag(evaluation, tag)
    rows = _answered(evaluation)
    traces = [
        {
            "name": name,
            "mode": "lines",
            "line": {"dash": "dot" if measure == "f1" else "solid"},
            "x": style.numbers([row.threshold for row in rows]),
            "y": style.numbers([getattr(row, measure) for row in rows]),
            "hovertext": [_threshold_hover(row) for row in rows],
        }
        for measure, name in _MEASURES.items()
    ]
    best = evaluation["best_threshold"]
    mark = {
        "x": best,
        "y": style.numbers(evaluation["best_micro_f1"]),
        "text": f"Best F1, at {best:g}",
        "ax": 0,
        "ayref": "y",
        "ay": 0.03 if evaluation["best_micro_f1"] > 0.2 else 0.6,
        "xanchor": "left" if best < 0.2 else "right" if best > 0.8 else "center",
        "arrowcolor": style.GREY,
        "arrowhead": 6,
        "arrowwidth": 1.5,
    }
    layout = {
        "xaxis": _SCORE | style.titled("Threshold"),
        "yaxis": _SHARE,
        "annotations": [mark] * bool(rows),
        "showlegend": True,
    }
    return style.figure("Precision, recall and F1 by threshold", traces, _HEIGHT, layout)


def calibration(evaluation: Evaluation) -> go.Figure:
    """Draw how often `evaluation`'s suggestions are right, against their score.

    Returns a Plotly figure.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> evaluation = Tagger.train(posts).evaluate(posts)
    >>> [line.name for line in calibration(evaluation).data]
    ['Ideal', 'Measured']
    """
    _check(evaluation)
    bins = evaluation.reliability
    most = max((each.suggestions for each in bins), default=1)
    ideal = _DIAGONAL | {"name": "Ideal"}
    measured = {
        "name": "Measured",
        "mode": "lines+markers",
        "x": style.numbers([each.score for each in bins]),
        "y": style.numbers([each.accuracy for each in bins]),
        "line": {"color": style.BLUE},
        "marker": {
            "size": style.numbers([5 + 15 * (each.suggestions / most) ** 0.5 for each in bins]),
            "opacity": 1,
            "line": {"width": 0},
        },
        "cliponaxis": False,
        "hovertext": [
            f"scores from {each.low:g} to {each.high:g}<br>"
            f"{each.accuracy:.1%} right of {counted(each.suggestions, 'suggestion')}"
            for each in bins
        ],
    }
    layout = {
        "xaxis": _SCORE | style.titled("Score"),
        "yaxis": _SHARE | style.titled("Suggestions that were right"),
        "showlegend": True,
    }
    return style.figure("Calibration of the scores", [ideal, measured], _HEIGHT, layout)


def tag_accuracy(
    evaluation: Evaluation, tags: Iterable[str] | None = None, *, k: int = 20
) -> go.Figure:
    """Draw precision, recall and F1 of `tags`, or of the `k` commonest in `evaluation`.

    Returns a Plotly figure. Raises FirthError for a `k` below 1, or a tag that no test document
    has or was given.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> evaluation = Tagger.train(posts).evaluate(posts)
    >>> tag_accuracy(evaluation).layout.yaxis.ticktext
    ('drink', 'food')
    """
    _check(evaluation)
    check_int("k", k, 1)
    rows = evaluation.per_tag[:k] if tags is None else _results_of(evaluation, tags)
    names = display_names(evaluation.labels, (row.tag for row in rows))
    hovers = [
        f"{label(names[row.tag])}<br>{counted(row.support, 'document')}, "
        f"suggested for {row.suggested:,}<br>{_measures(*rates(row))}"
        for row in rows
    ]
    symbols = ("circle", "square", "diamond")
    traces = [
        {
            "name": name,
            "mode": "markers",
            "x": [share and round(share, 4) for share in (rates(row)[at] for row in rows)],
            "y": list(range(len(rows))),
            "marker": {"size": 8, "symbol": symbol},
            "hovertext": hovers,
        }
        for at, (name, symbol) in enumerate(zip(_MEASURES.values(), symbols, strict=True))
    ]
    layout = {
        "xaxis": _SHARE
        | style.titled(f"At threshold {evaluation.threshold:g}")
        | {"dtick": None, "tickangle": 0},
        "yaxis": style.rows_axis(style.axis_labels(names[row.tag] for row in rows))
        | {"showgrid": True},
        "legend": {"x": 1, "xanchor": "right"},
        "showlegend": True,
    }
    return style.figure("Accuracy of each tag", traces, style.rows_height(len(rows)), layout)


def confusions(evaluation: Evaluation, tag: str | None = None, *, k: int = 12) -> go.Figure:
    """Draw `evaluation`'s `k` commonest wrong first suggestions, overall or for a true `tag`.

    Returns a Plotly figure. Raises FirthError for a `k` below 1, or a tag that no test document
    has or was given.

    >>> from firth import Tagger
    >>> posts = [{"text": "green tea", "tag": "drink"}, {"text": "rye bread", "tag": "food"}] * 5
    >>> evaluation = Tagger.train(posts).evaluate([{"text": "tea", "tag": "food"}])
    >>> confusions(evaluation).layout.yaxis.ticktext
    ('food<br>→ drink',)
    """
    _check(evaluation)
    check_int("k", k, 1)
    rows = evaluation.confusions
    if tag is not None:
        (result,) = _results_of(evaluation, [tag])
        rows = [row for row in rows if row.true == result.tag]
    names = display_names(evaluation.labels, (tag for row in rows[:k] for tag in row[:2]))
    rows = [row._replace(true=names[row.true], suggested=names[row.suggested]) for row in rows[:k]]
    hovers = [
        f"{counted(row.documents, 'document')} of {label(row.true)}<br>"
        f"wrongly got {label(row.suggested)} first"
        for row in rows
    ]
    labels = ["{}<br>→ {}".format(*style.axis_labels(row[:2])) for row in rows]
    sizes = [row.documents for row in rows]
    layout = {
        "xaxis": style.titled("Documents") | {"dtick": 1 if max(sizes, default=0) < 6 else None},
        "yaxis": style.rows_axis(labels),
    }
    return style.figure(
        "True tag → wrong first suggestion" + ("" if rows else ": none"),
        [style.bars(sizes, hovers, style.ORANGE)],
        style.rows_height(len(rows) * 7 // 4),
        layout,
    )


def rates(row: TagResult | FrequencyResult) -> tuple[float | None, float | None, float | None]:
    """Precision, recall and F1. A share of nothing is None, since 0% would read as a failure."""
    precision, recall, f1 = row[-3:]
    return (
        precision if row.suggested else None,
        recall if row.support else None,
        f1 if row.suggested or row.support else None,
    )


def _check(evaluation: Evaluation) -> None:
    check_type("evaluation", evaluation, Evaluation)
    if evaluation.columns:
        raise FirthError("A figure shows one tag column. Give one of `evaluation.columns`.")


def _of_tag(evaluation: Evaluation, tag: str) -> Evaluation:
    """With one tag's thresholds in the place of those over all tags."""
    (result,) = _results_of(evaluation, [tag])
    if not (rows := evaluation.thresholds_by_tag.get(result.tag)):
        raise FirthError(f"{tag!r} has no curve of its own. See evaluation.thresholds_by_tag.")
    best = max(rows, key=lambda row: row.f1)
    marks = {"best_threshold": best.threshold, "best_micro_f1": best.f1}
    return replace(evaluation, thresholds=rows, metrics=evaluation.metrics | marks)


def _answered(evaluation: Evaluation) -> list[ThresholdResult]:
    """Where no right tag reaches a threshold, precision says nothing."""
    return [row for row in evaluation.thresholds if row.recall]


def _results_of(evaluation: Evaluation, tags: Iterable[str]) -> list[TagResult]:
    results = {row.tag: row for row in evaluation.per_tag}
    try:
        typed = check_strings("tags", tags)
        return [results[id_among(results, evaluation.labels, tag) or tag] for tag in typed]
    except KeyError as error:
        raise FirthError(
            f"No test document has the tag {error} or was given it. See evaluation.per_tag."
        ) from None


def _threshold_hover(row: ThresholdResult) -> str:
    return f"threshold {row.threshold:g}<br>{_measures(row.precision, row.recall, row.f1)}"


def _measures(*shares: float | None) -> str:
    return "precision {}<br>recall {}<br>F1 {}".format(*map(percent, shares))
