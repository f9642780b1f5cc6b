"""The report's section on what a tagger has learned, and on the evidence that it weighs."""

from collections import defaultdict
from collections.abc import Sequence

from firth.report.cards import Card, Cell, Figures, Section, TableCard, Term
from firth.report.figures.tags import pmi_heatmap
from firth.report.sections.lookup import tag_lookup
from firth.runtime.printable import counted
from firth.tagging import Tagger
from firth.tagging.evaluation import Evaluation
from firth.tagging.linear.model import LinearModel

_LEAD = (
    "What the tagger has learned. A word's PMI (pointwise mutual information) with a tag is above "
    "zero if the word is commoner under that tag than overall, and below zero if it is rarer."
)
EXPLAINED_DOCUMENTS = 100
# By the `kind` that each has in an explanation.
SOURCES = {
    "word": Term("Words", "The words of the document itself."),
    "field": Term("Fields", "The values in the document's other columns."),
    "name": Term("Names", "Whether a name of the tag, or a part of one, is in the text."),
    "neighbours": Term("Neighbours", "The tags of the training documents with the closest words."),
    "tags": Term("Other tags", "How well the tag goes with the other suggestions."),
    "profile": Term("Profiles", "How well the text matches all of the tag's training documents."),
    "related": Term("Related tags", "What speaks for tags with like names, or in like company."),
    "encoder": Term("Meaning", "How near a pretrained encoder puts the text to the tag."),
    "examples": Term("Examples", "The tags of the training documents nearest in meaning."),
    "frequency": Term("Frequency", "How many training documents have the tag."),
}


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
    if tagger._model.held_out.is_unchecked:
        return "This tagger's tags are themes that firth found, and people have yet to check them."
    if not len(right):
        return f"This tagger has not been tested. {advice}"
    return (
        f"In training, the tagger's first suggestion was right for {right.mean():.0%} of "
        f"{counted(len(right), 'document')} that were held out. {advice}"
    )


def sources_table(tagger: Tagger, result: Evaluation | None) -> TableCard:
    kinds = _kinds(tagger)
    caption = "A tag's score comes from a sum of evidence. These are its sources."
    if "frequency" in kinds:
        caption += " A first stage picks likely tags, and a second stage ranks them again."
    headers, rows = ["Source"], list[list[Cell]]([SOURCES[kind]] for kind in kinds)
    # A test's examples don't keep their fields, so the shares would be wrong.
    if result and len(kinds) > 1 and "field" not in kinds and (shares := _shares(tagger, result)):
        caption += (
            " The share is how far a source moved the first suggestion, up or down, in "
            f"{len(result.examples):,} test documents drawn at random."
        )
        headers.append("Share")
        rows = [[SOURCES[kind], shares.get(kind, 0.0)] for kind in kinds]
    return TableCard("What the tagger weighs", caption, headers, rows)


def _kinds(tagger: Tagger) -> list[str]:
    model = tagger._model
    kinds = ["word"] * bool(tagger.documents) + ["field"] * bool(model.fields)
    if isinstance(model, LinearModel) and model.second_stage:
        kinds += [source.KIND for source in model.second_stage.sources]
        kinds += ["frequency"] * bool(tagger.documents)
    return kinds


def _shares(tagger: Tagger, result: Evaluation) -> dict[str, float]:
    """Parts of one kind that pull opposite ways in a document cancel, as they do in its score."""
    moved: defaultdict[str, float] = defaultdict(float)
    for example in result.examples:
        for first in tagger.suggest(example.text, title=example.title, k=1, explain=True):
            for kind in SOURCES:
                moved[kind] += abs(sum(part.weight for part in first.evidence if part.kind == kind))
    total = sum(moved.values())
    return {kind: amount / total for kind, amount in moved.items() if total}
