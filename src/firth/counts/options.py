"""What a user can say about how words are counted. `firth --help` loads this."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from firth.options import ClusterOptions, PathLike, SeedOption, number, option, whole

if TYPE_CHECKING:
    from firth.text import Tokenizer

Weighting = Literal["harmonic", "flat"]


@runtime_checkable
class Counted(Protocol):
    """`Counts`, which this module can't import."""

    @property
    def words(self) -> list[str]: ...
    @property
    def pairs(self) -> int: ...
    @property
    def settings(self) -> Any: ...


WordList = PathLike | Iterable[str] | Counted

_option = partial(option, panel="Counting")


@dataclass(frozen=True, kw_only=True)
class CountOptions(SeedOption):
    """The options that decide what is counted."""

    window: int = _option(10, "How many words on each side count as near.", whole(1, 1000))
    weighting: Weighting = _option("harmonic", "A word d places away adds 1/d, or 1 with flat.")
    min_count: int = _option(5, "Leave out words that occur fewer times.", whole(1))
    vocab: WordList | None = _option(
        None, "Count just these words: a list, a vocab.txt or saved counts.", flag=Path | None
    )
    phrases: bool = _option(False, "First join pairs that belong together, such as black_hole.")
    subsample: float = _option(
        0.0,
        "Thin out words that make up more than this share of the text, such as 1e-4.",
        number(0, 1),
    )
    tokenizer: "Tokenizer | None" = _option(
        None, "What splits text into words.", flag=None, shown="firth.Tokenizer()"
    )


@dataclass(frozen=True, kw_only=True)
class BuildOptions(ClusterOptions, CountOptions):
    """The keywords of `Counts.build`, and the flags of `firth counts build`."""

    output: PathLike | None = option(
        None,
        "A folder to save in. Each part is saved when it is finished, so a run that was killed "
        "goes on from there.",
        flag=None,
    )
