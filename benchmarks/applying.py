"""`tags apply` and `tags next`: what to label next, several columns, and a million rows."""

import argparse
import csv
import json
import tempfile
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random

import tagging_sets as sets
from few_examples import DRAWS, cut
from harness import firth, measure, table

PICKED, ROWS = 500, 1_000_000


def trained(inputs, scratch):
    measure(firth("tags", "train", *inputs, "-o", scratch / "tagger.firth"))
    return scratch / "tagger.firth"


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


def columns(data, scratch):
    """Each of tibsid's type and language, in one tagger and alone."""
    train, test = (sets.documents(path) for path in sets.splits(data, "tibsid", scratch))
    train = sets.write(scratch / "some.jsonl", islice(train, 0, None, 9))
    test = sets.write(scratch / "others.jsonl", islice(test, 0, None, 4))
    flags, rows = ["--tag-field", "type", "--tag-field", "language"], []

    def tested(named):
        model = trained([train, *named], scratch)
        return json.loads(measure(firth("tags", "evaluate", model, test, "--json")).output)

    for name, own in tested(flags)["columns"].items():
        [at_95] = (each for each in own["acceptance"] if each["asked"] == 0.95)
        alone = tested(["--tag-field", name])["precision_at_1"]
        figures = own["precision_at_1"], alone, at_95["accepted"], at_95["precision"]
        rows.append([name, *(f"{each:.3f}" for each in figures)])
    table(["column", "precision@1", "alone", "accepted", "right"], rows)


PARTS = {"picking": picking, "columns": columns, "speed": speed}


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
