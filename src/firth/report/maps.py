"""Draw seed words and their neighbours as points, coloured by seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import plotly.graph_objects as go

from firth.report import style
from firth.report.placing import clearest_view, place_labels
from firth.report.projection import METHODS, Points
from firth.report.text import AXIS_LETTERS, label
from firth.vectors import Vectors

_HEIGHT = 520
_SYMBOLS = ("circle", "square", "diamond")


@dataclass(frozen=True)
class Neighbourhoods:
    """`words` starts with the seeds, and `seed_of` has the place of each word's seed."""

    words: list[str]
    seed_of: list[int]

    @classmethod
    def of(cls, vectors: Vectors, seeds: Sequence[str], others: Sequence[str]) -> Self:
        """Each of the others joins the seed that it is nearest to. Zeros are near to none."""
        others = [word for word in dict.fromkeys(others) if word not in seeds]
        learned = [vectors[seed].any() for seed in seeds]
        nearest = np.where(learned, vectors.cosines(others, seeds), -2).argmax(axis=1).tolist()
        return cls([*seeds, *others], [*range(len(seeds)), *nearest])

    @property
    def members(self) -> list[list[int]]:
        """For each seed, its own place and those of its neighbours."""
        return [
            [at for at, own in enumerate(self.seed_of) if own == seed]
            for seed in range(max(self.seed_of) + 1)
        ]

    @property
    def grouped(self) -> list[str]:
        """Each seed, followed by its neighbours."""
        return [self.words[at] for members in self.members for at in members]


def map_figure(title: str, groups: Neighbourhoods, frames: Points, method: str) -> go.Figure:
    """The last of the frames, on axes that hold them all."""
    low, high = frames.min(axis=(0, 1)), frames.max(axis=(0, 1))
    # An axis with next to nothing on it must not be stretched to fill the figure.
    span = np.maximum(high - low, max((high - low).max() / 4, 1e-3))
    low, high = (low + high) / 2 - 0.6 * span, (low + high) / 2 + 0.6 * span
    axes = {
        f"{name}axis": {"range": style.numbers([low[at], high[at]]), "showticklabels": False}
        | style.titled(f"{METHODS[method]} {at + 1}")
        | {"zeroline": False}
        for at, name in enumerate("xyz"[: len(span)])
    }
    shares = (frames[-1] - low) / (high - low)
    layout: style.Spec
    if len(span) == 2:
        letters = [min(len(word), AXIS_LETTERS) + 1 for word in groups.words]
        sides, named = place_labels(shares, letters, len(groups.members))
        layout = {name: axis | {"fixedrange": False} for name, axis in axes.items()}
    else:
        sides, named = ["top center"] * len(groups.words), [False] * len(groups.words)
        eye = clearest_view(shares[: len(groups.members)])
        camera = {"eye": dict(zip("xyz", style.numbers(eye), strict=True)), "center": {"z": -0.15}}
        layout = {"scene": axes | {"aspectmode": "cube", "camera": camera}}
    looks = _looks(groups, sides, named, flat=len(span) == 2)
    traces = [look | at for look, at in zip(looks, positions(groups, frames[-1]), strict=True)]
    return style.figure(title, traces, _HEIGHT, layout | {"showlegend": True})


def positions(groups: Neighbourhoods, points: Points) -> list[style.Spec]:
    """The part of each trace that moves: all the spokes, then all the groups' points."""
    kind = "scatter" if points.shape[1] == 2 else "scatter3d"
    spokes = [[at for word in members for at in (members[0], word)] for members in groups.members]
    return [
        {"type": kind, **dict(zip("xyz", style.numbers(points[rows].T), strict=False))}
        for rows in (*spokes, *groups.members)
    ]


def _looks(
    groups: Neighbourhoods, sides: list[str], named: list[bool], *, flat: bool
) -> list[style.Spec]:
    spokes, dots = [], []
    for seed, members in enumerate(groups.members):
        turn, hue = divmod(seed, len(style.COLOURS))
        colour, seed_word = style.COLOURS[hue], groups.words[seed]
        names = style.axis_labels(groups.words[at] for at in members)
        spokes.append(
            {
                "mode": "lines",
                "line": {"color": colour, "width": 1 if flat else 2},
                "opacity": 0.25,
                "hoverinfo": "skip",
                "legendgroup": str(seed),
                "showlegend": False,
            }
        )
        near = [f"{label(groups.words[at])}<br>near {label(seed_word)}" for at in members[1:]]
        texts = [f"<b>{names[0]}</b>", *names[1:]]
        dots.append(
            {
                "name": names[0],
                "legendgroup": str(seed),
                "mode": "markers+text",
                "text": [
                    text if named[at] or at == seed else ""
                    for at, text in zip(members, texts, strict=True)
                ],
                # The report measures the labels as drawn, so it starts from them all.
                "customdata": texts,
                "textposition": [sides[at] for at in members],
                "hovertext": [label(seed_word), *near],
                "marker": {
                    "color": colour,
                    "symbol": _SYMBOLS[turn % len(_SYMBOLS)],
                    "size": [12, *[7] * len(near)] if flat else [14, *[7] * len(near)],
                    "opacity": 1 if flat else 0.85,
                    "line": {"width": 0},
                },
            }
        )
    return [*spokes, *dots]
