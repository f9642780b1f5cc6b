"""The sets of the tagging benchmarks as JSON Lines, and the one scorer that judges every tool."""

import json
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from harness import firth, measure, unpacked

SETS = ("cooking", "arxiv", "mathse32", "mathse")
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


def accuracy(test, suggested) -> tuple[float, float, float]:
    """Precision@1, hit@3 and recall@5 of the first lists of `suggested`."""
    rows = [
        (bool(true & {*best[:1]}), bool(true & {*best[:3]}), len(true & {*best[:5]}) / len(true))
        for true, best in zip(_truths(test), suggested, strict=False)
    ]
    return tuple(sum(column) / len(rows) for column in zip(*rows, strict=True))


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
    """A firth model's precision@1, hit@3, recall@5 and calibration error, as cells of a table."""
    output = Path(scratch, "suggested.jsonl")
    measure(firth("tags", "suggest", model, "--input", test, "--json"), stdout=output)
    tags, scores = suggestions(output)
    figures = *accuracy(test, tags), calibration_error(test, tags, scores)
    return [f"{figure:.3f}" for figure in figures]
