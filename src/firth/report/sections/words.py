"""The report's sections on words: counts, vectors, their training, and two corpora compared."""

from collections.abc import Callable, Sequence
from functools import partial

import plotly.graph_objects as go

from firth.counts import Counts
from firth.report.cards import Card, Figures, Section, TableCard
from firth.report.figures import choosing, timeline
from firth.report.figures.comparison import commoner_words, farthest_first, word_shifts
from firth.report.figures.projection import METHODS
from firth.report.figures.ratios import probability_ratios
from firth.report.figures.vectors import cosine_heatmap, loss_curve, neighbourhoods_of, word_map
from firth.vectors import Comparison, Vectors

_MAP_WORDS = 100
_NEIGHBOURS = 7
_MAP_CAPTION = (
    "There are two ways to flatten the vectors. t-SNE keeps near words near, and its gaps between "
    "groups mean little. PCA (principal component analysis) keeps the directions in which these "
    "words differ most."
)


def counts_section(
    name: str, counts: Counts, words: Sequence[str], probes: Sequence[str], topics: Sequence[str]
) -> Section:
    lead = (
        "How often each two words stand near each other, within a window of a few words. "
        "A token is one use of a word."
    )
    facts = {"Words": f"{len(counts.words):,}", "Pairs": f"{counts.pairs:,}"}
    if counts.tokens:
        facts["Tokens"] = f"{counts.tokens:,}"
    if counts.settings.window is not None:
        facts["Window"] = f"{counts.settings.window}, {counts.settings.weighting}"
    pairs = choosing.telling_pairs(counts, words, topics)
    if not pairs:
        return Section("Counts", name, lead, facts, [], ["There are no two words to compare."])
    told = [pair for pair in pairs if counts.ratios(*pair, probes or None)]
    untold = ", ".join(f"{a} from {b}" for a, b in pairs if (a, b) not in told)
    notes = [f"The counts are too few for any word to tell {untold}."] if untold else []
    if not told:
        return Section("Counts", name, lead, facts, [], notes)
    card = Figures(
        "Which of two words does a third go with?",
        "How likely each word is near the first, against near the second. The ratio finds the "
        "telling words, while the difference favours the common ones. Counts are in brackets. "
        "A line is the ratio's 95% interval, which may go on beyond the edge. If it spans 0, the "
        "bar is grey. "
        "A pale bar is an estimate, as that word never stands near one of the two.",
        {f"{a} / {b}": probability_ratios(counts, a, b, probes or None) for a, b in told},
        choice="Words",
        wide=True,
    )
    return Section("Counts", name, lead, facts, [card], notes)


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
            "The cosine of two vectors is near 1 for words that are used alike, and near 0 for "
            "unrelated ones.",
            {"": cosine_heatmap(vectors, compared)},
        ),
    ]
    if vectors.loss:
        caption = (
            "How far the vectors are from fitting the counts after each epoch, which is one pass "
            "over them. Once the line is flat, more epochs gain little."
        )
        cards.append(Figures("Training loss", caption, {"": loss_curve(vectors)}))
    facts = {"Words": f"{len(vectors):,}", "Dimensions": f"{vectors.dim:,}"}
    if "method" in vectors.settings:
        facts["Method"] = str(vectors.settings["method"])
    lead = "Each word has a vector: a list of numbers that is alike for words that are used alike."
    return Section("Vectors", name, lead, facts, cards)


def timeline_section(name: str, vectors: Vectors, words: Sequence[str]) -> Section:
    assert vectors.snapshots is not None
    epochs, followed, _ = vectors.snapshots.matrices.shape
    cards = [
        _maps(
            "Words finding their places",
            "The watched words and their final neighbours. ",
            partial(timeline.map_timeline, vectors),
        ),
        Figures(
            "Cosines taking shape",
            "Blue blocks form as each watched word and its neighbours come to be alike.",
            {"": timeline.cosine_timeline(vectors)},
        ),
    ]
    lead = "The vectors after each epoch of training, which is one pass over the counts."
    facts = {"Epochs": f"{epochs:,}", "Words followed": f"{followed:,}"}
    notes = []
    if timeline.is_blended(vectors):
        notes.append(
            "This is the stage before blending. The saved vectors blend these with a second "
            "method's, so they differ from the last epoch shown here."
        )
    if words:
        notes.append("--words doesn't change the timeline, which has the words given to --watch.")
    if epochs > timeline.MOST_FRAMES:
        notes.append(f"The sliders stop at {timeline.MOST_FRAMES} epochs, evenly spaced.")
    return Section("Timeline", name, lead, facts, cards, notes)


def _maps(title: str, subject: str, draw: Callable[..., go.Figure]) -> Figures:
    views = {
        f"{METHODS[method]} {dimensions}D": draw(method=method, dimensions=dimensions)
        for dimensions in (2, 3)
        for method in ("tsne", "pca")
    }
    advice = " Zoom in, or point at or tap a dot, for the words that have no room."
    return Figures(title, subject + _MAP_CAPTION + advice, views, wide=True)


def comparison_section(name: str, comparison: Comparison) -> Section:
    cards: list[Card] = []
    (first, second), shifts = comparison.names, farthest_first(comparison)
    if shifts:
        caption = (
            f"The longer a word's bar, the more the words round it differ between {first} and "
            f"{second}. The table of neighbours shows how."
        )
        if comparison.standing_out is not None:
            caption += " Chance alone could take a bar as far as its mark."
        if (shown := sum(each.shift > 0 for each in shifts)) < (comparison.standing_out or 0):
            caption += (
                f" Of the {comparison.standing_out:,} words that go farther, this shows {shown:,}."
            )
        cards.append(Figures("Used differently", caption, {"": word_shifts(comparison)}))
    if any(comparison.commoner):
        caption = (
            f"Bars to the right are words that are commoner in {first}, and those to the left in "
            f"{second}. At a log ratio of 1, a word is 2.7 times as common. The line is the range "
            "that the counts leave open, and may go on beyond the edge."
        )
        cards.append(Figures("Commoner on one side", caption, {"": commoner_words(comparison)}))
    if shifts:
        rows = [[each.word, *map(", ".join, each.neighbours)] for each in shifts]
        caption = "The words that are used most like it, on each side."
        cards.append(
            TableCard(
                "Neighbours", caption, ["Word", *comparison.names], rows, wide=True, prose=True
            )
        )
    lead = (
        f"Which words are used differently in {first} and {second}, and which are commoner in one."
    )
    verdict = f"Comparing {first} with {second}. {comparison.verdict}"
    facts = {"Words compared": f"{comparison.compared:,}"}
    return Section("Comparison", name, lead, facts, cards, comparison.notes, verdict)
