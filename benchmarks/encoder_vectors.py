"""Compare an encoder's vectors and speed with sentence-transformers', each on one thread.

    python benchmarks/encoder_vectors.py Xenova/all-MiniLM-L6-v2 \\
        sentence-transformers/all-MiniLM-L6-v2 queries.jsonl abstracts.jsonl

Each file has JSON lines with a `text`. sentence-transformers cuts a long text where firth reads on,
so the cosines are given apart for texts that fit one window. It fails if those disagree.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import measure

LEAST_COSINE = 0.95  # the 8-bit graphs of three models stayed above this
AWKWARD = [
    "MY CARD STILL HASN'T ARRIVED!!!",
    "  spaces,\ttabs\nand   lines  ",
    "Crème brûlée 🍮 für vier Personen",
    "¿Dónde está mi tarjeta? İstanbul'da kaybettim.",
    "Моя карта ещё не пришла.",
    "カードがまだ届いていません。",
    "我的卡还没有到。",
    "لم تصل بطاقتي بعد",
    "x",
]
PEER = """
import json, sys, time
import numpy as np, torch
from sentence_transformers import SentenceTransformer

name, prompt, texts, output = sys.argv[1:]
torch.set_num_threads(1)
model = SentenceTransformer(name, device="cpu")
results = {}
for index, group in enumerate(json.load(open(texts))):
    start = time.process_time()
    results[f"vectors{index}"] = model.encode(group, prompt=prompt, normalize_embeddings=True)
    results[f"seconds{index}"] = time.process_time() - start
    tokens = model.tokenizer([prompt + text for text in group])["input_ids"]
    results[f"fits{index}"] = [len(ids) <= model.max_seq_length for ids in tokens]
np.savez(output, **results)
"""


def sample(path, count):
    with Path(path).open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    return texts[:: max(len(texts) // count, 1)][:count]


def peer_results(arguments, groups):
    with tempfile.TemporaryDirectory() as folder:
        texts, output = Path(folder, "texts.json"), Path(folder, "peer.npz")
        texts.write_text(json.dumps(groups))
        program = [arguments.python, "-c", PEER]
        run = measure([*program, arguments.original, arguments.prompt, texts, output])
        with np.load(output) as results:
            return dict(results), run.processor_seconds


def summary(cosines):
    if not len(cosines):
        return "none"
    return f"{len(cosines)}: mean {cosines.mean():.4f}, least {cosines.min():.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="what --encoder would be given")
    parser.add_argument("original", help="the same model, for sentence-transformers")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--prompt", default="", help="the prefix that the model's card asks for")
    parser.add_argument("--texts", type=int, default=200, help="how many of each file")
    parser.add_argument("--python", default=sys.executable, help="one with sentence-transformers")
    arguments = parser.parse_args()
    groups = {"awkward": AWKWARD}
    groups |= {Path(file).name: sample(file, arguments.texts) for file in arguments.files}
    peer, peer_seconds = peer_results(arguments, list(groups.values()))

    start = time.process_time()
    from firth.encoder import Encoder  # here, to count its import as the peer's is counted

    encoder = Encoder.open(arguments.model)
    opening = time.process_time() - start
    peer_opening = peer_seconds - sum(peer[f"seconds{index}"] for index in range(len(groups)))
    print(encoder.contents()[0]["encoder"])
    print(f"Processor seconds besides encoding: {opening:.1f}, the peer {peer_opening:.1f}\n")
    print("| texts | cosines, one window | cosines, longer | ms a text | the peer's |")
    print("| --- | --- | --- | ---: | ---: |")
    agree = True
    for index, (name, texts) in enumerate(groups.items()):
        start = time.process_time()
        vectors = encoder.vectors(texts)
        seconds = [time.process_time() - start, peer[f"seconds{index}"]]
        cosines, fits = (vectors * peer[f"vectors{index}"]).sum(axis=1), peer[f"fits{index}"]
        times = " | ".join(f"{1000 * each / len(texts):.1f}" for each in seconds)
        print(f"| {name} | {summary(cosines[fits])} | {summary(cosines[~fits])} | {times} |")
        agree &= bool((cosines[fits] >= LEAST_COSINE).all())
    return 0 if agree else f"A cosine is below {LEAST_COSINE}."


if __name__ == "__main__":
    sys.exit(main())
