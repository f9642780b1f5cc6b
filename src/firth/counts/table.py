"""The co-occurrence matrix as data: its words, its settings and its shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

from firth.counts.settings import CountSettings
from firth.counts.shard import Shard
from firth.runtime.workspace import SpilledArray, SpillFile, Workspace
from firth.text import Vocabulary

# Of the memory allowance, what finished shards may take before they go to disk. Chosen by hand.
_MEMORY_SHARE = 0.25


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
    """What counting, merging and loading make. `Counts` adds the public calls."""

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
