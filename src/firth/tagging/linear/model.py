"""The trained linear model: scoring, explaining and storing it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import WordTagCounts
from firth.errors import FirthError
from firth.storage import Stored
from firth.tagging.linear.calibration import USUAL, log_odds, sigmoid
from firth.tagging.linear.embedding import Embedding
from firth.tagging.linear.explanation import explain
from firth.tagging.linear.features import MOST_DOCUMENTS, Bags
from firth.tagging.linear.memory import Memory
from firth.tagging.linear.passages import Form, Passages
from firth.tagging.linear.space import FeatureSpace
from firth.tagging.linear.weights import WEIGHT_STEPS, Weights
from firth.tagging.method import Explanation, Logits, Options, TagSet
from firth.text import Tokenizer

FEATURES_VERSION = 1
"""Weights are filed under hashes, so any change to the features needs a new version."""


@dataclass(frozen=True, eq=False)
class LinearMethod:
    """margin = features · weights + bias, and the logit is an increasing curve of the margin.

    `weights` has a row for each feature of `space`, then one for each dimension of `embedding`.
    `calibration` has the curve of each form of document.
    """

    tokenizer: Tokenizer
    tags: TagSet
    word_tags: WordTagCounts
    space: FeatureSpace
    embedding: Embedding
    weights: Weights
    calibration: NDArray[np.float64]
    memory: Memory
    vocab_size: int | None

    @staticmethod
    def default_tokenizer() -> Tokenizer:
        return Tokenizer(symbols=True)

    @classmethod
    def train(cls, batches: Iterable[pl.DataFrame], options: Options) -> Self:
        from firth.tagging.linear.training import train

        return train(cls, batches, options, None)

    def updated(self, batches: Iterable[pl.DataFrame], options: Options) -> Self:
        from firth.tagging.linear.training import train

        return train(type(self), batches, options, self)

    @cached_property
    def vector_weights(self) -> NDArray[np.float64]:
        return self.weights.dense(len(self.space) + np.arange(self.embedding.dim)) / WEIGHT_STEPS

    def logits(self, batch: pl.DataFrame) -> tuple[Logits, NDArray[np.bool_]]:
        if batch.height > MOST_DOCUMENTS:
            all_logits, all_known = zip(
                *map(self.logits, batch.iter_slices(MOST_DOCUMENTS)), strict=True
            )
            return np.concatenate(all_logits), np.concatenate(all_known)
        passages = Passages.read(self.tokenizer, batch)
        bags = Bags.of(passages)
        cells, known = self.space.cells(bags)
        logits = self.weights.margins(cells)
        if self.embedding.dim:
            vectors = self.embedding.documents(bags)
            logits += np.einsum("ij,jk->ik", vectors, self.vector_weights)
            known |= vectors.any(axis=1)
        forms = passages.forms
        for form in np.unique(forms):
            rows = slice(None) if (forms == form).all() else forms == form
            logits[rows] = log_odds(self.calibration[form], logits[rows])
        return logits, known

    def scores(self, logits: Logits, best: NDArray[np.intp]) -> Logits:
        return sigmoid(np.take_along_axis(logits, best, axis=1).astype(np.float64))

    def explain(self, title: str, text: str, columns: Sequence[int]) -> list[Explanation]:
        passage = Passages.read(self.tokenizer, pl.DataFrame({"title": [title], "text": [text]}))
        return explain(self, passage, title, text, columns)

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "features": len(self.space),
            "features_version": FEATURES_VERSION,
            "weights": len(self.weights.steps),
            "vector_dim": self.embedding.dim,
            "vocab_size": self.vocab_size,
        }
        tensors = {"calibration": self.calibration}
        for part in (self.space, self.embedding, self.weights, self.memory):
            tensors |= part.tensors()
        return settings, tensors

    @classmethod
    def restore(
        cls, stored: Stored, tokenizer: Tokenizer, tags: TagSet, word_tags: WordTagCounts
    ) -> Self:
        version, vocab_size = stored.settings["features_version"], stored.settings["vocab_size"]
        if version != FEATURES_VERSION:
            raise FirthError(
                f"its features are of version {version!r}, and this firth has version "
                f"{FEATURES_VERSION}. Upgrade firth to open it."
            )
        stored.require(
            vocab_size is None or (isinstance(vocab_size, int) and vocab_size > 0),
            "its vocab_size is not a positive number",
        )
        space, embedding = FeatureSpace.restore(stored), Embedding.restore(stored)
        weights = Weights.restore(stored, len(space) + embedding.dim, len(tags.names))
        calibration = stored.tensor("calibration", np.float64, len(Form), len(USUAL))
        stored.require(np.abs(calibration).max() < 100, "its calibration is out of range")
        memory = Memory.restore(stored, len(tags.names))
        return cls(
            tokenizer, tags, word_tags, space, embedding, weights, calibration, memory, vocab_size
        )
