"""`tags apply` and `tags next`: the promised precision, what to label next, and a million rows."""

import argparse
import csv
import json
import tempfile
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random
from statistics import mean

import tagging_sets as sets
from few_examples import DRAWS, ENCODER, cut
from harness import firth, measure, table

PICKED, ROWS = 500, 1_000_000


def trained(inputs, scratch):
    measure(firth("tags", "train", *inputs, "-o", scratch / "tagger.firth"))
    return scratch / "tagger.firth"


def accepted(inputs, test, precision, scratch):
    """The share accepted, the share of its tags that is right, and whether firth warned."""
    output, options = scratch / "applied.jsonl", ["--tag-field", "none", "--precision", precision]
    run = measure(firth("tags", "apply", trained(inputs, scratch), test, "-o", output, *options))
    rows = list(sets.documents(output))
    taken = [row for row in rows if row["decision"] == "accept"]
    right = [tag in row["tags"] for row in taken for tag in row["suggested_tags"]]
    warned = "can't be promised" in run.errors or "may not hold" in run.errors
    return precision, f"{len(taken) / len(rows):.3f}", f"{mean(right or [0]):.3f}", warned


def precision(data, scratch):
    train, test = sets.splits(data, "banking", scratch)
    cooking = sets.splits(data, "cooking", scratch)
    rows = [
        ["banking", *accepted([train], test, 0.95, scratch)],
        ["banking, encoder", *accepted([train, "--encoder", ENCODER], test, 0.95, scratch)],
        ["cooking", *accepted(cooking[:1], cooking[1], 0.8, scratch)],
    ]
    for seed in DRAWS:
        few = cut(train, test, 0, seed, scratch)
        rows.append([f"banking10, draw {seed}", *accepted(*few, 0.95, scratch)])
    table(["trained on", "asked", "accepted", "right", "warned"], rows)


def picking(data, scratch):
    train, test = sets.splits(data, "banking", scratch)
    rows = []
    for seed in DRAWS:
        [few], _ = cut(train, test, 0, seed, scratch)
        known = {each["id"]: each for each in sets.documents(few)}
        rest = {each["id"]: each for each in sets.documents(train) if each["id"] not in known}
        pool, options = sets.write(scratch / "pool.jsonl", rest.values()), ["--tag-field", "none"]
        model = trained([few], scratch)
        listed = measure(firth("tags", "next", model, pool, "-n", PICKED, "--json", *options))
        picks = [json.loads(line)["id"] for line in listed.output.splitlines()]
        rows.append([seed])
        for ids in (Random(seed).sample(sorted(rest), PICKED), picks):
            more = sets.write(scratch / "more.jsonl", chain(known.values(), map(rest.get, ids)))
            rows[-1].append(sets.judged(trained([more], scratch), test, scratch)[0])
    table(["draw", f"precision@1 with {PICKED} at random", "picked by next"], rows)


def speed(data, scratch):
    train, test = sets.splits(data, "banking", scratch)
    model, source, rows = trained([train], scratch), scratch / "rows.csv", []
    texts = [each["text"] for each in sets.documents(test)]
    for size in (ROWS // 10, ROWS, 2 * ROWS):
        with source.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "day", "text"])
            writer.writerows([n, "2024-02-01", t] for n, t in enumerate(islice(cycle(texts), size)))
        apply = measure(firth("tags", "apply", model, source, "-o", scratch / "tagged.csv"))
        command = firth("tags", "suggest", model, "--input", source, "--json")
        suggest = measure(command, stdout=scratch / "suggested.jsonl")
        times = apply.seconds, suggest.seconds, apply.seconds / suggest.seconds
        rows.append([f"{size:,}", *(f"{each:.2f}" for each in times), round(apply.peak_mb)])
    table(["rows", "apply, s", "suggest --input, s", "ratio", "apply's peak MB"], rows)


PARTS = {"precision": precision, "picking": picking, "speed": speed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            PARTS[name](arguments.data, Path(folder))


if __name__ == "__main__":
    main()
