"""The output of `firth tags next --find`."""

from typing import TYPE_CHECKING

from firth.cli.output import note, print_json, say, say_line
from firth.cli.tags import listings
from firth.runtime.printable import counted

if TYPE_CHECKING:
    from firth.tagging import Screening


def found(result: "Screening", as_json: bool) -> None:
    if result.blank:
        note(f"Note: left out {counted(result.blank, 'untagged row')} with no words to judge by.")
    if as_json and result.recall:
        print_json(result.to_json())
    elif as_json:
        listings.unsure(result, as_json)
    else:
        for each in result:
            say_line(f"{each.id}  {listings.shortened(each.title or each.text)}")
        if result:
            say()
        _progress(result)


def _progress(result: "Screening") -> None:
    say(f"Read {result.read:,} of {counted(result.rows, 'row')}, and found {result.found:,}.")
    if result.copies:
        say(f"Untagged copies of those come first in the list. There are {result.copies:,}.")
    if not result.recall:
        return
    share = f"{100 * result.recall:g}%"
    if result.may_stop:
        say(f"You may stop: with 95% confidence, you have found at least {share} of them.")
    else:
        say(
            f"Don't stop yet. To be sure of {share}, read {result.to_read:,} more as they are "
            "listed, if none has the tag.\nEach find changes that number, at first by a lot."
        )
