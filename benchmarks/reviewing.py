"""`firth review`: what themes save, kills with four tabs, and the waits on large files."""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from statistics import median

import httpx2
import polars as pl

import tagging_sets as sets
from firth import Tagger, cli, read
from firth.corpus.decisions import DecisionLog
from firth.labels.themes import TYPICAL
from firth.tagging.themes import editing
from harness import firth, measure, table

QUERIES, ROUND, GOALS = 3_000, 25, (0.5, 0.6, 0.7, 0.8)
KILLS, TABS, CONTESTED = 100, 4, 8
DECISIONS = 100


def simulated(queries, from_themes):
    """The decisions after which each of GOALS is reached, as a share of all rows that are right.

    Naming a theme is one decision: it gets the commonest true tag of the examples that are shown.
    """
    true, tags, decisions, reached = [each["tags"][0] for each in queries], {}, 0, []

    def sheet():
        return [
            {"id": at, "text": each["text"], "tag": tags.get(at)} for at, each in enumerate(queries)
        ]

    if from_themes:
        themes = Tagger.discover(sheet()).themes
        shown = {t.name: Counter(true[int(id)] for id in t.ids[:TYPICAL]) for t in themes}
        names = {name: own.most_common(1)[0][0] for name, own in shown.items()}
        rows = pl.concat(read(sheet()).batches())
        for theme in editing.renamed(themes, names):
            tags |= {int(id): theme.name for id in editing.seeds(theme, rows)}
        decisions = len(themes)
    else:
        tags, decisions = dict(enumerate(true[:ROUND])), ROUND
    while len(reached) < len(GOALS):
        tagger = Tagger.train(sheet(), tagged_only=True)
        given = (
            tags.get(at) or next((each.tag for each in found), None)
            for at, (_, found) in enumerate(tagger.suggest_many(sheet(), k=1))
        )
        right = sum(map(str.__eq__, true, map(str, given))) / len(true)
        reached += [decisions for goal in GOALS[len(reached) :] if right >= goal]
        tags |= {int(each.id): true[int(each.id)] for each in tagger.next(sheet(), n=ROUND)}
        decisions += ROUND
    return reached


def starts(data, scratch):
    _, test = sets.splits(data, "banking", scratch)
    queries = Random(0).sample(list(sets.documents(test)), QUERIES)
    with warnings.catch_warnings(action="ignore"):
        rows = [[name, *simulated(queries, name == "themes")] for name in ("nothing", "themes")]
    table(["starting from", *(f"{goal:.0%} right" for goal in GOALS)], rows)


@cache
def client():
    return httpx2.Client(trust_env=False, timeout=60)


class Tab:
    def __init__(self, line, name="a"):
        """`line` is the server's first."""
        self.url = re.search(r"http\S+", line)[0] + "api/review/"
        self.own = {"tab": name, "stamp": self.get("status")["stamp"]}

    def get(self, path, **query):
        return client().get(self.url + path, params=query).raise_for_status().json()

    def post(self, path, **body):
        return client().post(self.url + path, json=self.own | body).raise_for_status().json()

    def decide(self, card, tags):
        return self.post("decide", row=card["row"], seen=card["seen"], tags=tags)


def _serve(pipe, arguments):
    os.dup2(pipe.fileno(), sys.stdout.fileno())
    cli.run(list(map(str, arguments)))


def kills(data, scratch):
    """Half of the time, a tab takes one of a few rows that the others take too."""
    _, source = sets.splits(data, "banking", scratch)
    path, draw, saved, told = scratch / "killed.sqlite", Random(0), [], []
    context = multiprocessing.get_context("forkserver")  # which imports the server only once
    slow = [
        "httpx2",
        "firth.cli",
        "firth.web.api.app",
        "firth.web.review.routes",
        "firth.web.server",
    ]
    context.set_forkserver_preload(slow)

    def work(tab):
        with suppress(httpx2.TransportError):
            while True:
                is_contested = draw.random() < 0.5
                row = {"row": draw.randrange(CONTESTED)}
                card = tab.get("card", **row) if is_contested else tab.post("next")["card"]
                reply = tab.decide(card, tags := [f"tag {draw.randrange(7)}"])
                (saved if "number" in reply else told).append((card, tags, reply.get("number")))

    for _ in range(KILLS):
        ours, theirs = context.Pipe(duplex=False)
        arguments = "review", source, "--tag-field", "none", "--decisions", path, "--port", 0
        (server := context.Process(target=_serve, args=(theirs, arguments))).start()
        line = os.read(ours.fileno(), 1_000).decode()
        tabs, before = [Tab(line, str(name)) for name in range(TABS)], len(saved)
        with ThreadPoolExecutor(TABS) as pool:
            working = [pool.submit(work, tab) for tab in tabs]
            while len(saved) == before and not any(each.done() for each in working):
                time.sleep(0.01)
            time.sleep(draw.uniform(0, 0.25))
            server.kill()
        for each in working:
            each.result()
    log, numbers = DecisionLog(path).all(), defaultdict(list)
    for number, each in log.items():
        numbers[each.id].append(number)
    lost = sum(
        number not in log or (log[number].id, list(log[number].tags)) != (card["name"], tags)
        for card, tags, number in saved
    )
    unseen = sum(
        any(card["seen"] < other < number for other in numbers[card["name"]])
        for card, _, number in saved
    )
    table(
        ["kills", "shown as saved", "told of a conflict", "lost", "replaced one unseen"],
        [[KILLS, len(saved), len(told), lost, unseen]],
    )


def _waits(name, *arguments):
    """From the command to the first card; then each request, while the file is read and learned."""
    command = list(map(str, firth("review", *arguments, "--port", 0)))
    start, seconds, learning = time.perf_counter(), defaultdict(list), 0

    def timed(kind, call, *positional, **named):
        start, reply = time.perf_counter(), call(*positional, **named)
        seconds[kind].append(time.perf_counter() - start)
        return reply

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            tab = Tab(process.stdout.readline())
            card = tab.post("next")["card"] or tab.get("card", row=0)
            rows = [[name, "the first view", *[f"{time.perf_counter() - start:.3f}"] * 3, ""]]
            for at in range(DECISIONS):
                word = max(re.findall(r"\w+", card["title"]) or ["a"], key=len)
                found = timed("a search for a tag", tab.get, "tags", typed=word[:3])["results"]
                timed("a search for rows", tab.get, "rows", search=word)
                timed("a page of rows", tab.get, "rows", start=50 * at, sort="surest")
                tags = [each["tag"] for each in (card["tags"] or found)[:2]]
                reply = timed("a decision", tab.decide, card, tags or [f"tag {at % 7}"])
                card, learning = reply["card"], learning + reply["status"]["is_learning"]
                time.sleep(0.5)
        finally:
            process.kill()
    for kind, own in seconds.items():
        figures = median(own), sorted(own)[int(0.95 * len(own))], max(own)
        rows.append([name, kind, *(f"{each:.3f}" for each in figures), learning])
    table(["file", "wait", "median s", "95%", "longest", "while it learned"], rows)


def rows(data, scratch):
    """mathse's 100,000 questions, of which one in twenty keeps its tags."""
    train, _ = sets.splits(data, "mathse", scratch)
    some = (
        own | {"tags": own["tags"] * (at % 20 == 0)} for at, own in enumerate(sets.documents(train))
    )
    _waits("100,000 rows", sets.write(scratch / "some.jsonl", some), "--work", scratch / "work")


def tags(data, scratch):
    """tibsid's test split, with a tagger of its 35,116 subjects."""
    train, test = sets.splits(data, "tibsid", scratch)
    model, labels = scratch / "tibsid.firth", sets.label_options(data, "tibsid", scratch)
    measure(firth("tags", "train", train, *labels, "-o", model))
    _waits("35,000 tags", test, "--tag-field", "none", "--model", model, "--work", scratch / "work")


PARTS = {"starts": starts, "kills": kills, "rows": rows, "tags": tags}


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
