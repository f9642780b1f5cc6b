"""The figure of a word over the years, or over other groups."""

import numpy as np
import plotly.graph_objects as go

from firth.errors import FirthError, check_type
from firth.report.figures import style
from firth.report.text import label
from firth.vectors import Change, Trend, TrendPoint
from firth.vectors.comparison.trends.results import rate

_MOST_TICKS, MOST_GROUPS = 12, 40
_THIN = 0.1  # of a usual period's text: with less, the first and last ones are not drawn
_BAND = "rgba(47, 125, 225, 0.15)"


def word_trend(trend: Trend, word: str | None = None) -> go.Figure:
    """Draw a word's frequency in each group, and under it how far its use is from the others'.

    `trend` is from `firth.vectors.trend`, and `word` is one of its `words`; by default the first.
    Returns a Plotly figure.

    >>> import firth
    >>> rows = [{"text": f"pour the tea into cup{n}", "year": 2030} for n in range(40)]
    >>> rows += [{"text": f"pour the chai into cup{n}", "year": 2031} for n in range(40)]
    >>> word_trend(firth.vectors.trend(rows, "chai", by="year")).data[0].y
    (0.0, 200000.0)
    """
    check_type("trend", trend, Trend)
    word = next(iter(trend.words), "") if word is None else word
    if word not in trend.words:
        raise FirthError(f"The trend doesn't follow {word!r}. Give one of its `words`.")
    drawn, changes = drawn_groups(trend), [each for each in trend.changes if each.word == word]
    points = [each for each in trend.points if each.word == word and each.group in drawn]
    if not trend.is_ordered and len(points) > MOST_GROUPS:  # more could not be labelled
        named = {group for each in changes for group in each.groups}
        points.sort(key=lambda each: (each.group not in named, -each.low))
        points = points[:MOST_GROUPS]
        drawn = [each.group for each in points]
    places, hovers = list(range(len(points))), list(map(_hover, points))
    low, rates, high = np.array([(each.low, each.per_million, each.high) for each in points]).T
    traces: list[style.Spec] = [
        {
            "mode": "lines+markers" if trend.is_ordered else "markers",
            "x": places,
            "y": style.numbers(rates),
            "hovertext": hovers,
            "marker": {"color": style.BLUE},
            "showlegend": False,
        }
    ]
    if trend.is_ordered:
        traces.append(_band(places, style.numbers(low), style.numbers(high)))
    else:
        margins = style.numbers([rates - low, high - rates])
        traces[0]["error_y"] = style.error_bars(*margins)["error_x"]
    step = -(-len(points) // (_MOST_TICKS if trend.is_ordered else MOST_GROUPS))
    ticks = {"tickvals": places[::step], "ticktext": style.axis_labels(drawn[::step])}
    # A small group's interval would flatten all the rest, so it may go on beyond the edge.
    top = 1.05 * min(high.max(), max(2 * rates.max(), np.median(high)))
    layout: style.Spec = {
        "xaxis": ticks | {"range": [-0.5, len(points) - 0.5], "showgrid": False, "zeroline": False},
        "yaxis": style.titled("Per million words") | {"range": [-0.03 * top, top]},
    }
    traces += [_levels(each, drawn) for each in changes if each.kind in ("rose", "fell")]
    layout["showlegend"] = True
    if any(each.distance is not None for each in points):
        traces += _distances(points, hovers)
        layout["xaxis"]["anchor"], layout["yaxis"]["domain"] = "y2", [0.42, 1]
        layout["yaxis2"] = style.titled("Distance in use") | {
            "domain": [0, 0.35],
            "fixedrange": True,
        }
    for change in changes:
        if (
            change.kind == "shifted"
            and trend.is_ordered
            and change.groups[-1] == [*trend.tokens][-1]
        ):
            traces.append(_shift(change, drawn, top))
    return style.figure(label(word), traces, 480, layout)


def drawn_groups(trend: Trend) -> list[str]:
    """All categories; and of many periods, all but the thin ones at either end."""
    names, sizes = list(trend.tokens), np.array([*trend.tokens.values()])
    if not trend.is_ordered or len(names) <= MOST_GROUPS:
        return names
    usual = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
    first, last = np.flatnonzero(sizes >= _THIN * usual)[[0, -1]]
    return names[first : last + 1] if first < last else names


def _turn(change: Change, drawn: list[str]) -> float:
    """Where the later groups start."""
    return sum(name not in change.groups for name in drawn) - 0.5


def _levels(change: Change, drawn: list[str]) -> style.Spec:
    turn = _turn(change, drawn)
    return {
        "name": f"it {change.kind}",
        "mode": "lines",
        "x": [-0.5, turn, turn, len(drawn) - 0.5],
        "y": style.numbers(np.repeat(change.per_million, 2)),
        "line": {"color": style.GREY, "dash": "dash", "width": 1.5},
        "hoverinfo": "skip",
    }


def _shift(change: Change, drawn: list[str], top: float) -> style.Spec:
    before, after = (label("/".join(near[:2]), 30) for near in change.neighbours)
    return {
        "name": f"its use shifted: {before} → {after}",
        "mode": "lines",
        "x": [_turn(change, drawn)] * 2,
        "y": [0, top],
        "line": {"color": style.GREEN, "dash": "dot"},
        "hoverinfo": "skip",
    }


def _band(places: list[int], low: list[float], high: list[float]) -> style.Spec:
    return {
        "mode": "none",
        "x": places + places[::-1],
        "y": high + low[::-1],
        "fill": "toself",
        "fillcolor": _BAND,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _distances(points: list[TrendPoint], hovers: list[str]) -> list[style.Spec]:
    shared = {"x": list(range(len(points))), "yaxis": "y2", "hovertext": hovers}
    distances, controls = (
        [getattr(each, name) for each in points] for name in ("distance", "control")
    )
    is_beyond = [(each.distance or 0) > (each.control or 0) for each in points]
    bars = {
        "type": "bar",
        "y": distances,
        "marker": {"color": [style.BLUE if each else style.GREY for each in is_beyond]},
        "showlegend": False,
    }
    marks = {
        "name": "as far as shuffled groups reach",
        "mode": "markers",
        "y": controls,
        "marker": {"symbol": "line-ew", "size": 13, "line": {"width": 3, "color": style.ORANGE}},
    }
    return [shared | bars, shared | marks]


def _hover(point: TrendPoint) -> str:
    rates = f"{rate(point.per_million)} per million ({rate(point.low)} to {rate(point.high)})"
    lines = [f"{label(point.group)}: {point.count:,} in all", rates]
    lines += [
        f"{label(each.word)} {each.cosine:.2f} ({each.low:.2f} to {each.high:.2f})"
        for each in point.neighbours
    ]
    return "<br>".join(lines)
