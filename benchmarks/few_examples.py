"""Few examples a tag: firth with and without an encoder, beside scikit-learn and a transformer.

    python benchmarks/few_examples.py DATA [--python PYTHON] [--only banking10 cooking]

PYTHON has sentence-transformers, if this one lacks it. Figures are means over the draws.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean

import tagging_sets as sets
from harness import firth, measure
from tagging import print_row, warm_up
from tagging_peers import ONE_LABEL_PEERS

ENCODER = "Xenova/all-MiniLM-L6-v2"
DRAWS = range(3)
EXAMPLES, CUT_LABELS, DRAWN_DOCUMENTS, MOST_TESTED = 10, 20, 2_000, 1_500
OWN = {"firth": [], "firth --encoder": ["--encoder", ENCODER], "firth --balance": ["--balance"]}
BOTH = ["firth", "firth --encoder"]
HEADERS = ["set", "tool", *sets.FIGURES, "calibration error", "train s", "model MB"]


def by_label(path):
    groups = defaultdict(list)
    for document in sets.documents(path):
        groups[document["tags"][0]].append(document)
    return groups


def cut(train, test, labels, seed, scratch):
    """This many labels keep only a few examples, and only their test documents are scored."""
    groups, draw = by_label(train), Random(seed)
    chosen = draw.sample(sorted(groups), labels or len(groups))
    groups |= {label: draw.sample(groups[label], EXAMPLES) for label in chosen}
    kept = [document for group in groups.values() for document in group]
    draw.shuffle(kept)
    tested = (document for document in sets.documents(test) if document["tags"][0] in chosen)
    return [sets.write(scratch / "cut.jsonl", kept)], sets.write(scratch / "tested.jsonl", tested)


def drawn(train, test, seed, scratch):
    few = Random(seed).sample(list(sets.documents(train)), DRAWN_DOCUMENTS)
    tested = sets.sample(test, MOST_TESTED, scratch / "tested.jsonl")
    return [sets.write(scratch / "drawn.jsonl", few)], tested


def names_only(train, test, scratch):
    (scratch / "names.txt").write_text("\n".join(sorted(by_label(train))))
    return ["--labels", scratch / "names.txt"], test


def tasks(data, scratch):
    """Each task's tools, and an iterator of its draws: what to train on, and the test file."""

    def of(name):
        return sets.splits(data, name, scratch)

    def whole(name):
        train, test = of(name)
        yield [train], test

    return {
        "banking10": ([*BOTH, "letters"], (cut(*of("banking"), 0, s, scratch) for s in DRAWS)),
        "banking": ([*BOTH, "letters", "sentences"], whole("banking")),
        "names": (BOTH[1:], (names_only(*of("banking"), scratch) for _ in range(1))),
        "unbalanced": (
            ["firth", "firth --balance", "letters", "balanced"],
            (cut(*of("banking"), CUT_LABELS, seed, scratch) for seed in DRAWS),
        ),
        "cooking": (BOTH, whole("cooking")),
        "arxiv": (BOTH, (drawn(*of("arxiv"), seed, scratch) for seed in DRAWS)),
        "mathse": (BOTH, (drawn(*of("mathse"), seed, scratch) for seed in DRAWS)),
    }


def own_figures(tool, inputs, test, scratch):
    model = scratch / "tagger.firth"
    run = measure(firth("tags", "train", *inputs, *OWN[tool], "-o", model, "--threads", 2))
    return [*map(float, sets.judged(model, test, scratch)), run.seconds, model.stat().st_size / 1e6]


def peer_figures(tool, inputs, test, scratch, python):
    program = [python, Path(__file__).with_name("tagging_peers.py")]
    run = measure([*program, "train", tool, *inputs, scratch / "peer"])
    measure([*program, "suggest", tool, test, scratch / "peer"], stdout=scratch / "found.jsonl")
    return [*sets.accuracy(test, sets.documents(scratch / "found.jsonl")), None, run.seconds, None]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=tasks(None, None))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        warm_up(scratch, "--encoder", ENCODER)
        print_row(HEADERS)
        print_row(["---"] * len(HEADERS))
        for name, (tools, draws) in tasks(arguments.data, scratch).items():
            if arguments.only and name not in arguments.only:
                continue
            results = defaultdict(list)
            for draw in draws:
                for tool in tools:
                    python = arguments.python if tool == "sentences" else sys.executable
                    results[tool].append(
                        own_figures(tool, *draw, scratch)
                        if tool in OWN
                        else peer_figures(tool, *draw, scratch, python)
                    )
            for tool, rows in results.items():
                cells = [
                    "" if None in each else f"{mean(each):.3f}" for each in zip(*rows, strict=True)
                ]
                print_row([name, ONE_LABEL_PEERS.get(tool, tool), *cells])


if __name__ == "__main__":
    main()
