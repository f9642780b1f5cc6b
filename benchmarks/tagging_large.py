"""The linear tagger on a cluster, and its growth to 2 million documents. Needs Linux.

python benchmarks/tagging_large.py DATA [--only cluster growth] [--sets mathse tibsid] [--no-kill]

Each worker has one thread, and is held to a core. firth's own share is of the CPU time that it, the
scheduler and the workers take. `--documents 600000` is a quicker look at the growth.
"""

import argparse
import filecmp
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Timer

import psutil

from cluster import dask_cluster, processor_seconds
from harness import firth, measure, table, unpacked


def write_synthetic(path, documents, tags, tags_each=3, topical=4, general=10):
    """Tags follow Zipf's law. Each brings some of its own 8 words to a text of general words."""
    import numpy as np  # here, since this process's size would count in every later peak

    random, vocabulary = np.random.default_rng(0), 500_000

    def zipf(size, shape):
        return (10 * (1 + size / 10) ** random.random(shape) - 10).astype(np.int64)

    letters = random.integers(ord("a"), ord("z") + 1, (vocabulary, 9), np.uint8)
    words = [row.tobytes().decode()[: 4 + at % 6] for at, row in enumerate(letters)]
    own_words = random.integers(1000, vocabulary, (tags, 8))
    with path.open("w") as file:
        for first in range(0, documents, 10_000):
            size = min(10_000, documents - first)
            drawn = zipf(tags, (size, tags_each))
            drawn[::10, 0] = (first + np.arange(0, size, 10)) // 10 % tags  # so every tag is used
            topics = own_words[drawn[..., None], random.integers(0, 8, (*drawn.shape, topical))]
            texts = np.hstack([topics.reshape(size, -1), zipf(vocabulary, (size, general))])
            for text, own in zip(
                random.permuted(texts, axis=1).tolist(), drawn.tolist(), strict=True
            ):
                text = " ".join(map(words.__getitem__, text))
                print(json.dumps({"text": text, "tags": [f"t{tag}" for tag in own]}), file=file)


def synthetic(path, *arguments):
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_synthetic, path, *arguments).result()
    return path


def train(inputs, model, *options):
    return measure(firth("tags", "train", *inputs, "-o", model, "--threads", 2, *options))


def figures(run):
    return f"{run.seconds:.1f}", f"{run.processor_seconds:.1f}", round(run.peak_mb)


def train_split(name, data, folder):
    """The file, with its labels if it has any."""
    inputs = [unpacked(data, f"tagging/{name}-train.jsonl", folder)]
    if name == "tibsid":
        inputs += ["--labels", unpacked(data, "tagging/tibsid-subjects.tsv", folder)]
    return inputs


def growth(arguments, folder):
    size = arguments.documents
    whole = synthetic(folder / "whole.jsonl", size, size // 10)
    files = {
        "a tenth of the documents and tags": synthetic(
            folder / "tenth.jsonl", size // 10, size // 100
        ),
        f"{size:,} documents, {size // 10:,} tags": whole,
    }
    runs = {
        name: train([file], folder / "model", "--memory", "4GB") for name, file in files.items()
    }
    longest = max(run.seconds for run in runs.values())
    rows = [[name, *figures(run), f"{longest / run.seconds:.1f}"] for name, run in runs.items()]
    table(["synthetic, --memory 4GB", "seconds", "CPU s", "peak MB", "the whole / this"], rows)


def cluster(arguments, folder):
    def on_cluster(name, address, workers):
        everyone = psutil.Process().children()
        before = processor_seconds(everyone)
        run = train(inputs[name], folder / "spread", "--cluster", address, "--tmp", folder)
        share = run.processor_seconds / (
            run.processor_seconds + processor_seconds(everyone) - before
        )
        same = filecmp.cmp(folder / name, folder / "spread", shallow=False)
        runs[name][workers] = run, f"{share:.0%}", same
        return run

    inputs = {name: train_split(name, arguments.data, folder) for name in arguments.sets}
    runs = {name: {"none": (train(own, folder / name), "", "")} for name, own in inputs.items()}
    for workers, count in (("one", 1), ("two", 2)):
        with dask_cluster(folder, count) as (address, processes):
            for process, core in zip(processes, sorted(os.sched_getaffinity(0)), strict=False):
                for thread in psutil.Process(process.pid).threads():
                    os.sched_setaffinity(thread.id, [core])
            # So that the workers have loaded firth and its kernels, as in a real cluster.
            train(
                [folder / "start.jsonl"], folder / "spread", "--cluster", address, "--tmp", folder
            )
            first, *_ = [on_cluster(name, address, workers) for name in inputs]
            if count == 2 and not arguments.no_kill:
                Timer(first.seconds / 2, processes[0].kill).start()
                on_cluster(arguments.sets[0], address, "two, one killed")
                assert processes[0].poll() is not None, "The run ended before the kill."
    headers = ["set", "workers", "seconds", "firth's CPU s", "its peak MB", "its share"]
    rows = [
        [name, workers, *figures(run), share, f"{own['one'][0].seconds / run.seconds:.2f}", same]
        for name, own in runs.items()
        for workers, (run, share, same) in own.items()
    ]
    table([*headers, "one worker / this", "same bytes"], rows)


PARTS = {"cluster": cluster, "growth": growth}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=["mathse", "tibsid"], help="for cluster")
    parser.add_argument("--no-kill", action="store_true", help="leave out the run with a kill")
    parser.add_argument("--documents", type=int, default=2_000_000, help="for growth")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # So that no timing includes compiling the kernels.
        start = synthetic(folder / "start.jsonl", 5_000, 50_000, 2, 1, 2)
        train([start], folder / "model")
        for name in arguments.only:
            PARTS[name](arguments, folder)


if __name__ == "__main__":
    main()
