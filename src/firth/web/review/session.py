"""What a review's requests share: the queues, who has which card, and the log of decisions."""

import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, Literal

from starlette.exceptions import HTTPException

from firth.corpus.decisions import Decision, DecisionLog, DocumentKey
from firth.errors import FirthError
from firth.web.review.background import BackgroundLearner
from firth.web.review.cards import Card, token_of
from firth.web.review.job import Job
from firth.web.review.learner import Round, Survey

Queue = Literal["untagged", "doubts"]

_LEASE_SECONDS = 600  # for so long, a card that one tab shows goes to another only as the last
_MOST_FOUND = 12


class Session:
    def __init__(self, job: Job) -> None:
        self.job, self._log, self._lock = job, DecisionLog(job.decisions, create=True), Lock()
        self._learner, self._auditor = BackgroundLearner(job), BackgroundLearner(job)
        self._token_of = cache(token_of)
        self._touched: set[DocumentKey] = set()
        self._survey = Survey(0, Counter())
        self._round = Round([], {}, 0, None, False)
        self._names: list[tuple[str, str]] = []
        self._doubts: list[Card] | None = None
        self._served: dict[str, Card] = {}
        self._leases: dict[str, tuple[str, float]] = {}
        self._changed, self._wants_doubts = Event(), Event()
        self._is_learning, self._has_ended, self._trouble = True, False, ""

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Work in the background until the block ends."""
        for work in (self._learn, self._audit):
            Thread(target=work, daemon=True).start()
        try:
            yield
        finally:
            self._has_ended = True
            for event, learner in (
                (self._changed, self._learner),
                (self._wants_doubts, self._auditor),
            ):
                event.set()
                learner.close()

    def status(self) -> dict[str, Any]:
        with self._lock:
            decided = [key for key, each in self._log.standing().items() if each.action == "tag"]
        rows, untagged = self._survey
        done = sum(untagged.get(self._token_of(key), 0) for key in decided)
        return {
            "name": ", ".join(Path(each).name for each in self.job.inputs),
            "rows": rows,
            "tagged": rows - sum(untagged.values()) + done,
            "decisions": len(decided),
            "precision": self.job.precision,
            "automated": self._round.automated,
            "promised": self._round.promised,
            "learned": self._round.learned,
            "is_learning": self._is_learning or self._changed.is_set(),
            "is_auditing": self._wants_doubts.is_set() and self._doubts is None,
            "trouble": self._trouble or self._log.notice,
        }

    def next_card(self, queue: Queue, tab: str) -> dict[str, Any] | None:
        if queue == "doubts":
            self._wants_doubts.set()
        with self._lock:
            self._leases.pop(tab, None)
            cards = self._doubts or [] if queue == "doubts" else self._round.cards
            waiting = self._undecided(cards)
            leased = {token for token, until in self._leases.values() if until > monotonic()}
            free = [card for card in waiting if card.shown["token"] not in leased]
            return self._serve((free or waiting)[0], tab) if waiting else None

    def shown(self, token: str) -> dict[str, Any]:
        with self._lock:
            return self._card(token).shown

    def decide(self, token: str, tags: list[str] | None) -> int:
        """None skips. The decision is on disk when its number is returned."""
        with self._lock:
            document = self._card(token).document
            decision = document._replace(action="skip" if tags is None else "tag")
            [number] = self._log.add([decision._replace(tags=tuple(dict.fromkeys(tags or ())))])
            self._touched.add(decision.key)
        self._changed.set()
        return number

    def undo(self, number: int, tab: str) -> dict[str, Any]:
        """Return the card that the decision was on."""
        with self._lock:
            if (decision := self._log.numbered(number)) is None or decision.action == "undo":
                raise HTTPException(404, "There is no such decision.")
            card = self._card(self._token_of(decision.key))
            self._log.add([Decision("undo", undoes=decision.number)])
            self._touched.discard(decision.key)
            self._changed.set()
            return self._serve(card, tab)

    def search(self, typed: str) -> list[dict[str, str]]:
        """Whole names first, then those that start so, then any word's start; else by use."""
        wanted = typed.strip().casefold()
        with self._lock:
            tags, names = self._round.tags, self._names
            decided = (tag for each in self._log.standing().values() for tag in each.tags)
            names = names + [(tag, _searchable(tag, [])) for tag in {*decided} - tags.keys()]
        patterns = f"\n{wanted}\n", f"\n{wanted}", f" {wanted}", wanted
        found = [each for each in names if wanted in each[1]]
        best = heapq.nsmallest(
            _MOST_FOUND, found, key=lambda each: [p in each[1] for p in patterns].index(True)
        )
        return [{"tag": tag, "label": tags.get(tag, [tag])[0]} for tag, _ in best]

    def write(self, kind: str, path: Path) -> None:
        self._learner.call("write", kind, path)

    def _undecided(self, cards: list[Card]) -> list[Card]:
        """A skip holds only for this run, and so does any decision on a disputed row."""
        standing = self._log.standing()

        def is_done(card: Card) -> bool:
            if (decision := standing.get(card.document.key)) is None:
                return False
            lasts = decision.action == "tag" and not card.is_disputed
            return lasts or decision.key in self._touched

        return [card for card in cards if not is_done(card)]

    def _serve(self, card: Card, tab: str) -> dict[str, Any]:
        self._served[card.shown["token"]] = card
        self._leases[tab] = card.shown["token"], monotonic() + _LEASE_SECONDS
        return card.shown

    def _card(self, token: str) -> Card:
        queued = (c for c in self._round.cards + (self._doubts or []) if c.shown["token"] == token)
        if card := self._served.get(token) or next(queued, None):
            return card
        raise HTTPException(409, "The server has started again since then. Reload the page.")

    def _learn(self) -> None:
        with self._reported():
            self._survey = self._learner.call("survey")
            self._take(self._learner.call("round", False))
        while not self._has_ended:
            self._is_learning = True
            self._changed.clear()
            with self._reported():
                self._take(self._learner.call("round", True))
                self._suggest_for_shown_cards()
            self._is_learning = False
            self._changed.wait()

    def _take(self, found: Round) -> None:
        names = [(tag, _searchable(tag, own)) for tag, own in found.tags.items()]
        with self._lock:
            self._round, self._names, self._trouble = found, names, ""

    def _suggest_for_shown_cards(self) -> None:
        with self._lock:
            shown = {token: self._served[token] for token, _ in self._leases.values()}
        for token, card in shown.items():
            if not card.shown["tags"]:
                self._served[token] = self._learner.call("with_suggestions", card)

    def _audit(self) -> None:
        self._wants_doubts.wait()
        doubts: list[Card] = []
        with self._reported():
            doubts = [] if self._has_ended else self._auditor.call("doubts")
        self._doubts = doubts
        self._auditor.close()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except FirthError as error:
            self._trouble = str(error)


def _searchable(tag: str, names: list[str]) -> str:
    """Every name between two line breaks. An id is found too, unless it is a long address."""
    own = [*names, tag.rpartition("/")[2] if names else tag]
    spaced = [name.replace("_", " ").replace("-", " ") for name in own]
    return "\n".join(["", *dict.fromkeys(own + spaced), ""]).casefold()
