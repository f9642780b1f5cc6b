"""A map of the documents of a tagger that `discover` made."""

from collections import defaultdict
from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from firth.labels.themes import Themes
from firth.report.figures import style
from firth.report.figures.projection import project
from firth.report.text import label

_HEIGHT, _NAME_LETTERS = 640, 45
_HUES = style.COLOURS[:-1]  # grey is for no theme
_AXIS = {"visible": False, "fixedrange": False}


def theme_map(themes: Themes) -> go.Figure:
    """A group has one colour. Where there are no groups, a theme has."""
    vectors, of_points, captions = themes.sample
    [points] = project(vectors[None].astype(np.float32), "tsne", 2)
    rest = "no new theme" if themes.are_new else "no theme"
    names = [*(theme.name for theme in themes.listed), rest]

    def dots(rows: list[int], key: str, colour: str) -> style.Spec:
        x, y = style.numbers(points[rows].T)
        hovers = [f"<b>{label(names[of_points[at]])}</b><br>{label(captions[at])}" for at in rows]
        marker, [name] = {"color": colour, "size": 6, "opacity": 0.5}, style.axis_labels([key])
        look = {"mode": "markers", "marker": marker, "name": name, "legendgroup": name}
        return look | {"x": x, "y": y, "hovertext": hovers}

    def centre(theme: int) -> int:
        """A theme may lie in several places, so its name stands at its most central document."""
        own = np.flatnonzero(of_points == theme)
        return int(own[np.linalg.norm(points[own, None] - points[own], axis=2).sum(1).argmin()])

    groups = defaultdict[str, list[int]](list)
    for at in np.unique(of_points[of_points >= 0]).tolist():
        groups[themes.listed[at].group or names[at]].append(at)
    traces, labels = [dots(np.flatnonzero(of_points < 0).tolist(), rest, style.GREY)], []
    for (key, members), colour in zip(groups.items(), cycle(_HUES)):
        traces.append(dots(np.flatnonzero(np.isin(of_points, members)).tolist(), key, colour))
        # The report hides the later of any `customdata` that overlap: here, the smaller themes.
        texts = [label(names[at], _NAME_LETTERS) for at in members]
        named = {"mode": "markers+text", "text": texts, "customdata": texts, "showlegend": False}
        labels.append(dots(list(map(centre, members)), key, colour) | named)
    layout = {"xaxis": _AXIS, "yaxis": _AXIS, "showlegend": True}
    return style.figure("The documents, by theme", traces + labels, _HEIGHT, layout)
