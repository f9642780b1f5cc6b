"""The sets of the tagging benchmarks as JSON Lines, and the one scorer that judges every tool."""

import json
import math
from collections import Counter
from itertools import compress, cycle, islice
from pathlib import Path
from random import Random

from harness import firth, measure, unpacked

SETS = ("cooking", "arxiv", "mathse32", "mathse", "tibsid")
FIGURES = ("precision@1", "hit@3", "recall@5", "nDCG@5")
LABEL = "__label__"


def documents(path):
    with Path(path).open("rb") as lines:
        yield from map(json.loads, lines)


def write(path, records) -> Path:
    with Path(path).open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(record) + "\n" for record in records)
    return Path(path)


def splits(data, name, scratch) -> tuple[Path, Path]:
    """The train and test files of a set."""
    parts = ("train", "test")
    if name == "cooking":
        files = [unpacked(data, f"tagging/cooking-{part}.txt", scratch) for part in parts]
        records = map(_from_fasttext, files)
    elif name == "mathse32":
        files = splits(data, "mathse", scratch)
        counts = Counter(tag for document in documents(files[0]) for tag in document["tags"])
        kept = set(sorted(counts, key=lambda tag: (-counts[tag], tag))[:32])
        records = (_with_tags(file, kept) for file in files)
    else:
        train, test = (unpacked(data, f"tagging/{name}-{part}.jsonl", scratch) for part in parts)
        return train, test
    train, test = (write(Path(scratch, f"{name}-{part}.jsonl"), next(records)) for part in parts)
    return train, test


def label_options(data, name, scratch) -> list:
    """The options that give firth the names of a set's tags."""
    if name != "tibsid":
        return []
    return ["--labels", unpacked(data, "tagging/tibsid-subjects.tsv", scratch)]


def _from_fasttext(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        words = line.split()
        yield {
            "text": " ".join(word for word in words if not word.startswith(LABEL)),
            "tags": [word.removeprefix(LABEL) for word in words if word.startswith(LABEL)],
        }


def _with_tags(path, kept):
    for document in documents(path):
        if tags := [tag for tag in document["tags"] if tag in kept]:
            yield {**document, "tags": tags}


def repeated(test, size, path) -> Path:
    """A file of `size` documents that starts with all those of `test`."""
    held = list(documents(test))
    return write(path, islice(cycle(held), max(size, len(held))))


def sample(test, size, path) -> Path:
    """At most `size` documents, drawn with a fixed seed."""
    count = sum(1 for _ in documents(test))
    drawn = set(Random(0).sample(range(count), min(size, count)))
    return write(path, (document for at, document in enumerate(documents(test)) if at in drawn))


def joined(test, path) -> Path:
    """The same documents with the title and the text as one string."""
    return write(
        path,
        (
            {"text": f"{document.get('title', '')} {document['text']}", "tags": document["tags"]}
            for document in documents(test)
        ),
    )


def suggestions(path) -> tuple[list, list]:
    """The tags and the scores in a file that `firth tags suggest --json` wrote."""
    lines = [line["suggestions"] for line in documents(path)]
    tags, scores = ([[one[key] for one in line] for line in lines] for key in ("tag", "score"))
    return tags, scores


def accuracy(test, suggested) -> tuple[float, ...]:
    """The `FIGURES` of the first lists of `suggested`."""
    rows = [_figures(true, best) for true, best in zip(_truths(test), suggested, strict=False)]
    return tuple(sum(column) / len(rows) for column in zip(*rows, strict=True))


def _figures(true, best):
    right = [tag in true for tag in best[:5]]
    gains = [1 / math.log2(rank + 2) for rank in range(5)]
    ndcg = sum(compress(gains, right)) / sum(gains[: len(true)])
    return any(right[:1]), any(right[:3]), sum(right) / len(true), ndcg


def calibration_error(test, suggested, scores) -> float:
    """The expected calibration error of the suggestions' scores, in 10 equal bins."""
    gaps, count = [0.0] * 10, 0
    for true, tags, chances in zip(_truths(test), suggested, scores, strict=False):
        for tag, chance in zip(tags, chances, strict=True):
            gaps[min(int(chance * 10), 9)] += chance - (tag in true)
            count += 1
    return sum(map(abs, gaps)) / count


def _truths(test):
    return (set(document["tags"]) for document in documents(test))


def judged(model, test, scratch) -> list[str]:
    """A firth model's `FIGURES` and calibration error, as cells of a table."""
    output = Path(scratch, "suggested.jsonl")
    measure(firth("tags", "suggest", model, "--input", test, "--json"), stdout=output)
    tags, scores = suggestions(output)
    figures = *accuracy(test, tags), calibration_error(test, tags, scores)
    return [f"{figure:.3f}" for figure in figures]
