"""GloVe (Pennington, Socher and Manning, 2014). `kernel.plain_run` is the formula."""

from typing import TYPE_CHECKING

from firth.arrays.dense import Floats
from firth.errors import warn
from firth.vectors.options import DIM, VectorOptions
from firth.vectors.training.glove.checkpoint import check_checkpoint
from firth.vectors.training.glove.cuda.device import compiler_errors, find_gpu
from firth.vectors.training.glove.fitting import Trainer
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.tiles import Layout

if TYPE_CHECKING:  # It loads Polars, which the GPU benchmark does without.
    from firth.vectors.training.run import Run

WINDOW = 10  # the paper's


def check(options: VectorOptions) -> None:
    if options.checkpoint is not None:
        check_checkpoint(options.checkpoint)
    if options.patience != VectorOptions.patience and not (
        options.early_stop is not None or options.schedule == "plateau"
    ):
        warn("--patience has no effect without --early-stop or --schedule plateau.")
    if options.device == "cuda":
        gpu = find_gpu()
        with compiler_errors():
            from firth.vectors.training.glove.cuda.model import compile_kernels

            compile_kernels(gpu, options.dim or DIM)


def values_per_word(dim: int) -> int:
    return GloveModel.values_per_word(dim)


def train(run: "Run") -> Floats:
    trainer = Trainer(run, epochs=run.scaled(15, -0.3, 10, 100))  # tuned
    return trainer.fit(run.tiles(Layout.of(run.words, run.dim, run.recipe.in_runs), WINDOW))
