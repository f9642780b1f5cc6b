"""What a comparison finds."""

from dataclasses import dataclass, field
from pathlib import Path

from firth.results import Result, Table

NEIGHBOURS = 8


@dataclass(frozen=True)
class Shift:
    """How a word's use differs between the two sides. Each pair is (first side, second side).

    Attributes:
        shift: `distance` less `control`. Above 0, the difference is beyond chance.
        distance: How far apart its two uses are, from 0 to 2.
        control: The distance that chance alone could give it; None for saved vectors.
        counts: How often it occurs; None if that is not known.
        neighbours: The words that are used most like it.
    """

    word: str
    shift: float
    distance: float
    control: float | None
    counts: tuple[int, int] | None
    neighbours: tuple[list[str], list[str]]


@dataclass(frozen=True)
class Keyword:
    """A word that is commoner on one side.

    Attributes:
        log_ratio: ln(its share of the first side's words / its share of the second's).
        low, high: Bounds on that, wide enough to allow for all the words that were tried. With a
            count of 0, only the one that is nearer to 0 tells anything.
        counts: How often it occurs on each side.
    """

    word: str
    log_ratio: float
    low: float
    high: float
    counts: tuple[int, int]


@dataclass(frozen=True)
class Comparison(Result):
    """Two corpora, side by side.

    Attributes:
        names: What the two sides are called.
        shifts: The words whose use differs most, or those that were asked for.
        commoner: The words that are commoner on the first side, and those on the second.
        compared: How many words were frequent enough on both sides to be compared.
        standing_out: How many of those differ beyond chance; None for saved vectors.
        notes: What the counts leave out.
    """

    names: tuple[str, str]
    shifts: list[Shift]
    commoner: tuple[list[Keyword], list[Keyword]]
    compared: int
    standing_out: int | None
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """How much stands out, in a sentence."""
        if self.standing_out is None:
            return (
                "Saved vectors have no control: part of every shift is chance, and most for rare "
                "words. To rule that out, compare the corpora."
            )
        many = f"{self.standing_out:,}" if self.standing_out else "Nothing stands out: none"
        return (
            f"{many} of the {self.compared:,} words compared differ in use by more than they "
            "would between two samples of one corpus."
        )

    def _rows(self) -> Table[Shift]:
        return Table.of(Shift, self.shifts)


def side_names(first: list[Path], second: list[Path]) -> tuple[str, str]:
    """The files' names without their folders, so that a page tells nothing of the machine."""
    one, other = (", ".join(path.absolute().name for path in side[:3]) for side in (first, second))
    if one == other:
        return "the first", "the second"
    return one or "the first", other or "the second"
