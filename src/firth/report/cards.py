"""What a report is made of: sections of cards, with figures or a table. All text is plain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import plotly.graph_objects as go


class Term(NamedTuple):
    """A row's name, with a line under it that says what it means."""

    name: str
    meaning: str


class Noted(NamedTuple):
    """A share, with a remark under it."""

    share: float
    remark: str


class Quote(NamedTuple):
    """A sentence with the part from `start` to `end` marked, and its source under it."""

    text: str
    start: int
    end: int
    source: str


Cell = str | int | float | Term | Noted | Quote | None
"""A float is a share, and is shown as a percentage. None has no value, and is shown as a dash."""


@dataclass(frozen=True)
class Figures:
    """One figure, or several views of one subject that the reader chooses among."""

    title: str
    caption: str
    views: Mapping[str, go.Figure]
    choice: str = "View"
    wide: bool = False


@dataclass(frozen=True)
class TableCard:
    """A short table. The first cell of each row is its name."""

    title: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    wide: bool = False
    prose: bool = False
    """Its cells are running text, which wraps, and not figures."""


@dataclass(frozen=True)
class TagLookup:
    """A search among all of a tagger's tags. `lookup.py` makes its data for `lookup.js`."""

    title: str
    caption: str
    data: Mapping[str, Any]
    wide: bool = True


Card = Figures | TableCard | TagLookup


@dataclass(frozen=True)
class Section:
    """`lead` says what the section is about. A `verdict` stands at the top of the page, with
    the `caveats` without which it would mislead."""

    title: str
    name: str
    lead: str
    facts: Mapping[str, str]
    cards: Sequence[Card]
    notes: Sequence[str] = ()
    verdict: str = ""
    caveats: Sequence[str] = ()
