"""What each step of `blend` earns at three sizes of corpus, and whether its spelling misleads.

python benchmarks/blend.py DATA [--only neighbours 2 17 63] [--keep FOLDER]
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import firth
from firth.arrays.dense import unit_rows
from firth.runtime.parallel import Pool
from firth.vectors.training import blend, negative_sampling, spelling
from harness import measure, table, unpacked
from vectors import GENSIM, first_lines, part_of

ABSTRACTS, NEAREST, ARTICLES_IN_2M = 8_000, 10, 800
NEGATIONS = {"un-, non-, in-": ("un{}", "non{}", "in{}"), "-less": ("{}less",)}
SETS = "questions-words.txt", "wordsim353.tsv", "simlex999.txt", "rare-words.tsv"


def texts(data, name, scratch):
    with unpacked(data, f"tagging/{name}.jsonl", scratch).open(encoding="utf-8") as file:
        return [f"{each['title']}. {each['text']}" for each in map(json.loads, file)]


def negated(vectors, forms):
    """In how many pairs the negated word is among the plain one's nearest, and of how many."""
    pairs = [(word, form.format(word)) for word in vectors if len(word) > 4 for form in forms]
    pairs = [pair for pair in pairs if pair[1] in vectors]
    lists = vectors.similar_many([[word] for word, _ in pairs], NEAREST)
    found = sum(other in dict(near) for (_, other), near in zip(pairs, lists, strict=True))
    return f"{found} of {len(pairs)}"


def repeats(vectors, words, fold):
    """How many places go to a word that has the Porter stem of an earlier neighbour."""
    from gensim.parsing.porter import PorterStemmer

    lists, stem = (
        vectors.similar_many([[w] for w in words], NEAREST, fold=fold),
        PorterStemmer().stem,
    )
    return f"{np.mean([NEAREST - len({stem(word) for word, _ in near}) for near in lists]):.1f}"


def neighbours(data, scratch):
    """The last of arxiv's train split. The spelling step was tuned on the first."""
    text, peer, tokenizer = scratch / "abstracts.txt", scratch / "skip-gram.bin", firth.Tokenizer()
    lines = map(tokenizer.words, texts(data, "arxiv-train", scratch)[-ABSTRACTS:])
    text.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    if not peer.exists():
        measure([sys.executable, "-c", GENSIM, text, peer, "skip-gram", 100, 2, 1])
    trained = {
        "firth": firth.Vectors.train(text),
        "firth, --letters 0": firth.Vectors.train(text, letters=0),
        "gensim skip-gram": firth.Vectors.load(peer),
    }
    words = trained["firth"].words[100:3000]
    rows = [
        [
            name,
            *(negated(vectors, forms) for forms in NEGATIONS.values()),
            *(repeats(vectors, words, fold) for fold in (False, True)),
        ]
        for name, vectors in trained.items()
    ]
    table(["", *NEGATIONS, "repeats", "repeats, folded"], rows)


def corpus(data, millions, scratch):
    """The start of enwiki-17m, all of it, or that and three of the tagging sets."""
    whole, text = unpacked(data, "vectors/enwiki-17m.txt", scratch), scratch / f"{millions}.txt"
    if millions != "63":
        return first_lines(whole, ARTICLES_IN_2M if millions == "2" else None, text)
    with shutil.copy(whole, text).open("a", encoding="utf-8") as file:
        for name in ("arxiv", "mathse", "tibsid"):
            for split in ("train", "test"):
                lines = texts(data, f"{name}-{split}", scratch)
                file.writelines(" ".join(line.split()) + "\n" for line in lines)
    return text


def stages(data, millions, scratch):
    """All that `blend` joins, from one training. Negative sampling is also run half as long."""
    path, fit, kept = scratch / f"{millions}.npz", negative_sampling.fit, {}

    def twice(marginals, start, draws, *rest):
        kept["halved"] = fit(marginals, start, draws // 2, *rest)
        return fit(marginals, start, draws, *rest)

    if not path.exists():
        with (
            patch.object(negative_sampling, "fit", twice),
            patch.object(blend, "joined", wraps=blend.joined) as joined,
        ):
            vectors = firth.Vectors.train(corpus(data, millions, scratch), letters=0)
        names = "refitted", "by_glove", "svd", "evidence", "small"
        kept |= zip(names, joined.call_args.args, strict=False)
        np.savez(path, words="\n".join(vectors.words), counts=vectors.counts, **kept)
    return dict(np.load(path))


def steps(data, millions, scratch):
    """The tuning half of each test set is scored, since these figures choose the defaults."""
    usual, rows = stages(data, millions, scratch), []
    words, sets = (
        str(usual["words"]).split("\n"),
        [part_of(data / "vectors" / name, 0, 2, scratch) for name in SETS],
    )
    usual |= {"glove": blend.GLOVE_WEIGHT}
    usual |= {"forms": spelling.FORMS_WEIGHT, "beginnings": spelling.BEGINNINGS_WEIGHT}
    changes = {
        "the defaults": {},
        "no negative sampling": {"refitted": usual["svd"]},
        "half as many pairs drawn": {"refitted": usual["halved"]},
        "no GloVe": {"glove": 0},
        "joined as for the other size of corpus": {"small": 1 - usual["small"]},
        "rare words choose the axes as much as common ones": {"evidence": np.ones(len(words))},
        "nothing learned from a word's forms": {"forms": 0},
        "nothing learned from words that begin alike": {"beginnings": 0},
    }
    for name, change in changes.items():
        s = usual | change
        with (
            Pool(1) as pool,
            patch.multiple(blend, GLOVE_WEIGHT=s["glove"]),
            patch.multiple(spelling, FORMS_WEIGHT=s["forms"], BEGINNINGS_WEIGHT=s["beginnings"]),
        ):
            matrix = blend.joined(
                s["refitted"], s["by_glove"], s["svd"], s["evidence"], float(s["small"]), pool
            )
            vectors = firth.Vectors(
                words, spelling.with_spelling(words, unit_rows(matrix), s["counts"], 1)
            )
        analogies = vectors.evaluate_analogies(sets[0])
        figures = [analogies.accuracy]
        figures += (
            vectors.evaluate_pairs(path, guess=path == sets[-1]).spearman for path in sets[1:]
        )
        meaning = [each for each in analogies.sections if not each.name.startswith("gram")]
        figures.append(sum(s.correct for s in meaning) / sum(s.answered for s in meaning))
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    table([f"{millions} million tokens", *SETS, "analogies of meaning"], rows)


def main():
    parts = ["neighbours", "2", "17", "63"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, help="keep the trainings here, for later runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = arguments.keep or Path(name)
        scratch.mkdir(exist_ok=True)
        for part in arguments.only:
            if part == "neighbours":
                neighbours(arguments.data, scratch)
            else:
                steps(arguments.data, part, scratch)


if __name__ == "__main__":
    main()
