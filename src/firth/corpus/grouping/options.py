"""What a user can say about groups. `firth --help` loads this, so it imports little."""

from dataclasses import dataclass
from typing import Literal

from firth.errors import FirthError
from firth.options import Options, option

Period = Literal["month", "quarter", "year"]


@dataclass(frozen=True, kw_only=True)
class GroupOptions(Options):
    by: str | None = option(
        None, "Group the documents by this field: a category, or a date.", metavar="FIELD"
    )
    per: Period | None = option(
        None, "The period by which dates are grouped.", shown="the shortest that makes 24 or fewer"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.per and self.by is None:
            raise FirthError("--per groups the dates in the field of --by. Give --by too.")
