"""On arxiv: what word vectors add to 1,000 tagged documents, and what `tags update` loses."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import tagging_sets as sets
from harness import firth, measure, table

FEW = 1_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    threads = ["--threads", arguments.threads]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        train, test = sets.splits(arguments.data, "arxiv", scratch)
        half = sum(1 for _ in sets.documents(train)) // 2
        few, first, second = (
            sets.write(
                scratch / f"{start}-{stop}.jsonl", islice(sets.documents(train), start, stop)
            )
            for start, stop in ((0, FEW), (0, half), (half, None))
        )
        vectors, model = scratch / "vectors.firth", scratch / "tagger.firth"
        measure(firth("vectors", "train", train, "-o", vectors, *threads))
        steps = {
            f"{FEW:,} documents": ["train", few],
            "the same, with vectors from all the text": ["train", few, "--vectors", vectors],
            "the first half": ["train", first],
            "then updated with the second": ["update", model, second],
            "both halves at once": ["train", train],
        }
        rows = []
        for name, step in steps.items():
            run = measure(firth("tags", *step, "-o", model, *threads))
            rows.append([name, *sets.judged(model, test, scratch), f"{run.seconds:.1f}"])
    table(["trained on", *sets.FIGURES, "calibration error", "s"], rows)


if __name__ == "__main__":
    main()
