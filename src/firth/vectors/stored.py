"""Vectors in firth's own file format."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firth import storage
from firth.options import PathLike
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.vectors.model import Vectors

KIND = "vectors"


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Some words' vectors during training: `matrices[frame, word]`, one frame an epoch."""

    words: tuple[str, ...]
    matrices: NDArray[np.float32]


def save_vectors(vectors: "Vectors", path: PathLike) -> None:
    tensors: dict[str, NDArray[Any]] = {
        "words": storage.pack_strings(vectors.words),
        "matrix": vectors.matrix,
    }
    if vectors.counts is not None:
        tensors["counts"] = vectors.counts
    if vectors.snapshots is not None:
        tensors["snapshot_words"] = storage.pack_strings(vectors.snapshots.words)
        tensors["snapshots"] = np.asarray(vectors.snapshots.matrices, np.float32)
    settings = {
        "words": len(vectors),
        "dim": vectors.dim,
        "tokenizer": vectors.tokenizer and vectors.tokenizer.to_json(),
        "training": vectors.settings,
        "loss": vectors.loss,
    }
    storage.save(path, KIND, settings, tensors)


def load_vectors(path: PathLike, build: "type[Vectors]") -> "Vectors":
    stored = storage.load(path, KIND)
    words = stored.strings("words")
    counts = snapshots = None
    if "counts" in stored.tensors:
        counts = stored.tensor("counts", np.int64, len(words))
    if "snapshots" in stored.tensors:
        watched = tuple(stored.strings("snapshot_words"))
        frames = stored.tensor("snapshots", np.float32, None, len(watched), None)
        snapshots = Snapshots(watched, frames)
    with stored.reading():
        rules = stored.settings["tokenizer"]
        return build(
            words,
            stored.tensor("matrix", np.float32, len(words), None),
            counts=counts,
            tokenizer=None if rules is None else Tokenizer.from_json(rules),
            settings=stored.settings["training"],
            loss=stored.settings["loss"],
            snapshots=snapshots,
        )
