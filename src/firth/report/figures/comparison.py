"""Figures of two corpora side by side."""

import plotly.graph_objects as go

from firth.errors import check_type
from firth.report.figures import style
from firth.report.text import label
from firth.runtime.printable import counted
from firth.vectors import Comparison, Shift


def word_shifts(comparison: Comparison) -> go.Figure:
    """Draw a bar for each word whose use differs, with a mark at what chance could give it.

    `comparison` is from `firth.vectors.compare`. Returns a Plotly figure.

    >>> import firth
    >>> one = firth.Vectors(["tea", "chai", "stone"], [[1, 0], [1, 0], [0, 1]])
    >>> other = firth.Vectors(["tea", "chai", "stone"], [[1, 0], [0, 1], [0, 1]])
    >>> word_shifts(firth.vectors.compare(one, other, k=1)).layout.yaxis.ticktext
    ('chai',)
    """
    check_type("comparison", comparison, Comparison)
    shifts = farthest_first(comparison)
    hovers = [_hover(comparison, each) for each in shifts]
    distances = style.bars(style.numbers([each.distance for each in shifts]), hovers, style.BLUE)
    controls = {
        "name": "within reach of chance",
        "mode": "markers",
        "x": [each.control for each in shifts],
        "y": distances["y"],
        "hovertext": hovers,
        "marker": {"symbol": "line-ns", "size": 15, "line": {"width": 3, "color": style.ORANGE}},
    }
    return style.figure(
        "Words that are used differently",
        [distances | {"showlegend": False}, controls],
        style.rows_height(len(shifts)),
        {
            "xaxis": style.titled("Distance between its two uses"),
            "yaxis": style.rows_axis(style.axis_labels(each.word for each in shifts)),
            "showlegend": comparison.standing_out is not None,
        },
    )


def farthest_first(comparison: Comparison) -> list[Shift]:
    """The order that the eye can follow: that of the bars."""
    return sorted(comparison.shifts, key=lambda each: -each.distance)


def commoner_words(comparison: Comparison) -> go.Figure:
    """Draw the log ratio of each word that is commoner on one side, with its bounds.

    `comparison` is from `firth.vectors.compare`. Returns a Plotly figure.

    >>> import firth
    >>> words, matrix = ["tea", "chai", "stone"], [[1, 0], [1, 1], [0, 1]]
    >>> one, other = (firth.Vectors(words, matrix, counts=[n, 900, 900]) for n in (500, 20))
    >>> commoner_words(firth.vectors.compare(one, other)).layout.yaxis.ticktext[0]
    'tea'
    """
    check_type("comparison", comparison, Comparison)
    first, second = (sorted(side, key=lambda each: -each.log_ratio) for side in comparison.commoner)
    traces, row = [], 0
    for name, side, colour in zip(comparison.names, (first, second), style.COLOURS, strict=False):
        hovers = [
            f"{label(each.word)}: {each.counts[0]:,} against {counted(each.counts[1], 'time')}<br>"
            f"log ratio {each.log_ratio:.2f} ({each.low:.2f} to {each.high:.2f})"
            for each in side
        ]
        below = style.numbers([each.log_ratio - each.low for each in side])
        above = style.numbers([each.high - each.log_ratio for each in side])
        traces.append(
            style.bars(style.numbers([each.log_ratio for each in side]), hovers, colour)
            | {"y": list(range(row, row + len(side))), "name": f"commoner in {label(name, 30)}"}
            | style.error_bars(below, above)
        )
        row += len(side)
    # Nothing bounds the far side of a word that one side lacks.
    edge = 1.3 * max((abs(each.log_ratio) for each in first + second), default=1)
    return style.figure(
        "Words that are commoner on one side",
        traces,
        style.rows_height(row),
        {
            "xaxis": style.titled("Log ratio of its shares of the text") | {"range": [-edge, edge]},
            "yaxis": style.rows_axis(style.axis_labels(each.word for each in first + second)),
            "barmode": "overlay",
            "showlegend": True,
        },
    )


def _hover(comparison: Comparison, shift: Shift) -> str:
    sides = zip(comparison.names, shift.neighbours, strict=True)
    lines = [f"{label(name, 30)}: {label(', '.join(near[:4]))}" for name, near in sides]
    return "<br>".join([f"{label(shift.word)}: distance {shift.distance:.2f}", *lines])
