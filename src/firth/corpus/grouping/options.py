"""What a user can say about groups. `firth --help` loads this, so it imports little."""

from dataclasses import dataclass
from typing import Literal

from firth.errors import FirthError
from firth.options import Options, option

Period = Literal["month", "quarter", "year"]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class GroupOptions(Options):
    by: str | None = option(
        None, "Group the documents by this field: a category, or a date.", metavar="FIELD"
    )
    per: Period | None = option(
        None, "The period by which dates are grouped.", shown="the shortest that makes 24 or fewer"
    )
    date_order: DateOrder | None = option(
        None, "The order of day, month and year in dates such as 03/04/24.", shown="as they show"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.per or self.date_order) and self.by is None:
            flag = "--per" if self.per else "--date-order"
            raise FirthError(f"{flag} is for the dates in the field of --by. Give --by too.")
