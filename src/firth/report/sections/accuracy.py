"""The report's section on how a tagger does on a test."""

from collections.abc import Sequence
from dataclasses import replace

import plotly.graph_objects as go

from firth.labels import display_names
from firth.report.cards import Card, Cell, Figures, Noted, Section, TableCard, Term
from firth.report.figures import accuracy
from firth.runtime.printable import counted
from firth.tagging.evaluation import Evaluation
from firth.tagging.options import PRECISION

_LEAD = (
    "The tagger's suggestions, against the test documents' own tags. Precision is the share of "
    "the suggestions that is right, and recall the share of the true tags that is found. F1 "
    "balances the two. Each suggestion has a score from 0 to 1, and the threshold is the score "
    "from which it counts."
)
_MOST_CURVES = 8
_AT_RANKS = {
    "precision_at_1": Term("Precision@1", "How often the first suggestion is right."),
    "precision_at_3": Term("Precision@3", "The share of the first three that is right."),
    "hit_at_3": Term("Hit@3", "How often one of the first three is right."),
    "hit_at_5": Term("Hit@5", "How often one of the first five is right."),
    "recall_at_3": Term("Recall@3", "The share of the true tags in the first three."),
    "recall_at_5": Term("Recall@5", "The share of the true tags in the first five."),
    "f1_at_5": Term("F1@5", "The F1 of each document's first five."),
    "ndcg_at_5": Term(
        "nDCG@5", "Normalised discounted cumulative gain: 100% if the true tags come first."
    ),
}
_AT_THRESHOLD = {
    "micro_f1": Term("Micro F1", "Over all suggestions, so common tags count most."),
    "macro_f1": Term("Macro F1", "The mean of each tag's F1, so rare tags count as much."),
}


def accuracy_section(name: str, result: Evaluation, tags: Sequence[str]) -> Section:
    cards = [
        _measures(result),
        Figures(
            "Choosing a threshold",
            "A higher threshold gives fewer suggestions, and surer ones.",
            _threshold_views(result, tags),
        ),
        *_acceptance(result),
        *_curves(result),
        *_by_tag(result, tags),
        TableCard(
            "Common and rare tags",
            "Tags by how many training documents had them. True counts their uses in the test. "
            "The other figures are over each document's first five suggestions.",
            ["Training documents", "Tags", "True", "Suggested", "Precision", "Recall", "F1"],
            [
                [row.title, row.tags, row.support, row.suggested, *accuracy.rates(row)]
                for row in result.by_frequency
                if row.tags
            ],
            wide=True,
        ),
    ]
    facts = {
        "Test documents": f"{result.documents:,}",
        "First suggestion right": f"{result['precision_at_1']:.1%}",
        "True tags in the first five": f"{result['recall_at_5']:.1%}",
        "Best threshold": f"{result['best_threshold']:g}",
    }
    notes, verdict = _notes(result, tags), _verdict(result)
    return Section("Accuracy", name, _LEAD, facts, cards, notes, verdict, _caveats(result))


def _verdict(result: Evaluation) -> str:
    low, high = result.intervals["precision_at_1"]
    verdict = (
        f"The tagger's first suggestion is right for {result['precision_at_1']:.0%} of "
        f"{counted(result.documents, 'test document')} (95% interval: {low:.0%} to {high:.0%}), "
        "and one of its first five for "
        f"{result['hit_at_5']:.0%}. Always guessing the commonest tag is right for "
        f"{result.baseline['precision_at_1']:.0%}."
    )
    for row in result.acceptance:
        if row.asked == PRECISION:
            verdict += f" Asked to be right {row.asked:.0%} of the time, " + (
                f"it can tag {row.accepted:.0%} of the documents unread, and {row.precision:.0%} "
                "of those tags are right."
                if row.accepted
                else "it leaves every document for review."
            )
    return verdict


def _caveats(result: Evaluation) -> list[str]:
    caveats = []
    if result._is_flattered:
        caveats.append(
            f"These figures are too good: the tagger has learned from about "
            f"{result.learned_share:.0%} of the test documents. Test it on others."
        )
    read = result.documents + result.untagged + result.left_out
    for number, why in (
        (result.left_out, "the tagger has none of their tags. It would be wrong on them all"),
        (result.untagged, "they have no tags. If that means that none fits, add --count-untagged"),
    ):
        if number:
            caveats.append(f"The figures leave out {number:,} of the {read:,} documents, as {why}.")
    return caveats


def _measures(result: Evaluation) -> TableCard:
    rows: list[list[Cell]] = [
        [term, result[key], result.baseline[key]] for key, term in _AT_RANKS.items()
    ]
    best = result._at_best or result
    for key, term in _AT_THRESHOLD.items():
        rows.append([term, _at_best(best.metrics, key), _at_best(best.baseline, key)])
    if result.threshold != best.threshold:
        for key, term in _AT_THRESHOLD.items():
            chosen = Term(f"{term.name} at {result.threshold:g}", "At the chosen threshold.")
            rows.append([chosen, result[key], result.baseline[key] or None])
    return TableCard(
        "Against the baseline",
        "The baseline always suggests the commonest tags. @3 means among each document's first "
        "three suggestions. For micro and macro F1, each side has its own best threshold: the "
        "one with its highest micro F1 on this test.",
        ["Measure", "Tagger", "Baseline"],
        rows,
    )


def _at_best(metrics: dict[str, float], key: str) -> Cell:
    """There is no best threshold for one that finds no true tag at any."""
    remark = f"at {metrics['best_threshold']:g}"
    return Noted(metrics[key], remark) if metrics["best_micro_f1"] else None


def _acceptance(result: Evaluation) -> list[Card]:
    if not result.acceptance:
        return []
    caption = (
        "firth tags apply accepts the tags that it is sure of, and leaves the other documents for "
        "review. The higher the --precision asked for, the fewer it accepts. It keeps its promise "
        "where the orange line is near the dotted one, or above it."
    )
    return [
        Figures("What can be accepted unread", caption, {"": accuracy.acceptance(result)}),
        TableCard(
            "Accepted at each precision",
            "The share of the test documents that is accepted, and the share of their accepted "
            "tags that is right. An accepted document may still lack some of its tags.",
            ["Asked for", "Accepted", "Right"],
            [
                [f"{row.asked:.0%}", row.accepted, row.precision if row.accepted else None]
                for row in result.acceptance
            ],
        ),
    ]


def _threshold_views(result: Evaluation, tags: Sequence[str]) -> dict[str, go.Figure]:
    """The chosen tags' own curves, or the rarest tags', which the one over all tags hides."""
    own = [tag for tag in tags if tag in result.thresholds_by_tag]
    names = display_names(result.labels, own or list(result.thresholds_by_tag)[-_MOST_CURVES:])
    views = {name: accuracy.threshold_curves(result, tag) for tag, name in names.items()}
    return {"All tags" * bool(views): accuracy.threshold_curves(result), **views}


def _curves(result: Evaluation) -> list[Card]:
    return [
        Figures(
            "Precision against recall",
            "Each point is a threshold. Nearer the top right is better.",
            {"": accuracy.precision_recall(result)},
        ),
        Figures(
            "Calibration of the scores",
            "Each document's first five suggestions, grouped by score. On the dotted line, a "
            "score of 0.8 is right 80% of the time. Larger dots hold more suggestions. The mean "
            f"gap is {100 * result['calibration_error']:.1f} points.",
            {"": accuracy.calibration(result)},
        ),
    ]


def _by_tag(result: Evaluation, tags: Sequence[str]) -> list[Card]:
    cards: list[Card] = []
    tested = _tested(result, tags)
    if tested or not tags:
        caption = (
            f"The {'chosen tags' if tags else 'commonest tags in the test'}. Look up a tag, in "
            "the next section, has all the others."
        )
        figure = accuracy.tag_accuracy(result, tested or None)
        cards.append(Figures("Tag by tag", caption, {"": figure}))
    if confused := [row for row in result.confusions if not tags or row.true in tags]:
        caption = "A document's true tag → the wrong tag that was suggested first."
        figure = accuracy.confusions(replace(result, confusions=confused))
        cards.append(Figures("Commonest confusions", caption, {"": figure}))
    return cards


def _notes(result: Evaluation, tags: Sequence[str]) -> list[str]:
    gaps = {
        "Tags in the test that the tagger lacks, which count as misses": len(result.unseen_tags),
        "Documents with no known word, which got no suggestions": result.unanswered,
    }
    notes = [f"{gap}: {number:,}." for gap, number in gaps.items() if number]
    if tags:
        notes.append("--tags chooses Tag by tag and the confusions. The rest is over all tags.")
    tested = _tested(result, tags)
    if untested := display_names(result.labels, (tag for tag in tags if tag not in tested)):
        notes.append(f"No test document has or was given: {', '.join(untested.values())}.")
    return notes


def _tested(result: Evaluation, tags: Sequence[str]) -> list[str]:
    tested = {row.tag for row in result.per_tag}
    return [tag for tag in tags if tag in tested]
