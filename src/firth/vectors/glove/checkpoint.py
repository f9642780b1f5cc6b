"""All that a run needs to go on and end with the bytes that it would have had."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from firth import storage
from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.vectors.glove.anchors import Anchors
from firth.vectors.glove.model import Model
from firth.vectors.glove.settings import GloveSettings
from firth.vectors.glove.tiles import Tiles
from firth.vectors.glove.watching import Watch

KIND = "checkpoint"


def check_checkpoint(path: PathLike) -> None:
    """Refuse a path that holds anything else, since it would be overwritten."""
    if storage.check_output(path).exists() and storage.stored_kind(path) != KIND:
        raise FirthError(f"{path} is not a checkpoint. Choose another path for --checkpoint.")


class Checkpoint:
    """The order of each epoch follows from the seed and its number, so that needs no saving."""

    def __init__(
        self,
        path: PathLike,
        settings: GloveSettings,
        tiles: Tiles,
        anchors: Anchors | None,
        watch: Watch,
    ) -> None:
        self._path, self._epochs = path, settings.epochs
        init = anchors and zlib.crc32(
            anchors.pretrained.matrix.data, zlib.crc32(anchors.sources.data)
        )
        self._run: dict[str, Any] = {
            **vars(settings),
            "init": init,
            "hold": anchors and anchors.hold,
            "watch": zlib.crc32(np.array(watch.ids, np.int64).data),
            "text or counting options": tiles.checksum,
            "method": tiles.layout.blocks,
        }
        for limit in ("epochs", "early_stop"):
            del self._run[limit]

    def save(self, model: Model, losses: list[float], watch: Watch) -> None:
        tensors = {"vectors": model.vectors, "state": model.state, "frames": np.stack(watch.frames)}
        storage.save(self._path, KIND, {"run": self._run, "loss": losses}, tensors)

    def restore(self, model: Model, watch: Watch) -> list[float]:
        """Returns the losses so far: none, if there is no checkpoint yet."""
        if not Path(self._path).exists():
            return []
        stored = storage.load(self._path, KIND)
        with stored.reading():
            losses = [float(loss) for loss in stored.settings["loss"]]
            self._check_same_run(stored.settings["run"], len(losses))
        model.vectors[:] = stored.tensor("vectors", np.float32, *model.vectors.shape)
        model.state[:] = stored.tensor("state", np.float32, *model.state.shape)
        watch.frames[:] = stored.tensor(
            "frames", np.float32, len(losses), len(watch.ids), model.dim
        )
        warn(f"Going on from epoch {len(losses)}, saved in {self._path}.")
        return losses

    def _check_same_run(self, saved: Mapping[str, Any], epochs_done: int) -> None:
        again = "To start again, delete it or name another."
        for name, value in self._run.items():
            if saved[name] != value:
                raise FirthError(f"{self._path} is from a run that differs in its {name}. {again}")
        if epochs_done > self._epochs:
            raise FirthError(
                f"{self._path} is at epoch {epochs_done}, past the {self._epochs} asked for. "
                + again
            )
