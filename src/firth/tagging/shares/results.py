"""What `Tagger.shares` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from firth.options import PathLike
from firth.results import Result, Table
from firth.runtime.printable import counted

Kind = Literal["higher", "lower", "rose", "fell"]


@dataclass(frozen=True, slots=True)
class Share:
    """How much of a group has a tag. With no checked sample, all the limits are None."""

    tag: str
    group: str | None
    """None for the whole file."""
    share: float
    low: float | None
    high: float | None
    """The limits of its 95% interval."""
    count: int
    count_low: int | None
    count_high: int | None
    """The same, in rows."""
    rows: int
    """The group's rows."""
    checked: int
    """Those of them that were checked for the sample."""
    more_rows: int | None
    """About how many more of the file's rows to draw and check, for this to reach the margin."""
    change: Kind | None
    """As in `Change.kind`, if there is one beyond chance."""
    label: str
    """The tag's name."""
    column: str | None

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass(frozen=True)
class Change:
    """A difference in a tag's share. `str` gives it as a sentence."""

    tag: str
    group: str
    kind: Kind
    """"higher" and "lower" compare the group with all the others. "rose" and "fell" compare it and
    the later ones with those before."""
    share: float
    other: float
    """The share in the groups that it is compared with."""
    label: str
    column: str | None

    def __str__(self) -> str:
        share, other = f"{self.share:.1%}", f"{self.other:.1%}"
        if self.kind in ("rose", "fell"):
            return (
                f"{self.label} {self.kind}: {other} before {self.group}, and {share} from there on."
            )
        return f"{self.label} is {self.kind} in {self.group}: {share}, against {other} in the rest."


@dataclass(frozen=True, repr=False)
class Shares(Sequence[Share], Result):
    """A list of each tag's `Share`, commonest first: in each group, or else in the whole file.

    For a tagger of several columns it has them all, and the figures below are the first column's.
    """

    overall: list[Share]
    """In the whole file."""
    grouped: list[Share]
    """Empty without `by`."""
    rows: int
    """The rows that the shares are of."""
    blank: int
    """The rows that are left out, since they have neither text nor tags."""
    tagged: int
    """The rows that a person has tagged, for the sample or otherwise."""
    checked: int
    """The rows that were checked for the sample."""
    margin: float
    by: str | None = None
    per: str | None = None
    """If the groups are periods: "month", "quarter" or "year"."""
    is_ordered: bool = False
    """Whether the groups are periods or numbers."""
    changes: list[Change] = field(default_factory=list)
    """Those beyond chance, the clearest first."""
    unconfirmed: list[Change] = field(default_factory=list)
    """Those that the model's scores suggest, but that the checked rows don't bear out."""
    columns: dict[str, "Shares"] = field(default_factory=dict)
    """For a tagger of several columns, each one's."""
    is_apart: bool = False
    """Whether the checked rows were kept apart, and so are not among `rows` or `tagged`."""

    @property
    def groups(self) -> dict[str, int]:
        """Each group's rows, in order."""
        return {each.group or "": each.rows for each in self.grouped}

    @property
    def has_intervals(self) -> bool:
        """Whether a sample was checked, or every row has tags."""
        return bool(self.checked) or self.tagged == self.rows

    @property
    def more_rows(self) -> int | None:
        """About how many more rows to check, for all of `overall` to reach the margin."""
        return _most(self.overall)

    @property
    def more_rows_for_groups(self) -> int | None:
        """The same for all of `grouped`."""
        return _most(self.grouped)

    @property
    def basis(self) -> str:
        """What the figures rest on, in words."""
        rows, others = counted(self.rows, "row"), self.tagged - self.checked * (not self.is_apart)
        if self.tagged == self.rows:
            text = f"All {rows} have tags, so the shares are exact counts of those."
        elif self.checked:
            text = f"Shares of {rows}, with 95% intervals from {self.checked:,} checked at random."
            text += " Those are other rows, taken to be split off from these." * self.is_apart
            text += f" People have tagged {others:,} more." * bool(others)
        else:
            text = (
                f"The model's own estimates for {rows}. No sample has been checked, so they have "
                "no intervals, and may be far off."
            )
            text += f" People's tags stand for {self.tagged:,} of them." * bool(self.tagged)
        return text + f" Left out: {counted(self.blank, 'row')} with no text." * bool(self.blank)

    @property
    def advice(self) -> str:
        """How many more rows the margin needs, in words; empty if there are no intervals."""
        if self.more_rows is None or self.tagged == self.rows:
            return ""
        wide = f"at most {200 * self.margin:g} points wide (±{100 * self.margin:g})"
        text = f"The whole file's intervals are all {wide}."
        if self.more_rows:
            text = f"For intervals {wide} in the whole file, check {self._more(self.more_rows)}."
        if self.more_rows_for_groups:
            text += f" For that in every group, check {self._more(self.more_rows_for_groups)}."
        return text

    def _more(self, rows: int) -> str:
        if rows >= self.rows - self.tagged:
            return f"all the other {counted(rows, 'row')}"
        return f"about {counted(rows, 'more row')}"

    def to_json(self) -> list[dict[str, Any]]:
        return [each.to_json() for each in self]

    def save(self, path: PathLike) -> None:
        """Write the list as a table: .csv, .tsv, .xlsx, .parquet or .jsonl.

        `firth.report.write_report` makes a page of it.
        """
        from firth.corpus.writing import write_records

        rows = self.to_json()
        is_named = any(each.label != each.tag for each in self)
        unused = {"label"} if not is_named else set()
        unused |= {"column"} if not self.columns else set()
        write_records([{k: v for k, v in row.items() if k not in unused} for row in rows], path)

    @overload
    def __getitem__(self, at: int) -> Share: ...
    @overload
    def __getitem__(self, at: slice) -> list[Share]: ...
    def __getitem__(self, at: int | slice) -> Share | list[Share]:
        return (self.grouped or self.overall)[at]

    def __len__(self) -> int:
        return len(self.grouped or self.overall)

    def __iter__(self) -> Iterator[Share]:
        return iter(self.grouped or self.overall)

    def __repr__(self) -> str:
        groups = f" in {counted(len(self.groups), 'group')}" * bool(self.grouped)
        return f"<Shares of {counted(len(self.overall), 'tag')}{groups}>"

    def _rows(self) -> Table[Share]:
        return Table.of(Share, self)


def _most(shares: list[Share]) -> int | None:
    return max((each.more_rows for each in shares if each.more_rows is not None), default=None)
