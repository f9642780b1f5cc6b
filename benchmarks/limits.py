"""Each stage of GloVe on one thread, against this machine's limits as measured in the same run.

python benchmarks/limits.py DATA
"""

import argparse
import tempfile
import time
from pathlib import Path

import numba
import numpy as np

import firth
from firth.counts.shard import scale_of
from firth.counts.tokens.stream import TokenStream
from firth.counts.windows.counting import count_windows
from firth.runtime.parallel import Pool
from firth.runtime.simd import LANES, aligned_zeros, load, muladd, splat, store
from firth.runtime.simd.octets import alternate_totals, item
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.kernel import row_width
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.tiles import Layout
from firth.vectors.training.tiling import LossWeights, make_tiles
from harness import table, unpacked

WINDOW, CACHE_LINE = 15, 64


@numba.njit
def multiply_and_add(steps, x):
    """Eight independent chains keep the arithmetic units full."""
    a, b, c, d = splat(x), splat(x + 1), splat(x + 2), splat(x + 3)
    e, f, g, h = splat(x + 4), splat(x + 5), splat(x + 6), splat(x + 7)
    k = splat(x)
    for _ in range(steps):
        a, b, c, d = muladd(a, k, k), muladd(b, k, k), muladd(c, k, k), muladd(d, k, k)
        e, f, g, h = muladd(e, k, k), muladd(f, k, k), muladd(g, k, k), muladd(h, k, k)
    return item(alternate_totals(muladd(muladd(a, b, c), muladd(d, e, f), muladd(g, h, k)), a), 0)


@numba.njit
def rewrite(values, passes):
    half = splat(0.5)
    for _ in range(passes):
        for place in range(0, len(values), LANES):
            store(values, place, muladd(load(values, place), half, half))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def best(function, *arguments):
    return min(timed(function, *arguments)[0] for _ in range(3))


def bandwidth(size, passes):
    """Bytes read plus bytes written, a second."""
    return 2 * size * passes / best(rewrite, aligned_zeros(size // 4), passes)


def machine_limits():
    """Operations or bytes a second, which it also prints."""
    limits = {
        "arithmetic": 2 * 8 * LANES * 10**7 / best(multiply_and_add, 10**7, 0.5),
        "memory": bandwidth(2**30, 1),
        "L2 cache": bandwidth(2**18, 4000),
    }
    print(", ".join(f"{name} {rate / 1e9:.1f} G/s" for name, rate in limits.items()), "\n")
    return limits


def stages(text):
    """Each stage's seconds, its operations, and its bytes to and from memory and the L2 cache."""
    seconds, stream = timed(
        lambda: TokenStream.read(firth.read(text), firth.Tokenizer(), 1).limited(5)
    )
    tokens = stream.tokens
    # The text is read, and for each token a slot of the table is read and an id is written.
    yield "tokenising", seconds, 0, text.stat().st_size + (CACHE_LINE + 4) * tokens, 0
    seconds, shards = timed(list, count_windows(stream, WINDOW, "harmonic", 1))
    cells = sum(len(shard.columns) for shard in shards)
    windows = tokens * (CACHE_LINE + 8 * WINDOW)
    yield "counting", seconds, 0, windows + 12 * (tokens + cells), 0
    weighting = LossWeights(scale_of(WINDOW, "harmonic"), 10, 0.75)
    for dim in (50, 100, 256):
        layout = Layout.of(len(stream.vocabulary), dim)
        with Pool(1) as pool:
            seconds, tiles = timed(make_tiles, shards, layout, weighting, 0, pool, Workspace.of())
            # Two passes read and write each pair: by tile, and by round.
            yield f"tiling, {dim}", seconds, 0, 2 * 2 * 12 * cells, 0
            model, order = GloveModel(tiles, dim, 0, pool), list(range(layout.blocks))
            seconds = best(model.epoch, order, model.rates(0.05, 1), lambda _: None)
        # A pair and its mirror: two dot products and four updates, on four vectors.
        # The commoner word's row is read and written, and the rarer word's stays in registers.
        yield f"an epoch, {dim}", seconds, 12 * dim * cells, 12 * cells, 8 * row_width(dim) * cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    firth.Vectors.train(["a b c"] * 5, method="glove", epochs=1)
    limits, rows = machine_limits(), []
    with tempfile.TemporaryDirectory() as scratch:
        for stage, seconds, *amounts in stages(unpacked(data, "vectors/enwiki-17m.txt", scratch)):
            least, limit = max(zip(np.divide(amounts, [*limits.values()]), limits, strict=True))
            rows.append([stage, f"{seconds:.2f}", limit, f"{least:.2f}", f"{seconds / least:.1f}"])
    table(["stage", "seconds", "tightest limit", "seconds at the limit", "distance"], rows)


if __name__ == "__main__":
    main()
