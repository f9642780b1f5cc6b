"""The readable output of `firth tags`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING

import firth.labels
from firth.cli.output import note, print_json, print_json_line, print_table, say
from firth.printable import counted, printable, shell_quoted

if TYPE_CHECKING:
    from firth.tagging import (
        Applied,
        Evaluation,
        Evidence,
        Finding,
        Suggested,
        Suggestion,
        Tagger,
        Unsure,
        WordPmi,
    )

_WORDS_FOR = 5
_WORDS_AGAINST = 3
_LEAST_WEIGHT = 0.005  # less would print as 0.00
_CONFUSIONS = 10
_ACCEPTED_TAGS = 100
_LINE = 88
# Where the encoder gained several points, on parts of banking, cooking, arxiv and mathse.
_FEW_EXAMPLES, _QUICK_TO_ENCODE = 50, 10_000


def trained(tagger: "Tagger", path: Path, as_json: bool) -> None:
    tags = len(tagger.tags)
    if as_json:
        summary = {"documents": tagger.documents, "tags": tags, "method": tagger.method}
        print_json(summary | ({"holdout": tagger.holdout.to_json()} if tagger.holdout else {}))
        return
    say(
        f"Saved {path}: a {tagger.method} tagger of {counted(tags, 'tag')}, "
        f"from {counted(tagger.documents, 'document')}."
    )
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


def suggestions(found: Sequence["Suggestion"], missed: Sequence["Suggestion"] | None) -> None:
    """`missed` has the best suggestion when none reached the threshold."""
    if missed:
        _line(f"No tag reaches the threshold. The best is {_scored(missed)}.")
    elif not found:
        say("No suggestions: the model knows none of these words.")
    elif found[0].bias is not None:
        _explained(found, "")
    else:
        shown = ["label", "score", "notation", "tag"]
        if all(each.label in (None, each.tag) for each in found):
            shown = ["tag", "score", "notation"]
        if not any(each.notation for each in found):
            shown.remove("notation")
        print_table(shown, [[getattr(each, name) for name in shown] for each in found])


def many_suggestions(results: Iterable["Suggested"], as_json: bool) -> None:
    for result in results:
        found = result.suggestions
        if as_json:
            print_json_line(result.to_json())
        elif found and found[0].bias is not None:
            _line(result.id)
            _explained(found, "  ")
        else:
            _line(f"{result.id}  {_scored(found)}")


def applied(result: "Applied", tagger: "Tagger", path: Path) -> None:
    judged = result.accept + result.review
    say(f"Saved {path}: {counted(judged + result.kept, 'row')}.")
    print_table(
        ["decision", "rows", ""],
        [
            (
                "accept",
                result.accept,
                f"{result.accept / max(judged, 1):.0%} of those with no tags",
            ),
            ("review", result.review, f"not sure enough to be {100 * result.precision:g}% right"),
            ("kept", result.kept, "they had tags"),
        ],
    )
    if not judged:
        note("Note: every row had tags. --tag-field none ignores them.")
    if commonest := result.per_tag.most_common(_ACCEPTED_TAGS):
        names = firth.labels.display_names(tagger.labels, dict(commonest))
        say()
        print_table(["tag", "accepted"], [(names[tag], count) for tag, count in commonest])
    if (more := len(result.per_tag) - _ACCEPTED_TAGS) > 0:
        say(f"and {counted(more, 'more tag')}, which --json lists.")


def unsure(found: Sequence["Unsure"], as_json: bool) -> None:
    for each in found:
        if as_json:
            print_json_line(each.to_json())
        else:
            _line(f"{each.id}  {_shortened(each.title or each.text)}")
            _line(f"  {_scored(each.suggestions)}")


def evaluation(result: "Evaluation", *, per_tag: bool = False, kind: str = "document") -> None:
    ours, usual, names = result.metrics, result.baseline, result.names
    say(f"On {counted(result.documents, kind)}; in brackets, always suggesting the commonest tags.")
    say()
    ranks = [int(name.removeprefix("hit_at_")) for name in ours if name.startswith("hit_at_")]
    measures = ["precision", "hit", "recall", "nDCG", "F1"]

    def both(name: str) -> str:
        return f"{ours[name]:.3f} ({usual[name]:.3f})"

    rows = [[k, *(both(f"{name.lower()}_at_{k}") for name in measures)] for k in ranks]
    print_table(["top", *measures], rows)
    say()
    print_table(
        ["", ""],
        [
            (f"micro F1 at threshold {result.threshold:g}", both("micro_f1")),
            (f"macro F1 at threshold {result.threshold:g}", both("macro_f1")),
            (f"best micro F1, at {ours['best_threshold']:g}", both("best_micro_f1")),
            ("calibration error, top 5", both("calibration_error")),
        ],
    )
    say()
    print_table(
        ["training documents", "tags", "true", "suggested", "precision", "recall", "F1"],
        [(row.title, *row[3:]) for row in result.by_frequency if row.tags],
        "Tags by how common they are, among the top 5",
    )
    if result.acceptance:
        say()
        print_table(
            ["--precision", "documents accepted", "right"],
            [(asked, share, right if share else None) for asked, share, right in result.acceptance],
            "What `tags apply` would accept",
        )
    if result.unseen_tags or result.unanswered:
        say()
    if unseen := result.unseen_tags:
        _line(
            f"Counted as misses: {counted(sum(unseen.values()), 'use')} of "
            f"{counted(len(unseen), 'tag')} that the model lacks, such as "
            f"{', '.join(names[tag] for tag in list(unseen)[:3])}. --known-tags leaves them out."
        )
    if result.unanswered:
        say(f"Counted as misses: {counted(result.unanswered, 'document')} with no known word.")
    if per_tag:
        say()
        headers = ["tag", "documents", "suggested", "precision", "recall", "F1"]
        rows = [[names[tag], *figures] for tag, *figures in result.per_tag]
        print_table(headers, rows, f"Each tag at threshold {result.threshold:g}")
    if per_tag and result.confusions:
        say()
        headers = ["true tag", "wrongly suggested first", "documents"]
        rows = [[names[a], names[b], count] for a, b, count in result.confusions[:_CONFUSIONS]]
        print_table(headers, rows)
    for example in result.examples:
        say()
        _line(f"{example.id}  {_shortened(example.title or example.text)}")
        _line(f"  true       {', '.join(names[tag] for tag in example.tags)}")
        _line(f"  suggested  {_scored(example.suggestions)}")


def words(tagger: "Tagger", found: Mapping[str, Sequence["WordPmi"]]) -> None:
    for at, (tag, rows) in enumerate(found.items()):
        if at:
            say()
        id = tagger.id_of(tag)
        title = _with_id(firth.labels.display_names(tagger.labels, [id])[id], id)
        if rows:
            print_table(["word", "PMI", "documents"], rows, title)
        else:
            _line(f"{title} has no words to show.")


def recommend_evidence(found: Mapping[str, Sequence["WordPmi"]]) -> None:
    for tag, rows in found.items():
        # So few values leave the order to chance.
        if rows and 2 * len({round(row.pmi, 9) for row in rows}) <= len(rows):
            note(
                f"Note: the words of {tag!r} tie, as those that few documents hold do. "
                "--rank evidence lists the words that many documents support."
            )
            return


def table(tagger: "Tagger", found: Mapping[str, Mapping[str, float]]) -> None:
    """Tags with no training document are left out."""
    columns, sizes = list(found.values()), tagger.tags
    names = firth.labels.display_names(tagger.labels, filter(sizes.get, columns[0]))
    print_table(["tag", *found], [[names[tag], *(pmi[tag] for pmi in columns)] for tag in names])


def findings(found: Sequence["Finding"], limit: int) -> None:
    _findings([each for each in found if each.tags], limit, "Tags seem missing or wrong in")
    if untagged := [each for each in found if not each.tags]:
        say()
        _findings(untagged, limit, "Among the documents with no tags, some seem to fit")


def _findings(found: Sequence["Finding"], limit: int, summary: str) -> None:
    for finding in found[:limit]:
        _line(f"{finding.id}  {_shortened(finding.title)}")
        names = {tag: tag for tag in (*finding.tags, *finding.scores)} | finding.labels
        _line(f"  has       {', '.join(names[tag] for tag in finding.tags) or '(no tags)'}")
        for label, tags in (("missing", finding.missing), ("doubtful", finding.doubtful)):
            if tags:
                scored = (f"{names[tag]} {finding.scores[tag]:.3f}" for tag in tags)
                _line(f"  {label:10}{', '.join(scored)}")
        say()
    more = f"; these are the surest {limit:,}. Raise --limit for more" if found[limit:] else ""
    say(f"{summary} {counted(len(found), 'document')}{more}.")


def _explained(found: Sequence["Suggestion"], indent: str) -> None:
    for each in found:
        _line(f"{indent}{_with_id(each.label, each.tag)}  {each.score:.3f}")
        parts = [part for part in each.evidence if abs(part.weight) >= _LEAST_WEIGHT]
        supporting = [part for part in parts if part.kind == "word" and part.weight > 0]
        opposing = [part for part in reversed(parts) if part.kind == "word" and part.weight < 0]
        if supporting:
            _line(f"{indent}  for      {_weighed(supporting, _WORDS_FOR)}")
        if opposing:
            _line(f"{indent}  against  {_weighed(opposing, _WORDS_AGAINST)}")
        for part in parts:
            if part.kind != "word":
                _line(f"{indent}  also     {_shortened(part.word)} {part.weight:+.2f}")


def _with_id(name: str | None, id: str) -> str:
    return id if name in (None, id) else f"{name} ({id})"


def _weighed(parts: Sequence["Evidence"], shown: int) -> str:
    cells = [f"{part.word} {part.weight:+.2f}" for part in parts[:shown]]
    if rest := parts[shown:]:
        cells.append(f"{len(rest):,} more {sum(part.weight for part in rest):+.2f}")
    return ", ".join(cells)


def _scored(found: Sequence["Suggestion"]) -> str:
    return (
        ", ".join(f"{each.label or each.tag} {each.score:.2f}" for each in found)
        or "(no suggestions)"
    )


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LINE else line[: _LINE - 3] + "..."


def _line(text: str) -> None:
    """Unlike `say`, this keeps a line break in a tag or an id from starting a new line."""
    say(printable(text))
