"""The trained linear model: ranking, explaining and storing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firth.errors import FirthError
from firth.features.bags import Batch
from firth.features.hashing import FEATURES_VERSION
from firth.features.ngrams import NGrams
from firth.features.passages import Texts
from firth.ragged import Ragged
from firth.storage import Stored
from firth.tagging.calibration import sigmoid
from firth.tagging.method import Explanation, Ranking, TagSet, word_places
from firth.tagging.methods.linear.curves import FormCurves
from firth.tagging.methods.linear.explanation import word_evidence
from firth.tagging.methods.linear.replay import ReplayBuffer
from firth.tagging.methods.linear.scorer import EXTRA_FEATURES, Scorer
from firth.tagging.methods.linear.weights import restore_weights, weight_tensors
from firth.tagging.word_tags import WordTagCounts
from firth.text import Tokenizer


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A tag's logit is an increasing curve of its margin."""

    tokenizer: Tokenizer
    tags: TagSet
    word_tags: WordTagCounts
    scorer: Scorer
    curves: FormCurves
    replay: ReplayBuffer
    vocab_size: int | None

    def rank(self, texts: Texts, k: int, asked: Ragged | None = None) -> Ranking:
        batch = Batch.read(self.tokenizer, texts)
        matrix, known = self.scorer.rows(batch)
        columns, margins, others = self.scorer.weights.best(matrix, k, asked)
        logits = self.curves.logits(margins, batch.passages.forms)
        if asked is not None:
            others = sigmoid(self.curves.logits(others, batch.passages.forms[asked.rows]))
        return Ranking(columns, logits, sigmoid(logits), known, others)

    def explain(self, title: str, text: str, columns: Sequence[int]) -> list[Explanation]:
        document, tags = Batch.read(self.tokenizer, Texts([title], [text])), np.array(columns)
        parts, curve = self.scorer.parts(document, tags), self.curves.of(document.passages.forms[0])
        bias = self.scorer.weights.bias[tags].astype(np.float64)
        totals = curve(bias + parts.margins.sum(axis=0)) - curve(bias)
        evidence = word_evidence(parts, word_places(self.tokenizer, title, text), totals)
        return list(map(Explanation, curve(bias).tolist(), evidence))

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        ngrams, extras, weights = self.scorer
        settings = {
            "features": ngrams.width,
            "features_version": FEATURES_VERSION,
            "weights": len(weights.rows.values),
            "vector_dim": sum(kind.width for kind in extras),
            "vocab_size": self.vocab_size,
        }
        tensors = weight_tensors(weights) | self.curves.tensors() | self.replay.tensors()
        for kind in (ngrams, *extras):
            tensors |= kind.tensors()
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
        ngrams, extras = NGrams.restore(stored), [kind.restore(stored) for kind in EXTRA_FEATURES]
        width = ngrams.width + sum(kind.width for kind in extras)
        scorer = Scorer(ngrams, extras, restore_weights(stored, width, len(tags.names)))
        curves, replay = FormCurves.restore(stored), ReplayBuffer.restore(stored, len(tags.names))
        return cls(tokenizer, tags, word_tags, scorer, curves, replay, vocab_size)
