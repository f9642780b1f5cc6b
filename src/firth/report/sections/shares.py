"""The report's section on each tag's share of a file."""

from itertools import groupby

import plotly.graph_objects as go

from firth.report.cards import Card, Cell, Figures, Noted, Section, TableCard
from firth.report.figures.shares import share_bars, share_line
from firth.report.text import DASH
from firth.runtime.printable import counted
from firth.tagging import Share, Shares
from firth.tagging.shares.reading import NO_GROUP

_MOST_DRAWN, _MOST_VIEWS, _MOST_LISTED = 30, 60, 200
_INTERVALS = (
    "An interval holds the true share about 19 times in 20, however poor the model is, if the "
    "sample was random and rightly tagged. Quote it with the share."
)
_GROUPS = (
    "A line shows a group's 95% interval, which is wide where few of its rows were checked. Orange "
    "marks a change beyond chance."
)
_NO_INTERVALS = "For figures that can be reported, check a sample from: firth tags next --random"


def shares_section(name: str, shares: Shares) -> Section:
    facts = {"Rows": shares.rows, "Checked": shares.checked, "Tags": len(shares.overall)}
    drawn = shares.overall[:_MOST_DRAWN]
    caption = (
        _commonest(len(drawn), shares) + "A line shows its 95% interval." * shares.has_intervals
    )
    figure = share_bars("Shares", drawn, [each.label for each in drawn])
    cards: list[Card] = [Figures("In the whole file", caption, {"": figure}), _table(shares)]
    if shares.grouped:
        facts["Groups"] = len(shares.groups)
        drawing, table = _by_group(shares)
        cards = [*_changes(shares), drawing, *cards, table]
    is_exact = shares.tagged == shares.rows
    lead = "" if is_exact else _INTERVALS if shares.has_intervals else _NO_INTERVALS
    shown = {fact: f"{number:,}" for fact, number in facts.items()}
    return Section(
        "Shares", name, lead, shown, cards, [*filter(None, [shares.advice])], shares.basis
    )


def _commonest(shown: int, shares: Shares) -> str:
    return f"The {shown:,} commonest of {len(shares.overall):,} tags. " * (
        shown < len(shares.overall)
    )


def _table(shares: Shares) -> TableCard:
    listed = shares.overall[:_MOST_LISTED]
    rows: list[list[Cell]] = [[each.label, each.share, each.count] for each in listed]
    headers = ["Tag", "Share", "Rows"]
    if shares.has_intervals:
        headers[2:2] = ["From", "To"]
        rows = [[each.label, each.share, each.low, each.high, each.count] for each in listed]
    return TableCard("The figures", _commonest(len(listed), shares), headers, rows)


def _changes(shares: Shares) -> list[Card]:
    if len(shares.groups) < 2 or not shares.has_intervals:
        return []
    caption = (
        f"{counted(len(shares.changes), 'change')} found. Where nothing differs, at most one file "
        "in 20 shows any."
    )
    if not shares.changes:
        caption = "None was found. That doesn't show that the groups are alike."
    found = [(each, "Yes") for each in shares.changes]
    found += [(each, "Only the model suggests it") for each in shares.unconfirmed]
    rows = [[str(each), verdict] for each, verdict in found[:_MOST_LISTED]]
    headers = ["Change", "Beyond chance"] * bool(rows)
    return [TableCard("Changes beyond chance", caption, headers, rows, wide=True, prose=True)]


def _by_group(shares: Shares) -> list[Card]:
    """The tags that changed come first."""
    by_tag = {tag: list(own) for tag, own in groupby(shares.grouped, lambda each: each.tag)}
    tags = list(dict.fromkeys([*(each.tag for each in shares.changes), *by_tag]))[:_MOST_VIEWS]
    by = f"{shares.per} ({shares.by})" if shares.per else shares.by
    title, groups = f"By {by}", list(shares.groups)
    views = {by_tag[tag][0].label: _drawn(title, by_tag[tag], shares) for tag in tags}
    some = f"{len(tags):,} of the {len(by_tag):,} tags. " * (len(tags) < len(by_tag))
    caption = some + _GROUPS * shares.has_intervals
    first = by_tag[tags[0]]
    sizes = [f"{each.rows:,} ({each.checked:,})" for each in first]
    rows: list[list[Cell]] = [[by_tag[tag][0].label, *map(_cell, by_tag[tag])] for tag in tags]
    rows.insert(0, ["Rows (checked)", *sizes])
    return [
        Figures(title, caption, views, "Tag", wide=True),
        TableCard(f"The figures by {by}", some, ["Tag", *groups], rows, wide=True),
    ]


def _drawn(title: str, own: list[Share], shares: Shares) -> go.Figure:
    if shares.is_ordered:
        return share_line(title, [each for each in own if each.group != NO_GROUP])
    return share_bars(title, own, [each.group or "" for each in own])


def _cell(each: Share) -> Cell:
    if each.low is None:
        return each.share
    return Noted(each.share, f"{100 * each.low:.1f}{DASH}{each.high:.1%}")
