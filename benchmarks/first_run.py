"""Time commands with an empty kernel cache, and again with the one that they filled.

python benchmarks/first_run.py DATA
"""

import argparse
import os
import tempfile
from pathlib import Path

from harness import firth, measure, table, unpacked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, rows = parser.parse_args().data, []
    with tempfile.TemporaryDirectory() as folder:
        banking = unpacked(data, "tagging/banking-train.jsonl", folder)
        commands = {"demo": ["demo"], "tags train, on banking": ["tags", "train", banking]}
        for number, (name, command) in enumerate(commands.items()):
            os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, f"cache-{number}"))
            runs = [measure(firth(*command, "-o", Path(folder, str(number)))) for _ in range(2)]
            rows.append([name, *(f"{run.seconds:.1f}" for run in runs)])
    table(["command", "first run, s", "second run, s"], rows)


if __name__ == "__main__":
    main()
