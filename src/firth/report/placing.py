"""Put each word on the side of its point where it covers nothing."""

from collections.abc import Sequence

import numpy as np

from firth.report.projection import Points

_LETTER, _LINE, _DOT = 7.0, 14.0, 4.0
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
    pixels: Points, letters: Sequence[int], width: float
) -> tuple[list[str], list[bool]]:
    """Each label's side, and whether it is clear of the earlier labels, which come first."""
    directions = np.array(list(_SIDES.values()))
    centres, halves = np.empty((0, 2)), np.empty((0, 2))
    sides, clear = [], []
    for point, length in zip(pixels, letters, strict=True):
        half = np.array([length * _LETTER, _LINE]) / 2
        options = point + directions * (half + _DOT + 1)
        labels_hit = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        dots_hit = (np.abs(options[:, None] - pixels) < half + _DOT / 2).all(axis=2).sum(axis=1)
        outside = np.abs(options[:, 0] - width / 2) + half[0] > width / 2
        # Among free sides, the one that faces away from the crowd leaves most room for others.
        crowd = np.exp(-np.linalg.norm(options[:, None] - pixels, axis=2) / 30).mean(axis=1)
        best = int((20 * outside + 10 * labels_hit + dots_hit + crowd).argmin())
        sides.append(list(_SIDES)[best])
        clear.append(not labels_hit[best] and dots_hit[best] < 2)
        if clear[-1]:
            centres, halves = np.vstack([centres, options[best]]), np.vstack([halves, half])
    return sides, clear
