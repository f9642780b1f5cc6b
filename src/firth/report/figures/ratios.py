"""The figure of which of two words each probe belongs to."""

from collections.abc import Iterable

import plotly.graph_objects as go

from firth.counts import Counts
from firth.errors import check_strings, check_type
from firth.report.figures import style
from firth.report.text import AXIS_LETTERS, label
from firth.runtime.printable import counted

_COLOURS = {1: style.BLUE, -1: style.ORANGE, 0: style.GREY}


def probability_ratios(
    counts: Counts, a: str, b: str, probes: Iterable[str] | None = None, *, k: int = 10
) -> go.Figure:
    """Draw `counts.ratios(a, b, probes, k=k)`: log ratios beside differences in probability.

    Each ratio has its 95% interval, and each probe its count in the corpus.
    With no `probes`, it shows the `k` words that best tell `a` from `b`, for each side, if any.
    Returns a Plotly figure. Raises FirthError for a word that `counts` lacks.

    >>> counts = Counts.build(["ice is cold", "steam is hot"], min_count=1)
    >>> probability_ratios(counts, "ice", "steam").layout.title.text
    'Words near ice or near steam'
    """
    check_type("counts", counts, Counts)
    asked = None if probes is None else check_strings("probes", probes)
    sides = counts.ratios(a, b, [a, b])
    ratios = counts.ratios(a, b, asked, k=k)
    title = f"Words near {label(a)} or near {label(b)}"
    if not ratios:
        said = {"text": "The counts are too few<br>to tell these two apart.", "showarrow": False}
        no_axes = {axis: {"visible": False} for axis in ("xaxis", "yaxis")}
        return style.figure(title, [], style.rows_height(0), no_axes | {"annotations": [said]})
    ends = [(ratio.low, ratio.high) for ratio in ratios]
    hovers = [
        f"{label(ratio.word)}: {counted(ratio.count, 'time')} in the corpus<br>"
        f"log ratio {ratio.log_ratio:.2f} ({_end(low)} to {_end(high)})<br>"
        f"difference {ratio.difference:.2g}"
        + ("<br>never near one of the two, so the ratio is an estimate" if ratio.estimated else "")
        for ratio, (low, high) in zip(ratios, ends, strict=True)
    ]
    colours = [_COLOURS[ratio.side] for ratio in ratios]
    logs = style.bars(style.numbers([ratio.log_ratio for ratio in ratios]), hovers, colours)
    logs["marker"]["opacity"] = [0.55 if ratio.estimated else 1 for ratio in ratios]
    # An interval may be open or very long. It runs off the axis, which is scaled to the bars.
    reach = 1.4 * max(1, *(abs(ratio.log_ratio) for ratio in ratios))
    margins = [
        [2 * reach if end is None else abs(end - ratio.log_ratio) for end in own]
        for ratio, own in zip(ratios, ends, strict=True)
    ]
    logs |= style.error_bars(*style.numbers(list(zip(*margins, strict=True))))
    differences = style.bars([ratio.difference for ratio in ratios], hovers, colours)
    names = {
        sign: f"goes with {_with_count(own.word, own.count)}"
        for sign, own in zip((1, -1), sides, strict=True)
    }
    if not all(ratio.side for ratio in ratios):
        names[0] = "unclear"
    keys = [
        {
            "name": name,
            "mode": "markers",
            "x": [None],
            "y": [None],
            "marker": {"color": _COLOURS[sign], "symbol": "square", "size": 11},
        }
        for sign, name in names.items()
    ]
    hidden = {"showlegend": False}
    layout = {
        "xaxis": style.titled("Log ratio")
        | {"domain": [0, 0.47], "nticks": 5, "range": [-reach, reach]},
        "xaxis2": style.titled("Difference")
        | {"domain": [0.53, 1], "anchor": "y", "tickformat": "~%", "nticks": 4},
        "yaxis": style.rows_axis([_with_count(ratio.word, ratio.count) for ratio in ratios]),
        "legend": {"x": 0.5, "xanchor": "center", "itemclick": False, "itemdoubleclick": False},
        "showlegend": True,
        "meta": style.widths((ratio.word for ratio in ratios), 270, 1200),
    }
    return style.figure(
        title,
        [logs | hidden, differences | hidden | {"xaxis": "x2"}, *keys],
        style.rows_height(len(ratios)) + 20,
        layout,
    )


def _with_count(word: str, count: int) -> str:
    return f'{label(word, AXIS_LETTERS)} <span style="color:{style.GREY}">({count:,})</span>'


def _end(end: float | None) -> str:
    return "no bound" if end is None else f"{end:.2f}"
