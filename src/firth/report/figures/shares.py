"""Figures of tags' shares, with their intervals."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from firth.report.figures import style
from firth.report.text import label, percent
from firth.tagging import Share

_MOST_TICKS = 12


def share_bars(title: str, shares: Sequence[Share], names: Sequence[str]) -> go.Figure:
    """A bar for each share, which is orange if it is a change beyond chance."""
    trace = style.bars(_values(shares), list(map(_hover, shares)), _colours(shares))
    if shares and shares[0].low is not None:
        trace |= style.error_bars(*_margins(shares))
    layout = {"xaxis": _share_axis(), "yaxis": style.rows_axis(style.axis_labels(names))}
    return style.figure(title, [trace], style.rows_height(len(shares)), layout)


def share_line(title: str, shares: Sequence[Share]) -> go.Figure:
    """One tag in groups that have an order."""
    trace: style.Spec = {
        "mode": "lines+markers",
        "x": list(range(len(shares))),
        "y": _values(shares),
        "hovertext": list(map(_hover, shares)),
        "line": {"color": style.BLUE},
        "marker": {"color": _colours(shares), "size": [12 if s.change else 7 for s in shares]},
    }
    if shares[0].low is not None:
        bars = style.error_bars(*_margins(shares))["error_x"]
        trace["error_y"] = bars | {"color": style.GREY, "width": 3}
    ticks = range(0, len(shares), -(-len(shares) // _MOST_TICKS))
    names = style.axis_labels(shares[at].group or "" for at in ticks)
    axis = {"tickvals": list(ticks), "ticktext": names, "showgrid": False, "zeroline": False}
    return style.figure(title, [trace], 380, {"xaxis": axis, "yaxis": _share_axis()})


def _values(shares: Sequence[Share]) -> list[float]:
    return list(style.numbers([each.share for each in shares]))


def _margins(shares: Sequence[Share]) -> list[list[float]]:
    low, share, high = np.array([(each.low, each.share, each.high) for each in shares]).T
    return list(style.numbers([share - low, high - share]))


def _colours(shares: Sequence[Share]) -> list[str]:
    return [style.ORANGE if each.change else style.BLUE for each in shares]


def _share_axis() -> style.Spec:
    return style.titled("Share of the rows") | {"tickformat": "~%", "rangemode": "tozero"}


def _hover(each: Share) -> str:
    lines = [label(name) for name in (each.label, each.group) if name]
    lines.append(f"{percent(each.share)}: about {each.count:,} of {each.rows:,} rows")
    if each.low is not None:
        lines.append(
            f"from {percent(each.low)} to {percent(each.high)}, with {each.checked:,} checked"
        )
    return "<br>".join(lines)
