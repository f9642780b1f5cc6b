"""The trained linear model: ranking, explaining and storing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.encoder import Encoder
from firth.errors import FirthError
from firth.features.bags import Features
from firth.features.hashing import FEATURES_VERSION, word_keys
from firth.features.ngrams import Parts
from firth.features.passages import Passages, Texts, split_fields
from firth.features.sentence_vectors import DocumentEncoder
from firth.runtime.twins import Usage
from firth.storage import Stored
from firth.tagging.calibration import sigmoid
from firth.tagging.learned import Fingerprints, ReplayBuffer, document_hashes
from firth.tagging.linear.explanation import (
    field_evidence,
    share_encoder_parts,
    stretched,
    word_evidence,
)
from firth.tagging.linear.first_stage import FirstStage
from firth.tagging.linear.sections import Sections
from firth.tagging.linear.summary import familiarity, strongest_words
from firth.tagging.method import Evidence, Explanation, Ranking, Summary, TagSet, word_places
from firth.tagging.predictions import TOO_LONG, HeldOutTable
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.stage import SecondStage, Shortlist
from firth.tagging.word_tags import WordTagCounts
from firth.text import Tokenizer
from firth.text.turkish import respelled


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The first stage gives every tag a logit, and the second may add to those of the best."""

    OPTIONS: ClassVar = frozenset({"vectors", "cluster", "encoder", "balance", "distil"})

    tokenizer: Tokenizer
    tags: TagSet
    word_tags: WordTagCounts
    first_stage: FirstStage
    second_stage: SecondStage | None
    length: int | None
    """The words of a long training document. With None, no text is cut into sections."""
    replay: ReplayBuffer
    vocab_size: int | None
    encoder: DocumentEncoder | None
    balance: bool
    fields: Sequence[str] = ()
    held_out: HeldOutTable = field(default_factory=HeldOutTable.empty)
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    dotless_i: bool = False
    """Whether it has met Turkish ı, which a capital I may then stand for."""
    _usage: Usage = field(default_factory=Usage)

    @staticmethod
    def default_tokenizer() -> Tokenizer:
        return Tokenizer(symbols=True)

    @property
    def word_documents(self) -> Integers:
        ngrams = self.first_stage.ngrams
        return ngrams.documents[: ngrams.words]

    @property
    def guessed(self) -> int:
        return len(self.first_stage.corrections.documents)

    @property
    def forgets_documents(self) -> bool:
        return self.tags.documents > 0 and not self.replay.bags.height

    @property
    def learns_corrections(self) -> bool:
        return not self.forgets_documents

    def unquoted(self) -> Self:
        tags = replace(self.tags, themes=self.tags.themes and self.tags.themes.unquoted())
        if not (stage := self.second_stage) or not (examples := stage.source(Examples)):
            return replace(self, tags=tags)
        unquoted = replace(examples, captions=[""] * len(examples.captions))
        sources = [unquoted if each is examples else each for each in stage.sources]
        return replace(self, tags=tags, second_stage=replace(stage, sources=sources))

    def rank(self, texts: Texts, k: int, asked: Ragged | None = None) -> Ranking:
        self._usage.add(texts.bodies)
        texts = texts.mapped(self._respelled) if self.dotless_i else texts
        passages = Passages.read(self.tokenizer, texts)
        if not (are_long := self._are_long(passages)).any():
            return self._ranking(Features.of(texts, passages), k, asked)._replace(passages=passages)
        del passages
        short = [text * (not long) for text, long in zip(texts.bodies, are_long, strict=True)]
        ranking = self._rank_whole("", texts._replace(bodies=short), k, asked)
        for row in np.flatnonzero(are_long).tolist():
            [(title, text, fields)] = texts.take([row]).rows()
            cells = slice(*asked.starts[row : row + 2]) if asked else slice(0)
            wanted = asked.values[cells] if asked else np.zeros(0, np.int32)
            own = self._sections(fields).ranking(title, text, k, wanted)
            ranking.columns[row], ranking.logits[row] = own.columns[0], own.logits[0]
            ranking.scores[row], ranking.known[row] = own.scores[0], own.known[0]
            ranking.asked[cells], ranking.calibrated[row] = own.asked, False
        return ranking

    def explain(
        self, title: str, text: str, columns: Sequence[int], fields: str = ""
    ) -> list[Explanation]:
        if self.dotless_i:
            title, text = self._respelled(title), self._respelled(text)
        if self._are_long(Passages.read(self.tokenizer, Texts([title], [text])))[0]:
            return self._sections(fields).explanations(title, text, columns)
        return self._explain_whole(fields, title, text, columns)

    def summarise(self, texts: Texts, ranking: Ranking, *, words: bool) -> Summary:
        passages = ranking.passages or Passages.read(
            self.tokenizer, texts.mapped(self._respelled) if self.dotless_i else texts
        )
        long = np.flatnonzero(self._are_long(passages))
        passages = passages.without_repeats(long)
        familiar, known_words = familiarity(self.first_stage.ngrams, passages)
        familiar[long] = TOO_LONG
        firsts = ranking.columns[:, 0]
        strongest = strongest_words(self.first_stage, passages, firsts) if words else []
        return Summary(familiar, known_words, strongest)

    def learned(self, texts: Texts) -> NDArray[np.bool_]:
        hashes = document_hashes(Features.read(self.tokenizer, texts).bags)
        return np.isin(hashes[hashes != 0], self.fingerprints.documents)

    def _respelled(self, text: str) -> str:
        def frequencies(words: list[str]) -> list[int]:
            places = ngrams.index.find(word_keys(words)).tolist()
            return [int(ngrams.documents[at]) if at >= 0 else 0 for at in places]

        ngrams = self.first_stage.ngrams
        return respelled(text, frequencies)

    def _sections(self, fields: str) -> Sections:
        rank, explain = partial(self._rank_whole, fields), partial(self._explain_whole, fields)
        return Sections(self.tokenizer, self.length or 0, rank, explain)

    def _are_long(self, passages: Passages) -> NDArray[np.bool_]:
        words = passages.ids.lengths - passages.title_lengths
        return self._sections("").are_needed(words) & (self.length is not None)

    def _rank_whole(self, fields: str, texts: Texts, k: int, asked: Ragged | None) -> Ranking:
        """Any `fields` are those of all the texts."""
        if fields:
            texts = texts._replace(fields=[fields] * len(texts.titles))
        return self._ranking(Features.read(self.tokenizer, texts), k, asked)

    def _scaled(self, features: Features) -> tuple[Features, NDArray[np.bool_]]:
        """With their values and vectors; and whether each document has a known word."""
        matrix, known = self.first_stage.rows(features.bags)
        if self.encoder:  # it knows every word
            features = features._replace(encoded=self.encoder.vectors(features.texts))
            known = features.passages.ids.lengths > 0
        return features._replace(matrix=matrix), known

    def _ranking(self, features: Features, k: int, asked: Ragged | None) -> Ranking:
        (features, known), first, second = (
            self._scaled(features),
            self.first_stage,
            self.second_stage,
        )
        if second is None:
            columns, logits, others = first.best(features, k, asked)
            nearness = np.zeros(len(known), np.float32)
        else:
            listed = shortlist(first, second, features, self.tags.counts, k)
            final, others = second.rerank(listed), np.zeros(0)
            columns, logits, nearness = final.best(min(k, len(self.tags.names)))
            if asked is not None:
                others = final.logits_of(asked, first.best(features, 0, asked).asked)
        calibrated = np.full(len(known), self.tags.documents > 0)
        return Ranking(
            columns, logits, sigmoid(logits), known, sigmoid(others), calibrated, nearness
        )

    def _explain_whole(
        self, fields: str, title: str, text: str, columns: Sequence[int]
    ) -> list[Explanation]:
        document, _ = self._scaled(Features.read(self.tokenizer, Texts([title], [text], [fields])))
        first, second, tags = self.first_stage, self.second_stage, np.array(columns, np.int32)
        biases = first.biases(document, tags)
        totals = first.best(document, 0, Ragged.of_rows(tags[None])).asked - biases
        others: list[list[Evidence]] = [[] for _ in columns]
        if second:
            listed = shortlist(first, second, document, self.tags.counts)
            biases, totals, others = second.explain(listed, self.tags, tags, biases, totals)
        places = word_places(self.tokenizer, title, text)
        parts = stretched(first.parts(document, tags), totals)
        centroids = second.source(Centroids) if second else None
        if self.encoder and centroids:
            tokens, vectors = self.encoder.tokens(title, text)
            cosines = centroids.token_parts(vectors, tags)
            shared, others = share_encoder_parts(others, tokens, cosines, places)
            parts = Parts.joined([parts, shared])
        words = word_evidence(parts, places)
        of_fields = field_evidence(parts, split_fields(fields), len(places))
        return [
            Explanation(bias, [part for part in chain(*lists) if part.weight])
            for bias, *lists in zip(biases.tolist(), words, of_fields, others, strict=True)
        ]

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "features_version": FEATURES_VERSION,
            "vocab_size": self.vocab_size,
            "document_length": self.length,
            "balance": self.balance,
            "feature_fields": list(self.fields),
        } | ({"dotless_i": True} if self.dotless_i else {})
        tensors = self.replay.tensors() | self.held_out.tensors() | self.fingerprints.tensors()
        encoder = self.encoder.encoder if self.encoder else None
        for part in (self.first_stage, self.second_stage, encoder):
            own_settings, own_tensors = part.contents() if part else ({}, {})
            settings, tensors = settings | own_settings, tensors | own_tensors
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
        length = stored.settings["document_length"]
        for name, value in (("vocab_size", vocab_size), ("document_length", length)):
            positive = value is None or (isinstance(value, int) and value > 0)
            stored.require(positive, f"its {name} is not a positive number")
        first = FirstStage.restore(stored, len(tags.names))
        stage = SecondStage.restore(stored, len(tags.names), first.ngrams)
        encoder, centroids = Encoder.restore(stored), stage.source(Centroids) if stage else None
        widths = encoder and encoder.width, centroids and centroids.names.shape[1]
        stored.require(widths[0] == widths[1], "its encoder and its centroids differ")
        fields = stored.settings["feature_fields"]
        stored.require(all(isinstance(name, str) for name in fields), "a field has no name")
        return cls(
            tokenizer=tokenizer,
            tags=tags,
            word_tags=word_tags,
            first_stage=first,
            second_stage=stage,
            length=length,
            replay=ReplayBuffer.restore(stored, len(tags.names)),
            vocab_size=vocab_size,
            encoder=DocumentEncoder(encoder) if encoder else None,
            balance=bool(stored.settings["balance"]),
            fields=tuple(fields),
            held_out=HeldOutTable.restore(stored, len(tags.names), first.ngrams.words),
            fingerprints=Fingerprints.restore(stored),
            dotless_i=bool(stored.settings.get("dotless_i")),
        )


def shortlist(
    first: FirstStage, second: SecondStage, features: Features, tag_counts: Integers, k: int = 0
) -> Shortlist:
    """The sources propose tags, and the first stage scores those and its own best `k` or more."""
    proposals = second.search(features)
    best = first.best(features, max(second.depth, k), proposals.tags)
    return second.shortlist(proposals, best, features.passages.forms, tag_counts)
