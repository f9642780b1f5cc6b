"""Figures of trained word vectors."""

from collections.abc import Iterable
from itertools import zip_longest

import plotly.graph_objects as go
from threadpoolctl import threadpool_limits

from firth.errors import FirthError, check_int
from firth.report import choosing, style
from firth.report.maps import Circles, map_figure
from firth.report.projection import METHODS, check_projection, project
from firth.vectors import Vectors

_HEATMAP_NEIGHBOURS = 2


def cosine_heatmap(vectors: Vectors, words: Iterable[str] | None = None) -> go.Figure:
    """The cosine of each of these words with each; by default, telling words and neighbours."""
    if words is None:
        words = circles_around(vectors, None, _HEATMAP_NEIGHBOURS).grouped
    chosen = spelled(vectors, "words", words)
    with threadpool_limits(1):
        cosines = vectors.cosines(chosen)
    return style.heatmap("Cosines between words", chosen, chosen, cosines, "cosine", 1)


def word_map(
    vectors: Vectors,
    seeds: Iterable[str] | None = None,
    *,
    method: str = "pca",
    dimensions: int = 2,
    k: int = 7,
) -> go.Figure:
    """Seed words, each with its `k` nearest neighbours, by "pca" or "tsne" in 2 or 3 dimensions."""
    check_projection(method, dimensions)
    circles = circles_around(vectors, seeds, check_int("k", k, 0))
    points = project(vectors.unit[vectors.rows(circles.words)][None], method, dimensions)
    return map_figure(f"Words and their neighbours, by {METHODS[method]}", circles, points, method)


def loss_curve(vectors: Vectors) -> go.Figure:
    """The training loss in each epoch."""
    loss = vectors.loss
    if not loss:
        raise FirthError(
            "These vectors record no loss. Only firth's own files have one, from the methods "
            "glove and blend."
        )
    trace = {
        "mode": "lines+markers" if len(loss) <= 60 else "lines",
        "x": list(range(1, len(loss) + 1)),
        "y": loss,
        "hovertext": [f"epoch {epoch}<br>loss {value:.4g}" for epoch, value in enumerate(loss, 1)],
    }
    layout = {
        "xaxis": style.titled("Epoch") | {"dtick": 1 if len(loss) < 8 else None, "zeroline": False},
        "yaxis": style.titled("Loss") | {"rangemode": "tozero"},
    }
    return style.figure("Training loss", [trace], 420, layout)


def circles_around(vectors: Vectors, seeds: Iterable[str] | None, k: int) -> Circles:
    chosen = choosing.telling_seeds(vectors) if seeds is None else spelled(vectors, "seeds", seeds)
    with threadpool_limits(1):
        found = vectors.similar_many([[seed] for seed in chosen], k) if k else []
        # By rank, so that the nearest neighbours are the first to get room for a label.
        # A seed whose vector is zeros has no neighbours.
        others = [near.word for rank in zip_longest(*found) for near in rank if near]
        return Circles.of(vectors, chosen, others)


def spelled(vectors: Vectors, name: str, words: Iterable[str]) -> list[str]:
    """The words as the vectors write them, each once."""
    return list(dict.fromkeys(word_in(vectors, word) for word in choosing.listed(name, words)))


def word_in(vectors: Vectors, word: str) -> str:
    """The word as the vectors write it. An unknown one is refused with the nearest spellings."""
    return vectors.index.spelling(word)
