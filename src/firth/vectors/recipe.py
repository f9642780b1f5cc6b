"""The choices that a run makes for itself, and must keep when it goes on from a checkpoint."""

from pathlib import Path
from typing import NamedTuple

from firth import storage
from firth.vectors.options import VectorOptions

CHECKPOINT = "checkpoint"


class Recipe(NamedTuple):
    """The defaults are those of a checkpoint of format version 1, which records none."""

    gentle: bool = True
    """GloVe takes the short steps of Stanford's program."""
    subsamples: bool = True
    """Common words are dropped at random, and not weighed down."""

    @classmethod
    def of(cls, options: VectorOptions) -> "Recipe":
        if options.checkpoint is not None and Path(options.checkpoint).exists():
            stored = storage.load(options.checkpoint, CHECKPOINT)
            with stored.reading():
                return cls(**stored.settings.get("recipe", {}))
        # Long steps would undo pretrained vectors.
        return cls(gentle=options.init is not None, subsamples=False)
