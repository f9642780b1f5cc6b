"""A rectangle of cells, such as A1:D31."""

import re
from functools import cache
from typing import NamedTuple, Self

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384


class Area(NamedTuple):
    """Rows and columns count from 1, and both ends are inside."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, reference: str) -> Self:
        """Whole columns, as A:D, and whole rows, as 1:31, are taken too."""
        rows = list(map(int, re.findall("[0-9]+", reference))) or [1, LAST_ROW]
        columns = list(map(column_number, re.findall("[A-Za-z]+", reference))) or [1, LAST_COLUMN]
        return cls(min(rows), min(columns), max(rows), max(columns))

    def __str__(self) -> str:
        return f"{column_letters(self.left)}{self.top}:{column_letters(self.right)}{self.bottom}"

    def overlaps(self, other: "Area") -> bool:
        shares_rows = self.top <= other.bottom and other.top <= self.bottom
        return shares_rows and self.left <= other.right and other.left <= self.right


def column_number(letters: str) -> int:
    """
    >>> column_number("AB")
    28
    """
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


@cache
def column_letters(number: int) -> str:
    """
    >>> column_letters(28)
    'AB'
    """
    before, last = divmod(number - 1, 26)
    return column_letters(before) + chr(ord("A") + last) if number > 0 else ""
