"""The record of how a corpus was counted, which is stored with the counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from firth.counts.options import CountOptions
from firth.counts.shard import EXACT_WINDOW, scale_of
from firth.errors import FirthError
from firth.text import Tokenizer


@dataclass(frozen=True, kw_only=True)
class CountSettings:
    """See `CountOptions`. `window` and `weighting` are None for another program's counts."""

    window: int | None = CountOptions.window
    weighting: str | None = CountOptions.weighting
    min_count: int = CountOptions.min_count
    tokenizer: Tokenizer = field(default_factory=Tokenizer)
    phrases: bool = CountOptions.phrases
    subsample: float = CountOptions.subsample
    seed: int = CountOptions.seed

    def __post_init__(self) -> None:
        if not isinstance(self.tokenizer, Tokenizer):
            raise FirthError(f"tokenizer is {self.tokenizer!r}; it must be a firth.Tokenizer.")
        object.__setattr__(self, "phrases", bool(self.phrases))
        # Only subsampling draws random numbers, and equal counts should have equal settings.
        object.__setattr__(self, "seed", self.seed if self.subsample else 0)

    @classmethod
    def of(cls, options: CountOptions) -> "CountSettings":
        given = {each.name: getattr(options, each.name) for each in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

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
        unknown = {"window": None, "weighting": None}
        left_out = unknown if unknown.items() <= stored.items() else {}
        CountOptions(**{name: stored[name] for name in stored if name not in left_out})  # checks
        return cls(**{**stored, "tokenizer": Tokenizer.from_json(stored["tokenizer"])})
