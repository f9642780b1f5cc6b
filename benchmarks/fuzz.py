"""Damage files of every format at random, and check that reading raises no error but firth's own.

python benchmarks/fuzz.py --seconds 180 --seed 0
"""

import argparse
import gzip
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import firth
from harness import table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpus.writers import BINARY, POSTS, TEXTUAL, seven_zip, zipped

PIECES = [
    *(bytes([sign]) for sign in b"\"',;|\t\n\r\0\\<>[]{}&: \xff\xc3"),
    *b"__label__ <row </posts> &#x0E; &#xD800; &e; <!-- \\ud800 null NaN 1e999 text tags".split(),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"[" * 2000, b"9" * 5000),
]
OPTIONS = [
    {"skip_bad_rows": True},
    {"answers": True, "min_score": 0},
    {"tag_separator": "space"},
    {"text_field": "2"},
    {"encoding": "utf-16"},
    {"format": "csv"},
    {"format": "json"},
]


def samples() -> dict[str, bytes]:
    files = {name: write(POSTS).encode() for name, write in TEXTUAL.items()}
    return files | {
        **{name: write(POSTS) for name, write in BINARY.items()},
        "unnamed": files["posts.csv"],
        "page.html": b"<p>one</p>\n<p>two</p>",
        "wide.csv": files["posts.csv"].decode().encode("utf-16"),
        "posts.jsonl.gz": gzip.compress(files["posts.jsonl"]),
        "site.7z": seven_zip({"Posts.xml": files["Posts.xml"]}),
        "posts.zip": zipped({"posts.csv": files["posts.csv"]}),
    }


def damaged(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        piece = chance.choice([chance.choice(PIECES), chance.randbytes(1), data[other:][:30], b""])
        removed = chance.choice([0, len(piece), len(piece), chance.randint(0, 20), len(data)])
        data = data[:at] + piece + data[at + removed :]
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", firth.FirthWarning)
    chance, files, outcomes = random.Random(arguments.seed), samples(), Counter()
    # After a crash, the folder stays and holds the file that caused it.
    folder = Path(tempfile.mkdtemp(prefix="firth-fuzz-"))
    end = time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        name = chance.choice(list(files))
        options = chance.choice(OPTIONS) if chance.random() < 0.4 else {}
        path = folder / f"{outcomes.total()}-{name}"
        path.write_bytes(damaged(files[name], chance))
        try:
            list(firth.read(path, **options))
            outcome = "read"
        except firth.FirthError:
            outcome = "refused"
        except KeyboardInterrupt:
            raise
        except BaseException:
            outcome = "crashed"
            print(path, options, traceback.format_exc(limit=-2), file=sys.stderr)
        outcomes[name, outcome] += 1
        if outcome != "crashed":
            path.unlink()
    kinds = ["read", "refused", "crashed"]
    rows = [[name, *(outcomes[name, kind] for kind in kinds)] for name in files]
    totals = [sum(row[column] for row in rows) for column in (1, 2, 3)]
    table(["file", *kinds], [*rows, ["all", *totals]])
    if totals[-1]:
        sys.exit(1)
    folder.rmdir()


if __name__ == "__main__":
    main()
