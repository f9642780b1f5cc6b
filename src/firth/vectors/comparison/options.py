"""What a user can say about a comparison. `firth --help` loads this, so it imports little."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from firth.counts.options import CountOptions
from firth.errors import FirthError, check_strings
from firth.options import ClusterOptions, SeedOption, option, whole, with_default

if TYPE_CHECKING:
    from firth.text import Tokenizer


def _strings(name: str, value: Iterable[str]) -> tuple[str, ...]:
    return tuple(check_strings(name, value)) if value else ()


@dataclass(frozen=True, kw_only=True)
class CompareOptions(ClusterOptions, SeedOption):
    """The keywords of `firth.vectors.compare`, and the flags of `firth vectors compare`."""

    k: int = option(20, "How many words to list.", whole(1))
    word: str | Iterable[str] = option(
        (),
        "List this word, whether it stands out or not. Repeat for more.",
        _strings,
        flag=list[str] | None,
        metavar="WORD",
    )
    by: str | None = option(None, "Split one corpus by the values of this field.", metavar="FIELD")
    side: str | Iterable[str] = option(
        (),
        "With by: a value to set against the rest. Give two to set them against each other.",
        _strings,
        flag=list[str] | None,
        metavar="VALUE",
    )
    min_count: int = option(20, "Leave out words that occur fewer times on a side.", whole(1))
    window: int = option(5, "How many words on each side are a word's context.", whole(1, 100))
    phrases: bool = with_default(CountOptions, "phrases", False)
    tokenizer: "Tokenizer | None" = with_default(
        CountOptions, "tokenizer", None, "firth.Tokenizer()"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.side and self.by is None:
            raise FirthError("--side names a value of the field of --by. Give --by too.")
        if len(tuple(self.side)) > 2:
            raise FirthError("A comparison has two sides. Give --side once or twice.")
