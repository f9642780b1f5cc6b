"""Train vectors by the method asked for: the steps that all methods share."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, unit_rows
from firth.corpus import Documents
from firth.counts import Counts
from firth.errors import FirthError, FirthWarning, check_path, warn
from firth.runtime.progress import progress
from firth.runtime.resources import Resources
from firth.text.turkish import is_turkish
from firth.vectors.options import DIM, HOLD, VectorOptions
from firth.vectors.queries import VectorQueries
from firth.vectors.training.memory import room_to_train
from firth.vectors.training.pretrained import Pretrained
from firth.vectors.training.run import Run

Kind = TypeVar("Kind", bound=VectorQueries)


def train(kind: type[Kind], given: Documents | Counts, options: VectorOptions) -> Kind:
    name = options.method or ("blend" if options.init is None else "glove")
    method, init = import_module(f"firth.vectors.training.{name}"), options.init
    method.check(options)
    if options.letters is not None and name != "blend":
        warn(f"--letters is a setting of blend, and has no effect on {name}.")
    if init is not None:
        init = init if isinstance(init, VectorQueries) else kind.load(check_path("init", init))
        if options.dim not in (None, init.dim):
            raise FirthError(
                f"--dim is {options.dim}, but the vectors of --init have {init.dim} dimensions. "
                "Leave --dim out."
            )
    dim = (options.dim or DIM) if init is None else init.dim
    values = method.values_per_word(dim)
    make_room = partial(room_to_train, options=options, dim=dim, values_per_word=values, init=init)
    with Resources.of(options) as resources:
        run = Run(kind, given, options, resources, make_room)
        run.settings |= {"method": name, "tokens": run.tokens}
        if init is not None:
            hold = HOLD if options.hold is None else options.hold
            run.dim, run.pretrained = dim, Pretrained.of(init, run.vocabulary.words, hold)
        runs = run.resamples(options.bootstrap) if options.bootstrap else None
        words, matrix = _learned(run, method.train(run))
        resamples = None if runs is None else _resampled(runs, method.train, options, matrix.shape)
        return _finished(kind, run, words, matrix, resamples)


def _untrained(run: Run) -> NDArray[np.intp]:
    return np.flatnonzero(~(run.paired | (run.pretrained.old if run.pretrained else False)))


def _learned(run: Run, matrix: Floats) -> tuple[list[str], Floats]:
    # A word in no pair would keep its random start, which looks like any other vector.
    matrix[_untrained(run)] = 0
    words = run.vocabulary.words
    return run.pretrained.joined(words, matrix) if run.pretrained else (words, matrix)


def _resampled(
    runs: Iterable[Run],
    train: Callable[[Run], Floats],
    options: VectorOptions,
    shape: tuple[int, ...],
) -> NDArray[np.float16]:
    matrices = np.empty((options.bootstrap or 0, *shape), np.float16)
    with (
        progress("Resampling", len(matrices), "trainings") as advance,
        warnings.catch_warnings(action="ignore", category=FirthWarning),  # already given
    ):
        for matrix, run in zip(matrices, runs, strict=True):
            matrix[:] = unit_rows(_learned(run, train(run))[1])
            # What only the pretrained vectors know would seem to be certain.
            matrix[run.words :] = matrix[: run.words][~run.paired] = 0
            advance(1)
    return matrices


def _finished(
    kind: type[Kind],
    run: Run,
    words: list[str],
    matrix: Floats,
    resamples: NDArray[np.float16] | None,
) -> Kind:
    counts = run.vocabulary.counts
    if len(untrained := _untrained(run)):
        warn(
            f"{len(untrained):,} word(s), such as {run.vocabulary.words[untrained[0]]!r}, were "
            "never counted near another word, so their vectors are zeros."
        )
    if run.pretrained:
        run.settings["hold"] = run.pretrained.hold
    if resamples is not None:
        run.settings["bootstrap"] = len(resamples)
    if is_turkish(run.counting.tokenizer, words):
        run.settings["dotless_i"] = True
    return kind(
        words,
        matrix,
        counts=np.pad(counts, (0, len(words) - len(counts))),
        tokenizer=run.counting.tokenizer,
        settings=run.settings,
        loss=run.loss,
        snapshots=run.snapshots,
        resamples=resamples,
    )
