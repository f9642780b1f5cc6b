"""The readable output of the `firth tags` commands that measure: train, evaluate and apply."""

from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

import firth.labels
from firth.cli.output import note, print_json, print_section, print_table, say, say_line
from firth.cli.tags.listings import column_heading, scored, shortened
from firth.corpus.options import NO_TAG
from firth.runtime.printable import counted, percent_down, shell_quoted

if TYPE_CHECKING:
    from firth.tagging import Applied, Evaluation, Tagger
    from firth.tagging.evaluation import TagAcceptance

_CONFUSIONS = 10
_MOST_TAGS, _WEAKEST_TAGS = 100, 10
_FEWEST_TO_RANK = 5  # documents; a share of fewer says little
# Where the encoder gained several points, on parts of banking, cooking, arxiv and mathse.
_FEW_EXAMPLES, _QUICK_TO_ENCODE = 50, 10_000
_HEADLINES = {
    "precision_at_1": "precision, top 1",
    "recall_at_5": "recall, top 5",
    "ndcg_at_5": "nDCG, top 5",
    "micro_f1": "micro F1",
}


def trained(tagger: "Tagger", path: Path, as_json: bool) -> None:
    tags = len(tagger.tags)
    if as_json:
        summary = {"documents": tagger.documents, "tags": tags, "method": tagger.method}
        sizes = {
            c: {"documents": t.documents, "tags": len(t.tags)} for c, t in tagger.columns.items()
        }
        summary |= {"columns": sizes} if sizes else {}
        print_json(summary | ({"holdout": tagger.holdout.to_json()} if tagger.holdout else {}))
        return
    say(
        f"Saved {path}: a {tagger.method} tagger of {counted(tags, 'tag')}, "
        f"from {counted(tagger.documents, 'document')}."
    )
    print_section(
        ["column", "tags", "documents"],
        [(name, len(own.tags), own.documents) for name, own in tagger.columns.items()],
        "A row gets one answer for each of these",
    )
    if tagger.columns and not tagger.holdout:
        say()
    if unused := list(tagger.tags.values()).count(0):
        say(f"It knows {counted(unused, 'tag')} only by name, with no document.")
    if tagger.holdout:
        say()
        evaluation(tagger.holdout, kind="held-out document")
        say()
    say(f'Try: firth tags suggest {shell_quoted(str(path))} "your text" --explain')


def recommend_encoder(tagger: "Tagger") -> None:
    from firth.encoder.faults import EXAMPLE

    typical = median_low(count for count in tagger.tags.values() if count)
    if typical < _FEW_EXAMPLES and tagger.documents <= _QUICK_TO_ENCODE:
        note(
            f"Note: a typical tag has {counted(typical, 'example')}. With so few, a pretrained "
            f"encoder usually helps. For English, add --encoder {EXAMPLE}"
        )


def applied(result: "Applied", tagger: "Tagger", path: Path) -> None:
    first = next(iter(result.columns.values()), result)
    rows = first.accept + first.review + first.kept + first.edited
    say(f"Saved {path}: {counted(rows, 'row')}.")
    for name, own in (result.columns or {"": result}).items():
        column_heading(name)
        _decisions(own, tagger.columns.get(name, tagger))
    if result.accept:
        say("Counts of accepted rows are not the tags' shares. For those, use `firth tags shares`.")


def _decisions(result: "Applied", tagger: "Tagger") -> None:
    judged, goal = result.accept + result.review, f"{100 * result.precision:g}%"
    share = f"{result.accept / max(judged, 1):.0%} of those not kept"
    is_unchecked = tagger._model.held_out.is_unchecked and not result.checked
    doubt = (
        "no text, or an unclear theme" if is_unchecked else f"not sure enough to be {goal} right"
    )
    filled = f"; {result.filled:,} filled in" * bool(result.filled)
    print_table(
        ["decision", "rows", ""],
        [
            ("accept", result.accept, share + filled),
            ("review", result.review, doubt),
            ("kept", result.kept, "they had tags" + ", or were checked" * bool(result.checked)),
            *[("edited", result.edited, "changed by hand, and left so")] * bool(result.edited),
        ],
    )
    if not judged:
        if not result.edited:
            note("Note: every row had tags. --tag-field none ignores them.")
        return
    say()
    say(_unfamiliar(result.unfamiliar_share, "untagged rows"))
    if is_unchecked:
        say("The themes are unchecked, so firth promises no precision.")
    if result.precision_bound is not None:
        say(
            f"Of the {counted(result.checked, 'checked row')}, {result.checked_accepted:,} would "
            f"be accepted, and {result.checked_wrong:,} of those wrongly."
        )
        bound = percent_down(result.precision_bound)
        say(f"So with 95% confidence, at least {bound} of the accepted rows have no wrong tag.")
    if is_unchecked or result.checked:
        counts = result.per_tag.most_common(_MOST_TAGS)
        names = firth.labels.display_names(tagger.labels, dict(counts))
        print_section(["tag", "accepted"], [(names[tag], count) for tag, count in counts])
    if result.checked or result.expected_precision is None:
        return
    promise = "promises" if result.promised else "can't promise"
    expected = f"{result.expected_precision:.1%} of the accepted tags to be right"
    say(f"firth expects {expected}, and {promise} about {goal}.")
    shown = result.tags[:_MOST_TAGS]
    names = firth.labels.display_names(tagger.labels, (each.tag for each in shown))
    say()
    print_table(
        ["tag", "accepted", "right", "lost"],
        [(names[tag], *figures) for tag, *figures in shown],
        "Expected for each tag. Its rows are lost if they are accepted without it.",
    )
    if more := result.tags[_MOST_TAGS:]:
        say(f"and {counted(len(more), 'more tag')}, which --json lists.")


def _unfamiliar(share: float | None, rows: str) -> str:
    if share is None:
        return f"The {rows} can't be judged as a whole, so each must be sure by itself."
    return f"About {share:.0%} of the {rows} are unlike the training documents."


def evaluation(result: "Evaluation", *, per_tag: bool = False, kind: str = "document") -> None:
    for name, own in (result.columns or {"": result}).items():
        column_heading(name)
        _evaluation(own, per_tag, kind)


def _evaluation(result: "Evaluation", per_tag: bool, kind: str) -> None:
    ours, usual, names = result.metrics, result.baseline, result.names
    say(f"On {counted(result.documents, kind)}; in brackets, always suggesting the commonest tags.")
    ranks = [int(name.removeprefix("hit_at_")) for name in ours if name.startswith("hit_at_")]
    measures = ["precision", "hit", "recall", "nDCG", "F1"]

    def both(name: str) -> str:
        return f"{ours[name]:.3f} ({usual[name]:.3f})"

    rows = [[k, *(both(f"{name.lower()}_at_{k}") for name in measures)] for k in ranks]
    print_section(["top", *measures], rows)
    print_section(
        ["", ""],
        [
            (f"micro F1 at threshold {result.threshold:g}", both("micro_f1")),
            (f"macro F1 at threshold {result.threshold:g}", both("macro_f1")),
            (f"best micro F1, at {ours['best_threshold']:g}", both("best_micro_f1")),
            ("calibration error, top 5", both("calibration_error")),
        ],
    )
    _intervals(result)
    say()
    print_table(
        ["training documents", "tags", "true", "suggested", "precision", "recall", "F1"],
        [(row.title, *row[3:]) for row in result.by_frequency if row.tags],
        "Tags by how common they are, among the top 5",
    )
    if result.acceptance:
        _acceptance(result, per_tag)
    if result.unseen_tags or result.unanswered:
        say()
    if none := result.unseen_tags.get(NO_TAG):
        say(f"Counted as misses: {counted(none, 'document')} that no tag fits.")
    if unseen := {tag: count for tag, count in result.unseen_tags.items() if tag != NO_TAG}:
        say_line(
            f"Counted as misses: {counted(sum(unseen.values()), 'use')} of "
            f"{counted(len(unseen), 'tag')} that the model lacks, such as "
            f"{', '.join(names[tag] for tag in list(unseen)[:3])}. --known-tags leaves them out."
        )
    if result.unanswered:
        say(f"Counted as misses: {counted(result.unanswered, 'document')} with no known word.")
    if per_tag:
        headers = ["tag", "documents", "suggested", "precision", "recall", "F1"]
        rows = [[names[tag], *figures] for tag, *figures in result.per_tag]
        print_section(headers, rows, f"Each tag at threshold {result.threshold:g}")
        headers = ["true tag", "wrongly suggested first", "documents"]
        rows = [[names[a], names[b], count] for a, b, count in result.confusions[:_CONFUSIONS]]
        print_section(headers, rows)
    for example in result.examples:
        say()
        say_line(f"{example.id}  {shortened(example.title or example.text)}")
        say_line(f"  true       {', '.join(names[tag] for tag in example.tags)}")
        say_line(f"  suggested  {scored(example.suggestions)}")


def _intervals(result: "Evaluation") -> None:
    headers = ["measure", "value", "low", "high"]
    rows: dict[str, list[object]] = {
        name: [title, result[name], *result.intervals[name]] for name, title in _HEADLINES.items()
    }
    if result.against:
        headers += ["other tagger", "difference", "low", "high", "beyond chance"]
    for each in result.against:
        rows.get(each.measure, []).extend([*each[1:-1], _yes(each.beyond_chance)])
    print_section(headers, rows.values(), "With 95% intervals")


def _acceptance(result: "Evaluation", per_tag: bool) -> None:
    print_section(
        ["--precision", "documents accepted", "right", "low", "high", "promised"],
        [
            (*row[:5], _yes(row.promised)) if row.accepted else (*row[:2], *[None] * 4)
            for row in result.acceptance
        ],
        "What `tags apply` would accept",
    )
    say(_unfamiliar(result.unfamiliar_share, "documents"))
    tags, which = result.acceptance_by_tag, "Each tag"
    if not any(row.accepted for row in tags):
        return
    if not per_tag and len(tags) > _WEAKEST_TAGS:
        tags, which = sorted(tags, key=_weakness, reverse=True)[:_WEAKEST_TAGS], "The weakest tags"
    names = result.names
    print_section(
        ["tag", "documents", "accepted", "right", "lost"],
        [(names[tag], *figures) for tag, *figures in tags],
        f"{which} at --precision {result.precision:g}. A lost document is accepted without it.",
    )


def _weakness(row: "TagAcceptance") -> float:
    wrong = 1 - (row.precision or 0) if row.accepted >= _FEWEST_TO_RANK else 0
    return max(wrong, (row.lost or 0) * (row.support >= _FEWEST_TO_RANK))


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"
