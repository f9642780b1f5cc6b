"""What a trend finds."""

from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from firth.results import Result, Table
from firth.runtime.printable import counted

if TYPE_CHECKING:
    from firth.text.concordance import Line

_FOLDED = 4
Kind = Literal["rose", "fell", "commoner", "rarer", "shifted"]
HEADINGS: dict[Kind, str] = {
    "rose": "Words that rose",
    "fell": "Words that fell",
    "commoner": "Words that are commoner in one group or spell",
    "rarer": "Words that are rarer in one group or spell",
    "shifted": "Words whose use shifted",
}


@dataclass(frozen=True)
class GroupNeighbour:
    """A word that is near another's use in one group.

    Attributes:
        cosine: Between that use and this word's vector.
        low, high: The 95% interval of the cosine that another sample of the group would give.
    """

    word: str
    cosine: float
    low: float
    high: float


@dataclass(frozen=True)
class TrendPoint:
    """One word in one group.

    Attributes:
        per_million: Its `count` for each million of the group's words.
        low, high: The 95% interval of that.
        distance: How far its use here is from that in all other groups; None if it is too rare.
        control: The distance that shuffled groups could give it. A greater one is beyond chance.
        neighbours: The words that are nearest to its use here; none if it is too rare.
        sentence: A typical one of the group's that has the word, if there is any.
    """

    word: str
    group: str
    count: int
    per_million: float
    low: float
    high: float
    distance: float | None
    control: float | None
    neighbours: list[GroupNeighbour]
    sentence: "Line | None"


@dataclass(frozen=True)
class Change:
    """A difference that is beyond chance. Each pair has a value for each of the two `sides`.

    Attributes:
        kind: Its frequency "rose" or "fell", or it is "commoner" or "rarer" in one group or in a
            spell of several periods, or its use "shifted".
        sides: The earlier groups and the later ones; or the rest and what differs from it.
        groups: Those of the second side.
        log_ratio: ln(its share of the second side / its share of the first); None for a shift.
        low, high: Bounds on that, as a `Keyword` has.
        distance, control: As a `Shift` has them; None for a change of frequency.
        neighbours: The words that are nearest to its use.
        sentences: Typical ones. For a shift, those that are least like the other side's.
    """

    word: str
    kind: Kind
    sides: tuple[str, str]
    groups: list[str]
    counts: tuple[int, int]
    per_million: tuple[float, float]
    neighbours: tuple[list[str], list[str]]
    sentences: "tuple[list[Line], list[Line]]"
    log_ratio: float | None = None
    low: float | None = None
    high: float | None = None
    distance: float | None = None
    control: float | None = None


@dataclass(frozen=True)
class Trend(Result):
    """Words over the groups of a corpus.

    Attributes:
        field: The one that made the groups.
        tokens: For each group in order, how many words were counted.
        is_ordered: Whether the groups are periods or numbers.
        is_asked: Whether the `words` were asked for. If not, they are those of the `changes`.
        points: One for each of the `words` in each group.
        changes: By kind, the greatest first. A word has at most one of frequency and one of use.
        compared: How many words were frequent enough for their use to be tested.
        standing_out: How many words changed in frequency beyond chance, and how many in use.
        verdicts: What was found, in a few sentences: for each word that was asked for, or for all.
        notes: What the counts leave out.
    """

    field: str
    tokens: dict[str, int]
    is_ordered: bool
    is_asked: bool
    words: list[str]
    points: list[TrendPoint]
    changes: list[Change]
    compared: int
    standing_out: tuple[int, int]
    verdicts: list[str]
    notes: list[str]

    def _rows(self) -> Table[TrendPoint] | Table[Change]:
        if self.is_asked:
            return Table.of(TrendPoint, self.points)
        return Table.of(Change, self.changes)


def folded(trend: Trend, word: str) -> list[tuple[str, TrendPoint | None]]:
    """A table's rows. Many periods in a row that lack the word make one, which has no point."""
    rows: list[tuple[str, TrendPoint | None]] = []
    points = (each for each in trend.points if each.word == word)
    for is_lacking, own in groupby(points, lambda each: trend.is_ordered and not each.count):
        if len(run := list(own)) >= _FOLDED and is_lacking:
            rows.append((f"{run[0].group} to {run[-1].group}", None))
        else:
            rows += [(each.group, each) for each in run]
    return rows


def rate(per_million: float) -> str:
    """
    >>> [rate(each) for each in (1e-7, 0.04, 3.14, 1234.5)]
    ['0', '0.04', '3.1', '1,234']
    """
    return f"{per_million:,.0f}" if per_million >= 10 else f"{round(per_million, 2):.2g}"


def verdict_on_word(word: str, changes: list[Change], is_tested: bool) -> str:
    frequency = "shows no change of frequency beyond chance"
    use = "Its use shows no shift beyond chance" if is_tested else "It is too rare to test its use"
    for change in (each for each in changes if each.word == word):
        (first, second), rates = change.sides, list(map(rate, change.per_million))
        if change.kind == "shifted":
            use = f"Its use in {second} differs from that in {first}"
        elif change.kind in ("rose", "fell"):
            frequency = (
                f"{change.kind} from {rates[0]} per million words ({first}) "
                f"to {rates[1]} ({second})"
            )
        else:
            frequency = (
                f"is {change.kind} in {second}, at {rates[1]} per million words "
                f"against {rates[0]} in {first}"
            )
    return f"{word!r} {frequency}. {use}."


def verdict_on_all(standing_out: tuple[int, int], compared: int, listed: int) -> str:
    frequency, use = standing_out
    tested = f"{counted(compared, 'word')} had enough text for a test of their use."
    if not any(standing_out):
        return f"Nothing stands out: no word differs by more than chance. {tested}"
    found = (
        f"Beyond chance, the groups differ in the frequency of {counted(frequency, 'word')}, "
        f"and in the use of {use:,}."
    )
    return f"{found} {tested}" + " The greatest differences are listed." * (
        listed < frequency + use
    )
