"""How a corpus is turned into counts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from firth.counts.shard import EXACT_WINDOW, scale_of
from firth.errors import FirthError, check_choice, check_float, check_int, check_seed
from firth.text import Tokenizer

MAX_WINDOW = 1000
WEIGHTINGS = ("harmonic", "flat")

WordList = str | os.PathLike[str] | Iterable[str]


@dataclass(frozen=True, kw_only=True)
class CountSettings:
    """`window` and `weighting` are None for counts that another program made."""

    window: int | None = 10
    weighting: str | None = "harmonic"
    min_count: int = 5
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    phrases: bool = False
    subsample: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.window, self.weighting) != (None, None):
            object.__setattr__(self, "window", check_int("window", self.window, 1, MAX_WINDOW))
            check_choice("weighting", self.weighting, WEIGHTINGS)
        if not isinstance(self.tokenizer, Tokenizer):
            raise FirthError(f"tokenizer is {self.tokenizer!r}; it must be a firth.Tokenizer.")
        seed = check_seed(self.seed)
        object.__setattr__(self, "min_count", check_int("min_count", self.min_count, 1))
        object.__setattr__(self, "phrases", bool(self.phrases))
        object.__setattr__(self, "subsample", check_float("subsample", self.subsample, 0, 1))
        # Only subsampling draws random numbers, and equal counts should have equal settings.
        object.__setattr__(self, "seed", seed if self.subsample else 0)

    @property
    def windowing(self) -> tuple[int, str]:
        """Where they are unknown, the window and weighting that give the finest scale."""
        return self.window or EXACT_WINDOW, self.weighting or "harmonic"

    @property
    def scale(self) -> int:
        return scale_of(*self.windowing)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "tokenizer": self.tokenizer.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "CountSettings":
        return cls(**{**stored, "tokenizer": Tokenizer.from_json(stored["tokenizer"])})
