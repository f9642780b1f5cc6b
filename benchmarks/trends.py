"""Whether `vectors trend` finds planted changes and nothing else, and whether its intervals hold.

python benchmarks/trends.py DATA [--sets arxiv mathse] [--only planted intervals] [--seed N]
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import firth
from firth.arrays.dense import unit_rows
from firth.vectors.comparison.options import TrendOptions
from firth.vectors.comparison.study import Study, resources_for
from firth.vectors.comparison.study.contexts import FEWEST_BLOCKS
from firth.vectors.comparison.study.frequencies import share_intervals
from harness import table, unpacked

GROUPS, DOCUMENTS = 6, 9_000
BANDS = range(200, 600), range(600, 3000)  # the counts of the words that are changed, before that
# In each group, the share of the documents that keep the word.
RISE, FROM_ZERO = np.geomspace(0.2, 1, GROUPS), np.array([0, 0, 0, 1 / 3, 2 / 3, 1])
KEPT = [RISE] * 3 + [RISE[::-1]] * 2 + [FROM_ZERO] * 3 + [FROM_ZERO[::-1]] * 2
SWAPPED = np.linspace(0, 1, GROUPS)  # in this share of them, two words trade places
LICENCE = "This work is licensed under a Creative Commons Attribution licence, so share it freely."
# Not a LaTeX command: with another name it would be a new word, and not a new use of an old one.
WORD = re.compile(r"(?<!\\)\b[a-z]{4,}\b", re.IGNORECASE)


def drawn(data, name, scratch, random):
    """Documents of the train split, dealt out to the years at random."""
    lines = unpacked(data, f"tagging/{name}-train.jsonl", scratch).read_bytes().splitlines()
    rows = (json.loads(lines[at]) for at in random.permutation(len(lines))[:DOCUMENTS])
    return [
        {"text": f"{row['title']}\n{row['text']}", "year": 2001 + at % GROUPS}
        for at, row in enumerate(rows)
    ]


def with_changes(rows, band, random):
    """The rows, and the words whose frequency and whose use were changed."""
    counts = Counter(word.lower() for row in rows for word in WORD.findall(row["text"]))
    words = random.permutation(sorted(word for word, n in counts.items() if n in band)).tolist()
    thinned, swapped = words[:10], sorted(words[10:20], key=counts.get)

    def changed(row):
        group = row["year"] - 2001
        gone = (
            word for word, own in zip(thinned, KEPT, strict=True) if random.random() > own[group]
        )
        new = dict.fromkeys(gone, "")
        for one, other in zip(swapped[::2], swapped[1::2], strict=True):
            new |= {one: other, other: one} if random.random() < SWAPPED[group] else {}
        return row | {"text": WORD.sub(lambda word: new.get(word[0].lower(), word[0]), row["text"])}

    return list(map(changed, rows)), thinned, swapped


def with_repeats(rows, random):
    """One year has each document three times, one has 20 documents 30 times with a word added, and
    two have a licence line on 30% and on 3% of theirs."""
    shares = {2005: 0.03, 2006: 0.3}
    rows = [
        row | {"text": f"{row['text']} {LICENCE}"}
        if random.random() < shares.get(row["year"], 0)
        else row
        for row in rows
    ]
    rows += [row for row in rows if row["year"] == 2002] * 2
    often = [row for row in rows if row["year"] == 2003][:20]
    rows += [row | {"text": f"{row['text']} v{n}"} for row in often for n in range(30)]
    return [rows[at] for at in random.permutation(len(rows))]


def planted(rows, random, threads):
    figures, kinds = [], ["rose" if own[-1] > own[0] else "fell" for own in KEPT]
    for band in BANDS:
        changed, thinned, swapped = with_changes(rows, band, random)
        changes = firth.vectors.trend(changed, by="year", threads=threads).changes
        listed = {(each.word, each.kind) for each in changes}
        is_found = np.array([each in listed for each in zip(thinned, kinds, strict=True)])
        use = listed & {(word, "shifted") for word in swapped}
        others = {word for word, _ in listed} - {*thinned, *swapped}
        figures += [f"{is_found[5:].sum()}, {is_found[:5].sum()}, {len(use)}, {len(others)}"]
    return figures + [
        sum(firth.vectors.trend(own, by="year", threads=threads).standing_out)
        for own in (rows, with_repeats(rows, random))
    ]


def intervals(rows, random, threads):
    """A sixth's frequency should cover that of the other five, and its cosines the next one's."""
    options, frame = TrendOptions(by="year", threads=threads), pl.DataFrame(rows)
    years = frame.with_columns(id=pl.lit(""), title=pl.lit("")).partition_by("year")
    rates, cosines = [], []
    with resources_for(years, options) as resources:
        study = Study("the sample", years, True, [], options, resources)
        counts, tokens = study.blocks.places.lengths, study.texts.tokens
        for word in random.permutation(np.flatnonzero(counts >= 30))[:300]:
            uses = study.uses(word)
            lows, highs = share_intervals(study.blocks, uses.cells, tokens)
            for group, own in enumerate(np.eye(GROUPS, dtype=bool)):
                share = uses.counts[~own].sum() / tokens[~own].sum()
                rates.append(lows[group] <= share <= highs[group])
                here, there = (
                    uses.contexts[uses.groups == at % GROUPS] for at in (group, group + 1)
                )
                if min(len(here), len(there)) >= FEWEST_BLOCKS:
                    near, _, low, high = study.space.with_intervals(word, here, own, 0)
                    use = there.mean(axis=0, keepdims=True) @ study.space.map
                    [true] = unit_rows(use) @ study.space.vectors[near].T
                    cosines += zip((low <= true) & (true <= high), high - low, strict=True)
    return [f"{each:.3f}" for each in (np.mean(rates), *np.mean(cosines, axis=0))]


FOUND = "from or to zero (of 5), fivefold (of 5), use (of 10), other words"
PARTS = {
    "planted": (
        planted,
        [
            *(f"from {band.start}: {FOUND}" for band in BANDS),
            "false: none planted",
            "false: repeats",
        ],
    ),
    "intervals": (intervals, ["frequencies covered", "cosines covered", "their width"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["arxiv", "mathse", "tibsid"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=1, help="The method was worked out with 0.")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part, headers in map(PARTS.get, arguments.only):
            found = []
            for name in arguments.sets:
                random = np.random.default_rng(arguments.seed)
                rows = drawn(arguments.data, name, Path(scratch), random)
                found.append([name, *part(rows, random, arguments.threads)])
            table(["", *headers], found)


if __name__ == "__main__":
    main()
