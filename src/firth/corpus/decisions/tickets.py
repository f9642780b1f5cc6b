"""What a row that was drawn at random carries with it, in a sheet or in a decision."""

import re
from collections.abc import Iterable
from typing import NamedTuple

TICKET = "firth_drawn"
"""The column of a sheet that holds them."""
_WRITTEN = re.compile(r"\W*draw(\d{1,15})\.(\d{1,20})-([0-9a-f]{16})\W*", re.IGNORECASE)


class Draw(NamedTuple):
    """One random order of any file's rows. A later draw has a higher number."""

    number: int
    """At least the number of documents that the tagger had learned when the draw began."""
    seed: int


class Ticket(NamedTuple):
    draw: Draw
    lot: int
    """The row's random number in that draw. The rows with the lowest are the sample."""

    @classmethod
    def parse(cls, text: str) -> "Ticket | None":
        found = _WRITTEN.fullmatch(text)
        return cls(Draw(int(found[1]), int(found[2])), int(found[3], 16)) if found else None

    def __str__(self) -> str:
        return f"draw{self.draw.number}.{self.draw.seed}-{self.lot:016x}"


def latest_draw(tickets: Iterable[Ticket | None]) -> Draw | None:
    return max((each.draw for each in tickets if each), default=None)
