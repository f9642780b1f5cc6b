"""Invented sheets to review, and ways to look at a review."""

import csv
import random
from pathlib import Path

from firth.corpus.decisions import DecisionLog
from web.served import wait_for

TOPICS = {
    "baking": "bread flour yeast dough oven crust",
    "sky": "planet orbit telescope comet galaxy moon",
    "music": "violin cello sonata tempo chord melody",
}


def sheet(size=90, tagged=0, topics=TOPICS):
    """The topics take turns, and the first rows have theirs as a tag."""
    draw, names = random.Random(0), list(topics)
    return [
        {
            "id": f"t{at}",
            "text": " ".join(draw.choices([*topics[topic].split(), "the", "question"], k=9)),
            "shop": ["North", "South"][at % 2],
            "day": f"2024-{1 + at % 4:02}-15",
            "tag": topic * (at < tagged),
        }
        for at in range(size)
        for topic in [names[at % len(names)]]
    ]


def topic_of(id):
    return list(TOPICS)[int(id[1:]) % len(TOPICS)]


def write_sheet(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def standing(path="firth-work/in/decisions.sqlite"):
    found = DecisionLog(path).standing()
    return {each.id: list(each.tags) if each.action == "tag" else None for each in found.values()}


def post(client, path, **body):
    reply = client.post(
        path, json={"stamp": client.get("status").json()["stamp"], "tab": "a"} | body
    )
    assert reply.status_code == 200, reply.text
    return reply.json()


def next_card(client, **asked):
    cards = []
    wait_for(lambda: cards.append(post(client, "next", **asked)["card"]) or cards[-1])
    return cards[-1]


def decide(client, row, tags, **more):
    """As a tab that has just got the row."""
    seen = client.get("status").json()["seen"]
    return post(client, "decide", **{"row": row, "seen": seen, "tags": tags, "queue": None} | more)


def learned(client):
    """The status, once the learner has nothing left to do."""
    wait_for(lambda: not client.get("status").json()["is_learning"])
    return client.get("status").json()


def shown_id(page):
    page.wait_for_selector("#document")
    return page.inner_text("#document-id").split()[1]
