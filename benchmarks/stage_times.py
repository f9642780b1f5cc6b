"""Run a `firth vectors train` command, then print the seconds that each stage took, as JSON."""

import json
import sys
import time
from collections import Counter

from firth import cli
from firth.vectors import Vectors
from firth.vectors.training import run
from firth.vectors.training.glove import model

figures = Counter()


def clock(owner, name, stage):
    function = getattr(owner, name)

    def timed(*arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        figures[stage] += time.perf_counter() - start
        if name == "make_tiles":
            figures["pairs"] = result.pairs
        return result

    setattr(owner, name, timed)


if __name__ == "__main__":
    clock(run, "token_stream", "reading")
    clock(run, "make_tiles", "counting and tiling")
    clock(model.GloveModel, "epoch", "training")
    clock(Vectors, "save", "saving")
    status = cli.run(sys.argv[1:])
    print(json.dumps({stage: round(figure, 2) for stage, figure in figures.items()}))
    sys.exit(status)
