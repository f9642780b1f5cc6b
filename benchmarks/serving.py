"""Suggestions per second from `firth serve`, against an empty FastAPI route, on loopback.

    python benchmarks/serving.py mathse.firth mathse-test.jsonl

Each client keeps one connection and sends the next document as soon as it has its answer. Both
servers are one process with the same settings and guards, and get the same requests in alternating
rounds. The empty route is `async def`, FastAPI's fastest kind, and doesn't read the body.
firth runs its model on threads, so leave the machine at least two free cores.
"""

import argparse
import asyncio
import itertools
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

import psutil
import uvloop

from harness import firth, table

ROUND_SECONDS = 5
TIMEOUT_SECONDS = 10
CONTENT_LENGTH = re.compile(rb"content-length: (\d+)")


def serve_empty_route():
    from fastapi import FastAPI

    from firth.web.options import ServerOptions
    from firth.web.server import Listener

    app = FastAPI()

    @app.post("/empty")
    async def empty():
        return {"results": []}

    listener = Listener(ServerOptions(port=0))
    print("Serving on", listener.url, flush=True)
    listener.server(app).run([listener.socket])


@dataclass
class Tally:
    latencies: list = field(default_factory=list)
    failed: int = 0
    seconds: float = 0
    server_cpu: float = 0
    client_cpu: float = 0

    @property
    def rate(self):
        return len(self.latencies) / self.seconds


class Client(asyncio.Protocol):
    """Sends requests that are already bytes, so that nearly all the time is the server's."""

    def __init__(self, requests, tally, until):
        self.requests, self.tally, self.until = requests, tally, until
        self.finished = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.reply, self.sent = b"", time.perf_counter()
        if self.sent < self.until:
            self.transport.write(next(self.requests))
        else:
            self.finished.set_result(None)

    def data_received(self, data):
        self.reply += data
        head, whole, body = self.reply.partition(b"\r\n\r\n")
        if whole and len(body) >= int(CONTENT_LENGTH.search(head)[1]):
            if head.startswith(b"HTTP/1.1 200") and body.startswith(b'{"results":['):
                self.tally.latencies.append(time.perf_counter() - self.sent)
            else:
                self.tally.failed += 1
            self.send()


async def one_round(server, port, requests, tally, clients, seconds):
    loop = asyncio.get_running_loop()
    start, server_cpu, client_cpu = time.perf_counter(), cpu_of(server), time.process_time()
    opened = [
        await loop.create_connection(
            lambda: Client(requests, tally, start + seconds), "127.0.0.1", port
        )
        for _ in range(clients)
    ]
    _, unanswered = await asyncio.wait(
        [client.finished for _, client in opened], timeout=seconds + TIMEOUT_SECONDS
    )
    tally.failed += len(unanswered)
    tally.seconds += time.perf_counter() - start
    tally.server_cpu += cpu_of(server) - server_cpu
    tally.client_cpu += time.process_time() - client_cpu
    for transport, _ in opened:
        transport.close()


def cpu_of(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


@contextmanager
def started(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"Serving on http://.*?:(\d+)/", line) for line in process.stdout)
            yield process, int(next(filter(None, lines))[1])
        finally:
            process.terminate()


def requests_for(path, bodies):
    head = (
        f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n"
    )
    return itertools.cycle([(head.format(len(body)) + body).encode() for body in bodies])


def main():
    from firth import read

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("documents", help="Each request sends the title and text of the next.")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60, help="For each server.")
    parser.add_argument("--titles", action="store_true", help="Send the titles alone.")
    options = parser.parse_args()

    texts = [
        each.title if options.titles else f"{each.title}\n{each.text}"
        for each in itertools.islice(read(options.documents), 50_000)
    ]
    bodies = [urlencode({"text": text}) for text in texts]
    rounds = max(1, round(options.seconds / ROUND_SECONDS))
    with (
        started([sys.executable, __file__, "--empty"]) as empty,
        started(firth("serve", options.model, "--port", "0")) as ours,
    ):
        suggest = f"/v1/projects/{options.model.stem}/suggest"
        sides = {
            "empty FastAPI route": (*empty, requests_for("/empty", bodies), Tally()),
            "firth, suggest": (*ours, requests_for(suggest, bodies), Tally()),
        }
        for _, side in itertools.product(range(rounds), sides.values()):
            uvloop.run(one_round(*side, options.clients, options.seconds / rounds))

    print(
        f"{options.clients} clients, {options.seconds:g} s each; {len(texts):,} texts of "
        f"{statistics.mean(map(len, texts)):,.0f} characters on average\n"
    )
    tallies = {name: side[-1] for name, side in sides.items()}
    headers = ["server", "requests/s", "failed", "p50 ms", "p99 ms", "server µs", "client µs"]
    table(headers, [(name, *figures_of(tally)) for name, tally in tallies.items()])
    baseline, measured = tallies.values()
    print("The last two columns are CPU time per request.")
    print(f"firth runs at {measured.rate / baseline.rate:.2f} of the empty route's rate.")
    return int(measured.failed > 0)


def figures_of(tally):
    percentiles, answered = statistics.quantiles(tally.latencies, n=100), len(tally.latencies)
    return (
        f"{tally.rate:,.0f}",
        tally.failed,
        *(f"{1e3 * percentiles[rank - 1]:.1f}" for rank in (50, 99)),
        *(f"{1e6 * cpu / answered:.0f}" for cpu in (tally.server_cpu, tally.client_cpu)),
    )


if __name__ == "__main__":
    sys.exit(serve_empty_route() if sys.argv[1:] == ["--empty"] else main())
