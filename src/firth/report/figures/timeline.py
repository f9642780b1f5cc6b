"""Figures of vectors during training, with a slider over the epochs."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from firth.arrays.dense import Floats, unit_rows
from firth.errors import FirthError, check_type
from firth.report.figures import style
from firth.report.figures.maps import Neighbourhoods, map_figure, positions
from firth.report.figures.projection import METHODS, Projection, check_projection, project
from firth.runtime.blas import one_blas_thread
from firth.vectors import Vectors

MOST_FRAMES = 60
_HEATMAP_WORDS = 18
SLIDER_HEIGHT = 80
_MILLISECONDS = 350


def cosine_timeline(vectors: Vectors) -> go.Figure:
    """Draw `cosine_heatmap` epoch by epoch, as a Plotly figure with a slider.

    Raises FirthError unless `vectors` were trained with `watch`.

    >>> len(cosine_timeline(Vectors.train(["hot tea"] * 9, epochs=3, watch=["tea"])).frames)
    3
    """
    check_type("vectors", vectors, Vectors)
    groups, epochs, frames = _watched(vectors)
    each = max(1, _HEATMAP_WORDS // len(groups.members))
    rows = [at for members in groups.members for at in members[:each]]
    words = [groups.words[at] for at in rows]
    units = np.array([unit_rows(frame[rows]) for frame in frames], np.float64)
    cosines = np.einsum("fid,fjd->fij", units, units)
    figure = style.heatmap(f"Cosines {_stage(vectors)}", words, words, cosines[-1], "cosine", 1)
    changes = [[{"type": "heatmap", "z": style.numbers(table)}] for table in cosines]
    return _animated(figure, epochs, changes, glides=False)


def map_timeline(
    vectors: Vectors, *, method: Projection = "pca", dimensions: Literal[2, 3] = 2
) -> go.Figure:
    """Draw the watched words and their neighbours epoch by epoch, as a Plotly figure with a slider.

    `method` and `dimensions` are as in `word_map`. Raises FirthError unless `vectors` were
    trained with `watch`.

    >>> len(map_timeline(Vectors.train(["hot tea"] * 9, epochs=3, watch=["tea"])).frames)
    3
    """
    check_type("vectors", vectors, Vectors)
    check_projection(method, dimensions)
    groups, epochs, frames = _watched(vectors)
    points = project(frames, method, dimensions)
    figure = map_figure(f"Words {_stage(vectors)}, by {METHODS[method]}", groups, points, method)
    changes = [positions(groups, frame) for frame in points]
    return _animated(figure, epochs, changes, glides=dimensions == 2)


def has_timeline(vectors: Vectors) -> bool:
    return vectors.snapshots is not None and vectors.snapshots.matrices.size > 0


def is_blended(vectors: Vectors) -> bool:
    """Whether the saved vectors went through one more step after the last epoch."""
    return vectors.settings.get("method") == "blend"


def _stage(vectors: Vectors) -> str:
    return "before blending" if is_blended(vectors) else "during training"


def _watched(vectors: Vectors) -> tuple[Neighbourhoods, list[int], Floats]:
    """The words, the epochs to show, and the words' vectors in each of those."""
    if vectors.snapshots is None or not has_timeline(vectors):
        raise FirthError("These vectors hold no snapshots. Train them with --watch and some words.")
    words, matrices = vectors.snapshots.words, vectors.snapshots.matrices
    seeds = [word for word in vectors.settings.get("watch") or () if word in words] or words
    # Blending changes the saved vectors, so only the last frame tells who ends up near whom.
    last = Vectors(words, matrices[-1])
    with one_blas_thread():
        nearest_first = np.argsort(-last.cosines(words, seeds).max(axis=1), kind="stable")
        groups = Neighbourhoods.of(
            last, list(dict.fromkeys(seeds)), [words[at] for at in nearest_first]
        )
    shown = np.linspace(0, len(matrices) - 1, min(len(matrices), MOST_FRAMES)).round().astype(int)
    rows = [words.index(word) for word in groups.words]
    return groups, (shown + 1).tolist(), np.asarray(matrices[shown][:, rows], np.float32)


def _animated(
    figure: go.Figure,
    epochs: Sequence[int],
    changes: Sequence[list[style.Spec]],
    *,
    glides: bool,
) -> go.Figure:
    """Plotly can glide only flat scatter plots from frame to frame; it draws the others anew."""
    names = list(map(str, epochs))
    figure.frames = [
        {"name": name, "data": data} for name, data in zip(names, changes, strict=True)
    ]
    motion = {
        "mode": "immediate",
        "frame": {"duration": _MILLISECONDS, "redraw": not glides},
        "transition": {"duration": _MILLISECONDS if glides else 0, "easing": "linear"},
    }
    below = {"y": 0, "yanchor": "top", "xanchor": "left"}
    # Under a heatmap's slanting labels, or under an axis's title.
    gap = 100 if figure.data[0].type == "heatmap" else 35
    slider = below | {
        "x": 0,
        "pad": {"t": gap, "l": 125},
        "active": len(names) - 1,
        "currentvalue": {"prefix": "Epoch ", "xanchor": "right"},
        "steps": [{"label": n, "method": "animate", "args": [[n], motion]} for n in names],
    }
    buttons = below | {
        "x": 0,
        "pad": {"t": gap + 20},
        "type": "buttons",
        "direction": "right",
        "showactive": False,
        "buttons": [
            {"label": "Play", "method": "animate", "args": [None, motion]},
            {"label": "Pause", "method": "animate", "args": [[None], motion]},
        ],
    }
    height = figure.layout.height + SLIDER_HEIGHT
    return figure.update_layout(sliders=[slider], updatemenus=[buttons], height=height)
