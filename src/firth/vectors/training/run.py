"""What a method trains from: the words, their pairs, and defaults that follow the corpus."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from firth import storage
from firth.arrays.dense import Floats
from firth.corpus import Documents, read
from firth.counts import Counts, stanford, stored
from firth.counts.building import settings_for, shards_of, token_stream
from firth.counts.counts import table_of
from firth.counts.memory import Extent, MakeRoom
from firth.counts.shard import Shard
from firth.counts.table import CountSettings, CountTable
from firth.counts.tokens.resampling import in_passages, resampled
from firth.counts.tokens.stream import TokenStream
from firth.errors import FirthError
from firth.options import PathLike
from firth.runtime.allowance import EARLY_SHARE
from firth.runtime.resources import Resources
from firth.text.tokenizer import Tokenizer, following
from firth.vectors.options import DIM, VectorOptions
from firth.vectors.queries import VectorQueries
from firth.vectors.table import Snapshots
from firth.vectors.training.pretrained import Pretrained
from firth.vectors.training.tiles import Layout, Tiles
from firth.vectors.training.tiling import LossWeights, make_tiles

# The size of the corpus that the defaults were tuned on; see `training`.
_TUNED_TOKENS = 17e6


class Recipe(NamedTuple):
    """The choices that a run makes for itself, and must keep when it goes on from a checkpoint."""

    short_steps: bool
    """GloVe takes the steps of Stanford's program."""
    subsamples: bool
    """Common words are dropped at random, and not weighed down."""
    in_runs: bool = True
    """GloVe takes a word's pairs in a tile together, and not shuffled."""

    def to_json(self) -> dict[str, bool]:
        return {"gentle": self.short_steps, "subsamples": self.subsamples, "in_runs": self.in_runs}

    @classmethod
    def restore(cls, checkpoint: storage.Stored) -> "Recipe":
        with checkpoint.reading():
            recipe = checkpoint.settings["recipe"]
            return cls(recipe["gentle"], recipe["subsamples"], recipe["in_runs"])


class Run:
    """One training. A method reads it, and leaves its `settings`, `loss` and `snapshots` in it."""

    def __init__(
        self,
        kind: type[VectorQueries],
        given: Documents | Counts | TokenStream,
        options: VectorOptions,
        resources: Resources,
        make_room: MakeRoom = lambda workspace, _: workspace,
    ) -> None:
        """A stream has had its room made."""
        self.kind, self.options, self._resources = kind, options, resources
        self._data, self.counting = _read(given, options, resources, make_room)
        self.pool, self.workspace = (
            resources.pool,
            (
                make_room(resources.workspace, Extent.of(self._data.vocabulary))
                if isinstance(self._data, CountTable)
                else self._data.workspace
            ),
        )
        self.from_counts = isinstance(self._data, CountTable)
        self.vocabulary, self.tokens = self._data.vocabulary, self._data.tokens
        self.words, self.dim = len(self.vocabulary), options.dim or DIM
        # Tuned. GloVe's paper has 100, which suits billions of tokens.
        self.x_max = options.x_max or float(self.scaled(10, 0.4, 10, 100))
        self.pretrained: Pretrained | None = None
        # Long steps would undo pretrained vectors.
        self.recipe = Recipe(short_steps=options.init is not None, subsamples=False)
        self.saved: storage.Stored | None = None
        """The checkpoint to go on from, until GloVe has taken it over."""
        if options.checkpoint is not None and Path(options.checkpoint).exists():
            self.saved = storage.load(options.checkpoint, "checkpoint")
            self.recipe = Recipe.restore(self.saved)
        self.paired = np.zeros(self.words, bool)
        """Which words stand in a pair. `tiles` fills it in."""
        self.counts = self.vocabulary.counts
        """How often each word occurs in what `tiles` counted, which may have been subsampled."""
        self._checksums: list[int] = []
        self.settings: dict[str, Any] = {}
        self.loss: list[float] = []
        self.snapshots: Snapshots | None = None

    def resamples(self, count: int) -> Iterator["Run"]:
        """Runs like this one, each with its own seed, on documents drawn with replacement."""
        if isinstance(self._data, CountTable):
            raise FirthError("--bootstrap draws documents, and counts have none. Give the text.")
        stream = in_passages(self._data)

        def resample(number: int) -> Run:
            random = np.random.default_rng([self.options.seed, number])
            seed = int(random.integers(2**62))
            options = replace(self.options, seed=seed, checkpoint=None, callback=None, watch=())
            run = Run(self.kind, resampled(stream, random), options, self._resources)
            run.dim, run.pretrained, run.recipe = self.dim, self.pretrained, self.recipe
            return run

        return map(resample, range(count))

    def scaled(self, tuned: float, power: float, low: float, high: float) -> int:
        """A `tuned` default, scaled by a `power` of the corpus's size, from `low` to `high`."""
        return round(min(max(tuned * (max(self.tokens, 1) / _TUNED_TOKENS) ** power, low), high))

    def tiles(
        self, layout: Layout, window: int, subsample: float = 0, factors: Floats | None = None
    ) -> Tiles:
        """The pairs. `window` and `subsample` yield to options, and to those of saved counts."""
        options = self.options
        if not self.from_counts:
            subsample = subsample if options.subsample is None else options.subsample
            usual = {"window": options.window or window, "subsample": subsample}
            self.counting = settings_for(replace(options, **usual))  # type: ignore[arg-type]
        for name in ("min_count", "phrases", "window", "weighting", "subsample"):
            self.settings[name] = getattr(self.counting, name)
        shards = map(self._noted, self._shards())
        weighting = LossWeights(self.counting.scale, self.x_max, options.alpha, factors)
        return make_tiles(shards, layout, weighting, options.seed, self.pool, self.workspace)

    @property
    def checksum(self) -> int:
        """For a checkpoint. It is of the counts, which are integers, and so the same everywhere."""
        return zlib.crc32(str(self._checksums).encode())

    def _shards(self) -> Iterator[Shard]:
        data, counting = self._data, self.counting
        if isinstance(data, CountTable):
            return data.shards()
        stream = data.subsampled(counting.subsample, counting.seed) if counting.subsample else data
        self.counts = stream.vocabulary.counts
        return shards_of(stream, counting, self._resources)

    def _noted(self, shard: Shard) -> Shard:
        if self.options.checkpoint is not None:
            self._checksums.append(zlib.crc32(shard.sums.data, zlib.crc32(shard.columns.data)))
        self.paired[shard.first : shard.stop] = np.diff(shard.starts) > 0
        # Nearly every word has a cell in its own row, which spares this pass over the cells.
        if not self.paired[: shard.stop].all():
            self.paired[shard.columns] = True
        return shard


def holds_counts(path: PathLike) -> bool:
    """Also true of anything else that firth saved, which `Counts.load` then refuses by name."""
    return stanford.holds_counts(path) or storage.stored_kind(path) is not None


def _read(
    given: Documents | Counts | TokenStream,
    options: VectorOptions,
    resources: Resources,
    make_room: MakeRoom,
) -> tuple[CountTable | TokenStream, CountSettings]:
    """Saved counts, or a corpus that is tokenised and can still be counted in any way."""
    if isinstance(given, TokenStream):
        return given, CountSettings.of(options)
    if isinstance(given, Counts):
        table = table_of(given)
    elif isinstance(given, str | os.PathLike) and holds_counts(given):
        early = replace(resources.workspace, memory=int(EARLY_SHARE * resources.workspace.memory))
        table = stanford.load(given, early) if stanford.holds_counts(given) else stored.load(given)
    else:
        settings = settings_for(options)
        return token_stream(read(given), settings, options.vocab, resources, make_room), settings
    for name in ("window", "weighting", "min_count", "subsample", "phrases", "tokenizer", "vocab"):
        asked = getattr(options, name)
        if asked is None or asked is False:
            continue
        if isinstance(asked, Tokenizer):
            asked = following(asked, table.settings.tokenizer)
        if name == "vocab" or asked != getattr(table.settings, name):
            raise FirthError(
                f"--{name.replace('_', '-')} applies when text is counted, and these counts were "
                "made otherwise. Leave it out, or give it to `firth counts build`, or train from "
                "the text."
            )
    return table, table.settings
