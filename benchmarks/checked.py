"""Whether the bound of `tags apply --checked` holds, on files with topics that training lacked.

A file's rows are in the same order for every sample. So the file is scored once, and each draw
only sets the threshold. The first few draws also go through `apply`, and must agree.
"""

from random import Random
from statistics import mean
from unittest.mock import patch

import numpy as np

import firth
from firth.tagging.checking import accepting
from firth.tagging.checking.proof import prove
from harness import table
from promise import main, without_labels
from tagging_sets import documents

DRAWS, THROUGH_APPLY, CHECKED, ROWS = 1_000, 3, (300, 1_000), 3_000
HEADERS = ["file", "asked", "no sample: accepted, right", "checked", "the bound held", "promised"]
HEADERS += ["none accepted", "accepted", "mean bound", "right"]


def applied(tagger, test, precision, checked, output):
    """How many rows are accepted, their bound, and the share of them with no wrong tag."""
    rows = [{"id": d["id"], "title": d.get("title", ""), "text": d["text"]} for d in test]
    result = tagger.apply(rows, precision=precision, checked=checked, output=output, threads=1)
    marks = [
        {*(row["suggested_tags"] or ["(no tag)"])} <= {*own["tags"]}
        for row, own in zip(documents(output), test, strict=True)
        if row["decision"] == "accept"
    ]
    return (result.accept, result.precision_bound, mean(marks)) if marks else (0, 0, 0)


def replayed(sure, wrong, rows, precision):
    """As `applied`, with these rows checked."""
    drawn = np.isin(np.arange(len(sure)), rows)
    proof = prove(sure[drawn], wrong[drawn], sure[~drawn], len(sure), precision)
    accepted, errors = (int((each[~drawn] >= proof.threshold).sum()) for each in (sure, wrong))
    return (accepted, 1 - proof.missed / accepted, 1 - errors / accepted) if accepted else (0, 0, 0)


def measured(bench, name, train, test, precision=0.95):
    """The checker's answers are simulated by the set's own tags."""
    test = [d | {"id": str(at), "tags": d["tags"] or ["(no tag)"]} for at, d in enumerate(test)]
    tagger, output = firth.Tagger.train(train, threads=1), bench.scratch / "applied.jsonl"
    accepted, _, right = applied(tagger, test, precision, None, output)
    first, rows = [name, f"{precision:.0%}", f"{accepted / len(test):.0%}, {right:.1%}"], []
    with patch.object(accepting, "prove", wraps=prove) as proving:
        applied(tagger, test, precision, test, output)
    sure, wrong = proving.call_args.args[:2]
    for size in CHECKED:
        samples = [Random(draw).sample(range(len(test)), size) for draw in range(DRAWS)]
        draws = [replayed(sure, wrong, own, precision) for own in samples]
        for own, expected in zip(samples[:THROUGH_APPLY], draws, strict=False):
            found = applied(tagger, test, precision, [test[at] for at in own], output)
            assert np.allclose(found, expected), (found, expected)
        counts, bounds, rights = np.array(draws).T
        shares = rights >= bounds, bounds >= precision, counts == 0, counts / (len(test) - size)
        figures = *shares, bounds[counts > 0], rights[counts > 0]
        rows.append([*first, f"{size:,}", *(f"{each.mean():.1%}" for each in figures)])
    table(HEADERS, rows)


def banking(bench):
    train, test = bench.splits("banking")
    measured(bench, "banking, 15 labels unseen", without_labels(train, 15, 0), test)


def banking10(bench):
    train = without_labels(bench.read("tagging/banking10-train.jsonl"), 15, 0)
    measured(bench, "banking10, 15 labels unseen", train, bench.splits("banking")[1], 0.9)


def stackoverflow(bench):
    odd = [each for each in bench.read("themes/stackoverflow.jsonl") if int(each["id"]) % 2]
    Random(0).shuffle(odd)
    train = without_labels(odd[ROWS:], 4, 0)[:600]
    measured(bench, "stackoverflow, 4 tags unseen", train, odd[:ROWS])


def cooking(bench):
    train, test = bench.splits("cooking")
    measured(bench, "cooking, 15% off topic", train, bench.with_off_topic(test, 0), 0.8)


PARTS = {part.__name__: part for part in (banking, banking10, stackoverflow, cooking)}

if __name__ == "__main__":
    main(PARTS, __doc__)
