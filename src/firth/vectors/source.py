"""What vectors are trained from: a corpus, which can be counted in any way, or saved counts."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth import storage
from firth.corpus import read
from firth.counts import Counts, stanford
from firth.counts.building import counted, token_stream
from firth.counts.settings import CountSettings
from firth.counts.shard import Shard
from firth.counts.stream import TokenStream
from firth.counts.table import CountTable
from firth.errors import FirthError
from firth.resources import Resources
from firth.text import Tokenizer, Vocabulary
from firth.vectors.options import TrainOptions


@dataclass(frozen=True)
class Source:
    """`settings` are the counts' own; of a corpus, only those that chose its words."""

    data: CountTable | TokenStream
    settings: CountSettings
    resources: Resources

    @classmethod
    def of(cls, given: Any, options: TrainOptions, resources: Resources) -> "Source":
        if isinstance(given, str | os.PathLike) and holds_counts(given):
            foreign = stanford.holds_counts(given)
            given = stanford.load(given, resources.workspace) if foreign else Counts.load(given)
        if isinstance(given, CountTable):
            _check_already_counted(given.settings, options)
            return cls(given, given.settings, resources)
        settings = CountSettings(
            min_count=options.min_count or CountSettings.min_count,
            tokenizer=Tokenizer() if options.tokenizer is None else options.tokenizer,
            phrases=options.phrases,
        )
        stream = token_stream(read(given), settings, options.vocab, resources)
        return cls(stream, settings, resources)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.data.vocabulary

    @cached_property
    def paired(self) -> NDArray[np.bool_]:
        """Which words stand in a pair. It is whole once `shards` is spent."""
        return np.zeros(len(self.vocabulary), bool)

    def shards(self, counting: CountSettings) -> Iterator[Shard]:
        """Saved counts come as they are."""
        if isinstance(self.data, CountTable):
            return map(self._noted, self.data.shards())
        stream = self.data
        if counting.subsample:
            stream = stream.subsampled(counting.subsample, counting.seed)
        return map(self._noted, counted(stream, counting, self.resources))

    def _noted(self, shard: Shard) -> Shard:
        self.paired[shard.first : shard.stop] = np.diff(shard.starts) > 0
        # Nearly every word has a cell in its own row, which spares this pass over the cells.
        if not self.paired[: shard.stop].all():
            self.paired[shard.columns] = True
        return shard


def holds_counts(path: str | os.PathLike[str]) -> bool:
    """Also true of anything else that firth saved, which `Counts.load` then refuses by name."""
    return stanford.holds_counts(path) or storage.stored_kind(path) is not None


def _check_already_counted(saved: CountSettings, options: TrainOptions) -> None:
    for name in ("window", "weighting", "min_count", "subsample", "phrases", "tokenizer", "vocab"):
        asked = getattr(options, name)
        if asked is None or asked is False:
            continue
        if name == "vocab" or asked != getattr(saved, name):
            flag = "--" + name.replace("_", "-")
            raise FirthError(
                f"{flag} applies when text is counted, and these counts were made otherwise. "
                f"Leave it out, or give it to `firth counts build`, or train from the text."
            )
