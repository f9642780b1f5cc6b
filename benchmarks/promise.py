"""Whether `tags apply` keeps its promise: with new topics, rare tags, and week after week."""

import argparse
import tempfile
import warnings
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple

import numpy as np

import firth
import tagging_sets as sets
from few_examples import DRAWS, ENCODER
from firth.corpus.decisions import Decision, DecisionLog
from harness import table, unpacked

OFF_TOPIC, WEEKS, NO_TAG_DECISIONS = 0.15, 10, 200
HEADERS = ["accepted", "right", "of the best threshold's rows", "unfamiliar", "promised"]


class Outcome(NamedTuple):
    rows: list
    """The documents, with the columns that `apply` adds."""
    result: dict
    notes: list

    @property
    def accepted(self):
        return [row for row in self.rows if row["decision"] == "accept"]

    @property
    def marks(self):
        """Whether each accepted answer is right. An empty one says that no tag fits."""
        return [
            is_right
            for row in self.accepted
            for is_right in [tag in row["tags"] for tag in row["suggested_tags"]]
            or [not row["tags"]]
        ]


class Bench:
    def __init__(self, data, scratch):
        self.data, self.scratch = data, scratch
        self.off_topic = [
            {"text": each["text"], "tags": []} for each in self.read("themes/stackoverflow.jsonl")
        ]

    def read(self, name):
        return list(sets.documents(unpacked(self.data, name, self.scratch)))

    def splits(self, name):
        return [list(sets.documents(path)) for path in sets.splits(self.data, name, self.scratch)]

    def with_off_topic(self, test, draw):
        odd = self.off_topic[1::2]  # the even ones served for tuning
        return test + Random(draw).sample(odd, round(len(test) * OFF_TOPIC / (1 - OFF_TOPIC)))

    def applied(self, tagger, test, precision=0.95):
        output = self.scratch / "applied.jsonl"
        texts = [{"title": each.get("title", ""), "text": each["text"]} for each in test]
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            result = tagger.apply(texts, precision=precision, output=output)
        rows = [row | own for row, own in zip(sets.documents(output), test, strict=True)]
        return Outcome(rows, result.to_json(), notes)

    def figures(self, tagger, test, precision=0.95):
        outcome = self.applied(tagger, test, precision)
        marks, unfamiliar = outcome.marks, outcome.result.get("unfamiliar_share")
        return (
            f"{len(outcome.accepted) / len(test):.1%}",
            f"{mean(marks):.1%}" if marks else "-",
            f"{len(marks) / max(best_threshold(tagger, test, precision), 1):.2f}",
            "-" if unfamiliar is None else f"{unfamiliar:.0%}",
            "yes" if outcome.result["promised"] else "no",
        )


def best_threshold(tagger, test, precision):
    """The most answers that one threshold can accept, knowing the truth.

    It is on the logit, or with one tag a document on the lead over the second if that is better.
    """
    one_each = sum(tagger.tags.values()) == tagger.documents
    texts = [{"title": each.get("title", ""), "text": each["text"]} for each in test]
    logits, leads, right = [], [], []
    for (_, found), own in zip(tagger.suggest_many(texts), test, strict=True):
        for each in found[: 1 if one_each else None]:
            logits.append(each.logit)
            leads.append(each.logit - found[1].logit * one_each)
            right.append(each.tag in own["tags"])
    hits = (np.array(right)[np.argsort(values)[::-1]].cumsum() for values in (logits, leads))
    sizes = np.arange(1, len(right) + 1)
    return max(sizes[each >= precision * sizes].max(initial=0) for each in hits)


def without_labels(train, count, draw):
    gone = Random(draw).sample(sorted({each["tags"][0] for each in train}), count)
    return [each for each in train if each["tags"][0] not in gone]


def by_draw(rows):
    return [", ".join(column) for column in zip(*rows, strict=True)]


def new_topics(bench):
    (train, test), rows = bench.splits("banking"), []
    few = bench.read("tagging/banking10-train.jsonl")
    for name, documents, encoder in (
        ("banking", train, None),
        ("banking, encoder", train, ENCODER),
        ("banking10", few, None),
        ("banking10, encoder", few, ENCODER),
    ):
        found = {}
        for draw in DRAWS:
            for gone in (0, 8, 15):
                kept = without_labels(documents, gone, draw)
                tagger = firth.Tagger.train(kept, encoder=encoder, seed=draw)
                files = {f"{gone} labels left out": test}
                if not gone:
                    files = {"as it is": test, "15% off topic": bench.with_off_topic(test, draw)}
                for file, own in files.items():
                    found.setdefault(file, []).append(bench.figures(tagger, own))
        rows += [[name, file, *by_draw(draws)] for file, draws in found.items()]
    table(["trained on", "file", *HEADERS], rows)


def cooking(bench):
    train, test = bench.splits("cooking")
    taggers = {draw: firth.Tagger.train(train, seed=draw) for draw in DRAWS}
    plain = [bench.figures(tagger, test, 0.8) for tagger in taggers.values()]
    mixed = [bench.figures(t, bench.with_off_topic(test, d), 0.8) for d, t in taggers.items()]
    rows = [["as it is", *by_draw(plain)], ["15% off topic", *by_draw(mixed)]]
    table(["cooking, at 80%", *HEADERS], rows)


def screening(bench):
    """The even ids served for tuning, so the odd ones are also counted alone."""

    def cell(rows):
        wanted = [row for row in rows if row["tags"] == ["include"]]
        lost = sum(r["decision"] == "accept" and r["suggested_tags"] != r["tags"] for r in wanted)
        accepted = mean(row["decision"] == "accept" for row in rows)
        return f"{lost} of {len(wanted)} lost, {accepted:.0%} accepted"

    names, rows = ("depression", "nudging", "software"), []
    for draw in DRAWS:
        files = []
        for name in names:
            documents = bench.read(f"screening/{name}.jsonl")
            Random(draw).shuffle(documents)
            files.append(bench.applied(firth.Tagger.train(documents[::2]), documents[1::2]).rows)
        joined = [row for file in files for row in file]
        odd = [row for row in joined if int(row["id"]) % 2]
        rows.append([draw, *map(cell, [*files, joined, odd])])
    table(["draw", *names, "all three", "their odd ids"], rows)


def decided(path, documents):
    log = DecisionLog(path, create=True)
    log.add(Decision("tag", text=each["text"], tags=tuple(each["tags"])) for each in documents)
    return firth.read([], decisions=path)


def no_tag_fits(bench):
    (train, test), found = bench.splits("banking"), {}
    for draw in DRAWS:
        file, tagger = bench.with_off_topic(test, draw), firth.Tagger.train(train, seed=draw)
        chosen = Random(draw).sample(bench.off_topic[::2], NO_TAG_DECISIONS)
        for name, tags in (("nothing", None), ("no tag fits", []), ("other", ["other"])):
            own, truth = tagger, [each | {"tags": each["tags"] or tags or []} for each in file]
            if tags is not None:
                path = bench.scratch / f"{draw} {name}.sqlite"
                own = tagger.update(decided(path, [each | {"tags": tags} for each in chosen]))
            outcome = bench.applied(own, truth)
            strays = sum(
                row["tags"] in ([], ["other"]) and row["suggested_tags"] != row["tags"]
                for row in outcome.accepted
            )
            share, right = len(outcome.accepted) / len(file), mean(outcome.marks)
            found.setdefault(name, []).append((f"{share:.1%}", f"{right:.1%}", str(strays)))
    headers = ["200 decisions of", "accepted", "right", "off-topic rows accepted wrongly"]
    table(headers, [[name, *by_draw(draws)] for name, draws in found.items()])


def weekly(bench):
    """A tenth of banking is tagged. Each week brings more, and its rows to review get tagged."""
    documents, rows = [each for split in bench.splits("banking") for each in split], []
    for draw in DRAWS:
        Random(draw).shuffle(documents)
        first, *weeks = (documents[at :: WEEKS + 1] for at in range(WEEKS + 1))
        for given_as in ("decisions", "a file"):
            tagger, outcomes = firth.Tagger.train(first), []
            for week in weeks:
                outcomes.append(outcome := bench.applied(tagger, week))
                hard = [
                    {"text": row["text"], "tags": row["tags"]}
                    for row in outcome.rows
                    if row["decision"] == "review"
                ]
                log = bench.scratch / f"week {draw}.sqlite"
                tagger = tagger.update(decided(log, hard) if given_as == "decisions" else hard)
            shares = [len(each.accepted) / len(each.rows) for each in outcomes]
            right = [mean(each.marks) for each in outcomes]
            figures = shares[0], shares[-1], min(right), mean(right)
            warned = sum(bool(each.notes) for each in outcomes)
            rows.append([draw, given_as, *(f"{each:.1%}" for each in figures), warned])
    headers = ["accepted, week 1", "week 10", "right, worst week", "mean", "weeks with a warning"]
    table(["draw", "given as", *headers], rows)


PARTS = {part.__name__: part for part in (new_topics, cooking, screening, no_tag_fits, weekly)}


def main(parts, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", firth.FirthWarning)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.data, Path(folder))
        for name in arguments.only:
            parts[name](bench)


if __name__ == "__main__":
    main(PARTS, __doc__)
