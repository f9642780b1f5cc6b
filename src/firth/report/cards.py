"""What a report is made of: sections of cards, which hold figures or a table. All text is plain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

Cell = str | int | float
"""A float is a share, and is shown as a percentage."""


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
    title: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    wide: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    name: str
    facts: Mapping[str, str]
    cards: Sequence[Figures | TableCard]
    notes: Sequence[str] = ()
