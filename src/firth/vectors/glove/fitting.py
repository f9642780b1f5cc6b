"""A GloVe run over tiles of pairs: the epochs, and the controls between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.errors import FirthError, warn
from firth.options import PathLike
from firth.parallel import Pool
from firth.progress import progress
from firth.storage.workspace import Workspace
from firth.text import Vocabulary
from firth.vectors.epoch import Epoch
from firth.vectors.glove.anchors import Anchors
from firth.vectors.glove.checkpoint import Checkpoint
from firth.vectors.glove.kernel import Floats
from firth.vectors.glove.model import Model
from firth.vectors.glove.settings import GloveSettings
from firth.vectors.glove.tiles import Tiles
from firth.vectors.glove.watching import Watch
from firth.vectors.model import Vectors
from firth.vectors.stored import Snapshots

# Above what vectors of zeros would score on any count that fits in 64 bits.
_HOPELESS_LOSS = 1000.0
_UNMOVED = 1e-4


@dataclass(frozen=True, kw_only=True)
class Controls:
    threads: int
    workspace: Workspace
    device: str = "cpu"
    anchors: Anchors | None = None
    watch: Sequence[str] = ()
    checkpoint: PathLike | None = None
    callback: Callable[[Epoch], object] | None = None


class Fitted(NamedTuple):
    matrix: Floats
    loss: list[float]
    snapshots: Snapshots | None


def fit_glove(
    tiles: Tiles,
    vocabulary: Vocabulary,
    settings: GloveSettings,
    controls: Controls,
) -> Fitted:
    dim, anchors, layout = settings.dim, controls.anchors, tiles.layout
    watch = Watch(controls.watch, vocabulary, dim)
    with Pool(controls.threads) as pool:
        if controls.device == "cuda":
            from firth.vectors.glove.cuda_model import CudaModel

            model: Model = CudaModel(tiles, dim, settings.seed, pool, controls.workspace)
        else:
            model = Model(layout, dim, settings.seed)
        if anchors:
            anchors.start(model)
        checkpoint = None
        if controls.checkpoint is not None:
            checkpoint = Checkpoint(controls.checkpoint, settings, tiles, anchors, watch)
        losses = checkpoint.restore(model, watch) if checkpoint else []
        with progress(
            "Training", tiles.pairs * (settings.epochs - len(losses)), "pairs"
        ) as advance:
            while not settings.is_finished(losses):
                random = np.random.default_rng([settings.seed, len(losses) + 1])
                order = random.permutation(len(tiles.rounds)).tolist()
                factor = settings.rate_factor(losses)
                losses.append(
                    model.epoch(tiles, order, settings.learning_rate, factor, pool, advance)
                )
                _check_converging(model, losses, settings.learning_rate)
                if anchors:
                    anchors.pull(model)
                watch.record(model)
                if checkpoint:
                    checkpoint.save(model, losses, watch)
                epoch = Epoch(
                    len(losses),
                    losses[-1],
                    factor * settings.learning_rate,
                    lambda: Vectors(vocabulary.words, model.word_vectors()),
                )
                verdict = controls.callback and controls.callback(epoch)
                if verdict is True or verdict is np.True_:
                    break
    if not anchors and len(losses) > 1 and np.ptp(losses) <= _UNMOVED * losses[0]:
        warn(
            "GloVe's loss never moved, so its vectors are still their random start. "
            "Raise --learning-rate, or lower --x-max or --alpha."
        )
    return Fitted(model.word_vectors(), losses, watch.snapshots())


def _check_converging(model: Model, losses: list[float], learning_rate: float) -> None:
    ceiling = min(_HOPELESS_LOSS, max(1.0, 2 * losses[0]))
    if not (losses[-1] <= ceiling and model.is_finite()):
        raise FirthError(
            f"Training diverged in epoch {len(losses)}: the loss is {losses[-1]:.3g}. Nothing was "
            f"saved. Try a lower rate, such as --learning-rate {min(learning_rate / 5, 0.05):g}."
        )
