"""Other processes that compile kernels into the cache, in the order in which this one needs them.

Each takes the next kernel that nobody has. So does this process, while it waits for one of theirs.
If they fail, it compiles the kernels itself.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from threading import Event, Lock, Thread
from typing import Any

from firth.runtime.compiling.ahead import Entry


class Crew:
    def __init__(self, entries: Iterable[Entry], size: int) -> None:
        self._waiting, self._lock = list(entries), Lock()
        self._given: list[tuple[Entry, Event]] = []
        self._running = ExitStack()
        # -P keeps the user's own files in this folder from being imported.
        command, pipe = [sys.executable, "-P", "-m", "firth.runtime.compiling"], subprocess.PIPE
        for _ in range(size):
            with suppress(OSError):
                process = subprocess.Popen(command, 0, None, pipe, pipe, subprocess.DEVNULL)
                (feeder := Thread(target=self._feed, args=[process], daemon=True)).start()
                self._running.callback(feeder.join)
                self._running.callback(process.kill)

    def stop(self) -> None:
        self._running.close()

    def wait_for(self, function: Any, signature: Any) -> bool:
        """Says whether another process had this kernel. If none had, none will take it."""
        with self._lock:
            self._waiting = [each for each in self._waiting if not each.is_of(function, signature)]
            given = [done for each, done in self._given if each.is_of(function, signature)]
        for done in given:
            while not done.is_set() and (entry := self._take()):
                with suppress(Exception):  # if it is needed, its own call will show the fault
                    entry.compile()
            done.wait()
        return bool(given)

    def _take(self, done: Event | None = None) -> Entry | None:
        with self._lock:
            entry = self._waiting.pop(0) if self._waiting else None
            if entry and done:
                self._given.append((entry, done))
            return entry

    def _feed(self, process: Any) -> None:
        """A process writes a line when it is ready, and then after each kernel."""
        done = Event()
        try:
            with suppress(OSError), process:
                while process.stdout.readline():
                    done.set()
                    if not (entry := self._take(done := Event())):
                        break
                    process.stdin.write(json.dumps(entry).encode() + b"\n")
        finally:
            done.set()
