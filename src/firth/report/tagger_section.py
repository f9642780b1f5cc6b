"""The report's section on what a tagger has learned."""

from collections.abc import Sequence

from firth.report.cards import Card, Figures, Section
from firth.report.lookup import tag_lookup
from firth.report.sources import sources_table
from firth.report.tags import pmi_heatmap
from firth.runtime.printable import counted
from firth.tagging import Tagger
from firth.tagging.evaluation import Evaluation

_LEAD = (
    "What the tagger has learned. A word's PMI (pointwise mutual information) with a tag is above "
    "zero if the word is commoner under that tag than overall, and below zero if it is rarer."
)


def tagger_section(
    name: str, tagger: Tagger, result: Evaluation | None, words: Sequence[str], tags: Sequence[str]
) -> Section:
    sizes = tagger.tags
    facts = {"Tags": f"{len(sizes):,}", "Training documents": f"{tagger.documents:,}"}
    if unused := list(sizes.values()).count(0):
        facts["Tags with no document"] = f"{unused:,}"
    facts["Method"] = tagger.method
    cards: list[Card] = [tag_lookup(tagger, result, tags)]
    notes = []
    if tagger.documents:
        caption = (
            "Blue words speak for a tag, and orange words against it. A word and a tag that "
            "never met have PMI 0."
        )
        heatmap = pmi_heatmap(tagger, words or None, tags or None)
        cards.append(Figures("Words × tags", caption, {"": heatmap}))
        if words:
            notes.append("--words chooses the rows of Words × tags, and not a tag's own words.")
    else:
        notes.append("It was made from the tags' names alone, so it has no words to show.")
    cards.append(sources_table(tagger, result))
    verdict = _untested_verdict(tagger) if result is None else ""
    return Section("Tagger", name, _LEAD, facts, cards, notes, verdict)


def _untested_verdict(tagger: Tagger) -> str:
    """Training may have kept some documents from the fit, which give a first idea."""
    right = tagger._model.held_out.representative().right[:, 0]
    advice = "To measure it on new documents, make the report again with --test."
    if not len(right):
        return f"This tagger has not been tested. {advice}"
    return (
        f"In training, the tagger's first suggestion was right for {right.mean():.0%} of "
        f"{counted(len(right), 'document')} that were held out. {advice}"
    )
