"""Train and suggest with firth and its peers, each as a whole process, on four tagged sets.

tagging_learning.py measures updates and word vectors, and audit.py measures `tags audit`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import tagging_sets as sets
from harness import firth, measure, table
from tagging_peers import PEERS

TIME_LIMIT = 600
BATCH = 10_000
HEADERS = [
    "set", "tool", "precision@1", "hit@3", "recall@5", "train s", "peak MB", "model MB",
    f"suggest {BATCH:,} s",
]  # fmt: skip
OWN_HEADERS = [
    "set", "calibration error", "joined: precision@1", "hit@3", "recall@5", "calibration error",
    "cold suggest s", "import numpy, polars s", "ratio",
]  # fmt: skip


def commands(tool, train, batch, model, threads):
    """How a tool trains, and how it suggests."""
    option = ["--threads", threads]
    if tool == "firth":
        return (
            firth("tags", "train", train, "-o", model, *option),
            firth("tags", "suggest", model, "--input", batch, "--json", *option),
        )
    program = [sys.executable, Path(__file__).with_name("tagging_peers.py")]
    return (
        [*program, "train", tool, train, model, *option],
        [*program, "suggest", tool, batch, model, *option],
    )


def compare(tool, train, test, batch, model, threads):
    output = model.with_name("suggested.jsonl")
    training, suggesting = commands(tool, train, batch, model, threads)
    trained = measure(training, timeout=TIME_LIMIT)
    seconds = min(measure(suggesting, stdout=output, timeout=TIME_LIMIT).seconds for _ in range(3))
    found = sets.suggestions(output)[0] if tool == "firth" else sets.documents(output)
    size = sum(path.stat().st_size for path in (model, *model.rglob("*")) if path.is_file())
    return [
        *(f"{figure:.3f}" for figure in sets.accuracy(test, found)),
        f"{trained.seconds:.1f}",
        f"{trained.peak_mb:.0f}",
        f"{size / 1e6:.1f}",
        f"{seconds:.2f}",
    ]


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


def warm_up(scratch):
    """Numba compiles once after an install; that is no part of a training's time."""
    few = [{"text": f"word{n % 3} and more", "tags": [f"tag{n % 3}"]} for n in range(30)]
    path = sets.write(scratch / "few.jsonl", few)
    measure(firth("tags", "train", path, "-o", scratch / "few.firth"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=sets.SETS, default=sets.SETS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument(
        "--skip", nargs="+", default=[], metavar="SET:PEER", help="such as mathse:svc"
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
            batch = sets.repeated(test, BATCH, scratch / "batch.jsonl")
            for tool in ("firth", *arguments.peers):
                label, model = PEERS.get(tool, tool), scratch / f"{name}-{tool}"
                if f"{name}:{tool}" in arguments.skip:
                    notes.append(f"{label} was not run on {name}.")
                    continue
                try:
                    cells = compare(tool, train, test, batch, model, arguments.threads)
                except subprocess.SubprocessError as error:
                    if tool == "firth":
                        raise
                    notes.append(f"{label} is left out on {name}: {cause(error)}.")
                else:
                    print_row([name, label, *cells])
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
