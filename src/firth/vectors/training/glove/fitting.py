"""A GloVe run over tiles of pairs: the epochs, and what happens between them.

Only the losses so far decide the next epoch's rate, and when to stop. So a checkpoint needs no
state for either, and a finished run can be lengthened.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from firth.arrays.dense import Floats
from firth.errors import FirthError, warn
from firth.runtime.progress import progress
from firth.vectors.options import LEARNING_RATE, Epoch, VectorOptions
from firth.vectors.training.glove.checkpoint import Checkpoint
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.glove.watching import Watch
from firth.vectors.training.tiles import Tiles

if TYPE_CHECKING:
    from firth.vectors.training.run import Run

# Above what vectors of zeros would score on any count that fits in 64 bits.
_HOPELESS_LOSS = 1000.0
# A loss that moves by less than this share has not moved. Chosen by hand.
_UNMOVED = 1e-4
# Chosen by hand: the factors of "cyclic", and the fall in loss below which "plateau" slows down.
_CYCLE, _PLATEAU = (1.0, 1.5, 2.0, 1.5, 1.0, 0.5), 0.01


class Trainer:
    def __init__(self, run: "Run", epochs: int) -> None:
        """`epochs` is the default for short steps. Long ones reach that loss in half as many."""
        self._run, options = run, run.options
        self._epochs = options.epochs or (epochs if run.recipe.short_steps else -(-epochs // 2))
        self._rate = options.learning_rate or LEARNING_RATE
        self._watch = Watch(options.watch, run.vocabulary, run.counting.tokenizer, run.dim)
        self._settings = {"dim": run.dim, "x_max": run.x_max, "learning_rate": self._rate}
        for name in ("alpha", "schedule", "patience", "seed"):
            self._settings[name] = getattr(options, name)

    def fit(self, tiles: Tiles) -> Floats:
        run, options, model, checkpoint = self._run, self._run.options, self._model(tiles), None
        if options.checkpoint is not None:
            checkpoint = Checkpoint(options.checkpoint, run, self._settings, model, self._watch)
            if run.saved:
                run.loss, run.saved = checkpoint.restore(run.saved, self._epochs), None
        with progress("Training", tiles.pairs * (self._epochs - len(run.loss)), "pairs") as advance:
            while len(run.loss) < self._epochs and not stops_early(options, run.loss):
                epoch = self._train_epoch(model, advance)
                if checkpoint:
                    checkpoint.save(run.loss)
                verdict = options.callback and options.callback(epoch)
                if verdict is True or verdict is np.True_:
                    break
        self._report()
        return model.word_vectors()

    def _model(self, tiles: Tiles) -> GloveModel:
        run, seed = self._run, self._run.options.seed
        if run.options.device == "cpu":
            return GloveModel(tiles, run.dim, seed, run.pool, run.pretrained)
        from firth.vectors.training.glove.cuda.model import CudaModel

        return CudaModel(tiles, run.dim, seed, run.pool, run.workspace, run.pretrained)

    def _train_epoch(self, model: GloveModel, advance: Callable[[int], None]) -> Epoch:
        run, losses = self._run, self._run.loss
        number, factor = len(losses) + 1, rate_factor(run.options, losses)
        random = np.random.default_rng([run.options.seed, number])
        order = random.permutation(len(model.tiles.rounds)).tolist()
        rates = model.rates(self._rate, number, factor, run.recipe.short_steps)
        losses.append(loss := model.epoch(order, rates, advance))
        if not (loss <= min(_HOPELESS_LOSS, max(1.0, 2 * losses[0])) and model.is_finite()):
            raise FirthError(
                f"Training diverged in epoch {number}: the loss is {loss:.3g}. Nothing was saved. "
                f"Try a lower rate, such as --learning-rate {min(self._rate / 5, 0.05):g}."
            )
        model.pull_to_pretrained()
        self._watch.record(model)
        words = run.vocabulary.words
        return Epoch(
            number, loss, factor * self._rate, lambda: run.kind(words, model.word_vectors())
        )

    def _report(self) -> None:
        """Leave in the run what was done."""
        run, options = self._run, self._run.options
        run.settings |= {"epochs": self._epochs, "early_stop": options.early_stop, **self._settings}
        if options.device != "cpu":
            run.settings["device"] = options.device
        if self._watch.words:
            run.settings["watch"], run.snapshots = self._watch.words, self._watch.snapshots()
        if not run.pretrained and len(run.loss) > 1 and np.ptp(run.loss) <= _UNMOVED * run.loss[0]:
            warn(
                "GloVe's loss never moved, so its vectors are still their random start. "
                "Raise --learning-rate, or lower --x-max or --alpha."
            )


def rate_factor(options: VectorOptions, losses: Sequence[float]) -> float:
    """What the next epoch's steps are multiplied by."""
    if options.schedule == "cyclic":
        return _CYCLE[len(losses) % len(_CYCLE)]
    if options.schedule == "plateau":
        stalls = _stalls(losses, _PLATEAU)
        return 0.5 ** sum(stall > 0 and stall % options.patience == 0 for stall in stalls)
    return 1.0


def stops_early(options: VectorOptions, losses: Sequence[float]) -> bool:
    share = options.early_stop
    return share is not None and options.patience in _stalls(losses, share)


def _stalls(losses: Sequence[float], share: float) -> list[int]:
    """After each epoch, how many in a row have not lowered the best loss by `share` of it."""
    stalls, best, stall = [], float("inf"), 0
    for loss in losses:
        stall = 0 if loss < best * (1 - share) else stall + 1
        best = min(best, loss)
        stalls.append(stall)
    return stalls
