"""The report's sections on a tagger: what it learned, and how it does on a test."""

from collections import defaultdict
from collections.abc import Sequence

from firth.labels import display_names
from firth.report import accuracy
from firth.report.cards import Figures, Section, TableCard
from firth.report.tags import pmi_heatmap, tag_words
from firth.tagging import Tagger
from firth.tagging.evaluation import Evaluation

_LISTED_TAGS = 50
_TABLE_ROWS = 3000
_CONFUSED_WITH = 3
_METRICS = {
    "precision_at_1": "Precision@1",
    "precision_at_3": "Precision@3",
    "hit_at_3": "Hit@3",
    "hit_at_5": "Hit@5",
    "recall_at_3": "Recall@3",
    "recall_at_5": "Recall@5",
    "ndcg_at_5": "nDCG@5",
    "f1_at_5": "F1@5",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
}


def tagger_section(name: str, tagger: Tagger, words: Sequence[str], tags: Sequence[str]) -> Section:
    sizes = tagger.tags
    if not tagger.documents:
        facts = {"Tags": f"{len(sizes):,}", "Documents": "none, so no words to show"}
        return Section("Tagger", name, facts, [])
    used = list(filter(sizes.get, sizes))
    listed = display_names(tagger.labels, tags or used[:_LISTED_TAGS])
    cut = not tags and len(listed) < len(used)
    cards = [
        Figures(
            "Words for and against a tag",
            "PMI is above zero when a word is commoner under the tag than overall, and below "
            "zero when it is rarer." + (f" The list has the {len(listed)} commonest tags." * cut),
            {shown: tag_words(tagger, tag, k=12) for tag, shown in listed.items()},
            choice="Tag",
        ),
        Figures(
            "Words × tags",
            "Blue words speak for a tag, and orange words against it. A word and a tag that "
            "never met have PMI 0.",
            {"": pmi_heatmap(tagger, words or None, tags or None)},
        ),
    ]
    facts = {"Tags": f"{len(sizes):,}", "Documents": f"{tagger.documents:,}"}
    if len(used) < len(sizes):
        facts["Tags with no document"] = f"{len(sizes) - len(used):,}"
    return Section("Tagger", name, facts | {"Method": tagger.method}, cards)


def accuracy_section(name: str, result: Evaluation, tags: Sequence[str]) -> Section:
    tested = {row.tag for row in result.per_tag}
    cards: list[Figures | TableCard] = [
        TableCard(
            "Against the baseline",
            "Of the first k suggestions, precision is the share that is right, recall the share "
            "of the true tags found, and a hit has at least one right. Micro and macro F1 are at "
            "threshold "
            f"{result.threshold:g}. The baseline always suggests the commonest tags.",
            ["Measure", "Tagger", "Baseline"],
            [[title, result[key], result.baseline[key]] for key, title in _METRICS.items()],
        ),
        Figures(
            "Calibration of the scores",
            "Each document's first five suggestions, grouped by score. On the dotted line, a "
            "score of 0.8 is right 80% of the time. Larger dots hold more suggestions. The mean "
            f"gap is {100 * result['calibration_error']:.1f} points.",
            {"": accuracy.calibration(result)},
        ),
        Figures(
            "Precision against recall",
            "A higher threshold gives fewer suggestions, and surer ones.",
            {"": accuracy.precision_recall(result)},
        ),
        Figures(
            "Choosing a threshold",
            f"F1 balances precision and recall. It is highest at {result['best_threshold']:g}.",
            {"": accuracy.threshold_curves(result)},
        ),
        Figures(
            "Tag by tag",
            "The table below has the figures of these tags, and of any others.",
            {"": accuracy.tag_accuracy(result, [tag for tag in tags if tag in tested] or None)},
        ),
    ]
    if result.acceptance:
        caption = "What firth tags apply would accept of these documents, at each --precision."
        cards.append(
            Figures("What can be accepted unread", caption, {"": accuracy.acceptance(result)})
        )
    if result.confusions:
        caption = "A document's true tag → the wrong tag that was suggested first."
        cards.append(Figures("Commonest confusions", caption, {"": accuracy.confusions(result)}))
    cards.append(
        TableCard(
            "Common and rare tags",
            "Tags by how many training documents had them. True counts their uses in the test. "
            "The other figures are over each document's first five suggestions.",
            ["Training documents", "Tags", "True", "Suggested", "Precision", "Recall", "F1"],
            [[row.title, *row[3:]] for row in result.by_frequency if row.tags],
            wide=True,
        )
    )
    facts = {
        "Test documents": f"{result.documents:,}",
        **{_METRICS[key]: f"{result[key]:.1%}" for key in ("precision_at_1", "hit_at_3")},
        "Recall@5": f"{result['recall_at_5']:.1%}",
    }
    gaps = {
        "Tags in the test that the tagger lacks, which count as misses": len(result.unseen_tags),
        "Documents with no known word, which got no suggestions": result.unanswered,
    }
    notes = [f"{gap}: {number:,}." for gap, number in gaps.items() if number]
    return Section("Accuracy", name, facts, [*cards, _tag_table(result)], notes)


def _tag_table(result: Evaluation) -> TableCard:
    names, confused = result.names, defaultdict(list)
    for true, suggested, documents in result.confusions:
        confused[true].append(f"{names[suggested]}\xa0({documents:,})")
    cut = len(result.per_tag) > _TABLE_ROWS
    return TableCard(
        "Each tag, and the tags it is confused with",
        f"At threshold {result.threshold:g}. The last column has the wrong first suggestions "
        "that the tag's documents got most often."
        + (f" These are the {_TABLE_ROWS:,} commonest of {len(result.per_tag):,} tags." * cut),
        ["Tag", "Documents", "Suggested", "Precision", "Recall", "F1", "Confused with"],
        [
            [names[row.tag], *row[1:], ", ".join(confused[row.tag][:_CONFUSED_WITH])]
            for row in result.per_tag[:_TABLE_ROWS]
        ],
        wide=True,
    )
