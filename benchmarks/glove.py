"""GloVe from text file to saved vectors, beside Stanford's four programs.

python benchmarks/glove.py DATA --stanford-bin DIR
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from harness import firth, measure, table, unpacked, warm_up

WINDOW, MIN_COUNT, DIM, X_MAX, EPOCHS, THREADS = 15, 5, 50, 10, 15, 2
COUNTING = "--window", WINDOW, "--min-count", MIN_COUNT, "--threads", THREADS
TRAINING = "--method", "glove", "--dim", DIM, "--x-max", X_MAX, "--epochs", EPOCHS


def stanford_counts(programs, text, folder, window, gigabytes):
    vocab = folder / "vocab.txt"
    options = "-vocab-file", vocab, "-window-size", window, "-memory", gigabytes, "-verbose", 0
    cooccur = programs / "cooccur", *options, "-overflow-file", folder / "overflow"
    return {
        "vocab_count": measure([programs / "vocab_count", "-min-count", MIN_COUNT], text, vocab),
        "cooccur": measure(cooccur, text, folder / "cooccurrence.bin"),
    }


def stanford(programs, text, folder):
    runs = stanford_counts(programs, text, folder, WINDOW, 4.0)
    shuffle = programs / "shuffle", "-memory", 4.0, "-seed", 1, "-temp-file", folder / "shuffling"
    runs["shuffle"] = measure(shuffle, folder / "cooccurrence.bin", folder / "shuffled.bin")
    files = "-input-file", folder / "shuffled.bin", "-vocab-file", folder / "vocab.txt"
    settings = "-vector-size", DIM, "-x-max", X_MAX, "-iter", EPOCHS, "-threads", THREADS
    saving = "-save-file", folder / "vectors", "-binary", 0, "-seed", 1
    runs["glove"] = measure([programs / "glove", *files, *settings, *saving])
    return runs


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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = unpacked(arguments.data, "vectors/enwiki-17m.txt", folder)
        warm_up(text, folder, *TRAINING)
        train = firth(
            "vectors", "train", text, "-o", folder / "ours", *COUNTING, *TRAINING, "--json"
        )
        before = measure(train)
        runs = stanford(arguments.stanford_bin.resolve(), text, folder)
        ours = max(before, measure(train))
        seconds = sum(run.seconds for run in runs.values())
        peak = max(run.peak_mb for run in runs.values())
        loss = float(re.findall(r"cost: ([\d.]+)", runs["glove"].errors)[-1])
        our_loss = json.loads(ours.output)["loss"][-1]
        table(
            ["Stanford", "seconds", "MB"],
            [(n, f"{r.seconds:.1f}", round(r.peak_mb)) for n, r in runs.items()],
        )
        accuracy = [analogies(arguments.data, folder / name) for name in ("ours", "vectors.txt")]
        table(
            ["", "firth (the slower of two runs)", "Stanford", "Stanford / firth"],
            [
                [
                    "seconds",
                    f"{ours.seconds:.1f}",
                    f"{seconds:.1f}",
                    f"{seconds / ours.seconds:.1f}",
                ],
                ["peak MB", round(ours.peak_mb), round(peak), f"{peak / ours.peak_mb:.2f}"],
                ["final loss", f"{our_loss:.5f}", f"{loss:.5f}", f"{loss / our_loss:.3f}"],
                ["analogies", *accuracy, ""],
            ],
        )
        measure(firth("counts", "build", text, "-o", folder / "counts", *COUNTING))
        measure(firth("counts", "export", folder / "counts", "-o", folder / "exported"))
        compare_pairs(folder / "exported", folder)


if __name__ == "__main__":
    main()
