"""Finding every row with a tag: the reading that it takes beside ASReview, and when firth stops.

    python benchmarks/screening.py DATA [--only reading stopping draws] [--asreview PYTHON]

The reader is simulated from the sets' own tags. PYTHON is an interpreter that has ASReview.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import Counter
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from harness import measure, table, unpacked

SETS = "depression", "nudging", "software"
RECALL, ROUND, STARTS, DRAWS, MOST_TAGS = 0.95, 20, 5, 200, 80
COLUMNS = "set", "searches", "reached 95%", "lowest recall", "mean recall", "share read"


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def marks(documents, tag="include"):
    return np.array([tag in each["tags"] for each in documents])


def start_of(truth, seed):
    """One known row of each kind."""
    random = np.random.default_rng(seed)
    return [int(random.choice(np.flatnonzero(kind))) for kind in (truth, ~truth)]


def share_read(order, truth):
    """Up to the row that brings the recall to its target."""
    return (np.flatnonzero(truth[order])[math.ceil(RECALL * truth.sum()) - 1] + 1) / len(truth)


def asreview_shares(path):
    """Its default learner, in the loop of its own `Simulate`."""
    import pandas as pd
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config

    documents = records(Path(path))
    truth, shares = marks(documents), []
    cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
    features = cycle.transform(pd.DataFrame(documents).rename(columns={"text": "abstract"}))
    for seed in range(STARTS):
        order = start_of(truth, seed)
        while truth[order].sum() < RECALL * truth.sum():
            cycle.fit(features[order], truth[order].astype(int))
            pool = np.setdiff1d(np.arange(len(truth)), order)
            order += pool[cycle.rank(features[pool])[:ROUND]].tolist()
        shares.append(share_read(order, truth))
    print(json.dumps(shares))


def finder_of(documents):
    import polars as pl

    import firth
    from firth.tagging.screening.finder import Finder

    return Finder(pl.concat(firth.read(documents).batches()), threads=1)


def search(finder, truth, seed, recall=None):
    """The rows in the order of reading: until firth says stop, or else until enough are found."""
    order = start_of(truth, seed)
    while recall or truth[order].sum() < RECALL * truth.sum():
        is_read = np.isin(np.arange(len(truth)), order)
        found = finder.next(truth & is_read, is_read, ROUND, recall)
        if found.may_stop:
            break
        order += found.places
    return order


def reading(data, scratch, arguments):
    rows = []
    for name in SETS:
        whole = records(unpacked(data, f"screening/{name}.jsonl", scratch))
        for part, documents in ("all", whole), ("odd ids", [d for d in whole if int(d["id"]) % 2]):
            path, truth, finder = scratch / "set.jsonl", marks(documents), finder_of(documents)
            path.write_text("".join(json.dumps(each) + "\n" for each in documents))
            own = [share_read(search(finder, truth, seed), truth) for seed in range(STARTS)]
            call = f"import screening; screening.asreview_shares({str(path)!r})"
            code = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); {call}"
            peer = json.loads(measure([arguments.asreview, "-c", code]).output)
            rows.append([name, part, np.mean(own), np.mean(peer)])
    rows += [["mean", rows[at][1], *np.mean([r[2:] for r in rows[at::2]], axis=0)] for at in (0, 1)]
    table(
        ["set", "rows", "firth", "ASReview"], [[*r[:2], *(f"{x:.3f}" for x in r[2:])] for r in rows]
    )


def stopping(data, scratch, _):
    rows = []
    for name in SETS:
        documents = records(unpacked(data, f"screening/{name}.jsonl", scratch))
        truth, finder = marks(documents), finder_of(documents)
        orders = [search(finder, truth, seed, RECALL) for seed in range(STARTS)]
        rows.append(
            summary(name, [(len(o) / len(truth), truth[o].sum() / truth.sum()) for o in orders])
        )
    table(COLUMNS, rows)


def earliest_stop(finder, truth):
    """The shares read and found by a reader who has read no more than the test needs."""
    from firth.tagging.screening.stopping import gap_needed

    texts = finder._of_texts(truth)
    order = finder._replay.order(texts)
    after = [0, *(np.flatnonzero(texts[order]) + 1), math.inf]
    for found, (place, later) in enumerate(pairwise(after)):
        if (end := place + gap_needed(found, len(order) - place, RECALL)) < later:
            break
    return end / len(order), found / texts.sum()


def drawn(documents, seed, blanked):
    """Four fifths of them. A word that all have gives them other hashes, and so another search."""
    random = np.random.default_rng(seed)
    for each in documents:
        if random.random() < 0.8:
            text = each["text"] * (random.random() >= blanked)
            yield each | {"text": f"{text} draw{seed}"}


def draws(data, scratch, _):
    rows = []
    for name, (blanked, count) in product(SETS, [(0, DRAWS), (1 / 3, DRAWS // 5)]):
        documents = records(unpacked(data, f"screening/{name}.jsonl", scratch))
        parts = (list(drawn(documents, seed, blanked)) for seed in range(count))
        stops = [earliest_stop(finder_of(part), marks(part)) for part in parts]
        rows.append(summary(name + ", a third without abstracts" * bool(blanked), stops))
    for name in "tagging/banking-test", "tagging/arxiv-test", "themes/stackoverflow":
        documents = records(unpacked(data, f"{name}.jsonl", scratch))
        tags = Counter(tag for each in documents for tag in each["tags"]).most_common(MOST_TAGS)
        finder = finder_of(documents)
        rows.append(summary(name, [earliest_stop(finder, marks(documents, t)) for t, _ in tags]))
    table(COLUMNS, rows)


def summary(name, stops):
    read, recall = np.array(stops).T
    figures = (f"{x:.3f}" for x in (recall.min(), recall.mean(), read.mean()))
    return [name, len(stops), (recall >= RECALL).sum(), *figures]


PARTS = {"reading": reading, "stopping": stopping, "draws": draws}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--asreview", default=sys.executable)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            PARTS[name](arguments.data, Path(folder), arguments)


if __name__ == "__main__":
    main()
