"""Word vectors beside gensim's, from text file to saved vectors, and the time to load them.

python benchmarks/vectors.py DATA [--methods blend svd glove] [--peers skip-gram cbow fasttext]
"""

import argparse
import json
import re
import sys
import tempfile
from itertools import islice
from pathlib import Path

from harness import firth, measure, table, unpacked

# The words of any further files get vectors too, which only FastText can give.
GENSIM = """
import sys
from gensim.models import FastText, Word2Vec
corpus, output, peer, dim, threads, seed, *files = sys.argv[1:]
kind = FastText if peer == "fasttext" else Word2Vec
vectors = kind(corpus_file=corpus, sg=int(peer != "cbow"), vector_size=int(dim), epochs=5,
               min_count=5, workers=int(threads), seed=int(seed)).wv
if peer == "fasttext":
    more = {word for file in files for line in open(file) for word in line.lower().split()[:2]}
    vectors = vectors.vectors_for_all([*vectors.index_to_key, *sorted(more)])
vectors.save_word2vec_format(output, binary=True)
"""
LOADERS = {
    "firth": "from firth import Vectors; load = Vectors.load",
    "gensim": "from gensim.models import KeyedVectors; load = KeyedVectors.load_word2vec_format",
}
TIMED_LOAD = (
    "; import sys, time; start = time.perf_counter(); load(sys.argv[1])"
    "; print(time.perf_counter() - start)"
)
RARE_WORDS = "vectors/rare-words.tsv"
# Defaults were chosen on each set's first, third, fifth ... item, so the others are held out.
PARTS = {"whole": (0, 1), "tuning half": (0, 2), "held-out half": (1, 2)}


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds vectors/")
    parser.add_argument("--corpus", type=Path, help="plain text, in place of enwiki-17m")
    parser.add_argument("--lines", type=int, help="train on the first lines only")
    parser.add_argument("--methods", nargs="*", default=["blend", "svd", "glove"])
    parser.add_argument("--peers", nargs="*", default=["skip-gram", "cbow", "fasttext"])
    parser.add_argument("--pairs", nargs="*", type=Path, default=[], help="more sets of pairs")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    return parser.parse_args()


def first_lines(source, count, target):
    with source.open("rb") as whole, target.open("wb") as part:
        part.writelines(islice(whole, count))
    return target


def part_of(source, first, step, scratch):
    """Every `step`-th item of a test set, with its headings and comments."""
    target, items = scratch / f"{first}-{step}-{source.name}", 0
    with source.open("rb") as whole, target.open("wb") as part:
        for line in whole:
            is_item = not line.startswith((b":", b"#"))
            if not is_item or items % step == first:
                part.write(line)
            items += is_item
    return target


def scores(vectors, analogies, rare_words, pairs):
    """Rare Words is scored whole, with guesses for the words that have no vector."""

    def evaluated(*flags):
        return json.loads(measure(firth("vectors", "evaluate", vectors, *flags, "--json")).output)

    flags = [part for path in pairs for part in ("--pairs", path)]
    result, rare = (
        evaluated("--analogies", analogies, *flags),
        evaluated("--pairs", rare_words, "--guess"),
    )
    # The sixth section of grammar is about nationalities.
    sections = [
        each for each in result["analogies"]["sections"] if re.match("gram[^6]", each["name"])
    ]
    inflection = sum(each["correct"] for each in sections) / sum(
        each["answered"] for each in sections
    )
    spearman = (f"{each['spearman']:.3f}" for each in rare["pairs"] + result["pairs"])
    return [f"{inflection:.1%}", f"{result['analogies']['accuracy']:.1%}", *spearman]


def trained(args, corpus, scratch):
    """Yield each trainer's name, vectors and run."""
    sample = first_lines(corpus, 100, scratch / "sample.txt")
    for method in args.methods:
        output = scratch / f"{method}.firth"
        flags = "-o", output, "--method", method, "--dim", args.dim, "--threads", args.threads
        measure(firth("vectors", "train", sample, "--min-count", 1, *flags))  # compiles the kernels
        yield f"firth {method}", output, measure(firth("vectors", "train", corpus, *flags))
    for peer in args.peers:
        output, settings = scratch / f"{peer}.bin", [peer, args.dim, args.threads, 1]
        command = [sys.executable, "-c", GENSIM, corpus, output, *settings, args.data / RARE_WORDS]
        yield f"gensim {peer}", output, measure(command)


def loading(vectors, scratch):
    text = scratch / "vectors.txt"
    measure(firth("vectors", "export", vectors, "-o", text, "--format", "word2vec"))
    with text.open("rb") as file:
        shape = " × ".join(f"{int(size):,}" for size in file.readline().split())
    rows = []
    for name, loader in LOADERS.items():
        run = measure([sys.executable, "-c", loader + TIMED_LOAD, text])
        rows.append([name, f"{float(run.output):.2f}", f"{run.seconds:.2f}", f"{run.peak_mb:.0f}"])
    table([f"loading {shape} as text", "the call, s", "the process, s", "peak MB"], rows)


def main():
    args = options()
    folder = args.data / "vectors"
    sets = [folder / name for name in ("questions-words.txt", "wordsim353.tsv", "simlex999.txt")]
    sets = [sets[0], args.data / RARE_WORDS, *sets[1:], *args.pairs]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        corpus = args.corpus or unpacked(args.data, "vectors/enwiki-17m.txt", scratch)
        if args.lines:
            corpus = first_lines(corpus, args.lines, scratch / "first-lines.txt")
        runs = list(trained(args, corpus, scratch))
        rows = [[name, f"{run.seconds:.1f}", f"{run.peak_mb:.0f}"] for name, _, run in runs]
        table(["trainer", "seconds", "peak MB"], rows)
        for part, (first, step) in PARTS.items():
            analogies, rare, *pairs = (part_of(path, first, step, scratch) for path in sets)
            rows = [[name, *scores(vectors, analogies, rare, pairs)] for name, vectors, _ in runs]
            table([part, "inflection", *(path.stem for path in sets)], rows)
        loading(runs[0][1], scratch)


if __name__ == "__main__":
    main()
