"""Do a little of everything that firth does, and list the kernels that it calls.

`python tests/rehearsal.py` writes the list, `ahead.jsonl`, from which `firth warmup` and a first
run compile. Add to `other` whatever calls a new kernel, or an old one with new types.
"""

import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

import firth
from encoders import bag_of_embeddings
from firth import Counts, Tagger, Vectors
from firth.features import product
from firth.runtime import twins
from firth.runtime.compiling import ahead
from firth.runtime.compiling.cache import KernelCache
from firth.storage import stored_kind
from firth.tagging.reranking import fitting
from firth.tagging.reranking.catalogue import profiles, related
from reranking.samples import LABELS, records
from samples import topic_documents, topic_lines, zipf_lines

FIXTURES = Path(__file__).with_name("fixtures")
TEXTS = zipf_lines(900, 30)
ROWS = [{"text": text, "tags": [f"tag{at % 20}"]} for at, text in enumerate(TEXTS)]
FEW = topic_documents()
UNTAGGED = [{"text": row["text"]} for row in topic_documents(300, seed=1)]


def tagging():
    Tagger.train(ROWS + FEW, threads=1)


def counting():
    Counts.build(TEXTS, threads=1)


def vectors():
    Vectors.train(TEXTS, epochs=1, threads=1)


def other():
    words = Vectors.train([row["text"] for row in FEW], epochs=1, phrases=True, subsample=0.1)
    taggers(words)
    for file in sorted(FIXTURES.glob("*/*.firth")):
        if stored_kind(file) == "tagger" and file.stem not in ("encoder", "names-only"):
            ask(Tagger.load(file))
    many = [{"text": f"w{at % 900} w{at % 71} n{at}", "tags": [at % 900]} for at in range(21_000)]
    Tagger.train(many).update(ROWS[:40] + [row | {"text": "w1"} for row in many[:5]])
    Tagger.screen(FEW[:20] + UNTAGGED, find="tea")
    Tagger.discover(UNTAGGED, themes=3)
    firth.Search(UNTAGGED, words).find("green tea")
    word_vectors()
    # An index of over 65,536 tags or documents has wider columns.
    product.column_type.__code__ = (lambda width: np.uint32).__code__
    tagging()
    taggers(words)


def taggers(words):
    known = sorted({word for row in FEW for word in row["text"].split()})
    table = dict(zip(known, np.random.default_rng(0).normal(size=(len(known), 8)), strict=True))
    several = [row | {"tags": [*row["tags"], f"tag{at % 7}"]} for at, row in enumerate(FEW)]
    with (
        tempfile.TemporaryDirectory() as folder,
        # The subjects count as a large catalogue, and no source is dropped.
        mock.patch.object(profiles, "MANY_TAGS", 12),
        mock.patch.object(related, "MANY_TAGS", 12),
        mock.patch.object(fitting, "_beats", lambda *_: True),
    ):
        encoder = bag_of_embeddings(Path(folder, "encoder"), table)
        labels = {"tea": "green tea", "tag0": "rye bread", "unused": "warm oven"}
        for rows, options in [
            (several * 3, {"labels": labels, "vectors": words, "balance": True}),
            (records(900), {"labels": LABELS}),
            (FEW[:40] + UNTAGGED, {"encoder": encoder}),
            (FEW, {"method": "pmi"}),
        ]:
            ask(tagger := Tagger.train(rows, **options))
            tagger.save(file := Path(folder, "tagger"))
            ask(Tagger.load(file))
            Tagger.load(file).update(ROWS[:40])
    # The counts of the words' table widen with its documents.
    Tagger.train(({"text": f"tea {at}", "tags": [at % 2]} for at in range(66_000)), method="pmi")


def ask(tagger):
    list(tagger.suggest_many(UNTAGGED[:3], explain=True))
    tagger.apply(UNTAGGED[:20])
    tagger.next(UNTAGGED[:20], n=2)


def word_vectors():
    Vectors.train(TEXTS[:200], epochs=1, bootstrap=10)
    with tempfile.TemporaryDirectory() as folder:
        Counts.build(TEXTS[:200], output=Path(folder, "counts"))
        old = shutil.copy(FIXTURES / "version-2/checkpoint.firth", folder)
        Vectors.train(topic_lines(), dim=8, epochs=3, checkpoint=old)
    dated = [{"text": text, "year": 2000 + at % 3} for at, text in enumerate(TEXTS)]
    firth.vectors.compare(TEXTS[:450], TEXTS[450:])
    firth.vectors.trend(dated, "w3", by="year")


def described(kind):
    if isinstance(kind, types.Array):
        layout = {} if kind.layout == "C" else {"layout": kind.layout}
        return {
            "array": described(kind.dtype),
            "ndim": kind.ndim,
            "writable": kind.mutable,
        } | layout
    if isinstance(kind, types.Record):
        return {"record": list(map(list, as_dtype(kind).descr))}
    if isinstance(kind, types.BaseTuple):
        named = getattr(kind, "instance_class", None)
        name = named and f"{named.__module__}:{named.__name__}"
        return {"tuple": name, "of": [described(part) for part in kind.types]}
    return str(kind)


def watching(heard):
    """A kernel is looked for in the cache on its first call with some types. Pass its entry on."""
    load = KernelCache.load_overload

    def watched(cache, signature, context):
        heard(ahead.Entry(*ahead.name_of(cache._function), list(map(described, signature))))
        return load(cache, signature, context)

    return mock.patch.object(KernelCache, "load_overload", watched)


def listing():
    """Needs a fresh process."""
    warnings.simplefilter("ignore", firth.FirthWarning)
    twins.load_kernels()
    lines = []
    with watching(lambda entry: lines.append(json.dumps([job.__name__, *entry]) + "\n")):
        for job in (tagging, counting, vectors, other):
            job()
    return "".join(lines)


if __name__ == "__main__":
    (sys.stdout.write if sys.argv[1:] else ahead.LIST.write_text)(listing())
