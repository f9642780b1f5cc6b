"""What untagged rows add to a tagger, what they cost, and whether `apply` keeps its promise."""

import time
from random import Random

import firth
from few_examples import DRAWS, ENCODER
from harness import table
from promise import HEADERS, by_draw, main, without_labels

TAGGED, AMONG, BANKING_TAGGED = 2_000, 20_000, 2_500
MODES = {
    "words": {},
    "encoder": {"encoder": ENCODER},
    "distilled": {"encoder": ENCODER, "distil": True},
}


def untagged(documents):
    return [each | {"tags": []} for each in documents]


def measured(bench, documents, test, **options):
    """Precision@1, the CPU time of training, and the file's size."""
    start, path = time.process_time(), bench.scratch / "tagger.firth"
    tagger = firth.Tagger.train(documents, threads=1, **options)
    seconds = time.process_time() - start
    tagger.save(path)
    return tagger.evaluate(test)["precision_at_1"], seconds, path.stat().st_size / 1e6


def compared(bench, name, tagged, others, test, modes):
    rows = []
    for mode in modes:
        if mode != "distilled":
            alone = measured(bench, tagged, test, **MODES[mode])
        both = measured(bench, tagged + untagged(others), test, **MODES[mode])
        sizes = f"{alone[2]:.1f}, {both[2]:.1f}"
        rows.append([mode, f"{alone[0]:.3f}", f"{both[0]:.3f}", f"{both[1] / alone[1]:.1f}", sizes])
    table([name, "tagged rows alone", "with the untagged", "ratio of CPU time", "MB"], rows)


def banking10(bench):
    (train, test), few = bench.splits("banking"), bench.read("tagging/banking10-train.jsonl")
    firth.Tagger.train(few)  # loads the kernels
    known = {each["text"] for each in few}
    compared(bench, "banking10", few, [e for e in train if e["text"] not in known], test, MODES)


def several_tags(bench):
    for name in ("arxiv", "mathse"):
        train, test = bench.splits(name)
        drawn = Random(0).sample(train, AMONG)
        compared(bench, name, drawn[:TAGGED], drawn[TAGGED:], test, ["words"])


def promise(bench):
    """The untagged rows of the sheet that was learned from are the ones that are tagged."""
    (train, test), found = bench.splits("banking"), {}
    for draw in DRAWS:
        tagged = Random(draw).sample(train, BANKING_TAGGED)
        for name, own, others in (
            ("as it is", tagged, test),
            ("15% off topic", tagged, bench.with_off_topic(test, draw)),
            ("8 labels left out", without_labels(tagged, 8, draw), test),
        ):
            for only in (True, False):
                tagger = firth.Tagger.train(own + untagged(others), seed=draw, tagged_only=only)
                key = name, "tagged rows" if only else "all rows"
                found.setdefault(key, []).append(bench.figures(tagger, others))
    table(["file", "learned", *HEADERS], [[*key, *by_draw(own)] for key, own in found.items()])


PARTS = {part.__name__: part for part in (banking10, several_tags, promise)}


if __name__ == "__main__":
    main(PARTS, __doc__)
