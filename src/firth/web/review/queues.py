"""Which row a tab gets next, in each of the queues."""

from collections.abc import Iterable
from itertools import chain
from time import monotonic
from typing import Any, Literal

import numpy as np

from firth.tagging import Finding
from firth.web.review.annotations import Annotations, State

Queue = Literal["useful", "likeliest", "doubts", "skipped", "check"]

_LEASE_SECONDS = 600  # for so long, a row that one tab shows goes to another only as the last


class Queues:
    """The learner fills the lists from time to time. What has been decided since is passed over."""

    def __init__(self) -> None:
        self.useful: list[int] = []
        self.searches: dict[str, dict[str, Any]] = {}
        """For each tag that is sought, the `next` rows and how far the search has come."""
        self.sought: set[str] = set()
        """The tags whose searches are to be brought up to date."""
        self.searching = ""
        """The tag that the latest row was given out for, if any."""
        self.settled: set[int] = set()
        """The doubts that a person has answered."""
        self.doubts: dict[int, Finding] = {}
        self.audited = 0
        """The newest decision that the doubts allow for."""
        self.tickets: dict[int, str] = {}
        """The rows of the random sample, in the order of their drawing."""
        self._leases: dict[str, tuple[int, float]] = {}

    def next(self, annotations: Annotations, queue: Queue, tag: str, tab: str) -> int | None:
        self._leases.pop(tab, None)
        self.searching = tag if queue == "likeliest" else ""
        leased = {row for row, until in self._leases.values() if until > monotonic()}
        taken = None
        for row in self.waiting(annotations, queue, tag):
            if row not in leased:
                taken = row
                break
            taken = row if taken is None else taken
        self._leases[tab] = -1 if taken is None else taken, monotonic() + _LEASE_SECONDS
        return taken

    def waiting(self, annotations: Annotations, queue: Queue, tag: str = "") -> Iterable[int]:
        states = annotations.states
        if queue == "check":
            return (
                row
                for row in self.tickets
                if row not in annotations.drawn and states[row] < State.READ
            )
        if queue == "doubts":
            return (row for row in self.doubts if annotations.versions[row] <= self.audited)
        if queue == "skipped":  # one that is skipped again goes to the end
            skipped = annotations.where(State.SKIPPED)
            return map(int, skipped[np.argsort(annotations.versions[skipped], kind="stable")])
        if queue == "likeliest":
            return _unread(annotations, self.searches.get(tag, {}))
        # A row of the sample should first be seen without its suggestion.
        rows = chain(self.useful, _shuffled(annotations))
        untagged = (
            row for row in rows if states[row] == State.UNTAGGED and row not in self.tickets
        )
        return chain(map(int, annotations.where(State.DISPUTED)), untagged)


def _unread(annotations: Annotations, search: dict[str, Any]) -> Iterable[int]:
    """One can't stop before reading the first `to_read`, so those that were skipped come back."""
    listed, states = search.get("next", []), annotations.states
    needed = search.get("copies", 0) + search.get("to_read", 0)

    def turn(at: int) -> tuple[bool, int]:
        row = listed[at]
        return at >= needed, annotations.versions[row] if states[row] == State.SKIPPED else 0

    rows = (listed[at] for at in sorted(range(len(listed)), key=turn))
    return (row for row in rows if states[row] <= State.DISPUTED or states[row] == State.BULK)


def _shuffled(annotations: Annotations) -> Iterable[int]:
    """A file may be sorted by its topics."""
    order = np.random.default_rng(0).permutation(len(annotations.states))
    yield from map(int, order[annotations.states[order] == State.UNTAGGED])
