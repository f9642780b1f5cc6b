"""A pretrained sentence encoder, which holds its whole model."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs
from firth.encoder.faults import Lacking, fault
from firth.encoder.files import Files, read_model
from firth.encoder.graph import Graph, graph_file
from firth.encoder.pooling import ONE_TOKEN, POOLINGS
from firth.encoder.settings import Settings, check_architecture, read_settings
from firth.encoder.windows import Splitter, Window
from firth.errors import missing_extra
from firth.options import PathLike
from firth.storage import Stored

_OCCLUSIONS = 32  # further runs of the model to explain one text; it bounds the work


class TokenVectors(NamedTuple):
    """Each token's place in the text, and its share of the text's vector.

    Special tokens and those of the prefix have no place: they start and end at 0.
    """

    starts: Longs
    ends: Longs
    vectors: Floats


class Encoder:
    """It never changes, and any thread may call it."""

    def __init__(self, name: str, settings: Settings, graph: bytes, tokenizer: bytes) -> None:
        self._name, self._settings = name, settings
        self._graph_bytes, self._tokenizer_bytes = graph, tokenizer
        self._splitter = Splitter(name, tokenizer, settings)
        self._graph = Graph(name, graph)
        self._width = int(self._graph.states(np.zeros(2, np.int64)).shape[1])

    @property
    def name(self) -> str:
        """Its name on Hugging Face, or the last part of its folder's."""
        return self._name

    @property
    def width(self) -> int:
        return self._width

    @classmethod
    def open(cls, model: PathLike) -> Self:
        """The model in this folder, or of this name on Hugging Face."""
        _check_extra("An encoder")
        return read_model(model, cls._of)

    @classmethod
    def _of(cls, files: Files) -> Self:
        check_architecture(files)
        graph = graph_file(files)
        if "tokenizer.json" not in files:
            what = "has no tokenizer.json. Export it as docs/encoder.md shows."
            raise fault(files.name, what, Lacking)
        settings = read_settings(files)
        encoder = cls(files.name, settings, files.read(graph), files.read("tokenizer.json"))
        # Parts that don't fit together must fail now, and not on some later text.
        encoder.vectors(["A text, with a rare sign: \U00013080"])
        encoder._graph.states(np.full(settings.length, encoder._splitter.highest_id()))
        return encoder

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A row of unit length for each text, or of zeros if it has no token.

        The work is done on the calling thread, and the model runs without the GIL.
        """
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for window in self._splitter.windows(text):
                vector += len(window.body) * self._shares(window).sum(axis=0)
            vector /= _length(vector)
        return vectors

    def tokens(self, text: str) -> TokenVectors:
        """The tokens that were encoded, with rows that add up to the text's vector."""
        windows = self._splitter.windows(text)
        tokens, rows = [np.zeros((0, 3), np.int64)], [np.zeros((0, self.width), np.float32)]
        for window in windows:
            if self._settings.pooling in ONE_TOKEN:
                shares = self._shares_by_occlusion(window, _OCCLUSIONS // len(windows))
            else:
                shares = self._shares(window)
            tokens.append(window.tokens)
            rows.append(len(window.body) * shares)
        _, starts, ends = np.concatenate(tokens).T
        vectors = np.concatenate(rows)
        return TokenVectors(starts, ends, vectors / _length(vectors.sum(axis=0)))

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The settings and tensors to add to a stored file."""
        tensors = {
            "encoder.graph": np.frombuffer(self._graph_bytes, np.uint8),
            "encoder.tokenizer": np.frombuffer(self._tokenizer_bytes, np.uint8),
        }
        return {"encoder": {"name": self.name, **asdict(self._settings)}}, tensors

    @classmethod
    def restore(cls, stored: Stored) -> Self | None:
        """The encoder in a stored file, or None if it holds none."""
        if stored.settings.get("encoder") is None:
            return None
        _check_extra(f"{stored.path}, which holds an encoder,")
        with stored.reading():
            settings = dict(stored.settings["encoder"])
            name = settings.pop("name")
            stored.require(isinstance(name, str), "the encoder has no name")
            graph = stored.tensor("encoder.graph", np.uint8, None).tobytes()
            tokenizer = stored.tensor("encoder.tokenizer", np.uint8, None).tobytes()
            return cls(name, Settings(**settings), graph, tokenizer)

    def __reduce__(self) -> tuple[type[Self], tuple[str, Settings, bytes, bytes]]:
        return type(self), (self.name, self._settings, self._graph_bytes, self._tokenizer_bytes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Encoder({self.name!r})"

    def _shares(self, window: Window) -> Floats:
        """What each token adds to the window's pooled vector."""
        settings = self._settings
        states = self._graph.states(window.tokens[:, 0])
        skipped = len(window.head) if settings.prefix and not settings.pool_prefix else 0
        shares = np.zeros_like(states)
        shares[skipped:] = POOLINGS[settings.pooling](states[skipped:], skipped)
        return shares

    def _shares_by_occlusion(self, window: Window, runs: int) -> Floats:
        """Give each run of tokens what the pooled vector loses when that run is left out.

        Those losses need not add up to the vector, so all of the text's tokens share the rest.
        """
        head, body, _ = window
        shares = self._shares(window)
        pooled = shares.sum(axis=0)
        shares[:] = 0
        own = shares[len(head) : len(head) + len(body)]
        runs = min(runs, len(body))
        if runs > 1:
            for start, end in pairwise(len(body) * edge // runs for edge in range(runs + 1)):
                without = window._replace(body=np.delete(body, slice(start, end), axis=0))
                own[start:end] = (pooled - self._shares(without).sum(axis=0)) / (end - start)
        own += (pooled - own.sum(axis=0)) / len(body)
        return shares


def _length(vector: Floats) -> float:
    """The Euclidean length, or 1 for a vector of zeros."""
    return float(np.sqrt(np.square(vector, dtype=np.float64).sum())) or 1.0


def _check_extra(purpose: str) -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise missing_extra("encoder", purpose)
