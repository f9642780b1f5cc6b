"""The look that all figures share, in light and dark.

Labels stand at numbered ticks and hover text is written out whole, so Plotly never guesses
an axis's type from a user's words, nor fills a template with them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from firth.report.text import AXIS_LETTERS, label

# Middle tones, which stand out from both backgrounds.
BLUE, ORANGE, GREEN, GREY = "#2f7de1", "#e8751a", "#23a07a", "#868e99"
COLOURS = (BLUE, ORANGE, GREEN, "#d6559f", "#8e6fe0", "#b59a10", "#1fabc7", "#dc4c4c", GREY)
TITLE_HEIGHT = 44
_ROW_HEIGHT = 21
_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, 'Noto Sans', Arial, sans-serif"

Spec = dict[str, Any]
"""A trace, a layout or a part of one, as Plotly takes it."""


def _template(paper: str, ink: str, grid: str, rule: str, scale: Sequence[str]) -> Spec:
    axis = {"gridcolor": grid, "linecolor": rule, "zerolinecolor": rule}
    flat = axis | {"automargin": True, "fixedrange": True, "title": {"standoff": 8}, "ticks": ""}
    # WebGL draws lines thin, and brightens a see-through colour until it is lost on white.
    deep = axis | {"gridcolor": rule, "showbackground": False, "showspikes": False}
    steps = [[at / (len(scale) - 1), colour] for at, colour in enumerate(scale)]
    return {
        "layout": {
            "font": {"family": _FONT, "color": ink},
            "paper_bgcolor": paper,
            "plot_bgcolor": paper,
            "colorway": COLOURS,
            "title": {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}, "font": {"size": 15}},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": paper, "bordercolor": rule, "font": {"color": ink}},
            "modebar": {"bgcolor": paper, "color": GREY, "activecolor": ink},
            "xaxis": flat,
            "yaxis": flat,
            "scene": {"xaxis": deep, "yaxis": deep, "zaxis": deep},
        },
        "data": {
            "heatmap": [{"type": "heatmap", "colorscale": steps}],
            "bar": [{"type": "bar", "error_x": {"color": ink}}],
        },
    }


LIGHT = _template(
    "#ffffff", "#1b2027", "#e9ecf0", "#b9c0ca",
    ("#a84a08", "#eda869", "#f5f6f7", "#86b6e6", "#12478f"),
)  # fmt: skip
DARK = _template(
    "#1a1e24", "#e7eaee", "#303741", "#48525f",
    ("#ffb877", "#a85f22", "#252a33", "#2f6cb5", "#b3d8ff"),
)  # fmt: skip
"""A Plotly template: `figure.update_layout(template=DARK)`."""


def figure(title: str, traces: Iterable[Spec], height: int, layout: Spec) -> go.Figure:
    frame = {
        "template": LIGHT,
        "title": {"text": title},
        "height": height + TITLE_HEIGHT,
        "margin": {"l": 8, "r": 12, "t": 28 + TITLE_HEIGHT, "b": 8},
        "showlegend": False,
    }
    return go.Figure([{"hoverinfo": "text", **trace} for trace in traces], frame | layout)


def titled(text: str) -> Spec:
    return {"title": {"text": text}}


def numbers(values: ArrayLike) -> Any:
    """Nested lists of short decimals, which keep the report small."""
    return np.round(np.asarray(values, np.float64), 4).tolist()


def axis_labels(words: Iterable[str]) -> list[str]:
    return [label(word, AXIS_LETTERS) for word in words]


def rows_axis(labels: Sequence[str]) -> Spec:
    """Rows 0, 1, … from the top down."""
    ends = [max(len(labels), 1) - 0.5, -0.5]
    return _ticks(labels) | {"range": ends, "ticklabelstandoff": 4}


def rows_height(rows: int) -> int:
    return 90 + _ROW_HEIGHT * max(rows, 3)


def bars(values: ArrayLike, hovers: Sequence[str], colours: str | Sequence[str]) -> Spec:
    """One bar for each row of `rows_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(hovers))),
        "width": 0.72,
        "hovertext": hovers,
        "marker": {"color": colours, "line": {"width": 0}},
    }


def error_bars(below: ArrayLike, above: ArrayLike) -> Spec:
    """For `bars`: a line from this far below each value to this far above it."""
    line = {"thickness": 1.2, "width": 0}
    return {"error_x": {"arrayminus": below, "array": above, "symmetric": False, **line}}


def heatmap(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: ArrayLike,
    unit: str,
    limit: float,
) -> go.Figure:
    """Blue above zero and orange below, as far as `limit`."""
    trace = {
        "type": "heatmap",
        "z": numbers(values),
        "zmin": -limit,
        "zmax": limit,
        "xgap": 1,
        "ygap": 1,
        "text": [[f"{label(row)}<br>{label(column)}" for column in columns] for row in rows],
        # What fills a template is not read as one.
        "hovertemplate": f"%{{text}}<br>{unit} %{{z:.2f}}<extra></extra>",
        "colorbar": titled(f"{unit}<br> ")
        | {"thickness": 9, "outlinewidth": 0, "xpad": 4, "lenmode": "pixels", "len": 170},
    }
    layout = {
        # A long first label would otherwise be hidden, for reaching past the left edge.
        "xaxis": _ticks(axis_labels(columns))
        | {"autotickangles": [0, -45, -90], "ticklabeloverflow": "allow"},
        "yaxis": rows_axis(axis_labels(rows)),
        "meta": widths(rows, 70 + 11 * len(columns), 300 + 30 * len(columns)),
    }
    return figure(title, [trace], rows_height(max(len(rows), 8)) + 4 * _longest(columns), layout)


def widths(rows: Iterable[str], least: int, most: int) -> Spec:
    """Pixels beside the rows' labels. With less room, the report scrolls a figure sideways."""
    labels = 6 * _longest(rows)
    return {"widths": [labels + least, labels + most]}


def _longest(words: Iterable[str]) -> int:
    return min(max(map(len, words), default=0), AXIS_LETTERS)


def _ticks(labels: Sequence[str]) -> Spec:
    places = list(range(len(labels)))
    return {"tickvals": places, "ticktext": labels, "showgrid": False, "zeroline": False}
