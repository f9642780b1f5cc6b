"""Take one tag from some arxiv documents, and see how many of them `tags audit` lists first."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from harness import firth, measure, table, unpacked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--removed", type=int, default=500, help="how many documents lose a tag")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with unpacked(arguments.data, "tagging/arxiv-train.jsonl", scratch).open("rb") as lines:
            documents = [json.loads(line) for line in lines]
        draw = random.Random(0)
        several = [document for document in documents if len(document["tags"]) > 1]
        removed = {
            document["id"]: document["tags"].pop(draw.randrange(len(document["tags"])))
            for document in draw.sample(several, arguments.removed)
        }
        altered = Path(scratch, "altered.jsonl")
        altered.write_text("".join(json.dumps(document) + "\n" for document in documents))
        run = measure(firth("tags", "audit", altered, "--threads", 2, "--json"))
    findings = [json.loads(line) for line in run.output.splitlines()]
    rows = [
        (
            size,
            sum(finding["id"] in removed for finding in findings[:size]),
            sum(removed.get(finding["id"]) in finding["missing"] for finding in findings[:size]),
            f"{size * len(removed) / len(documents):.0f}",
        )
        for size in (len(removed), len(findings))
    ]
    table(["first listed", "altered among them", "with the removed tag named", "by chance"], rows)
    print(f"{run.seconds:.0f} s, {run.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
