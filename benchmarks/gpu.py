"""Time an epoch of GloVe on a GPU, on 2 CPU threads and in plain PyTorch, with the losses.

It counts its own pairs, so that it runs from a checkout (PYTHONPATH=src) on a machine with only
NumPy, SciPy, Numba, numba-cuda, safetensors and, for the peer, PyTorch.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import sparse

from firth.counts.shard import Shard, distance_weights, scale_of
from firth.errors import FirthError
from firth.runtime.parallel import Pool
from firth.runtime.workspace import Workspace
from firth.vectors.training.glove.cuda.device import find_gpu
from firth.vectors.training.glove.model import GloveModel
from firth.vectors.training.tiles import Layout
from firth.vectors.training.tiling import LossWeights, make_tiles
from harness import table

WINDOW, MIN_COUNT, RATE, TORCH_BATCH = 10, 5, 0.05, 2**16
WEIGHTING = LossWeights(scale_of(WINDOW, "harmonic"), 10, 0.75)


def word_ids(text, tokens):
    """The commonest word is 0. With no text, words are drawn one by one by Zipf's law."""
    if text is None:
        shares = 1 / np.arange(1, max(20, int(17 * tokens**0.5)) + 1)
        words = np.random.default_rng(0).choice(len(shares), tokens, p=shares / shares.sum())
        words = words.tolist()
    else:
        words = text.read_text(encoding="utf-8").split()[:tokens]
    kept = [word for word, count in Counter(words).most_common() if count >= MIN_COUNT]
    ranks = {word: rank for rank, word in enumerate(kept)}
    return np.array([ranks[word] for word in words if word in ranks], np.int32)


def cooccurrences(ids):
    shape = (ids.max() + 1,) * 2
    after = sparse.csr_array(shape, dtype=np.int64)
    for distance, weight in enumerate(distance_weights(WINDOW, "harmonic"), 1):
        cells = ids[:-distance], ids[distance:]
        after += sparse.csr_array((np.full(len(ids) - distance, weight), cells), shape)
    return after + after.T


def timed(epoch, epochs):
    """The median seconds of the epochs after the first, which compiles; and the last loss."""
    seconds = []
    for number in range(epochs):
        start = time.perf_counter()
        loss = epoch(number)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), loss


def firth_epoch(model):
    def epoch(number):
        order = np.random.default_rng(number).permutation(len(model.tiles.rounds)).tolist()
        return model.epoch(order, model.rates(RATE, number + 1), lambda _: None)

    return epoch


def torch_epoch(matrix, dim, device):
    """Embeddings, autograd and AdaGrad on shuffled minibatches, with all pairs on the device."""
    import torch

    torch.manual_seed(0)
    cells, words = matrix.tocoo(), matrix.shape[0]
    columns = cells.row.astype(np.int64), cells.col.astype(np.int64), *WEIGHTING(cells.data)
    i, j, logs, weights = (torch.from_numpy(column).to(device) for column in columns)
    w, c, b, b2 = tables = torch.nn.ModuleList(
        torch.nn.Embedding(words, width, device=device) for width in (dim, dim, 1, 1)
    )
    for parameter in tables.parameters():
        torch.nn.init.uniform_(parameter, -0.5 / dim, 0.5 / dim)
    optimiser = torch.optim.Adagrad(tables.parameters(), RATE, initial_accumulator_value=1)

    def epoch(_):
        total = torch.zeros((), dtype=torch.float64, device=device)
        for batch in torch.randperm(len(i), device=device).split(TORCH_BATCH):
            rows, others = i[batch], j[batch]
            errors = (w(rows) * c(others)).sum(1) + (b(rows) + b2(others))[:, 0] - logs[batch]
            loss = (weights[batch] * errors**2).sum() / 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        return total.item() / len(i)

    return epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, nargs="?", help="words between spaces; else synthetic")
    parser.add_argument("--tokens", type=int, default=17_000_000)
    parser.add_argument("--dim", type=int, default=256)
    parser.add_argument("--epochs", type=int, default=8, choices=range(2, 101), metavar="2..100")
    arguments = parser.parse_args()
    dim, epochs = arguments.dim, arguments.epochs
    try:
        simulated = find_gpu().capability is None
    except FirthError as error:
        parser.exit(2, f"{error}\n")
    from firth.vectors.training.glove.cuda.model import CudaModel

    matrix = cooccurrences(word_ids(arguments.text, arguments.tokens))
    lower = sparse.tril(matrix, format="csr")
    shard = Shard(0, lower.indptr.astype(np.int64), lower.indices.astype(np.int32), lower.data)
    layout = Layout.of(matrix.shape[0], dim)
    workspace = Workspace(2**40, Path(tempfile.gettempdir()))
    with Pool(2) as pool:
        tiles = make_tiles([shard], layout, WEIGHTING, 0, pool, workspace)
        models = {
            "firth, simulator" if simulated else "firth, GPU": CudaModel(
                tiles, dim, 0, pool, workspace
            ),
            "firth, 2 CPU threads": GloveModel(tiles, dim, 0, pool),
        }
        runs = {name: timed(firth_epoch(each), epochs) for name, each in models.items()}
    if find_spec("torch"):
        device = "cpu" if simulated else "cuda"
        runs[f"PyTorch, {device}"] = timed(torch_epoch(matrix, dim, device), epochs)
    else:
        print("PyTorch is not installed, so it is left out.")

    source = arguments.text or "Synthetic text"
    print(f"{source}: {layout.words:,} words, {tiles.pairs:,} pairs, {dim} dimensions\n")
    (own_seconds, _), (_, cpu_loss), *_ = runs.values()
    table(
        ["", "seconds an epoch", "times the first row", f"loss at epoch {epochs}", "against CPU"],
        [
            (
                name,
                f"{s:.3f}",
                f"{s / own_seconds:.1f}",
                f"{loss:.5f}",
                f"{loss / cpu_loss - 1:+.1%}",
            )
            for name, (s, loss) in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
