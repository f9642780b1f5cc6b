"""What training a tagger needs that can't go to disk, worked out from a survey of its corpus.

The bytes for each thing were fitted to the peaks of `benchmarks/memory.py`, and rounded up.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from firth.arrays.dense import Doubles
from firth.runtime.allowance import LONGEST_DOCUMENT, Need
from firth.tagging.method import Model, Setup
from firth.tagging.options import MOST_UNTAGGED, MOST_UNTAGGED_BYTES
from firth.tagging.word_tags import PMI_WORDS
from firth.text.survey import Survey, Words

_MB = 10**6
_SAMPLED_LABELS = 500
_SHORTER = "break long ones into shorter ones"


class Job(NamedTuple):
    """The sizes that decide what a training needs."""

    setup: Setup
    survey: Survey
    words: Words
    tags: Doubles
    """Each one's documents."""
    rows: int
    """How many of the survey's documents are learned from."""

    @classmethod
    def of(cls, setup: Setup, survey: Survey, tags: Collection[float], rows: int) -> "Job":
        words = survey.words(setup.tokenizer).of_share(rows / survey.documents)
        return cls(setup, survey, words, np.array(list(tags), np.float64), max(rows, 1))

    def with_room(self, *needs: Need) -> Setup:
        """It refuses a run that won't fit."""
        return replace(self.setup, workspace=self.setup.workspace.beside(*needs))

    def needs(self, method: str) -> list[Need]:
        if method == "pmi":
            return [self.documents(0, 300), *self._of_pmi()]
        # A local worker takes part in every step, with its own copy of the model.
        copies, own = (
            1 + self.setup.workspace.allowance.workers,
            [*self._of_linear(), *self.of_encoder()],
        )
        return [self.documents(0, 300), *(each._replace(size=copies * each.size) for each in own)]

    def documents(self, copies: float, each: float) -> Need:
        """For holding so many copies of the text, and so many bytes more for each document."""
        size = copies * self.survey.size + each * self.survey.documents
        return Need(size, f"The {self.survey.documents:,} documents", "give a sample of them")

    def text_bytes(self, documents: int) -> float:
        """Of so many, apart from the longest."""
        return min(documents / self.survey.documents, 1) * (self.survey.size - self.survey.longest)

    def model(self) -> Need:
        """A finished one, while another is trained."""
        size = 6 * self._weights + 12 * self._table + 14 * self._features + 6 * self._neighbours
        return Need(size, "The model", "lower --vocab-size")

    def of_untagged(self) -> Need:
        size = 30 * min(self.text_bytes(MOST_UNTAGGED), MOST_UNTAGGED_BYTES) + self.model().size
        return Need(size, "The untagged documents", "pass --tagged-only")

    def of_encoder(self) -> list[Need]:
        if (own := self.setup.encoder) is None:
            return []
        graph = sum(tensor.nbytes for tensor in own.encoder.contents()[1].values())
        vectors = own.encoder.width * (12 * min(self.rows, 30_000) + 40 * self._tag_count)
        return [Need(100 * _MB + 4 * graph + vectors, "The encoder", "choose a smaller one")]

    def _of_pmi(self) -> list[Need]:
        vocab = self.setup.vocab
        distinct = self.words.distinct if vocab is None else len(vocab)
        cells = self._pairs(len(vocab or ()) or self.setup.vocab_size or PMI_WORDS)
        fewer = "use fewer words (--vocab-size) or tags (--top-tags)"
        return [
            Need(15 * self.text_bytes(2000), "The documents that calibrate it", _SHORTER),
            Need(280 * distinct, "The distinct words", "fix the words with --vocab"),
            max(
                Need(18 * self.survey.longest, *LONGEST_DOCUMENT),
                Need(30 * cells, "The table of words and tags", fewer),
            ),
        ]

    def _of_linear(self) -> list[Need]:
        model = self.model()
        # A block of tags while it is learned; then the held-out documents, in their several forms.
        learning = 250 * self._features + 200 * self.rows
        judging = 1.25 * model.size + 15 * self.text_bytes(1500) + 20 * self.text_bytes(500)
        judging += 4000 * min(self._tag_count, 22_500) + 1000 * self._tag_count
        return [
            max(
                model._replace(size=60 * _MB + max(learning, judging)),
                Need(130 * self.words.distinct, "The distinct words", "give a sample of the text"),
            ),
            Need(32 * self.survey.longest, *LONGEST_DOCUMENT),
            self._of_unused_labels(),
        ]

    def _of_unused_labels(self) -> Need:
        """Their names bring features that no document has."""
        count, letters = self._tag_count - len(self.tags), 0.0
        if count and (labels := self.setup.labels):
            sample = labels.ids[:: 1 + len(labels) // _SAMPLED_LABELS]
            letters = sum(len(name) for id in sample for name in labels.names_of(id)) / len(sample)
        what = f"The {count:,} labels that no document has"
        return Need(100 * letters * count, what, "leave them out with --top-tags")

    @property
    def _tag_count(self) -> int:
        labels = self.setup.labels
        return max(len(self.tags), len(labels.ids) if labels and self.setup.unused_labels else 0)

    @property
    def _features(self) -> float:
        # The more documents there are, the more of them must hold a pair of words.
        pairs = 0.1 * self.words.tokens / min(1 + self.rows // 30_000, 4)
        most = min(7 * (self.setup.vocab_size or 2 * _MB), 2 * _MB)
        return min(1.3 * self.words.distinct + pairs, most)

    @property
    def _weights(self) -> float:
        return min(2.5 * self._pairs(PMI_WORDS) + self._features, max(20e6, 120 * self._tag_count))

    @property
    def _table(self) -> float:
        return min(self._pairs(PMI_WORDS), 12e6)

    @property
    def _neighbours(self) -> float:
        return min(self.rows, 100_000) * min(3 * self.words.tokens / self.rows, 80)

    def _pairs(self, most: float) -> float:
        """Of a tag and one of the `most` commonest words, that meet in some document."""
        most, tokens = min(most, self.words.distinct + 1), self.tags * self.words.tokens / self.rows
        return float((most * -np.expm1(-(tokens**0.85) / most)).sum())


def of_earlier(model: Model, copies: int) -> Need:
    """In times its size. Its encoder is counted apart."""
    tensors = model.contents()[1]
    size = sum(each.nbytes for name, each in tensors.items() if not name.startswith("encoder."))
    size += 6 * len(model.word_tags.counts.values)
    return Need(copies * size, "The earlier tagger", "train a smaller one with --vocab-size")
