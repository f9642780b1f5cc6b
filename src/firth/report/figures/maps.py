"""Draw seed words and their neighbours as points, coloured by seed, with legible labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import plotly.graph_objects as go

from firth.report.figures import style
from firth.report.figures.projection import METHODS, Points
from firth.report.text import AXIS_LETTERS, label
from firth.vectors import Vectors

_HEIGHT = 520
_SYMBOLS = ("circle", "square", "diamond")
# Pixels, chosen by hand: a letter's width, a line's height, a dot's radius; the map's size.
_LETTER, _LINE, _DOT = 7.0, 14.0, 4.0
_WIDTH, _PLOT_HEIGHT, _PHONE_WIDTH = 820, 440, 300
_DISTANCE = 1.9  # of the camera
_SIDES = {
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top center": (0, 1),
    "bottom center": (0, -1),
    "top right": (1, 1),
    "top left": (-1, 1),
    "bottom right": (1, -1),
    "bottom left": (-1, -1),
}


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


def place_labels(
    shares: Points, letters: Sequence[int], seeds: int
) -> tuple[list[str], list[bool]]:
    """Each label's side, and whether it is clear of the earlier ones. Axes run from 0 to 1."""
    pixels = shares * (_WIDTH, _PLOT_HEIGHT)
    directions = np.array(list(_SIDES.values()))
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    sides, clear = [], []
    for at, (point, length) in enumerate(zip(pixels, letters, strict=True)):
        half = np.array([length * _LETTER, _LINE]) / 2
        options = point + directions * (half + _DOT + 1)
        labels_hit = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        dots_hit = (np.abs(options[:, None] - pixels) < half + _DOT).all(axis=2).sum(axis=1)
        # A seed's label must fit on a phone too.
        width = _PHONE_WIDTH if at < seeds else _WIDTH
        from_middle = (shares[at, 0] - 0.5) * width + options[:, 0] - point[0]
        outside = np.abs(from_middle) + half[0] > width / 2
        # Among free sides, the one that faces away from the crowd leaves most room for others.
        crowd = np.exp(-np.linalg.norm(options[:, None] - pixels, axis=2) / 30).mean(axis=1)
        best = int((20 * outside + 10 * labels_hit + dots_hit + crowd).argmin())
        sides.append(list(_SIDES)[best])
        clear.append(not labels_hit[best] and dots_hit[best] < 2)
        if clear[-1]:
            centres, halves = np.vstack([centres, options[best]]), np.vstack([halves, half])
    return sides, clear


def clearest_view(seeds: Points) -> Points:
    """The place, a little above a unit cube, from which the seeds' labels lie farthest apart."""

    def nearest_pair(angle: float) -> float:
        right = np.array([-np.sin(angle), np.cos(angle), 0])
        up = np.cross(_eye(angle) / _DISTANCE, right)
        # A label is wide, so a gap above it counts for more than one beside it.
        seen = np.column_stack([seeds @ right, 2 * seeds @ up])
        gaps = np.linalg.norm(seen[:, None] - seen, axis=2)
        return float(gaps[np.triu_indices(len(seeds), 1)].min(initial=np.inf))

    oblique = [quarter + turn for quarter in range(0, 360, 90) for turn in range(15, 76, 10)]
    return _eye(max(np.radians(oblique), key=nearest_pair))


def _eye(angle: float) -> Points:
    eye: Points = np.array([np.cos(angle), np.sin(angle), 0.35])
    return eye * (_DISTANCE / float(np.linalg.norm(eye)))
