"""The co-occurrence matrix as data: its words, its settings and its shards."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from firth.arrays.dense import Doubles
from firth.counts.options import CountOptions
from firth.counts.shard import EXACT_WINDOW, Shard, scale_of
from firth.errors import FirthError
from firth.runtime.workspace import SpilledArray, SpillFile, Workspace
from firth.text import Tokenizer, Vocabulary, restored_tokenizer, tokenizer_settings
from firth.text.lookup import WordIndex

# Of the room, what finished shards may take before they go to disk. Chosen by hand.
_MEMORY_SHARE = 0.25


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
        return {**vars(self), "tokenizer": tokenizer_settings(self.tokenizer)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "CountSettings":
        unknown = {"window": None, "weighting": None}
        left_out = unknown if unknown.items() <= stored.items() else {}
        CountOptions(**{name: stored[name] for name in stored if name not in left_out})  # checks
        return cls(**{**stored, "tokenizer": restored_tokenizer(stored["tokenizer"])})


class LazyShard(NamedTuple):
    """A shard that is read when it is needed. It holds the rows before `stop`."""

    stop: int
    get: Callable[[], Shard]

    @classmethod
    def spilled(cls, shard: Shard, file: SpillFile) -> "LazyShard":
        arrays = [file.keep(array) for array in shard.cells]
        return cls(shard.stop, partial(_read, shard.first, arrays))


def _read(first: int, arrays: Sequence[SpilledArray]) -> Shard:
    return Shard(first, *(array.get() for array in arrays))


@dataclass(frozen=True, eq=False)
class CountTable:
    """What counting, merging and loading make. `Counts` holds one, and has the public calls."""

    vocabulary: Vocabulary = field(repr=False)
    settings: CountSettings
    tokens: int
    pairs: int = 0
    _shards: Sequence[LazyShard] = field(default=(), repr=False)

    def with_shards(self, shards: Iterable[Shard], workspace: Workspace) -> Self:
        """A copy that holds these. Those that don't fit in memory go to a temporary file."""
        file, kept, pairs = workspace.spill_file(_MEMORY_SHARE), [], 0
        for shard in shards:
            kept.append(LazyShard.spilled(shard, file))
            pairs += shard.pairs
        return replace(self, pairs=pairs, _shards=kept)

    @property
    def words(self) -> list[str]:
        """The words, in the order of the rows and columns."""
        return self.vocabulary.words

    def shards(self, start: int = 0) -> Iterator[Shard]:
        """The shards that hold the rows from `start` on."""
        return (shard.get() for shard in self._shards if shard.stop > start)

    @cached_property
    def index(self) -> WordIndex:
        """Finds the place in `words` of a word as a user types it."""
        missing = f"is not among the {len(self.words):,} words counted"
        return WordIndex(self.words, self.settings.tokenizer, missing)

    @cached_property
    def row_sums(self) -> Doubles:
        sums = np.zeros(len(self.words))
        for shard in self.shards():
            rows = shard.rows()
            sums += np.bincount(rows, shard.sums, len(sums))
            sums += np.bincount(shard.columns, shard.sums * (shard.columns != rows), len(sums))
        return sums / self.settings.scale

    def rows(self, ids: Sequence[int]) -> list[Doubles]:
        """These words' whole rows, from one pass over the shards."""
        rows = [np.zeros(len(self.words)) for _ in ids]
        for shard in self.shards(min(ids)):
            for word, row in zip(ids, rows, strict=True):
                cells = np.flatnonzero(shard.columns == word)
                mirrored = shard.first + np.searchsorted(shard.starts, cells, "right") - 1
                row[mirrored] = shard.sums[cells]
                if shard.first <= word < shard.stop:
                    own = slice(*shard.starts[word - shard.first :][:2])
                    row[shard.columns[own]] = shard.sums[own]
        return [row / self.settings.scale for row in rows]
