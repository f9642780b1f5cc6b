"""Check that ten times the input takes at most twelve times as long to read and to train on.

The small input is the first tenth of the large one, so the vocabulary grows as it really does.

    python benchmarks/scaling.py DATA [--only read] [--share 0.1]
"""

import argparse
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from harness import firth, measure, table, unpacked

MOST = 12
TAGGED, PLAIN = "tagging/mathse-train.jsonl", "vectors/enwiki-17m.txt"
# Processor time from inside, since starting Python would hide how reading itself grows.
READ = """
import sys, time
from firth import read
start = time.process_time()
for batch in read(sys.argv[1]).batches(): pass
print(time.process_time() - start)
"""
# In a process of its own, so that its memory is not counted in the peaks of later ones.
CONVERT = """
import json, sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from corpus.writers import BINARY, FIELDS, TEXTUAL
source, name, target = sys.argv[2:]
posts = [[record[key] for key in FIELDS] for record in map(json.loads, open(source, "rb"))]
content = (TEXTUAL | BINARY)[name](posts)
Path(target).write_bytes(content if name in BINARY else content.encode())
"""
CONVERTED = ["posts.json", "posts.csv", "Posts.xml", "labels.txt", "posts.parquet"]
TRAINING = [
    (TAGGED, "tags train --method pmi"),
    (TAGGED, "tags train --method linear"),
    (PLAIN, "counts build"),
    (PLAIN, "vectors train"),
]


def tenth_and_whole(source: Path, share: float, scratch: Path) -> list[Path]:
    with source.open("rb") as lines:
        tenth = int(sum(1 for _ in lines) * share) // 10
    paths = [scratch / f"{count}-{source.name}" for count in (tenth, 10 * tenth)]
    for path, count in zip(paths, (tenth, 10 * tenth), strict=True):
        with source.open("rb") as lines, path.open("wb") as part:
            part.writelines(islice(lines, count))
    return paths


def converted(source: Path, name: str) -> Path:
    target = source.with_name(f"{source.stem}-{name}")
    tests = Path(__file__).parents[1] / "tests"
    subprocess.run([sys.executable, "-c", CONVERT, tests, source, name, target], check=True)
    return target


def reading(path: Path) -> tuple[float, float]:
    runs = [measure([sys.executable, "-c", READ, path]) for _ in range(3)]
    return min(float(run.output) for run in runs), runs[0].peak_mb


def training(command: str, path: Path) -> tuple[float, float]:
    output = path.with_name(command.replace(" ", ""))
    return measure(firth(*command.split(), path, "-o", output))[:2]


def compared(job: str, paths: list[Path], timings: list[tuple[float, float]]) -> list:
    (small, _), (large, peak) = timings
    # Lines differ in length, so the times are scaled to exactly ten times the bytes.
    ratio = 10 * (large / small) / (paths[1].stat().st_size / paths[0].stat().st_size)
    size = f"{paths[1].stat().st_size / 1e6:.0f}"
    return [job, size, f"{small:.2f}", f"{large:.2f}", round(ratio, 1), f"{peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["read", "train"])
    parser.add_argument("--share", type=float, default=1, help="how much of each corpus to use")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        inputs = {
            name: tenth_and_whole(unpacked(arguments.data, name, scratch), arguments.share, scratch)
            for name in (TAGGED, PLAIN)
        }
        if arguments.only != "train":
            others = {n: [converted(path, n) for path in inputs[TAGGED]] for n in CONVERTED}
            for name, paths in (inputs | others).items():
                rows.append(compared(f"read {Path(name).name}", paths, list(map(reading, paths))))
        if arguments.only != "read":
            for name, command in TRAINING:
                paths = inputs[name]
                training(command, paths[0])  # Compiles the kernels.
                rows.append(compared(command, paths, [training(command, path) for path in paths]))
    table(["job", "MB", "a tenth, s", "whole, s", "ratio", "peak MB"], rows)
    if slow := [row[0] for row in rows if row[4] > MOST]:
        sys.exit(f"Over {MOST} times as long: {', '.join(slow)}")


if __name__ == "__main__":
    main()
