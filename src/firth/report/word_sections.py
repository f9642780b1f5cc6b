"""The report's sections on counts, on vectors, and on their training."""

from collections.abc import Callable, Sequence
from functools import partial

import plotly.graph_objects as go

from firth.counts import Counts
from firth.report import choosing, timeline
from firth.report.cards import Figures, Section
from firth.report.projection import METHODS
from firth.report.ratios import probability_ratios
from firth.report.vectors import cosine_heatmap, loss_curve, neighbourhoods_of, word_map
from firth.vectors import Vectors

_MAP_WORDS = 100
_NEIGHBOURS = 7
_MAP_CAPTION = (
    "t-SNE keeps near words near, and its gaps between groups mean little. PCA keeps the "
    "directions in which these words differ most."
)


def counts_section(
    name: str, counts: Counts, words: Sequence[str], topics: Sequence[str]
) -> Section:
    facts = {"Words": f"{len(counts.words):,}", "Pairs": f"{counts.pairs:,}"}
    if counts.tokens:
        facts["Tokens"] = f"{counts.tokens:,}"
    if counts.settings.window is not None:
        facts["Window"] = f"{counts.settings.window}, {counts.settings.weighting}"
    pairs = choosing.telling_pairs(counts, words, topics)
    if not pairs:
        return Section("Counts", name, facts, [], ["There are no two words to compare."])
    card = Figures(
        "Which of two words does a third go with?",
        "How likely each word is near the first, against near the second. The ratio finds the "
        "telling words, while the difference favours the common ones. Counts are in brackets. "
        "A pale bar is an estimate, as that word never stands near one of the two.",
        {f"{a} / {b}": probability_ratios(counts, a, b) for a, b in pairs},
        choice="Words",
        wide=True,
    )
    return Section("Counts", name, facts, [card])


def vectors_section(
    name: str, vectors: Vectors, words: Sequence[str], topics: Sequence[str]
) -> Section:
    seeds = words or choosing.telling_seeds(vectors, topics)
    k = min(_NEIGHBOURS, _MAP_WORDS // len(seeds))
    # A few words alone would make a poor table, so their neighbours fill it.
    compared = neighbourhoods_of(vectors, seeds, 2 if len(seeds) <= choosing.SEEDS else 0).grouped
    cards = [
        _maps("Words and their nearest neighbours", "", partial(word_map, vectors, seeds, k=k)),
        Figures(
            "Cosines between words",
            "Near 1 for words that are used alike, and near 0 for unrelated ones.",
            {"": cosine_heatmap(vectors, compared)},
        ),
    ]
    if vectors.loss:
        caption = "How far GloVe is from the counts. Once it is flat, more epochs gain little."
        cards.append(Figures("Training loss", caption, {"": loss_curve(vectors)}))
    facts = {"Words": f"{len(vectors):,}", "Dimensions": f"{vectors.dim:,}"}
    if "method" in vectors.settings:
        facts["Method"] = str(vectors.settings["method"])
    return Section("Vectors", name, facts, cards)


def timeline_section(name: str, vectors: Vectors) -> Section:
    assert vectors.snapshots is not None
    epochs, words, _ = vectors.snapshots.matrices.shape
    cards = [
        _maps(
            "Words finding their places",
            "The watched words and their final neighbours, as GloVe learned them. ",
            partial(timeline.map_timeline, vectors),
        ),
        Figures(
            "Cosines taking shape",
            "Blue blocks form as each watched word and its neighbours come to be alike.",
            {"": timeline.cosine_timeline(vectors)},
        ),
    ]
    thinned = f"The sliders stop at {timeline.MOST_FRAMES} epochs, evenly spaced."
    facts = {"Epochs": f"{epochs:,}", "Words followed": f"{words:,}"}
    return Section("Timeline", name, facts, cards, [thinned] * (epochs > timeline.MOST_FRAMES))


def _maps(title: str, subject: str, draw: Callable[..., go.Figure]) -> Figures:
    views = {
        f"{METHODS[method]} {dimensions}D": draw(method=method, dimensions=dimensions)
        for dimensions in (2, 3)
        for method in ("tsne", "pca")
    }
    advice = " Zoom in, or point at a dot, for the words that have no room."
    return Figures(title, subject + _MAP_CAPTION + advice, views, wide=True)
