"""`firth review`: kills at random moments, and the wait for the next document on tibsid."""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from statistics import median
from threading import Timer

import httpx2

import tagging_sets as sets
from firth.corpus.decisions import DecisionLog
from harness import firth, measure, table

KILLS, DECISIONS = 100, 250


@contextmanager
def review(*arguments):
    command = map(str, firth("review", *arguments, "--port", 0))
    with subprocess.Popen(list(command), stdout=subprocess.PIPE, text=True) as process:
        url = re.search(r"http\S+", process.stdout.readline())[0]
        try:
            with httpx2.Client(base_url=url + "api/", trust_env=False) as client:
                yield client, process
        finally:
            process.kill()


def first_card(client):
    while not (card := client.post("next", json={"tab": "a"}).json()["card"]):
        time.sleep(0.05)
    return card


def decide(client, card, tags):
    return client.post("decide", json={"tab": "a", "token": card["token"], "tags": tags}).json()


def kills(data, scratch):
    source, _ = sets.splits(data, "banking", scratch)
    path, draw, saved = scratch / "killed.sqlite", Random(0), {}
    for _ in range(KILLS):
        with review(source, "--tag-field", "none", "--decisions", path) as (client, process):
            card = first_card(client)
            Timer(draw.uniform(0, 0.25), process.kill).start()
            with suppress(httpx2.TransportError):
                while card:
                    reply = decide(client, card, tags := [f"tag {len(saved) % 7}"])
                    saved[card["id"]], card = tags, reply["card"]
    standing = {each.id: each for each in DecisionLog(path).standing().values()}
    lost = sum(id not in standing or list(standing[id].tags) != tags for id, tags in saved.items())
    table(["kills", "decisions shown as saved", "lost"], [[KILLS, len(saved), lost]])


def waits(data, scratch):
    train, test = sets.splits(data, "tibsid", scratch)
    model, labels = scratch / "tibsid.firth", sets.label_options(data, "tibsid", scratch)
    measure(firth("tags", "train", train, *labels, "-o", model))
    options = "--tag-field", "none", "--model", model, "--decisions", scratch / "tibsid.sqlite"
    start, seconds, searches, learning = time.perf_counter(), [], [], 0
    with review(test, *options) as (client, _):
        card = first_card(client)
        opening = time.perf_counter() - start
        for _ in range(DECISIONS):
            start = time.perf_counter()
            client.get("tags", params={"typed": card["title"][:3]})
            searches.append(time.perf_counter() - start)
            reply = decide(client, card, [tag["tag"] for tag in card["tags"][:2]])
            seconds.append(time.perf_counter() - start - searches[-1])
            card, learning = reply["card"], learning + reply["status"]["is_learning"]
            time.sleep(0.2)
    figures = opening, median(seconds), max(seconds), max(searches)
    table(
        ["decisions", "while it learned", "first card, s", "median s", "longest", "longest search"],
        [[DECISIONS, learning, *(f"{each:.3f}" for each in figures)]],
    )


PARTS = {"kills": kills, "waits": waits}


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
