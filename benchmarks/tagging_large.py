"""The linear tagger's bound on memory, its growth to 2 million documents, and its cluster.

python benchmarks/tagging_large.py DATA [--only memory growth cluster]

Most of the time goes to the 2 million documents; `--documents 600000` is a quicker look.
"""

import argparse
import filecmp
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from threading import Timer

from harness import firth, measure, table, unpacked
from large import dask_cluster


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


def first_lines(source, count, target):
    with source.open("rb") as lines, target.open("wb") as file:
        file.writelines(islice(lines, count))
    return target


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


def memory(arguments, folder):
    sets = {
        name: train_split(name, arguments.data, folder) for name in ("arxiv", "mathse", "tibsid")
    }
    sets["200 documents, 1,000 tags each"] = [
        synthetic(folder / "wide.jsonl", 200, 20_000, 1_000, 1)
    ]
    rows = []
    for name, inputs in sets.items():
        allowance, models = (
            "1GB" if name == "tibsid" else "300MB",
            [folder / "free", folder / "bound"],
        )
        rows.append([name, "default", *figures(train(inputs, models[0])), ""])
        bound = train(inputs, models[1], "--memory", allowance)
        rows.append([name, allowance, *figures(bound), filecmp.cmp(*models, shallow=False)])
    table(["set", "--memory", "seconds", "CPU s", "peak MB", "same bytes"], rows)


def growth(arguments, folder):
    size = arguments.documents
    whole = synthetic(folder / "whole.jsonl", size, size // 10)
    files = {
        "a tenth of the documents and tags": synthetic(
            folder / "tenth.jsonl", size // 10, size // 100
        ),
        "the first tenth of the lines": first_lines(whole, size // 10, folder / "first.jsonl"),
        f"{size:,} documents, {size // 10:,} tags": whole,
    }
    runs = {
        name: train([file], folder / "model", "--memory", "2GB") for name, file in files.items()
    }
    longest = max(run.seconds for run in runs.values())
    rows = [[name, *figures(run), f"{longest / run.seconds:.1f}"] for name, run in runs.items()]
    table(["synthetic, --memory 2GB", "seconds", "CPU s", "peak MB", "the whole / this"], rows)


def cluster(arguments, folder):
    inputs, models = (
        train_split("tibsid", arguments.data, folder),
        [folder / "alone", folder / "spread"],
    )
    runs, same = {"no cluster, 2 threads": train(inputs, models[0])}, True
    for name, workers in (("one worker", 1), ("two workers", 2), ("two, one killed", 2)):
        with dask_cluster(folder, workers) as (address, processes):
            options = "--cluster", address, "--tmp", folder
            train([folder / "start.jsonl"], models[1], *options)
            if "killed" in name:
                Timer(runs["two workers"].seconds / 2, processes[0].kill).start()
            runs[name] = train(inputs, models[1], *options)
        same &= filecmp.cmp(*models, shallow=False)
    one = runs["one worker"].seconds
    rows = [[name, *figures(run), f"{one / run.seconds:.2f}"] for name, run in runs.items()]
    table(["tibsid", "seconds", "firth's own CPU s", "its peak MB", "one worker / this"], rows)
    print(f"The same bytes every time: {same}.\n")


PARTS = {"memory": memory, "cluster": cluster, "growth": growth}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--documents", type=int, default=2_000_000, help="for growth")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # So that no timing includes compiling the kernels.
        start = synthetic(folder / "start.jsonl", 5_000, 50_000, 2, 1, 2)
        train([start], folder / "model", "--memory", "10MB")
        for name in arguments.only:
            PARTS[name](arguments, folder)


if __name__ == "__main__":
    main()
