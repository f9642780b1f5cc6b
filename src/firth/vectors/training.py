"""Train vectors by the method asked for: the steps that all methods share."""

from importlib import import_module
from typing import TypeVar

import numpy as np

from firth.corpus import Documents
from firth.counts import Counts
from firth.errors import FirthError, check_path, warn
from firth.resources import Resources
from firth.text.turkish import is_turkish
from firth.vectors.options import HOLD, VectorOptions
from firth.vectors.pretrained import Pretrained
from firth.vectors.queries import VectorQueries
from firth.vectors.run import Run
from firth.vectors.search import Floats

Kind = TypeVar("Kind", bound=VectorQueries)


def train(kind: type[Kind], given: Documents | Counts, options: VectorOptions) -> Kind:
    name = options.method or ("blend" if options.init is None else "glove")
    method, init = import_module(f"firth.vectors.methods.{name}"), options.init
    method.check(options)
    if init is not None:
        init = init if isinstance(init, VectorQueries) else kind.load(check_path("init", init))
        if options.dim not in (None, init.dim):
            raise FirthError(
                f"--dim is {options.dim}, but the vectors of --init have {init.dim} dimensions. "
                "Leave --dim out."
            )
    with Resources.of(options) as resources:
        run = Run(kind, given, options, resources)
        run.settings |= {"method": name, "tokens": run.tokens}
        if init is not None:
            hold = HOLD if options.hold is None else options.hold
            run.dim, run.pretrained = init.dim, Pretrained.of(init, run.vocabulary.words, hold)
            # They are held twice: as read, and in the result.
            run.reserve(
                2 * init.matrix.nbytes, "The vectors of --init", "start from a smaller file"
            )
        return _finished(kind, run, method.train(run))


def _finished(kind: type[Kind], run: Run, matrix: Floats) -> Kind:
    words, counts = run.vocabulary.words, run.vocabulary.counts
    # A word in no pair would keep its random start, which looks like any other vector.
    unlearned = np.flatnonzero(~(run.paired | (run.pretrained.old if run.pretrained else False)))
    if len(unlearned):
        matrix[unlearned] = 0
        warn(
            f"{len(unlearned):,} word(s), such as {words[unlearned[0]]!r}, were never "
            "counted near another word, so their vectors are zeros."
        )
    if run.pretrained:
        run.settings["hold"] = run.pretrained.hold
        words, matrix = run.pretrained.joined(words, matrix)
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
    )
