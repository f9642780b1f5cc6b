"""Whether `tags discover --known` finds the labels that were left out of training, and no more."""

import argparse
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import firth
import tagging_sets as sets
from few_examples import ENCODER
from harness import table

LEFT_OUT, DRAWS = 8, range(5)


def figures(train, test, left_out, encoder):
    """The left-out labels that are the majority of a theme; the themes; and the mistaken ones."""
    kept = [each for each in train if each["tags"][0] not in left_out]
    known = firth.Tagger.train(kept, encoder=encoder)
    texts = [{"id": str(number), "text": each["text"]} for number, each in enumerate(test)]
    themes, found, mistaken = firth.Tagger.discover(texts, known=known).themes, set(), 0
    for theme in themes:
        labels = Counter(test[int(id)]["tags"][0] for id in theme.ids)
        found |= {label for label in left_out if 2 * labels[label] > theme.size}
        mistaken += 2 * sum(labels[label] for label in left_out) <= theme.size
    return len(found), len(themes), mistaken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    warnings.simplefilter("ignore", firth.FirthWarning)
    with tempfile.TemporaryDirectory() as folder:
        train, test = (list(sets.documents(path)) for path in sets.splits(data, "banking", folder))
    labels, rows = sorted({each["tags"][0] for each in train}), []
    for encoder in (None, ENCODER):
        draws = [figures(train, test, Random(n).sample(labels, LEFT_OUT), encoder) for n in DRAWS]
        cells = [", ".join(map(str, column)) for column in zip(*draws, strict=True)]
        rows.append([encoder or "default", *cells, figures(train, test, [], encoder)[1]])
    table(["", "labels found", "themes", "mostly of known labels", "with none left out"], rows)


if __name__ == "__main__":
    main()
