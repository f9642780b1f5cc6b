"""Suggestions in Annif's form. Requests that arrive together share one pass through the model."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import polars as pl
from starlette.concurrency import run_in_threadpool

from firth.tagging import Tagger
from firth.tagging.linear import LinearMethod
from firth.tagging.linear.compiled import CompiledLogits
from firth.tagging.methods import load_model
from firth.tagging.ranking import best_columns, rows_at_once

# Work up to this size takes milliseconds, and is cheaper on the event loop than on a thread.
_SHORT_TEXT = 20_000
_FEW_RESULTS = 48
_MOST_GATHERED = 64
_LONG_TEXTS_AT_ONCE = 2
_IS_URI = re.compile(r"(?:https?://|urn:)[^\s<>\"]+", re.IGNORECASE).fullmatch

Results = list[dict[str, Any]]


class Question(NamedTuple):
    title: str
    text: str
    limit: int
    threshold: float


def uri_of(tag: str) -> str:
    """A tag that is a URI, as in Annif's own corpora, stands for itself."""
    return tag if _IS_URI(tag) else f"urn:firth:tag:{quote(tag, safe='')}"


def _is_short(question: Question) -> bool:
    return len(question.title) + len(question.text) <= _SHORT_TEXT


class Suggester:
    def __init__(self, path: Path) -> None:
        name, self.method = load_model(path)
        self.tagger = Tagger(name, self.method)
        self._compiled = None
        if isinstance(self.method, LinearMethod) and not self.method.embedding.dim:
            self._compiled = CompiledLogits(self.method)
        self._subjects = [(uri_of(tag), tag) for tag in self.method.tags.names]
        self._waiting: list[tuple[Question, asyncio.Future[Results]]] = []
        self._long_texts = asyncio.Semaphore(_LONG_TEXTS_AT_ONCE)
        # Kernels and tables are made on first use, which no client should wait for.
        self._answers([Question("", "first use", 1, 0)])

    async def ask(self, question: Question) -> Results:
        if not _is_short(question) or question.limit > _FEW_RESULTS:
            return (await self.ask_many([question]))[0]
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Results] = loop.create_future()
        self._waiting.append((question, answer))
        if len(self._waiting) == 1:
            loop.call_soon(self._gather, 0)
        return await answer

    async def ask_many(self, questions: Sequence[Question]) -> list[Results]:
        async with self._long_texts:
            return await run_in_threadpool(self._answers, questions)

    def _gather(self, before: int) -> None:
        """Wait for as long as each turn of the event loop brings more requests."""
        if before < len(self._waiting) < _MOST_GATHERED:
            asyncio.get_running_loop().call_soon(self._gather, len(self._waiting))
            return
        waiting, self._waiting = self._waiting, []
        try:
            answers = self._answers([question for question, _ in waiting])
        except Exception as error:
            for _, future in waiting:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), results in zip(waiting, answers, strict=True):
                if not future.cancelled():
                    future.set_result(results)

    def _answers(self, questions: Sequence[Question]) -> list[Results]:
        step = rows_at_once(len(self._subjects))
        runs = (questions[start : start + step] for start in range(0, len(questions), step))
        return [results for run in runs for results in self._ranked(run)]

    def _ranked(self, questions: Sequence[Question]) -> list[Results]:
        titles, texts, limits, thresholds = zip(*questions, strict=True)
        if self._compiled and all(map(_is_short, questions)):
            logits, known = self._compiled(titles, texts)
        else:
            logits, known = self.method.logits(pl.DataFrame({"title": titles, "text": texts}))
        best = best_columns(logits, max(1, *limits))
        scores = self.method.scores(logits, best).astype(np.float64)
        reached = (scores >= np.array(thresholds)[:, None]).sum(axis=1)
        counts = np.minimum(reached, limits) * known
        subject = self._subjects.__getitem__
        return [
            [
                {"uri": uri, "label": label, "notation": None, "score": score}
                for (uri, label), score in zip(map(subject, columns[:count]), row, strict=False)
            ]
            for columns, row, count in zip(best.tolist(), scores.tolist(), counts, strict=True)
        ]
