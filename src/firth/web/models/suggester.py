"""Suggestions in Annif's form. Requests that arrive together share one pass through the model."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
from starlette.concurrency import run_in_threadpool

from firth.features.passages import Texts, joined_fields
from firth.features.product import spare_thread
from firth.labels import has_language, name_and_notation
from firth.runtime import twins
from firth.runtime.limits import usable_cores
from firth.tagging import Tagger
from firth.tagging.deciding.acceptance import Acceptor
from firth.tagging.naming import PmiWords
from firth.tagging.ranking import rows_at_once
from firth.tagging.suggestions import best_tags
from firth.web.models.taggers import load_tagger

# Larger requests get a pass of their own, so that small ones never wait for them.
_SHORT_TEXT = 20_000
_FEW_RESULTS = 48
# Tuned on mathse with 32 clients. Two passes at once would only compete for the interpreter's
# lock, unless there is an encoder, which works without it.
_MOST_GATHERED = 48
_PASSES_WITH_AN_ENCODER = 2
_SECONDS_TO_RETURN = 0.0005  # to answer one client, and to read its next request
_LONG_TEXTS_AT_ONCE = 2
_LANGUAGES_KEPT = 8
_SPARE_THREAD = ThreadPoolExecutor(1) if usable_cores() > 1 else None
_URN = "urn:firth:tag:"
_IS_URI = re.compile(r"(?:https?://|urn:)[^\s<>\"]+", re.IGNORECASE).fullmatch

Results = list[dict[str, Any]]


class TextToTag(NamedTuple):
    title: str
    text: str
    limit: int
    threshold: float
    language: str | None = None
    fields: str = ""


def uri_of(tag: str) -> str:
    """A tag that is a URI, as in Annif's own corpora, stands for itself."""
    return tag if _IS_URI(tag) else _URN + quote(tag, safe="")


def tag_of(uri: str) -> str:
    return unquote(uri.removeprefix(_URN)) if uri.startswith(_URN) else uri


def _is_small(question: TextToTag) -> bool:
    return (
        len(question.title) + len(question.text) <= _SHORT_TEXT and question.limit <= _FEW_RESULTS
    )


class Suggester:
    def __init__(self, path: Path, quotes: bool = False, column: str = "") -> None:
        self.tagger, self.model, _ = load_tagger(path, column, quotes=quotes)
        self.acceptance = Acceptor(self.model)
        self.words = PmiWords(self.model)
        labels = self.tagger.labels
        self.vocabulary_size = len({*self.tagger.tags, *(labels.ids if labels else ())})
        self._in_language = lru_cache(self.tagger.in_language)
        self._blanks = lru_cache(_LANGUAGES_KEPT)(self._blanks_in)
        self._waiting: list[tuple[TextToTag, asyncio.Future[Results]]] = []
        self._under_way, self._expected, self._gather_until = 0, 1, 0.0
        self._timer: asyncio.TimerHandle | None = None
        has_encoder = getattr(self.model, "encoder", None) is not None
        self._most_passes = _PASSES_WITH_AN_ENCODER if has_encoder else 1
        self._long_texts = asyncio.Semaphore(_LONG_TEXTS_AT_ONCE)
        # Kernels and tables are made on first use, which no client should wait for.
        twins.load_kernels()
        self._answers([TextToTag("", "first use", 1, 0)])

    def fields_in(self, metadata: Mapping[str, str]) -> str:
        """The tagger's feature fields among these."""
        return joined_fields(self.model.fields, map("=".join, metadata.items())) if metadata else ""

    def has_language(self, language: str) -> bool:
        return self.tagger.labels is not None and has_language(self.tagger.labels, language)

    def tagger_in(self, language: str | None) -> Tagger:
        """The tagger, with its names in this language if it has any in it."""
        known = language and self.has_language(language)
        return self._in_language(language) if known else self.tagger

    async def ask(self, question: TextToTag) -> Results:
        if not _is_small(question):
            return (await self.ask_many([question]))[0]
        answer: asyncio.Future[Results] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        self._gather()
        return await answer

    async def ask_many(self, questions: Sequence[TextToTag]) -> list[Results]:
        async with self._long_texts:
            return await run_in_threadpool(self._answers, questions)

    def _gather(self) -> None:
        """A pass costs as much as ten texts do, so it waits a little for the last one's clients."""
        if not self._waiting or self._under_way == self._most_passes:
            return
        loop = asyncio.get_running_loop()
        if len(self._waiting) >= self._expected or loop.time() >= self._gather_until:
            self._start_pass()
        elif not self._timer:
            self._timer = loop.call_at(self._gather_until, self._start_pass)

    def _start_pass(self) -> None:
        """The kernels run without the interpreter's lock, so the event loop reads on meanwhile."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        questions, futures = zip(*self._waiting[:_MOST_GATHERED], strict=True)
        del self._waiting[:_MOST_GATHERED]
        self._under_way += 1
        work = asyncio.get_running_loop().run_in_executor(None, self._pass, questions)
        work.add_done_callback(partial(self._end_pass, futures))

    def _end_pass(
        self, futures: Sequence[asyncio.Future[Results]], work: asyncio.Future[list[Results]]
    ) -> None:
        self._under_way -= 1
        if self._most_passes == 1:  # beside an encoder's work, a pass costs next to nothing
            self._expected = min(len(self._waiting) + len(futures), _MOST_GATHERED)
            self._gather_until = work.get_loop().time() + _SECONDS_TO_RETURN * len(futures)
        self._gather()
        for at, future in enumerate(futures):
            if future.cancelled():
                continue
            if error := work.exception():
                future.set_exception(error)
            else:
                future.set_result(work.result()[at])

    def _pass(self, questions: Sequence[TextToTag]) -> list[Results]:
        """The event loop has little to do until a pass ends, so its core can help."""
        context = Context()
        context.run(spare_thread.set, _SPARE_THREAD)
        return context.run(self._answers, questions)

    def _answers(self, questions: Sequence[TextToTag]) -> list[Results]:
        step = rows_at_once(
            min(len(self.model.tags.names), max([1, *(each.limit for each in questions)]))
        )
        runs = (questions[start : start + step] for start in range(0, len(questions), step))
        return [results for run in runs for results in self._ranked(run)]

    def _ranked(self, questions: Sequence[TextToTag]) -> list[Results]:
        titles, texts, limits, thresholds, languages, fields = zip(*questions, strict=True)
        ranking = best_tags(self.model, Texts(titles, texts, fields), max(1, *limits))
        best, scores, known = ranking.columns, ranking.scores, ranking.known
        reached = (scores >= np.array(thresholds)[:, None]).sum(axis=1)
        counts = (np.minimum(reached, limits) * known).tolist()
        rows = zip(
            best.tolist(), counts, scores.tolist(), map(self._blanks, languages), strict=True
        )
        return [
            [{**blank(tag), "score": score} for tag, score in zip(tags[:count], own, strict=False)]
            for tags, count, own, blank in rows
        ]

    def _blanks_in(self, language: str | None) -> Callable[[int], dict[str, Any]]:
        """Gives a tag's result, all but its score."""
        labels = self.tagger_in(language).labels

        @cache
        def blank(column: int) -> dict[str, Any]:
            tag = self.model.tags.names[column]
            label, notation = name_and_notation(labels, tag) if labels else (tag, None)
            return {"uri": uri_of(tag), "label": label, "notation": notation}

        return blank
