"""Train and suggest with firth and its peers, each as a whole process, on five tagged sets.

tagging_learning.py measures updates and word vectors, and audit.py measures `tags audit`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import tagging_sets as sets
from harness import firth, measure, table
from tagging_peers import PEERS

TIME_LIMIT = 1200
BATCH, SMALL_BATCH = 100_000, 10_000
ON_WHOLE_BATCH = {"firth", "fasttext"}
"""The others would take minutes, so they get the small one. Compare their rates."""
ENOUGH_SECONDS = 10
"""Suggesting is timed up to three times, until this much has been spent on it."""
SAMPLE = 2_000
SAMPLED = {"omikuji"}
"""These suggest so slowly that they get only a sample of the test split."""
TOO_SLOW = ["mathse:svc", "tibsid:svc", "tibsid:fasttext"]
HEADERS = [
    "set", "tool", *sets.FIGURES, "train s", "train CPU s", "peak MB", "model MB", "documents",
    "suggest s", "documents/s", "without start-up",
]  # fmt: skip
OWN_HEADERS = [
    "set", "calibration error", f"joined: {sets.FIGURES[0]}", *sets.FIGURES[1:],
    "calibration error", "cold suggest s", "import numpy, polars s", "ratio",
]  # fmt: skip


class Tool(NamedTuple):
    """firth or a peer, and where its model is."""

    name: str
    model: Path
    threads: int

    def train(self, documents, label_options):
        """The cells from "train s" to "model MB"."""
        own = ["train", documents, "-o", self.model, *label_options]
        run = self._run(own, "train", documents)
        files = filter(Path.is_file, (self.model, *self.model.rglob("*")))
        megabytes = sum(path.stat().st_size for path in files) / 1e6
        times = f"{run.seconds:.1f}", f"{run.processor_seconds:.1f}"
        return [*times, f"{run.peak_mb:.0f}", f"{megabytes:.1f}"]

    def suggest(self, documents):
        """The seconds that it takes, at best, and each document's tags."""
        output = self.model.with_name("suggested.jsonl")
        own = ["suggest", self.model, "--input", documents, "--json"]
        times = []
        while len(times) < 3 and sum(times) < ENOUGH_SECONDS:
            times.append(self._run(own, "suggest", documents, output).seconds)
        found = sets.documents(output)
        if self.name == "firth":
            found = ([one["tag"] for one in line["suggestions"]] for line in found)
        # This process must stay small, since a later run's peak starts at its size.
        return min(times), [tuple(map(sys.intern, tags)) for tags in found]

    def _run(self, own_arguments, action, documents, output=None):
        peers = [sys.executable, Path(__file__).with_name("tagging_peers.py")]
        command = [*peers, action, self.name, documents, self.model]
        if self.name == "firth":
            command = firth("tags", *own_arguments)
        return measure([*command, "--threads", self.threads], stdout=output, timeout=TIME_LIMIT)


def compare(tool, train, test, label_options, scratch):
    """The rows of one tool. firth takes the sample too, to stand beside those that must."""
    trained = tool.train(train, label_options)
    start_up, _ = tool.suggest(sets.sample(test, 1, scratch / "one.jsonl"))

    def cells(truth, documents):
        seconds, found = tool.suggest(documents)
        working = seconds - start_up
        return [
            *(f"{figure:.3f}" for figure in sets.accuracy(truth, found)),
            *trained,
            f"{len(found):,}",
            f"{seconds:.2f}",
            f"{len(found) / seconds:,.0f}",
            f"{len(found) / working:,.0f}" if working > 0 else "",
        ]

    label = PEERS.get(tool.name, tool.name)
    if tool.name not in SAMPLED:
        size = BATCH if tool.name in ON_WHOLE_BATCH else SMALL_BATCH
        yield [label, *cells(test, sets.repeated(test, size, scratch / "batch.jsonl"))]
    if tool.name in {"firth", *SAMPLED}:
        sample = sets.sample(test, SAMPLE, scratch / "sample.jsonl")
        yield [f"{label}, on the sample", *cells(sample, sample)]


def own_figures(model, test, scratch):
    """Calibration, joined strings, and the best of seven cold starts."""
    joined = sets.joined(test, scratch / "joined.jsonl")
    text = next(sets.documents(joined))["text"]
    starts = firth("tags", "suggest", model, text), [sys.executable, "-c", "import numpy, polars"]
    rounds = [[measure(command).seconds for command in starts] for _ in range(7)]
    cold, bare = map(min, zip(*rounds, strict=True))
    return [
        sets.judged(model, test, scratch)[-1],
        *sets.judged(model, joined, scratch),
        *(f"{figure:.2f}" for figure in (cold, bare, cold / bare)),
    ]


def warm_up(scratch, *options):
    """Numba compiles once after an install; that is no part of a training's time."""
    few = [{"text": f"word{n % 3} and more", "tags": [f"tag{n % 3}"]} for n in range(30)]
    path = sets.write(scratch / "few.jsonl", few)
    measure(firth("tags", "train", path, "-o", scratch / "few.firth", *options))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=sets.SETS, default=sets.SETS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument(
        "--skip", nargs="*", default=TOO_SLOW, metavar="SET:PEER", help="default: %(default)s"
    )
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    own_rows, notes = [], []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        warm_up(scratch)
        print_row(HEADERS)
        print_row(["---"] * len(HEADERS))
        for name in arguments.sets:
            train, test = sets.splits(arguments.data, name, scratch)
            label_options = sets.label_options(arguments.data, name, scratch)
            for each in ("firth", *arguments.peers):
                if f"{name}:{each}" in arguments.skip:
                    notes.append(f"{PEERS[each]} was not run on {name}.")
                    continue
                tool = Tool(each, scratch / f"{name}-{each}", arguments.threads)
                try:
                    for row in compare(tool, train, test, label_options, scratch):
                        print_row([name, *row])
                except subprocess.SubprocessError as error:
                    if each == "firth":
                        raise
                    notes.append(f"{PEERS[each]} is left out on {name}: {cause(error)}.")
            own_rows.append([name, *own_figures(scratch / f"{name}-firth", test, scratch)])
    print("", *notes, "", sep="\n")
    table(OWN_HEADERS, own_rows)


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def cause(error):
    if isinstance(error, subprocess.TimeoutExpired):
        return f"it needed over {TIME_LIMIT // 60} minutes"
    last = error.stderr.strip().rpartition("\n")[2]
    return f"it failed ({last or f'exit status {error.returncode}'})"


if __name__ == "__main__":
    main()
