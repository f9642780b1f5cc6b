"""The slow work of a review: training, choosing the next documents, auditing and writing files."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

import firth
from firth.corpus.corpus import Corpus, latest_pass, with_fields
from firth.corpus.decisions import DecisionLog
from firth.corpus.options import NO_TAG, ReadOptions
from firth.errors import FirthError
from firth.features.passages import Texts
from firth.labels import Labels, display_names
from firth.tagging import Tagger
from firth.tagging.deciding.active import most_useful
from firth.tagging.deciding.applying import Applier, is_tagged
from firth.tagging.options import SHOWN, THRESHOLD, SuggestOptions
from firth.tagging.stored import load_model
from firth.tagging.suggestions import Suggestion, suggest_texts
from firth.web.review.cards import Card, card_of, document_of, token_of
from firth.web.review.job import Job

QUEUE = 300
# A round judges only samples of the untagged rows, so that it stays short.
_MOST_JUDGED, _MOST_APPLIED = 20_000, 2_000


class Survey(NamedTuple):
    """The input as it came."""

    rows: int
    untagged: Counter[str]
    """The rows under each token that have no tags."""


class Round(NamedTuple):
    cards: list[Card]
    tags: dict[str, list[str]]
    """Each tag's names, for the commonest first."""
    learned: int
    automated: float | None
    """The share of the untagged rows that `apply` would accept."""
    promised: bool


class Learner:
    def __init__(self, job: Job) -> None:
        self._job, self._log = job, DecisionLog(job.decisions)
        self._given = self._tagger = _unquoted(job.model, job.column) if job.model else None
        self._learned_up_to: int | None = None

    def survey(self) -> Survey:
        rows, has_ids = self._rows(replace(self._job.reading, decisions=None))
        untagged = rows.filter(~is_tagged(rows)).iter_rows(named=True)
        keys = (document_of(row, has_ids).key for row in untagged)
        return Survey(rows.height, Counter(map(token_of, keys)))

    def round(self, learns: bool) -> Round:
        """Without `learns` it is quick, for the first documents."""
        tagger = self._current() if learns else self._tagger
        rows, has_ids = self._rows(self._job.reading)
        untagged = rows.filter(~is_tagged(rows)).sample(fraction=1, shuffle=True, seed=0)
        disputes = self._disputes(untagged.drop_nulls("disputed").head(QUEUE), has_ids, tagger)
        untagged = untagged.filter(pl.col("disputed").is_null())
        waiting = self._unskipped(untagged, has_ids).head(_MOST_JUDGED)
        tags = self._tags(rows, tagger)
        if tagger is None:
            chosen = waiting.unique(["title", "text"], maintain_order=True).head(QUEUE)
            documents = ((row["id"], document_of(row, has_ids)) for row in chosen.to_dicts())
            cards = [card_of(*each, {}, [], None, None) for each in documents]
            return Round(disputes + cards, tags, 0, None, False)
        applier = Applier(tagger._model, None, self._job.precision, self._job.threads)
        sample = [untagged.head(_MOST_APPLIED)]
        judged = sum(batch.height for batch in applier.extend(sample, sample))
        automated = applier.result.accept / judged if judged else None
        cards = disputes + self._cards(tagger, waiting, has_ids)
        return Round(cards, tags, tagger.documents, automated, applier.result.promised)

    def with_suggestions(self, card: Card) -> Card:
        """For a card that was shown before there was a tagger. No tag is ticked unasked."""
        if self._tagger is None:
            return card
        model, document = self._tagger._model, card.document
        texts = Texts([document.title], [document.text], ["\0".join(document.fields)])
        [found] = suggest_texts(model, texts, SuggestOptions(k=SHOWN), None)
        scores = _chances(found)
        return card_of(card.shown["id"], document, scores, [], model, self._labels(self._tagger))

    def doubts(self) -> list[Card]:
        """The tagged rows whose tags seem wrong, apart from those that a person has decided."""
        rows, has_ids = self._rows(self._job.reading)
        tagged = rows.filter(pl.col("tags").list.len() > 0)
        if tagged["group"].n_unique() < 2 or tagged["decided"].min():
            return []
        tagger = self._current()
        labels, model = self._labels(tagger), tagger._model if tagger else None
        # Numbered, since ids may repeat.
        numbered = tagged.select("title", "text", "tags", "group", id=pl.int_range(pl.len()))
        corpus, cards = firth.read(numbered, group_field="group"), list[Card]()
        for finding in Tagger.audit(corpus, labels=labels, threads=self._job.threads):
            row = tagged.row(int(finding.id), named=True)
            missing = [tag for tag in finding.missing if tag not in _excluded(tagger)]
            if len(cards) < QUEUE and not row["decided"] and (missing or finding.doubtful):
                scores = {tag: finding.scores.get(tag) for tag in finding.tags + missing}
                document = document_of(row, has_ids)
                cards.append(card_of(row["id"], document, scores, finding.tags, model, labels))
        return cards

    def write(self, kind: str, path: Path) -> None:
        """The tagged file or the model, with every decision learned."""
        try:
            tagger = self._current()
        except FirthError:
            if kind == "model" or not self._tagger:
                raise
            tagger = self._tagger  # the page says why it can't learn, and the decisions still count
        if tagger is None:
            raise FirthError("There is no tagger yet. Tag a few documents first.")
        if kind == "model":
            tagger.save(path)
        else:
            corpus = self._corpus(self._job.reading)
            tagger.apply(corpus, output=path, precision=self._job.precision)

    def _current(self) -> Tagger | None:
        if (count := len(self._log.all())) != self._learned_up_to:
            self._tagger, self._learned_up_to = self._trained(), count
        return self._tagger

    def _trained(self) -> Tagger | None:
        """A given tagger is taught only the decisions, since it may know the input's own tags."""
        job = self._job
        if self._given:
            if not any(each.action == "tag" for each in self._log.standing().values()):
                return self._given
            decided = firth.read([], decisions=job.decisions, tag_map=job.reading.tag_map)
            return self._given.update(decided, labels=job.labels, threads=job.threads)
        corpus = self._corpus(job.reading)
        has_tags = any((batch["tags"].explode() != NO_TAG).any() for batch in corpus.batches())
        if not (has_tags or (job.labels and job.encoder)):
            return None
        documents = corpus if has_tags else None
        # It trains after every few decisions, so it can't wait to guess the others' tags.
        return Tagger.train(
            documents, labels=job.labels, encoder=job.encoder, threads=job.threads, tagged_only=True
        )

    def _cards(self, tagger: Tagger, waiting: pl.DataFrame, has_ids: bool) -> list[Card]:
        model, labels, cards = tagger._model, self._labels(tagger), list[Card]()
        if (rows := most_useful(model, [waiting], QUEUE, self._job.threads)).is_empty():
            return cards
        found = suggest_texts(model, Texts.of(rows), SuggestOptions(k=SHOWN), None)
        for row, own in zip(rows.to_dicts(), found, strict=True):
            likely = [] if model.tags.one_each else [s for s in own if s.score >= THRESHOLD]
            scores, chosen = _chances(own), [s.tag for s in likely or own[:1]]
            document = document_of(row, has_ids)
            cards.append(card_of(row["id"], document, scores, chosen, model, labels))
        return cards

    def _disputes(self, rows: pl.DataFrame, has_ids: bool, tagger: Tagger | None) -> list[Card]:
        """The file's tags are ticked, and the decision's stand beside them."""
        model, labels, cards = tagger._model if tagger else None, self._labels(tagger), []
        for row in rows.to_dicts():
            scores = dict.fromkeys(tag for tag in row["tags"] + row["disputed"] if tag != NO_TAG)
            card = card_of(row["id"], document_of(row, has_ids), scores, row["tags"], model, labels)
            names = display_names(labels, row["disputed"]).values()
            cards.append(card._replace(shown=card.shown | {"disputed": list(names)}))
        return cards

    def _unskipped(self, rows: pl.DataFrame, has_ids: bool) -> pl.DataFrame:
        """Skipped rows come back only when no others are left."""
        skipped = {key for key, each in self._log.standing().items() if each.action == "skip"}
        if not skipped:
            return rows
        keys = (document_of(row, has_ids).key for row in rows.iter_rows(named=True))
        others = rows.filter(pl.Series([key not in skipped for key in keys], dtype=pl.Boolean))
        return others if others.height else rows

    def _tags(self, rows: pl.DataFrame, tagger: Tagger | None) -> dict[str, list[str]]:
        labels, used = self._labels(tagger), Counter(rows["tags"].explode().drop_nulls().to_list())
        ids = [
            *(tagger.tags if tagger else ()),
            *(tag for tag, _ in used.most_common() if tag != NO_TAG),
            *(labels.ids if labels else ()),
        ]
        ids = [id for id in dict.fromkeys(ids) if id not in _excluded(tagger)]
        if labels is None:
            return {id: [id] for id in ids}
        return {
            id: [*(labels.names_of(id) or [id]), *filter(None, [labels.notation_of(id)])]
            for id in ids
        }

    def _labels(self, tagger: Tagger | None) -> Labels | None:
        return self._job.labels or (tagger.labels if tagger else None)

    def _corpus(self, reading: ReadOptions) -> Corpus:
        corpus = firth.read(*self._job.inputs, **asdict(reading))
        return self._given._read(corpus) if self._given else with_fields(corpus, ())

    def _rows(self, reading: ReadOptions) -> tuple[pl.DataFrame, bool]:
        """And whether they have ids of their own."""
        corpus = self._corpus(reading)
        rows = pl.concat([batch.drop("place") for batch in corpus.batches(keep_places=True)])
        return rows, all(context.has_ids for context in latest_pass(corpus))


def _unquoted(path: Path, column: str) -> Tagger:
    """Those who review a file need not be allowed to read another that the tagger has learned."""
    method, model = load_model(path, column)
    return Tagger(method, model.unquoted(), column=column)


def _excluded(tagger: Tagger | None) -> frozenset[str]:
    return tagger._model.tags.excluded if tagger else frozenset()


def _chances(found: list[Suggestion]) -> dict[str, float | None]:
    return {each.tag: each.score if each.calibrated else None for each in found}
