"""The peak memory of each command that takes `--memory`, against its allowance. Needs Linux.

python benchmarks/memory.py DATA [--only JOB...] [--allowances least 1GB 4GB] [--first-run]

"least" is what firth names when it refuses 1MB, and allowances below that are left out. A peak is
the resident size of all of firth's processes added up, so pages that they share count in each.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from fnmatch import fnmatch
from itertools import count, islice
from pathlib import Path

import psutil

from harness import firth, table, unpacked

JOBS = {
    "counts": "counts build {wiki}",
    "counts-phrases": "counts build {wiki} --phrases --subsample 1e-4",
    "counts-one-document": "counts build {one_line}",
    "counts-distinct-words": "counts build {distinct}",
    "counts-every-word": "counts build {distinct} --min-count 1 --window 2",
    "counts-cluster": "counts build {wiki} --cluster local",
    "vectors-glove": "vectors train {wiki} --method glove --epochs 1",
    "vectors-svd": "vectors train {wiki} --method svd",
    "vectors-blend": "vectors train {wiki}",
    "vectors-bootstrap": "vectors train {arxiv} --method svd --bootstrap 2",
    "vectors-compare": "vectors compare {tibsid_test} --by language",
    "vectors-trend": "vectors trend {tibsid_test} --by year",
    "pmi": "tags train {mathse} --method pmi",
    "pmi-one-document": "tags train {long} --method pmi",
    "pmi-distinct-words": "tags train {distinct} --method pmi",
    "tagger-banking": "tags train {banking}",
    "tagger-arxiv": "tags train {arxiv}",
    "tagger-mathse": "tags train {mathse}",
    "tagger-tibsid": "tags train {tibsid} --labels {subjects}",
    "tagger-one-document": "tags train {long}",
    "tagger-distinct-words": "tags train {distinct}",
    "tagger-untagged": "tags train {few_tagged}",
    "tagger-cluster": "tags train {arxiv} --cluster local",
    "tagger-encoder": "tags train {banking} --encoder {encoder}",
    "update": "tags update {model} {arxiv_test}",
    "audit": "tags audit {arxiv_test} --folds 2",
    "discover": "tags discover {arxiv} --tag-field none",
}
SHARED = {
    "wiki": "vectors/enwiki-17m.txt",
    "arxiv_test": "tagging/arxiv-test.jsonl",
    "tibsid_test": "tagging/tibsid-test.jsonl",
    "subjects": "tagging/tibsid-subjects.tsv",
} | {name: f"tagging/{name}-train.jsonl" for name in ("arxiv", "banking", "mathse", "tibsid")}


class Inputs(dict):
    """Each is made when a job first names it. Lines are streamed, to keep this process small."""

    def __init__(self, data, folder, encoder):
        super().__init__(encoder=encoder)
        self.data, self.folder = data, folder

    def __missing__(self, name):
        if name in SHARED:
            return unpacked(self.data, SHARED[name], self.folder)
        if not (path := self.folder / name).exists():
            getattr(self, name)(path)
        return path

    def one_line(self, path):
        """All of the Wikipedia sample, 100 MB, as text8 is."""
        with self["wiki"].open() as lines, path.open("w") as file:
            file.writelines(line.replace("\n", " ") for line in lines)

    def long(self, path):
        """banking, and one document of 20 MB."""
        with self["wiki"].open() as lines:
            long = {"id": "long", "title": "", "text": lines.read(20_000_000), "tags": ["long"]}
        path.write_text(self["banking"].read_text() + json.dumps(long) + "\n")

    def distinct(self, path):
        """Each of banking's queries twice, with 150 words that occur nowhere else: 3 million."""
        with path.open("w") as file:
            for at, row in enumerate(map(json.loads, self["banking"].read_text().splitlines() * 2)):
                words = re.findall(".{10}", hashlib.shake_128(b"%d" % at).hexdigest(750))
                text = " x".join([row["text"], *words])
                print(json.dumps({"text": text, "tags": row["tags"]}), file=file)

    def few_tagged(self, path):
        """10,000 of arxiv's abstracts, of which one in ten keeps its tags."""
        with self["arxiv"].open() as lines, path.open("w") as file:
            for at, row in enumerate(map(json.loads, islice(lines, 10_000))):
                print(json.dumps(row | {"tags": [] if at % 10 else row["tags"]}), file=file)

    def model(self, path):
        command = firth("tags", "train", self["arxiv"], "-o", path)
        subprocess.run(command, check=True, capture_output=True)


def watched(command, folder, environment=None):
    """The peak in MB, the seconds, the exit status, the messages and a hash of the result."""
    output, printed = folder / "output", folder / "printed"
    saves = command[1] in ("build", "train", "update", "discover")
    command = firth(*command, *["-o", output] * saves, "--tmp", folder)
    with printed.open("w") as out, tempfile.TemporaryFile("w+") as errors:
        start, peak, family = time.perf_counter(), 0, []
        process = psutil.Popen(command, stdout=out, stderr=errors, env=environment)
        for turn in count():
            if process.poll() is not None:
                break
            with suppress(psutil.NoSuchProcess, OSError, TypeError):  # one has just ended
                # The system keeps a process's own peak, which sampling could miss.
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
                if turn % 10 == 0:  # it is costly
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.03)
        seconds, digest = time.perf_counter() - start, hashlib.sha256()
        errors.seek(0)
        for file in sorted(output.iterdir()) if output.is_dir() else [output if saves else printed]:
            with suppress(FileNotFoundError), file.open("rb") as opened:
                hashlib.file_digest(opened, lambda: digest)
            file.unlink(missing_ok=True)
        with suppress(OSError):
            output.rmdir()
        return peak / 1e6, seconds, process.returncode, errors.read(), digest.digest()


def megabytes(size):
    return round(float(size[:-2]) * {"MB": 1, "GB": 1000}[size[-2:]])


def rows_of(name, command, folder, arguments):
    refusal = watched([*command, "--memory", "1MB"], folder)[3]
    if not (named := re.search(r"Raise --memory to (\w+)", refusal)):
        raise SystemExit(f"{name} was not refused: {refusal}")
    least, results = megabytes(named[1]), set()
    sizes = (least if size == "least" else megabytes(size) for size in arguments.allowances)
    for size in (size for size in sizes if size >= least):
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"NUMBA_CACHE_DIR": empty} if arguments.first_run else None
            run = watched([*command, "--memory", f"{size}MB"], folder, environment)
        peak, seconds, status, messages, result = run
        if status:
            raise SystemExit(f"{name} failed with {size}MB: {messages}")
        results.add(result)
        allowance = f"{size:,}" + " (least)" * (size == least)
        yield (
            name,
            allowance,
            f"{peak:,.0f}",
            f"{peak / size:.2f}",
            round(seconds),
            len(results) == 1,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Jobs: " + ", ".join(JOBS))
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="jobs, or patterns like counts*")
    parser.add_argument("--allowances", nargs="+", default=["least"], help="least, 800MB, 4GB")
    parser.add_argument("--first-run", action="store_true", help="compile the kernels in each run")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--encoder", help="a folder or a name; without it, its job is left out")
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the inputs")
    arguments = parser.parse_args()
    names = [name for name in JOBS if any(fnmatch(name, each) for each in arguments.only)]
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(arguments.data, arguments.scratch or Path(scratch), arguments.encoder)

        def rows():
            for name in names:
                if arguments.encoder or "{encoder}" not in JOBS[name]:
                    command = [part.format_map(inputs) for part in JOBS[name].split()]
                    command += ["--threads", arguments.threads]
                    yield from rows_of(name, command, Path(scratch), arguments)

        table(["job", "--memory, MB", "peak, MB", "ratio", "seconds", "same bytes"], rows())


if __name__ == "__main__":
    main()
