"""Text made up for the tests: topics that each have their own words."""

import random

import numpy as np

TOPICS = {
    "tea": "tea leaves steep kettle oolong sencha teapot brew".split(),
    "bread": "bread dough knead yeast flour crust oven loaf".split(),
    "stars": "star orbit comet planet nebula telescope galaxy moon".split(),
}
COMMON = "the of and with in".split()


def topic_documents(count=150, seed=0):
    draw = random.Random(seed)
    documents = []
    for number in range(count):
        tag = list(TOPICS)[number % len(TOPICS)]
        words = draw.choices(TOPICS[tag] + COMMON, k=draw.randint(8, 24))
        documents.append({"id": str(number), "text": " ".join(words), "tags": [tag]})
    return documents


def topic_lines(count=150, seed=0):
    return [document["text"] for document in topic_documents(count, seed)]


def zipf_lines(count, words, length=40, seed=0):
    draw = random.Random(seed)
    names, weights = [f"w{rank}" for rank in range(words)], [1 / (r + 1) for r in range(words)]
    tokens = draw.choices(names, weights, k=count * length)
    return [" ".join(tokens[start : start + length]) for start in range(0, len(tokens), length)]


def rare_words(count, length=12):
    """Lines in which each word occurs once. At a window of 1,000, each 4,000 fill a shard."""
    return [" ".join(f"r{n + at}" for at in range(length)) for n in range(0, count, length)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def made_up_stems(count, seed=0):
    draw = random.Random(seed)
    stems = {"".join(draw.choices("bdfghlnprstv", k=5)): None for _ in range(2 * count)}
    return list(stems)[:count]


def inflected_vectors(count=200, dim=100):
    """The words and matrix of a made-up language, in which each stem has five words.

    -ka keeps the meaning, -lo keeps a little of it and -mu none. zu- is used just as -ka is.
    """
    draw, stems = np.random.default_rng(0), made_up_stems(count)
    meanings, words, rows = draw.normal(size=(count, dim)), [], []
    for form, kept in {"{}": 1, "{}ka": 1, "zu{}": 1, "{}lo": 0.25, "{}mu": 0}.items():
        words += map(form.format, stems)
        rows += [
            kept * meanings + 0.2 * draw.normal(size=dim) + 0.8 * draw.normal(size=(count, dim))
        ]
    return words, np.concatenate(rows).astype(np.float32)
