"""`apply` on two workers against one, and four commands across hosts. Needs Linux.

    python benchmarks/cluster.py DATA [--rows 10000000] [--format csv|jsonl|parquet]
    python benchmarks/cluster.py DATA --hosts

The rows are banking's queries, drawn at random. Each worker has one thread, is held to a core, and
starts cold. Its memory is taken at the end. All CPU time includes the scheduler's.

--hosts needs root. Its hosts are network namespaces that are joined only to each other. Each has
its own /tmp and /dev/shm, in which only the shared folder and the installed code are common.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import psutil

from harness import firth, measure, table, unpacked

FEW_ROWS = 150_000  # enough to be cut into parts


class ThisMachine:
    def address(self, host):
        return "127.0.0.1"

    def on(self, host, command):
        return command


class Namespaces:
    """Host 0 is the scheduler's, and has the bridge. The last is the user's."""

    def __init__(self, stack, count, shared, own):
        self._names = [f"firth-{os.getpid()}-{host}" for host in range(count)]
        code = sys.prefix, Path(find_spec("firth").origin).parents[1]
        common = [Path(path) for path in (shared, *code) if Path(path).is_relative_to("/tmp")]
        self._folders = [common] * (count - 1) + [[*common, own]]
        self._empty = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
        for host, name in enumerate(self._names):
            subprocess.run(["ip", "netns", "add", name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", name])
            if host:
                self._ip(0, f"link add to{host} type veth peer name net netns {name}")
                self._ip(0, f"link set to{host} master net up")
            else:
                self._ip(0, "link add net type bridge")
            self._ip(host, f"address add {self.address(host)}/24 dev net")
            self._ip(host, "link set net up")
            self._ip(host, "link set lo up")

    def address(self, host):
        return f"192.0.2.{host + 1}"

    def on(self, host, command):
        steps = [["mount", "-t", "tmpfs", "own", each] for each in ("/dev/shm", self._empty)]
        for folder in self._folders[host]:
            inside = Path(self._empty, folder.relative_to("/tmp"))
            steps += [["mkdir", "-p", inside], ["mount", "--bind", folder, inside]]
        steps += [["mount", "--rbind", self._empty, "/tmp"], ["cd", "/tmp"]]
        steps.append(["exec", "env", "TMPDIR=/tmp", *command])
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        apart = "unshare", "--mount", "--ipc", "--propagation", "private"
        return ["ip", "netns", "exec", self._names[host], *apart, "sh", "-c", script]

    def _ip(self, host, words):
        subprocess.run(["ip", "-n", self._names[host], *words.split()], check=True)


@contextmanager
def dask_cluster(folder, workers, hosts=None):
    """Yields the scheduler's address, and the workers' processes."""

    def start(host, is_ready, *arguments):
        own = hosts.address(host)
        where = "--host", own, "--no-dashboard", "--dashboard-address", f"{own}:0"
        command = hosts.on(host, [sys.executable, "-m", "dask", *arguments, *where])
        log = Path(scratch, f"{host}.log")
        process = subprocess.Popen(
            list(map(str, command)),
            stderr=stack.enter_context(log.open("wb")),
            env=os.environ | {"POLARS_MAX_THREADS": "1"},
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        while is_ready not in log.read_text():
            if process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.1)
        return process

    hosts = hosts or ThisMachine()
    with tempfile.TemporaryDirectory(dir=folder) as scratch, ExitStack() as stack:
        file = Path(scratch, "scheduler.json")
        start(0, "Scheduler at", "scheduler", "--port", 0, "--scheduler-file", file)
        options = "--scheduler-file", file, "--nthreads", 1, "--no-nanny"
        options += "--local-directory", scratch
        processes = [start(n + 1, "Registered to", "worker", *options) for n in range(workers)]
        yield json.loads(file.read_text())["address"], processes


def processor_seconds(processes):
    """Of a killed one too, which stays until it is waited for."""
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def kill_one_after(seconds, workers):
    """Of their CPU time, which a busy machine doesn't stretch."""
    end = processor_seconds(workers) + seconds
    while processor_seconds(workers) < end:
        time.sleep(0.1)
    workers[0].kill()


def write_rows(source, count, path):
    import numpy as np
    import polars as pl

    texts = pl.read_ndjson(source)["text"]
    drawn = texts.gather(np.random.default_rng(0).integers(len(texts), size=count))
    rows = pl.DataFrame({"id": np.arange(count) + 1, "text": drawn})
    getattr(rows, f"write_{path.suffix[1:].replace('jsonl', 'ndjson')}")(path)


def rows_file(source, count, path):
    with ProcessPoolExecutor(1) as apart:  # or its memory would count in the runs' peaks
        apart.submit(write_rows, source, count, path).result()
    return path


def digest(path):
    found = hashlib.sha256()
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb") as opened:
            found.update(hashlib.file_digest(opened, "sha256").digest())
    return found.digest()


def speed(arguments, folder):
    def apply(count, *options):
        output = folder / f"tagged.{arguments.format}"
        run = measure(firth("tags", "apply", model, files[count], "-o", output, "--json", *options))
        outcomes[count].add((digest(output), run.output))
        return run

    def on_cluster(name, count, address, workers):
        everyone = psutil.Process().children()
        before = processor_seconds(everyone)
        run = apply(count, "--cluster", address, "--tmp", folder)
        runs[name, count] = run, run.processor_seconds + processor_seconds(everyone) - before
        peaks[name, count] = max(psutil.Process(each.pid).memory_info().rss for each in workers)
        return run

    source = unpacked(arguments.data, "tagging/banking-train.jsonl", folder)
    measure(firth("tags", "train", source, "-o", model := folder / "tagger.firth"))
    many, few, runs, peaks = arguments.rows, max(arguments.rows // 20, FEW_ROWS), {}, {}
    files = {n: rows_file(source, n, folder / f"{n}.{arguments.format}") for n in (many, few, 2000)}
    outcomes = {count: set() for count in files}
    apply(2000)  # Compiles the kernels.
    runs["no cluster", few] = (alone := apply(few)), alone.processor_seconds
    for name, count in (("one worker", 1), ("two workers", 2)):
        with dask_cluster(folder, count) as (address, workers):
            for worker, core in zip(workers, sorted(os.sched_getaffinity(0)), strict=False):
                for thread in psutil.Process(worker.pid).threads():
                    os.sched_setaffinity(thread.id, [core])
            on_cluster(name, many, address, workers)
            if count == 2:
                work = alone.processor_seconds / 4
                Thread(target=kill_one_after, args=(work, workers), daemon=True).start()
                on_cluster("two, one killed", few, address, workers)
                assert workers[0].poll() is not None, "The run ended before the kill."
    table(
        ["", "rows", "seconds", "all CPU s", "firth's own", "its peak MB", "a worker's MB"],
        [
            [
                key[0], f"{key[1]:,}", f"{run.seconds:.1f}", f"{total:.1f}",
                f"{run.processor_seconds / total:.1%}", f"{run.peak_mb:.0f}",
                f"{peaks[key] / 1e6:.0f}" if key in peaks else "",
            ]
            for key, (run, total) in runs.items()
        ],
    )  # fmt: skip
    ratio = runs["one worker", many][0].seconds / runs["two workers", many][0].seconds
    print(f"Two workers are {ratio:.2f} times as fast as one.")
    return all(len(each) == 1 for each in outcomes.values())


def across_hosts(arguments, folder):
    (shared := folder / "shared").mkdir()
    (own := folder / "own").mkdir()
    with unpacked(arguments.data, "tagging/arxiv-train.jsonl", folder).open("rb") as file:
        (tagged := shared / "tagged.jsonl").write_bytes(b"".join(file.readlines(9_000_000)))
    source = unpacked(arguments.data, "tagging/banking-train.jsonl", folder)
    measure(firth("tags", "train", source, "-o", model := own / "tagger.firth"))
    seen = rows_file(source, FEW_ROWS, shared / "rows.parquet")
    unseen = rows_file(source, FEW_ROWS, own / "rows.csv")
    jobs = {
        "counts": ("counts", "build", tagged),
        "tagger.firth": ("tags", "train", tagged),
        "tagged.csv": ("tags", "apply", model, unseen),
        "suggestions": ("tags", "suggest", model, "--input", seen, "--json"),
    }

    def run(name, side, on=lambda command: command, *options):
        output, is_printed = own / f"{side}-{name}", "suggest" in jobs[name]
        command = firth(*jobs[name], *options, *["-o", output] * (not is_printed))
        return measure(on(command), stdout=output if is_printed else None), digest(output)

    rows = []
    with ExitStack() as stack:
        hosts = Namespaces(stack, 4, shared, own)
        address, workers = stack.enter_context(dask_cluster(shared, 2, hosts))
        assert subprocess.run(hosts.on(1, ["test", "-e", unseen])).returncode == 1
        for name, command in jobs.items():
            (_, expected), before = run(name, "alone"), [processor_seconds([w]) for w in workers]
            options = "--cluster", address, "--tmp", shared
            done, found = run(name, "apart", lambda command: hosts.on(3, command), *options)
            spent = (processor_seconds([w]) - was for w, was in zip(workers, before, strict=True))
            figures = (f"{each:.1f}" for each in (done.seconds, done.processor_seconds, *spent))
            rows.append([" ".join(command[:2]), *figures, found == expected])
    table(["", "seconds", "firth's CPU s", "a worker's", "the other's", "same bytes"], rows)
    return all(row[-1] for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=["csv", "jsonl", "parquet"], default="csv")
    parser.add_argument("--hosts", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp" if arguments.hosts else None) as folder:
        is_same = (across_hosts if arguments.hosts else speed)(arguments, Path(folder))
    print(f"The same bytes every time: {is_same}.")
    sys.exit(not is_same)


if __name__ == "__main__":
    main()
