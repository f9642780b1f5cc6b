"""Figures of trained word vectors."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Literal

import plotly.graph_objects as go

from firth.errors import FirthError, check_int, check_strings, check_type
from firth.report.figures import choosing, style
from firth.report.figures.maps import Neighbourhoods, map_figure
from firth.report.figures.projection import METHODS, Projection, check_projection, project
from firth.runtime.blas import one_blas_thread
from firth.vectors import Vectors

_HEATMAP_NEIGHBOURS = 2


def cosine_heatmap(vectors: Vectors, words: Iterable[str] | None = None) -> go.Figure:
    """Draw the cosine of each of `words` with each. Default: telling words and their neighbours.

    Returns a Plotly figure. Raises FirthError for a word that `vectors` lack.

    >>> cosine_heatmap(Vectors(["hot", "cold"], [[1], [-1]]), ["hot", "cold"]).data[0].z
    ([1.0, -1.0], [-1.0, 1.0])
    """
    check_type("vectors", vectors, Vectors)
    if words is None:
        words = neighbourhoods_of(vectors, None, _HEATMAP_NEIGHBOURS).grouped
    chosen = spelled(vectors, "words", words)
    with one_blas_thread():
        cosines = vectors.cosines(chosen)
    return style.heatmap("Cosines between words", chosen, chosen, cosines, "cosine", 1)


def word_map(
    vectors: Vectors,
    seeds: Iterable[str] | None = None,
    *,
    method: Projection = "pca",
    dimensions: Literal[2, 3] = 2,
    k: int = 7,
) -> go.Figure:
    """Draw words among their nearest neighbours, as a Plotly figure.

    Args:
        vectors: The word vectors.
        seeds: The words to show. Default: common ones that lie far from one another.
        method: "pca" keeps the main directions, and "tsne" keeps near words near.
        dimensions: Whether the map is flat or can be turned.
        k: How many neighbours each seed brings. A word's forms count as one.

    Raises:
        FirthError: A seed has no vector, or an option is not valid.

    Example:
        >>> vectors = Vectors(["cat", "dog", "car"], [[1, 0], [1, 0.1], [0, 1]])
        >>> word_map(vectors, ["cat"], k=1).data[-1].hovertext
        ('cat', 'dog<br>near cat')
    """
    check_type("vectors", vectors, Vectors)
    check_projection(method, dimensions)
    groups = neighbourhoods_of(vectors, seeds, check_int("k", k, 0))
    points = project(vectors.unit[vectors.rows(groups.words)][None], method, dimensions)
    return map_figure(f"Words and their neighbours, by {METHODS[method]}", groups, points, method)


def loss_curve(vectors: Vectors) -> go.Figure:
    """Draw the training loss in each epoch, as a Plotly figure.

    Raises FirthError if `vectors` record none.

    >>> loss_curve(Vectors.train(["hot tea", "cold stone"] * 9, epochs=3)).data[0].x
    (1, 2, 3)
    """
    check_type("vectors", vectors, Vectors)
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


def neighbourhoods_of(vectors: Vectors, seeds: Iterable[str] | None, k: int) -> Neighbourhoods:
    chosen = choosing.telling_seeds(vectors) if seeds is None else spelled(vectors, "seeds", seeds)
    with one_blas_thread():
        found = vectors.similar_many([[seed] for seed in chosen], k, fold=True) if k else []
        # By rank, so that the nearest neighbours are the first to get room for a label.
        # A seed whose vector is zeros has no neighbours.
        others = [near.word for rank in zip_longest(*found) for near in rank if near]
        return Neighbourhoods.of(vectors, chosen, others)


def spelled(vectors: Vectors, name: str, words: Iterable[str]) -> list[str]:
    """The words as the vectors write them, each once."""
    return list(dict.fromkeys(map(vectors.index.spelling, check_strings(name, words))))
