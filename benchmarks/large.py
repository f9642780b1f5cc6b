"""Rates and the cluster, on synthetic corpora of up to 170 million tokens.

Each corpus is copies of the Wikipedia sample, with some of the rarer words renamed in each copy.

python benchmarks/large.py DATA --stanford-bin DIR [--only rates counting cluster]
"""

import argparse
import filecmp
import json
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median_low
from threading import Timer

from cluster import dask_cluster, processor_seconds
from glove import MIN_COUNT, stanford_counts
from harness import firth, measure, table, unpacked, warm_up

COMMON_WORDS, RENAMED_SHARE = 1000, 0.3
"""Ten copies then have 3.7 times the words and 4.6 times the pairs."""

STAGES = Path(__file__).with_name("stage_times.py")


def write_copies(text, folder, copies):
    lines = [line.split() for line in text.read_text().splitlines()]
    counts = Counter(word for line in lines for word in line)
    ranked = [word for word, _ in counts.most_common()]
    for copy in range(1, copies):
        draw, names = random.Random(copy), dict(zip(ranked, ranked, strict=True))
        for word in ranked[COMMON_WORDS:]:
            # A word too rare to count must not become common by being copied.
            if counts[word] < MIN_COUNT or draw.random() < RENAMED_SHARE:
                names[word] = f"{word}{copy}"
        renamed = (" ".join(map(names.__getitem__, line)) + "\n" for line in lines)
        (folder / f"copy-{copy}.txt").write_text("".join(renamed))


def staged(files, folder, *options):
    """The whole process, its result, and the seconds of each stage."""
    training = "vectors", "train", *files, "-o", folder / "vectors", "--threads", 2, "--json"
    run = measure([sys.executable, STAGES, *training, *options])
    return run, *map(json.loads, run.output.splitlines())


def rates(files, folder, _):
    rows = []
    for copies in (1, 10):
        options = "--method", "glove", "--epochs", 2, "--memory", "4GB"
        _, result, stages = staged(files[:copies], folder, *options)
        tokens, pairs = result["settings"]["tokens"], stages["pairs"]
        counting = (stages["reading"] + stages["counting and tiling"]) / tokens
        rows.append(
            [tokens, result["words"], pairs, 1e9 * counting, 1e9 * stages["training"] / pairs / 2]
        )
    rows.append([large / small for small, large in zip(*rows, strict=True)])
    headers = ["tokens", "words", "pairs", "ns to count a token", "ns to train a pair"]
    table(headers, [[f"{round(value, 2):,}" for value in row] for row in rows])


def counting(files, folder, arguments):
    rows = []
    for window, gigabytes in ((15, 4), (10, 1)):
        theirs = stanford_counts(
            arguments.stanford_bin, files[0], folder, window, gigabytes
        ).values()
        options = "--window", window, "--memory", f"{gigabytes}GB", "--threads", 2
        ours = measure(firth("counts", "build", files[0], "-o", folder / "counts", *options))
        seconds = sum(run.seconds for run in theirs)
        figures = ours.seconds, seconds, seconds / ours.seconds
        peaks = ours.peak_mb, max(run.peak_mb for run in theirs)
        rows.append([window, gigabytes, *(f"{x:.1f}" for x in figures), *map(round, peaks)])
    table(["window", "GB", "firth s", "Stanford s", "ratio", "firth MB", "Stanford MB"], rows)


def cluster(files, folder, arguments):
    def count(name, inputs, *options):
        command = "counts", "build", *inputs, "-o", folder / name, "--tmp", folder, *options
        return measure(firth(*command))

    def same_bytes():
        names = {file.name for side in ("alone", "shared") for file in (folder / side).iterdir()}
        return filecmp.cmpfiles(folder / "alone", folder / "shared", names, False)[1:] == ([], [])

    inputs, same, of_workers = files[:10], True, {}
    runs = {"no cluster, 2 threads": [count("alone", inputs)]}
    rounds = [("one worker", 1), ("two workers", 2)] * arguments.rounds
    for name, workers in [*rounds, ("two, one killed", 2)]:
        with dask_cluster(folder, workers) as (address, processes):
            count("shared", [folder / "start.txt"], "--cluster", address)
            if "killed" in name:
                Timer(runs["two workers"][0].seconds / 2, processes[0].kill).start()
            before = processor_seconds(processes)
            runs.setdefault(name, []).append(run := count("shared", inputs, "--cluster", address))
            of_workers[run] = processor_seconds(processes) - before
        same &= same_bytes()
    one, rows = median_low(runs["one worker"]).seconds, []
    for name, each in runs.items():
        middle = median_low(each)
        times = ", ".join(f"{run.seconds:.1f}" for run in each)
        own = f"{middle.processor_seconds:.1f}", f"{of_workers.get(middle, 0):.1f}"
        rows.append([name, times, f"{one / middle.seconds:.2f}", *own])
    headers = ["seconds", "one worker / this", "firth's own CPU s", "the workers' CPU s"]
    table(["170 million tokens", *headers], rows)
    print(f"The same bytes every time: {same}.\n")


PARTS = {
    "counting": (counting, 1),
    "cluster": (cluster, 10),
    "rates": (rates, 10),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--stanford-bin", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="of one worker and then two")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    if "counting" in arguments.only and not arguments.stanford_bin:
        parser.error("counting needs --stanford-bin")
    copies = max(PARTS[name][1] for name in arguments.only)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = unpacked(arguments.data, "vectors/enwiki-17m.txt", folder)
        # In a process of its own, since this one's size would count in every later peak.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_copies, text, folder, copies).result()
        files = [text, *(folder / f"copy-{copy}.txt" for copy in range(1, copies))]
        warm_up(text, folder, "--epochs", 1)
        for name in arguments.only:
            PARTS[name][0](files, folder, arguments)


if __name__ == "__main__":
    main()
