"""Each stage of a tagger's training on one thread, against this machine's limits in the same run.

python benchmarks/tagging_limits.py DATA [--sets arxiv mathse tibsid]
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

import firth
from firth.runtime.parallel import Executor
from firth.tagging.linear.fitting import blocks, kernels, weights
from firth.tagging.reranking import fitting
from firth.tagging.training import folds, pipeline, reranking
from harness import table, unpacked
from limits import CACHE_LINE, machine_limits

SETS = "arxiv", "mathse", "tibsid"
STAGES = {
    "reading": [(pipeline, "read_training_set")],
    "choosing and counting features": [(pipeline, "count_features")],
    "scaling": [(folds, "scale")],
    "dealing blocks": [(weights, "deal_blocks")],
    "starting and ending each block": [(folds, "fit_weights")],
    "the solver's passes": [(kernels, "descend")],
    "collecting the weights": [(weights.WeightCollector, "index")],
    "sources, and judging held-out rows": [
        (pipeline, "prepare_sources"),
        (folds, "with_held_out"),
        (pipeline, "fit_stages"),
    ],
    "fitting the tables": [(reranking, "fit_stage"), (reranking, "cross_fitted")],
}
BAG_CELL, COUNT_CELL, ROW_CELL, WEIGHT = 9, 5, 6, 6  # bytes


class Meter:
    """Each stage's seconds, less those of the stages inside it, and the sizes of what it did."""

    def __init__(self):
        self.seconds, self.sizes = Counter(), Counter()
        self._stages, self._since = ["other"], time.perf_counter()

    @contextmanager
    def stage(self, name):
        self._book()
        self._stages.append(name)
        yield
        self._book()
        self._stages.pop()

    def watching(self, owner, name, stage=None):
        function = getattr(owner, name)

        def watched(*arguments, **options):
            with self.stage(stage or self._stages[-1]):
                result = function(*arguments, **options)
            with self.stage("other"):
                self.sizes.update(sizes_of(name, arguments, result))
            return result

        return patch.object(owner, name, watched)

    def _book(self):
        now = time.perf_counter()
        self.seconds[self._stages[-1]] += now - self._since
        self._since = now


def sizes_of(name, arguments, result):
    if name == "read_training_set":
        return {"bags": result.bags.lengths.sum(), "tags each": result.tagged.lengths.mean()}
    if name == "count_features":
        return {"counts": result[0].counts.lengths.sum()}
    if name == "scale":
        return {"rows": result.matrix.lengths.sum()}
    if name == "group_sums":
        return {"dealt": arguments[0].lengths[arguments[1].values].sum()}
    if name == "_rival_rows":
        return {"dealt": arguments[0].lengths.sum()}
    if name == "descend":
        matrix, rows, _, _, model, _ = arguments
        cells, some = (matrix.starts[rows + 1] - matrix.starts[rows]).sum(), matrix.take(rows[:20])
        marked = model.marks[some.columns >> 5] >> (some.columns & 31) & 1
        return {"visited": cells, "marked": cells * marked.sum() / max(len(marked), 1)}
    if name == "index":
        return {"weights": len(result.rows.values)}
    if name == "with_held_out":
        return {"held": sum(len(piece.features.matrix.values) for piece in result.pieces)}
    if name == "add_hessian":
        _, pairs, _, variances, hessian = arguments
        return {"operations": len(hessian) ** 3 / 3 + 16 * len(pairs) ** 2 * len(variances)}
    return {}


def amounts(sizes, text_bytes):
    """Each stage's operations, and its bytes to and from memory and the L2 cache.

    A look-up by a feature costs one line of the L2 cache.
    """
    bags, counts, rows, each = (sizes[key] for key in ("bags", "counts", "rows", "tags each"))
    scaled = (each + 2) * counts
    return [
        (0, text_bytes + BAG_CELL * bags, CACHE_LINE * bags),
        (0, BAG_CELL * bags + COUNT_CELL * counts, CACHE_LINE * bags),
        (0, COUNT_CELL * scaled + ROW_CELL * rows, CACHE_LINE * scaled),
        (0, ROW_CELL * sizes["dealt"], CACHE_LINE * sizes["dealt"]),
        (0, 3 * ROW_CELL * each * rows, 3 * CACHE_LINE * each * rows),
        (32 * sizes["marked"], ROW_CELL * sizes["visited"], CACHE_LINE * sizes["marked"]),
        (0, 2 * WEIGHT * sizes["weights"], 3 * CACHE_LINE * sizes["weights"]),
        (0, 2 * CACHE_LINE * sizes["held"] + ROW_CELL * rows, 0),
        (sizes["operations"], 0, 0),
    ]


def at_once(_, function):
    """In place of `Executor.start`, so that no stage's work runs during another."""
    result = function()
    return lambda: result


def measured(file, options):
    meter = Meter()
    with ExitStack() as stack:
        stack.enter_context(patch.object(Executor, "start", at_once))
        for owner, name in (
            (blocks, "group_sums"),
            (blocks, "_rival_rows"),
            (fitting, "add_hessian"),
        ):
            stack.enter_context(meter.watching(owner, name))
        for stage, functions in STAGES.items():
            for owner, name in functions:
                stack.enter_context(meter.watching(owner, name, stage))
        firth.Tagger.train(firth.read(file), threads=1, **options)
    return meter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["mathse"])
    arguments, limits = parser.parse_args(), machine_limits()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            file, options = unpacked(arguments.data, f"tagging/{name}-train.jsonl", scratch), {}
            if name == "tibsid":
                options["labels"] = unpacked(arguments.data, "tagging/tibsid-subjects.tsv", scratch)
            if name == arguments.sets[0]:
                measured(file, options)  # loads the kernels
            meter, rows = measured(file, options), []
            for stage, own in zip(STAGES, amounts(meter.sizes, file.stat().st_size), strict=True):
                least, limit = max(zip(np.divide(own, [*limits.values()]), limits, strict=True))
                seconds = meter.seconds[stage]
                rows.append(
                    [stage, f"{seconds:.2f}", limit, f"{least:.2f}", f"{seconds / least:.1f}"]
                )
            table([name, "seconds", "tightest limit", "seconds at the limit", "distance"], rows)


if __name__ == "__main__":
    main()
