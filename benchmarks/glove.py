"""GloVe from text file to saved vectors, beside Stanford's four programs.

python benchmarks/glove.py DATA --stanford-bin DIR

firth trains for as many epochs as Stanford does, and then for as many as reach Stanford's loss.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from harness import firth, measure, table, unpacked, warm_up

WINDOW, MIN_COUNT, DIM, X_MAX, EPOCHS, THREADS = 15, 5, 50, 10, 15, 2
COUNTING = "--window", WINDOW, "--min-count", MIN_COUNT, "--threads", THREADS
TRAINING = "--method", "glove", "--dim", DIM, "--x-max", X_MAX
SEEDS = [1, 2, 3]


def stanford_counts(programs, text, folder, window, gigabytes):
    vocab = folder / "vocab.txt"
    options = "-vocab-file", vocab, "-window-size", window, "-memory", gigabytes, "-verbose", 0
    cooccur = programs / "cooccur", *options, "-overflow-file", folder / "overflow"
    return {
        "vocab_count": measure([programs / "vocab_count", "-min-count", MIN_COUNT], text, vocab),
        "cooccur": measure(cooccur, text, folder / "cooccurrence.bin"),
    }


def stanford_training(programs, folder, seed):
    shuffle = (
        programs / "shuffle",
        "-memory",
        4.0,
        "-seed",
        seed,
        "-temp-file",
        folder / "shuffling",
    )
    runs = {"shuffle": measure(shuffle, folder / "cooccurrence.bin", folder / "shuffled.bin")}
    files = "-input-file", folder / "shuffled.bin", "-vocab-file", folder / "vocab.txt"
    settings = "-vector-size", DIM, "-x-max", X_MAX, "-iter", EPOCHS, "-threads", THREADS
    saving = "-save-file", folder / "vectors", "-binary", 0, "-seed", seed
    return runs | {"glove": measure([programs / "glove", *files, *settings, *saving])}


def ours(data, text, folder, seed, epochs):
    """A row of the table, and the loss after each epoch."""
    flags = *COUNTING, *TRAINING, "--epochs", epochs, "--seed", seed, "--json"
    run = measure(firth("vectors", "train", text, "-o", folder / "ours", *flags))
    losses, accuracy = json.loads(run.output)["loss"], analogies(data, folder / "ours")
    return [
        "firth",
        seed,
        epochs,
        f"{run.seconds:.1f}",
        round(run.peak_mb),
        f"{losses[-1]:.5f}",
        accuracy,
    ], losses


def analogies(data, vectors):
    questions = "--analogies", data / "vectors/questions-words.txt"
    scores = json.loads(measure(firth("vectors", "evaluate", vectors, *questions, "--json")).output)
    return f"{scores['analogies']['accuracy']:.2%}"


def compare_pairs(ours, theirs):
    import numpy as np

    a, b = (np.memmap(folder / "cooccurrence.bin", "i4,i4,f8", "r") for folder in (ours, theirs))
    same_words = (ours / "vocab.txt").read_bytes() == (theirs / "vocab.txt").read_bytes()
    same_cells = all(np.array_equal(a[field], b[field]) for field in ("f0", "f1"))
    print(f"Pairs: firth {len(a):,}, Stanford {len(b):,}.")
    print(f"The same vocab.txt: {same_words}. The same cells: {same_cells}.")
    if same_cells:
        print(f"Largest relative difference of a weight: {abs(a['f2'] / b['f2'] - 1).max():.1e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--stanford-bin", type=Path, required=True)
    parser.add_argument("--stanford-seeds", type=int, nargs="+", default=SEEDS)
    arguments = parser.parse_args()
    data, programs = arguments.data, arguments.stanford_bin.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = unpacked(data, "vectors/enwiki-17m.txt", folder)
        warm_up(text, folder, *TRAINING)
        row, losses = ours(data, text, folder, SEEDS[0], EPOCHS)
        counting, rows, lowest = stanford_counts(programs, text, folder, WINDOW, 4.0), [row], 1.0
        for seed in arguments.stanford_seeds:
            runs = counting | stanford_training(programs, folder, seed)
            print(
                ", ".join(f"{name} {run.seconds:.1f} s" for name, run in runs.items()), flush=True
            )
            seconds = sum(run.seconds for run in runs.values())
            peak = round(max(run.peak_mb for run in runs.values()))
            loss = float(re.findall(r"cost: ([\d.]+)", runs["glove"].errors)[-1])
            accuracy, lowest = analogies(data, folder / "vectors.txt"), min(lowest, loss)
            rows.append(["Stanford", seed, EPOCHS, f"{seconds:.1f}", peak, f"{loss:.5f}", accuracy])
        # Once more, since a machine's speed may have drifted while Stanford's ran.
        rows.append(ours(data, text, folder, SEEDS[1], EPOCHS)[0])
        enough = next((at for at, loss in enumerate(losses, 1) if loss <= lowest), EPOCHS)
        rows += [ours(data, text, folder, seed, enough)[0] for seed in SEEDS]
        table(["", "seed", "epochs", "seconds", "peak MB", "final loss", "analogies"], rows)
        measure(firth("counts", "build", text, "-o", folder / "counts", *COUNTING))
        measure(firth("counts", "export", folder / "counts", "-o", folder / "exported"))
        compare_pairs(folder / "exported", folder)


if __name__ == "__main__":
    main()
