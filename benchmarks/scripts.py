"""Words against pairs of characters, in a Chinese, Japanese or Thai text.

    python benchmarks/scripts.py TEXT.jsonl --judge jieba [--tagger]

Each line has `text`, and for --tagger `tags`. The judge is another segmenter, which you install:
jieba; fugashi and unidic-lite; sudachipy and sudachidict-core; or pythainlp.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import firth
from firth.text.rules import is_unspaced

PROBES, TESTED = 1000, 2000
READINGS = {"pairs": True, "words": False}


def judge_named(name):
    if name == "jieba":
        import jieba

        return jieba.lcut
    if name == "mecab":
        import fugashi

        tagger = fugashi.Tagger()
        return lambda text: [word.surface for word in tagger(text)]
    if name == "sudachi":
        import sudachipy

        splitter = sudachipy.Dictionary().create()
        return lambda text: [word.surface() for word in splitter.tokenize(text)]
    import pythainlp

    return pythainlp.word_tokenize


def edges_of(text, words):
    edges, end = set(), 0
    for word in words:
        start = text.index(word, end)
        end = start + len(word)
        edges |= {start, end}
    return edges


def neighbours(texts, judge):
    """Of the commonest words' ten nearest, the shares that are words in two senses."""
    judged = list(map(judge, texts))
    known = {word for words in judged for word in words}
    edges = list(map(edges_of, texts, judged))
    for reading, pairs in READINGS.items():
        tokenizer, uses, whole = firth.Tokenizer(character_pairs=pairs), Counter(), Counter()
        for text, own in zip(texts, edges, strict=True):
            for word, start, end in tokenizer.spans(text):
                uses[word] += 1
                whole[word] += start in own and end in own
        began = time.process_time()
        vectors = firth.Vectors.train(texts, tokenizer=tokenizer, threads=1)
        seconds = time.process_time() - began
        probes = list(filter(is_unspaced, vectors.words))[:PROBES]
        near = [each.word for row in vectors.similar_many(probes) for each in row]
        near = list(filter(is_unspaced, near))
        print(
            f"{reading}: {fmean(word in known for word in near):.3f} are among the judge's words; "
            f"{fmean(2 * whole[word] > uses[word] for word in near):.3f} mostly start and end "
            f"where its words do; {seconds:.1f} s of CPU to train"
        )


def tagging(rows):
    random.Random(0).shuffle(rows)
    test = rows[-min(TESTED, len(rows) // 3) :]
    for size in (200, min(3000, len(rows) - len(test))):
        for reading, pairs in READINGS.items():
            tokenizer = firth.Tokenizer(symbols=True, character_pairs=pairs)
            tagger = firth.Tagger.train(rows[:size], tokenizer=tokenizer, threads=1)
            print(f"{size} documents, {reading}: P@1 {tagger.evaluate(test)['precision_at_1']:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--judge", choices=["jieba", "mecab", "sudachi", "pythainlp"])
    parser.add_argument("--tagger", action="store_true")
    given = parser.parse_args()
    with given.text.open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    if given.judge:
        neighbours([row["text"] for row in rows], judge_named(given.judge))
    if given.tagger:
        tagging(rows)


if __name__ == "__main__":
    main()
