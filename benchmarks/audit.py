"""Take a tag from some arxiv documents, or add one, and see how many `tags audit` lists first."""

import argparse
import json
import random
import tempfile
from pathlib import Path

import tagging_sets as sets
from harness import firth, measure, table, unpacked


def remove_tags(documents, count, draw):
    several = [document for document in documents if len(document["tags"]) > 1]
    return {
        document["id"]: document["tags"].pop(draw.randrange(len(document["tags"])))
        for document in draw.sample(several, count)
    }


def add_tags(documents, count, draw):
    """Each wrong tag is drawn by how common it is."""
    every_tag, added = [tag for document in documents for tag in document["tags"]], {}
    for document in draw.sample(documents, count):
        while (tag := draw.choice(every_tag)) in document["tags"]:
            pass
        document["tags"].append(tag)
        added[document["id"]] = tag
    return added


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--altered", type=int, default=500, help="how many documents are altered")
    arguments = parser.parse_args()
    rows, count = [], arguments.altered
    with tempfile.TemporaryDirectory() as scratch:
        train = unpacked(arguments.data, "tagging/arxiv-train.jsonl", scratch)
        for kind, alter in (("missing", remove_tags), ("doubtful", add_tags)):
            documents = list(sets.documents(train))
            planted = alter(documents, count, random.Random(0))
            altered = sets.write(Path(scratch, "altered.jsonl"), documents)
            run = measure(firth("tags", "audit", altered, "--threads", 2, "--json"))
            findings = [json.loads(line) for line in run.output.splitlines()]
            for first in (findings[:count], findings):
                found = [finding for finding in first if finding["id"] in planted]
                named = sum(planted[finding["id"]] in finding[kind] for finding in found)
                chance = round(len(first) * count / len(documents))
                rows.append([kind, len(first), len(found), named, chance, f"{run.seconds:.0f}"])
    table(["planted", "first listed", "altered", "with that tag named", "by chance", "s"], rows)


if __name__ == "__main__":
    main()
