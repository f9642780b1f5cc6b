"""The readable output of `firth tags`."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from firth.cli.output import print_json, print_json_line, print_table, printable, say

if TYPE_CHECKING:
    from firth.tagging import Evaluation, Evidence, Finding, Suggested, Suggestion, Tagger, WordPmi

_WORDS_FOR = 5
_WORDS_AGAINST = 3
_LEAST_WEIGHT = 0.005  # less would print as 0.00
_CONFUSIONS = 10
_LINE = 88


def trained(tagger: "Tagger", path: Path, as_json: bool) -> None:
    tags = len(tagger.tags)
    if as_json:
        summary = {"documents": tagger.documents, "tags": tags, "method": tagger.method}
        print_json(summary | ({"holdout": tagger.holdout.to_json()} if tagger.holdout else {}))
        return
    say(
        f"Saved {path}: a {tagger.method} tagger of {_counted(tags, 'tag')}, "
        f"from {_counted(tagger.documents, 'document')}."
    )
    if tagger.holdout:
        say()
        evaluation(tagger.holdout, kind="held-out document")
        say()
    say(f'Try: firth tags suggest {shlex.quote(str(path))} "your text" --explain')


def suggestions(found: Sequence["Suggestion"], missed: Sequence["Suggestion"] | None) -> None:
    """`missed` has the best suggestion when none reached the threshold."""
    if missed:
        _line(f"No tag reaches the threshold. The best is {_scored(missed)}.")
    elif not found:
        say("No suggestions: the model knows none of these words.")
    elif found[0].bias is None:
        print_table(["tag", "score"], [(each.tag, each.score) for each in found])
    else:
        _explained(found, "")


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


def evaluation(result: "Evaluation", *, per_tag: bool = False, kind: str = "document") -> None:
    ours, usual = result.metrics, result.baseline
    say(
        f"On {_counted(result.documents, kind)}; in brackets, always suggesting the commonest tags."
    )
    say()
    ranks = [int(name.removeprefix("hit_at_")) for name in ours if name.startswith("hit_at_")]
    measures = ["precision", "hit", "recall", "nDCG"]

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
    if result.unseen_tags or result.unanswered:
        say()
    if unseen := result.unseen_tags:
        _line(
            f"Counted as misses: {_counted(sum(unseen.values()), 'use')} of "
            f"{_counted(len(unseen), 'tag')} that the model lacks, such as "
            f"{', '.join(list(unseen)[:3])}. --known-tags leaves them out."
        )
    if result.unanswered:
        say(f"Counted as misses: {_counted(result.unanswered, 'document')} with no known word.")
    if per_tag:
        say()
        headers = ["tag", "documents", "suggested", "precision", "recall", "F1"]
        print_table(headers, result.per_tag, f"Each tag at threshold {result.threshold:g}")
    if per_tag and result.confusions:
        say()
        headers = ["true tag", "wrongly suggested first", "documents"]
        print_table(headers, result.confusions[:_CONFUSIONS])
    for example in result.examples:
        say()
        _line(f"{example.id}  {_shortened(example.title or example.text)}")
        _line(f"  true       {', '.join(example.tags)}")
        _line(f"  suggested  {_scored(example.suggestions)}")


def words(found: Mapping[str, Sequence["WordPmi"]]) -> None:
    for at, (tag, rows) in enumerate(found.items()):
        if at:
            say()
        print_table(["word", "PMI", "documents"], rows, tag)


def table(found: Mapping[str, Mapping[str, float]]) -> None:
    columns = list(found.values())
    print_table(["tag", *found], [[tag, *(pmi[tag] for pmi in columns)] for tag in columns[0]])


def findings(found: Sequence["Finding"], limit: int) -> None:
    for finding in found[:limit]:
        _line(f"{finding.id}  {_shortened(finding.title)}")
        _line(f"  has       {', '.join(finding.tags) or '(no tags)'}")
        for label, tags in (("missing", finding.missing), ("doubtful", finding.doubtful)):
            if tags:
                _line(f"  {label:10}" + ", ".join(f"{t} {finding.scores[t]:.3f}" for t in tags))
        say()
    more = f"; these are the surest {limit:,}. Raise --limit for more" if found[limit:] else ""
    say(f"Tags seem missing or wrong in {_counted(len(found), 'document')}{more}.")


def _explained(found: Sequence["Suggestion"], indent: str) -> None:
    for each in found:
        _line(f"{indent}{each.tag}  {each.score:.3f}")
        supporting = [part for part in each.evidence if part.weight >= _LEAST_WEIGHT]
        opposing = [part for part in reversed(each.evidence) if part.weight <= -_LEAST_WEIGHT]
        if supporting:
            _line(f"{indent}  for      {_weighed(supporting, _WORDS_FOR)}")
        if opposing:
            _line(f"{indent}  against  {_weighed(opposing, _WORDS_AGAINST)}")


def _weighed(parts: Sequence["Evidence"], shown: int) -> str:
    cells = [f"{part.word} {part.weight:+.2f}" for part in parts[:shown]]
    if rest := parts[shown:]:
        cells.append(f"{len(rest):,} more {sum(part.weight for part in rest):+.2f}")
    return ", ".join(cells)


def _scored(found: Sequence["Suggestion"]) -> str:
    return ", ".join(f"{each.tag} {each.score:.2f}" for each in found) or "(no suggestions)"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LINE else line[: _LINE - 3] + "..."


def _line(text: str) -> None:
    """Unlike `say`, this keeps a line break in a tag or an id from starting a new line."""
    say(printable(text))
