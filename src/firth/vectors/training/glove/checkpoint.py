"""All that a run needs to go on and end with the bytes that it would have had."""

import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

from firth import storage
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.glove.watching import Watch

if TYPE_CHECKING:
    from firth.vectors.training.run import Run

_KIND = "checkpoint"
_AGAIN = "To start again, delete it or name another."


def check_checkpoint(path: PathLike) -> None:
    """Refuse a path that holds anything else, since it would be overwritten."""
    if storage.check_output(path).exists() and storage.stored_kind(path) != _KIND:
        raise FirthError(f"{path} is not a checkpoint. Choose another path for --checkpoint.")


class Checkpoint:
    """The order of each epoch follows from the seed and its number, so that needs no saving."""

    def __init__(
        self, path: PathLike, run: "Run", settings: dict[str, Any], model: GloveModel, watch: Watch
    ) -> None:
        self._recipe = run.recipe.to_json()
        self._path, self._model, self._watch, init = path, model, watch, model.pretrained
        blocks = model.tiles.layout.blocks
        self._identity = settings | {
            "init": init and zlib.crc32(init.vectors.matrix.data, zlib.crc32(init.sources.data)),
            "hold": init and init.hold,
            "watch": zlib.crc32(watch.ids.data),
            "text or counting options": run.checksum,
            # Earlier releases told the methods apart by their blocks alone.
            "method": [run.settings["method"], blocks] if run.recipe.in_runs else blocks,
        }

    def save(self, losses: list[float]) -> None:
        tensors = {"table": self._model.table(), "frames": np.stack(self._watch.frames)}
        settings = {"run": self._identity, "recipe": self._recipe, "loss": losses}
        storage.save(self._path, _KIND, settings, tensors)

    def restore(self, stored: storage.Stored, epochs: int) -> list[float]:
        """Returns the losses so far."""
        path = self._path
        with stored.reading():
            losses = [float(loss) for loss in stored.settings["loss"]]
            for name, value in self._identity.items():
                if stored.settings["run"][name] != value:
                    raise FirthError(f"{path} is from a run that differs in its {name}. {_AGAIN}")
        if (done := len(losses)) > epochs:
            raise FirthError(f"{path} is at epoch {done}, past the {epochs} asked for. {_AGAIN}")
        table = self._model.table()
        table[:] = stored.tensor("table", np.float32, *table.shape)
        shape = done, len(self._watch.ids), self._model.dim
        self._watch.frames[:] = stored.tensor("frames", np.float32, *shape)
        warn(f"Going on from epoch {done}, saved in {path}.")
        return losses
