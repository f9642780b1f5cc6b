"""Place the labels and the camera of a map so that words cover as little as they can."""

from collections.abc import Sequence

import numpy as np

from firth.report.projection import Points

# Pixels, chosen by hand: a letter's width, a line's height, a dot's radius; the map's size.
_LETTER, _LINE, _DOT = 7.0, 14.0, 4.0
_WIDTH, _HEIGHT, _PHONE_WIDTH = 820, 440, 300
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


def place_labels(
    shares: Points, letters: Sequence[int], seeds: int
) -> tuple[list[str], list[bool]]:
    """Each label's side, and whether it is clear of the earlier ones. Axes run from 0 to 1."""
    pixels = shares * (_WIDTH, _HEIGHT)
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
