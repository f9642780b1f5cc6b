"""Time commands with an empty kernel cache, and again with the one that they filled.

python benchmarks/first_run.py DATA [--only train] [--against OTHER_CHECKOUT/src]
"""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median
from unittest import mock

from harness import firth, measure, table, unpacked


def both_runs(command, folder, source):
    """The first run and the second. A tagger must be the same after both."""
    with tempfile.TemporaryDirectory(dir=folder) as own:
        variables = {"NUMBA_CACHE_DIR": str(Path(own, "cache"))}
        outputs = [Path(own, "first"), Path(own, "second")]
        with mock.patch.dict(os.environ, variables | ({"PYTHONPATH": source} if source else {})):
            measure(firth("--help"))  # so that no run reads Python's files from the disk
            runs = [measure(firth(*command(output))) for output in outputs]
        assert len({each.read_bytes() for each in outputs if each.is_file()}) < 2
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["train", "demo", "warmup"], action="append")
    parser.add_argument("--against", help="another version's source, which takes turns at training")
    parser.add_argument("--repeats", type=int, default=1, help="the median of so many")
    asked, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        banking = unpacked(asked.data, "tagging/banking-train.jsonl", folder)
        commands = {
            "train": lambda output: ["tags", "train", banking, "-o", output],
            "demo": lambda output: ["demo", "-o", output],
            "warmup": lambda _: ["warmup"],
        }
        for name in asked.only or commands:
            sources = [None, asked.against] if asked.against and name == "train" else [None]
            turns = [
                [both_runs(commands[name], folder, source) for source in sources]
                for _ in range(asked.repeats)
            ]
            for source, pairs in zip(sources, zip(*turns, strict=True), strict=True):
                first, second = zip(*pairs, strict=True)
                times = [median(run.seconds for run in runs) for runs in (first, second)]
                times.append(median(run.processor_seconds for run in first))
                rows.append([name + f", {source}" * bool(source), *(f"{s:.1f}" for s in times)])
    table(["command", "first run, s", "second run, s", "first run's CPU, s"], rows)


if __name__ == "__main__":
    main()
