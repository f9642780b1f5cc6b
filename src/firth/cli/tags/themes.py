"""The readable output of `firth tags discover`, and the advice to run it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from firth.cli.output import note, print_json, say, say_line
from firth.cli.tags.listings import shortened
from firth.corpus.options import ReadOptions, flags_of
from firth.runtime.printable import counted, shell_quoted

if TYPE_CHECKING:
    from firth.tagging import Applied, Tagger

_WORDS, _TYPICAL, _FEW = 6, 2, 100
_MUCH_UNFAMILIAR = 0.07  # by hand; a file with no new topic shows a few percent


def as_read(inputs: Sequence[str], reading: ReadOptions) -> list[str]:
    """With the flags that read the same rows again. A tag map has done its job by now."""
    return [*inputs, *flags_of(replace(reading, tag_map=None))]


def discovered(tagger: "Tagger", path: Path, inputs: Sequence[str], as_json: bool) -> None:
    """`inputs` has any flags that `apply` will need too."""
    found = tagger._themes
    assert found
    documents = found.unplaced + sum(theme.size for theme in found.listed)
    if as_json:
        listed = list(map(asdict, found.listed))
        print_json({"documents": documents, "unplaced": found.unplaced, "themes": listed})
        return
    among = counted(documents, "document")
    if not found.listed:
        which = " that the known tags don't cover" * found.are_new
        say(f"There are no clear themes{which} in {among}, so {path} has no tags.")
        if documents < _FEW and not found.are_new:
            say("With so few, that is usual: themes seldom show in under a hundred short texts.")
        return
    for group, members in groupby(found.listed, lambda theme: theme.group):
        own, indent = list(members), "  " * bool(group)
        if group:
            size = counted(sum(theme.size for theme in own), "document")
            say_line(f"== {group}: {counted(len(own), 'theme')}, {size}")
        for theme in own:
            size = counted(theme.size, "document")
            say_line(f"{indent}{theme.name}  ({size}, steadiness {theme.steadiness:.2f})")
            say_line(f"{indent}  words: {', '.join(theme.words[:_WORDS])}")
            for text in theme.typical[:_TYPICAL]:
                say_line(f"{indent}  > {shortened(text)}")
        say()
    themes = counted(len(found.listed), "new theme" if found.are_new else "theme")
    say(f"Saved {path}: a tagger of {themes}, from {among}. No person has checked them.")
    if found.unplaced:
        covered = "are covered by the known tags, or " * found.are_new
        say(f"Of those documents, {found.unplaced:,} {covered}fit no theme.")
    say("To rename, merge or drop themes, run this again with --tag-map FILE.")
    say(f"Try: firth tags apply {_arguments(path, *inputs)} -o tagged.csv")


def recommend_discovery(result: "Applied", model: Path, inputs: Sequence[str]) -> None:
    if (result.unfamiliar_share or 0) >= _MUCH_UNFAMILIAR:
        note(
            "Note: the unfamiliar rows may be on new topics. To list those: firth tags discover "
            f"{_arguments(*inputs, '--known', model)} -o new-themes.firth"
        )


def _arguments(*given: object) -> str:
    return " ".join(shell_quoted(str(each)) for each in given)
