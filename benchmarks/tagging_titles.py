"""Train on tibsid's titles alone, and test on titles, on titles with abstracts, and on long texts.

A long text is a dozen abstracts that share a subject, and has all of their subjects.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import tagging_sets as sets
from harness import firth, measure, table

JOINED = 12


def titles(path):
    return ({"text": each["title"], "tags": each["tags"]} for each in sets.documents(path))


def long_texts(path):
    groups = defaultdict(list)
    for document in sets.documents(path):
        groups[document["tags"][0]].append(document)
    for group in groups.values():
        if len(parts := group[:JOINED]) == JOINED:
            tags = sorted({tag for each in parts for tag in each["tags"]})
            yield {"text": "\n\n".join(each["text"] for each in parts), "tags": tags}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-labels", action="store_true", help="leave out the subjects' names")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        train, test = sets.splits(arguments.data, "tibsid", scratch)
        labels = sets.label_options(arguments.data, "tibsid", scratch) * (not arguments.no_labels)
        model, short = scratch / "tagger.firth", sets.write(scratch / "train.jsonl", titles(train))
        measure(firth("tags", "train", short, *labels, "-o", model))
        sample = sets.sample(test, 4_000, scratch / "sample.jsonl")
        tests = {
            "titles": sets.write(scratch / "titles.jsonl", titles(sample)),
            "titles with abstracts": sample,
            "a dozen abstracts": sets.write(scratch / "long.jsonl", long_texts(test)),
        }
        rows = [[name, *sets.judged(model, file, scratch)] for name, file in tests.items()]
    table(["tested on", *sets.FIGURES, "calibration error"], rows)


if __name__ == "__main__":
    main()
