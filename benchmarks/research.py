"""What a researcher asks of vectors: steadiness, comparing corpora, and finding documents.

python benchmarks/research.py DATA [--only steadiness intervals comparing searching]
"""

import argparse
import json
import sys
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import numpy as np

import firth
from harness import firth as command
from harness import measure, table, unpacked
from vectors import GENSIM

ABSTRACTS, NEAREST, SAMPLE = 7_000, 10, 1_000
BANDS = [(5, 9), (10, 29), (30, 99), (100, 999), (1000, 10**9)]
# Words of 500 to 5,000 occurrences. None was used while the method was worked out.
SWAPS = [
    ("island", "poem"),
    ("soldiers", "atoms"),
    ("bishop", "aircraft"),
    ("coffee", "algorithm"),
    ("bridge", "disease"),
]


def abstracts(data, scratch):
    """The first of arxiv's train split. The defaults were tuned on later ones."""
    with unpacked(data, "tagging/arxiv-train.jsonl", scratch).open(encoding="utf-8") as file:
        return list(map(json.loads, islice(file, ABSTRACTS)))


def steadiness(data, scratch):
    tokenizer, text = firth.Tokenizer(), scratch / "abstracts.txt"
    lines = (
        tokenizer.words(f"{each['title']}\n{each['text']}") for each in abstracts(data, scratch)
    )
    text.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    trained = {"firth": [], "gensim skip-gram": []}
    for seed in (1, 2):
        trained["firth"].append(firth.Vectors.train(text, seed=seed, threads=2))
        output = scratch / f"skip-gram-{seed}.bin"
        measure([sys.executable, "-c", GENSIM, text, output, "skip-gram", 100, 2, seed])
        trained["gensim skip-gram"].append(firth.Vectors.load(output))
    own, rows = trained["firth"][0], []
    for name, pair in trained.items():
        rows.append([name])
        for low, high in BANDS:
            words = [
                own.words[at] for at in np.flatnonzero((own.counts >= low) & (own.counts <= high))
            ]
            lists = zip(*(each.similar_many(words, NEAREST) for each in pair), strict=True)
            rows[-1].append(
                f"{np.mean([len(dict(a).keys() & dict(b).keys()) for a, b in lists]):.1f}"
            )
    table(["shared of 10, by count", *(f"from {low:,}" for low, _ in BANDS)], rows)


def comparing(data, scratch):
    lines = unpacked(data, "vectors/enwiki-17m.txt", scratch).read_text().splitlines()
    swap, rows = dict(SWAPS) | {b: a for a, b in SWAPS}, []
    first, second = lines[::2], lines[1::2]
    swapped = [" ".join(swap.get(word, word) for word in line.split()) for line in second]
    (scratch / "first.txt").write_text("\n".join(first))
    for name, other in (("none swapped", second), ("10 swapped", swapped)):
        (scratch / "second.txt").write_text("\n".join(other))
        run = measure(
            command("vectors", "compare", scratch / "first.txt", scratch / "second.txt", "--json")
        )
        listed = [each["word"] for each in json.loads(run.output)]
        found = len(swap.keys() & listed)
        rows.append([name, len(listed), found, f"{run.seconds:.1f}", f"{run.peak_mb:.0f}"])
    table(["every other article", "listed", "of them swapped", "seconds", "peak MB"], rows)


def searching(data, scratch):
    from sklearn.feature_extraction.text import TfidfVectorizer

    documents = abstracts(data, scratch)
    texts, asked = [each["text"] for each in documents], range(0, ABSTRACTS, ABSTRACTS // SAMPLE)
    titles, tags = [documents[at]["title"] for at in asked], [set(d["tags"]) for d in documents]

    def scores(name, by_title, nearest):
        shared = [
            bool(tags[a] & tags[b]) for a, row in zip(asked, nearest, strict=True) for b in row
        ]
        return [name, f"{np.mean(np.equal(by_title, asked)):.3f}", f"{np.mean(shared):.3f}"]

    search = firth.Search([{"id": str(at), "text": text} for at, text in enumerate(texts)])
    by_title = [int(search.find(title, 1)[0].document.id) for title in titles]
    nearest = [[int(hit.document.id) for hit in search.like(at, NEAREST)] for at in asked]
    rows = [scores("firth", by_title, nearest)]
    for name, sublinear in (("TF-IDF", False), ("TF-IDF, sublinear", True)):
        matrix = (vectoriser := TfidfVectorizer(sublinear_tf=sublinear)).fit_transform(texts)
        cosines = (matrix[asked] @ matrix.T).toarray()
        cosines[range(len(asked)), asked] = -1
        by_title = (vectoriser.transform(titles) @ matrix.T).toarray().argmax(axis=1)
        rows.append(scores(name, by_title, np.argsort(-cosines)[:, :NEAREST]))
    table(["", "a title finds its abstract", "the 10 nearest share a category"], rows)


def intervals(data, scratch):
    """Do the intervals of the ten nearest hold their cosines in three other samples?"""
    rows = []
    for name, size in (("arxiv", 1_000), ("arxiv", 7_000), ("tibsid", 1_000)):
        with unpacked(data, f"tagging/{name}-train.jsonl", scratch).open(encoding="utf-8") as file:
            texts = [f"{each['title']}\n{each['text']}" for each in map(json.loads, file)]
        random = np.random.default_rng(1)
        samples = random.permutation(len(texts))[: 4 * size].reshape(4, size)
        first, *others = ([texts[at] for at in sample] for sample in samples)
        own = firth.Vectors.train(first, bootstrap=20)
        asked = {}
        for low, high in BANDS:
            band = np.flatnonzero((own.counts >= low) & (own.counts <= high))
            for word in (own.words[at] for at in random.permutation(band)[:30]):
                with warnings.catch_warnings(action="ignore", category=firth.FirthWarning):
                    asked[word] = own.similar_intervals(word, NEAREST)
        listed, low, high, again = np.transpose(
            [
                (each.cosine, each.low, each.high, fresh.cosines([word], [each.word]).item())
                for fresh in map(firth.Vectors.train, others)
                for word, found in asked.items()
                for each in found
                if word in fresh and each.word in fresh
            ]
        )
        # How much each interval would have to be stretched, about its middle, to hold its cosine.
        stretch = np.abs(again - (low + high) / 2) / ((high - low) / 2)
        figures = (stretch <= 1).mean(), (high - low).mean(), np.quantile(stretch, 0.95)
        rows.append(
            [f"{name}, {size:,}", *(f"{x:.2f}" for x in (*figures, (listed - again).mean()))]
        )
    table(["", "covered", "width", "times that 95% needs", "cosines are higher by"], rows)


PARTS = {part.__name__: part for part in (comparing, steadiness, intervals, searching)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            PARTS[name](arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
